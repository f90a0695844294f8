//! A file used without the journal, by work that has it to itself.

use crate::codes::DEUCE_CANNOT_READ;
use crate::error::Result;
use crate::fail;
use crate::format::{Sink, Source};
use crate::os::DiskFile;

const WINDOW_BYTES: usize = 32 << 10;

pub struct DirectFile<'a> {
    disk: &'a DiskFile,
    size: u64,
    window: Vec<u8>,
    window_offset: u64,
}

impl<'a> DirectFile<'a> {
    pub fn new(disk: &'a DiskFile) -> Result<Self> {
        Ok(Self { size: disk.size()?, disk, window: Vec::new(), window_offset: 0 })
    }
}

impl Source for DirectFile<'_> {
    fn name(&self) -> String {
        self.disk.path().display().to_string()
    }

    fn size(&mut self) -> Result<u64> {
        Ok(self.size)
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let end = offset.saturating_add(length as u64);
        if end > self.size {
            fail!(DEUCE_CANNOT_READ, "{} ends before byte {end}", self.name());
        }
        if offset < self.window_offset || end > self.window_offset + self.window.len() as u64 {
            let mut window = std::mem::take(&mut self.window);
            window.resize((self.size - offset).min(length.max(WINDOW_BYTES) as u64) as usize, 0);
            // A header is also read while another opener finishes a pack, which may cut off what lies ahead.
            let count = self.disk.read_at(offset, &mut window)?;
            if count < length {
                fail!(DEUCE_CANNOT_READ, "{} ends early, at byte {}", self.name(), offset + count as u64);
            }
            window.truncate(count);
            (self.window, self.window_offset) = (window, offset);
        }
        Ok(&self.window[(offset - self.window_offset) as usize..][..length])
    }
}

impl Sink for DirectFile<'_> {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.window.clear();
        self.disk.write_at(offset, bytes)?;
        self.size = self.size.max(offset + bytes.len() as u64);
        Ok(())
    }
}
