//! SQL through the built library.

mod catalog;
mod changes;
mod clients;
mod differential;
mod functions;
mod queries;
pub mod support;
