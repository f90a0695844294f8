//! Deuce: a drop-in Advantage Client Engine with replication built in.
//!
//! The modules are layers, listed from the bottom. Each uses only those before it.

pub mod codes;
pub mod error;

#[allow(unsafe_code)]
pub mod os;

pub mod value;

pub mod format;

pub mod expr;

pub mod storage;

pub mod dictionary;

pub mod replication;

pub mod sql;

pub mod session;

pub mod net;

#[allow(unsafe_code)]
pub mod abi;
