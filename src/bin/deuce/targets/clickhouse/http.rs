//! ClickHouse's HTTP interface.

use std::fmt::{self, Debug, Formatter};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ace::codes::{DEUCE_LOGIN_FAILED, DEUCE_REPLICATION_FAILED};
use ace::error::{Error, Result};
use ace::os::Os;
use ace::os::paths::folder_of;
use ace::replication::DatabaseLogin;
use ace::replication::catalog::DatabaseServer;
use ace::replication::sink::Visitor;
use ace::value::Value;
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use ureq::Agent;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Buffers, ConnectionDetails, Connector, LazyBuffers, NextTimeout, Transport};
use zeroize::Zeroizing;

use super::super::channel::{Channel, lost};
use super::types::Type;

/// An old server closes an idle connection after 3 seconds.
const IDLE_LIMIT: Duration = Duration::from_secs(2);
const RESOLVE_LIMIT: Duration = Duration::from_secs(10);
const STATEMENT_LIMIT: Duration = Duration::from_secs(600);
const TURN_LIMIT: Duration = Duration::from_secs(30);
const TURN_POLL: Duration = Duration::from_millis(10);
const BUFFER_BYTES: usize = 128 << 10;
const MESSAGE_LIMIT_BYTES: u64 = 1000;
const ALREADY_RUNNING: &str = "Code: 216";
const LOGIN_FAILURES: [&str; 4] = ["Code: 192", "Code: 193", "Code: 194", "Code: 516"];

pub struct Client {
    agent: Agent,
    os: Arc<dyn Os>,
    url: String,
    authorization: Zeroizing<String>,
    /// The server runs one statement with this id at a time. So none overtakes what a killed daemon left running.
    query_id: String,
}

impl Client {
    pub fn new(login: &DatabaseLogin, server: &DatabaseServer) -> Self {
        let folder = folder_of(login.source).to_owned();
        let dialler = Dialler { os: login.os.clone(), folder, server: server.clone() };
        let config = Agent::config_builder().proxy(None).max_redirects(0).http_status_as_error(false);
        let config = config.max_idle_age(IDLE_LIMIT).timeout_resolve(Some(RESOLVE_LIMIT)).user_agent("deuce");
        let user = Some(login.subscription.user.as_str()).filter(|user| !user.is_empty()).unwrap_or("default");
        let secret = Zeroizing::new(format!("{user}:{}", login.password));
        let scheme = if server.tls.is_some() { "https" } else { "http" };
        let host = if server.host.contains(':') { format!("[{}]", server.host) } else { server.host.clone() };
        Self {
            agent: Agent::with_parts(config.build(), dialler, DefaultResolver::default()),
            os: login.os.clone(),
            // Otherwise a statement that fails after its first rows has already answered 200.
            url: format!("{scheme}://{host}:{}/?wait_end_of_query=1", server.port),
            authorization: format!("Basic {}", BASE64_STANDARD.encode(&*secret)).into(),
            query_id: format!("deuce-{:016x}", login.subscription.id),
        }
    }

    /// For all later statements.
    pub fn set(&mut self, setting: &str, value: &str) {
        self.url += &format!("&{setting}={value}");
    }

    pub fn run(&self, statement: impl AsRef<[u8]>) -> Result<()> {
        self.post_in_turn(statement.as_ref())?.read_to_end(&mut Vec::new()).map(drop).map_err(lost)
    }

    /// A short answer, which shows all that the subscription has ever sent.
    pub fn query<const N: usize>(&self, select: &str, types: [Type; N]) -> Result<Vec<[Value; N]>> {
        let mut rows = Vec::new();
        read_rows(self.post_in_turn(in_binary(select).as_bytes())?, &types, &mut |row| {
            rows.extend(<[Value; N]>::try_from(row));
            Ok(())
        })?;
        Ok(rows)
    }

    /// An answer of any length. `visit` may run statements.
    pub fn stream(&self, select: &str, types: &[Type], visit: Visitor) -> Result<()> {
        read_rows(self.post(&self.url, in_binary(select).as_bytes())?, types, visit)
    }

