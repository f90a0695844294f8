//! Reading the logs, which have a line of JSON for each entry, and are rotated by adding a number to their name.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ace::codes::{DEUCE_CANNOT_READ, DEUCE_NO_SUCH_FILE};
use ace::error::{Error, Result};
use ace::os::paths::folder_of;
use ace::os::{Access, DiskFile, Os};

const PIECE_BYTES: usize = 64 << 10;
/// A longer line is not read, since one memo may have a gigabyte.
const LINE_LIMIT_BYTES: usize = 1 << 20;

/// The start of a line. A file keeps its identity when it is renamed.
#[derive(Clone, Copy, Default)]
pub struct Place {
    file: u64,
    offset: u64,
}

impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}-{}", self.file, self.offset)
    }
}

impl FromStr for Place {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (file, offset) = text.split_once('-').unwrap_or_default();
        Ok(Self { file: file.parse()?, offset: offset.parse()? })
    }
}

fn open(os: &dyn Os, path: &Path) -> Result<Option<DiskFile>> {
    DiskFile::open(os, path, Access::Read)
        .map(Some)
        .or_else(|it| if it.code == DEUCE_NO_SUCH_FILE { Ok(None) } else { Err(it) })
}

/// The log and the files that were rotated out of it, newest first.
fn generations(os: &dyn Os, log: &Path) -> Result<Vec<PathBuf>> {
    let (folder, stem) = (folder_of(log), format!("{}.", log.file_name().unwrap_or_default().to_string_lossy()));
    let names = os.list(folder).map_err(|cause| Error::file(DEUCE_CANNOT_READ, "list", folder, &cause))?;
    let numbered = names.iter().filter_map(|name| Some((name.to_str()?.strip_prefix(&stem)?.parse().ok()?, name)));
    let mut rotated: Vec<(u64, _)> = numbered.collect();
    rotated.sort_unstable();
    Ok([log.to_owned()].into_iter().chain(rotated.iter().rev().map(|(_, name)| folder.join(name))).collect())
}

/// Follows a log as it grows.
#[derive(Default)]
pub struct Tail {
    /// How far it has read.
    place: Place,
    /// Of the line that has not ended yet, as far as the limit.
    line: Vec<u8>,
}

impl Tail {
    /// Shows the lines that have come since the last call.
    pub fn follow(&mut self, os: &dyn Os, log: &Path, each: &mut dyn FnMut(&[u8])) -> Result<()> {
        let Some(file) = open(os, log)? else { return Ok(()) };
        let stat = file.stat()?;
        if stat.identity != self.place.file || stat.size < self.place.offset {
            let is_last_read = |path: &PathBuf| os.stat(path).is_ok_and(|old| old.identity == self.place.file);
            let rotated = generations(os, log)?.into_iter().skip(1).find(is_last_read);
            if let Some(rotated) = rotated.map_or(Ok(None), |path| open(os, &path))? {
                self.read_on(&rotated, each)?;
            }
            *self = Self { place: Place { file: stat.identity, offset: 0 }, line: Vec::new() };
        }
        self.read_on(&file, each)
    }

    fn read_on(&mut self, file: &DiskFile, each: &mut dyn FnMut(&[u8])) -> Result<()> {
        let (size, mut piece) = (file.size()?, vec![0; PIECE_BYTES]);
        while self.place.offset < size
            && let count @ 1.. = file.read_at(self.place.offset, &mut piece)?
        {
            self.place.offset += count as u64;
            for part in piece[..count].split_inclusive(|byte| *byte == b'\n') {
                self.line.extend(part.iter().take(LINE_LIMIT_BYTES - self.line.len()));
                if part.ends_with(b"\n") {
                    each(&std::mem::take(&mut self.line));
                }
            }
        }
        Ok(())
    }
}

/// Takes a line's length, and its bytes unless it is too long. Returns whether it takes that line and wants more.
type Visit<'v> = &'v mut dyn FnMut(u64, Option<&[u8]>) -> bool;

/// Shows the lines before a place, or all, newest first. Returns the end of the first that was not taken.
pub fn read_back(os: &dyn Os, log: &Path, mut before: Option<Place>, visit: Visit) -> Result<Option<Place>> {
    for path in generations(os, log)? {
        let Some(file) = open(os, &path)? else { continue };
        let stat = file.stat()?;
        let end = match before.take_if(|place| place.file == stat.identity) {
            Some(place) => place.offset.min(stat.size),
            None if before.is_none() => stat.size,
            None => continue,
        };
        if let Some(offset) = read_file_back(&file, end, visit)? {
            return Ok(Some(Place { file: stat.identity, offset }));
        }
    }
    Ok(None)
}

fn read_file_back(file: &DiskFile, mut end: u64, visit: Visit) -> Result<Option<u64>> {
    let (mut unread, mut piece, mut line) = (end, Vec::new(), Vec::new());
    while unread > 0 {
        piece.resize(unread.min(PIECE_BYTES as u64) as usize, 0);
        unread -= piece.len() as u64;
        file.read_exact_at(unread, &mut piece)?;
        let breaks = piece.iter().enumerate().rev().filter(|(_, byte)| **byte == b'\n');
        for start in breaks.map(|(at, _)| unread + at as u64 + 1).chain((unread == 0).then_some(0)) {
            let length = end - start;
            let is_read = length <= LINE_LIMIT_BYTES as u64;
            line.resize(if is_read { length as usize } else { 0 }, 0);
            file.read_exact_at(start, &mut line)?;
            if length > 0 && !visit(length, is_read.then_some(&line)) {
                return Ok(Some(end));
            }
            end = start;
        }
    }
    Ok(None)
}
