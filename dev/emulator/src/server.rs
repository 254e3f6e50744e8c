//! TLS and HTTP: turns connections into calls.

use std::{net::Ipv4Addr, sync::Arc, time::Duration};

use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Request, Response,
    body::{Bytes, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, KeyUsagePurpose};
use rustls::{ServerConfig, crypto::aws_lc_rs, pki_types::PrivatePkcs8KeyDer};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Cloud, Error,
    message::{Call, Delivery},
};

/// ARM's own limit.
pub const MAX_BODY: usize = 4 * 1024 * 1024;

/// Makes a new CA and a server certificate under it. Returns the CA as PEM.
pub fn tls(address: Ipv4Addr) -> Result<(String, TlsAcceptor), Error> {
    let mut ca = CertificateParams::default();
    ca.distinguished_name.push(DnType::CommonName, "Pintle emulator CA");
    ca.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let mut server = CertificateParams::new([address.to_string(), "localhost".to_owned()])?;
    server.distinguished_name.push(DnType::CommonName, "Pintle emulator");
    // Python verifies strictly, and wants this extension.
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let chain = vec![server.signed_by(&key, &ca)?.der().clone()];

    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    Ok((ca.pem(), Arc::new(config).into()))
}

/// Serves until aborted, which ends the connections too.
pub async fn serve(listener: TcpListener, tls: TlsAcceptor, cloud: Arc<Mutex<Cloud>>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(connection(stream, tls.clone(), cloud.clone()))),
            // Out of file descriptors, most likely; spinning would not free one.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn connection(stream: TcpStream, tls: TlsAcceptor, cloud: Arc<Mutex<Cloud>>) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let stream = TokioIo::new(tls.accept(stream).await?);
    let service = service_fn(|request| exchange(request, &cloud));
    http1::Builder::new().serve_connection(stream, service).await.map_err(std::io::Error::other)
}

async fn exchange(
    request: Request<Incoming>,
    cloud: &Mutex<Cloud>,
) -> std::io::Result<Response<Full<Bytes>>> {
    let (head, body) = request.into_parts();
    // Reading past the limit lets a client that is a little over it finish sending and hear the refusal.
    let body = Limited::new(body, 2 * MAX_BODY).collect().await.ok().map(|body| body.to_bytes());
    let call = Call {
        method: head.method,
        path: head.uri.path().to_owned(),
        query: head.uri.query().unwrap_or_default().to_owned(),
        headers: head.headers,
        body: body.filter(|body| body.len() <= MAX_BODY),
    };
    let mut reply = cloud.lock().answer(&call);
    match &mut reply.delivery {
        Delivery::Now => {}
        Delivery::At(due) => tokio::time::sleep_until((*due).into()).await,
        Delivery::Held(release) => release.changed().await.map_err(std::io::Error::other)?,
        Delivery::Dropped => return Err(std::io::ErrorKind::ConnectionAborted.into()),
    }
    Ok(reply.into_response())
}
