//! Granting, revoking and asking for rights. GRANT, REVOKE, the procedures and the C interface all come through here.

use serde::{Deserialize, Serialize};

use super::script::Execution;
use super::syntax::{Permission, Permissions};
use crate::codes::{
    AE_INVALID_OBJECT_NAME, AE_INVALID_OBJECT_PERMISSION, AE_INVALID_OBJECT_TYPE, AE_PERMISSION_DENIED,
};
use crate::dictionary::{Authority, Dictionary, Rights, SECURABLE_KINDS, Securable, kind, same_name};
use crate::error::{Error, Result};
use crate::fail;
use crate::replication::catalog::Editor;

/// The vendor's numbers for types of objects, beside those of [`SECURABLE_KINDS`].
const COLUMN_TYPE: u32 = 4;
const VIEW_OR_TABLE_TYPE: u32 = 7;
const DATABASE_TYPE: u32 = 11;
/// The vendor's `ADS_PERMISSION_*` that are no single right.
const WITH_GRANT: u32 = 0x8000_0000;
const ALL: u32 = 0xFFFF_FFFF;
const ALL_WITH_GRANT: u32 = 0x8FFF_FFFF;

/// A thing on which rights are held, as the C interface names it.
#[derive(Serialize, Deserialize)]
pub struct NumberedObject {
    pub object_type: u32,
    /// Empty for the objects of that type that are yet to be created.
    pub name: String,
    /// The table of a column.
    pub parent: String,
}

impl NumberedObject {
    pub fn securable(&self, dictionary: &Dictionary) -> Result<Securable<'_>> {
        let kind = SECURABLE_KINDS.iter().find(|(_, number)| *number == self.object_type).map(|(kind, _)| *kind);
        Ok(match (self.object_type, kind) {
            (DATABASE_TYPE, _) => Securable::Database,
            (COLUMN_TYPE, _) => Securable::Column(&self.parent, &self.name),
            (VIEW_OR_TABLE_TYPE, _) => table_or_view(dictionary, &self.name),
            (_, Some(kind)) if self.name.is_empty() => Securable::New(kind),
            (_, Some(kind)) => Securable::Object(kind, &self.name),
            (number, None) => fail!(AE_INVALID_OBJECT_TYPE, "no rights are held on objects of type {number}"),
        })
    }
}

pub fn table_or_view<'n>(dictionary: &Dictionary, name: &'n str) -> Securable<'n> {
    Securable::Object(if dictionary.find(kind::VIEW, name).is_some() { kind::VIEW } else { kind::TABLE }, name)
}

/// One grant, or one revocation.
struct Step<'s> {
    on: Securable<'s>,
    /// `None` for all that the user may pass on.
    rights: Option<Rights>,
    is_revoked: bool,
    /// It gives the right to pass them on as well, or takes only that.
    is_of_grant_option: bool,
}

impl Step<'_> {
    fn take(&self, dictionary: &mut Dictionary, grantor: &Authority, grantee: &str) -> Result<()> {
        let (on, grantable) = (self.on, grantor.grantable(self.on));
        let rights = self.rights.unwrap_or(grantable - Rights::INHERIT);
        // What has no meaning there is refused as such, further on.
        let lacking = (rights & on.applicable()) - grantable;
        if !lacking.is_empty() || (self.rights.is_none() && rights.is_empty()) {
            let lacking = if lacking.is_empty() { "any right".to_owned() } else { lacking.to_string() };
            fail!(AE_PERMISSION_DENIED, "{} may not grant or revoke {lacking} on {on}", grantor.who());
        }
        if rights.is_empty() || (self.is_of_grant_option && rights.has(Rights::INHERIT)) {
            fail!(AE_INVALID_OBJECT_PERMISSION, "WITH GRANT goes with some right, and never with INHERIT");
        }
        if let Securable::Object(kind::FUNCTION, name) = on
            && let Some((package, _)) = name.split_once('.')
        {
            fail!(AE_INVALID_OBJECT_PERMISSION, "{on} has the rights of its package; name \"{package}\" instead");
        }
        match self.is_revoked {
            true => dictionary.revoke(grantee, on, rights, self.is_of_grant_option),
            false => dictionary.grant(grantee, on, rights, self.is_of_grant_option),
        }
    }
}

/// Also looks for a column in its table's file.
pub fn require_existing(editor: &mut Editor, on: Securable) -> Result<()> {
    editor.site.dictionary()?.require_securable(on)?;
    if let Securable::Column(table, column) = on
        && editor.site.describe_table(table)?.0.find(column).is_none()
    {
        fail!(AE_INVALID_OBJECT_NAME, "table \"{table}\" has no column named \"{column}\"");
    }
    Ok(())
}

