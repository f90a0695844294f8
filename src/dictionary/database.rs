//! Properties of the database as a whole. The `prop_N` names are OpenADS's, not the vendor's numbers.

use super::{Dictionary, Object, check_text, kind};
use crate::codes::AE_DATABASE_REQUIRES_NEW_CLIENT;
use crate::error::Result;
use crate::fail;

pub(super) const COMMENT: &str = "prop_1";
pub(super) const VALUE: &str = "value";
const LOGIN_REQUIRED: &str = "prop_5";
const AUTO_INC_RANGE: &str = "deuce_autoinc_range";
const FORMAT: &str = "deuce_format";

/// Rises when a dictionary comes to hold something that an older Deuce must not ignore.
const FORMAT_VERSION: u32 = 1;

impl Dictionary {
    pub fn comment(&self) -> String {
        self.property(COMMENT)
    }

    pub fn set_comment(&mut self, comment: &str) -> Result<()> {
        check_text("comment", comment)?;
        self.set_property(COMMENT, comment);
        Ok(())
    }

    /// OpenADS stores the flag as text or as raw bytes. Whatever is not plainly "no" keeps the door shut.
    pub fn is_login_required(&self) -> bool {
        let stored = self.property(LOGIN_REQUIRED).to_lowercase();
        !matches!(stored.trim(), "" | "0" | "f" | "false" | "n" | "no" | "off")
    }

    pub fn set_login_required(&mut self, required: bool) {
        self.set_property(LOGIN_REQUIRED, if required { "1" } else { "" });
    }

    /// `low-high`, or empty for all numbers.
    pub fn auto_inc_range(&self) -> String {
        self.property(AUTO_INC_RANGE)
    }

    pub fn set_auto_inc_range(&mut self, range: &str) {
        self.set_property(AUTO_INC_RANGE, range);
    }

    pub(super) fn property(&self, name: &str) -> String {
        self.find(kind::DATABASE_PROPERTY, name).map(|object| object.text(VALUE)).unwrap_or_default()
    }

    /// An empty value removes the property.
    pub(super) fn set_property(&mut self, name: &str, value: &str) {
        let is_it = |object: &Object| object.is(kind::DATABASE_PROPERTY, name);
        if value.is_empty() {
            self.remove(is_it);
        } else {
            self.find_or_add(is_it, Object::new(kind::DATABASE_PROPERTY, name, "")).set_text(VALUE, value);
        }
    }

    pub(super) fn record_format(&mut self) {
        self.set_property(FORMAT, &FORMAT_VERSION.to_string());
    }

    pub(super) fn check_format(&self) -> Result<()> {
        let stored = self.property(FORMAT);
        if !stored.is_empty() && !stored.parse().is_ok_and(|version: u32| version <= FORMAT_VERSION) {
            fail!(
                AE_DATABASE_REQUIRES_NEW_CLIENT,
                "a newer Deuce wrote this dictionary, in format {stored}; this one reads up to format {FORMAT_VERSION}"
            );
        }
        Ok(())
    }
}
