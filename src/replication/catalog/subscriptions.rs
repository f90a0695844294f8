//! Creating, changing and dropping subscriptions.

use std::path::Path;

use serde_json::json;

use super::address::without_snapshot_option;
use super::editor::{check_options, refuse_if_on};
use super::mode::parse_retention;
use super::{
    Catalog, DatabaseAddress, Editor, Mode, OnConflict, OnZap, Rules, Secret, Stored, Subscription, TargetAddress, seal,
};
use crate::codes::{
    AE_INVALID_OBJECT_NAME, AE_INVALID_PROPERTY, AE_NOT_IMPLEMENTED, AE_SUBSCRIPTION_QUEUE_NOT_EMPTY,
    DEUCE_BAD_ADDRESS, DEUCE_REPLICATION_FAILED,
};
use crate::dictionary::verifier::check_password;
use crate::dictionary::{
    Given, Property, PropertyValue, Rights, Securable, check_name, check_text, kind, refuse_blank_login, same_name,
};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{folder_of, resolve};
use crate::os::{Os, random_id};
use crate::replication::Site;

const QUEUE_IS_STATIC: u32 = 1;
const INTERNET_TARGET: u32 = 2;
const IGNORE_FAILURES: u32 = 4;
const LOG_FAILED_DATA: u32 = 8;

#[derive(Clone, Copy, Default)]
pub struct NewSubscription<'a> {
    pub name: &'a str,
    pub publication: &'a str,
    pub target: &'a str,
    pub user: &'a str,
    pub password: &'a str,
    pub queue_name: &'a str,
    pub connection_string: &'a str,
    /// When unset, the rules decide.
    pub forward: Option<bool>,
    pub comment: &'a str,
    pub options: u32,
    pub rules: Rules,
    pub mode: Mode,
}

impl Subscription {
    /// For a connection that only tests an address and a login.
    pub fn trial(os: &dyn Os, target_uri: String, user: &str, password: &str) -> Result<Self> {
        check_password(password)?;
        let trial_password = Secret(password.to_owned().into());
        let trial = Self { target_uri, user: user.to_owned(), trial_password, ..Self::default() };
        trial.require_login(os, !password.is_empty()).map(|()| trial)
    }

    pub fn forwards(&self) -> bool {
        self.forward.unwrap_or(self.rules == Rules::Deuce)
    }

    /// Changes are not queued for it.
    pub fn is_muted(&self) -> bool {
        !self.enabled && self.rules == Rules::Vendor
    }

    pub fn require_running(&self) -> Result<&Self> {
        if self.paused || !self.enabled {
            let state = if self.enabled { "paused" } else { "disabled" };
            fail!(DEUCE_REPLICATION_FAILED, "subscription \"{}\" is {state}", self.name);
        }
        Ok(self)
    }

    pub fn require_paused(&self) -> Result<&Self> {
        if !self.paused {
            fail!(DEUCE_REPLICATION_FAILED, "subscription \"{}\" must be paused first", self.name);
        }
        Ok(self)
    }

    /// A sender logs in from the server's machine, where a blank password may do that would not do for its client.
    pub fn require_login(&self, os: &dyn Os, has_password: bool) -> Result<()> {
        let has_logins = !matches!(self.address(), Ok(TargetAddress::Database(DatabaseAddress::DuckDb { .. })));
        refuse_blank_login(os, has_logins && (self.user.is_empty() || !has_password), "name a subscription's target")
    }

    pub fn ignores_failures(&self) -> bool {
        self.options & IGNORE_FAILURES != 0
    }

    pub fn logs_failed_data(&self) -> bool {
        self.options & LOG_FAILED_DATA != 0
    }

