//! What a restructure does to the dictionary's objects, and when they forbid it.

use super::Renaming;
use crate::codes::AE_RESTRUCTURE_FAILED;
use crate::dictionary::{Dictionary, same_name};
use crate::error::Result;
use crate::expr;
use crate::fail;
use crate::format::Alteration;
use crate::replication::catalog::{Article, Stored, unfit_for_identity};
use crate::replication::routing::RowFilter;
use crate::replication::site::{Listed, View};

/// Restructures that an article remembers. Rows queued before earlier ones are placed by their own names.
const HISTORY_LIMIT: usize = 256;

fn renaming_of(alteration: &Alteration, lsn: u64) -> Renaming {
    let Alteration { old, new, origins, .. } = alteration;
    let mut step = Renaming { lsn, ..Renaming::default() };
    for (field, origin) in new.fields.iter().zip(origins) {
        match origin.map(|origin| &old.fields[origin].name) {
            None => step.added.push(field.name.clone()),
            Some(name) if *name != field.name => step.renamed.push((name.clone(), field.name.clone())),
            Some(_) => {}
        }
    }
    let gone = (0..old.fields.len()).filter(|index| alteration.successor(*index).is_none());
    step.dropped = gone.map(|index| old.fields[index].name.clone()).collect();
    step
}

fn follow_identity(identity: &[String], step: &Renaming, alteration: &Alteration) -> Result<Vec<String>> {
    let follow = |name: &String| {
        let Some(new_name) = step.follow(name) else {
            fail!(AE_RESTRUCTURE_FAILED, "its identity needs the column {name}");
        };
        let field = alteration.new.find(new_name).map(|index| &alteration.new.fields[index]);
        if let Some(reason) = field.and_then(|field| unfit_for_identity(field.kind)) {
            fail!(AE_RESTRUCTURE_FAILED, "its identity needs the column {name}, and the new one {reason}");
        }
        Ok(new_name.to_owned())
    };
    identity.iter().map(follow).collect()
}

fn altered_article(article: &Article, step: &Renaming, alteration: &Alteration) -> Result<Article> {
    let follow = |names: &[String]| names.iter().filter_map(|name| step.follow(name)).map(str::to_owned).collect();
    let mut altered = Article {
        identity: follow_identity(&article.identity, step, alteration)?,
        include_columns: follow(&article.include_columns),
        exclude_columns: follow(&article.exclude_columns),
        ..article.clone()
    };
    if !article.filter.trim().is_empty() {
        let mut follow_filter = || {
            let stored = expr::altered(&expr::to_stored(&article.filter, &alteration.old)?, alteration)?;
            if expr::to_stored(&article.filter, &alteration.new).as_ref() != Ok(&stored) {
                altered.filter = expr::from_stored(&stored, &alteration.new)?;
            }
            RowFilter::new(&altered, &alteration.new).check()
        };
        follow_filter().map_err(|error| error.within("its filter"))?;
    }
    if (&step.added, &step.renamed, &step.dropped) != (&Vec::new(), &Vec::new(), &Vec::new()) {
        let unsent = step.dropped.iter().filter(|name| !article.sends_column(name)).cloned().collect();
        altered.history.push(Renaming { unsent, ..step.clone() });
        altered.history.drain(..altered.history.len().saturating_sub(HISTORY_LIMIT));
    }
    Ok(altered)
}

/// A row's version is found by the values of its identity, in the order of their columns' names.
fn check_versions(identity: &[String], step: &Renaming, alteration: &Alteration) -> Result<()> {
    let renamed = follow_identity(identity, step, alteration)?;
    let order = |names: &[String]| {
        let mut places: Vec<_> = (0..names.len()).collect();
        places.sort_by_key(|place| names[*place].to_lowercase());
        places
    };
    if order(identity) != order(&renamed) {
        fail!(
            AE_RESTRUCTURE_FAILED,
            "the columns of its identity, {}, must keep their alphabetical order",
            identity.join(";")
        );
    }
    Ok(())
}

/// The dictionary after the alteration, before which all rows have an LSN below `lsn`.
pub fn alter_dictionary(view: &View, table: &Listed, alteration: &Alteration, lsn: u64) -> Result<Dictionary> {
    let (mut dictionary, step, name) =
        (Dictionary::clone(&view.dictionary), renaming_of(alteration, lsn), &table.entry.name);
    let articles: Vec<_> = view.catalog.articles.iter().filter(|it| same_name(&it.source_table, name)).collect();
    // A target could not tell whether it had made such a change already.
    let mut columns = alteration.new.fields.iter().zip(&alteration.origins).filter(|_| !articles.is_empty());
    if let Some((field, _)) =
        columns.find(|(it, origin)| alteration.old.find(&it.name).is_some_and(|at| Some(at) != **origin))
    {
        fail!(
            AE_RESTRUCTURE_FAILED,
            "it is published, so the name {} can pass to another column only in a second step",
            field.name
        );
    }
    for article in articles {
        let place = format_args!("article \"{}\" of publication \"{}\"", article.name, article.publication);
        altered_article(article, &step, alteration).map_err(|error| error.within(place))?.store(&mut dictionary);
    }
    check_versions(&table.versioned_by, &step, alteration).map_err(|error| error.within("LATEST_WINS"))?;
    if !table.entry.versioned_by.is_empty() {
        dictionary.set_versioned_by(name, &follow_identity(&table.entry.versioned_by, &step, alteration)?)?;
    }
    if !table.validation.expression.is_empty() {
        let followed = table.validation.altered(alteration).map_err(|error| error.within("its validation"))?;
        dictionary.set_validation(name, &followed)?;
    }
    dictionary.follow_fields(name, |field| step.follow(field).map(str::to_owned));
    Ok(dictionary)
}
