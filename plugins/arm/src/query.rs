//! `ArmQuery`: reads a resource, a collection or the answer of an action that changes nothing.

use std::time::Duration;

use pintle_sdk::{Error, ErrorKind, Object, Outcome, Result, Value, azure, json, secrets};
use serde::Deserialize;

use crate::address::{Address, invalid, spec};
use crate::export::{Exports, only_reads};
use crate::status::Status;
use crate::{body, options, order};

const LOOK_AGAIN: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    action: Option<String>,
    #[serde(default)]
    ignore_not_found: bool,
    refresh_seconds: Option<u64>,
}

pub fn reconcile(object: &Object) -> Result<Outcome> {
    let (Spec { action, ignore_not_found, refresh_seconds }, address) =
        (spec(object)?, spec::<Address>(object)?);
    let (exports, before) = (Exports::of(object)?, object.status::<Status>()?);
    if !action.as_deref().is_none_or(only_reads) {
        return Err(invalid(
            "spec.action may change something, unlike list*, get* and check*; use an ArmAction",
        ));
    }
    let collection = if action.is_none() { address.collection()? } else { None };
    let id = collection.clone().map_or_else(|| address.target_id(true), Ok)?;
    order::wait_for_dependencies(object)?;
    let (version, options) = (address.version(), options::pick(&object.spec, &options::READ));
    let answer = match (&action, body::build(object)?) {
        (Some(action), body) => azure::action(&id, version, action, body.as_ref(), &options).map(Some),
        (None, Some(_)) => return Err(invalid("only an action takes a body; add spec.action, or remove it")),
        _ if collection.is_some() => {
            azure::list::<Value>(&id, version, &options).map(|all| Some(json!({"value": all})))
        }
        _ => azure::get(&id, version, &options),
    };
    let answer = match answer {
        Err(Error { kind: ErrorKind::NotFound, .. }) => None,
        answer => answer?,
    };
    let outcome = match answer {
        Some(mut answer) => {
            let count = collection.as_ref().and(answer["value"].as_array()).map(Vec::len);
            let output = if exports.is_empty() {
                secrets::drop_handles(&mut answer);
                Ok(answer)
            } else {
                exports.write(object, &id, version, &answer)
            };
            let id = collection.is_none().then_some(id);
            Status { id, exists: Some(true), count, ..Status::default() }.with_output(&before, output)?
        }
        None if ignore_not_found => Status { exists: Some(false), ..Status::default() }.ready(),
        None => Outcome::waiting(
            "AzureResourceNotFound",
            format!("{id} does not exist; create it, or set ignoreNotFound"),
        )
        .status(json!({"exists": false}))
        .run_again_after(LOOK_AGAIN),
    };
    let refresh = refresh_seconds.map(Duration::from_secs);
    Ok(Outcome { run_again_after: outcome.run_again_after.into_iter().chain(refresh).min(), ..outcome })
}
