//! Every operation of a session, declared once for the client's stub, the server's dispatch and [`AnySession`].

use std::path::{Path, PathBuf};

use super::any::AnySession;
use super::arguments::{Argument, Checker};
use super::codec::{Input, Output, Pack, Spelling, malformed};
use super::packed_rows::PackedRows;
use super::session::{Effect, RemoteSession};
use super::shortcuts::{Facts, Shortcuts};
use crate::error::Result;
use crate::expr::{GivenField, Reach};
use crate::format::adm::MemoRef;
use crate::format::{FieldLists, Layout};
use crate::session::{
    Dictionaries, DictionaryCall, Files, NewTable, Outcome, Prepared, PreparedId, Reply, ResultId, Results, Session,
    StatementOptions, Statements, StaticCursor, TableInfo, Tables, Views,
};
use crate::storage::{
    AofChange, AofKind, AofReport, Condition, CursorId, MemoEdit, Move, OpenOptions, OrderDefinition, OrderId,
    OrderInfo, Respect, Rework, Row, ScopeEnd, SeekKey, SeekMode,
};
use crate::value::Value;

/// Each `impl` lists the methods that cross as they are. Those after `by` are [`RemoteSession`]'s own, which spare or
/// delay a round trip with the help of the operations under `beneath`.
macro_rules! operations {
    (
        $(impl $interface:ident {
            $($effect:ident fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*
        } by {
            $(fn $own:ident($($own_argument:ident: $own_kind:ty),*) $(-> $own_result:ty)? = $remote:ident;)*
        } $(and { $($more:item)* })?)*
        beneath { $($inner_effect:ident fn $inner:ident($($inner_argument:ident: $inner_kind:ty),*) -> $inner_result:ty;)* }
    ) => {
        $(impl $interface for AnySession {
            $(operations!(@forward $name $name ($($argument: $kind),*) Result<$result>);)*
            $(operations!(@forward $own $remote ($($own_argument: $own_kind),*) $($own_result)?);)*
            $($($more)*)?
        })*
        operations! {
            @cross
            $($($effect $name ($($argument: $kind),*) $result;)*)*
            $($inner_effect $inner ($($inner_argument: $inner_kind),*) $inner_result;)*
        }
    };
    (@forward $name:ident $remote:ident ($($argument:ident: $kind:ty),*) $($result:ty)?) => {
        #[inline]
        fn $name(&mut self, $($argument: $kind),*) $(-> $result)? {
            match self {
                Self::Local(session) => session.$name($($argument),*),
                Self::Remote(session) => session.$remote($($argument),*),
            }
        }
    };
    (@cross $($effect:ident $name:ident ($($argument:ident: $kind:ty),*) $result:ty;)*) => {
        impl RemoteSession {$(
            #[inline(never)]
            pub(super) fn $name(&mut self, $($argument: $kind),*) -> Result<$result> {
                let cursor = None$(.or(Argument::cursor(&$argument)))*;
                let _out = &mut self.start(stringify!($name), Effect::$effect, cursor)?;
                $(Argument::send(&$argument, _out);)*
                let (mut input, failure) = self.exchange(Effect::$effect)?;
                let outcome = match failure {
                    Some(error) => Err(error),
                    None => Ok(Pack::take(&mut input)?),
                };
                $(Argument::take_back($argument, &mut input)?;)*
                outcome
            }
        )*}

        /// Fails only for a call that cannot be read.
        fn perform(session: &mut Session, input: &mut Input, out: &mut Output) -> Result<()> {
            let name = str::from_utf8(input.counted()?).unwrap_or_default();
            match name {
                $(stringify!($name) => {
                    $(let mut $argument: <$kind as Argument>::Held = Pack::take(input)?;)*
                    let _checker = &mut Checker { session, cursor: None };
                    let checked: Result<()> = Ok(());
                    $(let checked = checked.and_then(|()| <$kind as Argument>::check(&mut $argument, _checker));)*
                    let outcome = checked.and_then(|()| session.$name($(<$kind as Argument>::lend(&mut $argument)),*));
                    put_state(session, outcome.as_ref().err().cloned(), out);
                    outcome.iter().for_each(|result: &$result| result.put(out));
                    $(<$kind as Argument>::send_back(&$argument, out);)*
                })*
                _ => return Err(malformed("it names no operation of this version")),
            }
            Ok(())
        }
    };
}

operations! {
    impl Tables {
        Changes fn open_table(name: &str, options: OpenOptions) -> TableInfo;
        Stores fn create_table(table: &NewTable) -> TableInfo;
        Looks fn count(cursor: CursorId, order: Option<OrderId>) -> u32;
        Looks fn last_number(cursor: CursorId) -> u32;
        Looks fn next_auto_inc(cursor: CursorId) -> u32;
        Looks fn last_update(cursor: CursorId) -> i32;
        Changes fn flush(cursor: CursorId) -> ();
        Stores fn rework(cursor: CursorId, work: &Rework) -> u32;
        Stores fn restructure(name: &str, how: OpenOptions, lists: &FieldLists, memo_block_size: u32) -> ();
        Moves fn seek(cursor: CursorId, order: OrderId, key: SeekKey<'_>, mode: SeekMode, row: &mut Row) -> ();
        Looks fn read_memo(cursor: CursorId, field: usize, row: &Row) -> Vec<u8>;
        Changes fn append(cursor: CursorId, row: &mut Row) -> ();
        Changes fn append_unnumbered(cursor: CursorId, row: &mut Row) -> ();
        Changes fn reserve(cursor: CursorId, row: &mut Row) -> ();
        Changes fn edit(cursor: CursorId, row: &mut Row) -> ();
        Changes fn cancel(cursor: CursorId, row: &mut Row) -> ();
        Writes fn delete(cursor: CursorId, row: &mut Row) -> ();
        Changes fn lock_record(cursor: CursorId, number: u32, row: &mut Row) -> ();
        Changes fn unlock_record(cursor: CursorId, number: u32) -> ();
        Changes fn lock_table(cursor: CursorId) -> ();
        Changes fn unlock_table(cursor: CursorId) -> ();
        Looks fn is_table_locked(cursor: CursorId) -> bool;
        Looks fn locked_records(cursor: CursorId) -> Vec<u32>;
        Looks fn orders(cursor: CursorId) -> Vec<OrderInfo>;
        Looks fn primary_key(table: &str) -> Option<String>;
        Stores fn create_order(cursor: CursorId, file: &str, definition: &OrderDefinition, page_size: usize) -> OrderId;
        Stores fn create_partial_order(
            cursor: CursorId, file: &str, definition: &OrderDefinition, records: &[u32]
        ) -> OrderId;
        Stores fn set_custom_key(cursor: CursorId, order: OrderId, number: u32, is_wanted: bool) -> ();
        Stores fn delete_order(cursor: CursorId, order: OrderId) -> ();
        Changes fn open_index_file(cursor: CursorId, file: &str) -> Vec<OrderId>;
        Changes fn close_index_file(cursor: CursorId, order: OrderId) -> ();
        Changes fn begin() -> ();
        Stores fn commit() -> ();
        Changes fn create_savepoint(name: &str) -> ();
        Changes fn roll_back_to(savepoint: &str) -> ();
        Changes fn recover() -> ();
    } by {
        fn go(cursor: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> Result<()> = go_cached;
        fn write(cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> Result<()> = write_received;
        fn show_deleted(cursor: CursorId, shows_deleted: bool) -> Result<()> = show_deleted;
        fn close_table(cursor: CursorId) -> Result<()> = close_if_connected;
        fn rollback() -> Result<()> = roll_back_in_any_case;
    } and {
        #[inline]
        fn transaction_depth(&self) -> u32 {
            match self {
                Self::Local(session) => session.transaction_depth(),
                Self::Remote(session) => session.state.depth,
            }
        }
    }

    impl Views {
        Moves fn set_filter(cursor: CursorId, condition: Option<&Condition>) -> ();
        Moves fn set_aof(cursor: CursorId, aof: Option<(&Condition, AofKind)>) -> ();
        Moves fn change_aof(cursor: CursorId, change: AofChange<'_>) -> ();
        Looks fn is_in_aof(cursor: CursorId, number: u32) -> bool;
        Looks fn explain_aof(cursor: CursorId, condition: &Condition) -> AofReport;
        Moves fn set_scope(cursor: CursorId, order: OrderId, end: ScopeEnd, key: Option<SeekKey<'_>>) -> ();
        Looks fn scope(cursor: CursorId, order: OrderId, end: ScopeEnd) -> Option<Vec<u8>>;
        Moves fn reverse_order(cursor: CursorId, order: OrderId, is_reversed: bool) -> ();
        Looks fn is_visible(cursor: CursorId, order: Option<OrderId>, row: &Row) -> bool;
        Looks fn count_seen(cursor: CursorId, order: Option<OrderId>, respect: Respect) -> u32;
        Looks fn numbers_seen(cursor: CursorId, order: Option<OrderId>, respect: Respect) -> Vec<u32>;
        Looks fn position(cursor: CursorId, order: Option<OrderId>, respect: Respect, number: u32) -> Option<u32>;
        Looks fn relative_position(cursor: CursorId, order: OrderId, row: &Row) -> f64;
        Moves fn go_to_fraction(cursor: CursorId, order: OrderId, fraction: f64, row: &mut Row) -> ();
        Looks fn key_of(cursor: CursorId, order: OrderId, row: &Row) -> Vec<u8>;
        Looks fn leading_key(
            cursor: CursorId, order: OrderId, record: &[u8], given: &[GivenField], reach: Reach
        ) -> Vec<u8>;
        Looks fn has_key(cursor: CursorId, order: OrderId, key: SeekKey<'_>) -> bool;
    } by {}

    impl Statements {
        Looks fn prepare(text: &str) -> Prepared;
        Stores fn execute_prepared(id: PreparedId, parameters: &[Value], options: &StatementOptions) -> Outcome;
        Looks fn verify(text: &str, options: &StatementOptions) -> ();
    } by {
        fn close_prepared(id: PreparedId) = close_prepared_later;
        fn last_auto_inc() -> u32 = last_auto_inc;
        fn set_trigger_options(date_format: &[u8], epoch: u16, shows_deleted: bool) = set_trigger_options_later;
    } and {
        fn rollback_count(&self) -> u64 {
            match self {
                Self::Local(session) => session.rollback_count(),
                Self::Remote(session) => session.state.rollback_count,
            }
        }
    }

    impl Results {
        Looks fn read_result_memo(id: ResultId, reference: MemoRef) -> Vec<u8>;
        Looks fn keep_rows(layout: &Layout, rows: &[Vec<Value>]) -> StaticCursor;
    } by {
        fn read_result(id: ResultId, number: u32, record: &mut Vec<u8>) -> Result<()> = read_result_cached;
        fn close_result(id: ResultId) = close_result_later;
    }

    impl Files {
        Looks fn resolve(name: &str) -> PathBuf;
        Looks fn file_exists(name: &str) -> bool;
        Looks fn find_files(mask: &str) -> Vec<String>;
        Stores fn delete_table(path: &Path, index_files: &[PathBuf]) -> ();
        Stores fn delete_file(path: &Path) -> ();
    } by {}

    impl Dictionaries {
        Stores fn dictionary_call(call: DictionaryCall) -> Reply;
    } by {}

    beneath {
        Looks fn facts() -> Facts;
        Looks fn local_time_us() -> i64;
        Stores fn become_new_dictionary(name: &str, description: &str) -> Facts;
        Moves fn go(cursor: CursorId, order: Option<OrderId>, to: Move, row: &mut Row) -> ();
        Moves fn skip_ahead(cursor: CursorId, order: Option<OrderId>, step: i32, count: u16, row: &mut Row) -> PackedRows;
        Writes fn write_received(cursor: CursorId, row: &mut Row, memos: &[MemoEdit]) -> ();
        Changes fn close_table(cursor: CursorId) -> ();
        Changes fn rollback() -> ();
        Looks fn read_results(id: ResultId, number: u32, step: i32, count: u16) -> Vec<Vec<u8>>;
        Waits fn show_deleted(cursor: CursorId, shows_deleted: bool) -> ();
        Waits fn keep_trigger_options(date_format: &[u8], epoch: u16, shows_deleted: bool) -> ();
        Waits fn drop_prepared(id: PreparedId) -> ();
        Waits fn drop_result(id: ResultId) -> ();
    }
}

/// Performs the calls of a request in turn, and leaves the reply to the last in `reply`.
pub fn answer(session: &mut Session, calls: &[u8], spelling: &dyn Spelling, reply: &mut Vec<u8>) -> Result<()> {
    let mut input = Input::new(calls);
    loop {
        reply.clear();
        perform(session, &mut input, &mut Output { bytes: reply, spelling: Some(spelling) })?;
        if input.is_empty() {
            return Ok(());
        }
    }
}

/// Every reply starts so, and the client never has to ask.
fn put_state(session: &mut Session, failure: Option<crate::error::Error>, out: &mut Output) {
    ((session.transaction_depth(), session.rollback_count()), (session.last_auto_inc(), failure)).put(out);
}
