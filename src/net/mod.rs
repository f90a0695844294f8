//! Sessions and the replication stream over TCP and TLS, the server and the daemon.
//!
//! Threads here wait only through `os`, so that a simulator can run them one at a time.

mod client;
mod context;
mod daemon;
mod frame;
mod messages;
mod remote;
mod server;
mod stop;
mod supervisor;
#[cfg(test)]
mod tests;
mod tls;
mod wire;

pub use client::{connector, connector_with};
pub use context::Report;
pub use daemon::Daemon;
pub use frame::TLS_FIRST_BYTE;
pub use remote::{AnySession, RemoteSession};
pub use server::{Insider, Throttle, origin};
pub use tls::{Identity as TlsIdentity, client as tls_client, describe as tls_failure, fingerprint};
