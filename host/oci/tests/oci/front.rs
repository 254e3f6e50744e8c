//! A front for a real registry that adds bearer tokens, ACR's exchange, the referrers API, or faults.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::{Mutex, MutexGuard};
use pintle_stack::TestRegistry;
use serde_json::{Value, json};

const TOKEN_LIFE: Duration = Duration::from_secs(5);
pub const ENTRA_TOKEN: &str = "entra-token";
const REFRESH_TOKEN: &str = "refresh-token";

type Fault = Box<dyn Fn() -> Response + Send>;

#[derive(Default)]
pub struct Settings {
    /// With a password, every call needs a token.
    pub password: Option<&'static str>,
    /// How far the front's own clock moves with each call that it lets through.
    pub call_takes: Duration,
    pub referrers_api: bool,
    /// Answers paths that contain the text.
    pub fault: Option<(&'static str, Fault)>,
    /// The path and `Authorization` of every call.
    pub calls: Vec<(String, Option<String>)>,
    now: Duration,
    /// When each token was issued. A token is its index.
    pub issued: Vec<Duration>,
    referrers: Vec<(String, Value)>,
}

pub struct Front {
    pub address: String,
    pub registry: TestRegistry,
    settings: Mutex<Settings>,
    client: reqwest::Client,
}

impl Front {
    pub async fn start() -> Arc<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let front = Arc::new(Self {
            address: listener.local_addr().unwrap().to_string(),
            registry: TestRegistry::open().await.unwrap(),
            settings: Mutex::default(),
            client: reqwest::Client::builder().no_proxy().build().unwrap(),
        });
        let router = Router::new().fallback(answer).with_state(front.clone());
        tokio::spawn(axum::serve(listener, router).into_future());
        front
    }

    pub fn set(&self) -> MutexGuard<'_, Settings> {
        self.settings.lock()
    }

    fn intercept(&self, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Option<Response> {
        let mut settings = self.set();
        let authorization = headers.get("authorization").map(|value| value.to_str().unwrap().to_owned());
        settings.calls.push((uri.path().into(), authorization.clone()));
        if let Some((_, fault)) = settings.fault.as_ref().filter(|(part, _)| uri.path().contains(part)) {
            return Some(fault());
        }
        let fields = url::form_urlencoded::parse(body)
            .chain(url::form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()));
        let fields: HashMap<_, _> = fields.collect();
        let has = |name: &str, value: &str| fields.get(name).is_some_and(|given| given == value);
        let grant = |allowed: bool, answer: Value| match allowed {
            true => Some(answer.to_string().into_response()),
            false => Some(StatusCode::UNAUTHORIZED.into_response()),
        };
        if uri.path() == "/oauth2/exchange" {
            let expected = [
                ("grant_type", "access_token"),
                ("service", &self.address),
                ("tenant", "tenant"),
                ("access_token", ENTRA_TOKEN),
            ];
            return grant(
                expected.iter().all(|(name, value)| has(name, value)),
                json!({"refresh_token": REFRESH_TOKEN}),
            );
        }
        if let Some(password) = settings.password {
            let now = settings.now;
            if uri.path() == "/oauth2/token" {
                let basic = format!("Basic {}", STANDARD.encode(format!("user:{password}")));
                let refreshes = has("grant_type", "refresh_token") && has("refresh_token", REFRESH_TOKEN);
                let is_scoped =
                    has("service", &self.address) && fields["scope"].starts_with("repository:plugins/");
                settings.issued.push(now);
                let token = json!({"access_token": (settings.issued.len() - 1).to_string()});
                return grant(is_scoped && (refreshes || authorization == Some(basic)), token);
            }
            let token = authorization.and_then(|value| value.strip_prefix("Bearer ")?.parse::<usize>().ok());
            if token.is_none_or(|token| now >= settings.issued[token] + TOKEN_LIFE) {
                let challenge =
                    format!("Bearer realm=\"http://{0}/oauth2/token\",service=\"{0}\"", self.address);
                return Some((StatusCode::UNAUTHORIZED, [("www-authenticate", challenge)]).into_response());
            }
            settings.now = now + settings.call_takes;
        }

        let (_, subject) = uri.path().split_once("/referrers/").filter(|_| settings.referrers_api)?;
        let all: Vec<_> =
            settings.referrers.iter().filter(|(of, _)| of == subject).map(|(_, one)| one).collect();
        // One to a page.
        let page = fields.get("page").map_or(0, |page| page.parse().unwrap());
        let index = json!({"schemaVersion": 2, "manifests": Vec::from_iter(all.get(page))});
        let mut response =
            Response::builder().header("content-type", "application/vnd.oci.image.index.v1+json");
        if page + 1 < all.len() {
            response = response.header("link", format!("<{}?page={}>; rel=\"next\"", uri.path(), page + 1));
        }
        Some(response.body(index.to_string().into()).unwrap())
    }
}

async fn answer(
    State(front): State<Arc<Front>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    if let Some(response) = front.intercept(&uri, &headers, &body) {
        return response;
    }
    let request = front.client.request(method, format!("http://{}{uri}", front.registry.address()));
    let response = request.headers(headers).body(body.clone()).send().await.unwrap();
    let (status, headers) = (response.status(), response.headers().clone());
    let manifest: Value = serde_json::from_slice(&body).unwrap_or_default();
    if let Some(subject) =
        manifest["subject"]["digest"].as_str().filter(|_| uri.path().contains("/manifests/"))
    {
        let descriptor = json!({
            "mediaType": manifest["mediaType"],
            "digest": headers["docker-content-digest"].to_str().unwrap(),
            "size": body.len(),
            // Wrong, as some registries have it.
            "artifactType": "application/vnd.oci.empty.v1+json",
        });
        front.set().referrers.push((subject.into(), descriptor));
    }
    (status, headers, Body::from(response.bytes().await.unwrap())).into_response()
}
