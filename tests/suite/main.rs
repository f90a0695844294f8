//! Tests of the built library and program. They share one binary, because linking is slow.

pub mod support;

mod access;
mod backup;
mod c_programs;
mod changes;
mod commands;
mod console;
mod corpus;
mod costs;
mod crashes;
mod examples;
mod exports;
mod expressions;
mod layering;
mod limits;
mod manual;
mod migration;
mod modes;
mod openads_dictionary;
mod packages;
mod remote;
mod repair;
#[cfg(all(unix, debug_assertions))]
mod simulation;
pub mod sql;
mod targets;
