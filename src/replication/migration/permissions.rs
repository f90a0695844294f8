//! Rights, from the rows of `system.permissions`. The vendor gives one for every grantee and every object.

use std::collections::{BTreeMap, BTreeSet};

use super::access::is_server_group;
use super::inventory::{Inventory, Permission};
use super::plan::contradiction;
use crate::dictionary::{
    ADMIN_GROUP, ADMINISTRATOR, Dictionary, Held, PUBLIC_GROUP, Rights, SECURABLE_KINDS, Securable, built_in_group,
    kind, same_name,
};
use crate::error::Result;

/// The vendor's numbers of object types.
const TABLE: u16 = 1;
const COLUMN: u16 = 4;
const DATABASE: u16 = 11;

/// Gives a warning for each right that has no place here.
pub fn add(dictionary: &mut Dictionary, inventory: &Inventory) -> Result<Vec<String>> {
    let queues: Vec<_> = inventory.subscriptions.iter().map(|subscription| subscription.queue_table()).collect();
    let matters = |row: &&Permission| {
        let has_all = same_name(&row.grantee, ADMINISTRATOR) || same_name(&row.grantee, ADMIN_GROUP);
        let is_on_queue = queues.iter().any(|queue| same_name(queue, &row.name) || same_name(queue, &row.parent));
        !has_all && !is_on_queue && !is_server_group(&row.grantee)
    };
    // A change to a table's rights is one to its columns' too, so those come after.
    let (on_columns, others): (Vec<_>, Vec<_>) =
        inventory.permissions.iter().filter(matters).partition(|row| row.object_type == COLUMN);
    let key = |grantee: &str, table: &str| (grantee.to_lowercase(), table.to_lowercase());
    let (mut on_tables, mut with_columns, mut warnings) = (BTreeMap::new(), BTreeSet::new(), Vec::new());
    for row in others {
        let held = held_in(row)?;
        if row.object_type == TABLE && row.create.is_none() {
            on_tables.insert(key(&row.grantee, &row.name), held);
        }
        // A user inherits unless that was revoked, and on a built-in group the vendor always shows it so.
        let is_built_in = built_in_group(&row.name).is_some() || is_server_group(&row.name);
        if !(held.rights - Rights::INHERIT).is_empty() || (row.inherit == Some(0) && !is_built_in) {
            warnings.extend(apply(dictionary, row, held)?);
        }
    }
    for row in &on_columns {
        if !held_in(row)?.rights.is_empty() {
            with_columns.insert(key(&row.grantee, &row.parent));
        }
    }
    for row in on_columns {
        let (held, key) = (held_in(row)?, key(&row.grantee, &row.parent));
        let Held { rights, grantable } = on_tables.get(&key).copied().unwrap_or_default();
        let is_as_table =
            held == Held { rights: rights & Rights::ON_COLUMNS, grantable: grantable & Rights::ON_COLUMNS };
        // The vendor shows what DB:Public has on a table on none of its columns.
        if !is_as_table && (with_columns.contains(&key) || !same_name(&row.grantee, PUBLIC_GROUP)) {
            warnings.extend(apply(dictionary, row, held)?);
        }
    }
    Ok(warnings)
}

fn held_in(row: &Permission) -> Result<Held> {
    let Permission { select, update, insert, delete, execute, access, inherit, create, alter, drop, .. } = *row;
    let levels = [select, update, insert, delete, execute, access, inherit, create, alter, drop];
    let mut held = Held::default();
    for (level, (name, right)) in levels.into_iter().zip(Rights::NAMED) {
        match level.unwrap_or(0) {
            0 => {}
            1 => held.rights = held.rights | right,
            2 => held = Held { rights: held.rights | right, grantable: held.grantable | right },
            level => {
                let text = format!("\"{}\" has the unknown level {level} of {name} on \"{}\"", row.grantee, row.name);
                return Err(contradiction(text));
            }
        }
    }
    Ok(held)
}

/// Makes the grantee's rights exactly those of the row.
fn apply(dictionary: &mut Dictionary, row: &Permission, held: Held) -> Result<Option<String>> {
    let Permission { name, parent, grantee, object_type, .. } = row;
    let kind = SECURABLE_KINDS.into_iter().find(|(_, number)| *number == u32::from(*object_type)).map(|(kind, _)| kind);
    let qualified = format!("{parent}.{name}");
    let on = match (*object_type, kind) {
        (DATABASE, _) => Some(Securable::Database),
        (COLUMN, _) => Some(Securable::Column(parent, name)),
        (_, Some(kind)) if row.create.is_some() => Some(Securable::New(kind)),
        (_, Some(kind::FUNCTION)) if !parent.is_empty() && !name.contains('.') => {
            Some(Securable::Object(kind::FUNCTION, &qualified))
        }
        (_, kind) => kind.map(|kind| Securable::Object(kind, name)),
    };
    let mut lost = held.rights - Rights::INHERIT;
    if let Some(on) = on.filter(|on| dictionary.require_securable(*on).is_ok()) {
        let unstated = if row.inherit.is_none() { Rights::INHERIT } else { Rights::NONE };
        let stated = dictionary.applicable_rights(grantee, on) - unstated;
        dictionary.revoke(grantee, on, stated, false)?;
        dictionary.grant(grantee, on, held.rights & stated, false)?;
        dictionary.grant(grantee, on, held.grantable & stated, true)?;
        lost = lost - stated;
    }
    Ok((!lost.is_empty()).then(|| format!("\"{grantee}\" had {lost} on \"{name}\", which is left out")))
}
