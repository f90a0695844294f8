//! Logging in and out. The answers are alike whether or not the user exists.

use std::net::SocketAddr;
use std::path::Path;

use ace::codes::DEUCE_LOGIN_FAILED;
use ace::dictionary::verifier::{ITERATIONS, check_password};
use ace::dictionary::{Authority, Dictionary, NAME_LIMIT_CHARACTERS, Rights, Securable, Verifier, kind};
use ace::error::{Error, Result};
use hyper::StatusCode;
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::call::{Call, Input};
use super::reply::{Answer, Failure};
use super::{API_VERSION, Shared};
use crate::output::one_line;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Login {
    dictionary: String,
    #[serde(default)]
    user: String,
}

/// A stranger learns only the names that `/metrics` shows too.
pub fn choices(shared: &Shared, is_local: bool) -> Json {
    let dictionaries = shared.watchlist.names(is_local);
    json!({ "api": API_VERSION, "version": env!("CARGO_PKG_VERSION"), "dictionaries": dictionaries })
}

/// Each way derives a verifier, which takes a time that can be measured.
fn accepts(dictionary: &Dictionary, user: &str, password: &str, salt: &[u8]) -> Result<bool> {
    if user.is_empty() {
        return Ok(password.is_empty() && dictionary.authenticate(None, None).is_ok());
    }
    Ok(match dictionary.verifier(user, salt)? {
        Some(own) if own.is_blank => password.is_empty(),
        Some(own) => own.accepts(password),
        None => Verifier::derive(password, salt, ITERATIONS).map(|_| false)?,
    })
}

/// By the file and not by its spelling, of which there are many.
fn account_of(dictionary: &Path, user: &str) -> [u8; 16] {
    let names = digest(&SHA256, format!("{}\0{}", dictionary.display(), user.to_lowercase()).as_bytes());
    std::array::from_fn(|index| names.as_ref()[index])
}

pub fn log_in(shared: &Shared, peer: SocketAddr, mut input: Input) -> Answer {
    let (password, Login { dictionary: name, user }) = (input.take_password()?, input.parse()?);
    let refusal = |text: &str| Failure::of(StatusCode::UNAUTHORIZED, Error::new(DEUCE_LOGIN_FAILED, text));
    check_password(&password).map_err(|error| Failure::of(StatusCode::BAD_REQUEST, error))?;
    if !input.is_local && (user.is_empty() || password.is_empty()) {
        return Err(refusal("a console on a network needs a user and a password; `deuce password` sets one"));
    }
    let path = shared.watchlist.locate(&name);
    let account = path.as_deref().map(|path| account_of(path, &user));
    // Under one lock, so that guesses sent side by side are counted like those sent in turn.
    let count = |is_wrong: bool| -> Answer<()> {
        let (mut throttle, now) = (shared.throttle.lock(), shared.engine.os.elapsed());
        throttle.check(now, peer.ip(), account).map_err(|error| Failure::of(StatusCode::TOO_MANY_REQUESTS, error))?;
        if is_wrong {
            throttle.record(now, peer.ip(), account);
        }
        Ok(())
    };
    count(path.is_none())?;
    let Some((path, account)) = path.zip(account) else {
        return Err(refusal(&format!("the console serves no dictionary {name:?}")));
    };

    // The cause names the server's own paths, so it goes to the log and not to a stranger.
    let conceal = |error: Error| match count(true) {
        Err(throttled) => throttled,
        Ok(()) if input.is_local => Failure::of(StatusCode::CONFLICT, error),
        Ok(()) => {
            shared.daemon.report("connection_refused", &one_line(&format!("{peer}: error {}: {error}", error.code)));
            let text = format!("{name:?} cannot be opened; the server's log says why");
            Failure::of(StatusCode::CONFLICT, Error::new(error.code, text))
        }
    };
    let mut site = shared.engine.site_at(&path).map_err(conceal)?;
    let dictionary = site.dictionary().map_err(conceal)?;
    let is_right = accepts(&dictionary, &user, &password, &account).map_err(conceal)?;
    count(!is_right)?;
    if !is_right {
        let user: String = user.chars().take(NAME_LIMIT_CHARACTERS).collect();
        site.log().record("login_failed", json!({ "peer": peer.to_string(), "user": user }));
        return Err(refusal("login failed: wrong user name or password"));
    }
    let user = dictionary.admit(&user).map_err(|error| Failure::of(StatusCode::UNAUTHORIZED, error))?;

    shared.daemon.note_login(&path);
    let watch = shared.watchlist.add(&path).map_err(Failure::busy)?;
    watch.refresh();
    let mut session = describe(&watch.name, &dictionary.authority(&user));
    session["token"] = shared.sessions.add(&*shared.engine.os, watch, user, dictionary)?.into();
    Ok(session)
}

fn describe(dictionary: &str, authority: &Authority) -> Json {
    json!({
        "dictionary": dictionary,
        "user": authority.name(),
        "is_administrator": authority.is_unlimited(),
        "may_create_publication": authority.permits(Securable::New(kind::PUBLICATION), Rights::CREATE),
        "may_create_subscription": authority.permits(Securable::New(kind::SUBSCRIPTION), Rights::CREATE),
    })
}

pub fn session(call: &mut Call) -> Answer {
    Ok(describe(&call.session.watch.name, &call.authority))
}

pub fn log_out(call: &mut Call) -> Answer {
    call.shared.sessions.end(&call.session);
    Ok(json!({}))
}
