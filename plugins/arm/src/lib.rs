//! Any ARM type in ARM's own shape, through four kinds, each with a module of its name.
//!
//! A run finds its id ([`address`]), reads all its inputs ([`order`], [`body`]), and only then calls Azure and
//! writes its [`export`]s. Claims, drift and long operations are the host's work.

mod action;
mod address;
mod body;
mod export;
mod links;
mod options;
mod order;
mod query;
mod resource;
mod status;
mod update;

use pintle_sdk::{Context, Object, Outcome, Result};

use crate::options::Types;

const GROUP: &str = "arm.pintle.dev";
const API_VERSION: &str = "arm.pintle.dev/v1alpha1";
const RESOURCE: &str = "ArmResource";
const UPDATE: &str = "ArmUpdate";
const ACTION: &str = "ArmAction";
const QUERY: &str = "ArmQuery";

pintle_sdk::export!(reconcile, finalize);

fn reconcile(object: Object, context: Context) -> Result<Outcome> {
    links::announce(&object)?;
    match &*object.kind {
        RESOURCE => resource::reconcile(&object, &Types::new(context)?),
        UPDATE => update::reconcile(&object, &Types::new(context)?),
        ACTION => action::reconcile(&object),
        _ => query::reconcile(&object),
    }
}

fn finalize(object: Object, context: Context) -> Result<Outcome> {
    if let Some(not_yet) = order::hold_for_dependents(&object)? {
        return Ok(not_yet);
    }
    match &*object.kind {
        RESOURCE => resource::finalize(&object, &Types::new(context)?)?,
        UPDATE => update::finalize(&object, &Types::new(context)?)?,
        ACTION => action::finalize(&object)?,
        _ => {}
    }
    Ok(Outcome::ready())
}
