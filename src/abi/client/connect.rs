//! Making connections, and finding one that exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::connect_string::ConnectString;
use super::connection::{ConnectOptions, Connection};
use super::handles::{disconnect, register, with_connection, with_each};
use super::open::with_default_folder;
use super::preferences;
use crate::abi::constants::{ADS_AIS_SERVER, ADS_LOCAL_SERVER, ADS_REMOTE_SERVER};
use crate::abi::types::AdsHandle;
use crate::abi::{daemon, host};
use crate::codes::{
    AE_INVALID_OPTION, AE_INVALID_PATH, AE_LOCAL_CONN_DISABLED, AE_NO_CONNECTION, AE_NO_DRIVE_CONNECTION,
    AE_NOT_IMPLEMENTED,
};
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::net::{AnySession, RemoteSession};
use crate::os::{Os, paths};
use crate::replication::Connector;
use crate::replication::catalog::Trust;
use crate::session::config::{Destination, ListenAddress};
use crate::session::{Dictionaries, Files, RightsCall, Session};
use crate::storage::Settings;
use crate::value::Value;
use crate::{fail, net};

/// `options.server_type` is the set that the host allows, or 0 for that of the process.
pub fn connect(options: ConnectOptions, password: Option<&str>) -> Result<AdsHandle> {
    let user = options.user.clone();
    connect_with(options, |os, settings, place| match place {
        Place::Here(connector, path) => {
            let user = Some(&*user).filter(|user| !user.is_empty());
            Session::connect(os, settings, connector, path, user, password).map(AnySession::Local)
        }
        Place::Server(to) => RemoteSession::connect(os, &settings, to, &user, password.unwrap_or("")).map(Into::into),
    })
}

/// Connects to a new dictionary as its administrator, who gets `password`.
pub fn create_dictionary(
    options: ConnectOptions,
    encrypts: bool,
    description: &str,
    password: &str,
) -> Result<AdsHandle> {
    if encrypts {
        fail!(AE_NOT_IMPLEMENTED, "encrypted dictionaries are not supported");
    }
    connect_with(options, |os, settings, place| {
        let mut session = match place {
            Place::Here(connector, path) => {
                AnySession::Local(Session::create_dictionary(os, settings, connector, path, description)?)
            }
            Place::Server(to) => RemoteSession::create_dictionary(os, &settings, to, description)?.into(),
        };
        if !password.is_empty() {
            session
                .dictionary_call(RightsCall::ChangeOwnPassword { old: String::new(), new: password.into() }.into())?;
        }
        Ok(session)
    })
}

