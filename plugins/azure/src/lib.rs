//! Manages Azure resources through Azure Service Operator's kinds.
//!
//! This code knows no kind. Each `azure-*` plugin is this component with a manifest that describes its own,
//! as a [`kind::Kind`]. Claims, adoption, drift and long operations are the host's work.

mod body;
mod export;
mod id;
mod kind;

use pintle_sdk::serde_json::from_value;
use pintle_sdk::{Context, Error, ErrorKind, Object, Outcome, Result, Value, azure};

use crate::kind::Kind;

pintle_sdk::export!(reconcile, finalize);

fn reconcile(object: Object, context: Context) -> Result<Outcome> {
    let kind: Kind = from_value(context.data)?;
    let before: Value = object.status()?;
    let id = id::of(&object, &kind, before["id"].is_string())?;
    if before["id"] != id {
        refuse_second_resource(&id)?;
    }
    let resource =
        azure::ensure(&id, &kind.api_version, &body::from_spec(&kind, &object.spec)?, &kind.ensure)?;
    // The resource exists whether or not its exports work, and its children need the status to say so.
    let outcome = match export::write(&kind, &id, &object.spec, &resource) {
        Ok(()) => Outcome::ready().reason("Succeeded"),
        Err(Error { kind, reason, message, retry_after }) => Outcome {
            run_again_after: retry_after,
            ..match kind {
                ErrorKind::Denied | ErrorKind::Invalid => Outcome::stalled(reason, message),
                ErrorKind::NotFound | ErrorKind::Pending => Outcome::waiting(reason, message),
                _ => Outcome::failed(reason, message),
            }
        },
    };
    Ok(outcome.status(body::to_status(&kind, &id, &resource)))
}

/// Following a new name or owner would mean either deleting the old resource or forgetting it.
fn refuse_second_resource(id: &str) -> Result<()> {
    let other = azure::claimed()?.into_iter().find(|claimed| claimed.id.to_lowercase() != id.to_lowercase());
    other.map_or(Ok(()), |other| {
        let message = format!(
            "this object manages {}, and its name, owner or identity now lead to {id}. Nothing was changed; undo \
             the edit, and make a new object for the new resource",
            other.id
        );
        Err(Error::invalid("IdChanged", message))
    })
}

/// Goes by the claims, since the owner and the Secrets may be gone already.
fn finalize(_: Object, context: Context) -> Result<Outcome> {
    let kind: Kind = from_value(context.data)?;
    for claimed in azure::claimed()? {
        azure::delete(&claimed.id, &claimed.api_version, &kind.delete)?;
    }
    Ok(Outcome::ready())
}
