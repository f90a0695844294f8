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
use crate::os::{Os, paths};
use crate::replication::Connector;
use crate::session::Session;
use crate::storage::Settings;
use crate::value::Value;
use crate::{fail, net};

/// `options.server_type` is the set that the host allows, or 0 for that of the process.
pub fn connect(options: ConnectOptions, password: Option<&str>) -> Result<AdsHandle> {
    let user = options.user.clone();
    connect_with(options, |os, settings, connector, path| {
        Session::connect(os, settings, connector, path, Some(&*user).filter(|user| !user.is_empty()), password)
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
    connect_with(options, |os, settings, connector, path| {
        let mut session = Session::create_dictionary(os, settings, connector, path, description)?;
        if !password.is_empty() {
            session.change_own_password("", password)?;
        }
        Ok(session)
    })
}

fn connect_with(
    options: ConnectOptions,
    open: impl FnOnce(Arc<dyn Os>, Arc<Settings>, Arc<dyn Connector>, &str) -> Result<Session>,
) -> Result<AdsHandle> {
    let (os, settings) = (host::os(), host::settings()?);
    let server_type = reported_server_type(options.server_type)?;
    check_is_plain_path(&*os, &options.path)?;
    let session = open(os.clone(), settings.clone(), net::connector(os, settings), &options.path)?;
    let (is_dictionary, user) = (session.is_dictionary(), session.user().to_owned());
    let folder = if is_dictionary { paths::folder_of(session.path()) } else { session.path() }.to_owned();
    if is_dictionary {
        daemon::connected(session.path());
    }
    register(session, ConnectOptions { server_type, is_dictionary, user, folder, ..options })
}

/// The files are opened directly whatever is asked, and the host is told of a type that it allowed.
fn reported_server_type(allowed: u16) -> Result<u16> {
    let preferences = preferences::get();
    let choices = [allowed, preferences.server_types, host::client_config()?.server_types];
    let mut allowed = choices.into_iter().find(|types| *types != 0).unwrap_or(ADS_REMOTE_SERVER | ADS_AIS_SERVER);
    if !preferences.allows_local_server {
        if allowed == ADS_LOCAL_SERVER {
            fail!(AE_LOCAL_CONN_DISABLED, "the program has disabled connections to the local server");
        }
        allowed &= !ADS_LOCAL_SERVER;
    }
    let found = [ADS_LOCAL_SERVER, ADS_REMOTE_SERVER, ADS_AIS_SERVER].into_iter().find(|kind| allowed & kind != 0);
    found.ok_or_else(|| Error::new(AE_INVALID_OPTION, format!("{allowed} is not a set of server types")))
}

/// The type of server that a connection to `path` would report.
pub fn server_type_at(path: &str) -> Result<u16> {
    let (os, server_type) = (host::os(), reported_server_type(0)?);
    if check_is_plain_path(&*os, path).is_err() || os.stat(&absolute(path.trim())).is_err() {
        fail!(AE_NO_DRIVE_CONNECTION, "\"{path}\" is no folder or file that this machine can reach");
    }
    Ok(server_type)
}

/// `\\host\share` is a plain path where the system can follow it. With a port or a scheme it never is.
fn check_is_plain_path(os: &dyn Os, path: &str) -> Result<()> {
    if path.trim().is_empty() {
        fail!(AE_INVALID_PATH, "the path to connect to is empty");
    }
    let slashed = path.replace('\\', "/");
    let host = slashed.strip_prefix("//").and_then(|rest| rest.split('/').next());
    let is_server = |host: &str| host.contains(':') || cfg!(unix) && os.stat(&Path::new("/").join(host)).is_err();
    if host.is_some_and(is_server) || slashed.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1) {
        let advice = if cfg!(unix) { "; mount it, and name it under [REPLACE_UNC_SERVER] in ads.ini" } else { "" };
        fail!(
            AE_NOT_IMPLEMENTED,
            "{path} is on a server, and client connections to a server are not supported{advice}"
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

/// The connection to this very path, or unless `is_exact` else any on the same drive or share.
pub fn find_connection(path: &str, is_exact: bool) -> Result<AdsHandle> {
    let wanted = absolute(path);
    let on_same_volume =
        |it: &Connection| !is_exact && it.options.folder.components().next() == wanted.components().next();
    let found = oldest(|connection| connection.session.path() == wanted).or_else(|| oldest(on_same_volume));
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
    let path = absolute(&with_default_folder(name.trim()));
    let folder = paths::folder_of(&path);
    // Any free connection is better than a new one, which an open transaction would not cover.
    let found =
        oldest(|connection| connection.session.path() == folder).or_else(|| oldest(|it| !it.options.is_dictionary));
    let make = || connect(ConnectOptions { path: folder.to_string_lossy().into_owned(), ..Default::default() }, None);
    Ok((found.map_or_else(make, Ok)?, path.to_string_lossy().into_owned()))
}
