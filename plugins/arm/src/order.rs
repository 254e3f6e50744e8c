//! An object comes after those that it names, and goes before them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pintle_sdk::{Error, Object, Outcome, Result, Value, arm_id, json, kube};

use crate::RESOURCE;
use crate::address::{Named, invalid, spec};
use crate::links::{self, Links, Listed};
use crate::status::Status;

const NAMED_IN_MESSAGE: usize = 10;
/// The status tells the next try. Were that to vary, two waiting objects that read each other would never rest.
const LOOK_AGAIN: Duration = Duration::from_secs(60);

/// Fails as pending until everything in `dependsOn` is Ready.
pub fn wait_for_dependencies(object: &Object) -> Result<()> {
    for dependency in spec::<Links>(object)?.depends_on {
        if dependency == Named::own(&object.kind, &object.metadata.name) {
            return Err(invalid("spec.dependsOn names this object itself; remove that"));
        }
        let wait = |why: &str| Error::pending("WaitingForDependency", format!("{dependency} {why}"));
        let found: Value =
            kube::get(&dependency.to_ref())?.ok_or_else(|| wait("does not exist; create it"))?;
        if !is_ready(&found) {
            return Err(wait("is not Ready"));
        }
    }
    Ok(())
}

fn is_ready(object: &Value) -> bool {
    let (metadata, status) = (&object["metadata"], &object["status"]);
    let is_current =
        |part: &Value| part.get("observedGeneration").is_none_or(|seen| *seen == metadata["generation"]);
    let mut conditions = status["conditions"].as_array().into_iter().flatten();
    metadata["deletionTimestamp"].is_null()
        && is_current(status)
        && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True" && is_current(it))
}

/// The outcome of a deletion that must not go on yet.
pub fn hold_for_dependents(object: &Object) -> Result<Option<Outcome>> {
    let status: Status = object.status()?;
    // Without this mark, every poll of a long deletion would look for them again, and wake with their changes.
    if status.released.is_some() {
        return Ok(None);
    }
    let all = links::around(object)?;
    let me = Named::own(&object.kind, &object.metadata.name);
    let waiting = dependents(&me, &all);
    if waiting.is_empty() {
        let has_work = status.named_as.is_some() || object.kind == RESOURCE && status.id.is_some();
        return Ok(has_work.then(|| Status { released: Some(true), ..status }.store("Deleting", "")));
    }
    let names: Vec<_> = waiting.iter().take(NAMED_IN_MESSAGE).map(ToString::to_string).collect();
    let more = if waiting.len() > names.len() { " and others" } else { "" };
    let message =
        format!("it goes after {}{more}; delete those, or make them stop naming it", names.join(", "));
    Ok(Some(
        Outcome::waiting("WaitingForDependents", message).status(json!(status)).run_again_after(LOOK_AGAIN),
    ))
}

/// The objects that need `me`, directly or not, and have something to do in Azure when they go.
fn dependents<'a>(me: &'a Named, all: &'a BTreeMap<Named, Listed>) -> Vec<&'a Named> {
    let edges: Vec<_> =
        all.iter().flat_map(|(name, it)| it.spec.named().map(move |needed| (name, needed))).collect();
    let my_id = all.get(me).filter(|_| me.kind == RESOURCE).and_then(|it| it.status.id.as_deref());
    let is_inside = |it: &Listed| {
        it.status.id.as_deref().zip(my_id).is_some_and(|(id, mine)| arm_id::is_within(id, mine))
    };
    // The host keeps that one until this one has gone.
    let holds_me = |it: &Listed| {
        it.status.id.as_deref().zip(my_id).is_some_and(|(id, mine)| arm_id::is_within(mine, id))
    };
    let needing = reach(me, edges.iter().map(|&(from, to)| (to, from)));
    // In a cycle nobody could go first.
    let needed = reach(me, edges.iter().copied());
    let goes_first = |(name, it): &(&Named, &Listed)| match &*name.kind {
        _ if needed.contains(name) => false,
        // The host holds a resource for those inside it, and only if it is really to be deleted.
        RESOURCE => {
            needing.contains(name)
                && !is_inside(it)
                && !holds_me(it)
                && (it.status.id.is_some() || it.metadata.deletion_timestamp.is_some())
        }
        _ => it.status.named_as.is_some() && (needing.contains(name) || is_inside(it)),
    };
    all.iter().filter(goes_first).map(|(name, _)| name).collect()
}

/// `start`, and all that edges lead to from there.
fn reach<'a>(start: &'a Named, edges: impl Iterator<Item = (&'a Named, &'a Named)>) -> BTreeSet<&'a Named> {
    let mut next: BTreeMap<_, Vec<_>> = BTreeMap::new();
    edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut found, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(name) = open.pop() {
        found.insert(name);
        open.extend(next.remove(name).into_iter().flatten());
    }
    found
}

#[cfg(test)]
mod tests {
    use pintle_sdk::serde_json::from_value;

    use super::*;
    use crate::{ACTION, QUERY, UPDATE};

    #[test]
    fn only_dependents_with_work_to_do_hold_an_object_and_a_cycle_holds_nobody() {
        let on = |kind: &str, name: &str| json!({"dependsOn": [{"kind": kind, "name": name}]});
        let all: BTreeMap<Named, Listed> = [
            (RESOURCE, "base", on(RESOURCE, "cycle"), json!({"id": "/group/base"})),
            (RESOURCE, "holder", on(RESOURCE, "base"), json!({"id": "/group"})),
            (RESOURCE, "cycle", on(RESOURCE, "base"), json!({"id": "/cycle"})),
            (RESOURCE, "child", json!({"parent": {"name": "base"}}), json!({"id": "/group/base/child"})),
            (QUERY, "look", json!({"target": {"name": "base"}}), json!({"id": "/group/base"})),
            (RESOURCE, "indirect", on(QUERY, "look"), json!({"id": "/indirect"})),
            (RESOURCE, "unborn", on(RESOURCE, "base"), json!({})),
            (RESOURCE, "apart", json!({}), json!({"id": "/apart"})),
            (
                ACTION,
                "last",
                json!({"target": {"armId": "/group/base"}}),
                json!({"id": "/group/base", "namedAs": "it"}),
            ),
            (UPDATE, "stays", json!({"target": {"name": "base"}}), json!({"id": "/group/base"})),
        ]
        .map(|(kind, name, spec, status)| {
            let listed = json!({"metadata": {"name": name}, "spec": spec, "status": status});
            (Named::own(kind, name), from_value(listed).unwrap())
        })
        .into();
        let base = Named::own(RESOURCE, "base");
        assert_eq!(
            dependents(&base, &all).iter().map(|it| &it.name).collect::<Vec<_>>(),
            ["last", "indirect"]
        );
    }

    #[test]
    fn ready_for_an_older_generation_is_not_ready() {
        let ready = |generation: u8| {
            let conditions = json!([{"type": "Ready", "status": "True", "observedGeneration": 1}]);
            is_ready(&json!({"metadata": {"generation": generation}, "status": {"conditions": conditions}}))
        };
        assert!(ready(1) && !ready(2));
    }
}
