//! Queries: binding, planning and running them.

mod codes;
mod static_result;

pub use static_result::StaticResult;
mod environment;
mod pending;
pub use environment::{Environment, Source, View};
pub use pending::*;
