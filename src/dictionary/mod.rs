//! The data dictionary: objects, users and their secrets.
