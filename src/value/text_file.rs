//! Text files, in the encodings in which editors save them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::CodePage;

/// The text of a file in UTF-8 or UTF-16, with or without a byte order mark, or else in the code page `ansi`.
pub fn decode_text(bytes: &[u8], ansi: CodePage) -> String {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or(match bytes {
        [0, ..] => (UTF_16BE, 0),
        [_, 0, ..] => (UTF_16LE, 0),
        _ => (UTF_8, 0),
    });
    let bytes = &bytes[mark_length..];
    match encoding.decode_without_bom_handling(bytes) {
        (_, true) if encoding == UTF_8 => ansi.decode(bytes).into_owned(),
        (text, _) => text.into_owned(),
    }
}
