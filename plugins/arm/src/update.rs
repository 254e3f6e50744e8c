//! `ArmUpdate`: some fields of a resource that something else manages.

use pintle_sdk::{Object, Outcome, Result, Value, arm_id, azure};

use crate::address::{Address, invalid, spec};
use crate::export::Exports;
use crate::options::{Options, Types};
use crate::status::Status;
use crate::{body, order};

fn restores(object: &Object) -> bool {
    object.spec["restoreOnDelete"] == true
}

/// PUT is the default because many types, AKS among them, take only tags in a PATCH.
fn method(object: &Object) -> Value {
    object.spec["method"].as_str().unwrap_or("PUT").into()
}

pub fn reconcile(object: &Object, types: &Types) -> Result<Outcome> {
    let (address, exports) = (spec::<Address>(object)?, Exports::of(object)?);
    let before: Status = object.status()?;
    let id = address.target_id(before.id.is_some())?;
    order::wait_for_dependencies(object)?;
    let body = body::build(object)?.ok_or_else(|| invalid("there is nothing to set; add spec.body"))?;

    let status = Status {
        id: Some(id.clone()),
        named_as: restores(object).then(|| address.describe()),
        ..Status::default()
    };
    if let Some(old) = before.id.as_deref().filter(|old| !arm_id::same(old, &id)) {
        undo(object, types, old, address.version())?;
    }
    // What is to be restored must be known before it is changed.
    if restores(object) && (&status.id, &status.named_as) != (&before.id, &before.named_as) {
        return Ok(status.store("Reconciling", format!("{id} is about to be updated")));
    }
    let mut options = types.for_update(&id, &object.spec);
    options.extend([("method".into(), method(object)), ("restore".into(), restores(object).into())]);
    let resource = azure::update(&id, address.version(), &body, &options)?;
    status.with_output(&before, exports.write(object, &id, address.version(), &resource))
}

/// Ends the update of `id`, and puts back whatever the host kept for that.
fn undo(object: &Object, types: &Types, id: &str, version: &str) -> Result<()> {
    let mut options: Options = types.for_update(id, &object.spec);
    options.retain(|key, _| ["headers", "locks", "query", "readAction", "readOnly"].contains(&&**key));
    options.extend([("method".into(), method(object)), ("undoUpdate".into(), true.into())]);
    azure::delete(id, version, &options)
}

pub fn finalize(object: &Object, types: &Types) -> Result<()> {
    match object.status::<Status>()? {
        Status { id: Some(id), named_as: Some(_), .. } if restores(object) => {
            undo(object, types, &id, spec::<Address>(object)?.version())
        }
        _ => Ok(()),
    }
}
