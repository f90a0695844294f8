//! The other dictionaries that a connection has logged in to.
//!
//! 1. Each is a session of its own, with its own user, so its rights, rules, triggers and capture are in force.
//! 2. Its homes count among this connection's, so they share its transactions and its one journal for each.
//! 3. Links do not chain: what runs in a linked dictionary can use none.

use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use super::local::{HOMES_PER_SESSION, cursor_in, home_of};
use super::{Session, TableInfo};
use crate::codes::{
    AE_INVALID_PATH, AE_LINK_ACTIVATION_FAILED, AE_PERMISSION_DENIED, AE_TABLE_NOT_SHARED, DEUCE_LOGIN_FAILED,
};
use crate::dictionary::{Link, Rights, Securable, kind, missing, refuse_blank_login, same_name, slow_down_guess};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::{has_extension, resolve, resolve_given};
use crate::replication::Site;
use crate::replication::catalog::link_password;
use crate::sql::Host;
use crate::storage::{CursorId, OpenOptions};

/// As many as the ids of cursors have room for.
const LINK_LIMIT: usize = 31;

pub(super) struct ActiveLink {
    /// Without a name, for one that a statement gave by its path.
    pub link: Link,
    pub session: Session,
    /// It was dropped or changed, and lasts only until its tables are closed.
    pub is_retired: bool,
}

#[derive(Default)]
pub(super) struct Links {
    pub active: Vec<Option<Box<ActiveLink>>>,
    /// That of the connection's own login. A server never learns it.
    pub password: Option<Zeroizing<String>>,
    is_inside_link: bool,
}

impl Links {
    pub fn in_use(&self) -> impl Iterator<Item = &ActiveLink> {
        self.active.iter().flatten().map(|link| &**link).filter(|link| !link.is_retired)
    }

    /// Returns whether there was one.
    pub fn retire(&mut self, is_it: impl Fn(&ActiveLink) -> bool) -> bool {
        let found = self.active.iter_mut().flatten().find(|link| !link.is_retired && is_it(link));
        let was_active = found.map(|link| link.is_retired = true).is_some();
        self.sweep();
        was_active
    }

    pub fn sweep(&mut self) {
        for place in &mut self.active {
            place.iter_mut().for_each(|link| link.session.leave_idle_folders());
            place.take_if(|link| link.is_retired && link.session.homes().all(|(_, database, _)| database.is_idle()));
        }
    }
}

/// The link and the table of `link::table`. The link may be the path of a dictionary.
pub(super) fn split_linked(name: &str) -> Option<(&str, &str)> {
    let (link, table) = name.trim().split_once("::")?;
    (!link.contains(['/', '\\']) || has_extension(Path::new(link), "add")).then_some((link, table))
}

#[inline]
pub(super) fn is_linked(cursor: CursorId) -> bool {
    home_of(cursor) >= HOMES_PER_SESSION
}

impl Session {
    /// The session in which a cursor was opened through a link, and the cursor's id there.
    #[inline]
    pub(super) fn link_of(&mut self, cursor: CursorId) -> Option<(&mut Session, CursorId)> {
        let place = (home_of(cursor) / HOMES_PER_SESSION).checked_sub(1)?;
        let session = &mut self.links.active.get_mut(place)?.as_mut()?.session;
        (session.depth, session.is_implicit) = (self.depth, self.is_implicit);
        Some((session, cursor_in(home_of(cursor) % HOMES_PER_SESSION, cursor)))
    }

    /// For a cursor that a program holds. Its link may have been open to the user, and be so no longer.
    pub(super) fn require_link_access(&mut self, cursor: CursorId) -> Result<()> {
        let place = (home_of(cursor) / HOMES_PER_SESSION).checked_sub(1);
        let link = place.and_then(|place| self.links.active.get(place)?.as_ref()).map(|active| &active.link);
        let (Some(link), Some(site)) = (link.filter(|link| link.has(Link::GLOBAL)), &mut self.site) else {
            return Ok(());
        };
        let on = Securable::Object(kind::LINK, &link.name);
        site.restriction(&self.user)?.map_or(Ok(()), |authority| authority.require(on, Rights::ACCESS))
    }

    /// Like `link_of`, for a change to a record.
    #[inline]
    pub(super) fn link_to_write(&mut self, cursor: CursorId) -> Result<Option<(&mut Session, CursorId)>> {
        if !is_linked(cursor) {
            return Ok(None);
        }
        self.locate_to_write(cursor)?;
        let options = self.sql.record_options.clone();
        Ok(self.link_of(cursor).map(|(session, id)| {
            session.sql.record_options = options;
            (session, id)
        }))
    }

    pub(super) fn open_linked(&mut self, name: &str, table: &str, options: OpenOptions) -> Result<TableInfo> {
        if options.exclusive {
            fail!(AE_TABLE_NOT_SHARED, "{name}::{table} is reached through a link, so it cannot be opened exclusively");
        }
        let (place, session) = self.use_link(name)?;
        let entry = session.site()?.dictionary()?.require_table(table).map_err(|error| error.within(name))?;
        let opened = session.open(&entry.name, options)?;
        let cursor = cursor_in((place + 1) * HOMES_PER_SESSION, opened.cursor);
        Ok(TableInfo { cursor, name: format!("{name}::{}", opened.name), ..opened })
    }

