//! Children: the objects that a run applies, creates or retains.

use std::sync::Arc;
use std::time::Duration;

use pintle_api::policy::KubeNeed;
use pintle_api::status::Child;
use pintle_api::{Error, ErrorKind, Need, json, names};
use pintle_cluster::{ApiError, Object, Patch, Resource, Target, Written};
use serde_json::{Map, Value, json};

use super::{handover, need, read};
use crate::run::Run;

pub(crate) const APPLY_VERBS: &[&str] = &["get", "create", "patch"];
/// A very long first list would outlast the run, which reads its child from the API server instead.
const FIRST_LIST_PATIENCE: Duration = Duration::from_secs(10);

/// An object as the plugin wants it, without anything that is the server's or the host's to set.
pub(crate) struct Desired {
    pub target: Target,
    pub body: Value,
}

impl Desired {
    pub fn new(run: &Run, resource: Arc<Resource>, mut body: Value) -> Result<Self, Error> {
        let invalid =
            |problem: &str| Error::invalid("InvalidObject", format!("the {}'s {problem}", resource.kind));
        json::normalize(&mut body);
        let fields = body.as_object_mut().ok_or_else(|| invalid("JSON must be an object"))?;
        fields.shift_remove("status");
        let given = fields.get_mut("metadata").map(Value::take).unwrap_or_default();
        let name = match (given["name"].as_str(), given["generateName"].as_str()) {
            (Some(name), _) => name.to_owned(),
            // The same in every run, so that a lost answer or a late cache cannot make a second child.
            (None, Some(prefix)) => format!("{prefix}{:.8}", json::fingerprint(&json!([run.uid, prefix]))),
            (None, None) => return Err(invalid("metadata needs a name")),
        };
        let target = Target::new(resource.clone(), given["namespace"].as_str().or(run.home()), &name)?;

        let mut metadata = json!({"name": name});
        if let Some(namespace) = target.namespace() {
            metadata["namespace"] = namespace.into();
        }
        for field in ["labels", "annotations"] {
            let mut map = match &given[field] {
                Value::Null => Map::new(),
                Value::Object(map) if map.values().all(Value::is_string) => map.clone(),
                _ => return Err(invalid(&format!("{field} must all be strings"))),
            };
            map.retain(|key, _| !names::is_bookkeeping(key));
            if !map.is_empty() {
                metadata[field] = map.into();
            }
        }
        fields.insert("apiVersion".into(), resource.api_version.as_str().into());
        fields.insert("kind".into(), resource.kind.as_str().into());
        fields.insert("metadata".into(), metadata);
        Ok(Self { target, body })
    }

    /// The body with the marks of a child of the run's object.
    pub fn marked(&self, run: &Run) -> Result<Value, Error> {
        marked(run, &self.target, self.body.clone())
    }
}

fn marked(run: &Run, target: &Target, mut body: Value) -> Result<Value, Error> {
    let metadata = &mut body["metadata"];
    metadata["labels"][names::PLUGIN] = run.principal.name.as_str().into();
    metadata["labels"][names::OWNER_UID] = run.uid.as_str().into();
    metadata["annotations"][names::OWNER] = run.owner.as_str().into();
    if is_distant(run, target.namespace()) {
        if !run.principal.cleanup {
            let message = format!(
                "{} is outside this object's namespace, where only a finalizer can remove it; \
                     set `cleanup: true` in the plugin's manifest",
                target
            );
            return Err(Error::invalid("CleanupRequired", message));
        }
    } else if !is_volume_claim(&target.resource) {
        let owner = &run.subject.target;
        metadata["ownerReferences"] = json!([{
            "apiVersion": owner.resource.api_version,
            "kind": owner.resource.kind,
            "name": owner.name(),
            "uid": run.uid,
            "controller": true,
            "blockOwnerDeletion": run.kind().info.defined,
        }]);
    }
    Ok(body)
}

/// The fingerprint shows an apply that never reached the inventory, even one that only added fields.
fn marked_for_apply(run: &Run, target: &Target, body: Value) -> Result<Value, Error> {
    let fingerprint = json::fingerprint(&body);
    let mut body = marked(run, target, body)?;
    body["metadata"]["annotations"][names::APPLIED] = fingerprint.into();
    Ok(body)
}

/// Whether an owner reference cannot reach a child in `namespace`.
pub(crate) fn is_distant(run: &Run, namespace: Option<&str>) -> bool {
    run.home().is_some() && run.home() != namespace
}

/// Its data would go with it, so it has no owner reference and is never pruned.
pub(crate) fn is_volume_claim(resource: &Resource) -> bool {
    resource.is("", "persistentvolumeclaims")
}

