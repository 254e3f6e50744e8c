//! A request that has been read whole, and its answer.

use std::time::Instant;

use http::{HeaderMap, HeaderValue, Method, Response, StatusCode, header::CONTENT_TYPE};
use http_body_util::Full;
use hyper::body::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use crate::server::MAX_BODY;

pub struct Call {
    pub method: Method,
    /// As sent, still percent-encoded.
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    /// `None` if it was too large.
    pub body: Option<Bytes>,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        form_field(self.query.as_bytes(), name)
    }

    /// The body as JSON; null if there is none.
    pub fn json(&self) -> Result<Value, Reply> {
        match &self.body {
            None => {
                let message = format!("The request is larger than {MAX_BODY} bytes.");
                Err(Reply::error(413, "RequestEntityTooLarge", message))
            }
            Some(body) if body.is_empty() => Ok(Value::Null),
            Some(body) => serde_json::from_slice(body.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(body))
                .map_err(|error| Reply::invalid_content(&error.to_string())),
        }
    }
}

pub fn form_field(form: &[u8], name: &str) -> Option<String> {
    let mut fields = url::form_urlencoded::parse(form);
    fields.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.into_owned())
}

/// A refusal is a reply too, so that `?` ends a handler with it.
pub type Answer = Result<Reply, Reply>;

#[derive(Clone, Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: Box<HeaderMap>,
    /// Null is no body, and a string is sent as it stands.
    pub body: Value,
    pub delivery: Delivery,
}

/// When a reply reaches the client, if at all.
#[derive(Clone, Debug)]
pub enum Delivery {
    Now,
    At(Instant),
    /// Once the channel changes.
    Held(watch::Receiver<()>),
    /// The connection closes instead.
    Dropped,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        let status = StatusCode::from_u16(status).expect("a status has three digits");
        Self { status, headers: Box::default(), body, delivery: Delivery::Now }
    }

    pub fn empty(status: u16) -> Self {
        Self::new(status, Value::Null)
    }

    /// ARM's error envelope.
    pub fn error(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self::new(status, json!({"error": {"code": code, "message": message.into()}}))
    }

    pub fn invalid_content(cause: &str) -> Self {
        Self::error(400, "InvalidRequestContent", format!("The request content is invalid: {cause}."))
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        let value = HeaderValue::try_from(value.to_string()).expect("a header is built from visible ASCII");
        self.headers.insert(name, value);
        self
    }

    pub fn with_request_ids(mut self, call: &Call) -> Self {
        let id = HeaderValue::try_from(Uuid::new_v4().to_string()).expect("a GUID is ASCII");
        let correlation = call.headers.get("x-ms-correlation-request-id").unwrap_or(&id).clone();
        self.headers.entry("x-ms-correlation-request-id").or_insert(correlation);
        self.headers.entry("x-ms-request-id").or_insert(id);
        self
    }

    pub fn into_response(mut self) -> Response<Full<Bytes>> {
        let body = match self.body {
            Value::Null => String::new(),
            Value::String(text) => text,
            json => {
                let media_type = HeaderValue::from_static("application/json; charset=utf-8");
                self.headers.entry(CONTENT_TYPE).or_insert(media_type);
                json.to_string()
            }
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = self.status;
        *response.headers_mut() = *self.headers;
        response
    }
}
