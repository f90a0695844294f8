//! The user for whom a site is open. Each state of the dictionary is held against that user before it is used.

use super::Site;
use super::files::View;
use crate::codes::DEUCE_LOGIN_FAILED;
use crate::error::Result;
use crate::fail;
use crate::storage::store::Store;

pub struct Login {
    /// Empty for an anonymous connection.
    name: String,
    identity: Option<String>,
}

impl Login {
    /// Rights go by names, so a connection must end before it sees another user under its own.
    pub fn follow(&self, store: &Store, view: &View) -> Result<()> {
        if view.dictionary.identity_of(&self.name).is_some_and(|now| Some(now) != self.identity) {
            fail!(DEUCE_LOGIN_FAILED, "\"{}\" is no longer the user who logged in; connect again", self.name);
        }
        self.withhold_values(store, view);
        Ok(())
    }

    fn withhold_values(&self, store: &Store, View { dictionary, tables, .. }: &View) {
        let authority = dictionary.verifies_rights().then(|| dictionary.authority(&self.name));
        let is_closed = |table: &str| authority.as_ref().is_some_and(|it| it.require_whole_rows(table).is_err());
        store.discretion.set(tables.iter().filter(|it| is_closed(&it.entry.name)).map(|it| it.path.clone()).collect());
    }
}

impl Site {
    /// `name` was checked against the dictionary that [`Site::dictionary`] gave last.
    pub fn bind_to_user(&mut self, name: &str) {
        let files = &mut self.keeper.files;
        let view = files.known_view().cloned();
        let identity = view.as_ref().and_then(|view| view.dictionary.identity_of(name));
        let login = files.login.insert(Login { name: name.to_owned(), identity });
        view.inspect(|view| login.withhold_values(&self.database.store, view));
    }
}
