//! Runs SQL through the exports.
