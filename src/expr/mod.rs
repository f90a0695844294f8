//! xBase expressions for index keys and filters, compiled once.
