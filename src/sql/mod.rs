//! SQL statements and the built-in procedures.
