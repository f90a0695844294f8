//! The error log beside a dictionary: one JSON object a line, rotated by size.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::error::Result;
use crate::os::paths::with_suffix;
use crate::os::{Access, DiskFile, Os, Sharing};

const APPEND_LOCK: u64 = 1 << 62;

#[derive(Clone)]
pub struct ErrorLog {
    os: Arc<dyn Os>,
    path: PathBuf,
    limit_bytes: u64,
}

impl ErrorLog {
    pub fn new(os: Arc<dyn Os>, path: PathBuf, limit_bytes: u64) -> Self {
        Self { os, path, limit_bytes }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// `details` is an object. There is nowhere to report that the log itself failed.
    pub fn record(&self, event: &str, mut details: Value) {
        if let Some(members) = details.as_object_mut() {
            let time = jiff::Timestamp::from_microsecond(self.os.now_us()).unwrap_or_default();
            members.insert("event".into(), event.into());
            members.insert("time".into(), time.to_string().into());
        }
        let _ = self.append(format!("{details}\n").as_bytes());
    }

    fn append(&self, line: &[u8]) -> Result<()> {
        let file = DiskFile::open(&*self.os, &self.path, Access::Create)?;
        file.lock(APPEND_LOCK, 1, Sharing::Exclusive)?;
        let stat = file.stat()?;
        // Another process may have rotated the log while we waited for the lock.
        let is_current = self.os.stat(&self.path).is_ok_and(|named| named.identity == stat.identity);
        let is_full = stat.size > 0 && stat.size + line.len() as u64 > self.limit_bytes;
        if is_current && is_full && self.os.rename(&self.path, &with_suffix(&self.path, ".1")).is_ok() {
            return self.append(line);
        }
        file.write_at(stat.size, line)
    }
}
