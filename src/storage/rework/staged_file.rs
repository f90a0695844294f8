//! A new file that is written mostly at its end, with those writes gathered.

use crate::codes::DEUCE_CANNOT_READ;
use crate::error::Result;
use crate::fail;
use crate::format::{Sink, Source};
use crate::os::DiskFile;

pub const BUFFER_BYTES: usize = 1 << 20;

pub struct StagedFile {
    disk: DiskFile,
    /// The bytes on the disk, and those that follow them.
    flushed: u64,
    tail: Vec<u8>,
    scratch: Vec<u8>,
}

impl StagedFile {
    /// `disk` is empty.
    pub fn new(disk: DiskFile) -> Self {
        Self { disk, flushed: 0, tail: Vec::new(), scratch: Vec::new() }
    }

    fn flush(&mut self) -> Result<()> {
        self.disk.write_at(self.flushed, &self.tail)?;
        self.flushed += self.tail.len() as u64;
        self.tail.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<DiskFile> {
        self.flush()?;
        self.disk.sync().map(|()| self.disk)
    }
}

impl Source for StagedFile {
    fn name(&self) -> String {
        self.disk.path().display().to_string()
    }

    fn size(&mut self) -> Result<u64> {
        Ok(self.flushed + self.tail.len() as u64)
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let end = offset.saturating_add(length as u64);
        if end > self.size()? {
            fail!(DEUCE_CANNOT_READ, "{} ends before byte {end}", self.name());
        }
        if offset >= self.flushed {
            return Ok(&self.tail[(offset - self.flushed) as usize..][..length]);
        }
        if end > self.flushed {
            self.flush()?;
        }
        self.scratch.resize(length, 0);
        self.disk.read_exact_at(offset, &mut self.scratch).map(|()| &self.scratch[..])
    }
}

impl Sink for StagedFile {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let end = offset + bytes.len() as u64;
        if offset < self.flushed || bytes.len() > BUFFER_BYTES {
            if end > self.flushed {
                self.flush()?;
            }
            self.flushed = self.flushed.max(end);
            return self.disk.write_at(offset, bytes);
        }
        let (start, end) = ((offset - self.flushed) as usize, (end - self.flushed) as usize);
        self.tail.resize(self.tail.len().max(end), 0);
        self.tail[start..end].copy_from_slice(bytes);
        if self.tail.len() >= BUFFER_BYTES { self.flush() } else { Ok(()) }
    }
}
