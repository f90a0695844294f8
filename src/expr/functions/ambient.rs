//! Functions of no field: the record's number and mark, the clock, and new GUIDs.

use std::fmt;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::choice::Special;
use super::date::clock;
use crate::codes::{DEUCE_INTERNAL, DEUCE_KEY_UNKNOWN_FUNCTION, DEUCE_KEY_WRONG_OPERAND};
use crate::error::{Error, Result};
use crate::expr::datum::Datum;
use crate::expr::evaluate::Row;
use crate::expr::tree::{Builder, Kind, Node, Operation, Shape};
use crate::fail;
use crate::os::Os;
use crate::value::Value;

/// The system whose clock and randomness an expression may use.
#[derive(Clone)]
pub struct Surroundings(pub Arc<dyn Os>);

impl fmt::Debug for Surroundings {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Surroundings")
    }
}

impl PartialEq for Surroundings {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

pub enum Ambient {
    IsDeleted,
    RecordNumber,
    /// Asked anew for each record.
    System(Surroundings, fn(&dyn Os) -> Result<Datum<'static>>),
    /// With the first letter of its format.
    GuidText(Surroundings, u8),
}

/// The alias that `DELETED` and `RECNO` may be given matters only in a join.
pub static ALL: &[Special] = &[
    Special {
        name: "DELETED",
        least: 0,
        most: 1,
        build: |_, _| Ok(leaf(Ambient::IsDeleted, Shape::of(Kind::Logical))),
    },
    Special { name: "RECNO", least: 0, most: 1, build: record_number },
    Special { name: "DATE", least: 0, most: 0, build: |it, _| ask(it, "DATE", Shape::of(Kind::Date), today) },
    Special { name: "TODAY", least: 0, most: 0, build: |it, _| ask(it, "TODAY", Shape::of(Kind::Date), today) },
    Special { name: "TIME", least: 0, most: 0, build: |it, _| ask(it, "TIME", Shape::text(8), time_of_day) },
    Special { name: "NOW", least: 0, most: 0, build: |it, _| ask(it, "NOW", Shape::of(Kind::Timestamp), now) },
    Special { name: "NOW_UTC", least: 0, most: 0, build: now_in_utc },
    Special { name: "NEWID", least: 0, most: 0, build: guid },
    Special { name: "NEWIDSTRING", least: 0, most: 1, build: guid_in_format },
];

const GUID_FORMATS: [&str; 7] = ["MIME", "FILE", "NUMBERS", "DELIMITED", "BRACKETED", "PARENTHESIS", "CURLYBRACES"];

impl Ambient {
    pub fn evaluate(&self, row: Row) -> Result<Datum<'static>> {
        match self {
            Self::IsDeleted => Ok(Datum::Logical(row.layout.is_deleted(row.record))),
            Self::RecordNumber => match row.number {
                Some(number) => Ok(Datum::Whole(number.into())),
                None => Err(refusal("RECNO")),
            },
            Self::System(surroundings, answer) => answer(&*surroundings.0),
            Self::GuidText(surroundings, format) => Ok(Datum::owned(guid_text(new_guid(&*surroundings.0)?, *format))),
        }
    }
}

fn leaf(ambient: Ambient, shape: Shape) -> Node {
    Node::leaf(Operation::Ambient(ambient), shape)
}

/// A stored key or a replication filter must give the same answer at any time and at any site.
fn refusal(name: &str) -> Error {
    Error::new(
        DEUCE_KEY_UNKNOWN_FUNCTION,
        format!("{name}() is refused here, because it depends on more than the record"),
    )
}

fn surroundings(builder: &Builder, name: &str) -> Result<Surroundings> {
    builder.dialect.surroundings.clone().ok_or_else(|| refusal(name))
}

fn ask(builder: &Builder, name: &str, shape: Shape, answer: fn(&dyn Os) -> Result<Datum<'static>>) -> Result<Node> {
    Ok(leaf(Ambient::System(surroundings(builder, name)?, answer), shape))
}

fn record_number(builder: &Builder, _: Vec<Node>) -> Result<Node> {
    if !builder.dialect.knows_record_number {
        surroundings(builder, "RECNO")?;
    }
    Ok(leaf(Ambient::RecordNumber, Shape::of(Kind::Number)))
}

fn timestamp(time_us: i64) -> Result<Datum<'static>> {
    Ok(Datum::of_scalar(&Value::timestamp_at(time_us)).unwrap_or_default())
}

fn now(os: &dyn Os) -> Result<Datum<'static>> {
    timestamp(os.local_us())
}

fn now_in_utc(builder: &Builder, _: Vec<Node>) -> Result<Node> {
    ask(builder, "NOW_UTC", Shape::of(Kind::Timestamp), |os| timestamp(os.now_us()))
}

fn today(os: &dyn Os) -> Result<Datum<'static>> {
    Ok(Datum::Date(now(os)?.day()))
}

fn time_of_day(os: &dyn Os) -> Result<Datum<'static>> {
    let [hour, minute, second, _] = clock(&now(os)?);
    Ok(Datum::owned(format!("{hour:02}:{minute:02}:{second:02}")))
}

/// Of version 4, in the order of bytes that a GUID field stores.
pub fn new_guid(os: &dyn Os) -> Result<[u8; 16]> {
    let mut bytes = [0; 16];
    if let Err(cause) = os.fill_random(&mut bytes) {
        fail!(DEUCE_INTERNAL, "the system gave no random bytes: {cause}");
    }
    (bytes[7], bytes[8]) = (bytes[7] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
    Ok(bytes)
}

fn guid(builder: &Builder, _: Vec<Node>) -> Result<Node> {
    ask(builder, "NEWID", Shape { width: 16, ..Shape::of(Kind::Binary) }, |os| new_guid(os).map(Datum::owned))
}

fn guid_in_format(builder: &Builder, arguments: Vec<Node>) -> Result<Node> {
    let surroundings = surroundings(builder, "NEWIDSTRING")?;
    let given = arguments.first().map_or(Some(&b"D"[..]), |format| format.constant().map(Datum::bytes));
    let format = guid_format(given.unwrap_or_default())?;
    Ok(leaf(Ambient::GuidText(surroundings, format), Shape::text(guid_text([0; 16], format).len())))
}

/// The first letter of the format that `given` names.
pub fn guid_format(given: &[u8]) -> Result<u8> {
    let is_given = |name: &&[u8]| given.eq_ignore_ascii_case(name) || given.eq_ignore_ascii_case(&name[..1]);
    let Some(name) = GUID_FORMATS.map(str::as_bytes).into_iter().find(is_given) else {
        fail!(DEUCE_KEY_WRONG_OPERAND, "NEWIDSTRING() takes one of {}, or its first letter", GUID_FORMATS.join(", "));
    };
    Ok(name[0])
}

pub fn guid_text(bytes: [u8; 16], format: u8) -> String {
    let delimited = Value::Guid(bytes).to_text().unwrap_or_default().into_owned();
    match format {
        b'M' => BASE64_STANDARD.encode(bytes),
        b'F' => BASE64_URL_SAFE_NO_PAD.encode(bytes),
        b'N' => delimited.replace('-', ""),
        b'B' => format!("[{delimited}]"),
        b'P' => format!("({delimited})"),
        b'C' => format!("{{{delimited}}}"),
        _ => delimited,
    }
}
