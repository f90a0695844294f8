//! Rewriting a dictionary's table, with its queue entry and its articles in the same commit.

use std::sync::Arc;

use super::Site;
use super::files::Listed;
use super::keeper::Keeper;
use crate::codes::DEUCE_WRONG_DICTIONARY;
use crate::dictionary::FieldRules;
use crate::error::{Error, Result};
use crate::format::Layout;
use crate::os::random_id;
use crate::replication::capture::Announcement;
use crate::replication::ledger::Head;
use crate::replication::lineage::{Lineage, Origin, Version};
use crate::replication::queue::Stamp;
use crate::replication::structure::{Notice, alter_dictionary};
use crate::storage::store::Draft;
use crate::storage::{CursorId, Overseer, Rework};

/// Where a change comes from that an applier makes. The default is this site.
#[derive(Clone, Default)]
pub struct Cause {
    pub path: Vec<u8>,
    pub origin: Option<Origin>,
}

impl Site {
    pub fn rework(&mut self, cursor: CursorId, work: &Rework) -> Result<()> {
        self.rework_for(cursor, work, &Cause::default())
    }

    pub(in crate::replication) fn rework_for(&mut self, cursor: CursorId, work: &Rework, cause: &Cause) -> Result<()> {
        let (path, layout) = (self.database.path(cursor)?.to_owned(), self.database.facts(cursor)?.layout);
        let lost = || {
            Error::new(DEUCE_WRONG_DICTIONARY, format!("{} is no longer where its dictionary finds it", path.display()))
        };
        let refused =
            |error: Error| work.refusal(error).within(format_args!("{} cannot be restructured", path.display()));
        self.require_relations_to_survive(cursor, work)?;
        if let Rework::Restructure { alteration, .. } = work {
            // Also asked before the files are built, which takes long.
            let view = self.view()?;
            let table = view.table_at(&path).ok_or_else(lost)?;
            let (altered, name) = (alter_dictionary(&view, table, alteration, 0).map_err(refused)?, &table.entry.name);
            // A rule that did not suit the new columns would refuse every write.
            let rules = FieldRules::compile(&altered.field_rules(name), &alteration.new, self.os()).map_err(refused)?;
            rules.with_validation(&altered.validation(name), self.os()).map_err(refused)?;
        }
        let keeper = &mut self.keeper;
        self.database.rework(cursor, work, |draft| {
            keeper.prepare(draft)?;
            let view = keeper.files.view(draft)?;
            let table = view.table_at(&path).ok_or_else(lost)?;
            match work {
                Rework::Zap if table.is_published => {
                    let notice = Notice::zap(&view.catalog, &table.entry.name, "");
                    keeper.announce(draft, table, &layout, &notice, cause).map(drop)
                }
                Rework::Restructure { alteration, .. } if alteration.old != alteration.new || table.is_published => {
                    let lsn = match table.is_published {
                        true => keeper.announce(draft, table, &alteration.new, &Notice::of(alteration), cause)?,
                        false => keeper.files.provide_ledger(draft, &keeper.segments, 0)?.latest.lsn + 1,
                    };
                    let dictionary = alter_dictionary(&view, table, alteration, lsn).map_err(refused)?;
                    keeper.files.rewrite(draft, &keeper.segments, dictionary, 0)
                }
                _ => Ok(()),
            }
        })?;
        keeper.committed(&self.database.store);
        // The work stands. A record that stays behind is made good at the next opening.
        self.record_structure(&path).or(Ok(()))
    }
}

impl Keeper {
    /// Queues the entry and returns its LSN. Unlike a row write, the change is refused if it cannot be queued.
    fn announce(
        &mut self,
        draft: &mut Draft,
        table: &Listed,
        layout: &Arc<Layout>,
        notice: &Notice,
        cause: &Cause,
    ) -> Result<u64> {
        let refused = |error: Error| error.within("the change is refused, because it cannot be queued");
        self.open_queue(draft)?.map_err(refused)?;
        let (view, mut head) = (self.files.view(draft)?, Head::require(&mut self.files.ledger(draft)?)?);
        let stamp = Stamp { time_us: draft.os().now_us(), nonce: random_id(&**draft.os())? };
        let own = Origin { site: head.site, run: draft.run()?, lsn: head.latest.lsn + 1 };
        let mut lineage = Lineage { origin: Some(cause.origin.unwrap_or(own)), ..Lineage::default() };
        if matches!(notice, Notice::Zap { .. }) && !table.versioned_by.is_empty() {
            head.clock = head.clock.max(stamp.time_us.clamp(0, 1 << 60) as u64).max(Version::UNWRITTEN) + 1;
            lineage.version = Some(Version { clock: head.clock, site: head.site });
        }
        let announcement =
            Announcement { table, layout, content: &notice.encode()?, path: &cause.path, lineage, stamp };
        if let Err(error) = self.capture.announce(draft, &view, announcement, &mut head) {
            self.capture.writer.abandon();
            return Err(refused(error));
        }
        head.is_unsynced = false;
        head.write(&mut self.files.ledger(draft)?)?;
        self.readiness = Some(Ok(()));
        Ok(head.latest.lsn)
    }
}
