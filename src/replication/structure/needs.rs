//! What a target's table still lacks of an alteration.

use std::sync::Arc;

use super::history::has;
use super::{Alter, Place, locate};
use crate::codes::AE_RESTRUCTURE_FAILED;
use crate::dictionary::same_name;
use crate::error::Result;
use crate::fail;
use crate::format::{Alteration, Layout};
use crate::replication::stream::Plan;
use crate::value::{Field, FieldType};

pub struct Needs {
    /// Each for people, and naming its column.
    pub steps: Vec<String>,
    pub alteration: Alteration,
}

/// Whether `field` is of the same type as `other`, and takes each of its values.
pub fn holds(field: &Field, other: &Field) -> bool {
    let digits = |field: &Field| (field.size.saturating_sub(field.decimals.into()), field.decimals);
    field.kind == other.kind
        && match field.kind {
            FieldType::Numeric => digits(field).0 >= digits(other).0 && digits(field).1 >= digits(other).1,
            kind => kind.fixed_size().is_some() || field.declared_length() >= other.declared_length(),
        }
}

pub fn type_of(field: &Field) -> String {
    match (field.kind.fixed_size(), field.kind) {
        (Some(_), kind) => kind.name().to_owned(),
        (None, FieldType::Numeric) => format!("Numeric,{},{}", field.size, field.decimals),
        (None, kind) => format!("{},{}", kind.name(), field.declared_length()),
    }
}

impl Needs {
    /// `None` if it lacks nothing. Fails for what only a person can decide.
    pub fn of(plan: &Plan, alter: &Alter, target: &Arc<Layout>) -> Result<Option<Self>> {
        let (places, current_names) = locate(&plan.layout, &plan.later, target);
        let mut columns: Vec<_> = target.fields.iter().cloned().zip((0..).map(Some)).map(Some).collect();
        let (mut steps, mut added) = (Vec::new(), Vec::new());
        for (position, (new, former)) in plan.layout.fields.iter().zip(&alter.former).enumerate() {
            let (name, place) = (&new.name, places[position]);
            let Some(old) = former else {
                let is_optional = matches!(new.kind, FieldType::RowVersion | FieldType::ModTime) && !alter.is_carried;
                if place == Place::Missing && new.kind == FieldType::AutoInc {
                    fail!(
                        AE_RESTRUCTURE_FAILED,
                        "the source added the AutoInc column \"{name}\", whose numbers are in no queue; add it at \
                         the target, and then repair the subscription"
                    );
                }
                if place == Place::Missing && !is_optional {
                    steps.push(format!("add column \"{name}\" as {}", type_of(new)));
                    added.push((position, new.clone()));
                }
                continue;
            };
            let at = match (place, target.find(&old.name).filter(|_| !same_name(&old.name, name))) {
                // A later change may have given the old name to another column.
                (Place::At(at), stale) if stale.is_none() || has(&current_names, &old.name) => at,
                (Place::At(_), _) => fail!(
                    AE_RESTRUCTURE_FAILED,
                    "the source renamed column \"{}\" to \"{name}\", and the target has both; keep one, as \"{name}\"",
                    old.name
                ),
                (_, Some(at)) => {
                    steps.push(format!("rename column \"{}\" to \"{name}\"", old.name));
                    columns[at].iter_mut().for_each(|(field, _)| field.name.clone_from(name));
                    at
                }
                // If rows need it, the first of them says so.
                (_, None) => continue,
            };
            // A column of a third type was chosen on purpose, and values are converted to it.
            let own = &target.fields[at];
            if !holds(old, new) && !holds(own, new) && [old.kind, new.kind].contains(&own.kind) {
                steps.push(format!("change column \"{name}\" to {}", type_of(new)));
                columns[at]
                    .iter_mut()
                    .for_each(|(field, _)| *field = Field { name: field.name.clone(), ..new.clone() });
            }
        }
        for (name, at) in alter.dropped.iter().filter_map(|name| Some((name, target.find(name)?))) {
            if !places.contains(&Place::At(at)) {
                steps.push(format!("drop column \"{name}\""));
                columns[at] = None;
            }
        }
        if steps.is_empty() {
            return Ok(None);
        }
        let mut columns: Vec<_> = columns.into_iter().flatten().collect();
        added.into_iter().for_each(|(position, field)| columns.insert(position.min(columns.len()), (field, None)));
        let alteration = Alteration::to(target, columns).map_err(|error| error.within(steps.join(", ")))?;
        Ok(Some(Self { steps, alteration }))
    }
}
