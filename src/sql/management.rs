//! What the management calls and procedures report: a server's connections, or those of one process.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The vendor's `ADS_MGMT_*_LOCK`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LockKind {
    None = 1,
    Record = 2,
    File = 3,
}

/// As far as the one who asks may see.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Activity {
    /// The vendor's `ADS_MGMT_*_SERVER`.
    pub server_type: u16,
    pub version: String,
    pub ansi_code_page: u16,
    pub oem_code_page: u16,
    pub error_log_kb: u32,
    pub totals: Totals,
    pub connections: Vec<Connected>,
}

/// Since a server started. A process without one counts none of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub up_seconds: u64,
    pub requests: u64,
    pub most_connections: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Connected {
    /// Never 0. It comes round again after 65,535 connections.
    pub number: u16,
    /// The vendor has the name of the client's computer here. We know its IP address.
    pub name: String,
    /// With the port.
    pub address: String,
    pub dictionary_user: String,
    pub application: String,
    /// It is in the middle of a call.
    pub is_busy: bool,
    pub tables: Vec<OpenTable>,
}

/// One opening.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenTable {
    pub path: String,
    /// The vendor's `ADS_MGMT_*_LOCKING`.
    pub locking: u16,
    pub index_files: Vec<String>,
    pub is_locked: bool,
    pub lock_count: u32,
    /// Listed only when the question is about one file.
    pub locked_records: Vec<u32>,
}

/// How many of each are in use.
pub struct InUse {
    pub users: u32,
    pub connections: u32,
    pub work_areas: u32,
    pub tables: u32,
    pub indexes: u32,
    pub locks: u32,
    pub threads: u32,
}

/// Which connections a call is about. With neither a name nor a number, it is all of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Who {
    pub name: String,
    pub number: u16,
}

impl Who {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), number: 0 }
    }

    pub fn includes(&self, connection: &Connected) -> bool {
        match self.name.trim().trim_end_matches('\\') {
            "" => self.number == 0 || self.number == connection.number,
            name => name == "*" || name.eq_ignore_ascii_case(&connection.name) || name == connection.address,
        }
    }
}

/// A part of the activity.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Question {
    pub who: Who,
    /// Only the openings of this table or index file, and those who have one. Empty for all.
    pub file: String,
}

impl Activity {
    fn openings(&self) -> impl Iterator<Item = &OpenTable> {
        self.connections.iter().flat_map(|connection| &connection.tables)
    }

    /// Each once, with its way of locking.
    pub fn tables(&self) -> BTreeMap<&str, u16> {
        self.openings().map(|table| (table.path.as_str(), table.locking)).collect()
    }

    pub fn index_files(&self) -> BTreeSet<&str> {
        self.openings().flat_map(|table| &table.index_files).map(String::as_str).collect()
    }

    /// A locked table shows as record 0 alone.
    pub fn locked_records(&self) -> BTreeSet<u32> {
        match self.openings().any(|table| table.is_locked) {
            true => BTreeSet::from([0]),
            false => self.openings().flat_map(|table| table.locked_records.iter().copied()).collect(),
        }
    }

    pub fn lock_owner(&self, record: u32) -> (LockKind, Option<&Connected>) {
        let owner = |has: &dyn Fn(&OpenTable) -> bool| self.connections.iter().find(|own| own.tables.iter().any(has));
        match (owner(&|table| table.is_locked), owner(&|table| table.locked_records.contains(&record))) {
            (Some(owner), _) => (LockKind::File, Some(owner)),
            (_, Some(owner)) => (LockKind::Record, Some(owner)),
            _ => (LockKind::None, None),
        }
    }

    pub fn busy(&self) -> impl Iterator<Item = &Connected> {
        self.connections.iter().filter(|connection| connection.is_busy)
    }

    pub fn in_use(&self) -> InUse {
        let computers: BTreeSet<_> = self.connections.iter().map(|connection| &connection.name).collect();
        InUse {
            users: computers.len() as u32,
            connections: self.connections.len() as u32,
            work_areas: self.openings().count() as u32,
            tables: self.tables().len() as u32,
            indexes: self.index_files().len() as u32,
            locks: self.openings().map(|table| table.lock_count + u32::from(table.is_locked)).sum(),
            threads: self.busy().count() as u32,
        }
    }
}

impl Totals {
    /// Days, hours, minutes and seconds.
    pub fn up_time(&self) -> [u16; 4] {
        let seconds = self.up_seconds;
        [seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60].map(|part| part as u16)
    }
}
