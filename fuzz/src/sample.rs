//! Sound files, made by the engine. They seed the corpora, and surround the file that a target damages.

use std::sync::{Arc, LazyLock};

use ace::error::Result;
use ace::net::connector;
use ace::replication::Errand;
use ace::session::{NewTable, Session, TableInfo, Tables};
use ace::storage::{MemoEdit, Move, OpenOptions, OrderDefinition, Row, Settings};
use ace::value::Value;

use crate::machine::{FOLDER, Image, Machine, settings};

pub const FIELDS: &str = "id,Integer;name,Character,12;ci,CICharacter,6;var,VarCharFox,6;wide,NChar,3;\
    wider,NVarChar,5;raw,Raw,3;blob,VarBinaryFox,4;guid,GUID;flag,Logical;amount,Numeric,8,2;small,ShortInt;\
    big,LongInt;real,Double,15;price,CurDouble,2;cash,Money;born,Date;clock,Time;stamp,TimeStamp;auto,AutoInc;\
    version,RowVersion;changed,ModTime;note,Memo;picture,Binary";
/// Narrow, so that most of an input is structure.
const FEW_FIELDS: &str = "id,Integer;name,Character,40;amount,Numeric,8,2;born,Date;note,Memo";
pub const SOURCE: &str = "/source.add";
pub const TARGET: &str = "/target.add";

/// The free table `items`, with every type of field.
pub static WIDE: LazyLock<Image> = LazyLock::new(|| free_table(FIELDS, 8));
/// The same with few fields, and enough rows for trees of two levels.
pub static LONG: LazyLock<Image> = LazyLock::new(|| free_table(FEW_FIELDS, 40));
/// `source.add` with a backlog for `target.add`. Both have a table `items`.
pub static SITES: LazyLock<Image> = LazyLock::new(|| sites().unwrap());
/// The same under `LATEST_WINS`, with some changes delivered.
pub static VERSIONED_SITES: LazyLock<Image> = LazyLock::new(|| versioned_sites().unwrap());
/// The same with the first transaction skipped, and the row that was in its way removed.
pub static SKIPPING_SITES: LazyLock<Image> = LazyLock::new(|| skipping_sites().unwrap());

pub fn connect(machine: &Arc<Machine>, path: &str) -> Result<Session> {
    connect_with(machine, settings(), path)
}

pub fn connect_with(machine: &Arc<Machine>, settings: Arc<Settings>, path: &str) -> Result<Session> {
    Session::connect(machine.clone(), settings.clone(), connector(machine.clone(), settings), path, None, None)
}

/// Appends, or changes a record.
pub fn put(session: &mut Session, table: &TableInfo, record: Option<u32>, id: i64) -> Result<()> {
    let (row, layout) = (&mut Row::default(), &table.layout);
    session.go(table.cursor, None, Move::Record(record.unwrap_or(0)), row)?;
    if record.is_some() {
        session.edit(table.cursor, row)?
    } else {
        session.append(table.cursor, row)?
    }
    let name = format!("{:x}", (id as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)).repeat(3);
    let mut memos = Vec::new();
    for (index, field) in layout.fields.iter().enumerate().filter(|(_, field)| !field.kind.is_automatic()) {
        if field.kind.is_memo() {
            memos.push(MemoEdit { field: index, content: name.as_bytes()[..id as usize * 7 % 40].to_vec() });
        } else {
            let text = Value::Text(name[..field.size.min(name.len())].into());
            let values = [text, Value::Integer(id), Value::Date(2_458_066), Value::Time(1000), Value::Logical(true)];
            let _ = values
                .iter()
                .skip(usize::from(index == 0))
                .find(|value| layout.set(&mut row.record, index, value).is_ok());
        }
    }
    session.write(table.cursor, row, &memos)
}

pub fn delete(session: &mut Session, table: &TableInfo, record: u32) -> Result<()> {
    let row = &mut Row::default();
    session.go(table.cursor, None, Move::Record(record), row)?;
    session.delete(table.cursor, row)
}

