//! Objects to apply. All are in the namespace `default` unless their name is written `NAMESPACE/NAME`.

use serde_json::{Value, json};

/// An object with `fields` beside its metadata. `fields` may have more metadata.
pub fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    let (namespace, name) = pintle_cluster::split_key(name);
    fields["apiVersion"] = api_version.into();
    fields["kind"] = kind.into();
    fields["metadata"]["name"] = name.into();
    if let Some(namespace) = namespace {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

pub fn probe(name: &str, steps: Value) -> Value {
    object("test.pintle.dev/v1", "Probe", name, json!({"spec": {"steps": steps}}))
}

pub fn config_map(name: &str, data: Value) -> Value {
    object("v1", "ConfigMap", name, json!({"data": data}))
}

pub fn secret(name: &str, string_data: Value) -> Value {
    object("v1", "Secret", name, json!({"stringData": string_data}))
}

/// Null if the object has no condition of this type.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}
