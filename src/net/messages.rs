//! The frames of a login, and the refusal. They are JSON, so that later versions can add keys.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::frame::Kind;
use crate::codes::{DEUCE_MALFORMED_FRAME, DEUCE_PROTOCOL_MISMATCH};
use crate::error::{Error, Result};
use crate::fail;

pub const VERSION: u32 = 1;
pub const REPLICATION_STREAM: &str = "replication";
/// With the version of its operations.
pub const SESSION_STREAM: &str = "session/1";
const REFUSAL_LIMIT_CHARACTERS: usize = 1000;

pub trait Message: Serialize + DeserializeOwned {
    const KIND: Kind;

    fn encode(&self) -> Vec<u8> {
        // Only a map with keys that are not text can fail, and no message has one.
        serde_json::to_vec(self).unwrap_or_default()
    }

    fn decode(kind: Kind, payload: &[u8]) -> Result<Self> {
        expect(Self::KIND, kind)?;
        serde_json::from_slice(payload)
            .map_err(|cause| Error::new(DEUCE_MALFORMED_FRAME, format!("a {kind:?} frame is malformed: {cause}")))
    }
}

pub fn expect(wanted: Kind, kind: Kind) -> Result<()> {
    if kind != wanted {
        fail!(DEUCE_MALFORMED_FRAME, "a {kind:?} frame came in place of a {wanted:?} frame");
    }
    Ok(())
}

/// What the proof and the server's signature cover: both payloads, with their nonces, as they travelled.
pub fn transcript(greeting: &[u8], challenge: &[u8]) -> Vec<u8> {
    [&(greeting.len() as u32).to_le_bytes(), greeting, challenge].concat()
}

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub version: u32,
    /// What the connection is for.
    pub stream: String,
    /// For a session it may be a folder.
    pub dictionary: String,
    /// Empty for an anonymous login.
    pub user: String,
    #[serde(with = "hex")]
    pub nonce: [u8; 16],
    /// For a session: the starts of the client's paths, each with the name on the server that it stands for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub places: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub program: String,
}

/// All that the greetings of every version have in common.
#[derive(Serialize, Deserialize)]
struct AnyGreeting {
    version: u32,
}

impl Greeting {
    /// Refuses a version or a kind of stream that this server does not have.
    pub fn accept(kind: Kind, payload: &[u8]) -> Result<Self> {
        let version = AnyGreeting::decode(kind, payload)?.version;
        if version != VERSION {
            fail!(DEUCE_PROTOCOL_MISMATCH, "the client speaks protocol version {version}, and the server {VERSION}");
        }
        let greeting = Self::decode(kind, payload)?;
        if greeting.stream != REPLICATION_STREAM && !greeting.is_session() {
            let offered = format!("{REPLICATION_STREAM} and {SESSION_STREAM}");
            fail!(DEUCE_PROTOCOL_MISMATCH, "the server offers only {offered}, not {:?}", greeting.stream);
        }
        Ok(greeting)
    }

    pub fn is_session(&self) -> bool {
        self.stream == SESSION_STREAM
    }

    /// A folder of free tables has no users, and so no challenge.
    pub fn is_for_folder(&self) -> bool {
        self.is_session() && !crate::os::paths::has_extension(self.dictionary.as_ref(), "add")
    }
}

#[derive(Serialize, Deserialize)]
pub struct Challenge {
    #[serde(with = "hex")]
    pub salt: Vec<u8>,
    pub iterations: u32,
    #[serde(with = "hex")]
    pub nonce: [u8; 16],
}

#[derive(Serialize, Deserialize)]
pub struct Proof {
    #[serde(with = "hex")]
    pub proof: [u8; 32],
}

#[derive(Serialize, Deserialize)]
pub struct Welcome {
    #[serde(with = "hex")]
    pub signature: [u8; 32],
}

/// The server's last frame.
#[derive(Serialize, Deserialize)]
pub struct Refusal {
    code: u32,
    message: String,
}

impl Refusal {
    pub fn of(error: &Error) -> Self {
        Self { code: error.code, message: printable(&error.message) }
    }

    /// Only a code in the vendor's range is passed on, so that no peer can make a failure read as success.
    pub fn into_error(self) -> Error {
        let code = if (5000..8000).contains(&self.code) { self.code } else { DEUCE_MALFORMED_FRAME };
        Error::new(code, format!("the server refused: {}", printable(&self.message)))
    }
}

/// Text that a peer had a hand in, fit for one line of a log.
pub fn printable(text: &str) -> String {
    text.chars().take(REFUSAL_LIMIT_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

impl Message for AnyGreeting {
    const KIND: Kind = Kind::Greeting;
}

impl Message for Greeting {
    const KIND: Kind = Kind::Greeting;
}

impl Message for Challenge {
    const KIND: Kind = Kind::Challenge;
}

impl Message for Proof {
    const KIND: Kind = Kind::Proof;
}

impl Message for Welcome {
    const KIND: Kind = Kind::Welcome;
}

impl Message for Refusal {
    const KIND: Kind = Kind::Refusal;
}
