//! What a session has when a server holds it for a client: a login made by the server, and a view of the others.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use super::Session;
use super::local::is_temporary_home;
use crate::codes::AE_INVALID_OPTION;
use crate::dictionary::Dictionary;
use crate::error::Result;
use crate::fail;
use crate::replication::{Connector, Site};
use crate::sql::Host;
use crate::sql::management::Totals;
pub use crate::storage::TableUsage;

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// Empty without a login.
    pub user: String,
    /// The folder or the `.add`.
    pub path: PathBuf,
    /// Its dictionary requires a login, or verifies rights.
    pub is_private: bool,
    pub application_id: String,
    /// Without the temporary ones.
    pub tables: Vec<TableUsage>,
}

#[derive(Clone, Debug)]
pub struct Client {
    /// Never reused while the server runs.
    pub id: u64,
    pub address: SocketAddr,
    /// The name of its executable, by its own word.
    pub program: String,
    pub is_busy: bool,
    /// Of one that is in a long call, as it was last listed.
    pub usage: Usage,
}

impl Client {
    /// A connection that no server holds.
    pub fn local() -> Self {
        let (address, program, usage) = (SocketAddr::from(([127, 0, 0, 1], 0)), String::new(), Usage::default());
        Self { id: 1, address, program, is_busy: false, usage }
    }
}

/// The clients of a server, of all its dictionaries and folders, or the local connections of a process. It checks no rights.
pub trait Roster: Send + Sync {
    /// Its usage is empty: [`Session::usage`] has that.
    fn own(&self) -> Client;
    fn others(&self) -> Vec<Client>;
    /// Rolls its transaction back and frees its locks, and waits some seconds for that.
    fn end(&self, id: u64);
    /// `None` without a server.
    fn totals(&self) -> Option<Totals>;
}

impl Session {
    /// For a user who has proved the password to the server, or for an empty name if none is needed.
    pub fn admit(mut site: Site, connector: Arc<dyn Connector>, user: &str) -> Result<Self> {
        let user = site.dictionary()?.admit(user)?;
        let (os, settings) = (site.os().clone(), site.tables().0.store.settings().clone());
        Ok(Self::new(os, settings, connector, PathBuf::new()).logged_in(site, user))
    }

    pub fn set_roster(&mut self, roster: Arc<dyn Roster>) {
        self.roster = Some(roster);
    }

    /// `None` unless a server or the C interface holds the session.
    pub fn roster(&self) -> Option<Arc<dyn Roster>> {
        self.roster.clone()
    }

    pub fn is_served(&self) -> bool {
        self.roster.as_ref().is_some_and(|roster| roster.totals().is_some())
    }

    pub fn usage(&mut self) -> Usage {
        let homes = self.homes().filter(|(home, ..)| !is_temporary_home(*home));
        let tables = homes.flat_map(|(_, database, _)| database.usage()).collect();
        let dictionary = self.dictionary_site().map(|site| site.dictionary());
        let is_open = |own: &Arc<Dictionary>| !own.is_login_required() && !own.verifies_rights();
        Usage {
            user: self.user().to_owned(),
            path: self.path().to_owned(),
            is_private: dictionary.is_some_and(|dictionary| !dictionary.as_ref().is_ok_and(is_open)),
            application_id: self.state().application_id().to_owned(),
            tables,
        }
    }

    /// Turns a connection to a folder into the administrator's to a new dictionary there.
    pub fn replace_by_new_dictionary(&mut self, name: &str, description: &str) -> Result<()> {
        if self.is_dictionary() {
            fail!(AE_INVALID_OPTION, "a connection to a dictionary cannot become one to another");
        }
        let (os, settings, path) = (self.os.clone(), self.settings().clone(), self.folder().join(name));
        let created =
            Self::create_dictionary(os, settings, self.connector().clone(), &path.to_string_lossy(), description)?;
        let roster = self.roster.take();
        *self = created;
        self.roster = roster;
        Ok(())
    }
}
