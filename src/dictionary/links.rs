//! Links to other dictionaries, as they are stored.

use zeroize::Zeroizing;

use super::{Dictionary, Object, check_name, check_text, kind};
use crate::codes::{AE_INVALID_OBJECT_NAME, AE_INVALID_PATH};
use crate::error::Result;
use crate::fail;

const OPTIONS: &str = "options";
/// Where OpenADS keeps the password, as plain text.
const PLAIN_PASSWORD: &str = "pwd";
const SEALED_PASSWORD: &str = "sealed_password";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Link {
    pub name: String,
    /// Of the other `.add`. A relative one starts at this dictionary's folder.
    pub path: String,
    pub user: String,
    pub options: u32,
    /// Empty for none.
    pub sealed_password: String,
}

impl Link {
    /// The vendor's options.
    pub const GLOBAL: u32 = 1;
    pub const ACTIVE_USER: u32 = 2;
    pub const STATIC_PATH: u32 = 4;

    fn read(object: &Object) -> Self {
        Self {
            name: object.name.clone(),
            path: object.text("path"),
            user: object.text("user"),
            options: object.text(OPTIONS).parse().unwrap_or(0) | Self::GLOBAL,
            sealed_password: object.text(SEALED_PASSWORD),
        }
    }

    pub fn has(&self, option: u32) -> bool {
        self.options & option != 0
    }
}

impl Dictionary {
    pub fn links(&self) -> Vec<Link> {
        self.objects_of(kind::LINK).map(Link::read).collect()
    }

    pub fn link(&self, name: &str) -> Result<Link> {
        self.require(kind::LINK, name).map(Link::read)
    }

    /// One that it `replaces` keeps its permissions.
    pub fn put_link(&mut self, link: &Link, replaces: bool) -> Result<()> {
        let name = &link.name;
        check_name(kind::LINK, name)?;
        [("path", &link.path), ("user name", &link.user)].iter().try_for_each(|(what, text)| check_text(what, text))?;
        if link.path.trim().is_empty() {
            fail!(AE_INVALID_PATH, "the path of link \"{name}\" is empty");
        }
        let rivals = [kind::LINK, kind::TABLE, kind::VIEW, kind::PROCEDURE];
        match rivals.iter().find_map(|kind| self.find(kind, name)) {
            _ if replaces => drop(self.require(kind::LINK, name)?),
            Some(Object { kind, name, .. }) => {
                fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a {} named \"{name}\"", kind.to_lowercase())
            }
            None => {}
        }
        let object = self.find_or_add(|object| object.is(kind::LINK, name), Object::new(kind::LINK, name, ""));
        object.set_text("path", &link.path);
        object.set_text("user", &link.user);
        object.set_text(PLAIN_PASSWORD, "");
        object.set_text(SEALED_PASSWORD, &link.sealed_password);
        object.data.insert(OPTIONS.to_owned(), (link.options | Link::GLOBAL).into());
        Ok(())
    }

    /// What OpenADS stored, until the dictionary is first saved.
    pub fn plain_link_password(&self, name: &str) -> Option<Zeroizing<String>> {
        Some(Zeroizing::new(self.find(kind::LINK, name)?.text(PLAIN_PASSWORD))).filter(|plain| !plain.is_empty())
    }

    /// Replaces each plain password with what `seal` makes of it.
    pub fn seal_plain_link_passwords(&mut self, seal: impl Fn(&Link, &str) -> Result<String>) -> Result<()> {
        for object in self.objects.iter_mut().filter(|object| object.kind == kind::LINK) {
            let plain = Zeroizing::new(object.text(PLAIN_PASSWORD));
            if !plain.is_empty() {
                object.set_text(SEALED_PASSWORD, &seal(&Link::read(object), &plain)?);
                object.set_text(PLAIN_PASSWORD, "");
            }
        }
        Ok(())
    }
}
