//! The console of `deuce serve`, over loopback.

mod api;
mod blocking;
mod browser;
pub mod client;
mod consent;
mod guards;
mod metrics;
mod rights;
mod sites;

const OFFICE: &str = "office/sales.add";
const BRANCH: &str = "branch/sales.add";
const NORTH: &str = "/api/subscriptions/north";
