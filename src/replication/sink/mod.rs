//! The planning of changes, for every mode and every target that only stores what it is given.
//!
//! A [`Planner`] takes the stream apart into edits. For many edits at once it fetches the rows that they touch, works
//! out in memory what is left of each, and has the [`Sink`] store that, in one transaction with the position.

mod alteration;
mod batch;
mod edit;
mod inquiry;
mod log;
mod net;
mod planner;
mod record;
mod retention;
mod run;
mod store;
mod tables;
mod target;
mod values;

pub(super) use planner::Planner;
pub(super) use record::Record;
pub use store::{Change, Column, ColumnType, Condition, Role, Row, Sink, StoredColumn, Table, Visitor, Write};
pub use target::SinkTarget;
pub(super) use values::ValueHasher;
