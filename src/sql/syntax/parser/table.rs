//! The definitions of tables and indexes. Each function begins after the word TABLE or INDEX.

use super::Parser;
use super::expression::Precedence;
use crate::error::Result;
use crate::sql::lexer::{Kind, Symbol};
use crate::sql::syntax::{
    AlterAction, AlterTable, ColumnConstraints, ColumnDefinition, ConstraintKind, CreateIndex, CreateTable, Definition,
    IndexColumn, Name, PrimaryKey, QualifiedName,
};

const CONSTRAINTS: [(&str, ConstraintKind); 5] = [
    ("NOT NULL", ConstraintKind::NotNull),
    ("DEFAULT", ConstraintKind::Default),
    ("MINIMUM", ConstraintKind::Minimum),
    ("MAXIMUM", ConstraintKind::Maximum),
    ("ERROR MESSAGE", ConstraintKind::ErrorMessage),
];

/// The options of a full-text index, each with whether a number or string follows it.
const FULL_TEXT_OPTIONS: [(&str, bool); 12] = [
    ("CONTENT", false),
    ("MIN WORD", true),
    ("MAX WORD", true),
    ("NEW", false),
    ("DELIMITERS", true),
    ("DROPCHARS", true),
    ("NOISE", true),
    ("CONDITIONALS", true),
    ("NOTMAINTAINED", false),
    ("CASESENSITIVE", false),
    ("KEEPSCORE", false),
    ("PROTECTNUMBERS", false),
];

