//! Requests to one ARM endpoint as one principal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pintle_api::azure::{ArmId, AzureIdentitySpec};
use pintle_api::{Error, ErrorKind};
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::Value;
use url::Url;

use crate::answer::{Answer, Resource, parse_body};
use crate::budget::{Allowance, Budgets, Ticket};
use crate::extras::Extras;
use crate::token::{Credential, Tokens};

/// Shorter than a run's default limit, so that the run lives to report it.
const TIMEOUT: Duration = Duration::from_secs(25);
/// ARM lets a provider answer with 8 MB.
const MAX_ANSWER_BYTES: usize = 10 << 20;
const MAX_LIST_BYTES: usize = 32 << 20;
const MAX_PAGES: usize = 200;

pub struct Client {
    http: reqwest::Client,
    endpoint: Url,
    client_id: String,
    tokens: Tokens,
    budgets: Arc<Budgets>,
}

/// A request that the budget has been charged for.
pub(crate) struct Request {
    method: Method,
    url: Url,
    ticket: Ticket,
    /// Names the request in errors.
    pub doing: String,
    pub body: Option<Value>,
    pub condition: Option<(HeaderName, String)>,
    headers: HeaderMap,
}

impl Request {
    /// Adds a call's query and headers. Any `condition` is set before this.
    pub fn with(mut self, extras: &Extras) -> Self {
        self.url.query_pairs_mut().extend_pairs(&extras.query);
        self.headers = extras.headers_for(self.method != Method::GET && self.condition.is_none());
        self
    }
}

pub(crate) struct Failure {
    pub error: Error,
    /// The request certainly had no effect.
    pub harmless: bool,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, harmless: true }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// Asked just before a request leaves.
pub(crate) type Fence<'a> = &'a (dyn Fn() -> Result<(), Error> + Sync);

impl Client {
    /// Nothing is sent until the first call.
    pub fn new(
        identity: &AzureIdentitySpec,
        credential: Credential,
        budgets: Arc<Budgets>,
    ) -> Result<Self, Error> {
        let invalid = |cause: String| Error::invalid("InvalidIdentity", cause);
        identity.check().map_err(invalid)?;
        let endpoints = identity.endpoints();
        let mut http = reqwest::Client::builder()
            .https_only(true)
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(TIMEOUT)
            .user_agent(concat!("pintle/", env!("CARGO_PKG_VERSION")));
        if let Some(bundle) = &endpoints.ca_bundle {
            let roots = reqwest::Certificate::from_pem_bundle(bundle.as_bytes())
                .ok()
                .filter(|roots| !roots.is_empty());
            let refusal = || invalid("endpoints.caBundle holds no certificate; write it as PEM".into());
            http = http.tls_certs_only(roots.ok_or_else(refusal)?);
        }
        let http = http.build().map_err(|error| invalid(format!("cannot set up TLS: {}", causes(error))))?;
        Ok(Self {
            endpoint: Url::parse(&endpoints.resource_manager).map_err(|error| invalid(error.to_string()))?,
            client_id: identity.client_id.clone(),
            tokens: Tokens::new(identity, credential, http.clone())?,
            http,
            budgets,
        })
    }

    /// A bearer token for ARM, which a container registry also takes in exchange for its own.
    pub async fn token(&self) -> Result<String, Error> {
        Ok(self.tokens.get().await?.secret().to_owned())
    }

    pub fn allowances(&self) -> Vec<Allowance> {
        self.budgets.allowances(&self.client_id, Instant::now())
    }

    /// Whether the last sign-in failed, and not long ago.
    pub fn cannot_sign_in(&self) -> bool {
        self.tokens.is_failing()
    }

    pub async fn get(&self, id: &ArmId, api_version: &str) -> Result<Option<Resource>, Error> {
        self.get_with(id, api_version, &Extras::default()).await
    }

