//! Serves `/healthz`, `/readyz` and `/metrics`, on the thread that runs everything else, so that an answer
//! shows that thread to be alive.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::{ALLOW, CONTENT_TYPE};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior, interval, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::page;
use crate::host::Host;

const CONNECTION_LASTS: Duration = Duration::from_secs(10);
/// One more ends the oldest. Were it refused instead, idle connections could fail the liveness probe.
const MAX_CONNECTIONS: usize = 32;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// Scrapes take turns, so that a flood of them leaves time for runs.
const SCRAPE_GAP: Duration = Duration::from_millis(100);
const AFTER_ACCEPT_FAILURE: Duration = Duration::from_millis(100);

struct Server {
    host: Arc<Host>,
    scrapes: Mutex<Interval>,
}

/// Serves until the runtime ends.
pub async fn start(address: SocketAddr, host: Arc<Host>) -> Result<()> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}; give --listen another"))?;
    let bound = listener.local_addr()?;
    tracing::info!(address = %bound, "listening");
    let mut scrapes = interval(SCRAPE_GAP);
    scrapes.set_missed_tick_behavior(MissedTickBehavior::Delay);
    tokio::spawn(accept(listener, Arc::new(Server { host, scrapes: Mutex::new(scrapes) })));
    Ok(())
}

async fn accept(listener: TcpListener, server: Arc<Server>) {
    let mut connections = VecDeque::<AbortOnDropHandle<()>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(AFTER_ACCEPT_FAILURE).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        if connections.len() == MAX_CONNECTIONS {
            connections.pop_front();
        }
        connections.push_back(AbortOnDropHandle::new(tokio::spawn(serve(stream, server.clone()))));
        // Lets a request that has arrived be answered before later connections can push it out.
        tokio::task::yield_now().await;
    }
}

async fn serve(stream: TcpStream, server: Arc<Server>) {
    let service = service_fn(move |request| answer(server.clone(), request));
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_REQUEST_BYTES)
        .serve_connection(TokioIo::new(stream), service);
    timeout(CONNECTION_LASTS, connection).await.ok();
}

async fn answer(server: Arc<Server>, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    let (status, body) = match request.uri().path() {
        _ if !is_read => (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".to_owned()),
        "/healthz" => (StatusCode::OK, "ok\n".to_owned()),
        "/readyz" if server.host.monitor.is_ready() => (StatusCode::OK, "ok\n".to_owned()),
        "/readyz" => (
            StatusCode::SERVICE_UNAVAILABLE,
            "this replica is starting, leaving, or cannot use the API server; see its log\n".to_owned(),
        ),
        "/metrics" => {
            server.scrapes.lock().await.tick().await;
            (StatusCode::OK, page::render(&server.host))
        }
        _ => (StatusCode::NOT_FOUND, "use /healthz, /readyz or /metrics\n".to_owned()),
    };
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    headers.insert(ALLOW, HeaderValue::from_static("GET, HEAD"));
    Ok(response)
}
