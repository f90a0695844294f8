//! Articles of one subscription that share a target table. No row of one is an extra of another.

use rustc_hash::FxHashSet;

use super::job::Job;
use crate::dictionary::same_name;
use crate::replication::catalog::Article;
use crate::replication::send::link::Stop;
use crate::replication::send::source::{Hashing, SourceTable, Watch};
use crate::replication::stream::Plan;
use crate::replication::survey::Pass;

#[derive(Default)]
pub struct Siblings<'a> {
    /// Those whose identities hash as the article's own.
    alike: Vec<&'a Article>,
    /// Some other one is disabled or has another identity, so its rows cannot be told from extras.
    pub has_unlike: bool,
    /// What is unique in one source table need not be so among several.
    pub has_other_table: bool,
}

fn identifies_alike(one: &Plan, other: &Plan) -> bool {
    let kind = |plan: &Plan, name: &str| plan.layout.find(name).map(|field| plan.layout.fields[field].kind);
    let is_alike = |(own, its): (&String, &String)| same_name(own, its) && kind(one, own) == kind(other, its);
    one.identity.len() == other.identity.len() && one.identity.iter().zip(&other.identity).all(is_alike)
}

impl<'a> Job<'a> {
    pub fn siblings_of(&mut self, article: &Article, plan: &Plan) -> Result<Siblings<'a>, Stop> {
        let mut siblings = Siblings::default();
        let all = self.round.catalog.articles_into(&article.publication, &article.target_table);
        for other in all.filter(|other| other.id != article.id) {
            siblings.has_other_table |= !same_name(&other.source_table, &article.source_table);
            match other.enabled
                && self.with_source(other, |_, source| Ok(identifies_alike(plan, &source.projection.plan)))?
            {
                true => siblings.alike.push(other),
                false => siblings.has_unlike = true,
            }
        }
        Ok(siblings)
    }

    /// A row that passes from one sibling to another may escape the scans of both.
    pub fn watch_siblings(&mut self, siblings: &Siblings, hashing: &Hashing, watch: &mut Watch) -> Result<(), Stop> {
        for sibling in &siblings.alike {
            watch.add(sibling.id, self.with_source(sibling, |_, source| Ok(hashing.hasher(source)?))?);
        }
        Ok(())
    }

    /// Takes out of `foreign` the identities that siblings have.
    pub fn spare_siblings_rows(
        &mut self,
        siblings: &Siblings,
        hashing: &Hashing,
        pass: Pass,
        foreign: &mut Vec<u64>,
    ) -> Result<(), Stop> {
        for sibling in &siblings.alike {
            if foreign.is_empty() {
                break;
            }
            let mut unclaimed: FxHashSet<u64> = foreign.iter().copied().collect();
            let claim = |job: &mut Self, source: &mut SourceTable| {
                job.scan(source, &mut hashing.hasher(source)?, pass, &mut |id, _, _| {
                    unclaimed.remove(&id);
                    Ok(())
                })
            };
            self.with_source(sibling, claim)?;
            foreign.retain(|id| unclaimed.contains(id));
        }
        Ok(())
    }
}
