//! The objects, and what an API server does to one as it stores it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pintle_api::call::ObjectRef;
use pintle_api::json;
use pintle_api::manifest::KindInfo;
use pintle_cluster::{ApiError, Resource, Target};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::kinds::{self, Kind};
use crate::schema;

/// Times and UIDs are the same in every run of a case.
const CREATED_AT: &str = "2000-01-01T00:00:00Z";
pub const DELETED_AT: &str = "2000-01-02T00:00:00Z";
const DEFAULT_NAMESPACE: &str = "default";

/// Group, plural, and namespace with name.
type Key = (String, String, String);

pub struct Store {
    kinds: Vec<Kind>,
    objects: BTreeMap<Key, Value>,
    /// What each field manager last applied, by the object's UID.
    applied: HashMap<(Value, String), Value>,
    /// Every change so far. The one at index 0 made version 2.
    history: watch::Sender<Vec<Change>>,
    uids: u64,
    writes: Vec<String>,
}

#[derive(Clone)]
pub struct Change {
    key: Key,
    pub object: Value,
    pub is_removal: bool,
}

impl Change {
    pub fn is_in(&self, resource: &Resource, namespace: Option<&str>) -> bool {
        is_in(&self.key, &self.object, resource, namespace)
    }
}

fn is_in((group, plural, _): &Key, object: &Value, resource: &Resource, namespace: Option<&str>) -> bool {
    resource.is(group, plural) && namespace.is_none_or(|name| object["metadata"]["namespace"] == name)
}

pub fn refusal(code: u16, reason: &str, message: String) -> ApiError {
    ApiError { code, reason: reason.into(), message, retry_after: None }
}

pub fn invalid(message: String) -> ApiError {
    refusal(422, "Invalid", message)
}

fn key(target: &Target) -> Key {
    (target.resource.group().into(), target.resource.plural.clone(), target.key())
}

impl Default for Store {
    fn default() -> Self {
        let (objects, applied, history, writes) = Default::default();
        Self { kinds: kinds::built_in(), objects, applied, history, uids: 0, writes }
    }
}

impl Store {
    pub fn version(&self) -> usize {
        self.history.borrow().len() + 1
    }

    pub fn history(&self) -> watch::Receiver<Vec<Change>> {
        self.history.subscribe()
    }

    /// Gives `object` the next version, and tells the watches.
    fn announce(&self, key: Key, object: &mut Value, is_removal: bool) {
        object["metadata"]["resourceVersion"] = (self.version() + 1).to_string().into();
        self.history.send_modify(|history| history.push(Change { key, object: object.clone(), is_removal }));
    }

    pub fn resources(&self) -> impl Iterator<Item = &Arc<Resource>> {
        self.kinds.iter().map(|kind| &kind.resource)
    }

    pub fn serve(&mut self, kind: &KindInfo) {
        self.kinds.insert(0, Kind { resource: Resource::of(kind), schema: Value::Null });
    }

    pub fn note_write(&mut self, write: String) {
        self.writes.push(write);
    }

