//! The calls that report on connections, tables and locks.
//!
//! A server's client sees into the connections to its own dictionary, as far as its rights go, and into those that
//! anyone could have made. Of the rest it sees only where they come from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Reply;
use crate::codes::{AE_INVALID_OPTION, DEUCE_NO_SUCH_CONNECTION, DEUCE_NO_SUCH_FILE};
use crate::dictionary::Securable;
use crate::error::Result;
use crate::fail;
use crate::format::TableFormat;
use crate::os::paths::{has_extension, resolve, resolve_given};
use crate::session::local::file_path;
use crate::session::{Client, Session, TableUsage, Usage};
use crate::sql::Host;
use crate::sql::management::{Activity, Connected, OpenTable, Question, Who};
use crate::storage::ErrorLog;

/// The vendor's numbers.
const LOCAL_SERVER: u16 = 3;
const SERVER: u16 = match (cfg!(windows), cfg!(target_pointer_width = "64")) {
    (true, false) => 2,
    (false, false) => 6,
    (true, true) => 7,
    (false, true) => 8,
};
const PROPRIETARY_LOCKING: u16 = 1;
const CDX_LOCKING: u16 = 2;
const NTX_LOCKING: u16 = 3;
const LOCAL_NAME: &str = "local";

#[derive(Serialize, Deserialize)]
pub enum ManagementCall {
    Ask(Question),
    End(Who),
    /// Writes the connections to the error log.
    Dump,
}

pub type ManagementReply = Box<Activity>;

fn opening(table: &TableUsage, lists_locks: bool) -> OpenTable {
    let name = |path: &PathBuf| path.to_string_lossy().into_owned();
    OpenTable {
        path: name(&table.path),
        locking: match table.compatible_with {
            None => PROPRIETARY_LOCKING,
            Some(TableFormat::Ntx) => NTX_LOCKING,
            Some(_) => CDX_LOCKING,
        },
        index_files: table.index_files.iter().map(name).collect(),
        is_locked: table.is_table_locked,
        lock_count: table.locked_records.len() as u32,
        locked_records: if lists_locks { table.locked_records.clone() } else { Vec::new() },
    }
}

/// Without its tables.
fn connected(client: &Client, is_served: bool) -> Connected {
    let Usage { user, application_id, .. } = &client.usage;
    Connected {
        number: (client.id.wrapping_sub(1) % u64::from(u16::MAX)) as u16 + 1,
        name: if is_served { client.address.ip().to_canonical().to_string() } else { LOCAL_NAME.to_owned() },
        address: if is_served { client.address.to_string() } else { String::new() },
        dictionary_user: user.clone(),
        application: if application_id.is_empty() { &client.program } else { application_id }.clone(),
        is_busy: is_served && client.is_busy,
        tables: Vec::new(),
    }
}

impl Session {
    pub(super) fn management_call(&mut self, call: ManagementCall) -> Result<Reply> {
        match call {
            ManagementCall::Ask(question) => Ok(Reply::Management(self.report_activity(&question)?.into())),
            ManagementCall::End(who) => self.end_others(&who).map(Reply::from),
            ManagementCall::Dump => self.dump_activity().map(Reply::from),
        }
    }

    /// A table of the dictionary by its name, or else a path.
    fn files_named(&mut self, name: &str) -> Result<Vec<PathBuf>> {
        let (os, folder) = (self.os().clone(), self.folder().to_owned());
        let dictionary = self.dictionary_site().map(|site| site.dictionary()).transpose()?;
        if let Some(table) = dictionary.and_then(|dictionary| dictionary.table(name)) {
            return Ok(vec![resolve(&*os, &folder, &table.path)]);
        }
        let tables = ["adt", "dbf"].map(|extension| file_path(&*os, &folder, name, extension));
        let files = tables.into_iter().chain([resolve_given(&*os, &folder, name)]);
        let files: Vec<_> = files.filter(|file| os.stat(file).is_ok_and(|stat| !stat.is_folder)).collect();
        if files.is_empty() {
            fail!(DEUCE_NO_SUCH_FILE, "there is no table or index file named \"{name}\"");
        }
        Ok(files)
    }

