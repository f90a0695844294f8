//! What a cursor sees of its table, and where it stands in that.

use std::borrow::Cow;

use super::Session;
use crate::codes::DEUCE_NOT_PERMITTED;
use crate::error::Result;
use crate::expr::{GivenField, Reach};
use crate::fail;
use crate::storage::{AofChange, AofKind, AofReport, Condition, CursorId, OrderId, Respect, Row, ScopeEnd, SeekKey};

/// Filters and scopes bind the moves and seeks of [`super::Tables`], all but the move to a record number.
/// Setting one never moves the cursor, and `None` clears it.
pub trait Views {
    fn set_filter(&mut self, cursor: CursorId, condition: Option<&Condition>) -> Result<()>;
    /// A filter that uses indexes. A cursor may have one of each, and sees what passes both.
    fn set_aof(&mut self, cursor: CursorId, aof: Option<(&Condition, AofKind)>) -> Result<()>;
    fn change_aof(&mut self, cursor: CursorId, change: AofChange) -> Result<()>;
    fn is_in_aof(&mut self, cursor: CursorId, number: u32) -> Result<bool>;
    fn explain_aof(&mut self, cursor: CursorId, condition: &Condition) -> Result<AofReport>;

    /// An end takes in all keys that start with it.
    fn set_scope(&mut self, cursor: CursorId, order: OrderId, end: ScopeEnd, key: Option<SeekKey>) -> Result<()>;
    fn scope(&mut self, cursor: CursorId, order: OrderId, end: ScopeEnd) -> Result<Option<Vec<u8>>>;
    fn reverse_order(&mut self, cursor: CursorId, order: OrderId, is_reversed: bool) -> Result<()>;

    fn is_visible(&mut self, cursor: CursorId, order: Option<OrderId>, row: &Row) -> Result<bool>;
    fn count_seen(&mut self, cursor: CursorId, order: Option<OrderId>, respect: Respect) -> Result<u32>;
    fn numbers_seen(&mut self, cursor: CursorId, order: Option<OrderId>, respect: Respect) -> Result<Vec<u32>>;
    /// Which of the counted records this is, from 1.
    fn position(
        &mut self,
        cursor: CursorId,
        order: Option<OrderId>,
        respect: Respect,
        number: u32,
    ) -> Result<Option<u32>>;
    /// From 0 at the top of the scope to 1 at its bottom. In a large order it is an estimate.
    fn relative_position(&mut self, cursor: CursorId, order: OrderId, row: &Row) -> Result<f64>;
    fn go_to_fraction(&mut self, cursor: CursorId, order: OrderId, fraction: f64, row: &mut Row) -> Result<()>;

    fn key_of(&mut self, cursor: CursorId, order: OrderId, row: &Row) -> Result<Vec<u8>>;
    /// The start of a key, from a record that has only the `given` fields.
    fn leading_key(
        &mut self,
        cursor: CursorId,
        order: OrderId,
        record: &[u8],
        given: &[GivenField],
        reach: Reach,
    ) -> Result<Vec<u8>>;
    /// Whether the order has the whole key, whatever the cursor sees.
    fn has_key(&mut self, cursor: CursorId, order: OrderId, key: SeekKey) -> Result<bool>;
}

/// Each call goes to the method of its name in the table's home, once the guard that follows it has let it by.
macro_rules! handed_to_home {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty, $guard:ident($used:expr);)*) => {$(
        fn $name(&mut self, cursor: CursorId, $($argument: $kind),*) -> Result<$result> {
            self.$guard(cursor, $used).and_then(|at| at.database.$name(at.id, $($argument),*))
        }
    )*};
}

impl Session {
    /// For a call that places a row by its values.
    fn whole_row<'r>(&mut self, cursor: CursorId, row: &'r Row) -> Result<Cow<'r, Row>> {
        let mut row = Cow::Borrowed(row);
        if self.is_guarded(cursor)? {
            self.make_whole(cursor, row.to_mut())?;
        }
        Ok(row)
    }
}

impl Views for Session {
    handed_to_home! {
        fn set_filter(condition: Option<&Condition>) -> (), filterable(condition);
        fn set_aof(aof: Option<(&Condition, AofKind)>) -> (), filterable(aof.map(|(condition, _)| condition));
        fn change_aof(change: AofChange) -> (), readable(None);
        fn explain_aof(condition: &Condition) -> AofReport, filterable(Some(condition));
        fn set_scope(order: OrderId, end: ScopeEnd, key: Option<SeekKey>) -> (), readable(key.map(|_| order));
        fn scope(order: OrderId, end: ScopeEnd) -> Option<Vec<u8>>, readable(None);
        fn reverse_order(order: OrderId, is_reversed: bool) -> (), readable(None);
        fn count_seen(order: Option<OrderId>, respect: Respect) -> u32, readable(order);
        fn numbers_seen(order: Option<OrderId>, respect: Respect) -> Vec<u32>, readable(order);
        fn position(order: Option<OrderId>, respect: Respect, number: u32) -> Option<u32>, readable(order);
        fn leading_key(order: OrderId, record: &[u8], given: &[GivenField], reach: Reach) -> Vec<u8>, readable(None);
    }

    fn is_in_aof(&mut self, cursor: CursorId, number: u32) -> Result<bool> {
        self.require_in_view(cursor, number)?;
        self.readable(cursor, None).and_then(|at| at.database.is_in_aof(at.id, number))
    }

    fn is_visible(&mut self, cursor: CursorId, order: Option<OrderId>, row: &Row) -> Result<bool> {
        let row = self.whole_row(cursor, row)?;
        self.readable(cursor, order).and_then(|at| at.database.is_visible(at.id, order, &row))
    }

    fn relative_position(&mut self, cursor: CursorId, order: OrderId, row: &Row) -> Result<f64> {
        let row = self.whole_row(cursor, row)?;
        self.readable(cursor, Some(order)).and_then(|at| at.database.relative_position(at.id, order, &row))
    }

    fn go_to_fraction(&mut self, cursor: CursorId, order: OrderId, fraction: f64, row: &mut Row) -> Result<()> {
        self.navigate(cursor, Some(order), row, |at, row| at.database.go_to_fraction(at.id, order, fraction, row))
    }

    fn key_of(&mut self, cursor: CursorId, order: OrderId, row: &Row) -> Result<Vec<u8>> {
        self.require_plain_key(cursor, order)?;
        self.locate(cursor).and_then(|at| at.database.key_of(at.id, order, row))
    }

    fn has_key(&mut self, cursor: CursorId, order: OrderId, key: SeekKey) -> Result<bool> {
        if self.is_view(cursor) {
            fail!(DEUCE_NOT_PERMITTED, "the keys of a view's table include those of rows that the view does not show");
        }
        self.readable(cursor, Some(order)).and_then(|at| at.database.has_key(at.id, order, key))
    }
}