/// All are taken, or none.
fn take_steps(editor: &mut Editor, grantee: &str, steps: &[Step]) -> Result<()> {
    steps.iter().try_for_each(|step| require_existing(editor, step.on))?;
    editor.site.change(|dictionary| {
        let grantor = dictionary.authority(&editor.user);
        steps.iter().try_for_each(|step| step.take(dictionary, &grantor, grantee))
    })
}

/// `bits` are the vendor's `ADS_PERMISSION_*`.
pub fn change_by_number(
    editor: &mut Editor,
    object: &NumberedObject,
    grantee: &str,
    bits: u32,
    is_revoked: bool,
) -> Result<()> {
    let on = object.securable(&*editor.site.dictionary()?)?;
    let (rights, is_of_grant_option) = match bits {
        ALL => (None, false),
        ALL_WITH_GRANT => (None, true),
        _ => (Some(Rights(bits & !WITH_GRANT)), bits & WITH_GRANT != 0),
    };
    take_steps(editor, grantee, &[Step { on, rights, is_revoked, is_of_grant_option }])
}

/// The vendor's oldest form. The letters `R`, `W`, `X` and `I` replace the rights that they can stand for.
pub fn set_by_letters(editor: &mut Editor, object: &str, grantee: &str, letters: &str) -> Result<()> {
    const WRITE: Rights = Rights(Rights::ON_ROWS.0 & !Rights::SELECT.0);
    let rights = letters.chars().try_fold(Rights::NONE, |rights, letter| match letter.to_ascii_uppercase() {
        'R' => Ok(rights | Rights::SELECT),
        'W' => Ok(rights | WRITE),
        'X' => Ok(rights | Rights::EXECUTE),
        'I' => Ok(rights | Rights::INHERIT),
        _ => Err(Error::new(AE_INVALID_OBJECT_PERMISSION, "the rights are some of the letters R, W, X and I")),
    })?;
    editor.change(|dictionary| {
        let on = dictionary.securable_named(object)?;
        let replaced =
            dictionary.applicable_rights(grantee, on) & (Rights::ON_ROWS | Rights::EXECUTE | Rights::INHERIT);
        dictionary.revoke(grantee, on, replaced - rights, false)?;
        dictionary.grant(grantee, on, rights, false)
    })
}

/// For one who may see what `grantee` holds.
pub fn authority_of(editor: &mut Editor, grantee: &str) -> Result<Authority> {
    let dictionary = editor.site.dictionary()?;
    if !same_name(grantee, &editor.user) {
        let kind = if dictionary.group(grantee).is_some() { kind::GROUP } else { kind::USER };
        editor.require(Securable::Object(kind, grantee), Rights::ALTER)?;
    }
    Ok(dictionary.authority(&dictionary.require_grantee(grantee)?))
}

impl Execution<'_> {
    pub(super) fn change_permissions(&mut self, statement: &Permissions) -> Result<()> {
        self.require_no_unit("")?;
        let mut editor = self.editor()?;
        let (dictionary, name) = (editor.site.dictionary()?, statement.object.as_ref().map(ToString::to_string));
        let object = name.as_deref().map(|name| dictionary.securable_named(name)).transpose()?;
        let mut steps = Vec::new();
        for permission in &statement.permissions {
            let Permissions { is_revoked, is_of_grant_option, .. } = *statement;
            let mut add = |on, rights| steps.push(Step { on, rights, is_revoked, is_of_grant_option });
            match (permission, object) {
                (Permission::OnDatabase(on, rights), None) => add(*on, Some(*rights)),
                (Permission::OnObject(rights), Some(on)) => add(on, *rights),
                (Permission::OnColumns(rights, columns), Some(Securable::Object(kind::TABLE, table))) => {
                    columns.iter().for_each(|column| add(Securable::Column(table, &column.text), Some(*rights)))
                }
                (Permission::OnColumns(..), Some(on)) => {
                    fail!(AE_INVALID_OBJECT_PERMISSION, "only a table has rights on its columns, and {on} is none")
                }
                (Permission::OnDatabase(..), Some(_)) => {
                    fail!(AE_INVALID_OBJECT_PERMISSION, "CREATE and ALTER DATABASE take no ON; write two statements")
                }
                (_, None) => fail!(AE_INVALID_OBJECT_PERMISSION, "a right on an object needs ON and the object's name"),
            }
        }
        take_steps(&mut editor, &statement.grantee.text, &steps)
    }
}
