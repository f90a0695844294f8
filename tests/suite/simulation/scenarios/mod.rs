//! Each scenario is a director: a function that sets sites up, strikes them, heals them and checks them.

mod definitions;
mod lone_site;
mod many_way;
mod one_way;
mod relations;
pub mod repairs;
mod triggers;

/// A seed picks among these.
pub const ALL: &[fn()] =
    &[one_way::run, repairs::run, many_way::run, relations::run, lone_site::run, definitions::run, triggers::run];
