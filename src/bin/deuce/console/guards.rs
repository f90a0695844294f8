//! Keeping out the pages of other sites, which a user's browser would let speak to the console.

use std::net::{IpAddr, SocketAddr};

use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{Method, StatusCode, header};
use rustls::client::verify_server_name;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::server::ParsedCertificate;

use super::pages;
use super::reply::{Answer, Failure};
use crate::{Outcome, wrong_usage};

const PROXY_HEADERS: [&str; 6] =
    ["forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];

/// How a connection came.
#[derive(Clone, Copy)]
pub struct Arrival {
    pub peer: SocketAddr,
    pub own: IpAddr,
    /// It has TLS, or the console listens on loopback.
    pub is_private: bool,
}

/// The names under which the console answers. Another site could point a name of its own at our address.
pub struct Hosts {
    names: Vec<ServerName<'static>>,
    certificate: Option<CertificateDer<'static>>,
}

fn server_name(host: &str) -> Option<ServerName<'static>> {
    ServerName::try_from(host.trim_start_matches('[').trim_end_matches(']').to_owned()).ok()
}

/// The port does not count, since a tunnel may have another.
fn name_in(host: &str) -> Option<ServerName<'static>> {
    server_name(host.parse::<Authority>().ok().filter(|_| !host.contains('@'))?.host())
}

impl Hosts {
    pub fn new(listened: &str, others: &[String], certificate: Option<CertificateDer<'static>>) -> Outcome<Self> {
        let mut names: Vec<_> = ["localhost", listened].into_iter().filter_map(server_name).collect();
        for other in others {
            let refusal =
                || wrong_usage(&format!("the console's host {other:?} must be a name or an address, with no port"));
            names.push(server_name(other).ok_or_else(refusal)?);
        }
        Ok(Self { names, certificate })
    }

    fn is_given(&self, name: &ServerName, own: IpAddr) -> bool {
        let is_own = |address: IpAddr| address.is_loopback() || address == own.to_canonical();
        matches!(*name, ServerName::IpAddress(address) if is_own(address.into())) || self.names.contains(name)
    }

    fn is_certified(&self, name: &ServerName) -> bool {
        let parsed = self.certificate.as_ref().and_then(|certificate| ParsedCertificate::try_from(certificate).ok());
        parsed.is_some_and(|certificate| verify_server_name(&certificate, name).is_ok())
    }

    /// Returns whether the request may have come through a proxy.
    pub fn admit(&self, arrival: Arrival, request: &Parts) -> Answer<bool> {
        if !arrival.is_private {
            return Err(Failure::bad_request("this console needs TLS: use an https:// address"));
        }
        let text = |name: &str| request.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = text("host").filter(|_| request.headers.get_all(header::HOST).iter().count() == 1);
        let is_elsewhere = request.uri.authority().is_some_and(|named| Some(named.as_str()) != host);
        let name = host.and_then(name_in).filter(|name| self.is_given(name, arrival.own) || self.is_certified(name));
        let Some((host, name)) = host.zip(name).filter(|_| !is_elsewhere) else {
            let text = "the console does not answer under this host name; --console-host adds one";
            return Err(Failure::new(StatusCode::MISDIRECTED_REQUEST, text));
        };
        // The scheme may be a proxy's.
        let is_ours = |origin: &str| origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
        // A link may lead to the console from anywhere.
        let is_visit = request.method == Method::GET
            && text("sec-fetch-dest") == Some("document")
            && pages::find(request.uri.path()).is_some();
        let is_same_site =
            text("sec-fetch-site").is_none_or(|site| ["same-origin", "none"].contains(&site) || is_visit);
        if !is_same_site || !text("origin").is_none_or(is_ours) {
            return Err(Failure::new(
                StatusCode::FORBIDDEN,
                "the console takes no requests from the pages of other sites",
            ));
        }
        Ok(!self.is_given(&name, arrival.own) || PROXY_HEADERS.iter().any(|name| text(name).is_some()))
    }
}
