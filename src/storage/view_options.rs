//! The plain data of filters, scopes and counts.

use std::sync::Arc;

use crate::error::Result;
use crate::expr::{Dialect, Filter, Optimization};
use crate::format::Layout;

/// A filter as a program wrote it.
#[derive(Clone, Debug)]
pub struct Condition {
    pub text: String,
    pub dialect: Dialect,
}

impl Condition {
    pub fn compile(&self, layout: &Arc<Layout>) -> Result<Filter> {
        Filter::compile_in(&self.dialect, &self.text, layout)
    }
}

/// Whose writes move a record into an optimised filter, or out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AofKind {
    /// Anyone's.
    Dynamic,
    /// Anyone's. Unless indexes serve all of the filter, a record that is added by hand must pass it too.
    Lazy,
    /// Those through this cursor.
    Keyset,
    Fixed,
}

#[derive(Clone, Copy, Debug)]
pub enum AofChange<'a> {
    /// One that is not active hides nothing.
    Activate(bool),
    /// Of these records. It makes the filter a fixed one.
    Customize(&'a [u32], Customization),
}

#[derive(Clone, Copy, Debug)]
pub enum Customization {
    Add,
    Remove,
    Toggle,
}

pub struct AofReport {
    pub level: Optimization,
    /// The part of the filter that no index serves.
    pub rest: String,
}

/// In the order's own direction: the top of a descending one is its highest key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeEnd {
    Top,
    Bottom,
}

/// What leaves a record out of a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Respect {
    Nothing,
    Scopes,
    /// And scopes.
    Filters,
}
