//! The types of SQL, and the conversions and operators between them.
