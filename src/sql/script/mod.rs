//! Runs scripts, stored procedures and user functions.
