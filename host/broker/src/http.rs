//! The `http` import.

use std::sync::OnceLock;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;
use pintle_api::call::{HttpRequest, HttpResponse};
use pintle_api::{Error, ErrorKind, Need, Reply, json, wildcard};
use reqwest::{Client, Method, Url};

use crate::forecast::{Deed, Forecast, Intent, unknowable};
use crate::run::Run;

const MAX_BODY_BYTES: usize = 16 << 20;
/// Of the URL and the headers together.
const MAX_HEAD_BYTES: usize = 60 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// These choose the server or frame the request.
const HOST_HEADERS: [HeaderName; 7] = [
    header::HOST,
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    header::TE,
    header::PROXY_AUTHORIZATION,
];
/// Many servers let these replace the method, host or path that was granted.
const OVERRIDES: [&str; 8] = [
    "forwarded",
    "x-forwarded-*",
    "x-host",
    "x-http-method*",
    "x-method-override",
    "x-original-*",
    "x-rewrite-url",
    "x-http-host-override",
];

/// The client is made at its first use, since its trust store costs memory.
#[derive(Default)]
pub(crate) struct Http(OnceLock<Result<Client, Error>>);

pub(crate) struct Request {
    request: reqwest::Request,
    origin: String,
    /// Decoded.
    path: String,
    /// The same for a server that takes `%2F` for part of a segment.
    segments: String,
}

fn invalid(message: String) -> Error {
    Error::invalid("InvalidRequest", message)
}

fn unavailable(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
    let message = causes.map(|cause| cause.to_string()).collect::<Vec<_>>().join(": ");
    Error::new(ErrorKind::Unavailable, "RequestFailed", message)
}

pub(crate) fn prepare(call: HttpRequest) -> Result<Request, Error> {
    if !json::from_guest("options", &call.options)?.as_object().is_some_and(|options| options.is_empty()) {
        return Err(invalid("this host knows no HTTP options; pass {}".into()));
    }
    if call.body.len() > MAX_BODY_BYTES {
        return Err(Error::invalid("TooLarge", format!("a request can have {MAX_BODY_BYTES} bytes")));
    }
    let header_bytes: usize = call.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if call.method.len() + call.url.len() + header_bytes > MAX_HEAD_BYTES {
        return Err(Error::invalid(
            "TooLarge",
            format!("a URL and its headers can have {MAX_HEAD_BYTES} bytes"),
        ));
    }
    let method = Method::try_from(call.method.as_str())
        .ok()
        .filter(|method| !method.as_str().eq_ignore_ascii_case("CONNECT"));
    let method =
        method.ok_or_else(|| invalid(format!("{:?} is not a method that can be sent", call.method)))?;
    let url =
        Url::parse(&call.url).map_err(|error| invalid(format!("{:?} is not a URL: {error}", call.url)))?;
    if url.scheme() != "https" {
        return Err(Error::denied(format!(
            "only HTTPS origins can be granted, and this URL is {}",
            url.scheme()
        )));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("a URL cannot have a user or a password; send an Authorization header".into()));
    }
    let path = decode(url.path());
    let segments = url.path().split('/').map(|segment| decode(segment).replace('/', "%2F"));
    let segments = segments.collect::<Vec<_>>().join("/");
    // A proxy and the server behind it may each decode once.
    if decode(&path).split(['/', '\\', ';', '?', '#', '\0']).any(|segment| segment.trim() == "..") {
        return Err(Error::denied("a path with a hidden `..` could leave what is granted"));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in call.headers {
        let refused = || invalid(format!("the header {name:?} cannot be sent with this value; leave it out"));
        let key = HeaderName::try_from(&name).ok().filter(may_be_set).ok_or_else(refused)?;
        headers.try_append(key, value.try_into().map_err(|_| refused())?).map_err(|_| refused())?;
    }
    let origin = url.origin().ascii_serialization();
    let mut request = reqwest::Request::new(method, url);
    *request.headers_mut() = headers;
    *request.body_mut() = Some(call.body.into());
    Ok(Request { request, origin, path, segments })
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn may_be_set(header: &HeaderName) -> bool {
    // CGI and its heirs read `_` as `-`.
    let name = header.as_str().replace('_', "-");
    !HOST_HEADERS.contains(header) && !OVERRIDES.iter().any(|pattern| wildcard::matches(pattern, &name))
}

impl Request {
    pub fn needs(&self) -> Vec<Need<'_>> {
        let (origin, method) = (&self.origin, self.request.method().as_str());
        [&self.segments, &self.path].map(|path| Need::Http { origin, method, path }).into()
    }

    pub fn foresee(&self, forecast: &Forecast) -> Error {
        let (method, url) = (self.request.method(), format!("{}{}", self.origin, self.path));
        if !method.is_safe() {
            forecast.note(Intent::new(&url, Deed::Send(method.to_string())));
        }
        unknowable(format_args!("the answer to {method} {url}"))
    }

    pub async fn perform(self, run: &mut Run) -> Result<Reply, Error> {
        run.effects.external = true;
        let principal = run.principal.clone();
        if let Some(rig) = principal.broker.rig.get() {
            return rig
                .answer(self.request.method().as_str(), self.request.url().as_str())
                .map(Reply::Response);
        }
        let client = principal.broker.http.0.get_or_init(|| {
            let builder = Client::builder().https_only(true).connect_timeout(CONNECT_TIMEOUT);
            builder.redirect(reqwest::redirect::Policy::none()).build().map_err(unavailable)
        });
        let method = self.request.method().clone();
        let exchange = exchange(client.as_ref().map_err(Error::clone)?, self.request);
        if method.is_safe() {
            return exchange.await;
        }
        let result = principal.fence.guard(exchange).await.map_err(Error::from).flatten();
        run.audit_write(
            format_args!("{method} {}{}", self.origin, self.path),
            result.as_ref().err().map(|error| error as _),
        );
        result
    }
}

async fn exchange(client: &Client, request: reqwest::Request) -> Result<Reply, Error> {
    let mut response = client.execute(request).await.map_err(unavailable)?;
    let headers = response.headers().iter();
    let headers = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned()));
    let mut answer =
        HttpResponse { status: response.status().as_u16(), headers: headers.collect(), body: Vec::new() };
    while let Some(chunk) = response.chunk().await.map_err(unavailable)? {
        if answer.body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(Error::invalid(
                "TooLarge",
                format!("a response can have {MAX_BODY_BYTES} bytes; ask for less"),
            ));
        }
        answer.body.extend(chunk);
    }
    Ok(Reply::Response(answer))
}
