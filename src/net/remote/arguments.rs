//! The arguments of operations: how a client sends each, and how the server holds, checks and lends it.

use std::path::{Path, PathBuf};

use super::codec::{Input, Output, Pack, malformed};
use crate::codes::{AE_INVALID_TABLE_HANDLE, AE_INVALID_VALUE};
use crate::error::{Error, Result};
use crate::expr::{GivenField, Reach, Surroundings};
use crate::fail;
use crate::format::adm::MemoRef;
use crate::format::{FieldLists, Layout};
use crate::session::{DictionaryCall, Files, NewTable, PreparedId, ResultId, Session, StatementOptions};
use crate::sql::Host;
use crate::storage::{
    AofChange, AofKind, Condition, CursorId, Customization, MemoEdit, Move, OpenOptions, OrderDefinition, OrderId,
    Respect, Rework, Row, ScopeEnd, SeekKey, SeekMode,
};
use crate::value::Value;

const MEMO_LIMIT_BYTES: u32 = 256 << 20;

/// The server's view of one call while its arguments are checked, from left to right.
pub struct Checker<'s> {
    pub session: &'s mut Session,
    pub cursor: Option<CursorId>,
}

pub trait Argument<'a>: Sized {
    type Held: Pack;

    fn send(&self, out: &mut Output);
    fn lend(held: &'a mut Self::Held) -> Self;

    /// A failure fails the call, and the connection goes on.
    fn check(_: &mut Self::Held, _: &mut Checker) -> Result<()> {
        Ok(())
    }

    /// For one that the call may change, whether or not it succeeds.
    fn send_back(_: &Self::Held, _: &mut Output) {}

    fn take_back(self, _: &mut Input) -> Result<()> {
        Ok(())
    }

    fn cursor(&self) -> Option<CursorId> {
        None
    }
}

