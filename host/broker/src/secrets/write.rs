//! Child Secrets. They are compared with the stored ones, so that no hash of a value is kept anywhere.

use aws_lc_rs::rand;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pintle_api::status::Child;
use pintle_api::{Error, ErrorKind, json, names};
use pintle_cluster::{ApiError, Patch, Resource, Target, Written};
use serde_json::{Map, Value, json};

use super::open::Secret;
use crate::kube::child::{self, Desired};
use crate::run::Run;
use crate::vault;

/// Kubernetes fills the first with a token of any account in the namespace, and lets the second join nodes.
const TOKEN_TYPES: [&str; 2] = ["kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"];
/// What may be repeated from a refusal.
const CAUSES: [&str; 13] = [
    "admission webhook",
    "ValidatingAdmissionPolicy",
    "exceeded quota",
    "is being terminated",
    "not found",
    "has been modified",
    "metadata.name",
    "metadata.labels",
    "metadata.annotations",
    "field is immutable",
    "a valid config key must consist of alphanumeric characters",
    "Required value",
    "Invalid value",
];

/// A Secret to write.
pub(crate) struct Content {
    /// Everything but the values.
    shell: Desired,
    /// Text and handles.
    string_data: Map<String, Value>,
    /// In base64.
    data: Map<String, Value>,
}

impl Content {
    pub fn parse(run: &Run, mut secret: Value) -> Result<Self, Error> {
        let invalid =
            || Error::invalid("InvalidObject", "a Secret has metadata, type, immutable and stringData");
        let fields = secret.as_object_mut().ok_or_else(invalid)?;
        let string_data = match fields.shift_remove("stringData") {
            Some(Value::Object(values)) => values,
            None | Some(Value::Null) => Map::new(),
            Some(_) => return Err(invalid()),
        };
        if fields
            .keys()
            .any(|key| !["apiVersion", "kind", "metadata", "type", "immutable"].contains(&key.as_str()))
        {
            return Err(invalid());
        }
        vault::refuse_handles("a Secret's metadata", &secret)?;
        if let Some(type_) = TOKEN_TYPES.iter().find(|type_| secret["type"] == **type_) {
            return Err(Error::denied(format!(
                "no plugin may write a {type_}, which signs in to the cluster"
            )));
        }
        Ok(Self { shell: Desired::new(run, Resource::secrets(), secret)?, string_data, data: Map::new() })
    }

    pub(super) fn copy_of(run: &Run, source: &Secret, target: &Target) -> Result<Self, Error> {
        let metadata = json!({"name": target.name(), "namespace": target.namespace()});
        let empty = Self::parse(run, json!({"metadata": metadata, "type": source.whole["type"]}))?;
        Ok(Self { data: source.whole["data"].as_object().cloned().unwrap_or_default(), ..empty })
    }

    pub fn target(&self) -> &Target {
        &self.shell.target
    }

    /// Fills in the handles.
    fn encode(&mut self, run: &Run) -> Result<(), Error> {
        let mut bytes = 0;
        for (key, value) in &self.string_data {
            let value = match (value.as_str(), vault::as_handle(value)) {
                (Some(text), _) => text.as_bytes(),
                (_, Some(handle)) => run.vault.value(handle?)?,
                _ => {
                    return Err(Error::invalid(
                        "InvalidObject",
                        format!("stringData.{key} must be text or a handle"),
                    ));
                }
            };
            bytes += value.len();
            if bytes > vault::MAX_VALUE_BYTES {
                return Err(vault::too_large());
            }
            self.data.insert(key.clone(), BASE64_STANDARD.encode(value).into());
        }
        Ok(())
    }
}

/// Takes the server's words out of its refusal to write a Secret. Masking is not enough: the server quotes
/// single characters of a value that it cannot parse, and a webhook may quote anything in any form.
pub(crate) fn without_values(target: &Target, error: ApiError) -> ApiError {
    let is_rbac = error.message.starts_with(&format!("secrets \"{}\" is forbidden: User ", target.name()));
    if error.code == 0 || is_rbac {
        return error;
    }
    let causes: Vec<_> = CAUSES.into_iter().filter(|cause| error.message.contains(cause)).collect();
    let message = format!(
        "the API server refused {target} ({}); its own words could quote a value, so try the same Secret with kubectl",
        [&[error.code.to_string().as_str()], &causes[..]].concat().join(", ")
    );
    ApiError { message, ..error }
}

