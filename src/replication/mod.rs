//! Catalog, capture, queue and apply.