/// Makes changes to the plugin's children of this resource wake their owners, and looks among them.
/// The outer `None` means that they cannot be watched.
pub(crate) async fn watch(run: &mut Run, target: &Target) -> Option<Option<Object>> {
    let patience = if run.effects.watch_failed { Duration::ZERO } else { FIRST_LIST_PATIENCE };
    let store = run.principal.caches.children(&run.principal.policy, &target.resource, target.namespace());
    let store = tokio::time::timeout(patience, store).await.ok().flatten();
    if store.is_none() {
        run.effects.unwatched = true;
        run.effects.watch_failed |=
            run.principal.caches.running_children(&target.resource, target.namespace()).is_some();
    }
    Some(store?.get(&target.key()))
}

/// The object that has the target's name. A new child is presumed not to exist, which saves a request: its
/// creation fails if it does.
async fn find(run: &mut Run, target: &Target) -> Result<Option<Object>, Error> {
    match watch(run, target).await {
        Some(Some(cached)) if run.owns(cached.meta()) => Ok(Some(cached)),
        Some(None) if run.inventory.get(target).is_none() => Ok(None),
        _ if run.inventory.get(target).is_some_and(|child| child.unowned) => read::get(run, target).await,
        _ => Ok(read::fetch(run, target).await?),
    }
}

/// Audits a write, and shows its result to every cache.
pub(crate) fn settle(
    run: &mut Run,
    verb: &str,
    target: &Target,
    result: Result<Written, ApiError>,
) -> Result<Object, ApiError> {
    let result = result.map_err(|error| match target.resource.is_secret() {
        true => crate::secrets::without_values(target, error),
        false => error,
    });
    // The gate audits denials.
    if !result.as_ref().is_err_and(|error| Error::from(error.clone()).kind == ErrorKind::Denied) {
        run.audit_write(format_args!("{verb} {target}"), result.as_ref().err().map(|error| error as _));
    }
    let written = result?;
    // If the run also read this resource, it may have read what it has now changed.
    let also_read =
        run.subscribed.iter().any(|(read, _)| read.is(target.resource.group(), &target.resource.plural));
    let writes = if also_read { &mut run.effects.waking_writes } else { &mut run.effects.quiet_writes };
    writes.push(written.object().version);
    run.principal.observe(&target.resource, &written);
    Ok(written.object().clone())
}

/// Creates a child, or returns `None` if its name is taken. With `for_apply`, a later apply that leaves out
/// some of these fields removes them.
pub(crate) async fn create(
    run: &mut Run,
    target: &Target,
    body: &Value,
    for_apply: bool,
) -> Result<Option<Object>, Error> {
    // Recorded first: the request may arrive although its answer does not.
    let intent = Child::new(target.to_ref());
    run.inventory.record(intent.clone())?;
    run.pace().await;
    let client = &run.principal.client;
    let result = if !for_apply {
        client.create(target, body).await
    } else if run.authorize(&super::need_to_post(target)).is_ok() {
        client.with_field_manager(&names::creating_manager(&run.principal.name)).create(target, body).await
    } else {
        // A rule with names lets only an apply create. No stored object has version 1, and a new one ignores it.
        let mut body = body.clone();
        body["metadata"]["resourceVersion"] = "1".into();
        client.patch(target, Patch::Apply, &body).await
    };
    match settle(run, "create", target, result.map(Written::Stored)) {
        Ok(stored) => Ok(Some(stored)),
        Err(error) => {
            if error.is_refusal() {
                run.inventory.forget(&intent);
            }
            // A namespace that does not exist yet is nothing that the run has read.
            run.effects.unwatched |= error.is_not_found();
            if error.is_conflict() { Ok(None) } else { Err(error.into()) }
        }
    }
}

/// Applies `body` to `existing` and to no later object of its name.
pub(crate) async fn update(
    run: &mut Run,
    target: &Target,
    body: &Value,
    existing: &Object,
    owned: bool,
    may_drop_fields: bool,
) -> Result<Object, Error> {
    if owned && may_drop_fields {
        Box::pin(handover::take_created_fields(run, target, existing.meta().uid)).await?;
    }
    if !owned {
        let (labels, annotations) = (&body["metadata"]["labels"], &body["metadata"]["annotations"]);
        let mut marks = json!({"labels": labels, "annotations": annotations});
        json::normalize(&mut marks);
        super::edit::check_metadata(&marks)?;
    }
    let mut body = body.clone();
    body["metadata"]["uid"] = existing.meta().uid.into();
    // Under one field manager, two objects that apply to a third would remove each other's fields.
    let manager =
        || format!("{}-{}", names::field_manager(&run.principal.name), json::fingerprint(&json!(run.owner)));
    let client = if owned {
        run.principal.client.clone()
    } else {
        run.principal.client.with_field_manager(&manager())
    };
    run.pace().await;
    let result = client.patch(target, Patch::Apply, &body).await;
    Ok(settle(run, "apply", target, result.map(Written::Stored))?)
}