    fn post_in_turn(&self, body: &[u8]) -> Result<impl BufRead + use<>> {
        let (url, deadline) = (format!("{}&query_id={}", self.url, self.query_id), self.os.elapsed() + TURN_LIMIT);
        loop {
            match self.post(&url, body) {
                Err(error) if error.message.contains(ALREADY_RUNNING) && self.os.elapsed() < deadline => {
                    self.os.sleep(TURN_POLL);
                }
                outcome => return outcome,
            }
        }
    }

    fn post(&self, url: &str, body: &[u8]) -> Result<impl BufRead + use<>> {
        let sent = self.agent.post(url).header("Authorization", &**self.authorization).send(body);
        let response = sent.map_err(|cause| match cause {
            ureq::Error::Other(cause) => match cause.downcast::<Error>() {
                Ok(ours) => *ours,
                Err(other) => lost(io::Error::other(other)),
            },
            other => lost(other.into_io()),
        })?;
        let (status, answer) = (response.status(), response.into_body().into_reader());
        if status == 200 {
            return Ok(BufReader::with_capacity(BUFFER_BYTES, answer));
        }
        let mut text = Vec::new();
        answer.take(MESSAGE_LIMIT_BYTES).read_to_end(&mut text).map_err(lost)?;
        let text = String::from_utf8_lossy(&text);
        let is_login = LOGIN_FAILURES.iter().any(|code| text.starts_with(code));
        let code = if is_login { DEUCE_LOGIN_FAILED } else { DEUCE_REPLICATION_FAILED };
        let line = text.lines().next().unwrap_or_default();
        Err(Error::new(code, format!("ClickHouse answers {}: {line}", status.as_u16())))
    }
}

fn in_binary(select: &str) -> String {
    format!("{select} FORMAT RowBinary")
}

fn read_rows(mut answer: impl BufRead, types: &[Type], visit: Visitor) -> Result<()> {
    while !answer.fill_buf().map_err(lost)?.is_empty() {
        visit(types.iter().map(|it| it.read(&mut answer)).collect::<Result<_, _>>().map_err(lost)?)?;
    }
    Ok(())
}

/// Gives `ureq` the sockets of the other targets, with their timeouts and their ways to trust a certificate.
struct Dialler {
    os: Arc<dyn Os>,
    folder: PathBuf,
    server: DatabaseServer,
}

impl Dialler {
    fn dial(&self) -> Result<Channel> {
        let mut channel = Channel::connect(&*self.os, &self.server.host, self.server.port)?;
        if let Some(trust) = &self.server.tls {
            channel.secure(&self.os, &self.folder, &self.server.host, trust)?;
        }
        channel.set_patience(STATEMENT_LIMIT).map(|()| channel)
    }
}

impl Connector for Dialler {
    type Out = Line;

    fn connect(&self, _: &ConnectionDetails, _: Option<()>) -> Result<Option<Line>, ureq::Error> {
        let channel = Mutex::new(self.dial().map_err(|error| ureq::Error::Other(error.into()))?);
        let buffers = LazyBuffers::new(BUFFER_BYTES, BUFFER_BYTES);
        Ok(Some(Line { channel, buffers, is_tls: self.server.tls.is_some() }))
    }
}

struct Line {
    /// A transport must be `Sync`.
    channel: Mutex<Channel>,
    buffers: LazyBuffers,
    is_tls: bool,
}

impl Transport for Line {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, _: NextTimeout) -> Result<(), ureq::Error> {
        self.channel.get_mut().write_all(&self.buffers.output()[..amount])?;
        Ok(self.channel.get_mut().flush()?)
    }

    fn await_input(&mut self, _: NextTimeout) -> Result<bool, ureq::Error> {
        let amount = self.channel.get_mut().read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(amount);
        Ok(amount > 0)
    }

    /// One that the server has closed fails its next statement, which the sender tries again.
    fn is_open(&mut self) -> bool {
        true
    }

    fn is_tls(&self) -> bool {
        self.is_tls
    }
}

impl Debug for Dialler {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str("Dialler")
    }
}

impl Debug for Line {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str("Line")
    }
}
