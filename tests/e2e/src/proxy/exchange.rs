//! One line of the proxy's log.

use std::time::Instant;

use bytes::Bytes;
use http::Method;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Exchange {
    pub replica: String,
    /// When the whole request had come.
    pub at: Instant,
    pub method: Method,
    pub path: String,
    pub query: String,
    /// The plugin as which it was made.
    pub plugin: Option<String>,
    pub body: Bytes,
    /// What the API server itself answered, whether or not the host was told.
    pub status: Option<u16>,
    /// It is a watch that has begun and not ended.
    pub is_open: bool,
}

impl Exchange {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn is_watch(&self) -> bool {
        self.parameter("watch").is_some()
    }

    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }

    /// Whether its path has this segment, such as a resource's plural or an object's name.
    pub fn is_about(&self, segment: &str) -> bool {
        self.path.split('/').any(|part| part == segment)
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status < 300)
    }

    /// Null if it has no body.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}