    pub fn take_writes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.writes)
    }

    pub fn get(&self, target: &Target) -> Result<Value, ApiError> {
        let missing = || refusal(404, "NotFound", format!("{target} not found"));
        self.objects.get(&key(target)).cloned().ok_or_else(missing)
    }

    pub fn list(&self, resource: &Resource, namespace: Option<&str>) -> Vec<Value> {
        let found = self.objects.iter().filter(|(key, object)| is_in(key, object, resource, namespace));
        found.map(|(_, object)| object.clone()).collect()
    }

    /// A kind that nothing defines is taken to be namespaced.
    fn locate(&mut self, object: &ObjectRef) -> Result<Target, ApiError> {
        let is_its = |it: &&Arc<Resource>| it.api_version == object.api_version && it.kind == object.kind;
        let known = self.resources().find(is_its).cloned();
        let resource = known.unwrap_or_else(|| {
            self.kinds.push_mut(Kind::named(&object.api_version, &object.kind, true)).resource.clone()
        });
        let namespace = object.namespace.as_deref().unwrap_or(DEFAULT_NAMESPACE);
        Target::new(resource, Some(namespace), &object.name).map_err(|error| invalid(error.message))
    }

    /// Creates or replaces an object for the case, with its status.
    pub fn put(&mut self, object: Value) -> Result<Target, ApiError> {
        let (metadata, api_version, kind) = (&object["metadata"], &object["apiVersion"], &object["kind"]);
        let (namespace, name) = (&metadata["namespace"], &metadata["name"]);
        let reference =
            json!({"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name});
        let reference = serde_json::from_value(reference)
            .map_err(|_| invalid("an object needs apiVersion, kind and metadata.name, all as text".into()))?;
        let target = self.locate(&reference)?;
        self.keep(&target, object)?;
        Ok(target)
    }

    pub fn remove(&mut self, object: &ObjectRef) -> Result<(), ApiError> {
        let target = self.locate(object)?;
        self.get(&target).map(|_| self.collect(&target))
    }

    /// Removes an object, and what it owns, as the garbage collector would.
    pub fn collect(&mut self, target: &Target) {
        let mut gone = Vec::from_iter(self.objects.remove_entry(&key(target)));
        while let Some((key, mut owner)) = gone.pop() {
            self.announce(key, &mut owner, true);
            let is_owned = |_: &Key, object: &mut Value| {
                let mut owners =
                    object["metadata"].get("ownerReferences").and_then(Value::as_array).into_iter().flatten();
                owners.any(|reference| reference["uid"] == owner["metadata"]["uid"])
            };
            gone.extend(self.objects.extract_if(.., is_owned));
        }
    }

    pub fn create(&mut self, target: &Target, applier: Option<&str>, body: Value) -> Result<Value, ApiError> {
        let stored = self.keep(target, body.clone())?;
        self.applied.extend(applier.map(|name| ((stored["metadata"]["uid"].clone(), name.to_owned()), body)));
        Ok(stored)
    }

    pub fn replace(&mut self, target: &Target, body: Value) -> Result<Value, ApiError> {
        self.check(target, &body["metadata"])?;
        let stored = self.keep(target, body)?;
        if stored["metadata"]["deletionTimestamp"].is_string() && !has_finalizers(&stored) {
            self.collect(target);
        }
        Ok(stored)
    }

    /// Fields that the manager applied before, and now leaves out, go. A list is one field.
    pub fn apply(&mut self, target: &Target, manager: &str, body: Value) -> Result<Value, ApiError> {
        let mut object = self.get(target)?;
        let record = (object["metadata"]["uid"].clone(), manager.to_owned());
        drop_fields(&mut object, self.applied.get(&record).unwrap_or(&Value::Null), &body);
        json_patch::merge(&mut object, &body);
        let stored = self.replace(target, object)?;
        self.applied.insert(record, body);
        Ok(stored)
    }

    pub fn delete(&mut self, target: &Target, preconditions: &Value) -> Result<Value, ApiError> {
        let mut object = self.check(target, preconditions)?;
        if has_finalizers(&object) {
            object["metadata"]["deletionTimestamp"] = DELETED_AT.into();
            return self.keep(target, object);
        }
        self.collect(target);
        Ok(object)
    }

    fn check(&self, target: &Target, preconditions: &Value) -> Result<Value, ApiError> {
        let object = self.get(target)?;
        let holds =
            |field| preconditions[field].is_null() || preconditions[field] == object["metadata"][field];
        if !["uid", "resourceVersion"].into_iter().all(holds) {
            return Err(refusal(409, "Conflict", format!("{target} has been modified")));
        }
        Ok(object)
    }

    fn keep(&mut self, target: &Target, mut object: Value) -> Result<Value, ApiError> {
        self.admit(target, &mut object)
            .map_err(|problem| invalid(format!("{target} is invalid: {problem}")))?;
        let old = self.objects.get(&key(target)).cloned().unwrap_or_default();
        let mut fields =
            old.as_object().into_iter().chain(object.as_object()).flat_map(|fields| fields.keys());
        let is_edit = fields.any(|key| key != "metadata" && key != "status" && old[key] != object[key]);
        let metadata = &mut object["metadata"];
        if let Some(namespace) = target.namespace() {
            metadata["namespace"] = namespace.into();
        }
        if old.is_null() {
            self.uids += 1;
            let uid = json!(format!("00000000-0000-4000-8000-{:012}", self.uids));
            for (field, usual) in
                [("uid", uid), ("creationTimestamp", CREATED_AT.into()), ("generation", 1.into())]
            {
                if metadata[field].is_null() {
                    metadata[field] = usual;
                }
            }
        } else {
            for field in ["uid", "creationTimestamp", "resourceVersion"] {
                metadata[field] = old["metadata"][field].clone();
            }
            metadata["generation"] =
                (old["metadata"]["generation"].as_i64().unwrap_or(0) + i64::from(is_edit)).into();
        }
        if object != old {
            self.announce(key(target), &mut object, false);
            self.objects.insert(key(target), object.clone());
        }
        Ok(object)
    }

    fn admit(&mut self, target: &Target, object: &mut Value) -> Result<(), String> {
        json::normalize(object);
        let resource = &target.resource;
        if !object["metadata"].is_object() {
            return Err("metadata must be an object".into());
        }
        let has_data = resource.is_secret() || resource.is("", "configmaps");
        let data = if has_data { &["/data", "/stringData"][..] } else { &[] };
        for place in ["/metadata/labels", "/metadata/annotations"].iter().chain(data) {
            let is_text = |map: &Value| map.as_object().is_some_and(|map| map.values().all(Value::is_string));
            if !object.pointer(place).is_none_or(is_text) {
                return Err(format!(
                    "{} must map names to text; quote each value",
                    place[1..].replace('/', ".")
                ));
            }
        }
        if resource.is_secret() {
            encode_secret(object);
        }
        if resource.is("apiextensions.k8s.io", "customresourcedefinitions") {
            self.kinds.splice(..0, Kind::defined_by(object));
            object["status"] = json!({"conditions": [{"type": "Established", "status": "True"}]});
        }
        match self.kinds.iter().find(|kind| kind.resource == *resource) {
            Some(kind) if !kind.schema.is_null() => schema::admit(&kind.schema, object),
            _ => Ok(()),
        }
    }
}

fn has_finalizers(object: &Value) -> bool {
    object["metadata"]["finalizers"].as_array().is_some_and(|finalizers| !finalizers.is_empty())
}

fn encode_secret(secret: &mut Value) {
    let plain =
        secret.as_object_mut().and_then(|fields| fields.shift_remove("stringData")).unwrap_or_default();
    for (key, text) in plain.as_object().into_iter().flatten() {
        secret["data"][key] = BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into();
    }
    if secret["type"].is_null() {
        secret["type"] = "Opaque".into();
    }
}

fn drop_fields(object: &mut Value, before: &Value, now: &Value) {
    let (Some(fields), Some(before)) = (object.as_object_mut(), before.as_object()) else { return };
    for (key, before) in before {
        let Some(field) = fields.get_mut(key) else { continue };
        drop_fields(field, before, &now[key]);
        // What others have put into a map stays.
        if now[key].is_null() && field.as_object().is_none_or(|rest| rest.is_empty()) {
            fields.shift_remove(key);
        }
    }
}
