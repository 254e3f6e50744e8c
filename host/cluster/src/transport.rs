//! Connections to the API server, shared by the host and every plugin.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::client::middleware::{AuthLayer, BaseUriLayer};
use parking_lot::Mutex;
use pintle_api::requests::RequestCounts;
use rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};

use crate::socket::{Carried, Socket};
use crate::{ApiError, Fence};

/// The API server allows 100 streams on a connection, and one more would wait for a watch to end.
const STREAMS_PER_LANE: usize = 80;
/// A connection that is silent this long is pinged, and given as long again to answer.
const PING_AFTER: Duration = Duration::from_secs(5);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// The kernel would go on for minutes, and deliver a write when a partition ends, long after the lease has.
#[cfg(target_os = "linux")]
const RETRANSMIT_FOR: Duration = Duration::from_secs(4);

type Service = BoxCloneSyncService<Request<Full<Bytes>>, Response<Incoming>, BoxError>;

/// One HTTP/2 connection. Each request holds a reference until its body has been read.
pub(crate) struct Lane {
    service: Service,
    carried: Carried,
}

pub(crate) struct Transport {
    tls: rustls::ClientConfig,
    server_name: Option<ServerName<'static>>,
    base_uri: BaseUriLayer,
    auth: Option<AuthLayer>,
    lanes: Mutex<Vec<Arc<Lane>>>,
    pub requests: RequestCounts,
}

impl Transport {
    pub fn new(config: &kube::Config) -> Result<Self, BoxError> {
        Ok(Self {
            tls: config.rustls_client_config()?,
            server_name: config.tls_server_name.clone().map(TryInto::try_into).transpose()?,
            base_uri: config.base_uri_layer(),
            auth: config.auth_layer()?,
            lanes: Mutex::default(),
            requests: RequestCounts::default(),
        })
    }

    /// No byte of the request leaves once `fence` has closed.
    pub async fn send(
        &self,
        request: Request<Full<Bytes>>,
        fence: Option<&Fence>,
    ) -> Result<(Response<Incoming>, Arc<Lane>), ApiError> {
        let lane = self.free_lane(fence)?;
        let tally = self.requests.begin(request.method().as_str());
        let response =
            lane.service.clone().oneshot(request).await.map_err(|error| ApiError::unreachable(&*error))?;
        tally.answered(response.status().as_u16());
        Ok((response, lane))
    }

    fn free_lane(&self, fence: Option<&Fence>) -> Result<Arc<Lane>, ApiError> {
        let mut lanes = self.lanes.lock();
        // Under the lock, so that a closed fence never replaces its successor.
        fence.map_or(Ok(()), Fence::check)?;
        lanes.retain(|lane| lane.carried.check().is_ok());
        let free = lanes.iter().find(|lane| Arc::strong_count(lane) <= STREAMS_PER_LANE).cloned();
        let lane = free.unwrap_or_else(|| {
            let lane = Arc::new(self.new_lane());
            lanes.push(lane.clone());
            lane
        });
        fence.inspect(|fence| lane.carried.set(fence));
        Ok(lane)
    }

    fn new_lane(&self) -> Lane {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(RETRANSMIT_FOR));
        let carried = Carried::default();
        let shared = carried.clone();
        let tcp = tcp.map_response(move |stream| Socket { stream, carried: shared });
        let mut tls = HttpsConnectorBuilder::new().with_tls_config(self.tls.clone()).https_or_http();
        if let Some(name) = &self.server_name {
            tls = tls.with_server_name_resolver(FixedServerNameResolver::new(name.clone()));
        }
        let client = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_idle_timeout(None)
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_AFTER)
            .http2_keep_alive_while_idle(true)
            .build(tls.enable_all_versions().wrap_connector(tcp));
        let service = ServiceBuilder::new()
            .layer(&self.base_uri)
            .option_layer(self.auth.as_ref())
            .map_err(BoxError::from)
            .service(client);
        Lane { service: BoxCloneSyncService::new(service), carried }
    }
}
