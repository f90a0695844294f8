//! The operator's tool and daemon host.

fn main() {}
