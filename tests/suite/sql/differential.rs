//! Generated queries, held against SQLite.
