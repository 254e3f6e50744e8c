//! A host's probes, metrics and traces, as their consumers see them.

use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use http::HeaderMap;
use parking_lot::Mutex;
use pintle_stack::{Host, HostOptions, Options};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::{Cluster, eventually, host_options};

/// Where a host that has `--listen` listens.
pub async fn listen_address(host: &Host) -> String {
    eventually("the host listen", async || {
        let log = host.log();
        let mut lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let line = lines.find(|line| line["message"] == "listening");
        line.map(|line| line["address"].as_str().unwrap().to_owned()).ok_or_else(|| log.clone())
    })
    .await
}

/// The status and the body.
pub async fn fetch(host: &Host, path: &str) -> (u16, String) {
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let response = client.get(format!("http://{}{path}", listen_address(host).await)).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

/// Takes traces over OTLP/HTTP, on loopback.
pub struct Collector {
    url: String,
    requests: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
    _server: AbortOnDropHandle<()>,
}

impl Collector {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<(HeaderMap, Value)>>>::default();
        let kept = requests.clone();
        let take = move |headers: HeaderMap, Json(body): Json<Value>| {
            kept.lock().push((headers, body));
            std::future::ready(Json(json!({})))
        };
        let router = Router::new().route("/v1/traces", post(take));
        let server = tokio::spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self { url, requests, _server: AbortOnDropHandle::new(server) }
    }

    /// A cluster whose host listens and sends its traces here, with `variables` in its environment too.
    pub async fn cluster(&self, variables: &[(&str, &str)]) -> Cluster {
        let own = [("PINTLE_LISTEN", "127.0.0.1:0"), ("OTEL_EXPORTER_OTLP_ENDPOINT", self.url.as_str())];
        let env = own.iter().chain(variables).map(|(name, value)| (name.to_string(), value.to_string()));
        let host = HostOptions { env: env.collect(), ..host_options() };
        Cluster::start_with(Options { host: Some(host), audit: true, ..Options::default() }).await
    }

    /// The headers and the body of each.
    pub fn requests(&self) -> Vec<(HeaderMap, Value)> {
        self.requests.lock().clone()
    }

    pub fn spans(&self) -> Vec<Value> {
        let spans = |body: &Value| body["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().cloned();
        self.requests.lock().iter().flat_map(|(_, body)| spans(body).unwrap()).collect()
    }
}
