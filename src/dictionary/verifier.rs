//! Password verifiers, and both halves of the SCRAM-SHA-256 proof (RFC 5802, RFC 7677).
//!
//! A `transcript` is the RFC's AuthMessage: bytes that both ends agree on, with a fresh nonce from each.

use std::num::NonZeroU32;

use ring::{digest, hmac, pbkdf2};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::codes::{AE_CRYPTO_ERROR, AE_INVALID_DICTIONARY_FILE, AE_INVALID_PASSWORD, DEUCE_LOGIN_FAILED};
use crate::error::{Error, Result};
use crate::fail;
use crate::os::Os;

/// Of new verifiers. Each login with a password pays for them.
pub const ITERATIONS: u32 = 50_000;
/// Fewer would make a proof cheap to guess from, and more would let a peer keep us busy.
const ITERATIONS_ALLOWED: std::ops::RangeInclusive<u32> = 4096..=2_000_000;
/// For the simulator's many logins. A release build neither asks for it nor accepts it.
#[cfg(debug_assertions)]
pub const SIMULATED_ITERATIONS: u32 = 2;
pub const SALT_LENGTH: usize = 16;
pub const PASSWORD_LIMIT_BYTES: usize = 1024;
const SCHEME: &str = "SCRAM-SHA-256";

/// What the server keeps. It can check a password or a proof, but cannot make one.
#[derive(Clone)]
pub struct Verifier {
    pub salt: Vec<u8>,
    pub iterations: u32,
    pub stored_key: [u8; 32],
    pub server_key: [u8; 32],
    pub is_blank: bool,
}

impl Verifier {
    pub fn new(os: &dyn Os, password: &str) -> Result<Self> {
        check_password(password)?;
        let salt: [u8; SALT_LENGTH] = random_bytes(os)?;
        Self::derive(password, &salt, ITERATIONS)
    }

    pub fn derive(password: &str, salt: &[u8], iterations: u32) -> Result<Self> {
        let (client_key, server_key) = keys(password, salt, iterations)?;
        let stored_key = hash(&*client_key);
        Ok(Self { salt: salt.to_vec(), iterations, stored_key, server_key, is_blank: password.is_empty() })
    }

    pub fn accepts(&self, password: &str) -> bool {
        Self::derive(password, &self.salt, self.iterations)
            .is_ok_and(|given| same_secret(&given.stored_key, &self.stored_key))
    }

    /// The server's half: when the client's proof is right, the signature to send back.
    pub fn check_proof(&self, transcript: &[u8], proof: &[u8]) -> Option<[u8; 32]> {
        let client_key = Zeroizing::new(xor(proof.try_into().ok()?, &sign(&self.stored_key, transcript)));
        same_secret(&hash(&*client_key), &self.stored_key).then(|| sign(&self.server_key, transcript))
    }

    pub fn to_stored(&self) -> String {
        let [salt, stored_key, server_key] = [&self.salt[..], &self.stored_key, &self.server_key].map(hex::encode);
        format!("{SCHEME}:{}:{salt}:{stored_key}:{server_key}", self.iterations)
    }

    /// A blank password is never stored as a verifier.
    pub(super) fn from_stored(stored: &str) -> Result<Self> {
        let parse = || {
            let [SCHEME, iterations, salt, stored_key, server_key] = stored.split(':').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Self {
                salt: hex::decode(salt).ok()?,
                iterations: iterations.parse().ok()?,
                stored_key: hex::FromHex::from_hex(stored_key).ok()?,
                server_key: hex::FromHex::from_hex(server_key).ok()?,
                is_blank: false,
            })
        };
        parse().ok_or_else(|| Error::new(AE_INVALID_DICTIONARY_FILE, "the user's password verifier is damaged"))
    }
}

/// The client's half.
pub struct ClientProof {
    /// To send to the server.
    pub proof: [u8; 32],
    server_signature: [u8; 32],
}

impl ClientProof {
    /// `salt` and `iterations` come from the server's challenge.
    pub fn new(password: &str, salt: &[u8], iterations: u32, transcript: &[u8]) -> Result<Self> {
        let (client_key, server_key) = keys(password, salt, iterations)?;
        let proof = xor(&client_key, &sign(&hash(&*client_key), transcript));
        Ok(Self { proof, server_signature: sign(&server_key, transcript) })
    }

    /// Whether the server's answer shows that it holds this user's verifier.
    pub fn accepts_server(&self, signature: &[u8]) -> bool {
        same_secret(&self.server_signature, signature)
    }
}

pub fn check_password(password: &str) -> Result<()> {
    if password.len() > PASSWORD_LIMIT_BYTES || password.contains('\0') {
        fail!(AE_INVALID_PASSWORD, "a password may have up to {PASSWORD_LIMIT_BYTES} bytes, none of them NUL");
    }
    Ok(())
}

/// Bytes fit for a salt, a nonce or a key.
pub fn random_bytes<const LENGTH: usize>(os: &dyn Os) -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    os.fill_random(&mut bytes)
        .map_err(|cause| Error::new(AE_CRYPTO_ERROR, format!("the system gave no random bytes: {cause}")))?;
    Ok(bytes)
}

pub(super) fn same_secret(one: &[u8], other: &[u8]) -> bool {
    one.ct_eq(other).into()
}

/// The client's key and the server's.
fn keys(password: &str, salt: &[u8], iterations: u32) -> Result<(Zeroizing<[u8; 32]>, [u8; 32])> {
    let is_allowed = ITERATIONS_ALLOWED.contains(&iterations);
    #[cfg(debug_assertions)]
    let is_allowed = is_allowed || iterations == SIMULATED_ITERATIONS;
    let Some(rounds) = NonZeroU32::new(iterations).filter(|_| is_allowed) else {
        fail!(DEUCE_LOGIN_FAILED, "the login asks for {iterations} iterations; {ITERATIONS_ALLOWED:?} are allowed");
    };
    let mut salted = Zeroizing::new([0; 32]);
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, rounds, salt, password.as_bytes(), &mut *salted);
    Ok((Zeroizing::new(sign(&salted, b"Client Key")), sign(&salted, b"Server Key")))
}

fn sign(key: &[u8; 32], message: &[u8]) -> [u8; 32] {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message);
    std::array::from_fn(|index| tag.as_ref()[index])
}

fn hash(bytes: &[u8]) -> [u8; 32] {
    let digest = digest::digest(&digest::SHA256, bytes);
    std::array::from_fn(|index| digest.as_ref()[index])
}

fn xor(one: &[u8; 32], other: &[u8; 32]) -> [u8; 32] {
    std::array::from_fn(|index| one[index] ^ other[index])
}
