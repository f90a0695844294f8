//! `/health`. It needs no login, so it gives names and reasons, and never an error's text.

use hyper::StatusCode;
use serde_json::json;

use super::reply::{Response, json_response};
use super::sample::View;

pub fn report(views: &[View]) -> Response {
    let mut problems = Vec::new();
    for View { name, sample, problem } in views {
        problems.extend(
            problem.iter().map(|own| json!({ "dictionary": name, "subscription": null, "reason": own.reason })),
        );
        for own in sample.subscriptions.iter().filter(|own| own.illness.is_some()) {
            problems.push(json!({ "dictionary": name, "subscription": own.status.name, "reason": own.illness }));
        }
    }
    let count: usize = views.iter().map(|view| view.sample.subscriptions.len()).sum();
    let status = if problems.is_empty() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    json_response(status, &json!({ "healthy": problems.is_empty(), "subscriptions": count, "problems": problems }))
}