fn create_items(session: &mut Session, file: &str, fields: &str) -> Result<TableInfo> {
    let (file, object_name, fields) = (file.into(), Some("items".into()), fields.into());
    let table = session.create_table(&NewTable { file, object_name, fields, ..NewTable::default() })?;
    for (tag, expression, condition) in [("ID", "id", ""), ("NAME", "UPPER(name)", ""), ("PAIR", "born;id", "id > 3")] {
        let (unique, descending) = (tag == "ID", tag == "PAIR");
        let (tag, expression, condition) = (tag.into(), expression.into(), condition.into());
        let definition = OrderDefinition { tag, expression, condition, unique, descending, ..Default::default() };
        session.create_order(table.cursor, "", &definition, 512)?;
    }
    Ok(table)
}

fn fill(session: &mut Session, table: &TableInfo, rows: i64) -> Result<()> {
    session.begin()?;
    (1..rows).try_for_each(|id| put(session, table, None, id))?;
    session.commit()?;
    put(session, table, None, rows)?;
    put(session, table, Some(2), 77)?;
    delete(session, table, 3)
}

fn free_table(fields: &str, rows: i64) -> Image {
    let machine = Machine::with(&Image::new());
    let mut session = connect(&machine, FOLDER).unwrap();
    let table = create_items(&mut session, "items", fields).unwrap();
    fill(&mut session, &table, rows).unwrap();
    drop(session);
    machine.image()
}

fn sites() -> Result<Image> {
    let machine = Machine::with(&Image::new());
    let create = |path| {
        Session::create_dictionary(machine.clone(), settings(), connector(machine.clone(), settings()), path, "sample")
    };
    create_items(&mut create(TARGET)?, "copy", FIELDS)?;
    let mut source = create(SOURCE)?;
    let table = create_items(&mut source, "items", FIELDS)?;
    source.execute(
        "EXECUTE PROCEDURE sp_CreatePublication('stock');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'items', 'items', 'items', 'id', 'id < 500');
         EXECUTE PROCEDURE sp_CreateSubscription('branch', 'stock', 'target.add');",
        &[],
    )?;
    fill(&mut source, &table, 4)?;
    drop(source);
    Ok(machine.image())
}

pub fn errand(source: &mut Session) -> Result<Errand> {
    let connector = source.connector().clone();
    Errand::begin(source.site()?, &connector, "branch")
}

fn versioned_sites() -> Result<Image> {
    let machine = Machine::with(&SITES);
    let mut target = connect(&machine, TARGET)?;
    target.execute(
        "EXECUTE PROCEDURE sp_CreatePublication('stock');
         EXECUTE PROCEDURE sp_CreateArticle('stock', 'items', 'items', 'id');
         EXECUTE PROCEDURE sp_CreateSubscription('head', 'stock', 'source.add');
         EXECUTE PROCEDURE sp_ModifySubscriptionProperty('head', 'ON_CONFLICT', 'LATEST_WINS');",
        &[],
    )?;
    let mut source = connect(&machine, SOURCE)?;
    source.execute("EXECUTE PROCEDURE sp_ModifySubscriptionProperty('branch', 'ON_CONFLICT', 'LATEST_WINS')", &[])?;
    let table = source.open_table("items", OpenOptions::default())?;
    (10..20).try_for_each(|id| put(&mut source, &table, None, id))?;
    source.execute("EXECUTE PROCEDURE sp_ProcessReplicationQueues()", &[])?;
    put(&mut source, &table, None, 20)?;
    put(&mut source, &table, Some(6), 21)?;
    delete(&mut source, &table, 7)?;
    drop((source, target));
    Ok(machine.image())
}

fn skipping_sites() -> Result<Image> {
    let machine = Machine::with(&SITES);
    let mut target = connect(&machine, TARGET)?;
    let table = target.open_table("items", OpenOptions::default())?;
    put(&mut target, &table, None, 1)?;
    errand(&mut connect(&machine, SOURCE)?)?.skip()?;
    delete(&mut target, &table, 1)?;
    drop(target);
    Ok(machine.image())
}
