//! `ArmResource`: one whole resource.

use std::collections::BTreeMap;

use pintle_sdk::azure::{self, Claimed};
use pintle_sdk::{Error, Object, Outcome, Result, Value, arm_id, json, pointer};
use serde::Deserialize;

use crate::address::{Address, invalid, spec};
use crate::export::Exports;
use crate::options::Types;
use crate::status::Status;
use crate::{body, order};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default)]
    replace_on: ReplaceOn,
}

#[derive(Default, Deserialize)]
struct ReplaceOn {
    trigger: Option<String>,
    #[serde(default)]
    paths: Vec<String>,
}

type Triggers = Option<BTreeMap<String, String>>;

impl ReplaceOn {
    fn values(&self, body: &Value) -> Result<Triggers> {
        let mut values = BTreeMap::from_iter(self.trigger.clone().map(|value| ("trigger".to_owned(), value)));
        for path in &self.paths {
            let Some(value) = pointer::pick(body, path) else { continue };
            if body::has_handle(&value) {
                return Err(invalid(format!(
                    "spec.replaceOn.paths has {path}, which holds a secret; remove it"
                )));
            }
            values.insert(path.clone(), value.to_string());
        }
        Ok(Some(values).filter(|values| !values.is_empty()))
    }
}

/// Only a change from one value to another counts: not a new trigger, a removed one, or a lost status.
fn has_fired(before: &Triggers, now: &Triggers) -> bool {
    let is_changed =
        |(key, old): (&String, &String)| now.iter().any(|now| now.get(key).is_some_and(|new| new != old));
    before.iter().flatten().any(is_changed)
}

pub fn reconcile(object: &Object, types: &Types) -> Result<Outcome> {
    let (address, exports) = (spec::<Address>(object)?, Exports::of(object)?);
    let before: Status = object.status()?;
    let id = address.own_id(object, before.id.is_some())?;
    order::wait_for_dependencies(object)?;
    let body = body::build(object)?.unwrap_or_else(|| json!({}));
    let replace_on = spec::<Spec>(object)?.replace_on.values(&body)?;
    let ensure = || azure::ensure(&id, address.version(), &body, &types.for_ensure(&id, &object.spec));
    let is_same = before.id.as_deref().is_some_and(|old| arm_id::same(old, &id));

    let resource = if before.id.is_some() && has_fired(&before.replace_on, &replace_on) {
        let mut old = azure::claimed()?;
        if is_same {
            refuse_stray_successor(&before, &old, &id)?;
            replace(object, types, &old)?;
            // Were the new one made in this run, a crash before its status would have it deleted too.
            let message = format!("{id} was deleted, and is made anew");
            return Ok(Status { replace_on, ..Status::default() }.store("Replacing", message));
        }
        old.retain(|claimed| !arm_id::same(&claimed.id, &id));
        refuse_protected(object, types, &old)?;
        if before.successor.as_ref() != Some(&id) {
            let message = format!("{id} is made first, and then the old resource is deleted");
            return Ok(Status { successor: Some(id), ..before }.store("Replacing", message));
        }
        let resource = ensure()?;
        replace(object, types, &old)?;
        resource
    } else {
        // A trigger is armed even if the write beside it fails, which is when it is wanted.
        if before.id.is_some() && before.replace_on != replace_on {
            return Ok(Status { replace_on, ..before }.store("Reconciling", "spec.replaceOn is noted"));
        }
        if !is_same || before.successor.is_some() {
            arm_id::refuse_change(&azure::claimed()?, &[&id]).map_err(with_advice)?;
        }
        ensure()?
    };
    let output = exports.write(object, &id, address.version(), &resource);
    Status { id: Some(id), replace_on, ..Status::default() }.with_output(&before, output)
}

fn with_advice(error: Error) -> Error {
    let advice = "To replace the resource instead, set spec.replaceOn.trigger, and then change it";
    Error { message: format!("{error}. {advice}"), ..error }
}

/// Someone who takes back a new name and forgets the trigger does not mean to lose the old resource.
fn refuse_stray_successor(before: &Status, claimed: &[Claimed], id: &str) -> Result<()> {
    let Some(successor) = &before.successor else { return arm_id::refuse_change(claimed, &[id]) };
    let message = format!(
        "the trigger was changed to replace {id} with {successor}, and the spec no longer leads there; put back \
         either that name and parent, or the trigger"
    );
    Err(Error::invalid("IdChanged", message))
}

/// Deleting one of those would only give up its claim, and the object would then adopt it and seem replaced.
fn refuse_protected(object: &Object, types: &Types, old: &[Claimed]) -> Result<()> {
    let is_born = |id: &str| types.for_delete(id, &object.spec).get("bornWithParent") == Some(&json!(true));
    let Some(kept) = old.iter().find(|claimed| !claimed.deletable || is_born(&claimed.id)) else {
        return Ok(());
    };
    let message = format!(
        "{} is not replaced, since it was adopted, comes with its parent, or is kept by its reconcile-policy; \
         undo the change of spec.replaceOn",
        kept.id
    );
    Err(Error::invalid("ReplacementRefused", message))
}

fn replace(object: &Object, types: &Types, old: &[Claimed]) -> Result<()> {
    refuse_protected(object, types, old)?;
    delete(object, types, old)
}

fn delete(object: &Object, types: &Types, all: &[Claimed]) -> Result<()> {
    all.iter()
        .try_for_each(|it| azure::delete(&it.id, &it.api_version, &types.for_delete(&it.id, &object.spec)))
}

/// Goes by the claims, since the parent and the inputs may be gone already.
pub fn finalize(object: &Object, types: &Types) -> Result<()> {
    delete(object, types, &azure::claimed()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_between_two_values_replaces() {
        let values = |trigger: Option<&str>, body: Value| {
            ReplaceOn { trigger: trigger.map(str::to_owned), paths: vec!["/a".into()] }.values(&body).unwrap()
        };
        let armed = values(Some("1"), json!({"a": 1}));
        assert!(has_fired(&armed, &values(Some("2"), json!({"a": 1}))));
        assert!(has_fired(&armed, &values(Some("1"), json!({"a": 2}))));
        assert!(!has_fired(&armed, &values(Some("1"), json!({"a": 1, "b": 2}))));
        assert!(!has_fired(&armed, &values(None, json!({}))) && !has_fired(&None, &armed));
    }
}
