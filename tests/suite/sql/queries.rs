//! Queries and their plans.
