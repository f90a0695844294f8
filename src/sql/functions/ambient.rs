//! Functions of the clock, of chance and of the connection.

use std::sync::atomic::{AtomicU64, Ordering};

use xxhash_rust::xxh3::xxh3_64;

use super::call::Wants::{Keyword, Whole};
use super::{Argument, Call, Definition, Gives, gives};
use crate::error::Result;
use crate::expr::{guid_format, guid_text, new_guid};
use crate::fail;
use crate::os::{Os, random_id};
use crate::sql::types::codes::SQL_WRONG_ARGUMENT;
use crate::sql::types::{Formats, SqlType, convert};
use crate::value::Value;

const ROWID_LENGTH: usize = 18;
const USER_LENGTH: usize = 100;
const PATH_LENGTH: usize = 260;

/// What functions ask of the connection.
pub trait Environment {
    fn os(&self) -> &dyn Os;
    fn formats(&self) -> &Formats;
    /// NULL if there is none yet.
    fn fact(&self, fact: Fact) -> Result<Value>;
    fn random(&self) -> &Random;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    ApplicationId,
    /// The path of the connection.
    Database,
    User,
    LastAutoIncOfConnection,
    LastAutoIncOfStatement,
    LastRowId,
    LastRowVersion,
}

/// The sequence of `RAND` on one connection: the hashes of a counter, which is 0 until it has a seed.
#[derive(Debug, Default)]
pub struct Random(AtomicU64);

impl Random {
    /// The seed 0 asks for an arbitrary one.
    fn next(&self, seed: Option<i64>, os: &dyn Os) -> Result<f64> {
        let counter = match (seed, self.0.load(Ordering::Relaxed)) {
            (Some(0), _) | (None, 0) => random_id(os)?,
            (Some(seed), _) => xxh3_64(&seed.to_le_bytes()),
            (None, counter) => counter.wrapping_add(1),
        };
        self.0.store(counter, Ordering::Relaxed);
        Ok((xxh3_64(&counter.to_le_bytes()) >> 11) as f64 / (1u64 << 53) as f64)
    }
}

pub static ALL: &[Definition] = &[
    Definition::new("NOW", &[], gives::TIMESTAMP, local).volatile(),
    Definition::new("CURDATE CURRENT_DATE DATE", &[], gives::DATE, local).volatile(),
    Definition::new("CURTIME CURRENT_TIME", &[], gives::TIME, local).volatile(),
    Definition::new("CURRENT_TIMESTAMP", &[Whole], gives::TIMESTAMP, local).requiring(0).volatile(),
    Definition::new("CURRENT_TIMESTAMP_UTC", &[Whole], gives::TIMESTAMP, universal).requiring(0).volatile(),
    Definition::new("TIME", &[], gives::character::<8>(), time_of_day).volatile(),
    Definition::new("RAND", &[Whole], gives::DOUBLE, random).requiring(0).volatile(),
    Definition::new("NEWID", &[], |_| Ok(SqlType::GUID), |call| new_guid(call.environment.os()).map(Value::Guid))
        .volatile(),
    Definition::new("NEWIDSTRING", &[Keyword], GUID_TEXT, guid_in_format).requiring(0).volatile(),
    Definition::new("APPLICATIONID", &[], |_| Ok(SqlType::MEMO), |call| call.environment.fact(Fact::ApplicationId))
        .volatile(),
    Definition::new("DATABASE", &[], |_| Ok(SqlType::varchar(PATH_LENGTH)), |it| it.environment.fact(Fact::Database))
        .volatile(),
    Definition::new("USER", &[], |_| Ok(SqlType::varchar(USER_LENGTH)), |call| call.environment.fact(Fact::User))
        .volatile(),
    Definition::new("LASTAUTOINC", &[Keyword], AUTO_INC, |call| call.environment.fact(auto_inc(call.text(0))?))
        .volatile(),
    Definition::new("LASTROWID", &[], gives::character::<ROWID_LENGTH>(), |it| it.environment.fact(Fact::LastRowId))
        .volatile(),
    Definition::new(
        "LASTROWVERSION",
        &[],
        |_| Ok(SqlType::LONG_INTEGER),
        |it| it.environment.fact(Fact::LastRowVersion),
    )
    .volatile(),
];

const AUTO_INC: Gives = |arguments| auto_inc(&arguments[0].keyword()).map(|_| SqlType::INTEGER);

const GUID_TEXT: Gives = |arguments| {
    let format = arguments.first().map_or("D".into(), Argument::keyword);
    Ok(SqlType::character(guid_text([0; 16], guid_format(format.as_bytes())?).len()))
};

fn auto_inc(scope: &str) -> Result<Fact> {
    match &*scope.to_ascii_uppercase() {
        "CONNECTION" => Ok(Fact::LastAutoIncOfConnection),
        "STATEMENT" => Ok(Fact::LastAutoIncOfStatement),
        _ => fail!(SQL_WRONG_ARGUMENT, "the argument is CONNECTION or STATEMENT"),
    }
}

fn local(call: &mut Call) -> Result<Value> {
    moment(call, call.environment.os().local_us())
}

fn universal(call: &mut Call) -> Result<Value> {
    moment(call, call.environment.os().now_us())
}

/// With as many decimals of a second as the argument asks for, and in the type of the result.
fn moment(call: &Call, time_us: i64) -> Result<Value> {
    let decimals @ 0..=3 = call.whole(0).unwrap_or(3) else { fail!(SQL_WRONG_ARGUMENT, "the precision is 0 to 3") };
    let now = Value::timestamp_at(time_us - time_us.rem_euclid(10i64.pow(6 - decimals as u32)));
    convert(now, &SqlType::TIMESTAMP, &call.scalar.result, call.environment.formats())
}

fn time_of_day(call: &mut Call) -> Result<Value> {
    let second = call.environment.os().local_us().div_euclid(1_000_000).rem_euclid(86_400);
    Ok(Value::Text(format!("{:02}:{:02}:{:02}", second / 3_600, second / 60 % 60, second % 60)))
}

fn random(call: &mut Call) -> Result<Value> {
    call.environment.random().next(call.whole(0), call.environment.os()).map(Value::Double)
}

fn guid_in_format(call: &mut Call) -> Result<Value> {
    let format = guid_format(if call.values.is_empty() { b"D" } else { call.text(0).as_bytes() })?;
    Ok(Value::Text(guid_text(new_guid(call.environment.os())?, format)))
}
