//! Types, operators and functions.
