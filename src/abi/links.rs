//! Links to other dictionaries.
