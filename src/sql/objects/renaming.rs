//! Who may rename an object, and under what name.

use super::routines::refuse_builtin;
use super::{function_name, guardian, kind_of};
use crate::codes::{AE_ILLEGAL_USER_OPERATION, AE_INVALID_OBJECT_NAME, AE_INVALID_OPTION};
use crate::dictionary::{Dictionary, Rights, Securable, check_name, kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::replication::Move;
use crate::replication::catalog::{Catalog, Stored};
use crate::sql::accounts::require_user_keeper;
use crate::sql::script::Execution;

/// The vendor's `ADS_KEEP_TABLE_FILE_NAME`.
const KEEP_FILE_NAME: u32 = 1;

impl Execution<'_> {
    pub fn rename_object(&mut self, object_type: u32, old: &str, new: &str, options: u32) -> Result<()> {
        self.require_no_unit("")?;
        let editor = self.editor()?;
        let (kind, user) = (kind_of(object_type)?, editor.user);
        if options & !KEEP_FILE_NAME != 0 {
            fail!(AE_INVALID_OPTION, "{options:#x} are not the options of a renaming");
        }
        if kind == kind::USER && same_name(old, &user) {
            fail!(AE_ILLEGAL_USER_OPERATION, "a connection cannot rename its own user");
        }
        // Not through `change_with`, which would make this user the author of the code that moves.
        let rename = |dictionary: &mut Dictionary| {
            let (old, new) = whole_names(dictionary, kind, old, new)?;
            require_rights(dictionary, &user, kind, &old)?;
            if [kind::TABLE, kind::PUBLICATION, kind::SUBSCRIPTION].contains(&kind) {
                store_defaults(dictionary)?;
            }
            dictionary.rename(kind, &old, &new)
        };
        match kind {
            kind::TABLE if options == KEEP_FILE_NAME => editor.site.move_table(old, Move::Nowhere, &rename),
            kind::TABLE => editor.site.move_table(old, Move::ToStem(new), &rename),
            _ => editor.site.change(rename),
        }
    }
}

/// Where another program left out an id or a target table, it follows from the names, and must outlast them.
fn store_defaults(dictionary: &mut Dictionary) -> Result<()> {
    let catalog = Catalog::read(dictionary)?;
    catalog.publications.iter().for_each(|publication| publication.store(dictionary));
    catalog.articles.iter().for_each(|article| article.store(dictionary));
    catalog.subscriptions.iter().for_each(|subscription| subscription.store(dictionary));
    Ok(())
}

/// A trigger stays with its table, and a function in its package.
fn whole_names(dictionary: &Dictionary, kind: &str, old: &str, new: &str) -> Result<(String, String)> {
    match kind {
        kind::TRIGGER => {
            let trigger = dictionary.trigger_named("", old)?;
            let table = trigger.text("table");
            let (given_table, name) = new.split_once("::").unwrap_or((&table, new));
            if !same_name(given_table, &table) {
                fail!(AE_INVALID_OBJECT_NAME, "a trigger cannot move from table \"{table}\" to another");
            }
            check_name(kind, name).map(|()| (trigger.name.clone(), format!("{table}::{name}")))
        }
        kind::FUNCTION => {
            if new.contains(['.', ':']) {
                fail!(AE_INVALID_OBJECT_NAME, "a function stays in its package, so its new name has no dot or colon");
            }
            let old = dictionary.require(kind, &function_name(old))?.name.clone();
            let package = &old[..old.find('.').map_or(0, |dot| dot + 1)];
            check_name(kind, new).map(|()| (old.clone(), format!("{package}{new}")))
        }
        kind::TABLE | kind::VIEW if new.starts_with('#') => {
            fail!(AE_INVALID_OBJECT_NAME, "a name that starts with # is a temporary table's")
        }
        kind::PROCEDURE => refuse_builtin(new).map(|()| (old.to_owned(), new.to_owned())),
        _ => Ok((old.to_owned(), new.to_owned())),
    }
}

fn require_rights(dictionary: &Dictionary, user: &str, kind: &str, name: &str) -> Result<()> {
    let authority = dictionary.authority(user);
    let tables = match kind {
        kind::TRIGGER => &["table"][..],
        kind::RELATION => &["parent", "child"],
        kind::USER => return require_user_keeper(dictionary, user, name, Rights::ALTER),
        _ => return authority.require(guardian(kind, name), Rights::ALTER),
    };
    let object = dictionary.require(kind, name)?;
    tables.iter().try_for_each(|key| authority.require(Securable::table(&object.text(key)), Rights::ALTER))
}
