//! PUT, PATCH, DELETE and POST.

use http::Method;
use serde_json::{Value, json};

use super::{
    Arm,
    catalog::{Style, text},
    id::Id,
    operation::Effect,
    shape,
    store::Resource,
    template::merge,
};
use crate::message::{Answer, Call, Reply};

const LOCK_TYPE: &str = "Microsoft.Authorization/locks";

impl Arm {
    pub(super) fn put(&mut self, call: &Call, id: &Id) -> Answer {
        let request = object(call)?;
        self.write(call, id, &request)
    }

    pub(super) fn patch(&mut self, call: &Call, id: &Id) -> Answer {
        let patch = object(call)?;
        let mut request = self.store.find(id)?.spec.clone();
        // Tags and the SKU are replaced whole.
        for field in ["tags", "sku"].into_iter().filter(|field| patch.get(field).is_some()) {
            request[field] = Value::Null;
        }
        merge(&mut request, &patch);
        self.write(call, id, &request)
    }

    fn write(&mut self, call: &Call, id: &Id, request: &Value) -> Answer {
        self.check_registered(id)?;
        self.check_locks(call, id)?;
        self.check_holders_are_ready(id)?;
        let existing = self.store.get(id);
        if let Some(reply) = existing.and_then(|resource| self.operations.while_busy(call, resource)) {
            return Ok(reply);
        }
        check_preconditions(call, id, existing)?;

        let model = id.model();
        let mut resource = existing.cloned().unwrap_or_else(|| Resource::new(id.clone()));
        shape::accept(&mut resource, request)?;
        if let Some(code) = &model.name_taken
            && existing.is_none()
            && self.store.name_is_taken(id)
        {
            return Err(Reply::error(
                409,
                code,
                format!("The name '{}' is already taken. Choose another.", id.name),
            ));
        }
        // The latest spelling of a name is the one that is shown.
        resource.id = id.clone();
        resource.untouched = false;

        let step = if existing.is_some() { &model.update } else { &model.create };
        if step.style == Style::Sync {
            return Ok(self.store.settle(resource).reply(step.status));
        }
        if step.state.is_some() {
            resource.show(step.state.as_deref());
        }
        let first = match step.status {
            202 => Reply::new(202, resource.context("").fill(&step.answer, request)),
            status => resource.reply(status),
        };
        let reply = self.operations.begin(call, &mut resource, Effect::Settle, step.style, first);
        self.store.insert(resource);
        Ok(reply)
    }

    pub(super) fn delete(&mut self, call: &Call, id: &Id) -> Answer {
        let mut resource = match self.store.get(id) {
            Some(resource) => resource.clone(),
            None if id.is_group() => self.store.find(id)?.clone(),
            None => return Ok(Reply::empty(204)),
        };
        self.check_locks(call, id)?;
        if let Some(reply) = self.operations.while_busy(call, &resource) {
            return Ok(reply);
        }
        check_preconditions(call, id, Some(&resource))?;
        let born = |parent: &Id| {
            parent
                .model()
                .children
                .iter()
                .any(|child| id.key() == format!("{}/{child}", parent.key()).to_lowercase())
        };
        let Some(step) = id.model().delete.as_ref().filter(|_| !id.parent.as_deref().is_some_and(born))
        else {
            let message =
                format!("'{}' cannot be deleted by itself. It goes with its parent.", id.full_name());
            return Err(Reply::error(405, "MethodNotAllowed", message));
        };

        let first = Reply::new(step.status, resource.context("").fill(&step.answer, &Value::Null));
        if step.style == Style::Sync {
            self.store.remove(id);
            return Ok(first);
        }
        if step.state.is_some() {
            resource.show(step.state.as_deref());
        }
        let reply = self.operations.begin(call, &mut resource, Effect::Remove, step.style, first);
        self.store.insert(resource);
        Ok(reply)
    }

    pub(super) fn act(&mut self, call: &Call, id: &Id, name: &str) -> Answer {
        let request = call.json()?;
        let mut resource = self.store.find(id)?.clone();
        let model = id.model();
        let Some(action) = model.action(name) else {
            return Err(Reply::error(
                404,
                "InvalidResourceType",
                format!("{} has no action '{name}'.", id.kind),
            ));
        };
        self.check_locks(call, id)?;
        if !resource.provisioned {
            let code = model.not_provisioned.as_deref().unwrap_or("Conflict");
            return Err(Reply::error(
                409,
                code,
                format!("'{}' is still being created. Try again later.", id.name),
            ));
        }
        if let Some(reply) = self.operations.while_busy(call, &resource).filter(|_| action.long) {
            return Ok(reply);
        }
        if let Some(rotation) = &action.rotates {
            let key = text(request.get(&rotation.field));
            if !rotation.keys.contains(&key) {
                let message = format!("{} must be one of {}.", rotation.field, rotation.keys.join(", "));
                return Err(Reply::error(400, "InvalidValuesForRequestParameters", message));
            }
            resource.rotate(&key);
            if resource.operation.is_none() {
                resource.show(None);
            }
        }
        let result = resource.context("").fill(&action.answer, &resource.body);
        let reply = match action.long {
            true => self.operations.begin(
                call,
                &mut resource,
                Effect::Answer(result),
                Style::Location,
                Reply::empty(202),
            ),
            false => Reply::new(200, result),
        };
        self.store.insert(resource);
        Ok(reply)
    }

    fn check_registered(&self, id: &Id) -> Result<(), Reply> {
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

    fn check_holders_are_ready(&self, id: &Id) -> Result<(), Reply> {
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
    fn check_locks(&self, call: &Call, id: &Id) -> Result<(), Reply> {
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

fn object(call: &Call) -> Result<Value, Reply> {
    let body = call.json()?;
    if !body.is_object() {
        return Err(Reply::invalid_content("it must be a JSON object"));
    }
    if !call.header("content-type").is_some_and(|kind| kind.to_lowercase().contains("json")) {
        return Err(Reply::error(415, "UnsupportedMediaType", "The Content-Type must be application/json."));
    }
    Ok(body)
}

/// Only providers check ETags, so a type without one ignores these headers.
fn check_preconditions(call: &Call, id: &Id, existing: Option<&Resource>) -> Result<(), Reply> {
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
