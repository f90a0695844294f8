//! Preparing and running statements.

use std::sync::atomic::Ordering;

use super::connection::{Connection, Kind};
use super::preferences::SHOWS_DELETED;
use super::statement::Parameter;
use super::table::TableOptions;
use crate::abi::callbacks::query_progress;
use crate::abi::types::AdsHandle;
use crate::codes::AE_NOT_PREPARED;
use crate::dictionary::{kind, same_name};
use crate::error::{Error, Result};
use crate::session::{Dictionaries, Listing, StatementOptions, Statements};
use crate::sql::lexer::{self, Lexer};
use crate::sql::{ERROR_LOG, QUEUE_PREFIX};
use crate::storage::Progress;

impl Connection {
    /// The values that were bound pass to the new parameters from left to right, as the vendor documents.
    pub fn prepare(&mut self, handle: AdsHandle, text: String) -> Result<()> {
        let statement = self.statement(handle)?;
        statement.require_no_cursor()?;
        if let Some(earlier) = statement.prepared.take() {
            self.session.close_prepared(earlier);
        }
        let prepared = self.session.prepare(&text);
        let statement = self.statement(handle)?;
        (statement.text, statement.rows_affected) = (text, None);
        let prepared = prepared?;
        let mut values = std::mem::take(&mut statement.parameters).into_iter().map(|parameter| parameter.value);
        let parameter = |name| Parameter { name, value: values.next().flatten() };
        statement.parameters = prepared.parameters.into_iter().map(parameter).collect();
        statement.prepared = Some(prepared.id);
        Ok(())
    }

    /// A new statement, or none if the text is faulty.
    pub fn open_prepared(&mut self, text: String) -> Result<AdsHandle> {
        let handle = self.open_statement()?;
        self.prepare(handle, text).map(|()| handle).or_else(|error| self.close_statement(handle).and(Err(error)))
    }

    pub fn verify(&mut self, handle: AdsHandle, text: &str) -> Result<()> {
        let options = self.statement_options(handle)?;
        self.session.verify(text, &options)
    }

    /// Gives the cursor, or 0 when there is no result or none is wanted.
    pub fn execute(&mut self, handle: AdsHandle, wants_cursor: bool) -> Result<AdsHandle> {
        let options = StatementOptions { discards_result: !wants_cursor, ..self.statement_options(handle)? };
        if self.has_pending_edit() && may_end_transaction(&self.statement(handle)?.text) {
            self.write_all()?;
        }
        let statement = self.statement(handle)?;
        statement.require_no_cursor()?;
        let id = statement.prepared.ok_or_else(|| Error::new(AE_NOT_PREPARED, "the statement is not prepared"))?;
        let bound: Vec<_> = statement.parameters.iter().map_while(|parameter| parameter.value.clone()).collect();
        statement.rows_affected = None;

        let rollback_count = self.session.rollback_count();
        self.is_cancelled.store(false, Ordering::Relaxed);
        self.session.watch(&query_progress(self.is_cancelled.clone()));
        let outcome = self.session.execute_prepared(id, &bound, &options);
        self.session.watch(&Progress::default());
        let refreshed = if self.session.rollback_count() == rollback_count { Ok(()) } else { self.read_all_again() };

        let (outcome, statement) = (outcome?, self.statement(handle)?);
        statement.rows_affected = outcome.rows_affected;
        statement.last_auto_inc = outcome.last_auto_inc.or(statement.last_auto_inc);
        let table_options = statement.tables.clone();
        let Some(cursor) = outcome.cursor else { return refreshed.map(|()| 0) };
        let cursor = self.adopt_cursor(Some(handle), cursor, table_options)?;
        if refreshed.is_err() || !wants_cursor {
            return self.close_table(cursor).and(refreshed).map(|()| 0);
        }
        self.statement(handle)?.cursor = Some(cursor);
        Ok(cursor)
    }

    /// Closes a cursor, and runs its statement again.
    pub fn execute_again(&mut self, cursor: AdsHandle) -> Result<AdsHandle> {
        let statement = self.statement_of(cursor)?;
        self.close_table(cursor)?;
        self.execute(statement, true)
    }

    pub fn statement_of(&mut self, cursor: AdsHandle) -> Result<AdsHandle> {
        self.table(cursor, Kind::Cursor)?.table.statement().ok_or_else(|| Kind::Cursor.refusal(cursor))
    }

    /// The error log and the queue of a subscription count as views.
    pub(super) fn has_view(&mut self, name: &str) -> Result<bool> {
        let (name, is_dictionary) = (name.trim(), self.options.is_dictionary);
        let mut has = |kind, name: &str| {
            self.session.list(Listing::of(&[kind])).map(|names| names.iter().any(|own| same_name(own, name)))
        };
        Ok(is_dictionary
            && (same_name(name, ERROR_LOG)
                || has(kind::VIEW, name)?
                || name.strip_prefix(QUEUE_PREFIX).map_or(Ok(false), |name| has(kind::SUBSCRIPTION, name))?))
    }

    /// A view that is opened like a table is the cursor of all its rows, and outlasts the statement that made it.
    pub(super) fn open_view(&mut self, name: &str, options: TableOptions) -> Result<AdsHandle> {
        let statement = self.open_prepared(format!("SELECT * FROM {}", lexer::quoted_name(name.trim())))?;
        self.statement(statement)?.tables = options;
        let opened = self.execute(statement, true);
        if let Some(cursor) = self.statement(statement)?.cursor.take() {
            self.table(cursor, Kind::Cursor)?.table.query.iter_mut().for_each(|query| query.statement = None);
        }
        self.close_statement(statement).and(opened)
    }

    fn statement_options(&mut self, handle: AdsHandle) -> Result<StatementOptions> {
        let (dates, default_timeout) = (self.dates(), self.options.sql_timeout_seconds);
        let statement = self.statement(handle)?;
        let tables = statement.tables.checked()?;
        Ok(StatementOptions {
            format: tables.format,
            oem: tables.oem,
            read_only: tables.read_only,
            constrains_updates: statement.constrains_updates,
            shows_deleted: SHOWS_DELETED.load(Ordering::Relaxed),
            timeout_seconds: if statement.timeout_seconds > 0 { statement.timeout_seconds } else { default_timeout },
            date_format: String::from_utf8_lossy(dates.format.picture()).into_owned(),
            epoch: dates.epoch,
            last_auto_inc: statement.last_auto_inc,
            ..StatementOptions::default()
        })
    }

    fn has_pending_edit(&mut self) -> bool {
        let mut tables = self.table_handles().into_iter();
        tables.any(|handle| self.table(handle, Kind::Table).is_ok_and(|open| open.table.is_editing))
    }
}

/// Such SQL takes pending edits along, as the calls of the same name do. Other SQL leaves a half-made record alone,
/// above all a rollback, which a record that cannot be written must not prevent.
fn may_end_transaction(text: &str) -> bool {
    let Ok(mut lexer) = Lexer::new(text) else { return false };
    let kinds = std::iter::from_fn(|| lexer.next_token().ok().map(|token| token.kind));
    let mut previous = lexer::Kind::End;
    kinds.take_while(|kind| *kind != lexer::Kind::End).any(|kind| {
        let begins = previous.is_keyword("BEGIN") && (kind.is_keyword("TRAN") || kind.is_keyword("TRANSACTION"));
        let saves = kind.is_keyword("SAVEPOINT") && !previous.is_keyword("TO");
        previous = kind;
        begins || saves || previous.is_keyword("COMMIT")
    })
}
