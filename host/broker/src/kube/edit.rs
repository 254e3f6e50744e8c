//! Patches and deletions by name.

use pintle_api::policy::KubeNeed;
use pintle_api::status::Child;
use pintle_api::{Error, ErrorKind, Need, json, names};
use pintle_cluster::{Object, Patch, Target, Written};
use serde_json::Value;

use super::{child, need, read};
use crate::run::Run;
use crate::vault;

pub(crate) const DELETE_VERBS: &[&str] = &["get", "delete"];

/// A JSON merge patch.
pub(crate) struct Edit {
    pub target: Target,
    subresource: Option<String>,
    /// As RBAC names it.
    resource: String,
    patch: Value,
}

impl Edit {
    pub fn new(target: Target, subresource: Option<String>, patch: &str) -> Result<Self, Error> {
        let patch = json::from_guest("the patch", patch)?;
        vault::refuse_handles("a patch", &patch)?;
        if !patch.is_object() || patch.get("metadata").is_some_and(|metadata| !metadata.is_object()) {
            return Err(Error::invalid(
                "InvalidPatch",
                "a merge patch, and its metadata, must be JSON objects",
            ));
        }
        check_metadata(&patch["metadata"])?;
        let resource = match &subresource {
            None => target.resource.plural.clone(),
            Some(name) if names::is_dns_label(name) => format!("{}/{name}", target.resource.plural),
            Some(name) => {
                return Err(Error::invalid("InvalidName", format!("{name:?} is not a subresource")));
            }
        };
        Ok(Self { target, subresource, resource, patch })
    }

    pub fn need(&self) -> KubeNeed<'_> {
        KubeNeed { resource: &self.resource, ..need(&self.target, &["patch"]) }
    }

    pub async fn send(mut self, run: &mut Run) -> Result<String, Error> {
        let target = &self.target;
        let is_own_kind = |kind: &crate::KindRules| {
            kind.info.defined && kind.resource.is(target.resource.group(), &target.resource.plural)
        };
        if self.subresource.as_deref() == Some("status") && run.principal.kinds.iter().any(is_own_kind) {
            return Err(Error::denied(
                "the host writes the status of the plugin's kinds; return it in the outcome",
            ));
        }
        let missing = || Error::new(ErrorKind::NotFound, "NotFound", format!("{target} does not exist"));
        let existing = read::get(run, target).await?.ok_or_else(missing)?;
        require_owner(run, &existing, self.need())?;
        let same_shape = matches!(self.subresource.as_deref(), None | Some("status"));
        if same_shape && changes_nothing(&existing.parse()?, &self.patch) {
            return Ok(existing.json.to_string());
        }

        self.patch["metadata"]["uid"] = existing.meta().uid.into();
        run.pace().await;
        let (client, subresource) = (run.principal.client.clone(), self.subresource.as_deref());
        let answer = client.patch_part(target, subresource, Patch::Merge, &self.patch).await;
        let stored = match &answer {
            Ok(answer) if same_shape => Object::from_answer(&target.resource, answer),
            // The answer is of another kind, such as Scale, and later reads must still see the change.
            Ok(_) => client.get(target).await.map(|stored| stored.unwrap_or_else(|| existing.clone())),
            Err(error) => Err(error.clone()),
        };
        let wrote_before = run.effects.wrote;
        let stored = child::settle(run, "patch", target, stored.map(Written::Stored))?;
        run.effects.wrote = wrote_before || stored.version != existing.version;
        Ok(if same_shape { stored.json.to_string() } else { String::from_utf8_lossy(&answer?).into_owned() })
    }
}

/// A patch cannot claim an object, free it, or give the host orders in its user's name.
pub(super) fn check_metadata(metadata: &Value) -> Result<(), Error> {
    let is_protected = |key: &String| {
        names::is_bookkeeping(key) || (key.starts_with("pintle.dev/") && key != names::RECONCILE_AT)
    };
    for (field, value) in metadata.as_object().into_iter().flatten() {
        let refused = match (field.as_str(), value) {
            ("resourceVersion", _) => None,
            ("labels" | "annotations", Value::Object(map)) => map.keys().find(|key| is_protected(key)),
            _ => Some(field),
        };
        if let Some(what) = refused {
            return Err(Error::denied(format!(
                "a patch cannot set {what}; of metadata it can set its own labels and annotations"
            )));
        }
    }
    Ok(())
}

fn changes_nothing(current: &Value, patch: &Value) -> bool {
    match patch {
        Value::Object(fields) => {
            (current.is_object() || current.is_null())
                && fields.iter().all(|(key, patch)| changes_nothing(&current[key], patch))
        }
        _ => current == patch,
    }
}

fn require_owner(run: &Run, existing: &Object, need: KubeNeed<'_>) -> Result<(), Error> {
    let meta = existing.meta();
    if run.owns(meta) || meta.uid == run.uid {
        return Ok(());
    }
    run.authorize(&Need::Kube(KubeNeed { unowned: true, ..need }))
}

pub(crate) async fn delete(run: &mut Run, target: &Target) -> Result<(), Error> {
    if let Some(existing) = read::get(run, target).await? {
        require_owner(run, &existing, need(target, &["delete"]))?;
        remove(run, target, &existing).await?;
    }
    run.inventory.forget(&Child::new(target.to_ref()));
    Ok(())
}

/// Deletes exactly this object, and returns whether it is gone.
pub(super) async fn remove(run: &mut Run, target: &Target, existing: &Object) -> Result<bool, Error> {
    if existing.meta().is_deleting() {
        return Ok(false);
    }
    run.pace().await;
    let result = run.principal.client.delete(target, existing, false).await;
    let gone = matches!(result, Ok(Written::Gone(_)));
    child::settle(run, "delete", target, result)?;
    Ok(gone)
}
