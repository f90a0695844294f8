//! The tables that the engine makes up: `system.*`, the queues of subscriptions and the error log. With them are the
//! procedures that describe a database to drivers.
//!
//! Each is made afresh for a statement, from what the user may see, and none can be changed.

mod accounts;
mod entries;
mod error_log;
pub mod metadata;
mod objects;
mod queue;
mod sheet;
mod signatures;
mod tables;
mod viewer;

use sheet::{Rows, Sheet, text};
use viewer::Viewer;

use super::query::StaticResult;
use super::script::Execution;
use super::syntax::QualifiedName;
use crate::codes::{AE_TABLE_NOT_FOUND, AE_TABLE_READONLY};
use crate::dictionary::{kind, same_name};
use crate::error::Result;
use crate::fail;
use crate::os::paths::resolve;

pub use entries::entry_details;
pub use error_log::{NAME as ERROR_LOG, newest_errors};
pub use queue::PREFIX as QUEUE_PREFIX;

struct SystemTable {
    name: &'static str,
    /// The one whose rows its own belong to.
    parent: &'static str,
    order: &'static str,
    columns: &'static str,
    content: Content,
}

enum Content {
    Listed(fn(&mut Execution, &Viewer) -> Result<Rows>),
    /// There may be more rows than memory holds.
    Streamed(fn(&mut Execution, &Viewer, &mut Sheet) -> Result<()>),
}

use Content::{Listed, Streamed};

/// `system.ansi_NAME` is the same with Memo for NMemo.
const WITH_ANSI_FORM: [&str; 7] =
    ["columns", "functions", "publicationarticles", "storedprocedures", "tables", "triggers", "views"];
const PROCEDURES: &str = "systemprocedures";

const OWN: &[SystemTable] = &[
    SystemTable {
        name: "objects",
        parent: "",
        order: "",
        columns: "SystemView,Character,200;ParentView,Character,200;OrderFields,Character,200",
        content: Listed(|_, _| {
            Ok(all().map(|table| [table.name, table.parent, table.order].map(text).into()).collect())
        }),
    },
    SystemTable {
        name: PROCEDURES,
        parent: "",
        order: "Name",
        columns: "Name,Character,200;Proc_Input,Memo;Proc_Output,Memo;Comment,Memo",
        content: Listed(|_, _| Ok(signatures::rows())),
    },
    SystemTable {
        name: "replicationstatus",
        parent: "subscriptions",
        order: "Name",
        columns: queue::STATUS_COLUMNS,
        content: Listed(queue::status),
    },
];

fn all() -> impl Iterator<Item = &'static SystemTable> {
    [tables::TABLES, objects::TABLES, accounts::TABLES, OWN].into_iter().flatten()
}

/// The table, and its columns under this name.
fn find(name: &str) -> Result<(&'static SystemTable, String)> {
    let name = name.to_ascii_lowercase();
    let ansi = name.strip_prefix("ansi_").filter(|name| WITH_ANSI_FORM.contains(name));
    let wanted = if name == "articles" { "publicationarticles" } else { ansi.unwrap_or(&name) };
    let Some(table) = all().find(|table| table.name == wanted) else {
        fail!(AE_TABLE_NOT_FOUND, "there is no table system.{name}; system.objects lists those that exist");
    };
    Ok(match (ansi, table.name) {
        // The vendor's manual has this one the other way round.
        (Some(_), "triggers") => (table, table.columns.replace("Container,Memo", "Container,NMemo")),
        (Some(_), _) => (table, table.columns.replace(",NMemo", ",Memo")),
        (None, _) => (table, table.columns.to_owned()),
    })
}

fn system_table(execution: &mut Execution, name: &str) -> Result<Sheet> {
    let (table, columns) = find(name)?;
    let mut sheet = Sheet::new(execution, &columns)?;
    let rows = match table.content {
        // It needs no dictionary.
        _ if table.name == PROCEDURES => signatures::rows(),
        Listed(list) => Viewer::new(execution).and_then(|viewer| list(execution, &viewer))?,
        Streamed(fill) => {
            Viewer::new(execution).and_then(|viewer| fill(execution, &viewer, &mut sheet)).map(|()| Rows::new())?
        }
    };
    rows.into_iter().try_for_each(|row| sheet.push(row)).map(|()| sheet)
}

enum Named<'n> {
    System(&'n str),
    Queue(&'n str),
    ErrorLog,
}

/// A table, view or file of the same name comes first.
fn recognize<'n>(execution: &mut Execution, name: &'n QualifiedName) -> Result<Option<Named<'n>>> {
    let text = &*name.name.text;
    let named = match (&name.qualifier, text.strip_prefix(QUEUE_PREFIX)) {
        (Some(qualifier), _) => {
            let is_file = name.name.is("adt") || name.name.is("dbf");
            return Ok((qualifier.is("system") && !is_file).then_some(Named::System(text)));
        }
        (None, Some(subscription)) if execution.frame.table_position(&name.name).is_none() => {
            Named::Queue(subscription)
        }
        (None, None) if same_name(text, ERROR_LOG) => Named::ErrorLog,
        _ => return Ok(None),
    };
    let Some(site) = execution.host.dictionary_site() else { return Ok(None) };
    let (dictionary, catalog) = (site.dictionary()?, site.catalog()?);
    let os = &**execution.host.os();
    let exists = match named {
        Named::Queue(subscription) => catalog.subscription(subscription).is_some(),
        _ => true,
    };
    let is_taken = [kind::TABLE, kind::VIEW].iter().any(|kind| dictionary.find(kind, text).is_some())
        || (exists && os.stat(&resolve(os, execution.host.folder(), &format!("{text}.adt"))).is_ok());
    Ok((exists && !is_taken).then_some(named))
}

/// `None` for a name that is not one of these tables.
pub fn open(execution: &mut Execution, name: &QualifiedName) -> Result<Option<StaticResult>> {
    let sheet = recognize(execution, name)?.map(|named| match named {
        Named::System(name) => system_table(execution, name),
        Named::Queue(subscription) => queue::backlog(execution, subscription),
        Named::ErrorLog => error_log::table(execution),
    });
    Ok(sheet.transpose()?.map(|sheet| sheet.0))
}

pub fn refuse_change(execution: &mut Execution, name: &QualifiedName) -> Result<()> {
    match recognize(execution, name)? {
        None => Ok(()),
        Some(Named::Queue(_)) => {
            fail!(AE_TABLE_READONLY, "{name} is read-only; sp_DeleteReplicationEntry removes an entry")
        }
        Some(_) => fail!(AE_TABLE_READONLY, "{name} is read-only"),
    }
}
