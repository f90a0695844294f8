//! The error log beside a dictionary: one JSON object a line, rotated by size.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::make_room;
use crate::codes::DEUCE_NO_SUCH_FILE;
use crate::error::Result;
use crate::os::paths::with_suffix;
use crate::os::{Access, DiskFile, Os, Sharing};

const APPEND_LOCK: u64 = 1 << 62;
const PIECE_BYTES: usize = 64 << 10;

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

    /// The one that a folder's free tables have.
    pub fn of_free_tables(os: Arc<dyn Os>, settings: &super::Settings, folder: &Path) -> Self {
        Self::new(os, folder.join(super::database::FREE_STEM).with_extension("errors.log"), settings.error_log_bytes)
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

    /// Oldest first, with those of the file that was rotated out. A line that is still being written is left out.
    pub fn each_line(&self, each: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        for path in [with_suffix(&self.path, ".1"), self.path.clone()] {
            let file = match DiskFile::open(&*self.os, &path, Access::Read) {
                Err(error) if error.code == DEUCE_NO_SUCH_FILE => continue,
                file => file?,
            };
            let (size, mut offset, mut rest, mut piece) = (file.size()?, 0, Vec::new(), vec![0; PIECE_BYTES]);
            while offset < size
                && let count @ 1.. = file.read_at(offset, &mut piece)?
            {
                offset += count as u64;
                for part in piece[..count].split_inclusive(|byte| *byte == b'\n') {
                    make_room(&mut rest, part.len())?;
                    rest.extend_from_slice(part);
                    if let Some(line) = rest.strip_suffix(b"\n") {
                        each(line)?;
                        rest.clear();
                    }
                }
            }
        }
        Ok(())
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
