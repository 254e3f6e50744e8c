//! The arguments of one step, with their references filled in.

use pintle_sdk::Value;
use pintle_sdk::bindings::pintle::plugin::types::{Error, ErrorKind};
use pintle_sdk::serde_json::Map;
use serde::de::DeserializeOwned;

pub const BAD_SCRIPT: &str = "BadScript";

pub type Result<T = Value> = std::result::Result<T, Error>;

pub fn error(kind: ErrorKind, reason: &str, message: impl ToString) -> Error {
    Error { kind, reason: reason.into(), message: message.to_string(), retry_after: None }
}

pub fn bad_script(message: impl ToString) -> Error {
    error(ErrorKind::Invalid, BAD_SCRIPT, message)
}

/// The values that a script can refer to.
#[derive(Default)]
pub struct Scope(pub Map<String, Value>);

impl Scope {
    pub fn find(&self, path: &str) -> Option<&Value> {
        let (name, pointer) = path.split_at(path.find('/').unwrap_or(path.len()));
        self.0.get(name)?.pointer(pointer)
    }

    fn require(&self, path: &str) -> Result<&Value> {
        self.find(path).ok_or_else(|| bad_script(format!("nothing is at {path}")))
    }

    fn fill(&self, value: &Value) -> Result {
        if let Some(path) = value["$ref"].as_str() {
            return self.require(path).cloned();
        }
        match value {
            Value::String(text) => self.fill_text(text).map(Value::String),
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| Ok((self.fill_text(key)?, self.fill(field)?))).collect()
            }
            other => Ok(other.clone()),
        }
    }

    fn fill_text(&self, mut rest: &str) -> Result<String> {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            filled.push_str(before);
            if before.ends_with('$') {
                filled.push('{');
                rest = after;
                continue;
            }
            let path;
            (path, rest) = after.split_once('}').ok_or_else(|| bad_script("a ${ is not closed"))?;
            filled.push_str(&as_text(self.require(path)?));
        }
        Ok(filled + rest)
    }
}

pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub struct Arguments<'a> {
    pub step: &'a Value,
    pub scope: &'a Scope,
}

impl Arguments<'_> {
    pub fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        pintle_sdk::serde_json::from_value(self.scope.fill(&self.step[key])?)
            .map_err(|error| bad_script(format!("{key} of {}: {error}", self.step["do"])))
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| bad_script(format!("{} needs {key}", self.step["do"])))
    }

    pub fn or_default<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T> {
        self.optional(key).map(Option::unwrap_or_default)
    }

    pub fn text(&self, key: &str) -> Result<String> {
        self.get(key)
    }

    pub fn json(&self, key: &str) -> Result<String> {
        self.get(key).map(|value| as_text(&value))
    }

    pub fn optional_json(&self, key: &str) -> Result<Option<String>> {
        Ok(self.optional(key)?.as_ref().map(as_text))
    }

    /// The case whose name is given at `key`, by default the first.
    pub fn choice<T: Copy>(&self, key: &str, cases: &[(&str, T)]) -> Result<T> {
        let given: Option<String> = self.optional(key)?;
        let found = cases.iter().find(|(name, _)| given.as_ref().is_none_or(|given| given == name));
        found.map(|&(_, case)| case).ok_or_else(|| bad_script(format!("{} is no {key}", self.step[key])))
    }
}
