//! Changes, definitions, scripts and triggers.
