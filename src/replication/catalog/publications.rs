//! Creating, changing and dropping publications.

use super::editor::check_options;
use super::{Editor, Publication, Stored};
use crate::codes::AE_INVALID_OBJECT_NAME;
use crate::dictionary::{Given, Property, PropertyValue, Rights, Securable, check_name, check_text, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::random_id;

/// The vendor reserves a publication's options, and defines none.
const KNOWN_OPTIONS: u32 = 0;

impl Publication {
    pub fn get(&self, property: Property) -> Result<PropertyValue> {
        Ok(match property {
            Property::Comment => PropertyValue::Text(self.comment.clone()),
            Property::Enabled => PropertyValue::Flag(self.enabled),
            Property::Options => PropertyValue::Long(self.options),
            Property::UserDefined => PropertyValue::Bytes(self.user_defined.clone()),
            _ => return Err(property.refused(kind::PUBLICATION, "read")),
        })
    }
}

impl Editor<'_> {
    pub fn create_publication(&mut self, name: &str, comment: &str, options: u32) -> Result<()> {
        let id = random_id(&*self.os())?;
        self.change_catalog((Securable::New(kind::PUBLICATION), Rights::CREATE), |dictionary, catalog| {
            check_name(kind::PUBLICATION, name)?;
            check_text("comment", comment)?;
            check_options(kind::PUBLICATION, options, KNOWN_OPTIONS)?;
            if catalog.publication(name).is_some() {
                fail!(AE_INVALID_OBJECT_NAME, "the dictionary already has a publication named \"{name}\"");
            }
            let (name, comment) = (name.to_owned(), comment.to_owned());
            Publication { id, name, comment, enabled: true, options, user_defined: Vec::new() }.store(dictionary);
            Ok(())
        })
    }

    /// Drops its articles too.
    pub fn drop_publication(&mut self, name: &str) -> Result<()> {
        self.change_catalog((Securable::Object(kind::PUBLICATION, name), Rights::DROP), |dictionary, catalog| {
            let publication = catalog.require_publication(name)?;
            if let Some(user) = catalog.subscriptions.iter().find(|other| same_name(&other.publication, name)) {
                fail!(AE_INVALID_OBJECT_NAME, "publication \"{name}\" is in use by subscription \"{}\"", user.name);
            }
            dictionary.remove(|object| {
                publication.is_stored_in(object) || (object.kind == kind::ARTICLE && same_name(&object.key, name))
            });
            Ok(())
        })
    }

    pub fn set_publication(&mut self, name: &str, property: Property, value: &dyn Given) -> Result<()> {
        self.change_catalog((Securable::Object(kind::PUBLICATION, name), Rights::ALTER), |dictionary, catalog| {
            let mut publication = catalog.require_publication(name)?.clone();
            match property {
                Property::Comment => publication.comment = value.text()?,
                Property::Enabled => publication.enabled = value.flag()?,
                Property::Options => check_options(kind::PUBLICATION, value.number()?, KNOWN_OPTIONS)?,
                Property::UserDefined => publication.user_defined = value.bytes()?,
                _ => return Err(property.refused(kind::PUBLICATION, "set")),
            }
            publication.store(dictionary);
            Ok(())
        })
    }
}
