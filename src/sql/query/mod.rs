//! Binds, plans and runs expressions and queries.