enum Place<'a> {
    Here(Arc<dyn Connector>, &'a str),
    Server(&'a Destination),
}

fn connect_with(
    options: ConnectOptions,
    open: impl FnOnce(Arc<dyn Os>, Arc<Settings>, Place) -> Result<AnySession>,
) -> Result<AdsHandle> {
    let (os, settings, destination) = (host::os(), host::settings()?, destination(&options.path)?);
    let server_type = reported_server_type(options.server_type, destination.is_some())?;
    let session = match destination {
        Some(mut to) => {
            let is_open = matches!(to.tls, None | Some(Trust::SystemRoots)) && options.tls.is_some();
            to.tls = if is_open { options.tls.clone() } else { to.tls };
            to.certificate_name = options.certificate_name.clone().or(to.certificate_name);
            open(os, settings, Place::Server(&to))?
        }
        None => {
            check_is_plain_path(&*os, &options.path)?;
            open(os.clone(), settings.clone(), Place::Here(net::connector(os, settings), &options.path))?
        }
    };
    let (is_dictionary, user) = (session.is_dictionary(), session.user().to_owned());
    let folder = if is_dictionary { paths::folder_of(session.path()) } else { session.path() }.to_owned();
    if is_dictionary && session.server().is_none() {
        daemon::connected(session.path());
    }
    register(session, ConnectOptions { server_type, is_dictionary, user, folder, ..options })
}

/// The server that a path leads to, by its form or by `ads.ini`.
fn destination(path: &str) -> Result<Option<Destination>> {
    host::client_config()?.destination_of(&*host::os(), path)
}

/// The path alone decides whether a server is used, and the host is told of a type that it allowed.
fn reported_server_type(allowed: u16, is_remote: bool) -> Result<u16> {
    let preferences = preferences::get();
    let choices = [allowed, preferences.server_types, host::client_config()?.server_types];
    let mut allowed = choices.into_iter().find(|types| *types != 0).unwrap_or(ADS_REMOTE_SERVER | ADS_AIS_SERVER);
    if !preferences.allows_local_server {
        if allowed == ADS_LOCAL_SERVER {
            fail!(AE_LOCAL_CONN_DISABLED, "the program has disabled connections to the local server");
        }
        allowed &= !ADS_LOCAL_SERVER;
    }
    let mut kinds = [ADS_LOCAL_SERVER, ADS_REMOTE_SERVER, ADS_AIS_SERVER];
    kinds.rotate_left(is_remote.into());
    let found = kinds.into_iter().find(|kind| allowed & kind != 0);
    found.ok_or_else(|| Error::new(AE_INVALID_OPTION, format!("{allowed} is not a set of server types")))
}

/// The type of server that a connection to `path` would report.
pub fn server_type_at(path: &str) -> Result<u16> {
    let (os, destination) = (host::os(), destination(path)?);
    let server_type = reported_server_type(0, destination.is_some())?;
    let is_there = match destination {
        Some(to) => RemoteSession::finds(os, &*host::settings()?, &to),
        None => check_is_plain_path(&*os, path).is_ok() && os.stat(&absolute(path.trim())).is_ok(),
    };
    if !is_there {
        fail!(AE_NO_DRIVE_CONNECTION, "\"{path}\" is no folder, file or server that this machine can reach");
    }
    Ok(server_type)
}

/// `\\host\share` is a plain path only where the system can follow it.
fn check_is_plain_path(os: &dyn Os, path: &str) -> Result<()> {
    if path.trim().is_empty() {
        fail!(AE_INVALID_PATH, "the path to connect to is empty");
    }
    let slashed = path.replace('\\', "/");
    if let Some(host) = slashed.strip_prefix("//").and_then(|rest| rest.split('/').next())
        && cfg!(unix)
        && os.stat(&Path::new("/").join(host)).is_err()
    {
        fail!(
            AE_INVALID_PATH,
            "{path} leads nowhere; for a Deuce server, give its port in the path or as LAN_PORT under [{host}] in \
             ads.ini; for a mounted share, name it under [REPLACE_UNC_SERVER]"
        );
    }
    if let Some((drive, _)) = path.split_once(':').filter(|(drive, _)| cfg!(unix) && drive.len() == 1)
        && os.stat(&absolute(path)).is_err()
    {
        fail!(AE_INVALID_PATH, "drive {drive}: leads nowhere; give its folder under [DRIVES] in ads.ini");
    }
    Ok(())
}

/// Returns the connection, and if `wants_options` a cursor of one row with a column for each option.
pub fn connect_by_string(text: &ConnectString, wants_options: bool) -> Result<(AdsHandle, AdsHandle)> {
    with_options_cursor(connect(text.options()?, text.get("Password"))?, text, wants_options)
}

/// Like [`connect_by_string`], to a new dictionary.
pub fn create_by_string(text: &ConnectString, wants_options: bool) -> Result<(AdsHandle, AdsHandle)> {
    let given = |key| text.get(key).unwrap_or_default();
    let encrypts = text.flag("EncryptDictionary")? == Some(true) || !given("DDPassword").is_empty();
    let handle = create_dictionary(text.options()?, encrypts, given("Description"), given("Password"))?;
    with_options_cursor(handle, text, wants_options)
}

fn with_options_cursor(handle: AdsHandle, text: &ConnectString, wants_options: bool) -> Result<(AdsHandle, AdsHandle)> {
    if !wants_options {
        return Ok((handle, 0));
    }
    let cursor = with_connection(handle, |connection| connection.open_options_cursor(text));
    cursor.map(|cursor| (handle, cursor)).or_else(|error| disconnect(handle).and(Err(error)))
}

impl Connection {
    /// Passwords are left NULL.
    fn open_options_cursor(&mut self, text: &ConnectString) -> Result<AdsHandle> {
        let definition: String = ConnectString::keys().map(|key| format!("{key},NMemo;")).collect();
        let value = |key: &str| text.get(key).filter(|_| !key.ends_with("Password")).map(|it| Value::Text(it.into()));
        let row = ConnectString::keys().map(|key| value(key).unwrap_or(Value::Null)).collect();
        self.open_rows(Arc::new(Layout::parse(&definition, host::ansi())?), &[row])
    }
}

fn absolute(path: &str) -> PathBuf {
    paths::resolve(&*host::os(), Path::new("."), path)
}

/// The oldest connection that `is_wanted`.
fn oldest(is_wanted: impl Fn(&Connection) -> bool) -> Option<AdsHandle> {
    let answers = with_each(|connection| Ok(is_wanted(connection).then(|| connection.handle())));
    answers.into_iter().flatten().flatten().next()
}

/// A path, and the server that it is on.
struct Whereabouts {
    path: PathBuf,
    server: Option<ListenAddress>,
}

impl Whereabouts {
    fn of(path: &str) -> Result<Self> {
        Ok(match destination(path)? {
            Some(to) => Self { path: to.path().into(), server: Some(to.server) },
            None => Self { path: absolute(path), server: None },
        })
    }

    fn shares_machine_with(&self, connection: &Connection) -> bool {
        connection.session.server() == self.server.as_ref()
    }

    /// Only the server knows the letter case of its names.
    fn is_path_of(&self, connection: &Connection, path: &Path) -> bool {
        let own = connection.session.path();
        let is_alike = || paths::rest_after(&own.to_string_lossy(), &path.to_string_lossy()) == Some("");
        self.shares_machine_with(connection) && (own == path || self.server.is_some() && is_alike())
    }
}

/// The connection to this very path, or unless `is_exact` else any on the same drive, share or server.
pub fn find_connection(path: &str, is_exact: bool) -> Result<AdsHandle> {
    let wanted = Whereabouts::of(path)?;
    let on_same_volume = |it: &Connection| {
        let is_same_start = it.options.folder.components().next() == wanted.path.components().next();
        !is_exact && wanted.shares_machine_with(it) && (is_same_start || wanted.server.is_some())
    };
    let found = oldest(|connection| wanted.is_path_of(connection, &wanted.path)).or_else(|| oldest(on_same_volume));
    found.ok_or_else(|| Error::new(AE_NO_CONNECTION, format!("there is no connection to {path}")))
}

/// The connection for a table, and the table's name on it. Handle 0 finds or makes a connection.
pub fn connection_for(handle: AdsHandle, name: &str, is_dictionary_table: bool) -> Result<(AdsHandle, String)> {
    if handle != 0 {
        return Ok((handle, name.to_owned()));
    }
    if is_dictionary_table && let Some(found) = oldest(|connection| connection.options.is_dictionary) {
        return Ok((found, name.to_owned()));
    }
    if name.trim().is_empty() {
        fail!(AE_INVALID_PATH, "the table has no name");
    }
    let name = with_default_folder(name.trim());
    let table = Whereabouts::of(&name)?;
    let spelled = table.path.to_string_lossy();
    // To Windows, the first name after a host is part of the root.
    let on_server = spelled.rsplit_once('/').filter(|_| table.server.is_some());
    let folder = on_server.map_or(paths::folder_of(&table.path), |(folder, _)| Path::new(folder));
    // Any free connection is better than a new one, which an open transaction would not cover.
    let found = oldest(|connection| table.is_path_of(connection, folder))
        .or_else(|| oldest(|it| !it.options.is_dictionary && table.shares_machine_with(it)));
    // The address may say whom to trust.
    let option = name.rfind('?').filter(|_| name.starts_with("tls://")).map_or("", |at| &name[at..]);
    let make = || connect(ConnectOptions { path: format!("{}{option}", folder.display()), ..Default::default() }, None);
    Ok((found.map_or_else(make, Ok)?, spelled.to_string()))
}

/// Handle 0 makes a connection only for a file on a server.
pub fn file_exists(handle: AdsHandle, name: &str) -> Result<bool> {
    let placed = with_default_folder(name);
    if handle == 0 && destination(&placed)?.is_none() {
        return Ok(host::os().stat(&absolute(&placed)).is_ok());
    }
    let (handle, name) = match connection_for(handle, name, false) {
        Err(error) if error.code == AE_INVALID_PATH => return Ok(false),
        found => found?,
    };
    with_connection(handle, |it| {
        Ok(it.session.file_exists(&with_default_folder(&name))? || it.find_table(&name).is_some())
    })
}
