//! How the formats reach a file. Caching, locking and journalling are the caller's business.

use crate::codes::DEUCE_CANNOT_READ;
use crate::error::Result;
use crate::fail;

/// Any content is possible, even one that changes between two reads. A format answers it with an
/// error, and never with a panic, an endless loop or an allocation beyond the file's size.
pub trait Source {
    /// The file's path, for messages.
    fn name(&self) -> String;
    fn size(&mut self) -> Result<u64>;
    /// Fails if the range runs past the end of the file.
    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]>;
}

pub trait Sink: Source {
    /// A write beyond the end grows the file, and fills any gap with zeros.
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()>;
}

/// A file that is being built, or was read whole.
#[derive(Clone, Debug, Default)]
pub struct MemoryFile {
    pub name: String,
    pub content: Vec<u8>,
}

impl Source for MemoryFile {
    fn name(&self) -> String {
        self.name.clone()
    }

    fn size(&mut self) -> Result<u64> {
        Ok(self.content.len() as u64)
    }

    fn bytes(&mut self, offset: u64, length: usize) -> Result<&[u8]> {
        let rest = usize::try_from(offset).ok().and_then(|start| self.content.get(start..));
        match rest.and_then(|rest| rest.get(..length)) {
            Some(bytes) => Ok(bytes),
            None => fail!(DEUCE_CANNOT_READ, "{} ends before byte {}", self.name, offset.saturating_add(length as u64)),
        }
    }
}

impl Sink for MemoryFile {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let start = offset as usize;
        let end = start + bytes.len();
        if self.content.len() < end {
            self.content.resize(end, 0);
        }
        self.content[start..end].copy_from_slice(bytes);
        Ok(())
    }
}