    fn may_see_table(&mut self, path: &Path) -> Result<bool> {
        let user = self.user().to_owned();
        let Some(site) = self.dictionary_site() else { return Ok(true) };
        let Some(name) = site.table_at(path)? else { return Ok(true) };
        Ok(site.restriction(&user)?.is_none_or(|authority| authority.may_see(Securable::table(&name))))
    }

    pub(in crate::session) fn report_activity(&mut self, question: &Question) -> Result<Activity> {
        let (roster, is_served) = (self.roster(), self.is_served());
        let mut clients = roster.iter().flat_map(|roster| roster.others()).collect::<Vec<_>>();
        let own = roster.as_ref().map_or_else(Client::local, |roster| roster.own());
        clients.push(Client { usage: self.usage(), is_busy: true, ..own });
        clients.sort_by_key(|client| client.id);

        let files = Some(question.file.trim()).filter(|name| !name.is_empty()).map(|name| self.files_named(name));
        let files = files.transpose()?;
        let is_asked = |table: &&TableUsage| {
            files
                .as_ref()
                .is_none_or(|files| files.iter().any(|it| *it == table.path || table.index_files.contains(it)))
        };
        let (mut connections, mut visible) = (Vec::new(), BTreeMap::new());
        for mut client in clients {
            if is_served && client.usage.is_private && client.usage.path != self.path() {
                (client.usage, client.program) = Default::default();
            }
            let mut connection = connected(&client, is_served);
            for table in client.usage.tables.iter().filter(is_asked) {
                if !visible.contains_key(&table.path) {
                    visible.insert(table.path.clone(), self.may_see_table(&table.path)?);
                }
                connection.tables.extend(visible[&table.path].then(|| opening(table, files.is_some())));
            }
            if question.who.includes(&connection) && (files.is_none() || !connection.tables.is_empty()) {
                connections.push(connection);
            }
        }
        let settings = self.settings();
        Ok(Activity {
            server_type: if is_served { SERVER } else { LOCAL_SERVER },
            version: concat!("Deuce ", env!("CARGO_PKG_VERSION")).to_owned(),
            ansi_code_page: settings.ansi.number(),
            oem_code_page: settings.oem.number(),
            error_log_kb: (settings.error_log_bytes >> 10) as u32,
            totals: roster.and_then(|roster| roster.totals()).unwrap_or_default(),
            connections,
        })
    }

    /// Fails unless the user administers the dictionary, if there is one.
    fn log_for_administrator(&mut self) -> Result<ErrorLog> {
        if self.is_dictionary() {
            self.editor()?.authorize()?;
            return Ok(self.site()?.log().clone());
        }
        Ok(ErrorLog::of_free_tables(self.os().clone(), self.settings(), self.folder()))
    }

    /// Only connections to the same dictionary, or from a folder only those to folders. Without a server there is
    /// nobody to end, and as in the vendor's local server that is no error.
    pub(in crate::session) fn end_others(&mut self, who: &Who) -> Result<()> {
        let log = self.log_for_administrator()?;
        if who.name.trim().trim_end_matches('\\').is_empty() && who.number == 0 {
            fail!(AE_INVALID_OPTION, "name the user to disconnect, or give the number of a connection");
        }
        let Some(roster) = self.roster().filter(|_| self.is_served()) else { return Ok(()) };
        let is_within_reach = |client: &Client| match self.is_dictionary() {
            true => client.usage.path == self.path(),
            false => !has_extension(&client.usage.path, "add"),
        };
        let mut chosen = roster.others();
        chosen.retain(|client| is_within_reach(client) && who.includes(&connected(client, true)));
        if chosen.is_empty() {
            let place = if self.is_dictionary() { "this dictionary" } else { "a folder" };
            fail!(
                DEUCE_NO_SUCH_CONNECTION,
                "no other connection to {place} has that name or number; a connection is named by its computer's \
                 address and not by its user, as sp_mgGetConnectedUsers shows"
            );
        }
        for Client { id, address, usage, .. } in chosen {
            roster.end(id);
            log.record("connection_ended", json!({ "address": address, "user": usage.user, "by": self.user() }));
        }
        Ok(())
    }

    fn dump_activity(&mut self) -> Result<()> {
        let log = self.log_for_administrator()?;
        log.record(
            "connections_listed",
            json!({ "connections": self.report_activity(&Question::default())?.connections }),
        );
        Ok(())
    }
}
