//! Keeps the message of each `{{kind}}` in a ConfigMap.

use pintle_sdk::{Context, Object, Outcome, Result, json, kube};
use serde::Deserialize;

#[derive(Deserialize)]
struct Spec {
    message: String,
}

pintle_sdk::export!(reconcile);

fn reconcile(object: Object<Spec>, _: Context) -> Result<Outcome> {
    let message = &object.spec.message;
    kube::apply(&json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": object.metadata.name},
        "data": {"message": message},
    }))?;
    Ok(Outcome::ready().status(json!({"length": message.len()})))
}
