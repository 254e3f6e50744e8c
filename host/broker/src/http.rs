//! The `http` import.

use std::sync::OnceLock;
use std::time::Duration;

use http::header::{self, HeaderMap, HeaderName};
use percent_encoding::percent_decode_str;
use pintle_api::call::{HttpRequest, HttpResponse};
use pintle_api::{Error, ErrorKind, Need, Reply, json};
use reqwest::{Client, Method, Url};

use crate::run::Run;

const MAX_BODY_BYTES: usize = 16 << 20;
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

/// The client is made at its first use, since its trust store costs memory.
#[derive(Default)]
pub(crate) struct Http(OnceLock<Result<Client, Error>>);

pub(crate) struct Request {
    request: reqwest::Request,
    origin: String,
    /// Decoded, as the server will see it.
    path: String,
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
    let method = Method::try_from(call.method.as_str()).ok().filter(|method| method != Method::CONNECT);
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
    let path = percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    if path.split(['/', '\\', ';']).any(|segment| segment == "..") {
        return Err(Error::denied("a path with a hidden `..` could leave what is granted"));
    }
    let mut headers = HeaderMap::new();
    for (name, value) in call.headers {
        let refused = || invalid(format!("the header {name:?} cannot be sent with this value; leave it out"));
        let key =
            HeaderName::try_from(&name).ok().filter(|key| !HOST_HEADERS.contains(key)).ok_or_else(refused)?;
        headers.try_append(key, value.try_into().map_err(|_| refused())?).map_err(|_| refused())?;
    }
    let origin = url.origin().ascii_serialization();
    let mut request = reqwest::Request::new(method, url);
    *request.headers_mut() = headers;
    *request.body_mut() = Some(call.body.into());
    Ok(Request { request, origin, path })
}

impl Request {
    pub fn needs(&self) -> Vec<Need<'_>> {
        vec![Need::Http { origin: &self.origin, method: self.request.method().as_str(), path: &self.path }]
    }

    pub async fn perform(self, run: &mut Run) -> Result<Reply, Error> {
        run.effects.external = true;
        let principal = run.principal.clone();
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
