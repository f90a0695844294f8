//! The calls that need a session. `docs/api.md` describes each.

use hyper::{Method, StatusCode};

use super::call::Call;
use super::reply::{Answer, Failure};
use super::{backlog, errands, login, logs, picture, publications, subscriptions};

type Work = fn(&mut Call) -> Answer;

pub struct Route {
    /// On success.
    pub status: StatusCode,
    pub work: Work,
}

const OK: StatusCode = StatusCode::OK;
const CREATED: StatusCode = StatusCode::CREATED;
const STARTED: StatusCode = StatusCode::ACCEPTED;

/// `*` stands for a name.
const ROUTES: &[(&str, &str, StatusCode, Work)] = &[
    ("GET", "api/session", OK, login::session),
    ("POST", "api/logout", OK, login::log_out),
    ("GET", "api/sites", OK, picture::sites),
    ("GET", "api/subscriptions", OK, subscriptions::list),
    ("POST", "api/subscriptions", CREATED, subscriptions::create),
    ("GET", "api/subscriptions/*", OK, subscriptions::one),
    ("DELETE", "api/subscriptions/*", OK, subscriptions::remove),
    ("GET", "api/subscriptions/*/history", OK, subscriptions::history),
    ("POST", "api/subscriptions/*/pause", OK, |call| subscriptions::set_paused(call, true)),
    ("POST", "api/subscriptions/*/resume", OK, |call| subscriptions::set_paused(call, false)),
    ("POST", "api/subscriptions/*/test", OK, subscriptions::test_stored),
    ("POST", "api/test-connection", OK, subscriptions::test_new),
    ("GET", "api/subscriptions/*/blocking", OK, backlog::blocking),
    ("GET", "api/subscriptions/*/queue", OK, backlog::queue),
    ("GET", "api/subscriptions/*/skipped", OK, backlog::skipped),
    ("DELETE", "api/subscriptions/*/skipped/*", OK, backlog::discard),
    ("POST", "api/subscriptions/*/skipped/*/replay", STARTED, errands::replay),
    ("POST", "api/subscriptions/*/retry", STARTED, errands::retry),
    ("POST", "api/subscriptions/*/skip", STARTED, errands::skip),
    ("POST", "api/subscriptions/*/verify", STARTED, errands::verify),
    ("POST", "api/subscriptions/*/snapshot", STARTED, errands::snapshot),
    ("POST", "api/subscriptions/*/repair", STARTED, errands::repair),
    ("GET", "api/jobs", OK, errands::list),
    ("GET", "api/jobs/*", OK, errands::one),
    ("POST", "api/jobs/*/cancel", OK, errands::cancel),
    ("GET", "api/tables", OK, publications::tables),
    ("GET", "api/tables/*", OK, publications::table),
    ("GET", "api/publications", OK, publications::list),
    ("POST", "api/publications", CREATED, publications::create),
    ("DELETE", "api/publications/*", OK, publications::remove),
    ("POST", "api/publications/*/articles", CREATED, publications::create_article),
    ("DELETE", "api/publications/*/articles/*", OK, publications::remove_article),
    ("GET", "api/conflicts", OK, logs::conflicts),
    ("GET", "api/errors", OK, logs::errors),
];

pub fn wrong_method() -> Failure {
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
}

/// Also returns the names in the path.
pub fn find(method: &Method, segments: &[String]) -> Answer<(Route, Vec<String>)> {
    let fits = |pattern: &str| {
        pattern.split('/').count() == segments.len()
            && pattern.split('/').zip(segments).all(|(part, segment)| part == "*" || part == segment)
    };
    let mut fitting = ROUTES.iter().filter(|(_, pattern, ..)| fits(pattern)).peekable();
    fitting.peek().ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there is no such route"))?;
    let &(_, pattern, status, work) = fitting.find(|(own, ..)| *own == method.as_str()).ok_or_else(wrong_method)?;
    let names = pattern.split('/').zip(segments).filter(|(part, _)| *part == "*");
    Ok((Route { status, work }, names.map(|(_, name)| name.clone()).collect()))
}