pub(crate) fn vanished(target: &Target) -> Error {
    Error::new(ErrorKind::Conflict, "Conflict", format!("{target} came and went during this run"))
}

/// Whether the run's object owns `existing`. If not, changing it needs a grant that says so.
pub(crate) async fn check_owner(
    run: &mut Run,
    target: &Target,
    existing: &Object,
    verbs: &[&str],
) -> Result<bool, Error> {
    let meta = existing.meta();
    let owned = run.owns(meta);
    if !owned {
        read::depend_on(run, target).await;
        run.authorize(&Need::Kube(KubeNeed { unowned: true, ..need(target, verbs) }))?;
    }
    if meta.is_deleting() {
        run.inventory.retain(target);
        let message = format!("{target} is being deleted, and is made anew once it is gone");
        return Err(Error::new(ErrorKind::Pending, "ChildTerminating", message));
    }
    Ok(owned)
}

pub(crate) fn entry(target: &Target, stored: &Object) -> Child {
    Child { uid: stored.meta().uid.to_owned(), ..Child::new(target.to_ref()) }
}

pub(crate) async fn apply(run: &mut Run, desired: Desired) -> Result<Object, Error> {
    let target = &desired.target;
    let mut found = find(run, target).await?;
    if found.is_none() {
        let body = &marked_for_apply(run, target, desired.body.clone())?;
        if let Some(stored) = create(run, target, body, true).await? {
            run.inventory.record(applied(target, body, &stored, true)?)?;
            return Ok(stored);
        }
        found = read::fetch(run, target).await?;
    }
    let existing = found.ok_or_else(|| vanished(target))?;
    let owned = check_owner(run, target, &existing, &["patch"]).await?;
    let body = if owned { marked_for_apply(run, target, desired.body)? } else { desired.body };

    let current = applied(target, &body, &existing, owned)?;
    if run.inventory.get(target) == Some(&current) {
        run.inventory.record(current)?;
        return Ok(existing);
    }
    refuse_second_form(run, target, &current.sent)?;
    let keeps_fields =
        handover::only_sets_values(run.inventory.get(target), &current, &existing.parse()?, &body);
    // Makes sure of room, and of an entry should the answer be lost.
    run.inventory.record(Child { unowned: !owned, ..entry(target, &existing) })?;
    let stored = update(run, target, &body, &existing, owned, !keeps_fields).await?;
    run.inventory.record(applied(target, &body, &stored, owned)?)?;
    Ok(stored)
}

/// Each of two applies would remove the fields of the other, in every run.
pub(crate) fn refuse_second_form(run: &Run, target: &Target, sent: &str) -> Result<(), Error> {
    if run.inventory.fresh(target).is_some_and(|child| !child.sent.is_empty() && child.sent != sent) {
        let message = format!("this run has applied {target} in another form already; apply it once, whole");
        return Err(Error::invalid("AppliedTwice", message));
    }
    Ok(())
}

fn applied(target: &Target, body: &Value, stored: &Object, owned: bool) -> Result<Child, Error> {
    let seen = json::fingerprint_as_sent(&stored.parse()?, body);
    Ok(Child { sent: json::fingerprint(body), seen, unowned: !owned, ..entry(target, stored) })
}

pub(crate) async fn create_once(run: &mut Run, desired: Desired) -> Result<Object, Error> {
    let target = &desired.target;
    let body = desired.marked(run)?;
    let mut found = find(run, target).await?;
    if found.is_none() {
        found = create(run, target, &body, true).await?;
    }
    if found.is_none() {
        found = read::fetch(run, target).await?;
    }
    let stored = found.ok_or_else(|| vanished(target))?;
    if check_owner(run, target, &stored, &["create"]).await? {
        keep(run, target, &stored)?;
    }
    Ok(stored)
}

/// Makes sure that an owned object is in the inventory, as wanted.
pub(crate) fn keep(run: &mut Run, target: &Target, stored: &Object) -> Result<(), Error> {
    let fresh = entry(target, stored);
    if run.inventory.get(target).is_some_and(|known| known.uid == fresh.uid) {
        run.inventory.retain(target);
        return Ok(());
    }
    run.inventory.record(fresh)
}

pub(crate) async fn retain(run: &mut Run, target: &Target) -> Result<(), Error> {
    match watch(run, target).await.flatten().filter(|child| run.owns(child.meta())) {
        Some(child) => keep(run, target, &child)?,
        None => run.inventory.retain(target),
    }
    Ok(())
}
