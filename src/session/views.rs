//! What a cursor sees of its table, and where it stands in that.

use super::Session;
use crate::error::Result;
use crate::expr::{GivenField, Reach};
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

/// Each call goes to the method of its name in the table's home.
macro_rules! handed_to_home {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {$(
        fn $name(&mut self, cursor: CursorId, $($argument: $kind),*) -> Result<$result> {
            self.locate(cursor).and_then(|at| at.database.$name(at.id, $($argument),*))
        }
    )*};
}

impl Views for Session {
    handed_to_home! {
        fn set_filter(condition: Option<&Condition>) -> ();
        fn set_aof(aof: Option<(&Condition, AofKind)>) -> ();
        fn change_aof(change: AofChange) -> ();
        fn is_in_aof(number: u32) -> bool;
        fn explain_aof(condition: &Condition) -> AofReport;
        fn set_scope(order: OrderId, end: ScopeEnd, key: Option<SeekKey>) -> ();
        fn scope(order: OrderId, end: ScopeEnd) -> Option<Vec<u8>>;
        fn reverse_order(order: OrderId, is_reversed: bool) -> ();
        fn is_visible(order: Option<OrderId>, row: &Row) -> bool;
        fn count_seen(order: Option<OrderId>, respect: Respect) -> u32;
        fn numbers_seen(order: Option<OrderId>, respect: Respect) -> Vec<u32>;
        fn position(order: Option<OrderId>, respect: Respect, number: u32) -> Option<u32>;
        fn relative_position(order: OrderId, row: &Row) -> f64;
        fn go_to_fraction(order: OrderId, fraction: f64, row: &mut Row) -> ();
        fn key_of(order: OrderId, row: &Row) -> Vec<u8>;
        fn leading_key(order: OrderId, record: &[u8], given: &[GivenField], reach: Reach) -> Vec<u8>;
        fn has_key(order: OrderId, key: SeekKey) -> bool;
    }
}
