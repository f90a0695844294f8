//! GRANT and REVOKE.

use super::Parser;
use crate::dictionary::{Rights, Securable, kind};
use crate::error::Result;
use crate::sql::lexer::Symbol;
use crate::sql::syntax::{Definition, Name, Permission, Permissions, StatementKind};

const CREATED: [(&str, &str); 11] = [
    ("TABLE", kind::TABLE),
    ("VIEW", kind::VIEW),
    ("USER GROUP", kind::GROUP),
    ("GROUP", kind::GROUP),
    ("USER", kind::USER),
    ("PROCEDURE", kind::PROCEDURE),
    ("FUNCTION", kind::FUNCTION),
    ("PACKAGE", kind::PACKAGE),
    ("LINK", kind::LINK),
    ("PUBLICATION", kind::PUBLICATION),
    ("SUBSCRIPTION", kind::SUBSCRIPTION),
];

impl Parser<'_> {
    pub(super) fn permissions(&mut self, is_revoked: bool) -> Result<StatementKind> {
        let mut is_of_grant_option = is_revoked && self.take_phrase("GRANT OPTION FOR")?;
        let permissions = self.list(Self::permission)?;
        let object = self.after("ON", Self::qualified_name)?;
        self.require_phrase(if is_revoked { "FROM" } else { "TO" })?;
        let grantee = self.grantee()?;
        if !is_revoked && self.take_phrase("WITH GRANT")? {
            is_of_grant_option = true;
            self.take_phrase("OPTION")?;
        }
        let statement = Permissions { is_revoked, is_of_grant_option, permissions, object, grantee };
        Ok(StatementKind::Definition(Definition::Permissions(statement).into()))
    }

    fn permission(&mut self) -> Result<Permission> {
        if let Some(right) = self.choose(&[("CREATE", Rights::CREATE), ("INHERIT CREATE", Rights::INHERIT)])? {
            return Ok(Permission::OnDatabase(Securable::New(self.require_choice(&CREATED)?), right));
        }
        if let Some(right) = self.choose(&[("ALTER DATABASE", Rights::ALTER), ("INHERIT DATABASE", Rights::INHERIT)])? {
            return Ok(Permission::OnDatabase(Securable::Database, right));
        }
        if self.take_phrase("ALL")? {
            return Ok(Permission::OnObject(None));
        }
        let right = self.require_choice(&Rights::NAMED)?;
        Ok(match self.is_at(Symbol::Open) && Rights::ON_COLUMNS.has(right) {
            true => Permission::OnColumns(right, self.list_in_parentheses(Self::name)?),
            false => Permission::OnObject(Some(right)),
        })
    }

    /// Scripts write the built-in groups, such as `DB:Public`, without quotes.
    fn grantee(&mut self) -> Result<Name> {
        let mut name = self.name()?;
        if !name.is_quoted && name.is("DB") && self.token.start == self.previous_end {
            name.text.push_str(&self.text[self.token.start..self.token.end]);
            self.advance()?;
        }
        Ok(name)
    }
}
