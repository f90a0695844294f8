//! The system tables about users, groups and their rights.

use super::Content::{Listed, Streamed};
use super::SystemTable;
use super::sheet::{Rows, Sheet, number, text};
use super::viewer::{Described, Viewer, bytes};
use crate::dictionary::{ADMINISTRATOR, Authority, Held, Rights, SECURABLE_KINDS, Securable, kind, same_name};
use crate::error::Result;
use crate::sql::script::Execution;
use crate::value::Value;

const COLUMN_TYPE: u32 = 4;
const DATABASE_TYPE: u32 = 11;
const PERMISSION_COLUMNS: &str = "Name,Character,200;Object_Type,Integer;Parent,Character,200;\
            Grantee,Character,200;Select,Integer;Update,Integer;Insert,Integer;Delete,Integer;Execute,Integer;\
            Access,Integer;Inherit,Integer;Create,Integer;Alter,Integer;Drop,Integer";

pub(super) const TABLES: &[SystemTable] = &[
    SystemTable {
        name: "users",
        parent: "",
        order: "Name",
        columns: "Name,Character,50;Enable_Internet,Logical;Comment,Memo;User_Defined_Prop,Binary",
        content: Listed(users),
    },
    SystemTable {
        name: "usergroups",
        parent: "",
        order: "Name",
        columns: "Name,Character,100;Comment,Memo;User_Defined_Prop,Binary",
        content: Listed(groups),
    },
    SystemTable {
        name: "usergroupmembers",
        parent: "",
        order: "User_Name",
        columns: "User_Name,Character,50;Group_Name,Character,100",
        content: Listed(members),
    },
    SystemTable {
        name: "permissions",
        parent: "",
        order: "Object_Type,Name",
        columns: PERMISSION_COLUMNS,
        content: Streamed(|execution, viewer, sheet| permissions(execution, viewer, sheet, Authority::explicit)),
    },
    SystemTable {
        name: "effectivepermissions",
        parent: "",
        order: "Object_Type,Name",
        columns: PERMISSION_COLUMNS,
        content: Streamed(|execution, viewer, sheet| permissions(execution, viewer, sheet, Authority::effective)),
    },
];

/// The vendor lists no administrator, who cannot be created, dropped or granted anything.
fn listed_users(viewer: &Viewer) -> impl Iterator<Item = String> {
    viewer.users().into_iter().filter(|user| !same_name(user, ADMINISTRATOR))
}

fn users(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let rows = listed_users(viewer).map(|name| {
        let own = viewer.dictionary.account(&name)?;
        Ok(vec![text(&name), Value::Logical(own.is_internet_enabled), text(&own.comment), bytes(own.user_defined)])
    });
    rows.collect()
}

fn groups(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let rows = viewer.groups().into_iter().map(|name| {
        let own = viewer.dictionary.account(&name)?;
        Ok(vec![text(&name), text(&own.comment), bytes(own.user_defined)])
    });
    rows.collect()
}

fn members(_: &mut Execution, viewer: &Viewer) -> Result<Rows> {
    let rows = listed_users(viewer).flat_map(|user| {
        viewer.dictionary.groups_of(&user).into_iter().map(move |group| vec![text(&user), text(&group)])
    });
    Ok(rows.collect())
}

/// The users and groups whose rights the viewer may know.
pub fn grantees(viewer: &Viewer) -> Vec<Authority> {
    let groups = viewer.dictionary.groups().into_iter().filter(|group| viewer.inspects(kind::GROUP, group));
    listed_users(viewer).chain(groups).map(|name| viewer.dictionary.authority(&name)).collect()
}

/// The name of the row that holds the right to create objects of a kind.
fn creation_name(kind: &str) -> String {
    match kind {
        kind::GROUP => "USER GROUP".to_owned(),
        kind::PROCEDURE => "PROCEDURE".to_owned(),
        _ => kind.to_uppercase(),
    }
}

/// A row for each grantee and each thing on which rights are held, also where none is.
fn permissions(
    execution: &mut Execution,
    viewer: &Viewer,
    sheet: &mut Sheet,
    held_by: fn(&Authority, Securable) -> Held,
) -> Result<()> {
    let grantees = grantees(viewer);
    let are_users: Vec<_> = grantees.iter().map(|own| viewer.dictionary.user(own.name()).is_some()).collect();
    let mut add = |on: Securable, name: &str, object_type: u32, parent: &str| {
        grantees.iter().zip(&are_users).try_for_each(|(grantee, is_user)| {
            let applicable = if *is_user { on.applicable() } else { on.applicable() - Rights::INHERIT };
            let held = held_by(grantee, on);
            let mut row = vec![text(name), number(object_type), text(parent), text(grantee.name())];
            row.extend(Rights::NAMED.map(|(_, right)| match applicable.has(right) {
                true => number(u8::from(held.rights.has(right)) + u8::from(held.grantable.has(right))),
                false => Value::Null,
            }));
            sheet.push(row)
        })
    };
    add(Securable::Database, "Database", DATABASE_TYPE, "")?;
    for (kind, object_type) in SECURABLE_KINDS {
        add(Securable::New(kind), &creation_name(kind), object_type, "")?;
        for object in viewer.objects(kind).filter(|object| !object.is(kind::USER, ADMINISTRATOR)) {
            execution.require_time()?;
            add(Securable::Object(kind, &object.name), &object.name, object_type, "")?;
        }
    }
    viewer.each_table(execution, &mut |Described { name, layout, .. }| {
        let mut seen = layout.fields.iter().filter(|field| viewer.sees_column(&name, &field.name));
        seen.try_for_each(|field| add(Securable::Column(&name, &field.name), &field.name, COLUMN_TYPE, &name))
    })
}
