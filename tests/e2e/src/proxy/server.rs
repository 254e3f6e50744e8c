//! Ends TLS with the API server's own certificate, speaks HTTP/2, and passes requests on.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Result, bail};
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use pintle_stack::Stack;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{Exchange, Fault, Shared};

type Body = UnsyncBoxBody<Bytes, anyhow::Error>;

struct Server {
    shared: Arc<Shared>,
    tls: TlsAcceptor,
    upstream: reqwest::Client,
    api_server: SocketAddr,
}

pub(super) fn start(stack: &Stack, shared: Arc<Shared>, stop: CancellationToken) -> SocketAddr {
    let read = |name| fs::read(stack.dir().join(name)).unwrap();
    let certificate = CertificateDer::from_pem_slice(&read("apiserver.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_slice(&read("apiserver.key")).unwrap();
    let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    tls.alpn_protocols = vec![b"h2".into()];
    let authority = reqwest::Certificate::from_pem(&read("ca.crt")).unwrap();
    // HTTP/1 has no limit of streams for the watches to use up.
    let upstream =
        reqwest::Client::builder().no_proxy().http1_only().tls_certs_only([authority]).build().unwrap();
    let server = Arc::new(Server {
        shared,
        tls: Arc::new(tls).into(),
        upstream,
        api_server: stack.api_server_address(),
    });

    let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let accept = async move {
        let listener = TcpListener::from_std(listener).unwrap();
        loop {
            tokio::spawn(server.clone().serve(listener.accept().await.unwrap().0));
        }
    };
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(stop.run_until_cancelled(accept))
    });
    address
}

impl Server {
    async fn serve(self: Arc<Self>, socket: TcpStream) {
        let (cut, frozen) = (self.shared.cut.lock().clone(), self.shared.frozen.lock().clone());
        let mut connection = Box::pin(async {
            socket.set_nodelay(true)?;
            let stream = TokioIo::new(self.tls.accept(socket).await?);
            let service = service_fn(|request| self.clone().answer(request));
            anyhow::Ok(http2::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await?)
        });
        // All reading and writing happens in `connection`, so not polling it freezes the socket.
        tokio::select! {
            biased;
            () = cut.cancelled() => {}
            () = frozen.cancelled() => cut.cancelled().await,
            _ = &mut connection => {}
        }
    }

    /// An error resets the stream.
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let body = body.collect().await?.to_bytes();
        let user = head.headers.get("impersonate-user").and_then(|user| user.to_str().ok());
        let exchange = Exchange {
            replica: self.shared.replica.clone(),
            at: Instant::now(),
            method: head.method.clone(),
            path: head.uri.path().to_owned(),
            query: head.uri.query().unwrap_or_default().to_owned(),
            plugin: user.and_then(|user| Some(user.split_once(":plugin-")?.1.to_owned())),
            body: body.clone(),
            status: None,
            is_open: false,
        };
        let url = format!("https://{}{}?{}", self.api_server, exchange.path, exchange.query);
        let (rule, is_watch) = (self.shared.rule_for(&exchange), exchange.is_watch());
        let line = {
            let mut log = self.shared.log.lock();
            log.push(exchange);
            log.len() - 1
        };

        if let Some(rule) =
            rule.as_ref().filter(|rule| !matches!(rule.fault, Fault::HoldAnswer | Fault::DropAnswer))
        {
            rule.struck.fetch_add(1, Ordering::SeqCst);
            match &rule.fault {
                Fault::Hold => rule.ended.cancelled().await,
                Fault::Answer(status, body) => return respond(*status, whole(body.clone().into())),
                _ => bail!("dropped"),
            }
        }
        let sent = self.upstream.request(head.method, url).headers(head.headers).body(body).send();
        let shared = self.shared.clone();
        // In a task, so that the log has the outcome even if the host gives up.
        let answer = tokio::spawn(async move {
            sent.await.inspect(|answer| shared.log.lock()[line].status = Some(answer.status().as_u16()))
        });
        let answer = answer.await??;
        if let Some(rule) = rule.filter(|rule| !matches!(rule.fault, Fault::Hold)) {
            rule.struck.fetch_add(1, Ordering::SeqCst);
            match rule.fault {
                Fault::HoldAnswer => rule.ended.cancelled().await,
                _ => bail!("dropped"),
            }
        }
        let (status, headers) = (answer.status(), answer.headers().clone());
        let body = match is_watch && status.is_success() {
            true => events(answer, OpenWatch::new(self.shared.clone(), line)),
            false => whole(answer.bytes().await?),
        };
        let mut response = respond(status.as_u16(), body)?;
        *response.headers_mut() = headers;
        Ok(response)
    }
}

fn respond(status: u16, body: Body) -> Result<Response<Body>> {
    Ok(Response::builder().status(status).header(CONTENT_TYPE, "application/json").body(body)?)
}

fn whole(bytes: Bytes) -> Body {
    Full::new(bytes).map_err(|never| match never {}).boxed_unsync()
}

/// Passes on each piece of a watch when it is due.
fn events(mut answer: reqwest::Response, watch: OpenWatch) -> Body {
    let (sender, pieces) = mpsc::unbounded_channel();
    let shared = watch.shared.clone();
    let reader = AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(piece) = answer.chunk().await.transpose() {
            let is_last = piece.is_err();
            if sender.send((Instant::now() + *shared.watch_delay.lock(), piece)).is_err() || is_last {
                break;
            }
        }
    }));
    let frames = futures::stream::unfold((pieces, reader, watch), |mut state| async {
        let (due, piece) = state.0.recv().await?;
        tokio::time::sleep_until(due.into()).await;
        Some((piece.map(Frame::data).map_err(anyhow::Error::from), state))
    });
    StreamBody::new(frames).boxed_unsync()
}

/// Marks a line of the log as open, until it is dropped.
struct OpenWatch {
    shared: Arc<Shared>,
    line: usize,
}

impl OpenWatch {
    fn new(shared: Arc<Shared>, line: usize) -> Self {
        shared.log.lock()[line].is_open = true;
        Self { shared, line }
    }
}

impl Drop for OpenWatch {
    fn drop(&mut self) {
        self.shared.log.lock()[self.line].is_open = false;
    }
}
