//! What ARM answers.

use std::time::Duration;

use pintle_api::json;
use reqwest::header::HeaderMap;
use serde_json::Value;

const MAX_TEXT_BYTES: usize = 1024;
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// Nothing in the cluster announces that something has appeared in Azure.
pub(crate) const LOOK_AGAIN: Duration = Duration::from_secs(10);

/// A resource as a GET shows it.
#[derive(Clone, Debug)]
pub struct Resource {
    pub body: Value,
    pub etag: Option<String>,
}

pub(crate) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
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
}

/// Null if it is empty or a page for browsers. Other text that is not JSON is kept as a string, if it is short.
pub(crate) fn parse_body(bytes: &[u8]) -> Value {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let mut body = serde_json::from_slice(bytes).unwrap_or_else(|_| {
        let text = str::from_utf8(bytes).unwrap_or_default().trim();
        let is_plain = (1..=MAX_TEXT_BYTES).contains(&text.len()) && !text.starts_with(['<', '{', '[']);
        if is_plain { text.into() } else { Value::Null }
    });
    json::normalize(&mut body);
    body
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_body_is_json_after_any_byte_order_mark_or_short_text_or_nothing() {
        for (text, body) in [
            ("\u{feff}{\"a\": 1, \"b\": null}\r\n", json!({"a": 1})),
            ("The service is unavailable.\r\n", json!("The service is unavailable.")),
            ("<html>503</html>", Value::Null),
            ("{\"cut\": ", Value::Null),
            ("", Value::Null),
        ] {
            assert_eq!(parse_body(text.as_bytes()), body);
        }
    }
}
