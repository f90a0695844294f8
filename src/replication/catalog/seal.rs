//! The passwords of subscriptions and links, sealed with a key that only the dictionary's owner can read.
//!
//! `<stem>.key` holds a signature, a format version and a ChaCha20-Poly1305 key. A sealed password is
//! its nonce, text and tag in hexadecimal. It opens only for the subscription, or the link's user and path, that it was sealed for.

use std::fmt;
use std::path::Path;

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

use super::Subscription;
use crate::codes::{AE_CRYPTO_ERROR, DEUCE_NO_SUCH_FILE};
use crate::dictionary::Link;
use crate::dictionary::verifier::{check_password, random_bytes};
use crate::error::{Error, Result};
use crate::fail;
use crate::format::fingerprint;
use crate::os::paths::sibling;
use crate::os::{Access, Os, read_file, replace_file};

const SIGNATURE: &[u8] = b"DeuceKey";
const VERSION: [u8; 4] = 1u32.to_le_bytes();
const KEY_LENGTH: usize = 32;
const FILE_LIMIT_BYTES: u64 = 64 << 10;

/// A password that debugging output does not show.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Secret(pub Zeroizing<String>);

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Secret")
    }
}

/// The password that a subscription logs in with. No file is read when it has no sealed one.
pub fn password(os: &dyn Os, add_path: &Path, subscription: &Subscription) -> Result<Zeroizing<String>> {
    if subscription.sealed_password.is_empty() {
        return Ok(subscription.trial_password.0.clone());
    }
    let opened = open(os, add_path, subscription.id, &subscription.sealed_password);
    opened.map_err(|error| error.within(format_args!("the password of subscription \"{}\"", subscription.name)))
}

fn owner_of(link: &Link) -> u64 {
    fingerprint(format!("{}\0{}", link.user, link.path).as_bytes())
}

pub fn link_password(os: &dyn Os, add_path: &Path, link: &Link) -> Result<Zeroizing<String>> {
    if link.sealed_password.is_empty() {
        return Ok(Zeroizing::default());
    }
    open(os, add_path, owner_of(link), &link.sealed_password).map_err(|error| error.within("its password"))
}

/// The caller holds the commit lock.
pub fn seal_link_password(os: &dyn Os, add_path: &Path, link: &Link, password: &str) -> Result<String> {
    seal(os, add_path, owner_of(link), password)
}

fn open(os: &dyn Os, add_path: &Path, owner: u64, sealed: &str) -> Result<Zeroizing<String>> {
    let path = sibling(os, add_path, "key");
    let foreign = || Error::new(AE_CRYPTO_ERROR, format!("it was not sealed with {}; set it again", path.display()));
    unseal(&read_key(os, &path)?, owner, sealed).ok_or_else(foreign)
}

fn unseal(key: &LessSafeKey, owner: u64, sealed: &str) -> Option<Zeroizing<String>> {
    let mut sealed = Zeroizing::new(hex::decode(sealed).ok()?);
    let (nonce, rest) = sealed.split_first_chunk_mut()?;
    let owner = Aad::from(owner.to_le_bytes());
    let plain = key.open_in_place(Nonce::assume_unique_for_key(*nonce), owner, rest).ok()?;
    Some(Zeroizing::new(str::from_utf8(plain).ok()?.to_owned()))
}

/// Makes the key file when it is first needed. The caller holds the commit lock, so that only one is made.
pub fn seal(os: &dyn Os, add_path: &Path, owner: u64, password: &str) -> Result<String> {
    check_password(password)?;
    if password.is_empty() {
        return Ok(String::new());
    }
    let path = sibling(os, add_path, "key");
    let key = match read_key(os, &path) {
        Err(error) if error.code == DEUCE_NO_SUCH_FILE => create_key(os, &path)?,
        other => other?,
    };
    let nonce: [u8; NONCE_LEN] = random_bytes(os)?;
    let mut text = Zeroizing::new(password.as_bytes().to_vec());
    let owner = Aad::from(owner.to_le_bytes());
    let tag = key.seal_in_place_separate_tag(Nonce::assume_unique_for_key(nonce), owner, &mut text);
    let tag = tag.map_err(|_| Error::new(AE_CRYPTO_ERROR, "the password cannot be sealed"))?;
    Ok(hex::encode([&nonce, &text[..], tag.as_ref()].concat()))
}

fn create_key(os: &dyn Os, path: &Path) -> Result<LessSafeKey> {
    let key = Zeroizing::new(random_bytes::<KEY_LENGTH>(os)?);
    replace_file(os, path, Access::CreatePrivate, &Zeroizing::new([SIGNATURE, &VERSION, &*key].concat()))?;
    read_key(os, path)
}

fn read_key(os: &dyn Os, path: &Path) -> Result<LessSafeKey> {
    let bytes = Zeroizing::new(read_file(os, path, FILE_LIMIT_BYTES)?);
    let path = path.display();
    let Some((version, key)) = bytes.strip_prefix(SIGNATURE).and_then(<[u8]>::split_first_chunk) else {
        fail!(AE_CRYPTO_ERROR, "{path} is not a Deuce key file; the dictionary needs that name for its own key");
    };
    if *version != VERSION {
        fail!(AE_CRYPTO_ERROR, "{path} is in format {}, which needs a newer Deuce", u32::from_le_bytes(*version));
    }
    let key = UnboundKey::new(&CHACHA20_POLY1305, key);
    key.map(LessSafeKey::new).map_err(|_| Error::new(AE_CRYPTO_ERROR, format!("the key file {path} is damaged")))
}
