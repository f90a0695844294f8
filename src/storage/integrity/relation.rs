//! A rule of referential integrity, as plain data.

use serde::{Deserialize, Serialize};

use crate::codes::AE_INVALID_OPTION;
use crate::error::Result;
use crate::fail;

/// What becomes of the children when their parent's key goes. Each has the vendor's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    /// Another program stored something that Deuce cannot read. Such a rule leaves its tables read-only.
    Unknown = 0,
    Cascade = 1,
    #[default]
    Restrict = 2,
    SetNull = 3,
    SetDefault = 4,
}

impl Action {
    pub fn from_number(number: u32) -> Result<Self> {
        let all = [Self::Cascade, Self::Restrict, Self::SetNull, Self::SetDefault];
        let Some(action) = all.into_iter().find(|action| *action as u32 == number) else {
            fail!(
                AE_INVALID_OPTION,
                "{number} is no integrity rule: 1 cascades, 2 restricts, 3 sets NULL, 4 a default"
            );
        };
        Ok(action)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relation {
    pub name: String,
    pub parent: String,
    pub parent_tag: String,
    pub child: String,
    pub child_tag: String,
    pub on_update: Action,
    pub on_delete: Action,
    /// For a child without a parent. Like the next, it may be empty.
    pub no_parent_message: String,
    /// For a change to a parent that its children do not allow.
    pub cascade_message: String,
}
