//! The calls for links to other dictionaries.

use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Dictionaries, Listing, Reply};
use crate::codes::{AE_INVALID_LINK_NUMBER, AE_INVALID_OBJECT_NAME, AE_INVALID_OPTION, AE_INVALID_PATH};
use crate::dictionary::{Link, Rights, Securable, check_name, kind, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::paths::relative;
use crate::replication::catalog::seal_link_password;
use crate::session::Session;
use crate::session::links::ActiveLink;
use crate::sql::LinkChange;

#[derive(Serialize, Deserialize)]
pub enum LinkCall {
    Change(LinkChange),
    /// Each as its link's name, a NUL and its own. A link that cannot be used has none.
    ListTables,
    CountActive,
    /// From 1.
    DescribeActive(u16),
}

impl Session {
    pub(super) fn link_call(&mut self, call: LinkCall) -> Result<Reply> {
        self.site()?;
        match call {
            LinkCall::Change(change) => self.apply_link_change(change).map(Reply::from),
            LinkCall::ListTables => self.linked_tables().map(Reply::Names),
            LinkCall::CountActive => Ok(Reply::Number(self.links.in_use().count() as u32)),
            LinkCall::DescribeActive(number) => {
                let index = usize::from(number).wrapping_sub(1);
                let Some(ActiveLink { link, session, .. }) = self.links.in_use().nth(index) else {
                    fail!(AE_INVALID_LINK_NUMBER, "the connection has no active link with the number {number}");
                };
                Ok(Reply::Text(format!("{};{};{}", link.name, session.user(), session.path().display())))
            }
        }
    }

    fn linked_tables(&mut self) -> Result<Vec<String>> {
        let mut links = self.site()?.dictionary()?.links();
        let is_own = |link: &&Link| !link.has(Link::GLOBAL) && !link.name.is_empty();
        links.extend(self.links.in_use().map(|active| &active.link).filter(is_own).cloned());
        let tables_of = |Link { name, .. }| {
            let tables = self.use_link(&name).and_then(|(_, session)| session.list(Listing::of(&[kind::TABLE])));
            tables.unwrap_or_default().into_iter().map(move |table| format!("{name}\0{table}"))
        };
        Ok(links.into_iter().flat_map(tables_of).collect())
    }

    pub(in crate::session) fn apply_link_change(&mut self, change: LinkChange) -> Result<()> {
        self.site()?;
        match change {
            LinkChange::Put { name, path, user, password, options, replaces } => {
                let link = Link { name, path, user, options, sealed_password: String::new() };
                self.put_link(link, Zeroizing::new(password), replaces)
            }
            LinkChange::Drop { name, is_global: true } => {
                let on = Securable::Object(kind::LINK, &name);
                self.editor()?.change_with(on, Rights::DROP, |dictionary| dictionary.drop_object(kind::LINK, &name))?;
                self.links.retire(|active| active.link.has(Link::GLOBAL) && same_name(&active.link.name, &name));
                Ok(())
            }
            LinkChange::Drop { name, is_global: false } => {
                let path = self.dictionary_path(&name).ok();
                let is_it = |active: &ActiveLink| {
                    (!name.is_empty() && same_name(&active.link.name, &name))
                        || Some(active.session.path()) == path.as_deref()
                };
                if !self.links.retire(is_it) {
                    fail!(AE_INVALID_OBJECT_NAME, "no link \"{name}\" is active on this connection");
                }
                Ok(())
            }
        }
    }

    /// A link of this connection logs in at once, and the dictionary's when it is first used.
    fn put_link(&mut self, mut link: Link, mut password: Zeroizing<String>, replaces: bool) -> Result<()> {
        let unknown = link.options & !(Link::GLOBAL | Link::ACTIVE_USER | Link::STATIC_PATH);
        if unknown != 0 {
            fail!(AE_INVALID_OPTION, "{unknown:#x} is not an option for a link");
        }
        check_name(kind::LINK, &link.name)?;
        if link.name.contains([';', ':', '/', '\\']) || same_name(&link.name, "system") {
            fail!(AE_INVALID_OBJECT_NAME, "a link cannot be named system, nor have ; : / or \\ in its name");
        }
        if link.has(Link::ACTIVE_USER) {
            (link.user, password) = Default::default();
        }
        let (path, is_global) = (self.dictionary_path(&link.path)?, replaces || link.has(Link::GLOBAL));
        let is_relative = is_global && !link.has(Link::STATIC_PATH);
        link.path = if is_relative { relative(self.folder(), &path, "/") } else { path.to_string_lossy().into_owned() };
        let is_taken = (!is_global && self.site()?.dictionary()?.link(&link.name).is_ok())
            || self.links.in_use().any(|it| !it.link.has(Link::GLOBAL) && same_name(&it.link.name, &link.name));
        if is_taken && !replaces {
            fail!(AE_INVALID_OBJECT_NAME, "there already is a link named \"{}\"", link.name);
        }
        if !is_global {
            return self.activate(link, Ok(password)).map(drop);
        }
        // A user of the files would otherwise follow it to where its maker may not go.
        self.os.check_reach(&path).map_err(|cause| Error::file(AE_INVALID_PATH, "link to", &path, &cause))?;
        let (os, own_path) = (self.os.clone(), self.path().to_owned());
        let (on, right) = match replaces {
            true => (Securable::Object(kind::LINK, &link.name), Rights::ALTER),
            false => (Securable::New(kind::LINK), Rights::CREATE),
        };
        self.editor()?.change_with(on, right, |dictionary| {
            let sealed_password = seal_link_password(&*os, &own_path, &link, &password)?;
            dictionary.put_link(&Link { sealed_password, ..link.clone() }, replaces)
        })
    }
}
