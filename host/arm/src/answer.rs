//! What ARM answers, and what each of its error shapes means to an object.

use std::time::Duration;

use pintle_api::{Error, ErrorKind};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::body::field;

const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Nothing in the cluster announces that something has appeared in Azure.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_secs(10);

/// Codes that pass by themselves, whatever their status.
const PASSING: [&str; 12] = [
    "AnotherOperationInProgress",
    "Conflict",
    "FailedIdentityOperation",
    "GatewayTimeout",
    "InternalError",
    "InternalServerError",
    "InvalidResourceReference",
    "ManagedEnvironmentNotProvisioned",
    "PrincipalNotFound",
    "ReferencedResourceNotProvisioned",
    "RetryableError",
    "ServiceUnavailable",
];
/// Codes that need a person, whatever their status.
const LASTING: [&str; 7] = [
    "InvalidResourceGroupLocation",
    "InvalidResourceLocation",
    "InvalidResourceNamespace",
    "InvalidResourceType",
    "MissingSubscriptionRegistration",
    "NameAlreadyExists",
    "StorageAccountAlreadyTaken",
];

/// A resource as a GET shows it.
#[derive(Clone, Debug)]
pub struct Resource {
    pub body: Value,
    pub etag: Option<String>,
}

pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null if it is empty or not JSON.
    pub body: Value,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Whether the request certainly had no effect.
    pub fn is_refusal(&self) -> bool {
        (300..500).contains(&self.status) && self.status != 408
    }

    pub fn retry_after(&self) -> Option<Duration> {
        let number = |name| self.header(name)?.parse::<u64>().ok();
        let until_date = || {
            let date = jiff::fmt::rfc2822::parse(self.header("retry-after")?).ok()?;
            date.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok()
        };
        let millis = number("retry-after-ms").or_else(|| number("x-ms-retry-after-ms"));
        let wait =
            millis.map(Duration::from_millis).or_else(|| number("retry-after").map(Duration::from_secs));
        wait.or_else(until_date).filter(|wait| !wait.is_zero()).map(|wait| wait.min(LONGEST_WAIT))
    }

    fn fault(&self) -> &Value {
        let wrapped = ["error", "odata.error"].into_iter().filter_map(|name| field(&self.body, name));
        wrapped.into_iter().find(|fault| fault.is_object()).unwrap_or(&self.body)
    }

    pub fn code(&self) -> String {
        let code = text(self.fault(), "code").or_else(|| self.header("x-ms-error-code").map(str::to_owned));
        code.unwrap_or_else(|| match self.is_success() {
            true => "OperationFailed".to_owned(),
            false => format!("Http{}", self.status),
        })
    }

    /// The failure of `doing`, such as `PUT ID`. It is whole, because a cut could split a secret that is yet to
    /// be masked.
    pub fn error(&self, doing: &str) -> Error {
        let code = self.code();
        let mut causes = Vec::new();
        collect_causes(self.fault(), &mut causes);
        let is_in = |list: &[&str], code: &str| list.iter().any(|known| known.eq_ignore_ascii_case(code));
        let kind = match self.status {
            401 | 408 | 429 | 500.. => ErrorKind::Unavailable,
            _ if is_in(&LASTING, &code) => ErrorKind::Invalid,
            404 => ErrorKind::NotFound,
            409 | 412 => ErrorKind::Conflict,
            _ if causes.iter().any(|(code, _)| is_in(&PASSING, code)) => ErrorKind::Conflict,
            _ => ErrorKind::Invalid,
        };
        let mut message = match self.status {
            200..300 => format!("{doing} failed in Azure"),
            300..400 => format!("{doing} was redirected ({}), and redirects are not followed", self.status),
            status => format!("{doing} failed with {status}"),
        };
        let parts = causes.iter().flat_map(|(code, message)| [code, message]).filter(|part| !part.is_empty());
        message.extend(parts.flat_map(|part| [": ", part]));
        let request = self.header("x-ms-request-id").or_else(|| self.header("x-ms-correlation-request-id"));
        message.extend(request.map(|id| format!(" (request {id})")));
        // A write that is accepted and then fails would otherwise be repeated without a pause.
        let pause = kind == ErrorKind::NotFound || (kind == ErrorKind::Conflict && self.is_success());
        let retry_after = self.retry_after().filter(|_| !self.is_success()).or(pause.then_some(LOOK_AGAIN));
        Error { kind, reason: code, message, retry_after }
    }
}

fn collect_causes(fault: &Value, causes: &mut Vec<(String, String)>) {
    let message = ["message", "detail", "title"].into_iter().find_map(|name| text(fault, name));
    let cause = (text(fault, "code").unwrap_or_default(), message.unwrap_or_default());
    if causes.len() < 8 && !causes.contains(&cause) {
        causes.push(cause);
    }
    let details = field(fault, "details").and_then(Value::as_array);
    details.into_iter().flatten().for_each(|detail| collect_causes(detail, causes));
}

fn text(object: &Value, name: &str) -> Option<String> {
    match field(object, name)? {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        // OData wraps a message once more.
        inner => text(inner, "value"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_error_shape_gives_its_code_its_message_and_a_class() {
        let nested = json!({"error": {"code": "Failed", "details": [{"code": "PrincipalNotFound", "message": "why"}]}});
        for (status, body, code, kind) in [
            (400, json!({"error": {"code": "Bad", "message": "why"}}), "Bad", ErrorKind::Invalid),
            (409, json!({"Code": "Busy", "Message": "why"}), "Busy", ErrorKind::Conflict),
            (404, json!({"code": 404002, "message": "why"}), "404002", ErrorKind::NotFound),
            (
                403,
                json!({"odata.error": {"code": "No", "message": {"value": "why"}}}),
                "No",
                ErrorKind::Invalid,
            ),
            (503, json!({"title": "why"}), "Http503", ErrorKind::Unavailable),
            (400, nested, "Failed", ErrorKind::Conflict),
        ] {
            let error = Answer { status, headers: HeaderMap::new(), body }.error("PUT x");
            assert_eq!((error.reason.as_str(), error.kind), (code, kind));
            assert!(error.message.ends_with(": why"), "{error}");
        }
    }
}
