//! The replication stream over TCP and TLS, the server and the daemon.
