//! From a socket to a session: TLS, and the password.
//!
//! TLS always verifies the server. Without it, the server gets only a SCRAM proof, which it cannot log in with.

use std::io::{Read, Write};
use std::ops::RangeInclusive;

use ace::codes::{DEUCE_LOGIN_FAILED, DEUCE_TLS_FAILED};
use ace::error::Result;
use ace::fail;
use ace::os::paths::folder_of;
use ace::replication::DatabaseLogin;
use ace::replication::catalog::DatabaseServer;
use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::md5_hash;
use postgres_protocol::authentication::sasl::{ChannelBinding, SCRAM_SHA_256, ScramSha256};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::wire::{Wire, malformed, refusal};
use crate::targets::channel::{Channel, lost};

/// Fewer would make the password cheap to guess from the proof. `ScramSha256` does no more.
const ITERATIONS_ALLOWED: RangeInclusive<u32> = 4096..=100_000;

pub fn log_in(login: &DatabaseLogin, server: &DatabaseServer) -> Result<Wire> {
    let user = &login.subscription.user;
    if user.is_empty() {
        let advice = if login.subscription.id == 0 { "" } else { "; set the subscription's USER" };
        fail!(DEUCE_LOGIN_FAILED, "PostgreSQL needs a user name{advice}");
    }
    let mut wire = Wire::new(open_channel(login, server)?);
    let parameters =
        [("user", &**user), ("database", &server.database), ("client_encoding", "UTF8"), ("application_name", "deuce")];
    wire.put(|out| frontend::startup_message(parameters, out))?;
    let (password, has_tls) = (login.password.as_bytes(), server.tls.is_some());
    loop {
        match exchange(&mut wire)? {
            Message::AuthenticationOk => break,
            Message::AuthenticationSasl(_)
            | Message::AuthenticationCleartextPassword
            | Message::AuthenticationMd5Password(_)
                if password.is_empty() =>
            {
                fail!(DEUCE_LOGIN_FAILED, "PostgreSQL asks for a password, and none was given")
            }
            Message::AuthenticationSasl(offer)
                if offer.mechanisms().any(|name| Ok(name == SCRAM_SHA_256)).unwrap_or(false) =>
            {
                prove_password(&mut wire, password)?
            }
            Message::AuthenticationCleartextPassword if has_tls => {
                wire.put(|out| frontend::password_message(password, out))?
            }
            Message::AuthenticationMd5Password(challenge) if has_tls => {
                let hash = md5_hash(user.as_bytes(), password, challenge.salt());
                wire.put(|out| frontend::password_message(hash.as_bytes(), out))?
            }
            Message::AuthenticationCleartextPassword | Message::AuthenticationMd5Password(_) => fail!(
                DEUCE_LOGIN_FAILED,
                "PostgreSQL asks for the password or its MD5, which is sent only through TLS; use scram-sha-256, or TLS"
            ),
            _ => fail!(
                DEUCE_LOGIN_FAILED,
                "PostgreSQL asks for a kind of login that is not supported; use scram-sha-256"
            ),
        }
    }
    loop {
        match wire.receive()? {
            Message::ReadyForQuery(_) => return Ok(wire),
            Message::BackendKeyData(_) => {}
            Message::ErrorResponse(report) => return Err(refusal(&report)),
            _ => return Err(malformed()),
        }
    }
}

fn open_channel(login: &DatabaseLogin, server: &DatabaseServer) -> Result<Channel> {
    let mut channel = Channel::connect(&**login.os, &server.host, server.port)?;
    if let Some(trust) = &server.tls {
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        // One byte and no more, so that nothing sent in plaintext passes for part of the session.
        let mut answer = [0];
        channel.write_all(&request).and_then(|()| channel.read_exact(&mut answer)).map_err(lost)?;
        if answer != *b"S" {
            fail!(DEUCE_TLS_FAILED, "the address asks for TLS, which the server does not offer");
        }
        channel.secure(login.os, folder_of(login.source), &server.host, trust)?;
    }
    Ok(channel)
}

/// Sends what was put, and returns the server's next step.
fn exchange(wire: &mut Wire) -> Result<Message> {
    wire.send()?;
    match wire.receive()? {
        Message::ErrorResponse(report) => Err(refusal(&report)),
        step => Ok(step),
    }
}

fn prove_password(wire: &mut Wire, password: &[u8]) -> Result<()> {
    let mut scram = ScramSha256::new(password, ChannelBinding::unsupported());
    wire.put(|out| frontend::sasl_initial_response(SCRAM_SHA_256, scram.message(), out))?;
    let Message::AuthenticationSaslContinue(challenge) = exchange(wire)? else { return Err(malformed()) };
    let iterations = iterations_in(challenge.data()).ok_or_else(malformed)?;
    if !ITERATIONS_ALLOWED.contains(&iterations) {
        fail!(DEUCE_LOGIN_FAILED, "the login asks for {iterations} iterations; {ITERATIONS_ALLOWED:?} are allowed");
    }
    scram.update(challenge.data()).map_err(|_| malformed())?;
    wire.put(|out| frontend::sasl_response(scram.message(), out))?;
    let Message::AuthenticationSaslFinal(verdict) = exchange(wire)? else { return Err(malformed()) };
    if scram.finish(verdict.data()).is_err() {
        fail!(DEUCE_LOGIN_FAILED, "the server did not prove that it knows the password");
    }
    Ok(())
}

fn iterations_in(challenge: &[u8]) -> Option<u32> {
    str::from_utf8(challenge).ok()?.split(',').find_map(|part| part.strip_prefix("i="))?.parse().ok()
}
