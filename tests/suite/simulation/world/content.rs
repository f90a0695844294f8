//! One file's bytes: as programs see them, as the disk holds them, and the changes in between.

use std::rc::Rc;

use fastrand::Rng;

/// What the disk writes whole or not at all.
pub const SECTOR: usize = 512;

/// `None` is all zeros. Copies of a disk share their sectors.
type Sector = Option<Rc<[u8; SECTOR]>>;

#[derive(Clone, Default)]
struct Bytes {
    size: usize,
    sectors: Vec<Sector>,
}

impl Bytes {
    fn sector(&self, index: usize) -> &[u8; SECTOR] {
        self.sectors.get(index).and_then(Option::as_deref).unwrap_or(&[0; SECTOR])
    }

    fn put(&mut self, index: usize, sector: Sector) {
        if self.sectors.len() <= index {
            self.sectors.resize(index + 1, None);
        }
        self.sectors[index] = sector;
    }

    /// Forgets all that lies beyond `size`.
    fn cut(&mut self, size: usize) {
        self.sectors.truncate(size.div_ceil(SECTOR));
        if let Some(Some(last)) = self.sectors.get_mut(size / SECTOR) {
            Rc::make_mut(last)[size % SECTOR..].fill(0);
        }
        self.size = size;
    }
}

#[derive(Clone)]
enum Change {
    /// The system writes back a sector as it was at some moment, and never one write without those before it.
    Sector(usize, Sector),
    Grow(usize),
    Shrink(usize),
}

#[derive(Clone, Default)]
pub struct Content {
    seen: Bytes,
    stored: Bytes,
    unsynced: Vec<Change>,
    /// How many changes came before the first of `unsynced`.
    settled: usize,
}

impl Content {
    pub fn size(&self) -> usize {
        self.seen.size
    }

    pub fn read(&self, offset: usize, buffer: &mut [u8]) -> usize {
        let count = buffer.len().min(self.size().saturating_sub(offset));
        let mut done = 0;
        while done < count {
            let rest = &self.seen.sector((offset + done) / SECTOR)[(offset + done) % SECTOR..];
            let length = rest.len().min(count - done);
            buffer[done..done + length].copy_from_slice(&rest[..length]);
            done += length;
        }
        count
    }

    /// The offset and bytes of each sector that is not all zeros.
    pub fn written_sectors(&self) -> impl Iterator<Item = (usize, &[u8; SECTOR])> {
        self.seen.sectors.iter().enumerate().filter_map(|(index, sector)| Some((index * SECTOR, sector.as_deref()?)))
    }

    pub fn write(&mut self, mut offset: usize, mut bytes: &[u8]) {
        let is_empty = bytes.is_empty();
        while !bytes.is_empty() {
            let (index, start) = (offset / SECTOR, offset % SECTOR);
            let (part, rest) = bytes.split_at(bytes.len().min(SECTOR - start));
            let sector = (part != [0; SECTOR]).then(|| {
                let mut sector = Rc::new(*self.seen.sector(index));
                Rc::make_mut(&mut sector)[start..start + part.len()].copy_from_slice(part);
                sector
            });
            let holds_any = |bytes: &Bytes| matches!(bytes.sectors.get(index), Some(Some(_)));
            if sector.is_some() || holds_any(&self.seen) || holds_any(&self.stored) {
                self.seen.put(index, sector.clone());
                self.unsynced.push(Change::Sector(index, sector));
            }
            (offset, bytes) = (offset + part.len(), rest);
        }
        if offset > self.size() && !is_empty {
            self.set_size(offset);
        }
    }

    pub fn set_size(&mut self, size: usize) {
        self.unsynced.push(if size < self.size() { Change::Shrink(size) } else { Change::Grow(size) });
        self.seen.cut(size);
    }

    /// A sync covers the changes up to the moment at which it began.
    pub fn moment(&self) -> usize {
        self.settled + self.unsynced.len()
    }

    /// A sync that fails loses sectors, as on Linux: programs go on seeing them, and no later sync writes them.
    pub fn sync(&mut self, moment: usize, mut is_lost: impl FnMut() -> bool) {
        let count = moment.saturating_sub(self.settled);
        self.settled += count;
        for change in self.unsynced.drain(..count) {
            match change {
                Change::Sector(..) if is_lost() => {}
                Change::Sector(index, sector) => self.stored.put(index, sector),
                Change::Grow(size) => self.stored.size = size,
                Change::Shrink(size) => self.stored.cut(size),
            }
        }
    }

    /// Leaves the size as it was at some moment since the last sync, and each sector as it was at some other.
    pub fn cut_power(&mut self, random: &mut Rng) {
        let count = self.unsynced.len();
        let (sized, is_in_order) = match random.u8(..8) {
            0 => (0, true),
            1 => (count, true),
            2 => (random.usize(..=count), true),
            3..6 => (count, false),
            _ => (random.usize(..=count), false),
        };
        let one_lost_in = 2 << random.u8(..3);
        for (number, change) in self.unsynced.drain(..).enumerate() {
            match change {
                _ if is_in_order && number >= sized => break,
                Change::Sector(..) if !is_in_order && random.u8(..one_lost_in) == 0 => {}
                Change::Sector(index, sector) => self.stored.put(index, sector),
                Change::Grow(size) if number < sized => self.stored.size = size,
                Change::Grow(_) => {}
                Change::Shrink(size) if number < sized => self.stored.cut(size),
                // What follows was written to space that the file never got.
                Change::Shrink(_) => break,
            }
        }
        self.stored.cut(self.stored.size);
        self.seen = self.stored.clone();
    }

    /// A copy that is wholly on the disk.
    pub fn synced_copy(&self) -> Self {
        Self { seen: self.seen.clone(), stored: self.seen.clone(), ..Self::default() }
    }
}
