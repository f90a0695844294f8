//! Statements on one session. Each is read to its end, so that the next finds the session in step.

use std::io::ErrorKind;
use std::time::Duration;

use ace::codes::DEUCE_REPLICATION_FAILED;
use ace::error::{Error, Result};
use ace::replication::sink::{ColumnType, Row};
use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend::{self, CopyData};

use super::text::{put_array, put_line};
use super::wire::{self, BUFFER_BYTES, Wire, malformed, require_fit};
use crate::targets::database::Given;

pub type RowReader<'a> = &'a mut dyn FnMut(&[Option<&str>]) -> Result<()>;

pub struct Client {
    /// After a failure of the connection itself nothing more is sent, and every call gives that error.
    wire: Result<Wire>,
}

/// The tag of the last statement, such as `UPDATE 3`, or the first refusal.
type Answer = Result<String>;

impl Client {
    pub fn new(wire: Wire) -> Self {
        Self { wire: Ok(wire) }
    }

    pub fn is_in_transaction(&self) -> bool {
        self.wire.as_ref().is_ok_and(|wire| wire.is_in_transaction)
    }

    pub fn set_patience(&mut self, patience: Duration) {
        if let Ok(Err(error)) = self.wire.as_mut().map(|wire| wire.channel().set_patience(patience)) {
            self.wire = Err(error);
        }
    }

    fn converse(&mut self, talk: impl FnOnce(&mut Wire) -> Result<Answer>) -> Answer {
        let wire = self.wire.as_mut().map_err(|error| error.clone())?;
        talk(wire).inspect_err(|error| self.wire = Err(error.clone()))?
    }

    /// Any number of statements, without values.
    pub fn script(&mut self, statements: &str) -> Answer {
        self.converse(|wire| {
            wire.put(|out| frontend::query(statements, out))?;
            finish(wire, &mut |_| Ok(()))
        })
    }

    /// Each column of `given` is a parameter, as an array.
    pub fn statement(&mut self, statement: &str, given: &Given, read: RowReader) -> Answer {
        self.converse(|wire| match put_statement(wire, statement, given) {
            Ok(()) => finish(wire, read),
            Err(unfit) => Ok(Err(unfit)),
        })
    }

    /// `statement` is a COPY from STDIN.
    pub fn copy(&mut self, statement: &str, kinds: &[ColumnType], rows: &[Row]) -> Answer {
        self.converse(|wire| {
            // A server that refuses the statement ignores the rows.
            wire.put(|out| frontend::query(statement, out))?;
            let (mut rest, mut lines) = (rows, Vec::new());
            while !rest.is_empty() {
                wire.send()?;
                lines.clear();
                while lines.len() < BUFFER_BYTES
                    && let Some(row) = rest.split_off_first()
                {
                    put_line(&mut lines, row, kinds);
                }
                if let Err(unfit) = put_lines(wire, &lines) {
                    wire.put(|out| frontend::copy_fail("a value does not fit", out))?;
                    return finish(wire, &mut |_| Ok(())).map(|_| Err(unfit));
                }
            }
            wire.put_signal(frontend::copy_done);
            finish(wire, &mut |_| Ok(()))
        })
    }
}

fn put_lines(wire: &mut Wire, lines: &[u8]) -> Result<()> {
    require_fit(lines.len())?;
    wire.put(|out| CopyData::new(lines).map(|data| data.write(out)))
}

/// The statement and its portal have no names, parameters have no declared types, and all values are text.
fn put_statement(wire: &mut Wire, statement: &str, given: &Given) -> Result<()> {
    wire.put(|out| frontend::parse("", statement, [], out))?;
    wire.put(|out| {
        let put_column = |(column, &kind): (usize, &ColumnType), out: &mut BytesMut| {
            let mut array = Vec::new();
            put_array(&mut array, given.rows.iter().map(|row| &row[column]), kind);
            out.extend_from_slice(&array);
            Ok(IsNull::No)
        };
        frontend::bind("", "", [], given.kinds.iter().enumerate(), put_column, [], out)
            .map_err(|_| ErrorKind::InvalidInput.into())
    })?;
    wire.put(|out| frontend::execute("", 0, out))?;
    wire.put_signal(frontend::sync);
    Ok(())
}

/// Sends what was put, and reads until the server is ready again.
fn finish(wire: &mut Wire, read: RowReader) -> Result<Answer> {
    wire.send()?;
    let (mut tag, mut refusal) = (String::new(), None::<Error>);
    loop {
        // A server that ends the session says why first.
        match wire.receive().map_err(|lost| refusal.clone().filter(|it| it.is_from_system).unwrap_or(lost))? {
            Message::ReadyForQuery(_) => return Ok(refusal.map_or(Ok(tag), Err)),
            Message::DataRow(row) if refusal.is_none() => refusal = read(&wire::values(&row)?).err(),
            Message::CommandComplete(done) => tag = done.tag().map_err(|_| malformed())?.into(),
            Message::ErrorResponse(report) => refusal = refusal.or_else(|| Some(wire::refusal(&report))),
            Message::DataRow(_)
            | Message::ParseComplete
            | Message::BindComplete
            | Message::RowDescription(_)
            | Message::CopyInResponse(_)
            | Message::EmptyQueryResponse => {}
            _ => return Err(malformed()),
        }
    }
}

/// The number of rows in a statement's tag.
pub fn row_count(tag: &str) -> u64 {
    tag.rsplit(' ').next().and_then(|count| count.parse().ok()).unwrap_or(0)
}

/// A COMMIT of a failed transaction succeeds as a ROLLBACK, and a trigger can make a COPY leave rows out.
pub fn require_tag(tag: &str, expected: &str) -> Result<()> {
    match tag == expected {
        true => Ok(()),
        false => Err(Error::new(DEUCE_REPLICATION_FAILED, format!("PostgreSQL answered {tag} in place of {expected}"))),
    }
}

impl Drop for Client {
    /// Without a farewell, the server logs a lost client.
    fn drop(&mut self) {
        self.set_patience(Duration::ZERO);
        if let Ok(wire) = &mut self.wire {
            wire.put_signal(frontend::terminate);
            let _ = wire.send();
        }
    }
}