    pub async fn get_with(
        &self,
        id: &ArmId,
        api_version: &str,
        extras: &Extras,
    ) -> Result<Option<Resource>, Error> {
        let request = self.request(Method::GET, id, None, api_version)?.with(extras);
        let answer = self.read(&request).await?.0;
        if is_absent(&answer, id)
            || (answer.status == 403 && answer.code() == "AuthorizationFailed" && hides_absence(id))
        {
            return Ok(None);
        }
        if !answer.is_success() {
            return Err(answer.error(&request.doing));
        }
        if !answer.body.is_object() {
            return Err(unreadable(&request, "it is not a JSON object"));
        }
        let etag = answer.header("etag").or(answer.body["etag"].as_str()).map(str::to_owned);
        Ok(Some(Resource { body: answer.body, etag }))
    }

    /// Every member of a collection, or an error; never a part of them.
    pub async fn list(&self, collection: &ArmId, api_version: &str) -> Result<Vec<Value>, Error> {
        self.list_with(collection, api_version, &Extras::default()).await
    }

    pub async fn list_with(
        &self,
        collection: &ArmId,
        api_version: &str,
        extras: &Extras,
    ) -> Result<Vec<Value>, Error> {
        self.pages(collection, api_version, extras, |_| false).await
    }

    /// A first answer that `is_empty` picks means that there are no members.
    pub(crate) async fn pages(
        &self,
        collection: &ArmId,
        api_version: &str,
        extras: &Extras,
        is_empty: fn(&Answer) -> bool,
    ) -> Result<Vec<Value>, Error> {
        let mut request = self.request(Method::GET, collection, None, api_version)?.with(extras);
        let (mut members, mut bytes) = (Vec::new(), 0);
        for page in 0..MAX_PAGES {
            let (mut answer, size) = self.read(&request).await?;
            match answer.status {
                200..300 => bytes += size,
                _ if page == 0 && is_empty(&answer) => return Ok(members),
                _ => return Err(answer.error(&request.doing)),
            }
            let Some(Value::Array(items)) = answer.body.get_mut("value") else {
                return Err(unreadable(&request, "it has no list of values"));
            };
            members.append(items);
            let Some(next) = answer.body["nextLink"].as_str().filter(|next| !next.is_empty()) else {
                return Ok(members);
            };
            if bytes > MAX_LIST_BYTES {
                break;
            }
            let next =
                self.on_origin(next).ok_or_else(|| unreadable(&request, "its next page is not on ARM"))?;
            // A list that gave way here would begin again, and might never end.
            let budget = self.budgets.of(&self.client_id, collection.subscription());
            let (ticket, delay) = budget.borrow(&Method::GET, Instant::now())?;
            request = Request { url: next, ticket, ..request };
            tokio::time::sleep(delay).await;
        }
        let message = format!(
            "{collection} has over {MAX_PAGES} pages or {MAX_LIST_BYTES} bytes; list a smaller scope"
        );
        Err(Error::invalid("TooLarge", message))
    }

