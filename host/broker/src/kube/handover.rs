//! Lets an apply remove the fields that a child was created with.
//!
//! A plain create costs the API server about half of what an apply does, so children are made that way. Its
//! fields then belong to another field manager, and an apply that leaves one out would not remove it. So before
//! the first apply that may drop a field, they are handed over to the manager that applies.

use pintle_api::status::Child;
use pintle_api::{Error, names};
use pintle_cluster::{Patch, Target, Written};
use serde_json::{Value, json};

use super::child;
use crate::run::Run;

/// Whether applying `body` to `stored` certainly removes nothing. `before` is the child's entry from the last
/// apply, and `now` the one that `body` and `stored` give.
pub(super) fn only_sets_values(before: Option<&Child>, now: &Child, stored: &Value, body: &Value) -> bool {
    // The same hash of the stored fields means that `body` names the same ones, lists aside.
    let same_fields = |before: &Child| before.seen == now.seen && same_lists(stored, body);
    before.is_some_and(|before| before.uid == now.uid && (before.sent == now.sent || same_fields(before)))
}

fn same_lists(stored: &Value, body: &Value) -> bool {
    match body {
        Value::Object(fields) => fields.iter().all(|(key, field)| same_lists(&stored[key], field)),
        Value::Array(_) => stored.is_null() || stored == body,
        _ => !stored.is_object() && !stored.is_array(),
    }
}

pub(super) async fn take_created_fields(run: &mut Run, target: &Target, uid: &str) -> Result<(), Error> {
    run.pace().await;
    let Some(answer) = run.principal.client.get_whole(target).await? else { return Ok(()) };
    let mut metadata = serde_json::from_slice::<Value>(&answer).unwrap_or_default()["metadata"].take();
    let Value::Array(mut managers) = metadata["managedFields"].take() else { return Ok(()) };
    let (creator, applier) =
        (names::creating_manager(&run.principal.name), names::field_manager(&run.principal.name));
    let Some(mut created) = managers.extract_if(.., |entry| entry["manager"] == *creator).next() else {
        return Ok(());
    };
    match managers.iter_mut().find(|entry| entry["manager"] == *applier && entry["operation"] == "Apply") {
        Some(applied) => unite(&mut applied["fieldsV1"], created["fieldsV1"].take()),
        None => {
            (created["manager"], created["operation"]) = (applier.into(), "Apply".into());
            managers.push(created);
        }
    }
    let patch = json!({"metadata": {"uid": uid, "resourceVersion": metadata["resourceVersion"], "managedFields": managers}});
    run.pace().await;
    let result = run.principal.client.patch(target, Patch::Merge, &patch).await;
    child::settle(run, "take the fields of", target, result.map(Written::Stored))?;
    Ok(())
}

/// Adds one set of fields to another. A field is in a set if its node is empty or has the key `.`.
fn unite(set: &mut Value, more: Value) {
    let (Some(set), Value::Object(more)) = (set.as_object_mut(), more) else { return };
    if set.is_empty() != more.is_empty() {
        set.insert(".".into(), json!({}));
    }
    for (key, below) in more {
        match set.get_mut(&key) {
            Some(known) => unite(known, below),
            None => drop(set.insert(key, below)),
        }
    }
}
