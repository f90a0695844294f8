//! Finding the rows that may differ, by their hashes.

use super::job::{CHUNK_ROWS, Job};
use crate::codes::AE_INVALID_REPLICATION_IDENT;
use crate::error::{Error, Result};
use crate::replication::catalog::Article;
use crate::replication::send::link::Stop;
use crate::replication::send::source::{SourceHasher, SourceTable};
use crate::replication::stream::{DifferenceKind, Findings, Question, WORD_LIMIT, malformed};
use crate::replication::survey::{CHILD_BITS, DEPTH_LIMIT, Entry, Pass, Survey, children, count_in};
use crate::value::quoted_text;

/// The target lists a bucket's rows once it has no more than this, or this many if the source has none.
const LEAF_ROWS: (usize, usize) = (2, 4096);

/// The rows that may differ: those that the source has, and the identities that only the target has.
#[derive(Default)]
pub struct Suspects {
    pub own: Vec<Entry>,
    pub foreign: Vec<u64>,
}

impl Job<'_> {
    /// Shows `visit` the two hashes and the record number of each row of the pass.
    pub fn scan(
        &mut self,
        source: &mut SourceTable,
        hasher: &mut SourceHasher,
        pass: Pass,
        visit: &mut dyn FnMut(u64, u64, u32) -> Result<()>,
    ) -> Result<(), Stop> {
        let last = source.last_number(&mut self.sender.site.database)?;
        for number in 1..=last {
            if source.read(&mut self.sender.site.database, number).map_err(Stop::Unreadable)?
                && let (id, sum) = source.hashes(hasher)?
                && pass.takes(id)
            {
                visit(id, sum, number)?;
            }
            if (number as usize).is_multiple_of(CHUNK_ROWS) {
                self.stage = (
                    "comparing",
                    u64::from(pass.index) * u64::from(last) + u64::from(number),
                    u64::from(pass.count) * u64::from(last),
                );
                let head = self.head()?;
                self.pump(head, false)?;
            }
        }
        Ok(())
    }

    pub fn narrow_down(&mut self, survey: &Survey) -> Result<Suspects, Stop> {
        let (mut suspects, mut leaves, mut open) = (Suspects::default(), Vec::new(), vec![0]);
        for depth in (0..DEPTH_LIMIT).step_by(CHILD_BITS as usize) {
            let below = depth + CHILD_BITS;
            for prefixes in std::mem::take(&mut open).chunks(WORD_LIMIT >> CHILD_BITS) {
                let digests = self.ask_words(Question::Digests { depth, prefixes: prefixes.to_vec() })?;
                if digests.len() != prefixes.len() << CHILD_BITS {
                    return Err(malformed("answer").into());
                }
                for (child, digest) in prefixes.iter().copied().flat_map(children).zip(digests) {
                    let own = survey.bucket(below, child);
                    match count_in(digest) {
                        _ if digest == survey.digest(below, child) && own.iter().all(|entry| !entry.is_doubled) => {}
                        0 => suspects.own.extend(own),
                        count
                            if count <= LEAF_ROWS.0
                                || (own.is_empty() && count <= LEAF_ROWS.1)
                                || below == DEPTH_LIMIT =>
                        {
                            leaves.push((below, child, count));
                        }
                        _ => open.push(child),
                    }
                }
            }
        }
        let mut rest = &leaves[..];
        while !rest.is_empty() {
            let mut words = 0;
            let fitting = rest.iter().take_while(|(.., count)| (words += 2 * count, words <= WORD_LIMIT).1).count();
            let asked = rest.split_off(..fitting.max(1)).unwrap_or_default();
            let mut theirs = self
                .ask_words(Question::Rows(asked.iter().map(|(depth, prefix, _)| (*depth, *prefix)).collect()))?
                .as_chunks()
                .0
                .to_vec();
            theirs.sort_unstable();
            let own = asked.iter().flat_map(|(depth, prefix, _)| survey.bucket(*depth, *prefix));
            suspects
                .own
                .extend(own.filter(|entry| entry.is_doubled || theirs.binary_search(&[entry.id, entry.sum]).is_err()));
            suspects.foreign.extend(theirs.iter().map(|[id, _]| *id).filter(|id| survey.find(*id).is_none()));
        }
        Ok(suspects)
    }

    /// Rows that share an identity cannot be told apart at the target, so a copy would lose some.
    pub fn set_aside_ambiguous(
        &mut self,
        article: &Article,
        source: &mut SourceTable,
        suspects: &mut Suspects,
        findings: &mut Findings,
    ) -> Result<(), Stop> {
        let head = self.head()?;
        self.catch_up(head)?;
        let mut clear = Vec::new();
        for entry in std::mem::take(&mut suspects.own) {
            // The scan may also have met one row twice, because it moved.
            if !entry.is_doubled
                || self.has_moved(entry.id)?
                || !source.read(&mut self.sender.site.database, entry.number)?
            {
                clear.push(entry);
            } else if self.mends.is_some() {
                let text = format!(
                    "several rows of the source for table \"{}\" have the identity {}; {}",
                    self.table,
                    source.identity_text(),
                    ways_out(article)
                );
                return Err(Stop::Unreadable(Error::new(AE_INVALID_REPLICATION_IDENT, text)));
            } else {
                findings.add(entry.id, DifferenceKind::Ambiguous, false, || source.identity_text());
            }
        }
        suspects.own = clear;
        Ok(())
    }
}

fn ways_out(article: &Article) -> String {
    let names = [&article.publication, &article.name].map(|name| quoted_text(name)).join(", ");
    format!(
        "change or delete all but one (ROWID tells equal rows apart), or choose other columns with EXECUTE PROCEDURE \
         sp_ModifyArticleProperty({names}, 'IDENTITY', 'COLUMN,...'), or leave the table out with \
         sp_DropArticle({names})"
    )
}