    /// The password cannot be read.
    pub fn get(&self, property: Property) -> Result<PropertyValue> {
        Ok(match property {
            Property::Comment => PropertyValue::Text(self.comment.clone()),
            Property::Publication => PropertyValue::Text(self.publication.clone()),
            Property::Target => PropertyValue::Text(self.target_uri.clone()),
            Property::User => PropertyValue::Text(self.user.clone()),
            Property::Queue | Property::RelativeQueue => PropertyValue::Text(self.queue_name.clone()),
            Property::ConnectionString => PropertyValue::Text(self.connection_string.clone()),
            Property::Enabled => PropertyValue::Flag(self.enabled),
            Property::Paused => PropertyValue::Flag(self.paused),
            Property::Tcp => PropertyValue::Flag(!self.uses_tls()),
            Property::Tls => PropertyValue::Flag(self.uses_tls()),
            Property::Forward => PropertyValue::Flag(self.forwards()),
            Property::Tcp6 | Property::Udp | Property::Ipx => PropertyValue::Flag(false),
            Property::Options => PropertyValue::Long(self.options),
            Property::UserDefined => PropertyValue::Bytes(self.user_defined.clone()),
            _ => return Err(property.refused(kind::SUBSCRIPTION, "read")),
        })
    }

    fn uses_tls(&self) -> bool {
        match self.address() {
            Ok(TargetAddress::Database(database)) => database.uses_tls(),
            other => matches!(other, Ok(TargetAddress::Server { tls: Some(_), .. })),
        }
    }

    /// The address alone decides on encryption, so a flag may only agree with it.
    fn check_tls(&self, wanted: bool) -> Result<()> {
        if wanted != self.uses_tls() {
            let scheme = if wanted { "tls" } else { "tcp" };
            fail!(AE_NOT_IMPLEMENTED, "TLS follows the address, not a flag: set a TARGET that starts with {scheme}://");
        }
        Ok(())
    }
}

impl Site {
    /// For an operator, who has the dictionary's files and so needs no login.
    pub fn set_paused(&mut self, name: &str, paused: bool) -> Result<()> {
        self.change(|dictionary| {
            Subscription { paused, ..Catalog::read(dictionary)?.require_subscription(name)?.clone() }.store(dictionary);
            Ok(())
        })
    }

    /// Likewise. Returns whether the subscription had another.
    pub fn set_password(&mut self, name: &str, password: &str) -> Result<bool> {
        let (os, add_path) = (self.os().clone(), self.path().to_owned());
        let stored = super::seal::password(&*os, &add_path, self.catalog()?.require_subscription(name)?);
        if stored.is_ok_and(|stored| *stored == password) {
            return Ok(false);
        }
        self.change(|dictionary| {
            let own = Catalog::read(dictionary)?.require_subscription(name)?.clone();
            Subscription { sealed_password: seal(&*os, &add_path, own.id, password)?, ..own }.store(dictionary);
            Ok(())
        })?;
        Ok(true)
    }
}

