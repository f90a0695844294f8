//! Reports on connections, tables and locks.