/// Those that need no check beyond their own form: `value` ones, `&reference` ones and `&[slice]` ones.
macro_rules! plain {
    ($($value:ty),*; $($reference:ty),*; $($item:ty),*) => {
        $(plain!($value, $value, |own, out| own.put(out), |held| *held);)*
        $(plain!(&'a $reference, $reference, |own, out| (*own).put(out), |held| held);)*
        $(plain!(&'a [$item], Vec<$item>, |own, out| <$item>::put_all(own, out), |held| held);)*
    };
    ($kind:ty, $held_kind:ty, |$own:ident, $out:ident| $send:expr, |$held:ident| $lend:expr $(, $more:item)*) => {
        impl<'a> Argument<'a> for $kind {
            type Held = $held_kind;

            fn send(&self, $out: &mut Output) {
                let $own = self;
                $send
            }

            fn lend($held: &'a mut Self::Held) -> Self {
                $lend
            }

            $($more)*
        }
    };
}

plain! {
    bool, u16, u32, i32, usize, f64, OrderId, Option<OrderId>, PreparedId, ResultId, OpenOptions, Move, SeekMode,
    ScopeEnd, Respect, Reach;
    NewTable, Rework, FieldLists, OrderDefinition, StatementOptions, Layout;
    u8, u32, MemoEdit, GivenField, Value, Vec<Value>
}

plain!(&'a str, String, |own, out| u8::put_all(own.as_bytes(), out), |held| held);

plain!(
    DictionaryCall,
    Option<DictionaryCall>,
    |own, out| {
        true.put(out);
        own.put(out)
    },
    |held| held.take().expect("the check has seen it"),
    fn check(held: &mut Self::Held, _: &mut Checker) -> Result<()> {
        held.as_ref().map(drop).ok_or_else(|| malformed("the call is missing"))
    }
);

plain!(
    CursorId,
    CursorId,
    |own, out| own.put(out),
    |held| *held,
    fn check(held: &mut Self::Held, checker: &mut Checker) -> Result<()> {
        checker.cursor = Some(*held);
        Ok(())
    },
    fn cursor(&self) -> Option<CursorId> {
        Some(*self)
    }
);

impl Checker<'_> {
    fn row(&mut self, row: &mut Row, is_current: bool) -> Result<()> {
        let cursor = self.cursor.ok_or_else(|| Error::new(AE_INVALID_TABLE_HANDLE, "the record has no table"))?;
        Host::locate(self.session, cursor).and_then(|at| at.database.receive_row(at.id, row, is_current))
    }

    fn condition(&self, condition: &mut Condition) {
        condition.dialect.surroundings = Some(Surroundings(Host::os(self.session).clone()));
    }

    fn path(&mut self, path: &mut PathBuf) -> Result<()> {
        self.session.resolve(&path.to_string_lossy()).map(|found| *path = found)
    }
}

plain!(
    &'a Row,
    Row,
    |own, out| (*own).put(out),
    |held| held,
    fn check(held: &mut Row, checker: &mut Checker) -> Result<()> {
        checker.row(held, false)
    }
);

plain!(
    &'a mut Row,
    Row,
    |own, out| (**own).put(out),
    |held| held,
    fn check(held: &mut Row, checker: &mut Checker) -> Result<()> {
        checker.row(held, true)
    },
    fn send_back(held: &Row, out: &mut Output) {
        held.put(out);
    },
    fn take_back(self, input: &mut Input) -> Result<()> {
        let row = Row::take(input)?;
        if row.record.len() != self.record.len() {
            return Err(malformed("a record has the wrong length"));
        }
        *self = row;
        Ok(())
    }
);

plain!(
    MemoRef,
    MemoRef,
    |own, out| own.put(out),
    |held| *held,
    fn check(held: &mut MemoRef, _: &mut Checker) -> Result<()> {
        if !held.is_null() && (held.block == 0 || held.stored_length > MEMO_LIMIT_BYTES) {
            fail!(AE_INVALID_VALUE, "the cursor has no such memo");
        }
        Ok(())
    }
);

plain!(
    &'a Path,
    PathBuf,
    |own, out| own.to_path_buf().put(out),
    |held| held,
    fn check(held: &mut PathBuf, checker: &mut Checker) -> Result<()> {
        checker.path(held)
    }
);

plain!(
    &'a [PathBuf],
    Vec<PathBuf>,
    |own, out| PathBuf::put_all(own, out),
    |held| held,
    fn check(held: &mut Self::Held, checker: &mut Checker) -> Result<()> {
        held.iter_mut().try_for_each(|path| checker.path(path))
    }
);

plain!(
    &'a Condition,
    Condition,
    |own, out| (*own).put(out),
    |held| held,
    fn check(held: &mut Condition, checker: &mut Checker) -> Result<()> {
        checker.condition(held);
        Ok(())
    }
);

plain!(
    (&'a Condition, AofKind),
    (Condition, AofKind),
    |own, out| (own.0.clone(), own.1).put(out),
    |held| (&held.0, held.1),
    fn check(held: &mut Self::Held, checker: &mut Checker) -> Result<()> {
        checker.condition(&mut held.0);
        Ok(())
    }
);

plain!(
    SeekKey<'a>,
    (Option<Vec<u8>>, Vec<Value>),
    |own, out| match own {
        SeekKey::Raw(bytes) => (Some(bytes.to_vec()), Vec::<Value>::new()).put(out),
        SeekKey::Values(values) => (None::<Vec<u8>>, values.to_vec()).put(out),
    },
    |held| held.0.as_deref().map_or(SeekKey::Values(&held.1), SeekKey::Raw)
);

plain!(
    AofChange<'a>,
    (bool, Option<(Vec<u32>, Customization)>),
    |own, out| match *own {
        AofChange::Activate(is_active) => (is_active, None),
        AofChange::Customize(records, how) => (false, Some((records.to_vec(), how))),
    }
    .put(out),
    |held| held.1.as_ref().map_or(AofChange::Activate(held.0), |(records, how)| AofChange::Customize(records, *how))
);

macro_rules! optional {
    ($($kind:ty),*) => {$(
        plain!(
            Option<$kind>,
            Option<<$kind as Argument<'a>>::Held>,
            |own, out| {
                own.is_some().put(out);
                own.iter().for_each(|inner| inner.send(out))
            },
            |held| held.as_mut().map(<$kind>::lend),
            fn check(held: &mut Self::Held, checker: &mut Checker) -> Result<()> {
                held.iter_mut().try_for_each(|inner| <$kind>::check(inner, checker))
            }
        );
    )*};
}

optional!(&'a Condition, (&'a Condition, AofKind), SeekKey<'a>);
