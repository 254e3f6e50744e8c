//! HTTP with limits: where a request may go, how long it may take and how much may come back.

use std::time::Duration;

use pintle_api::{Error, ErrorKind, json};
use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{Client, Response};
use serde_json::Value;
use url::{Host, Url};

const CONNECT: Duration = Duration::from_secs(10);
const SILENCE: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 5;
/// Of a token or an error.
const MAX_ANSWER_BYTES: usize = 64 << 10;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(600);

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether the registry at `origin` may send us to `url`.
fn may_follow(origin: &Url, url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(origin) && is_loopback(url))
}

/// Resolves an address that the registry at `origin` gave.
pub fn follow(origin: &Url, address: &str) -> Result<Url, Error> {
    origin.join(address).ok().filter(|url| may_follow(origin, url)).ok_or_else(|| {
        let message =
            format!("the registry pointed to {address:?}, which is not HTTPS; correct its settings");
        Error::invalid("InsecureRegistry", message)
    })
}

/// Fetches content, which registries often keep elsewhere. Credentials do not follow to another origin.
pub fn redirecting_client(origin: &Url) -> Result<Client, Error> {
    let from = origin.clone();
    client(
        origin,
        Policy::custom(move |attempt| match may_follow(&from, attempt.url()) {
            false => attempt.error("the registry redirected to an address that is not HTTPS"),
            true if attempt.previous().len() > MAX_REDIRECTS => attempt.error("too many redirects"),
            true => attempt.follow(),
        }),
    )
}

/// For a secret in a body, which a redirect would carry along.
pub fn direct_client(origin: &Url) -> Result<Client, Error> {
    client(origin, Policy::none())
}

fn client(origin: &Url, redirects: Policy) -> Result<Client, Error> {
    let builder = Client::builder()
        .user_agent(concat!("pintle/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT)
        .redirect(redirects)
        .referer(false);
    if is_loopback(origin) { builder.no_proxy() } else { builder }.build().map_err(unreachable)
}

/// Limits the wait for one step of a download.
pub async fn promptly<T>(step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Error> {
    let silent = |_| unavailable(format!("the registry was silent for {SILENCE:?}"));
    tokio::time::timeout(SILENCE, step).await.map_err(silent)?.map_err(unreachable)
}

pub fn unavailable(message: String) -> Error {
    Error::new(ErrorKind::Unavailable, "RegistryUnavailable", message)
}

pub fn unreachable(error: reqwest::Error) -> Error {
    // The rest of the URL may be signed.
    let host = error.url().map_or("the registry".into(), |url| url.origin().ascii_serialization());
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let cause = causes.last().map(ToString::to_string).unwrap_or_default();
    unavailable(format!("cannot reach {host}: {cause}"))
}

/// Stops reading as soon as the body passes `limit`.
pub async fn body(mut response: Response, what: &str, limit: usize) -> Result<Vec<u8>, Error> {
    let too_large =
        || Error::invalid("TooLarge", format!("{what} is larger than the limit of {limit} bytes"));
    let announced = response.content_length().unwrap_or(0);
    if announced > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(announced as usize);
    while let Some(chunk) = promptly(response.chunk()).await? {
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// The first of `fields` that a token service's answer has.
pub async fn token(response: Response, fields: &[&str]) -> Result<String, Error> {
    let answer = body(response, "the token service's answer", MAX_ANSWER_BYTES).await?;
    let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
    let token = fields.iter().find_map(|field| answer[field].as_str().filter(|token| !token.is_empty()));
    token.map(Into::into).ok_or_else(|| unavailable("the registry's token service sent no token".into()))
}

/// The error for a status that means the same on every call, if this is one.
pub fn outage(response: &Response) -> Option<Error> {
    let status = response.status();
    if !status.is_server_error() && ![408, 429].contains(&status.as_u16()) {
        return None;
    }
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let retry_after = seconds.map(|seconds| Duration::from_secs(seconds).min(MAX_RETRY_AFTER));
    Some(Error { retry_after, ..unavailable(format!("the registry answered {status}; try again later")) })
}

/// The status, with the registry's own words for it.
pub async fn complaint(response: Response) -> String {
    let status = response.status();
    let answer = body(response, "the error", MAX_ANSWER_BYTES).await.unwrap_or_default();
    let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
    let Some(message) = answer["errors"][0]["message"].as_str() else { return status.to_string() };
    let mut message = message.to_owned();
    json::shorten(&mut message, 300);
    format!("{status}: {message:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_registry_cannot_send_us_to_plain_http_beyond_loopback() {
        let follows = |origin: &str, address| follow(&origin.parse().unwrap(), address).is_ok();
        assert!(follows("https://example.com", "/token"));
        assert!(follows("https://example.com", "https://auth.example.com/token"));
        assert!(follows("http://127.0.0.1:1", "http://localhost:2/token"));
        assert!(!follows("https://example.com", "http://example.com/token"));
        assert!(!follows("https://example.com", "http://127.0.0.1/token"));
        assert!(!follows("http://127.0.0.1:1", "http://example.com/token"));
        assert!(!follows("https://example.com", "file:///token"));
    }
}
