//! Connections: their limits, TLS and HTTP.

use std::convert::Infallible;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use ace::net::{TLS_FIRST_BYTE, origin};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::Shared;
use super::dispatch::answer;
use super::guards::Arrival;

const CONNECTION_LIMIT: usize = 256;
/// For one address other than loopback.
const ADDRESS_LIMIT: usize = 32;
const HEAD_LIMIT_BYTES: usize = 32 << 10;
/// For a handshake, for a request's head and for its body. An idle connection is closed after it too.
pub const READ_TIME: Duration = Duration::from_secs(10);
/// After this a connection takes no new request, and after as much again it is cut. That ends a client who never reads.
const CONNECTION_AGE: Duration = Duration::from_mins(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub async fn accept(listener: TcpListener, tls: Option<Arc<rustls::ServerConfig>>, shared: Arc<Shared>) {
    let is_loopback = listener.local_addr().is_ok_and(|own| own.ip().to_canonical().is_loopback());
    let mut seats: Vec<Weak<IpAddr>> = Vec::new();
    loop {
        let Ok((stream, peer)) = listener.accept().await else {
            sleep(ACCEPT_RETRY).await;
            continue;
        };
        let Ok(own) = stream.local_addr() else { continue };
        seats.retain(|seat| seat.strong_count() > 0);
        let seat = Arc::new(origin(peer.ip()));
        let own_count = seats.iter().filter_map(Weak::upgrade).filter(|other| *other == seat).count();
        if seats.len() >= CONNECTION_LIMIT || (own_count >= ADDRESS_LIMIT && !peer.ip().to_canonical().is_loopback()) {
            continue;
        }
        seats.push(Arc::downgrade(&seat));
        let (arrival, tls, shared) =
            (Arrival { peer, own: own.ip(), is_private: is_loopback }, tls.clone(), shared.clone());
        tokio::spawn(async move {
            greet(stream, arrival, tls, shared).await;
            drop(seat);
        });
    }
}

/// A request without TLS is read even where it is not served, so that its answer can say why.
async fn greet(stream: TcpStream, arrival: Arrival, tls: Option<Arc<rustls::ServerConfig>>, shared: Arc<Shared>) {
    let mut first = [0];
    let Ok(Ok(1)) = timeout(READ_TIME, stream.peek(&mut first)).await else { return };
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls.filter(|_| first == [TLS_FIRST_BYTE]) else { return serve(stream, arrival, shared).await };
    if let Ok(Ok(stream)) = timeout(READ_TIME, TlsAcceptor::from(tls).accept(stream)).await {
        serve(stream, Arrival { is_private: true, ..arrival }, shared).await;
    }
}

async fn serve(stream: impl AsyncRead + AsyncWrite + Unpin, arrival: Arrival, shared: Arc<Shared>) {
    let service = service_fn(move |request| {
        let shared = shared.clone();
        async move { Ok::<_, Infallible>(answer(shared, arrival, request).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIME).max_header_size(HEAD_LIMIT_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if timeout(CONNECTION_AGE, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(CONNECTION_AGE, connection).await;
    }
}