impl Editor<'_> {
    pub fn create_subscription(&mut self, new: NewSubscription) -> Result<()> {
        self.require(Securable::New(kind::SUBSCRIPTION), Rights::CREATE)?;
        self.require_published_rows(new.publication)?;
        let (os, add_path, is_administrator) = (self.os(), self.site.path().to_owned(), self.authorize().is_ok());
        self.change_catalog((Securable::New(kind::SUBSCRIPTION), Rights::CREATE), |dictionary, catalog| {
            check_name(kind::SUBSCRIPTION, new.name)?;
            check_text("comment", new.comment)?;
            check_text("queue name", new.queue_name)?;
            check_text("user name", new.user)?;
            let (given_target, snapshot) = without_snapshot_option(new.target);
            if catalog.subscription(new.name).is_some() {
                fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a subscription named \"{}\"", new.name);
            }
            let mut subscription = Subscription {
                id: random_id(&*os)?,
                name: new.name.to_owned(),
                publication: catalog.require_publication(new.publication)?.name.clone(),
                target_uri: target(&*os, &add_path, &given_target)?,
                own_password_only: (!is_administrator && may_learn_password(&given_target)).then_some(true),
                snapshot,
                forward: new.forward,
                user: new.user.trim().to_owned(),
                enabled: true,
                rules: new.rules,
                mode: new.mode,
                comment: new.comment.to_owned(),
                options: options(new.options)?,
                queue_name: new.queue_name.to_owned(),
                ..Subscription::default()
            };
            let own_password = subscription.set_connection_string(new.connection_string)?;
            let password = own_password.as_deref().map_or(new.password, String::as_str);
            require_reach(&*os, &add_path, &subscription)?;
            subscription.require_login(&*os, !password.is_empty())?;
            // Last, because it may create the key file.
            subscription.sealed_password = seal(&*os, &add_path, subscription.id, password)?;
            subscription.store(dictionary);
            Ok(())
        })
    }

    pub fn drop_subscription(&mut self, name: &str) -> Result<()> {
        let needed = (Securable::Object(kind::SUBSCRIPTION, name), Rights::DROP);
        self.require(needed.0, needed.1)?;
        if self.site.catalog()?.require_subscription(name)?.rules == Rules::Vendor {
            self.require_no_backlog(name, "wait for them, or set its RULES to DEUCE to drop it all the same")?;
        }
        let backlog = self.site.subscription_backlog(name)?;
        self.change_catalog(needed, |dictionary, catalog| {
            let subscription = catalog.require_subscription(name)?;
            dictionary.remove(|object| subscription.is_stored_in(object));
            Ok(())
        })?;
        if backlog > 0 {
            self.site.log().record("repl_subscription_dropped", json!({ "subscription": name, "pending": backlog }));
        }
        Ok(())
    }

    pub fn set_subscription(&mut self, name: &str, property: Property, value: &dyn Given) -> Result<()> {
        let needed = (Securable::Object(kind::SUBSCRIPTION, name), Rights::ALTER);
        self.require(needed.0, needed.1)?;
        if matches!(property, Property::Target | Property::User | Property::ConnectionString) {
            self.require_subscribed_rows(name)?;
        }
        if property == Property::Target && may_learn_password(&value.text()?) {
            let refusal = |error: Error| error.within("such a server can learn the subscription's password");
            self.site.dictionary()?.require_administrator(&self.user).map_err(refusal)?;
        }
        if property == Property::Publication {
            self.require_published_rows(value.text()?.trim())?;
            let catalog = self.site.catalog()?;
            let wanted = catalog.require_publication(value.text()?.trim())?;
            if !same_name(&catalog.require_subscription(name)?.publication, &wanted.name) {
                self.require_no_backlog(name, "another publication would lose them")?;
            }
        }
        let (os, add_path) = (self.os(), self.site.path().to_owned());
        self.change_catalog(needed, |dictionary, catalog| {
            let mut edited = catalog.require_subscription(name)?.clone();
            match property {
                Property::Comment => edited.comment = value.text()?,
                Property::Publication => {
                    edited.publication.clone_from(&catalog.require_publication(value.text()?.trim())?.name);
                }
                Property::Target => {
                    edited.target_uri = target(&*os, &add_path, &value.text()?)?;
                    edited.own_password_only = edited.own_password_only.and(Some(false));
                }
                Property::User => edited.user = value.text()?.trim().to_owned(),
                Property::Password => edited.sealed_password = seal(&*os, &add_path, edited.id, &value.text()?)?,
                Property::Enabled => edited.enabled = value.flag()?,
                Property::Paused => edited.paused = value.flag()?,
                Property::Rules => edited.rules = Rules::from_given(value)?,
                Property::Options => edited.options = options(value.number()?)?,
                Property::UserDefined => edited.user_defined = value.bytes()?,
                Property::Queue => match value.text()? {
                    empty if empty.is_empty() => fail!(AE_INVALID_PROPERTY, "the name of the queue cannot be empty"),
                    queue_name => edited.queue_name = queue_name,
                },
                Property::Tls => edited.check_tls(value.flag()?)?,
                // To the vendor, this flag off means the default transport, and ours is TCP.
                Property::Tcp => value.flag().map(drop)?,
                Property::Tcp6 => refuse_if_on(value.flag()?, "TCP/IP_V6")?,
                Property::Udp => refuse_if_on(value.flag()?, "UDP/IP")?,
                Property::Ipx => refuse_if_on(value.flag()?, "IPX")?,
                Property::Forward => edited.forward = Some(value.flag()?),
                Property::OnZap => edited.on_zap = on_zap(&value.text()?)?,
                Property::Mode => edited.mode = Mode::parse(&value.text()?)?,
                Property::HistoryRetention => edited.history_retention_s = parse_retention(&value.text()?)?,
                Property::ReplicateSchema => edited.replicate_schema = value.flag()?,
                Property::OnConflict => edited.on_conflict = on_conflict(&value.text()?)?,
                Property::ConnectionString => {
                    if let Some(password) = edited.set_connection_string(&value.text()?)? {
                        edited.sealed_password = seal(&*os, &add_path, edited.id, &password)?;
                    }
                }
                _ => return Err(property.refused(kind::SUBSCRIPTION, "set")),
            }
            if matches!(property, Property::Target | Property::ConnectionString) {
                require_reach(&*os, &add_path, &edited)?;
            }
            edited.check_mode()?;
            let has_password = !edited.sealed_password.is_empty();
            // An anonymous subscription gets its password first, and then its user.
            if matches!(property, Property::Target | Property::ConnectionString | Property::User)
                || (property == Property::Password && !has_password)
            {
                edited.require_login(&*os, has_password)?;
            }
            edited.store(dictionary);
            Ok(())
        })
    }

    fn require_no_backlog(&mut self, name: &str, advice: &str) -> Result<()> {
        if let pending @ 1.. = self.site.subscription_backlog(name)? {
            fail!(
                AE_SUBSCRIPTION_QUEUE_NOT_EMPTY,
                "subscription \"{name}\" has {pending} changes that are not yet delivered; {advice}"
            );
        }
        Ok(())
    }
}

