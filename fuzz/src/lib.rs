//! What the fuzz targets share. Each gives the real engine one damaged input, on a machine that exists only in
//! memory, so no path or address in an input can reach a real file or socket.

pub mod conversation;
pub mod exercise;
#[path = "../../src/net/frame.rs"]
pub mod frame;
pub mod machine;
#[path = "../../src/net/messages.rs"]
pub mod messages;
pub mod sample;

use std::fs;
use std::path::Path;

// The two modules above are private to the engine, and look for these in the root of their crate.
pub use ace::{codes, error, fail, os};

/// Starts a target's corpus. It runs before the fuzzer reads that folder.
pub fn plant(target: &str, seeds: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// Makes a checksum right, so that it hides no parser. A zero is left, so that wrong checksums are tried too.
pub fn reseal(bytes: &mut [u8], at: usize, crc: u32) {
    if bytes[at..at + 4] != [0; 4] {
        bytes[at..at + 4].copy_from_slice(&crc.to_le_bytes());
    }
}

/// A little-endian number.
pub fn number_at(bytes: &[u8], at: usize, width: usize) -> Option<usize> {
    Some(bytes.get(at..at + width)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
}

/// Inputs of several parts have this between them, so that a part can grow without a length to keep in step.
pub const SEPARATOR: &[u8] = b"\xF5|\xF5|";

pub fn parts(input: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = Some(input);
    std::iter::from_fn(move || {
        let bytes = rest?;
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        rest = end.map(|end| &bytes[end + SEPARATOR.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    })
}
