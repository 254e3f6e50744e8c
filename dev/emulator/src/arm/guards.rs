//! What stops a write, apart from its own body: the state of the resources around it.

use std::time::Instant;

use http::Method;
use serde_json::json;

use super::{Arm, catalog::text, id::Id, store::Resource};
use crate::message::{Call, Reply};

const LOCK_TYPE: &str = "Microsoft.Authorization/locks";

impl Arm {
    pub(super) fn check_family_is_idle(&self, id: &Id) -> Result<(), Reply> {
        let own_parent = id.parent.as_deref().filter(|parent| id.kind.starts_with(&parent.kind));
        let serial = |head: &&Id| head.model().one_at_a_time.is_some();
        let Some(head) = own_parent.into_iter().chain([id]).find(serial) else { return Ok(()) };
        let busy = |member: &Resource| {
            member.operation.is_some() || member.writing_until.is_some_and(|due| Instant::now() < due)
        };
        match &head.model().one_at_a_time {
            Some((status, code))
                if self.store.get(head).into_iter().chain(self.store.within(&head.key())).any(busy) =>
            {
                let message =
                    format!("Another write under '{}' is in progress. Try again when it ends.", head.name);
                Err(Reply::error(*status, code, message))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a resource that needs a missing one, or that repeats a sibling.
    pub(super) fn check_relations(&self, resource: &Resource) -> Result<(), Reply> {
        let (id, model) = (&resource.id, resource.id.model());
        if let Some(needed) = needed_id(resource)
            && Id::from_text(needed).is_ok_and(|needed| self.store.find(&needed).is_err())
        {
            let message = format!("'{needed}' was not found. Create it first.");
            return Err(model.envelope.wrap(Reply::error(404, "NotFound", message)));
        }
        let Some(unique) = &model.unique else { return Ok(()) };
        let values = |of: &Resource| {
            Vec::from_iter(unique.fields.iter().map(|path| text(of.spec.pointer(path)).to_lowercase()))
        };
        let key = id.key();
        let mut siblings = self.store.within(key.rsplit_once('/').unwrap_or_default().0);
        match siblings.find(|other| other.id.key() != key && values(other) == values(resource)) {
            Some(other) => {
                let message = format!("An equal one already exists. Its name is {}.", other.id.name);
                Err(Reply::error(409, &unique.code, message))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_unneeded(&self, id: &Id) -> Result<(), Reply> {
        let Some(kind) = &id.model().needed_by else { return Ok(()) };
        let needs_it = |other: &&Resource| {
            other.id.kind == *kind && needed_id(other).is_some_and(|needed| needed.to_lowercase() == id.key())
        };
        match self.store.within("").find(needs_it) {
            Some(user) => {
                let message = format!("'{}' is in use by '{}'. Delete that first.", id.name, user.id.name);
                Err(id.model().envelope.wrap(Reply::error(409, "Conflict", message)))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_registered(&self, id: &Id) -> Result<(), Reply> {
        let namespace = id.namespace();
        if self.is_registered(id.subscription.as_deref().unwrap_or_default(), namespace) {
            return Ok(());
        }
        let code = "MissingSubscriptionRegistration";
        let message = format!("The subscription is not registered to use namespace '{namespace}'.");
        let mut refusal = Reply::error(409, code, &message);
        refusal.body["error"]["details"] = json!([{"code": code, "target": namespace, "message": message}]);
        Err(refusal)
    }

    pub(super) fn check_holders_are_ready(&self, id: &Id) -> Result<(), Reply> {
        for holder in id.ancestors().filter_map(|ancestor| self.store.get(ancestor)) {
            let (code, state) = match (self.operations.is_removing(holder), holder.provisioned) {
                (true, _) if holder.id.is_group() => ("ResourceGroupBeingDeleted", "deleted"),
                (true, _) => ("Conflict", "deleted"),
                (false, false) => {
                    (holder.id.model().not_provisioned.as_deref().unwrap_or("Conflict"), "created")
                }
                (false, true) => continue,
            };
            return Err(Reply::error(409, code, format!("'{}' is being {state}.", holder.id.path())));
        }
        Ok(())
    }

    /// A lock covers what lies under its scope, and also stops the deletion of what lies over it.
    pub(super) fn check_locks(&self, call: &Call, id: &Id) -> Result<(), Reply> {
        let is_lock = |id: &Id| id.kind.eq_ignore_ascii_case(LOCK_TYPE);
        if is_lock(id) {
            return Ok(());
        }
        let deleting = call.method == Method::DELETE;
        let subscription = id.subscription.iter().map(|id| format!("/subscriptions/{id}"));
        let scopes = subscription.chain(id.ancestors().chain([id]).map(Id::path));
        let over = scopes
            .flat_map(|scope| self.store.within(&format!("{scope}/providers/{LOCK_TYPE}").to_lowercase()));
        let under = deleting.then(|| self.store.within(&id.key())).into_iter().flatten();
        let blocks = |lock: &&Resource| {
            is_lock(&lock.id) && (deleting || lock.body["properties"]["level"] == "ReadOnly")
        };
        match over.chain(under).find(blocks) {
            None => Ok(()),
            Some(lock) => {
                let message = format!(
                    "'{}' is locked by '{}'. Remove the lock and try again.",
                    id.path(),
                    lock.id.path()
                );
                Err(Reply::error(409, "ScopeLocked", message))
            }
        }
    }
}

fn needed_id(resource: &Resource) -> Option<&str> {
    resource.spec.pointer(resource.id.model().needs.as_ref()?)?.as_str()
}

/// Only providers check ETags, so a type without one ignores these headers.
pub fn check_preconditions(call: &Call, id: &Id, existing: Option<&Resource>) -> Result<(), Reply> {
    let matches = |header: &str| {
        existing.is_some_and(|resource| {
            header == "*" || header.trim_matches('"') == resource.etag.trim_matches('"')
        })
    };
    let holds =
        call.header("if-match").is_none_or(matches) && !call.header("if-none-match").is_some_and(matches);
    if holds || id.model().etag.is_none() {
        return Ok(());
    }
    Err(Reply::error(
        412,
        "PreconditionFailed",
        format!("The ETag of '{}' does not meet the condition.", id.name),
    ))
}