fn target(os: &dyn Os, add_path: &Path, given: &str) -> Result<String> {
    let given = TargetAddress::in_own_spelling(os, given)?;
    if let TargetAddress::Path(path) = TargetAddress::parse(&given)?
        && resolve(os, folder_of(add_path), &path) == add_path
    {
        fail!(DEUCE_BAD_ADDRESS, "the target {path} is this dictionary itself");
    }
    Ok(given)
}

/// A daemon will open these files, so a server's client must not store a name for one that it could not open itself.
fn require_reach(os: &dyn Os, add_path: &Path, subscription: &Subscription) -> Result<()> {
    use TargetAddress::Server;
    if let Ok(TargetAddress::Database(database)) = subscription.address() {
        return database.located(os, folder_of(add_path)).map(drop);
    }
    let Ok(TargetAddress::Path(file) | Server { tls: Some(super::Trust::CaFile(file)), .. }) = subscription.address()
    else {
        return Ok(());
    };
    let path = resolve(os, folder_of(add_path), &file);
    os.check_reach(&path).map_err(|cause| Error::file(DEUCE_BAD_ADDRESS, "use", &path, &cause))
}

fn options(given: u32) -> Result<u32> {
    refuse_if_on(given & INTERNET_TARGET != 0, "ADS_SUBSCR_AIS_TARGET")?;
    check_options(kind::SUBSCRIPTION, given, QUEUE_IS_STATIC | IGNORE_FAILURES | LOG_FAILED_DATA)?;
    Ok(given)
}

fn on_zap(given: &str) -> Result<OnZap> {
    let Ok(policy) = serde_json::from_value(given.trim().to_uppercase().into()) else {
        fail!(AE_INVALID_PROPERTY, "ON_ZAP is CHECK, DELETE or IGNORE");
    };
    Ok(policy)
}

fn on_conflict(given: &str) -> Result<OnConflict> {
    serde_json::from_value(given.trim().to_uppercase().into())
        .map_err(|_| Error::new(AE_INVALID_PROPERTY, "ON_CONFLICT is OVERWRITE, STOP, KEEP_TARGET or LATEST_WINS"))
}

/// ClickHouse is sent the password itself, and PostgreSQL may ask for it. A server of ours only gets a proof.
fn may_learn_password(target: &str) -> bool {
    matches!(
        TargetAddress::parse(target),
        Ok(TargetAddress::Database(DatabaseAddress::Postgres(_) | DatabaseAddress::ClickHouse(_)))
    )
}
