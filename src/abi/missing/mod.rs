//! The exports that are not written yet. A program fails to load when one import is absent, so they exist.
//!
//! To write one, delete its line here. Each keeps its true parameters, because a stdcall callee pops them.

use std::ffi::c_void;

use super::guard::guard;
use super::types::*;
use crate::codes::AE_NOT_IMPLEMENTED;
use crate::fail;

#[inline(never)]
fn refuse(name: &str) -> u32 {
    guard(|| fail!(AE_NOT_IMPLEMENTED, "{name} is not implemented"))
}

macro_rules! missing {
    ($($name:ident($($parameter:ident: $kind:ty),*);)*) => {
        use super::*;
        $(
            #[unsafe(no_mangle)]
            extern "system" fn $name($(_: $kind),*) -> u32 {
                refuse(stringify!($name))
            }
        )*
    };
}

mod connections;
mod dictionary;
mod indexes;
mod links;
mod other;
mod statements;
mod tables;
