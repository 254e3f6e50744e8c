//! `ArmAction`: a request that is sent once for each `runId`, or when the object is deleted.

use pintle_sdk::{Error, ErrorKind, Object, Outcome, Result, Value, azure, json};
use serde::Deserialize;

use crate::address::{Address, invalid, spec};
use crate::export::Exports;
use crate::status::Status;
use crate::{body, options, order};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default)]
    action: String,
    #[serde(default)]
    run_id: String,
    ignore_not_found: Option<bool>,
}

fn is_on_delete(object: &Object) -> bool {
    object.spec["when"] == "Delete"
}

pub fn reconcile(object: &Object) -> Result<Outcome> {
    let (Spec { run_id, action, .. }, exports) = (spec(object)?, Exports::of(object)?);
    let before: Status = object.status()?;
    if action.is_empty() && object.spec["method"].as_str().is_none_or(|method| method == "POST") {
        return Err(invalid("a POST needs spec.action, such as restart; add it"));
    }
    if is_on_delete(object) && !exports.is_empty() {
        return Err(invalid(
            "exports go with the object, so an action on deletion can have none; remove them",
        ));
    }
    // From here on nothing but a new runId matters: not the body, the target, or what it depended on.
    if !is_on_delete(object) && before.run_id.as_ref() == Some(&run_id) {
        return finished(&exports, Status { named_as: None, ..before });
    }
    let address: Address = spec(object)?;
    let id = address.target_id(before.named_as.is_some())?;
    if is_on_delete(object) {
        let named_as = Some(address.describe());
        let armed = Status { id: Some(id), named_as, run_id: before.run_id, ..Status::default() };
        let inputs = order::wait_for_dependencies(object).and_then(|()| body::build(object));
        return inputs.map(|_| armed.ready().reason("Armed").message("it runs when this object is deleted"));
    }
    order::wait_for_dependencies(object)?;
    let answer = send(object, &id, &run_id)?;
    let (output, failure) = exports.salvage(&answer);
    let export_failure = failure.map(|failure| match answer {
        Value::Null => {
            "it had no answer, was skipped, or its answer was lost with this object's status".to_owned()
        }
        _ => failure.message,
    });
    let status = Status { id: Some(id), output, run_id: Some(run_id), export_failure, ..Status::default() };
    finished(&exports, status)
}

fn finished(exports: &Exports, status: Status) -> Result<Outcome> {
    let outcome = match &status.export_failure {
        Some(why) if !exports.is_empty() => {
            let message = format!(
                "the action is over and is not sent again, but its answer was not all exported: {why}. Change the \
                 runId to repeat it, or remove the exports"
            );
            Outcome::stalled("ExportFailed", message)
        }
        _ => exports.retain().map_or_else(Outcome::from, |()| status.ready()),
    };
    Ok(outcome.status(json!(status)))
}

fn send(object: &Object, id: &str, run_id: &str) -> Result<Value> {
    let (Spec { action, ignore_not_found, .. }, address) = (spec(object)?, spec::<Address>(object)?);
    let mut options = options::pick(&object.spec, &["headers", "locks", "method", "query"]);
    options.insert("runId".into(), run_id.into());
    // Or an edit of the body, while the first request is under way, would make a second.
    options.insert("recordAs".into(), "spec".into());
    options.insert("ignoreNotFound".into(), ignore_not_found.unwrap_or(is_on_delete(object)).into());
    azure::action(id, address.version(), &action, body::build(object)?.as_ref(), &options)
}

/// An object that was never armed has nothing to undo.
pub fn finalize(object: &Object) -> Result<()> {
    let Status { id: Some(armed), named_as: Some(named_as), .. } = object.status()? else { return Ok(()) };
    if !is_on_delete(object) {
        return Ok(());
    }
    let address: Address = spec(object)?;
    let id = match address.describe() == named_as {
        true => armed,
        false => match address.target_id(true) {
            Err(Error { kind: ErrorKind::Pending, .. }) => return Ok(()),
            id => id?,
        },
    };
    // Unlike any run id that the object may have had before its `when` was changed.
    send(object, &id, &format!("\0deletion{}", spec::<Spec>(object)?.run_id)).map(drop)
}
