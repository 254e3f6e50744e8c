//! The resources that exist.

use std::{collections::BTreeMap, time::Instant};

use aws_lc_rs::hmac;
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    catalog::{EtagPlace, LocationRule},
    id::Id,
    now, shape,
    template::Context,
};
use crate::message::Reply;

#[derive(Clone)]
pub struct Resource {
    pub id: Id,
    /// What was asked for; PATCH merges into this.
    pub spec: Value,
    /// What a GET returns; null while it is invisible.
    pub body: Value,
    /// What Azure itself has changed. It outranks the type's rules until the next write.
    pub imposed: Value,
    pub etag: String,
    pub created: String,
    pub changed: String,
    /// Whether its creation has ended.
    pub provisioned: bool,
    /// Born with its parent and never written to.
    pub untouched: bool,
    /// The id of its running operation.
    pub operation: Option<String>,
    /// When the answer to its latest slow, synchronous write is due.
    pub writing_until: Option<Instant>,
    /// Its keys and GUIDs are derived from this, so they last as long as it does.
    seed: Uuid,
    /// When each key was last replaced.
    rotations: BTreeMap<String, String>,
}

impl Resource {
    pub fn new(id: Id) -> Self {
        let created = now();
        Self {
            id,
            spec: Value::Null,
            body: Value::Null,
            imposed: Value::Null,
            writing_until: None,
            etag: String::new(),
            changed: created.clone(),
            created,
            provisioned: false,
            untouched: false,
            operation: None,
            seed: Uuid::new_v4(),
            rotations: BTreeMap::new(),
        }
    }

    pub fn location(&self) -> Option<&str> {
        self.spec["location"].as_str()
    }

    pub fn context<'a>(&'a self, state: &'a str) -> Context<'a> {
        Context { resource: self, location: self.location().unwrap_or_default(), state }
    }

    /// Brings the body up to date with the spec, in a running state or else at rest.
    pub fn show(&mut self, running: Option<&str>) {
        self.changed = now();
        self.etag = format!("\"{}\"", Uuid::new_v4());
        self.body = shape::body(self, running);
    }

    pub fn reply(&self, status: u16) -> Reply {
        let reply = Reply::new(status, self.body.clone());
        match self.id.model().etag {
            Some(EtagPlace::Header | EtagPlace::Both) => reply.header("etag", &self.etag),
            _ => reply,
        }
    }

    pub fn key(&self, name: &str) -> String {
        STANDARD.encode(self.derive(&format!("{name} {}", self.rotated(name))))
    }

    pub fn rotated(&self, key: &str) -> &str {
        self.rotations.get(key).unwrap_or(&self.created)
    }

    pub fn rotate(&mut self, key: &str) {
        self.rotations.insert(key.to_owned(), now());
    }

    pub fn guid(&self, purpose: &str) -> String {
        let bytes = self.derive(purpose).as_ref()[..16].try_into().expect("SHA-512 is longer than a GUID");
        uuid::Builder::from_random_bytes(bytes).into_uuid().to_string()
    }

    fn derive(&self, label: &str) -> hmac::Tag {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA512, self.seed.as_bytes()), label.as_bytes())
    }
}

#[derive(Default)]
pub struct Store {
    /// By lower-cased id, so that whatever a resource holds is one range.
    live: BTreeMap<String, Resource>,
    /// Soft-deleted, by `Id::global_name`.
    pub deleted: BTreeMap<String, Resource>,
}

impl Store {
    /// Also finds a resource that no GET shows yet.
    pub fn get(&self, id: &Id) -> Option<&Resource> {
        self.live.get(&id.key())
    }

    pub fn get_mut(&mut self, id: &Id) -> Option<&mut Resource> {
        self.live.get_mut(&id.key())
    }

    pub fn insert(&mut self, resource: Resource) {
        self.live.insert(resource.id.key(), resource);
    }

    /// Stores a resource whose body has changed, and brings embedded lists up to date.
    pub fn publish(&mut self, resource: Resource) -> &Resource {
        let id = resource.id.clone();
        self.insert(resource);
        self.gather_around(&id);
        &self.live[&id.key()]
    }

    /// The resource, or ARM's 404.
    pub fn find(&self, id: &Id) -> Result<&Resource, Reply> {
        self.get(id).filter(|resource| !resource.body.is_null()).ok_or_else(|| {
            if id.is_group() {
                let message = format!("Resource group '{}' could not be found.", id.name);
                return Reply::error(404, "ResourceGroupNotFound", message);
            }
            if let Some(code) = &id.model().not_found {
                let message = format!("'{}' was not found.", id.path());
                return id.model().envelope.wrap(Reply::error(404, code, message));
            }
            let group =
                id.group.as_ref().map(|name| format!(" under resource group '{name}'")).unwrap_or_default();
            let message = format!("The Resource '{}/{}'{group} was not found.", id.kind, id.full_name());
            Reply::error(404, "ResourceNotFound", message)
        })
    }

    pub fn check_ancestors(&self, id: &Id) -> Result<(), Reply> {
        // The outermost one that is missing decides the code.
        match id.ancestors().filter_map(|ancestor| Some((ancestor, self.find(ancestor).err()?))).last() {
            None => Ok(()),
            Some((ancestor, refusal)) if ancestor.is_group() => Err(refusal),
            Some((ancestor, _)) => {
                let message = format!("The parent resource '{}' could not be found.", ancestor.path());
                let code = id.model().no_parent.as_deref().unwrap_or("ParentResourceNotFound");
                Err(Reply::error(404, code, message))
            }
        }
    }

    /// The visible resources under a lower-cased scope, at any depth, in the order of their keys.
    pub fn within(&self, scope: &str) -> impl Iterator<Item = &Resource> + use<'_> {
        // '0' follows '/' in ASCII.
        let range = self.live.range(format!("{scope}/")..format!("{scope}0"));
        range.map(|(_, resource)| resource).filter(|resource| !resource.body.is_null())
    }

    pub fn name_is_taken(&self, id: &Id) -> bool {
        self.live
            .values()
            .any(|other| other.id.name.eq_ignore_ascii_case(&id.name) && other.id.kind == id.kind)
    }

    /// Ends a write: shows the resource at rest, and gives a new one its born children.
    pub fn settle(&mut self, mut resource: Resource) -> &Resource {
        if !resource.provisioned {
            for (segment, name) in
                resource.id.model().children.iter().filter_map(|child| child.split_once('/'))
            {
                if self.get(&resource.id.child(segment, name)).is_some() {
                    continue;
                }
                let mut child = Resource::new(resource.id.child(segment, name));
                child.spec = match child.id.model().location {
                    LocationRule::Required => json!({"location": resource.location()}),
                    _ => json!({}),
                };
                child.untouched = true;
                self.settle(child);
            }
        }
        resource.provisioned = true;
        resource.operation = None;
        resource.show(None);
        self.publish(resource)
    }

    /// Removes a resource and everything under it.
    pub fn remove(&mut self, id: &Id) {
        let key = id.key();
        let own = self.live.remove(&key);
        let under = self.live.extract_if(format!("{key}/")..format!("{key}0"), |_, _| true);
        for mut gone in under.map(|(_, resource)| resource).chain(own) {
            if gone.id.model().soft_delete.is_some() {
                gone.changed = now();
                gone.operation = None;
                self.deleted.insert(gone.id.global_name(), gone);
            }
        }
        self.gather_around(id);
    }
}
