//! One request, from its head to its response.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::http::request::Parts;
use hyper::{Method, Request, StatusCode, header};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value as Json};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::call::{Call, Input};
use super::guards::Arrival;
use super::listener::READ_TIME;
use super::reply::{Answer, Failure, Response, json_response, response};
use super::{Shared, health, login, metrics, pages, routes};

const BODY_LIMIT_BYTES: usize = 64 << 10;
/// For a place among the calls that the engine works on.
const TURN_PATIENCE: Duration = Duration::from_secs(60);

pub async fn answer(shared: Arc<Shared>, arrival: Arrival, request: Request<Incoming>) -> Response {
    let (head, body) = request.into_parts();
    try_answer(shared, arrival, head, body).await.unwrap_or_else(Failure::into_response)
}

async fn try_answer(shared: Arc<Shared>, arrival: Arrival, head: Parts, body: Incoming) -> Answer<Response> {
    let is_local = !shared.hosts.admit(arrival, &head)? && shared.is_local;
    let (path, method) = (head.uri.path(), if head.method == Method::HEAD { &Method::GET } else { &head.method });
    let require = |only: Method| if *method == only { Ok(()) } else { Err(routes::wrong_method()) };
    if let Some((media_type, text)) = pages::find(path) {
        return require(Method::GET).map(|()| response(StatusCode::OK, media_type, text));
    }
    match path {
        "/metrics" => require(Method::GET).map(|()| metrics::report(&shared.watchlist.views())),
        "/health" => require(Method::GET).map(|()| health::report(&shared.watchlist.views())),
        "/api" => {
            require(Method::GET)?;
            in_turn(shared.logins.clone(), StatusCode::OK, move || Ok(login::choices(&shared, is_local))).await
        }
        "/api/login" => {
            require(Method::POST)?;
            let input = Input { is_local, ..read_input(&head, body).await? };
            in_turn(shared.logins.clone(), StatusCode::OK, move || login::log_in(&shared, arrival.peer, input)).await
        }
        _ => {
            let (route, names) = routes::find(method, &segments(path)?)?;
            let session = shared.sessions.find(bearer_token(&head))?;
            let input = Input { names, is_local, ..read_input(&head, body).await? };
            in_turn(shared.calls.clone(), route.status, move || (route.work)(&mut Call::begin(shared, session, input)?))
                .await
        }
    }
}

/// The work keeps its place to its end, even if the client has gone.
async fn in_turn(
    places: Arc<Semaphore>,
    status: StatusCode,
    work: impl FnOnce() -> Answer + Send + 'static,
) -> Answer<Response> {
    let Ok(Ok(place)) = timeout(TURN_PATIENCE, places.acquire_owned()).await else {
        return Err(Failure::busy("the console is busy; try again"));
    };
    let outcome = tokio::task::spawn_blocking(move || {
        let _place = place;
        work().map(|body| json_response(status, &body))
    });
    let fault = |_| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, "a fault in Deuce ended the request");
    outcome.await.map_err(fault)?
}

fn segments(path: &str) -> Answer<Vec<String>> {
    let decoded = path.split('/').skip(1).map(|segment| percent_decode_str(segment).decode_utf8().map(String::from));
    decoded.collect::<Result<_, _>>().map_err(|_| Failure::bad_request("the path is not UTF-8"))
}

fn bearer_token(head: &Parts) -> &str {
    let given = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token.trim())
}

async fn read_input(head: &Parts, body: Incoming) -> Answer<Input> {
    let bytes = match timeout(READ_TIME, Limited::new(body, BODY_LIMIT_BYTES).collect()).await {
        Ok(Ok(whole)) => whole.to_bytes(),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => {
            let text = format!("a body may have {BODY_LIMIT_BYTES} bytes");
            return Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, text));
        }
        Ok(Err(cause)) => return Err(Failure::bad_request(format!("the body cannot be read: {cause}"))),
        Err(_) => return Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "the body did not come in time")),
    };
    let media_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
    let body = match serde_json::from_slice(&bytes) {
        _ if bytes.is_empty() => Map::new(),
        _ if !media_type.is_some_and(|given| given.trim().eq_ignore_ascii_case("application/json")) => {
            return Err(Failure::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "a body needs Content-Type: application/json",
            ));
        }
        Ok(Json::Object(members)) => members,
        Ok(_) => return Err(Failure::bad_request("the body must be a JSON object")),
        Err(cause) => return Err(Failure::bad_request(format!("the body is not JSON: {cause}"))),
    };
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    Ok(Input { query, body, ..Input::default() })
}
