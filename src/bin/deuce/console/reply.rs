//! Responses, and the status that each kind of failure gets.

use ace::codes::{
    AE_COLUMN_PERMISSION_DENIED, AE_NOT_ADMINISTRATOR, AE_PERMISSION_DENIED, DEUCE_NO_READ_RIGHT, DEUCE_NOT_PERMITTED,
};
use ace::error::Error;
use http_body_util::Full;
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{self, HeaderValue};
use serde_json::{Value as Json, json};

pub type Response = hyper::Response<Full<Bytes>>;
pub type Answer<T = Json> = Result<T, Failure>;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
];
const LACK_OF_RIGHTS: [u32; 5] =
    [AE_NOT_ADMINISTRATOR, AE_PERMISSION_DENIED, AE_COLUMN_PERMISSION_DENIED, DEUCE_NO_READ_RIGHT, DEUCE_NOT_PERMITTED];

pub struct Failure {
    status: StatusCode,
    code: Option<u32>,
    message: String,
}

impl Failure {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, code: None, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub fn of(status: StatusCode, error: Error) -> Self {
        Self { status, code: Some(error.code), message: error.message }
    }

    /// For the error of looking up what a path names.
    pub fn missing(error: Error) -> Self {
        Self::of(StatusCode::NOT_FOUND, error)
    }

    pub fn into_response(self) -> Response {
        let mut response =
            json_response(self.status, &json!({ "error": { "code": self.code, "message": self.message } }));
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::of(if LACK_OF_RIGHTS.contains(&error.code) { StatusCode::FORBIDDEN } else { StatusCode::CONFLICT }, error)
    }
}

pub fn error_json(error: &Error) -> Json {
    json!({ "code": error.code, "message": error.message })
}

pub fn response(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    for (name, value) in HEADERS.into_iter().chain([("content-type", media_type)]) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

pub fn json_response(status: StatusCode, body: &Json) -> Response {
    response(status, "application/json", format!("{body}\n"))
}
