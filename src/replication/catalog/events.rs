//! Which kinds of change an article carries.

use serde::{Deserialize, Serialize};

use crate::codes::AE_INVALID_PROPERTY;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Events {
    #[default]
    All,
    /// The identities that leave the article, for a user who loads the rows in another way.
    DeleteOnly,
}

impl Events {
    pub fn is_all(&self) -> bool {
        *self == Self::All
    }

    pub(super) fn parse(given: &str) -> Result<Self> {
        serde_json::from_value(given.trim().to_uppercase().into())
            .map_err(|_| Error::new(AE_INVALID_PROPERTY, "EVENTS is ALL or DELETE_ONLY"))
    }
}
