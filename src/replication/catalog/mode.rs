//! What a subscription makes of changes at its target, and for how long it keeps their past.

use serde::{Deserialize, Serialize};

use super::{OnConflict, Subscription};
use crate::codes::AE_INVALID_PROPERTY;
use crate::error::{Error, Result};
use crate::fail;

const UNITS: [(&str, u64); 4] = [("day", 86_400), ("hour", 3600), ("minute", 60), ("second", 1)];
const RETENTION_LIMIT_DAYS: u64 = 36_500;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Mode {
    #[default]
    Mirror,
    Coalesce,
    History,
    LogOnly,
}

impl Mode {
    pub fn parse(given: &str) -> Result<Self> {
        serde_json::from_value(given.trim().to_uppercase().into())
            .map_err(|_| Error::new(AE_INVALID_PROPERTY, "MODE is MIRROR, COALESCE, HISTORY or LOG_ONLY"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Mirror => "MIRROR",
            Self::Coalesce => "COALESCE",
            Self::History => "HISTORY",
            Self::LogOnly => "LOG_ONLY",
        }
    }

    pub fn writes_log(self) -> bool {
        matches!(self, Self::History | Self::LogOnly)
    }

    /// Whether its tables have missed what was delivered in the `earlier` mode.
    pub fn needs_snapshot_after(self, earlier: Self) -> bool {
        match self {
            Self::Mirror | Self::Coalesce => earlier.writes_log(),
            Self::History => earlier != self,
            Self::LogOnly => false,
        }
    }
}

/// Seconds, from a text such as `90 days`. 0 is for ever.
pub(super) fn parse_retention(given: &str) -> Result<u64> {
    let given = given.trim().to_lowercase();
    if ["", "0", "forever"].contains(&&*given) {
        return Ok(0);
    }
    let (count, unit) = given.split_at(given.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(given.len()));
    let unit = UNITS.iter().find(|(name, _)| *name == unit.trim().strip_suffix('s').unwrap_or(unit.trim()));
    match unit.and_then(|(_, seconds)| seconds.checked_mul(count.parse().ok()?)) {
        Some(seconds) if (1..=RETENTION_LIMIT_DAYS * UNITS[0].1).contains(&seconds) => Ok(seconds),
        _ => fail!(
            AE_INVALID_PROPERTY,
            "HISTORY_RETENTION is FOREVER, or a number of seconds, minutes, hours or days such as '90 days', \
             up to {RETENTION_LIMIT_DAYS} days"
        ),
    }
}

impl Subscription {
    pub(super) fn check_mode(&self) -> Result<()> {
        if self.mode != Mode::Mirror && self.on_conflict != OnConflict::Overwrite {
            fail!(AE_INVALID_PROPERTY, "MODE {} sees no conflicts, so ON_CONFLICT must be OVERWRITE", self.mode.name());
        }
        Ok(())
    }
}
