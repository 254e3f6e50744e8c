//! `exports`: parts of Azure's answers, written to the status, ConfigMaps and Secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use pintle_sdk::kube::{self, ObjectRef};
use pintle_sdk::serde_json::Map;
use pintle_sdk::{Error, ErrorKind, Handle, Object, Result, Value, azure, json, pointer, secrets};
use serde::Deserialize;

use crate::address::spec;
use crate::body::{KeyRef, has_handle};
use crate::options;

/// What the host puts in place of a secret that was sent.
pub const MASK: &str = "[secret]";
const PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(2)];

#[derive(Deserialize)]
pub struct Exports {
    #[serde(default)]
    exports: Vec<Export>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Export {
    /// Empty is the whole answer.
    #[serde(default)]
    from: String,
    action: Option<String>,
    #[serde(default)]
    optional: bool,
    status: Option<String>,
    config_map: Option<KeyRef>,
    secret: Option<KeyRef>,
}

/// By the name of an object, its keys and values.
type Contents<'a> = BTreeMap<&'a str, Map<String, Value>>;

fn refuse(index: usize, why: &str) -> Error {
    Error::invalid("InvalidExport", format!("spec.exports[{index}] {why}"))
}

/// The host sends these on every call, and any other only once.
pub fn only_reads(action: &str) -> bool {
    let action = action.to_ascii_lowercase();
    ["list", "get", "check"].iter().any(|start| action.starts_with(start)) || action == "readonlykeys"
}

/// Kubernetes would refuse these only after an action has been sent.
fn is_usable(KeyRef { name, key }: &KeyRef) -> bool {
    let is_label = |label: &str| {
        label.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-')
            && !(label.is_empty() || label.starts_with('-') || label.ends_with('-'))
    };
    name.len() <= 253
        && name.split('.').all(is_label)
        && (1..=253).contains(&key.len())
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !(key == "." || key.starts_with(".."))
}

impl Exports {
    /// Refuses all that can be known to fail before Azure is called.
    pub fn of(object: &Object) -> Result<Self> {
        let all: Self = spec(object)?;
        let mut taken = BTreeSet::new();
        for (index, export) in all.exports.iter().enumerate() {
            let destination = match (&export.status, &export.config_map, &export.secret) {
                (Some(key), None, None) => ("status", "", key),
                (None, Some(to), None) if is_usable(to) => ("configMap", &*to.name, &to.key),
                (None, None, Some(to)) if is_usable(to) => ("secret", &*to.name, &to.key),
                (None, Some(_), None) | (None, None, Some(_)) => {
                    return Err(refuse(
                        index,
                        "has a name or a key that Kubernetes does not take; correct it",
                    ));
                }
                _ => return Err(refuse(index, "needs one of status, configMap and secret")),
            };
            if !taken.insert(destination) {
                return Err(refuse(index, "goes to the same key as another; give each its own"));
            }
            if !export.action.as_deref().is_none_or(only_reads) {
                return Err(refuse(index, "has an action that may change something; use an ArmAction"));
            }
        }
        Ok(all)
    }

    pub fn is_empty(&self) -> bool {
        self.exports.is_empty()
    }

    /// Exports from `answer`, and from actions on `id`. Returns `status.output`.
    pub fn write(&self, object: &Object, id: &str, version: &str, answer: &Value) -> Result<Value> {
        let mut answers = BTreeMap::new();
        for action in self.exports.iter().filter_map(|export| export.action.as_deref()) {
            if !answers.contains_key(action) {
                let options = options::pick(&object.spec, &["headers"]);
                answers.insert(action, azure::action::<Value>(id, version, action, None, &options)?);
            }
        }
        let (output, failure) =
            self.deliver(false, |action| action.map_or(answer, |action| &answers[action]));
        failure.map_or(Ok(output), Err)
    }

    /// Writes all that it can of an answer that will not come again. Returns `status.output` and the first failure.
    pub fn salvage(&self, answer: &Value) -> (Value, Option<Error>) {
        self.deliver(true, |_| answer)
    }

    /// Keeps the ConfigMaps of an earlier run.
    pub fn retain(&self) -> Result<()> {
        let mut names = self.exports.iter().filter_map(|export| export.config_map.as_ref());
        names.try_for_each(|to| kube::retain(&ObjectRef::new("v1", "ConfigMap", &to.name)))
    }

