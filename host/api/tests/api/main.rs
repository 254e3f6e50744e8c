mod definitions;
mod files;
mod grants;
mod model;

use pintle_api::Manifest;
use serde_json::{Value, json};

/// A CRD whose `spec` has these properties.
fn crd(properties: Value) -> Value {
    let schema =
        json!({"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "bags.example.com"},
        "spec": {
            "group": "example.com",
            "names": {"kind": "Bag", "plural": "bags"},
            "scope": "Namespaced",
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}

/// A sound manifest, with `fields` in place of its own.
fn manifest(fields: Value) -> Manifest {
    let mut manifest = json!({"name": "bags", "version": "1.0.0", "kinds": [{"crd": crd(json!({}))}]});
    manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(manifest).unwrap()
}