    pub(crate) fn request(
        &self,
        method: Method,
        id: &ArmId,
        action: Option<&str>,
        api_version: &str,
    ) -> Result<Request, Error> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-.".contains(&byte);
        if !(1..=64).contains(&api_version.len()) || !api_version.bytes().all(plain) {
            let message = format!("{api_version:?} is not an API version; write it like 2021-04-01");
            return Err(Error::invalid("InvalidApiVersion", message));
        }
        let mut path = id.url_path();
        if let Some(action) = action {
            id.action_permission(action)?;
            path.extend(["/", action]);
        }
        let mut url = self.endpoint.clone();
        url.set_path(&path);
        url.query_pairs_mut().append_pair("api-version", api_version);
        let mut request = self.request_to(method, url, id)?;
        request.doing.extend(action.map(|action| format!("/{action}")));
        Ok(request)
    }

    pub(crate) fn ticket(&self, method: &Method, about: &ArmId) -> Result<Ticket, Error> {
        self.budgets.of(&self.client_id, about.subscription()).take(method, Instant::now())
    }

    pub(crate) fn request_to(&self, method: Method, url: Url, about: &ArmId) -> Result<Request, Error> {
        Ok(Request {
            ticket: self.ticket(&method, about)?,
            doing: format!("{method} {about}"),
            method,
            url,
            body: None,
            condition: None,
            headers: HeaderMap::new(),
        })
    }

    /// The token goes with every request, so a URL that ARM hands out is followed only on ARM.
    pub(crate) fn on_origin(&self, url: &str) -> Option<Url> {
        let url = self.endpoint.join(url).ok()?;
        let plain = url.scheme() == "https" && url.username().is_empty() && url.password().is_none();
        (plain && url.origin() == self.endpoint.origin()).then_some(url)
    }

    /// The answer, of any status, and its size.
    pub(crate) async fn read(&self, request: &Request) -> Result<(Answer, usize), Failure> {
        self.send(request, &|| Ok(())).await
    }

    /// Any answer but a success is a failure.
    pub(crate) async fn write(&self, request: &Request, fence: Fence<'_>) -> Result<Answer, Failure> {
        let answer = self.send(request, fence).await?.0;
        match answer.is_success() {
            true => Ok(answer),
            false => Err(Failure { error: answer.error(&request.doing), harmless: answer.is_refusal() }),
        }
    }

    pub(crate) async fn send(&self, request: &Request, fence: Fence<'_>) -> Result<(Answer, usize), Failure> {
        let first = self.send_once(request, fence).await?;
        if first.0.status != 401 {
            return Ok(first);
        }
        self.tokens.forget()?;
        self.send_once(request, fence).await
    }

    async fn send_once(&self, request: &Request, fence: Fence<'_>) -> Result<(Answer, usize), Failure> {
        let token = self.tokens.get().await?;
        let mut builder =
            self.http.request(request.method.clone(), request.url.clone()).bearer_auth(token.secret());
        builder = builder.headers(request.headers.clone());
        builder = match &request.body {
            Some(body) => builder.json(body),
            // ARM refuses a POST that states no length.
            None if [Method::POST, Method::PUT, Method::PATCH].contains(&request.method) => {
                builder.header(reqwest::header::CONTENT_LENGTH, 0)
            }
            None => builder,
        };
        if let Some((name, value)) = &request.condition {
            builder = builder.header(name, value);
        }
        let broken = |error: reqwest::Error| {
            let harmless = error.is_connect() || error.is_builder();
            let message = format!("{} got no answer: {}", request.doing, causes(error));
            Failure { error: Error::new(ErrorKind::Unavailable, "ArmUnreachable", message), harmless }
        };
        fence()?;
        request.ticket.spend();
        let tally = self.budgets.requests.begin(request.method.as_str());
        // Asked again at every step, since connecting can outlast the lease.
        let mut sending = std::pin::pin!(builder.send());
        let sent = std::future::poll_fn(|context| match fence() {
            Ok(()) => sending.as_mut().poll(context).map_err(broken),
            Err(error) => std::task::Poll::Ready(Err(Failure { error, harmless: false })),
        });
        let mut response = sent.await?;
        tally.answered(response.status().as_u16());
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_ANSWER_BYTES {
                return Err(Failure { error: unreadable(request, "it is over 10 MiB"), harmless: false });
            }
        }
        let answer = Answer {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: parse_body(&bytes),
        };
        request.ticket.learn(&answer, Instant::now());
        tracing::debug!(request = request.doing, status = answer.status, "ARM answered");
        Ok((answer, bytes.len()))
    }
}

/// A 404 about the type or the Azure subscription says nothing of the resource.
pub(crate) fn is_absent(answer: &Answer, id: &ArmId) -> bool {
    let has_own_subscriptions = || id.key().contains("/providers/microsoft.servicebus/");
    answer.status == 404
        && answer.error("").kind == ErrorKind::NotFound
        && (answer.code() != "SubscriptionNotFound" || has_own_subscriptions())
}

/// ARM answers 403 for a management group that does not exist, just as for one that the caller may not read.
pub(crate) fn hides_absence(id: &ArmId) -> bool {
    id.resource_type().eq_ignore_ascii_case("Microsoft.Management/managementGroups")
}

pub(crate) fn unseen(id: &ArmId) -> Error {
    let message = format!(
        "{id} is gone or may no longer be read, and ARM does not say which; check the principal's roles"
    );
    Error::invalid("AuthorizationFailed", message)
}

fn unreadable(request: &Request, why: &str) -> Error {
    let message = format!("the answer to {} cannot be used: {why}", request.doing);
    Error::new(ErrorKind::Unavailable, "UnreadableAnswer", message)
}

fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
