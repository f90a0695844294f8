//! ChaCha20-Poly1305 over the pieces of one file. A sealed piece is its nonce, its text and its tag.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use super::keys::Key;
use crate::codes::AE_CRYPTO_ERROR;
use crate::dictionary::verifier::random_bytes;
use crate::error::{Error, Result};
use crate::os::Os;

const TAG_BYTES: usize = 16;
pub const SEAL_BYTES: usize = NONCE_LEN + TAG_BYTES;

pub struct Cipher {
    key: LessSafeKey,
    /// Counts on from a random start. Nothing in the file can serve, since a failed commit's place is used again.
    nonce: u128,
}

fn failed(_: ring::error::Unspecified) -> Error {
    Error::new(AE_CRYPTO_ERROR, "the queue cannot be encrypted")
}

impl Cipher {
    /// Each kind of file, and each `salt` in it, has a key of its own.
    pub fn new(os: &dyn Os, key: &Key, kind: &str, salt: u64) -> Result<Self> {
        let context = [kind.as_bytes(), &salt.to_le_bytes()];
        let derived = UnboundKey::from(key.secret.expand(&context, &CHACHA20_POLY1305).map_err(failed)?);
        Ok(Self { key: LessSafeKey::new(derived), nonce: u128::from_le_bytes(random_bytes(os)?) })
    }

    /// Comes before each commit, so that a process that forked does not count on as its parent does.
    pub fn reseed(&mut self, os: &dyn Os) -> Result<()> {
        random_bytes(os).map(|bytes| self.nonce = u128::from_le_bytes(bytes))
    }

    /// `context` is not stored, and must be the same at opening.
    pub fn seal(&mut self, context: &[u8], piece: &mut Vec<u8>) -> Result<()> {
        self.nonce = self.nonce.wrapping_add(1);
        let nonce = Nonce::try_assume_unique_for_key(&self.nonce.to_le_bytes()[..NONCE_LEN]).map_err(failed)?;
        let stored = *nonce.as_ref();
        self.key.seal_in_place_append_tag(nonce, Aad::from(context), piece).map_err(failed)?;
        piece.splice(..0, stored);
        Ok(())
    }

    /// `None` if the piece or its context was altered.
    pub fn open(&self, context: &[u8], piece: &mut Vec<u8>) -> Option<()> {
        let nonce = Nonce::assume_unique_for_key(*piece.first_chunk()?);
        let length = self.key.open_within(nonce, Aad::from(context), piece, NONCE_LEN..).ok()?.len();
        piece.truncate(length);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::RealOs;
    use crate::storage::QueueKeys;

    #[test]
    fn a_piece_opens_only_unaltered_and_in_its_place() {
        let os = &*RealOs::shared();
        let key = Key::first(os, &QueueKeys::Text("5a".repeat(32).into())).unwrap();
        let cipher = |kind, salt| Cipher::new(os, &key, kind, salt).unwrap();
        let mut writer = cipher("segment", 1);
        let [sealed, again] = [b"row".to_vec(), b"row".to_vec()].map(|mut piece| {
            writer.seal(b"here", &mut piece).unwrap();
            piece
        });
        assert!(sealed.len() == 3 + SEAL_BYTES && sealed[NONCE_LEN..] != again[NONCE_LEN..]);
        let open =
            |cipher: Cipher, context: &[u8], mut piece: Vec<u8>| cipher.open(context, &mut piece).map(|()| piece);
        assert_eq!(open(cipher("segment", 1), b"here", sealed.clone()), Some(b"row".to_vec()));
        for (kind, salt, context) in [("segment", 2, b"here"), ("skipped", 1, b"here"), ("segment", 1, b"else")] {
            assert_eq!(open(cipher(kind, salt), context, sealed.clone()), None);
        }
        for at in 0..sealed.len() {
            let mut altered = sealed.clone();
            altered[at] ^= 1;
            assert_eq!(open(cipher("segment", 1), b"here", altered), None);
            assert_eq!(open(cipher("segment", 1), b"here", sealed[..at].to_vec()), None);
        }
    }
}
