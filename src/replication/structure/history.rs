//! Following columns through the restructures that came after a row was queued.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::dictionary::same_name;
use crate::expr;
use crate::format::Layout;
use crate::replication::catalog::Article;
use crate::value::Field;

/// The names that one restructure changed. It never gives a column a name that another had just before.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Renaming {
    /// Rows with a lower LSN have the old names.
    pub lsn: u64,
    pub added: Vec<String>,
    pub renamed: Vec<(String, String)>,
    pub dropped: Vec<String>,
    /// Those of the dropped columns that the article left out.
    pub unsent: Vec<String>,
}

pub fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|own| same_name(own, name))
}

impl Renaming {
    /// `None` for a column that it drops.
    pub fn follow<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        let renamed = self.renamed.iter().find(|(old, _)| same_name(old, name));
        (!has(&self.dropped, name)).then(|| renamed.map_or(name, |(_, new)| new))
    }
}

/// A column's name at first, and after each step for as long as it exists.
fn trail<'a>(name: &'a str, steps: &'a [Renaming]) -> Vec<&'a str> {
    let later = steps.iter().scan(name, |name, step| step.follow(name).inspect(|next| *name = next));
    [name].into_iter().chain(later).collect()
}

/// The layout with other names. A column that is given none gets one that no expression uses.
pub fn with_names<'a>(layout: &Layout, name_of: impl Fn(usize) -> Option<&'a str>) -> Arc<Layout> {
    let rename = |(index, field): (usize, &Field)| Field {
        name: name_of(index).map_or_else(|| format!("\u{1}{index}"), str::to_owned),
        ..field.clone()
    };
    Arc::new(Layout { fields: layout.fields.iter().enumerate().map(rename).collect(), ..layout.clone() })
}

impl Article {
    /// The article in the column names of the row at `lsn`, which has `layout`, and the steps since then.
    pub(in crate::replication) fn as_of(&self, lsn: u64, layout: &Arc<Layout>) -> (Self, Vec<Renaming>) {
        let later: Vec<_> = self.history.iter().filter(|step| step.lsn > lsn).cloned().collect();
        if later.is_empty() {
            return (self.clone(), later);
        }
        let trails: Vec<_> = layout.fields.iter().map(|field| trail(&field.name, &later)).collect();
        let today = with_names(layout, |index| trails[index].get(later.len()).copied());
        let is_unsent = |trail: &&Vec<&str>| match (trail[trail.len() - 1], later.get(trail.len() - 1)) {
            (name, Some(dropping)) => has(&dropping.unsent, name),
            (name, None) => !self.sends_column(name),
        };
        let then = |name: &String| today.find(name).map_or(name, |index| &layout.fields[index].name).clone();
        let filter = expr::to_stored(&self.filter, &today).and_then(|stored| expr::from_stored(&stored, layout));
        let article = Self {
            identity: self.identity.iter().map(then).collect(),
            filter: filter.unwrap_or_else(|_| self.filter.clone()),
            include_columns: Vec::new(),
            exclude_columns: trails.iter().filter(is_unsent).map(|trail| trail[0].to_owned()).collect(),
            ..self.clone()
        };
        (article, later)
    }
}

/// Where a column of the source is at the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    At(usize),
    /// The source has dropped it since, and the target does not have it.
    Gone,
    Missing,
}

/// The target may have been changed before the rows arrived. It is taken to be at the step whose names fit it best,
/// and at the earliest such step. Also returns those names.
pub fn locate(source: &Layout, later: &[Renaming], target: &Layout) -> (Vec<Place>, Vec<String>) {
    let mut names: Vec<_> = source.fields.iter().map(|field| field.name.clone()).collect();
    let score = |names: &[String]| names.iter().map(|name| target.find(name).map_or(-1, |_| 1)).sum::<i64>();
    let (mut best, mut best_names) = (0, names.clone());
    for (done, step) in later.iter().enumerate() {
        names =
            names.iter().filter_map(|name| step.follow(name)).map(str::to_owned).chain(step.added.clone()).collect();
        if score(&names) > score(&best_names) {
            (best, best_names) = (done + 1, names.clone());
        }
    }
    let mut taken = Vec::new();
    let place = |field: &Field| {
        let trail = trail(&field.name, later);
        let spare = trail.iter().filter(|name| !has(&best_names, name));
        let found = trail
            .get(best)
            .into_iter()
            .chain(spare)
            .filter_map(|name| target.find(name))
            .find(|at| !taken.contains(at));
        taken.extend(found.filter(|_| !later.is_empty()));
        found.map_or(if trail.len() <= later.len() { Place::Gone } else { Place::Missing }, Place::At)
    };
    (source.fields.iter().map(place).collect(), best_names)
}
