//! Reading a JSON file of ours that names its `version`.

use std::path::Path;

use serde::de::DeserializeOwned;

use crate::codes::DEUCE_CANNOT_READ;
use crate::error::{Error, Result};

/// The version is looked at first, so that a file of another form is not taken for a damaged one.
pub fn parse<T: DeserializeOwned>(path: &Path, bytes: &[u8], latest_version: u32) -> Result<T> {
    let damaged = |cause| Error::new(DEUCE_CANNOT_READ, format!("{} is damaged: {cause}", path.display()));
    let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
    if json["version"].as_u64() > Some(latest_version.into()) {
        return Err(Error::from_later_release(path.display()));
    }
    serde_json::from_value(json).map_err(damaged)
}
