//! Between Rust values and the text that crosses the sandbox boundary.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::pintle::plugin::types;
use crate::{Error, Result};

pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::invalid("InvalidJson", format!("a value cannot be written as JSON: {error}")))
}

/// The error names the field that does not fit, as a path that starts at `root`.
pub fn decode<T: DeserializeOwned>(reason: &str, root: &str, text: &str) -> Result<T> {
    // Keeping track of the path doubles the cost, so only a text that has failed pays for it.
    serde_json::from_str(text).or_else(|_| {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
            .map_err(|error| Error::invalid(reason, describe(root, &error)))
    })
}

fn describe(root: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let path = match error.path().to_string() {
        path if path == "." => root.to_owned(),
        path if path.starts_with('[') => format!("{root}{path}"),
        path => format!("{root}.{path}"),
    };
    // The position is in a text that the user never sees.
    let cause = error.inner().to_string();
    format!("{path}: {}", cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause))
}

pub fn answer<T: DeserializeOwned>(text: &str) -> Result<T> {
    decode("UnexpectedAnswer", "answer", text)
}

pub fn one<T: DeserializeOwned>(reply: Result<String, types::Error>) -> Result<T> {
    answer(&reply.map_err(Error::from_host)?)
}

pub fn optional<T: DeserializeOwned>(reply: Result<Option<String>, types::Error>) -> Result<Option<T>> {
    reply.map_err(Error::from_host)?.as_deref().map(answer).transpose()
}

pub fn many<T: DeserializeOwned>(reply: Result<Vec<String>, types::Error>) -> Result<Vec<T>> {
    reply.map_err(Error::from_host)?.into_iter().map(|text| answer(&text)).collect()
}

/// `()` and `null` stand for no options.
pub fn options(options: &impl Serialize) -> Result<String> {
    encode(options).map(|text| if text == "null" { "{}".to_owned() } else { text })
}

pub fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
