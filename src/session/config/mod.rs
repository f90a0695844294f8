//! Configuration: `ads.ini` for the engine's settings, and `deuce.ini` for the daemon and its server.

mod client;
mod daemon;
mod environment;
mod ini;
mod server;
mod servers;
mod settings;
#[cfg(test)]
mod tests;

pub use client::ClientConfig;
pub use daemon::{ConsoleConfig, DaemonConfig, Passwords};
pub use environment::Environment;
pub use server::{ListenAddress, Network, ServerConfig};
pub use servers::{Destination, PLACE_LIMIT};
pub use settings::{load_settings, load_settings_in};
