//! Reading the commits of other connections from the journal, without holding them back.

use super::Store;
use super::control::Word;
use super::journal::{ChunkReader, Header, Step};
use crate::error::Result;

/// A place in the journal. Every commit before it is in its files.
#[derive(Clone, Copy)]
pub struct Bookmark {
    header: Header,
    position: u64,
}

impl Store {
    pub fn bookmark(&mut self) -> Result<Bookmark> {
        if !self.is_locked {
            return self.lock()?.bookmark();
        }
        Ok(Bookmark { header: self.header()?, position: self.control()?.get(Word::APPLIED)? })
    }

    /// Gives `each` the file's name, the offset and the bytes of every write applied since `from`, in order.
    /// `None` if the journal no longer has them all.
    pub fn follow(
        &mut self,
        from: Bookmark,
        mut each: impl FnMut(&str, u64, &[u8]) -> Result<()>,
    ) -> Result<Option<Bookmark>> {
        let to = self.bookmark()?;
        // A checkpoint only changes the salt, so the old chunks can be read until new ones cover them.
        let turn = to.header.base.max(from.position);
        for (header, start, end) in [(from.header, from.position, turn), (to.header, turn, to.position)] {
            let mut reader = ChunkReader::new(header, start, end);
            loop {
                let chunk = match reader.next(self.journal()?) {
                    Ok(Some(chunk)) => chunk,
                    Ok(None) => break,
                    Err(error) => return error.found_in_content().map(|_| None),
                };
                let mut file = None;
                for step in chunk.steps() {
                    match (step?, file) {
                        (Step::File { unit, name }, _) => file = unit.and(Some(name)),
                        (Step::Write(write), Some(name)) => each(name, write.offset, write.bytes)?,
                        _ => {}
                    }
                }
            }
        }
        Ok(Some(to))
    }
}
