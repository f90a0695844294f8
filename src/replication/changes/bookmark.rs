//! Named readers of the feed: their records in the ledger, which hold pruning back.

use serde::{Deserialize, Serialize};

use crate::codes::{AE_CONCURRENT_PROBLEM, AE_NOT_FOUND, DEUCE_INTERNAL, DEUCE_REPLICATION_INCONSISTENT};
use crate::dictionary::{check_name, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::fingerprint;
use crate::replication::Site;
use crate::replication::ledger::{Head, Position, Record};
use crate::replication::site::cap::{self, Usage};
use crate::storage::store::FileView;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Bookmark {
    pub name: String,
    pub position: Position,
    pub publication: Option<String>,
    /// A restore rewinds this record with the tables, so only this shows that more may have been given out.
    pub era: u64,
    /// It no longer holds pruning back, until it next runs.
    pub is_released: bool,
}

impl Record for Bookmark {
    const KIND: u8 = 4;
}

#[derive(Clone, Debug, Serialize)]
pub struct ReaderStatus {
    pub name: String,
    pub publication: Option<String>,
    pub last_lsn: u64,
    /// LSNs, whether or not they concern it.
    pub behind: u64,
    pub is_running: bool,
    /// Of the queue, which cannot be pruned because of it.
    pub held_bytes: u64,
    pub warning: Option<String>,
}

/// Returns the names of those that it released.
pub fn release_bookmarks(am: &mut FileView, head: &Head, chosen: impl Fn(&Bookmark) -> bool) -> Result<Vec<String>> {
    let holding = head.all::<Bookmark>(am)?.into_iter().filter(|(.., own)| !own.is_released && chosen(own));
    holding
        .map(|(slot, id, own)| slot.write(am, id, &Bookmark { is_released: true, ..own.clone() }).map(|()| own.name))
        .collect()
}

/// A reader that this connection has claimed.
pub struct Name {
    name: String,
    id: u64,
    era: u64,
    pub saved: Option<Position>,
}

impl Name {
    pub fn claim(site: &mut Site, name: &str) -> Result<Self> {
        check_name("reader", name)?;
        let id = fingerprint(format!("reader\0{}", name.to_lowercase()).as_bytes());
        if !site.store().try_claim(id)? {
            fail!(AE_CONCURRENT_PROBLEM, "another process is reading as \"{name}\"");
        }
        Ok(Self { name: name.to_owned(), id, era: site.era()?, saved: None })
    }

    pub fn stored(&self, site: &mut Site) -> Result<Option<Bookmark>> {
        Ok(site.read_ledger(|am, head| head.find::<Bookmark>(am, self.id))?.map(|(_, own)| own))
    }

    /// Where it stands, unless it is new. `publication` becomes the one that it follows.
    pub fn resume(&self, site: &mut Site, publication: &mut Option<String>) -> Result<Option<Position>> {
        let Some(own) = self.stored(site)? else { return Ok(None) };
        let Bookmark { name, position, .. } = &own;
        if own.era != self.era {
            fail!(
                DEUCE_REPLICATION_INCONSISTENT,
                "the dictionary was restored or copied since reader \"{name}\" stood at LSN {}, so it may have been \
                 given changes that no longer exist; name the place from which it is to go on",
                position.lsn
            );
        }
        if publication.as_ref().is_some_and(|given| !own.publication.as_ref().is_some_and(|it| same_name(it, given))) {
            let followed =
                own.publication.as_ref().map_or("every publication".into(), |it| format!("publication \"{it}\""));
            fail!(
                DEUCE_REPLICATION_INCONSISTENT,
                "reader \"{name}\" follows {followed}; to change that, name the place from which it is to go on"
            );
        }
        publication.clone_from(&own.publication);
        Ok(Some(*position))
    }

    pub fn save(&mut self, site: &mut Site, position: Position, publication: Option<&str>) -> Result<()> {
        let (id, name, publication) = (self.id, self.name.clone(), publication.map(str::to_owned));
        let record = Bookmark { name, position, publication, era: self.era, is_released: false };
        let stored = site.read_ledger(|am, head| head.find::<Bookmark>(am, id))?;
        if stored.as_ref().is_none_or(|(_, stored)| *stored != record) {
            site.edit_ledger(usize::from(stored.is_none()), |am, head| {
                let slot = stored.map(|(slot, _)| slot).or(head.free_slots(am)?.first().copied());
                slot.ok_or_else(|| Error::new(DEUCE_INTERNAL, "there is no room for a position"))?
                    .write(am, id, &record)
            })?;
        }
        self.saved = Some(position);
        Ok(())
    }
}

impl Site {
    /// Changes when the dictionary's files are replaced. A restored file may get the identity of the old one.
    fn era(&mut self) -> Result<u64> {
        let (home, restored) = (self.keeper.files.home(self.store())?, self.restored().map(|note| note.at));
        Ok(fingerprint(format!("{home} {}", restored.unwrap_or_default()).as_bytes()))
    }

    /// Forgets a named reader, and prunes what it held back.
    pub fn drop_reader(&mut self, name: &str) -> Result<()> {
        let id = Name::claim(self, name)?.id;
        self.edit_ledger(0, |am, head| match head.find::<Bookmark>(am, id)? {
            Some((slot, _)) => slot.clear(am),
            None => fail!(AE_NOT_FOUND, "there is no reader \"{name}\""),
        })?;
        self.prune_or_log();
        Ok(())
    }

    pub(in crate::replication) fn readers(&mut self, head: &Head, usage: &Usage) -> Result<Vec<ReaderStatus>> {
        let all = self.read_ledger(|am, head| head.all::<Bookmark>(am))?;
        let status_of = |(_, id, own): (_, u64, Bookmark)| {
            let held_bytes = if own.is_released { 0 } else { usage.after(head, own.position.lsn) };
            let released = "the queue is not kept for it, since it passed queue_cap_mb or this dictionary is a copy";
            ReaderStatus {
                last_lsn: own.position.lsn,
                behind: head.latest.lsn.saturating_sub(own.position.lsn),
                is_running: self.store().is_claimed(id) == Ok(true),
                held_bytes,
                warning: match own.is_released {
                    true => Some(released.to_owned()),
                    false => cap::reader_warning(held_bytes, self.store().settings()),
                },
                name: own.name,
                publication: own.publication,
            }
        };
        Ok(all.into_iter().map(status_of).collect())
    }
}