    fn deliver<'a>(
        &self,
        is_last_chance: bool,
        answer: impl Fn(Option<&str>) -> &'a Value,
    ) -> (Value, Option<Error>) {
        let (mut output, mut config_maps, mut secrets) = (Value::Null, Contents::new(), Contents::new());
        let mut failures = Vec::new();
        for (index, export) in self.exports.iter().enumerate() {
            match export.value(answer(export.action.as_deref())) {
                Err(why) => failures.push(refuse(index, &why)),
                Ok(None) => {}
                Ok(Some(value)) => match (&export.status, &export.config_map, &export.secret) {
                    (Some(key), ..) => output[key] = value,
                    (_, Some(to), _) => {
                        drop(config_maps.entry(&to.name).or_default().insert(to.key.clone(), value))
                    }
                    (.., Some(to)) => {
                        drop(secrets.entry(&to.name).or_default().insert(to.key.clone(), value))
                    }
                    _ => {}
                },
            }
        }
        // An object that is written without one of its keys loses that key.
        if failures.is_empty() || is_last_chance {
            for (name, data) in secrets {
                let secret = json!({"metadata": {"name": name}, "stringData": data});
                failures.extend(insist(is_last_chance, || secrets::write(&secret)).err());
            }
            for (name, data) in config_maps {
                let config_map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data});
                failures.extend(insist(is_last_chance, || kube::apply(&config_map).map(drop)).err());
            }
        }
        (output, failures.into_iter().next())
    }
}

/// Tries a passing failure again if there will be no other run to do so.
fn insist(is_last_chance: bool, write: impl Fn() -> Result<()>) -> Result<()> {
    let mut result = write();
    for pause in PAUSES.into_iter().filter(|_| is_last_chance) {
        if let Err(Error { kind: ErrorKind::Conflict | ErrorKind::Unavailable, .. }) = result {
            thread::sleep(pause);
            result = write();
        }
    }
    result
}

impl Export {
    /// The value as its destination takes it.
    fn value(&self, answer: &Value) -> Result<Option<Value>, String> {
        let Some(mut value) = pointer::pick(answer, &self.from) else {
            let missing =
                format!("finds nothing at {:?} in Azure's answer; correct it, or set optional", self.from);
            return if self.optional { Ok(None) } else { Err(missing) };
        };
        let is_handle = Handle::from_value(&value).is_some();
        if is_handle && self.secret.is_none() {
            return Err("is taken for a secret; export it to a Secret, or grant its place as public".into());
        }
        if self.status.is_some() {
            secrets::drop_handles(&mut value);
        } else if !is_handle && has_handle(&value) {
            return Err("holds secrets among other values; export each to a key of its own".into());
        } else if !is_handle && !value.is_string() {
            value = value.to_string().into();
        }
        match value.as_str().is_some_and(|text| text.contains(MASK)) {
            true => Err("repeats a secret that was sent to Azure; use the Secret that it came from".into()),
            false => Ok(Some(value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use pintle_sdk::serde_json::from_value;

    use super::*;

    #[test]
    fn a_secret_goes_only_to_a_secret_and_a_mask_nowhere() {
        let answer = json!({"a": {"key": {"$secret": 1}, "n": 1}, "echo": "pw=[secret]"});
        let value = |from: &str, to: &str| {
            let destination = if to == "status" { json!("k") } else { json!({"name": "n", "key": "k"}) };
            from_value::<Export>(json!({"from": from, to: destination}))
                .unwrap()
                .value(&answer)
                .ok()
                .flatten()
        };
        assert_eq!(value("/a/key", "secret"), Some(json!({"$secret": 1})));
        assert_eq!(value("/a", "status"), Some(json!({"n": 1})));
        assert_eq!(value("/a/n", "configMap"), Some(json!("1")));
        for (from, to) in
            [("/a/key", "status"), ("/a/key", "configMap"), ("/a", "secret"), ("/echo", "secret")]
        {
            assert_eq!(value(from, to), None, "{from} to {to}");
        }
    }

    #[test]
    fn exports_that_cannot_work_are_refused_before_azure_is_called() {
        let to = json!({"name": "n", "key": "k"});
        let check = |exports: Value| {
            Exports::of(&Object::from_json(json!({"spec": {"exports": exports}}).to_string()).unwrap())
                .is_ok()
        };
        assert!(check(json!([{"secret": to, "action": "listKeys"}, {"configMap": to}])));
        for exports in [
            json!([{"secret": to}, {"secret": to}]),
            json!([{"secret": to, "status": "k"}]),
            json!([{"secret": to, "action": "regenerateKey"}]),
            json!([{"secret": {"name": "N", "key": "k"}}]),
            json!([{"configMap": {"name": "n", "key": "a b"}}]),
        ] {
            assert!(!check(exports.clone()), "{exports}");
        }
    }
}