    /// Logs in if need be. A link of this connection comes before the dictionary's, and that before a path.
    pub(super) fn use_link(&mut self, name: &str) -> Result<(usize, &mut Session)> {
        let dictionary = self.site()?.dictionary()?;
        let is_own = |active: &&ActiveLink| !active.link.has(Link::GLOBAL) && same_name(&active.link.name, name);
        let own = self.links.in_use().find(is_own).filter(|_| !name.is_empty()).map(|active| active.link.clone());
        let link = match (own, dictionary.link(name)) {
            (Some(link), _) => link,
            (None, Ok(link)) => {
                let on = Securable::Object(kind::LINK, &link.name);
                self.restriction()?.map_or(Ok(()), |authority| authority.require(on, Rights::ACCESS))?;
                link
            }
            _ if has_extension(Path::new(name), "add") => {
                let path = self.dictionary_path(name)?.to_string_lossy().into_owned();
                Link { path, options: Link::ACTIVE_USER, ..Link::default() }
            }
            _ => return Err(missing(kind::LINK, name)),
        };
        if !link.has(Link::GLOBAL) || link.has(Link::ACTIVE_USER) {
            self.require_own_login(name)?;
        }
        let is_it =
            |active: &Option<Box<ActiveLink>>| active.as_ref().is_some_and(|it| !it.is_retired && it.link == link);
        let place = match self.links.active.iter().position(is_it) {
            Some(place) => place,
            None => {
                self.links.retire(|active| link.has(Link::GLOBAL) && same_name(&active.link.name, name));
                let plain = dictionary.plain_link_password(&link.name).map(Ok);
                let password = plain.unwrap_or_else(|| link_password(&*self.os, self.path(), &link));
                self.activate(link, password)?
            }
        };
        let session = self.links.active[place].as_mut().map(|active| (place, &mut active.session));
        session.ok_or_else(|| missing(kind::LINK, name))
    }

    /// Code that one user wrote would otherwise have the rights of any other who runs it.
    fn require_own_login(&mut self, link: &str) -> Result<()> {
        let Some(author) = self.restriction()?.filter(|it| !same_name(it.name(), &self.user)) else { return Ok(()) };
        fail!(
            AE_PERMISSION_DENIED,
            "code written by {} cannot use \"{link}\" with another user's login; give it a global link with a user",
            author.who()
        )
    }

    /// Where a path leads that a program has given for a link.
    pub(super) fn dictionary_path(&self, given: &str) -> Result<PathBuf> {
        let path = resolve_given(&*self.os, self.folder(), given.trim());
        if !has_extension(&path, "add") || given.contains("://") {
            fail!(AE_INVALID_PATH, "a link needs the path of a dictionary's .add file, which \"{given}\" is not");
        }
        Ok(path)
    }

    /// Returns its place.
    pub(super) fn activate(&mut self, link: Link, password: Result<Zeroizing<String>>) -> Result<usize> {
        let shown = if link.name.is_empty() { &link.path } else { &link.name };
        let refusal = |cause: String| Error::new(AE_LINK_ACTIVATION_FAILED, format!("link \"{shown}\" {cause}"));
        let place = self.links.active.iter().position(Option::is_none).unwrap_or(self.links.active.len());
        if self.links.is_inside_link {
            return Err(refusal("cannot be used by a dictionary that is itself reached through a link".into()));
        }
        if place == LINK_LIMIT {
            return Err(refusal(format!("is one too many: a connection may have {LINK_LIMIT} active")));
        }
        let logged_in = password.and_then(|password| self.log_in_through(&link, &password));
        let mut session = logged_in.map_err(|error| {
            slow_down_guess(&*self.os, &error);
            refusal(format!("failed with error {}: {error}", error.code))
        })?;
        session.links.is_inside_link = true;
        if self.depth > 0 {
            session.site()?.tables().0.begin();
        }
        self.links.active.resize_with(self.links.active.len().max(place + 1), || None);
        self.links.active[place] = Some(Box::new(ActiveLink { link, session, is_retired: false }));
        Ok(place)
    }

    fn log_in_through(&mut self, link: &Link, password: &str) -> Result<Session> {
        let path = resolve(&*self.os, self.folder(), &link.path);
        let mut site = Site::open(self.os.clone(), self.settings().clone(), &path)?;
        let (own, other) = (self.site()?.dictionary()?, site.dictionary()?);
        let (user, password) = match link.has(Link::ACTIVE_USER) {
            true if self.user.is_empty() => ("", Some("")),
            true => (&*self.user, self.links.password.as_deref().map(String::as_str)),
            false => (&*link.user, Some(password)),
        };
        let (user, is_blank) = match password {
            Some(password) => (other.log_in(Some(user), Some(password))?, user.is_empty() || password.is_empty()),
            // A proof of the password holds only where the verifier is the same, as in a copy of the dictionary.
            None => match (own.verifier(user, &[0; 16])?, other.verifier(user, &[0; 16])?) {
                (Some(own), Some(same)) if own.to_stored() == same.to_stored() => (other.admit(user)?, own.accepts("")),
                _ => fail!(
                    DEUCE_LOGIN_FAILED,
                    "a server does not learn the password of \"{user}\", so it cannot pass it on; give the link a user \
                     and a password of its own"
                ),
            },
        };
        refuse_blank_login(&*self.os, is_blank, "use a link")?;
        let session = Self::new(self.os.clone(), self.settings().clone(), self.connector().clone(), path);
        Ok(session.logged_in(site, user))
    }

    pub(super) fn require_unlinked(&self, cursor: CursorId) -> Result<()> {
        if is_linked(cursor) {
            fail!(AE_PERMISSION_DENIED, "the indexes of a table cannot be changed through a link");
        }
        Ok(())
    }
}
