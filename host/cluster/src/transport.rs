//! Connections to the API server, shared by the host and every plugin.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::client::middleware::{AuthLayer, BaseUriLayer};
use parking_lot::Mutex;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::ApiError;

/// The API server allows 100 streams on a connection, and one more would wait for a watch to end.
const STREAMS_PER_LANE: usize = 80;
/// A connection that is silent this long is pinged, and given as long again to answer.
const PING_AFTER: Duration = Duration::from_secs(5);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

type Service = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, BoxError>;

/// One HTTP/2 connection. Each request holds a reference until its body has been read.
pub(crate) struct Lane(Service);

pub(crate) struct Transport {
    connector: HttpsConnector<HttpConnector>,
    base_uri: BaseUriLayer,
    auth: Option<AuthLayer>,
    lanes: Mutex<Vec<Arc<Lane>>>,
}

impl Transport {
    pub fn new(config: &kube::Config) -> Result<Self, BoxError> {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        let mut tls =
            HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
        if let Some(name) = &config.tls_server_name {
            tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
        }
        let connector = tls.enable_all_versions().wrap_connector(tcp);
        Ok(Self {
            connector,
            base_uri: config.base_uri_layer(),
            auth: config.auth_layer()?,
            lanes: Mutex::default(),
        })
    }

    pub async fn send(
        &self,
        request: Request<Full<Bytes>>,
    ) -> Result<(Response<Incoming>, Arc<Lane>), ApiError> {
        let lane = self.free_lane();
        let response =
            lane.0.clone().oneshot(request).await.map_err(|error| ApiError::unreachable(&*error))?;
        Ok((response, lane))
    }

    fn free_lane(&self) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        if let Some(lane) = lanes.iter().find(|lane| Arc::strong_count(lane) <= STREAMS_PER_LANE) {
            return lane.clone();
        }
        let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_idle_timeout(None)
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_AFTER)
            .http2_keep_alive_while_idle(true)
            .build(self.connector.clone());
        let service = ServiceBuilder::new()
            .layer(&self.base_uri)
            .option_layer(self.auth.as_ref())
            .map_err(BoxError::from)
            .service(client);
        let lane = Arc::new(Lane(BoxCloneSyncService::new(service)));
        lanes.push(lane.clone());
        lane
    }
}
