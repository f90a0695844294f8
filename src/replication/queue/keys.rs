//! The keys that an installation gives for its queues. No error shows any part of their text.

use ring::hkdf::{HKDF_SHA256, KeyType, Prk, Salt};
use zeroize::Zeroizing;

use crate::codes::AE_CRYPTO_ERROR;
use crate::error::{Error, Result};
use crate::fail;
use crate::os::{Os, read_file};
use crate::storage::QueueKeys;
use crate::value::{CodePage, decode_text};

const KEY_BYTES: usize = 32;
const KEY_LIMIT: usize = 64;
const FILE_LIMIT_BYTES: u64 = 64 << 10;

/// Names a key without giving it away, or says that there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyId(pub u64);

impl KeyId {
    /// In the ledger, the first writer that has a key replaces this by its own.
    pub const NONE: Self = Self(0);
    /// Only in the ledger: encryption was turned off, and a key does not turn it on.
    pub const OFF: Self = Self(1);

    /// As a file that is written under it has it.
    pub fn in_file(self) -> Self {
        if self == Self::OFF { Self::NONE } else { self }
    }
}

impl std::fmt::Display for KeyId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.in_file() == Self::NONE { formatter.write_str("none") } else { write!(formatter, "{:016x}", self.0) }
    }
}

/// It has no `Debug`.
pub struct Key {
    pub id: KeyId,
    pub(super) secret: Prk,
}

struct IdLength;

impl KeyType for IdLength {
    fn len(&self) -> usize {
        size_of::<u64>()
    }
}

impl Key {
    fn parse(word: &str) -> Option<Self> {
        let mut bytes = Zeroizing::new([0; KEY_BYTES]);
        hex::decode_to_slice(word, &mut *bytes).ok()?;
        let (secret, mut id) = (Salt::new(HKDF_SHA256, b"Deuce queue").extract(&*bytes), [0; 8]);
        secret.expand(&[b"id"], IdLength).and_then(|output| output.fill(&mut id)).ok()?;
        Some(Self { id: KeyId(u64::from_le_bytes(id).max(KeyId::OFF.0 + 1)), secret })
    }

    /// The one that starts encryption.
    pub fn first(os: &dyn Os, source: &QueueKeys) -> Result<Self> {
        read_keys(os, source).map(|mut keys| keys.swap_remove(0))
    }

    /// `None` for an id that stands for no encryption.
    pub fn find(os: &dyn Os, source: &QueueKeys, id: KeyId) -> Result<Option<Self>> {
        if id.in_file() == KeyId::NONE {
            return Ok(None);
        }
        let found = read_keys(os, source).and_then(|keys| match keys.into_iter().find(|key| key.id == id) {
            None => fail!(AE_CRYPTO_ERROR, "it is not in {}", place_of(source)),
            key => Ok(key),
        });
        found.map_err(|error| error.within(format_args!("the queue key {id} is needed")))
    }
}

fn place_of(source: &QueueKeys) -> String {
    match source {
        QueueKeys::File(path) => path.display().to_string(),
        _ => "DEUCE_QUEUE_KEY".to_owned(),
    }
}

/// At least one. The file is read each time, so that running programs find a key that was added to it.
fn read_keys(os: &dyn Os, source: &QueueKeys) -> Result<Vec<Key>> {
    match source {
        QueueKeys::None => fail!(AE_CRYPTO_ERROR, "set queue_key_file in ads.ini, or DEUCE_QUEUE_KEY"),
        QueueKeys::Text(text) => parse_keys(&place_of(source), text),
        QueueKeys::File(path) => {
            let bytes =
                read_file(os, path, FILE_LIMIT_BYTES).map_err(|error| Error::new(AE_CRYPTO_ERROR, error.message));
            parse_keys(&place_of(source), &Zeroizing::new(decode_text(&Zeroizing::new(bytes?), CodePage::WESTERN)))
        }
    }
}

fn parse_keys(place: &str, text: &str) -> Result<Vec<Key>> {
    // Editors, shells and copying from a page leave these around a key.
    let parts_keys = |c: char| c.is_whitespace() || ",;\"'“”‘’\0\x1a\u{200b}\u{feff}".contains(c);
    let lines = text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r'));
    let mut keys = Vec::new();
    for (line, number) in lines.zip(1..) {
        for word in line.split('#').next().unwrap_or_default().split(parts_keys).filter(|word| !word.is_empty()) {
            let Some(key) = Key::parse(word) else {
                let form =
                    "a key is 64 hexadecimal digits, as from `openssl rand -hex 32`, and a comment starts with #";
                fail!(AE_CRYPTO_ERROR, "{place}, line {number}: {form}");
            };
            keys.push(key);
        }
    }
    if !(1..=KEY_LIMIT).contains(&keys.len()) {
        fail!(AE_CRYPTO_ERROR, "{place} has {} keys; it needs 1 to {KEY_LIMIT}", keys.len());
    }
    Ok(keys)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

    fn ids(text: &str) -> Result<Vec<String>> {
        parse_keys("keys", text).map(|keys| keys.iter().map(|key| key.id.to_string()).collect())
    }

    #[test]
    fn a_key_is_read_however_it_was_saved() {
        // From Python's hmac module.
        let id = "4babe84322128d85".to_owned();
        for text in
            [KEY.to_uppercase(), format!("\u{feff}# 2026\r\n\r\n \"{KEY}\" # ours\r\n\x1a"), format!("#\r{KEY};")]
        {
            assert_eq!(ids(&text), Ok(vec![id.clone()]));
        }
        assert_eq!(ids(&format!("{}, {KEY}", "f".repeat(64))).unwrap()[1], id);
    }

    #[test]
    fn a_faulty_key_is_refused_without_being_shown() {
        for text in [&KEY[1..], &format!("{KEY}0"), &KEY.replace('f', "g"), &format!("key = {KEY}")] {
            let message = ids(&format!("# keys\n{text}")).unwrap_err().message;
            assert!(message.contains("line 2") && !message.contains("0405"), "{message}");
        }
        assert!(ids("# none\n").is_err() && ids(&format!("{KEY}\n").repeat(KEY_LIMIT + 1)).is_err());
        assert!(!format!("{:?}", QueueKeys::Text(KEY.to_owned().into())).contains("0405"));
    }
}
