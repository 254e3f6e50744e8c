//! PUT, PATCH, DELETE and POST.

use std::time::{Duration, Instant};

use http::Method;
use serde_json::{Value, json};

use super::{
    Arm,
    catalog::{Style, text},
    guards::check_preconditions,
    id::Id,
    operation::Effect,
    shape,
    store::Resource,
    template::merge,
};
use crate::message::{Answer, Call, Delivery, Reply};

/// The longest that a synchronous write keeps its siblings out.
const SLOWEST_ANSWER: Duration = Duration::from_secs(1);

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
        let existing = self.store.get(id);
        if let Some(reply) = existing.and_then(|resource| self.operations.while_busy(call, resource)) {
            return Ok(reply);
        }
        self.check_family_is_idle(id)?;
        self.check_holders_are_ready(id)?;
        check_preconditions(call, id, existing)?;
        if existing.is_none()
            && let Some(recovered) = self.recover(id, request)?
        {
            return Ok(recovered);
        }
        let existing = self.store.get(id);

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
        self.check_relations(&resource)?;

        let step = if existing.is_some() { &model.update } else { &model.create };
        self.store.scatter(&mut resource, call.method == Method::PUT)?;
        if step.style == Style::Sync {
            let mut reply = self.store.settle(resource).reply(step.status);
            if step.self_location {
                reply = reply.header("location", &call.path);
            }
            return Ok(self.answer_slowly(id, reply));
        }
        let mut resource = self.show_running(resource, step.state.as_deref());
        let first = match step.status {
            202 => Reply::new(202, resource.context("").fill(&step.answer, request)),
            status => resource.reply(status),
        };
        let reply = self.operations.begin(call, &mut resource, Effect::Settle, step.style, first);
        self.store.insert(resource);
        Ok(reply)
    }

    pub(super) fn delete(&mut self, call: &Call, id: &Id) -> Answer {
        let resource = match self.store.get(id) {
            Some(resource) => resource.clone(),
            None if id.is_group() => self.store.find(id)?.clone(),
            None => return Ok(Reply::empty(204)),
        };
        self.check_locks(call, id)?;
        if let Some(reply) = self.operations.while_busy(call, &resource) {
            return Ok(reply);
        }
        self.check_family_is_idle(id)?;
        check_preconditions(call, id, Some(&resource))?;
        self.check_unneeded(id)?;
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
            return Ok(self.answer_slowly(id, first));
        }
        let mut resource = self.show_running(resource, step.state.as_deref());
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
        }
        merge(&mut resource.spec, &action.set);
        merge(&mut resource.imposed, &action.set);
        if resource.operation.is_none() && (action.rotates.is_some() || !action.set.is_null()) {
            resource.show(action.state.as_deref());
            resource = self.store.publish(resource).clone();
        }
        let mut known = resource.body.clone();
        known["sent"] = json!({"properties": {}});
        merge(&mut known["sent"], &resource.spec);
        let result = resource.context("").fill(&action.answer, &known);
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

    fn show_running(&mut self, mut resource: Resource, state: Option<&str>) -> Resource {
        if state.is_none() {
            return resource;
        }
        resource.show(state);
        self.store.publish(resource).clone()
    }

    /// A synchronous write under a parent that takes one at a time holds the parent until it is answered.
    fn answer_slowly(&mut self, id: &Id, mut reply: Reply) -> Reply {
        let serial = id.parent.as_deref().filter(|parent| parent.model().one_at_a_time.is_some());
        if let Some(parent) = serial.and_then(|parent| self.store.get_mut(parent)) {
            let due = Instant::now() + self.options.operation_time.min(SLOWEST_ANSWER);
            parent.writing_until = Some(due);
            reply.delivery = Delivery::At(due);
        }
        reply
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