impl Parser<'_> {
    pub(super) fn create_table(&mut self) -> Result<Definition> {
        let mut table = CreateTable {
            table: self.qualified_name()?,
            columns: Vec::new(),
            primary_key: None,
            is_in_database: None,
            ignores_transactions: false,
            memo_block_size: None,
        };
        self.list_in_parentheses(|parser| parser.table_element(&mut table))?;
        loop {
            if let Some(is_in_database) = self.choose(&[("IN DATABASE", true), ("AS FREE TABLE", false)])? {
                table.is_in_database = Some(is_in_database);
            } else if self.take_phrase("IGNORE TRANSACTIONS")? {
                table.ignores_transactions = true;
            } else if let Some(size) = self.after("MEMOBLOCKSIZE", Self::whole_number)? {
                table.memo_block_size = Some(size);
            } else {
                return Ok(Definition::CreateTable(table));
            }
        }
    }

    fn table_element(&mut self, table: &mut CreateTable) -> Result<()> {
        let second_key = self.refusal("a table has only one primary key");
        let key = if self.is_at_primary_key() {
            Some(self.primary_key()?)
        } else {
            let (column, key) = self.column_definition()?;
            table.columns.push(column);
            key
        };
        match key.and_then(|key| table.primary_key.replace(key)) {
            Some(_) => Err(second_key),
            None => Ok(()),
        }
    }

    fn is_at_primary_key(&self) -> bool {
        let is_named = || self.ahead().nth(1).is_some_and(|kind| kind.is_keyword("PRIMARY"));
        self.is_at_phrase("PRIMARY")
            || self.is_at_phrase("CONSTRAINT PRIMARY")
            || (self.is_at_phrase("CONSTRAINT") && is_named())
    }

    /// `[CONSTRAINT name] PRIMARY KEY`.
    fn primary_key_name(&mut self) -> Result<Option<Name>> {
        let is_named = self.take_phrase("CONSTRAINT")? && !self.is_at_phrase("PRIMARY");
        let index = if is_named { Some(self.name()?) } else { None };
        self.require_phrase("PRIMARY KEY").map(|()| index)
    }

    fn primary_key(&mut self) -> Result<PrimaryKey> {
        Ok(PrimaryKey { index: self.primary_key_name()?, columns: self.index_columns()? })
    }

    fn index_columns(&mut self) -> Result<Vec<IndexColumn>> {
        self.list_in_parentheses(|parser| {
            Ok(IndexColumn { name: parser.name()?, is_descending: parser.is_descending()? })
        })
    }

    fn column_definition(&mut self) -> Result<(ColumnDefinition, Option<PrimaryKey>)> {
        let mut column = ColumnDefinition {
            name: self.name()?,
            data_type: self.type_name()?,
            is_nullable: None,
            is_untranslated: false,
            is_compressed: false,
            constraints: ColumnConstraints::default(),
        };
        let mut key = None;
        loop {
            if let Some(is_nullable) = self.choose(&[("NULL", true), ("NOT NULL", false)])? {
                column.is_nullable = Some(is_nullable);
            } else if self.take_phrase("NOCPTRANS")? {
                column.is_untranslated = true;
            } else if self.take_phrase("COMPRESSED")? {
                column.is_compressed = true;
            } else if self.is_at_primary_key() {
                let columns = vec![IndexColumn { name: column.name.clone(), is_descending: false }];
                key = Some(PrimaryKey { index: self.primary_key_name()?, columns });
            } else if self.take_phrase("CONSTRAINT")? || self.is_at_phrase("DEFAULT") {
                self.column_constraint(&mut column.constraints)?;
            } else {
                return Ok((column, key));
            }
        }
    }

    fn column_constraint(&mut self, constraints: &mut ColumnConstraints) -> Result<()> {
        match self.require_choice(&CONSTRAINTS)? {
            ConstraintKind::NotNull => constraints.is_not_null = true,
            ConstraintKind::Default => constraints.default = Some(self.constraint_value()?),
            ConstraintKind::Minimum => constraints.minimum = Some(self.constraint_value()?),
            ConstraintKind::Maximum => constraints.maximum = Some(self.constraint_value()?),
            ConstraintKind::ErrorMessage => constraints.error_message = Some(self.string()?),
        }
        Ok(())
    }

    fn constraint_value(&mut self) -> Result<String> {
        if matches!(self.token.kind, Kind::Text(_)) {
            return self.string();
        }
        let start = self.token.start;
        self.stored(|parser| parser.operand_above(Precedence::Collate))?;
        Ok(self.text_since(start))
    }

    pub(super) fn alter_table(&mut self, is_online: bool) -> Result<Definition> {
        let mut table = AlterTable { table: self.qualified_name()?, is_online, actions: Vec::new() };
        let mut needs_action = true;
        while self.alter_action(&mut table.actions)? {
            needs_action = self.take(Symbol::Comma)?;
        }
        match needs_action {
            true => Err(self.expected("ADD, ALTER, DROP, MEMOBLOCKSIZE, IGNORE or RESPECT")),
            false => Ok(Definition::AlterTable(table)),
        }
    }

    /// False when there is none.
    fn alter_action(&mut self, actions: &mut Vec<AlterAction>) -> Result<bool> {
        if self.take_phrase("ADD")? {
            if self.is_at_primary_key() {
                actions.push(AlterAction::AddPrimaryKey(self.primary_key()?));
            } else {
                self.take_phrase("COLUMN")?;
                self.altered_column(None, actions)?;
            }
        } else if self.take_phrase("ALTER")? {
            self.take_phrase("COLUMN")?;
            let column = self.name()?;
            match self.after("DROP", |parser| parser.require_choice(&CONSTRAINTS))? {
                Some(constraint) => actions.push(AlterAction::DropConstraint { column, constraint }),
                None => self.altered_column(Some(column), actions)?,
            }
        } else if self.take_phrase("DROP")? {
            actions.push(match self.is_at_primary_key() {
                true => self.primary_key_name().map(|_| AlterAction::DropPrimaryKey)?,
                false => self.take_phrase("COLUMN").and_then(|_| self.name()).map(AlterAction::DropColumn)?,
            });
        } else if let Some(size) = self.after("MEMOBLOCKSIZE", Self::whole_number)? {
            actions.push(AlterAction::MemoBlockSize(size));
        } else if let Some(ignores) = self.choose(&[("IGNORE TRANSACTIONS", true), ("RESPECT TRANSACTIONS", false)])? {
            actions.push(AlterAction::IgnoreTransactions(ignores));
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn altered_column(&mut self, original: Option<Name>, actions: &mut Vec<AlterAction>) -> Result<()> {
        let (column, key) = self.column_definition()?;
        let position = self.after("POSITION", Self::whole_number)?;
        actions.push(match original {
            Some(original) => AlterAction::AlterColumn { original, column, position },
            None => AlterAction::AddColumn { column, position },
        });
        actions.extend(key.map(AlterAction::AddPrimaryKey));
        Ok(())
    }

    pub(super) fn create_index(&mut self, is_online: bool, is_unique: bool) -> Result<Definition> {
        let mut index = CreateIndex {
            name: self.name()?,
            table: self.require_phrase("ON").and_then(|()| self.qualified_name())?,
            columns: self.index_columns()?,
            is_online,
            is_unique,
            is_candidate: false,
            omits_deleted: false,
            is_full_text: false,
            file: None,
            page_size: None,
        };
        loop {
            if self.take_phrase("CANDIDATE")? {
                index.is_candidate = true;
            } else if self.take_phrase("NOTDELETED")? {
                index.omits_deleted = true;
            } else if let Some(file) = self.after("IN FILE", Self::name_or_string)? {
                index.file = Some(file.text);
            } else if let Some(size) = self.after("PAGESIZE", Self::whole_number)? {
                index.page_size = Some(size);
            } else if let Some(has_value) = self.choose(&FULL_TEXT_OPTIONS)? {
                index.is_full_text = true;
                if has_value {
                    self.constraint_value()?;
                }
            } else {
                return Ok(Definition::CreateIndex(index));
            }
        }
    }

    pub(super) fn drop_table(&mut self) -> Result<Definition> {
        let table = self.qualified_name()?;
        let keeps_files = self.take_phrase("FROM DATABASE")? && self.take_phrase("NO_DELETE")?;
        Ok(Definition::DropTable { table, keeps_files })
    }

    pub(super) fn drop_index(&mut self) -> Result<Definition> {
        let first = self.name()?;
        if !self.take(Symbol::Dot)? {
            return Err(self.expected("a dot: an index is named as table.index"));
        }
        let second = self.any_name()?;
        Ok(match self.take(Symbol::Dot)? {
            true => {
                let table = QualifiedName { qualifier: Some(first), name: second };
                Definition::DropIndex { table, index: self.any_name()? }
            }
            false => Definition::DropIndex { table: first.into(), index: second },
        })
    }
}
