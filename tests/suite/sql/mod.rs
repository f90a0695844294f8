//! SQL through the built library.

mod changes;
mod clients;
mod differential;
mod functions;
mod queries;
pub mod support;