pub(super) async fn apply(run: &mut Run, mut content: Content) -> Result<(), Error> {
    content.encode(run)?;
    let Content { shell, data, .. } = content;
    let target = &shell.target;
    child::watch(run, target).await;
    let existing = Secret::fetch(run, target).await?;
    let owned = match &existing {
        Some(existing) => child::check_owner(run, target, &existing.object, &["patch"]).await?,
        None => true,
    };
    let mut body = if owned { shell.marked(run)? } else { shell.body.clone() };
    let sent = json::fingerprint(&json!([body, data.keys().collect::<std::collections::BTreeSet<_>>()]));
    let entry = |stored| Child { sent: sent.clone(), unowned: !owned, ..child::entry(target, stored) };
    if !data.is_empty() {
        body["data"] = data.into();
    }
    if let Some(existing) = &existing
        && run.inventory.get(target) == Some(&entry(&existing.object))
        && holds(&existing.whole, &body)
    {
        return run.inventory.record(entry(&existing.object));
    }
    child::refuse_second_form(run, target, &sent)?;
    let stored = match &existing {
        None => child::create(run, target, &body, true)
            .await
            .and_then(|stored| stored.ok_or_else(|| child::vanished(target))),
        Some(existing) => child::update(run, target, &body, &existing.object, owned, true).await,
    };
    run.inventory.record(entry(&stored?))
}

/// Whether `stored` has every field of `wanted`.
fn holds(stored: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(key, wanted)| holds(&stored[key], wanted)),
        Value::Array(items) => {
            items.iter().all(|item| stored.as_array().is_some_and(|stored| stored.contains(item)))
        }
        _ => stored == wanted,
    }
}

pub(super) async fn generate(
    run: &mut Run,
    target: Target,
    key: &str,
    length: usize,
) -> Result<Vec<u8>, Error> {
    let metadata = json!({"name": target.name(), "namespace": target.namespace()});
    let mut marks = Desired::new(run, Resource::secrets(), json!({"metadata": metadata}))?.marked(run)?;
    child::watch(run, &target).await;
    let existing = Secret::fetch(run, &target).await?;
    if let Some(existing) = &existing {
        // Even with `unowned`: the value would be one that the run may not open.
        if !child::check_owner(run, &target, &existing.object, &["patch"]).await? {
            return Err(Error::denied(format!(
                "{target} exists and this object does not own it; choose another name"
            )));
        }
        child::keep(run, &target, &existing.object)?;
    }
    let known = existing
        .as_ref()
        .and_then(|secret| secret.value(&target, key).ok())
        .filter(|value| !value.is_empty());
    let is_marked = |secret: &Secret| secret.object.meta().label(names::OWNER_UID) == Some(&run.uid);
    let value = match known {
        Some(value) if existing.as_ref().is_some_and(is_marked) => return Ok(value),
        // It is a predecessor's, or was restored from a backup: it keeps its value and gets new marks.
        Some(value) => value,
        None => random_text(length)?,
    };
    marks["data"] = json!({key: BASE64_STANDARD.encode(&value)});
    // No apply takes these fields over, so a later `write` to the same Secret leaves the key alone.
    let stored = match existing {
        None => child::create(run, &target, &marks, false).await?.ok_or_else(|| child::vanished(&target))?,
        Some(existing) => {
            marks["metadata"]["resourceVersion"] = existing.object.meta().resource_version.into();
            let result = run.principal.client.patch(&target, Patch::Merge, &marks).await;
            child::settle(run, "patch", &target, result.map(Written::Stored))?
        }
    };
    child::keep(run, &target, &stored)?;
    Ok(value)
}

/// Has a digit and a letter of each case, as most password rules demand.
fn random_text(length: usize) -> Result<Vec<u8>, Error> {
    loop {
        let mut bytes = vec![0; length * 8];
        rand::fill(&mut bytes)
            .map_err(|_| Error::new(ErrorKind::Other, "NoRandomness", "cannot get random bytes"))?;
        let text: Vec<_> = bytes.into_iter().filter(u8::is_ascii_alphanumeric).take(length).collect();
        let classes = [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase];
        if text.len() == length && classes.iter().all(|class| text.iter().any(class)) {
            return Ok(text);
        }
    }
}
