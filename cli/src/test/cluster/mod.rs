//! As much of an API server as the host's back ends use, in memory and on a loopback port.

mod kinds;
mod routes;
mod store;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures::StreamExt;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::{Mutex, MutexGuard};
use pintle_cluster::Client;
use serde_json::json;
use tokio::net::TcpListener;

use self::routes::Answer;
pub use self::store::DELETED_AT;
use self::store::Store;

/// It serves until its runtime ends.
pub struct Cluster {
    address: SocketAddr,
    store: Arc<Mutex<Store>>,
}

impl Cluster {
    pub async fn start() -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", 0)).await?;
        let cluster = Self { address: listener.local_addr()?, store: Arc::default() };
        tokio::spawn(serve(listener, cluster.store.clone()));
        Ok(cluster)
    }

    pub fn store(&self) -> MutexGuard<'_, Store> {
        self.store.lock()
    }

    pub fn client(&self) -> Result<Client> {
        let mut config = kube::Config::new(format!("http://{}", self.address).parse()?);
        // Or else the system's trust store is read.
        config.root_cert = Some(Vec::new());
        Client::new(&config).map_err(|error| anyhow!(error))
    }
}

async fn serve(listener: TcpListener, store: Arc<Mutex<Store>>) -> std::io::Result<()> {
    loop {
        let (stream, store) = (listener.accept().await?.0, store.clone());
        stream.set_nodelay(true)?;
        let service = service_fn(move |request| exchange(request, store.clone()));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

async fn exchange(
    request: Request<Incoming>,
    store: Arc<Mutex<Store>>,
) -> Result<Response<UnsyncBoxBody<Bytes, Infallible>>, hyper::Error> {
    let (head, body) = request.into_parts();
    let body = serde_json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    let (code, answer) = match routes::answer(&mut store.lock(), &head, body) {
        Ok(Answer::Whole(answer)) => (200, answer),
        Ok(Answer::Events(events)) => {
            let lines = events.map(|event| Ok(Frame::data(Bytes::from(format!("{event}\n")))));
            return Ok(Response::new(StreamBody::new(lines).boxed_unsync()));
        }
        Err(error) => {
            (error.code, json!({"code": error.code, "reason": error.reason, "message": error.message}))
        }
    };
    let mut response = Response::new(Full::from(answer.to_string()).boxed_unsync());
    *response.status_mut() = code.try_into().unwrap_or_default();
    Ok(response)
}
