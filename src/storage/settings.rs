//! What an installation may choose.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use zeroize::Zeroizing;

use crate::value::CodePage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On the disk before the call returns.
    Full,
    /// With the system before the call returns, so it survives the process but not a power cut.
    Normal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueFailure {
    /// The write stands, and the gap is counted and marked.
    Mark,
    Fail,
}

/// Where the keys of encrypted queues come from. They are read only when needed, so a fault stops nothing else.
#[derive(Clone, PartialEq, Eq)]
pub enum QueueKeys {
    None,
    File(PathBuf),
    Text(Zeroizing<String>),
}

impl fmt::Debug for QueueKeys {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => formatter.write_str("None"),
            Self::File(path) => write!(formatter, "File({path:?})"),
            Self::Text(_) => formatter.write_str("Text"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// When unset: full for transactions and published tables, normal for other writes.
    pub durability: Option<Durability>,
    pub on_queue_failure: QueueFailure,
    /// Forces share mode on or off. When unset, the folder and its location decide.
    pub share_mode: Option<bool>,
    /// Programs other than Deuce may have free DBF tables open, so their locks are taken and no record is cached.
    pub foreign_writers: bool,
    /// For each connection.
    pub cache_bytes: usize,
    /// For the sorts and hashes of one query.
    pub sql_memory_bytes: usize,
    pub ansi: CodePage,
    pub oem: CodePage,
    /// Delivered entries are kept until they are this old, or exceed `retention_bytes`.
    pub retention: Duration,
    pub retention_bytes: u64,
    pub queue_segment_bytes: u64,
    /// A subscription that holds back more of the queue than this is stopped.
    pub queue_cap_bytes: Option<u64>,
    pub queue_keys: QueueKeys,
    /// The journal is checkpointed once it holds this much.
    pub checkpoint_bytes: u64,
    /// The error log is rotated at this size.
    pub error_log_bytes: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            durability: None,
            on_queue_failure: QueueFailure::Mark,
            share_mode: None,
            foreign_writers: true,
            cache_bytes: if cfg!(target_pointer_width = "64") { 32 << 20 } else { 8 << 20 },
            sql_memory_bytes: if cfg!(target_pointer_width = "64") { 64 << 20 } else { 16 << 20 },
            ansi: CodePage::WESTERN,
            oem: CodePage::OEM_US,
            retention: Duration::from_secs(24 * 3600),
            retention_bytes: 1 << 30,
            queue_segment_bytes: 8 << 20,
            queue_cap_bytes: None,
            queue_keys: QueueKeys::None,
            checkpoint_bytes: 16 << 20,
            error_log_bytes: 1 << 20,
        }
    }
}
