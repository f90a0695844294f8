//! What a change keeps on its way from site to site.

use crate::format::{Packer, Unpacker};

const HAS_ORIGIN: u8 = 1;
const HAS_VERSION: u8 = 2;
const IS_TOMBSTONE: u8 = 4;
const IS_REPAIR: u8 = 8;
/// Leaves room to count on from any clock or LSN that is accepted.
pub const COUNTER_LIMIT: u64 = 1 << 61;

/// Names one change everywhere, so that it applies once however many paths it takes. A restore reuses LSNs, but
/// never within one run of a site's store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    pub site: u64,
    pub run: u64,
    pub lsn: u64,
}

/// Orders the writes to one row: by a hybrid logical clock, and then by site. The default comes before all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub clock: u64,
    pub site: u64,
}

impl Version {
    /// The clock of a row that was copied before anyone wrote it under `LATEST_WINS`.
    pub const UNWRITTEN: u64 = 1;

    pub fn is_like(self, other: Self) -> bool {
        self == other || self.clock.max(other.clock) <= Self::UNWRITTEN
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lineage {
    /// Absent once an article or a conflict has made the change into another.
    pub origin: Option<Origin>,
    pub version: Option<Version>,
    /// The version that the writer saw. Any other at a target is a conflict.
    pub replaces: Version,
    /// A delete that found no row here. Only other `LATEST_WINS` targets need to hear of it.
    pub is_tombstone: bool,
    /// A snapshot or repair made it, in place of changes that a later site may have had by another path.
    pub is_repair: bool,
}

impl Lineage {
    pub fn put(&self, out: &mut Vec<u8>) {
        let flag = |is_set: bool, bit: u8| if is_set { bit } else { 0 };
        out.put_u8(
            flag(self.origin.is_some(), HAS_ORIGIN)
                | flag(self.version.is_some(), HAS_VERSION)
                | flag(self.is_tombstone, IS_TOMBSTONE)
                | flag(self.is_repair, IS_REPAIR),
        );
        if let Some(Origin { site, run, lsn }) = self.origin {
            out.put([site, run, lsn].map(u64::to_le_bytes).as_flattened());
        }
        if let Some(Version { clock, site }) = self.version {
            out.put([clock, site, self.replaces.clock, self.replaces.site].map(u64::to_le_bytes).as_flattened());
        }
    }

    pub fn read(fields: &mut Unpacker) -> Option<Self> {
        let flags = fields.u8()?;
        let mut lineage =
            Self { is_tombstone: flags & IS_TOMBSTONE != 0, is_repair: flags & IS_REPAIR != 0, ..Self::default() };
        let counter = |fields: &mut Unpacker| fields.u64().filter(|number| *number < 2 * COUNTER_LIMIT);
        if flags & HAS_ORIGIN != 0 {
            lineage.origin = Some(Origin { site: fields.u64()?, run: fields.u64()?, lsn: counter(fields)? });
        }
        if flags & HAS_VERSION != 0 {
            lineage.version = Some(Version { clock: counter(fields)?, site: fields.u64()? });
            lineage.replaces = Version { clock: fields.u64()?, site: fields.u64()? };
        }
        Some(lineage)
    }
}
