//! Catalog, capture, queue and apply.

pub mod catalog;
