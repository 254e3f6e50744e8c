//! `body`, with the values of `bodyFrom` put in.

use pintle_sdk::kube::{self, ObjectRef};
use pintle_sdk::secrets::{self, SecretRef};
use pintle_sdk::{Error, Object, Result, Value, json, pointer, serde_json};
use serde::Deserialize;

use crate::address::{Named, invalid, spec};
use crate::export::MASK;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    body: Option<Value>,
    #[serde(default)]
    body_from: Vec<Input>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Input {
    to: String,
    secret_key_ref: Option<KeyRef>,
    config_map_key_ref: Option<KeyRef>,
    status_ref: Option<StatusRef>,
    #[serde(rename = "as")]
    form: Option<Form>,
}

#[derive(Deserialize)]
pub struct KeyRef {
    pub name: String,
    pub key: String,
}

#[derive(Deserialize)]
struct StatusRef {
    #[serde(flatten)]
    object: Named,
    path: String,
}

#[derive(Clone, Copy, Deserialize)]
enum Form {
    /// The text is parsed.
    Json,
    /// The text names a field whose value is `{}`, as user-assigned identities are listed.
    Key,
}

/// None if the spec has neither field. An input that is missing fails the run; it is never left out.
pub fn build(object: &Object) -> Result<Option<Value>> {
    let Spec { body, body_from } = spec(object)?;
    if body.is_none() && body_from.is_empty() {
        return Ok(None);
    }
    let mut body = plain(body.unwrap_or_else(|| json!({})), "spec.body")?;
    for (index, input) in body_from.iter().enumerate() {
        let field = format!("spec.bodyFrom[{index}]");
        input.put(input.read(&field)?, &mut body, &field)?;
    }
    Ok(Some(body))
}

pub fn has_handle(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.contains_key("$secret") || fields.values().any(has_handle),
        Value::Array(items) => items.iter().any(has_handle),
        _ => false,
    }
}

/// Or whoever writes a ConfigMap could choose where the object's secrets go.
fn plain(value: Value, field: &str) -> Result<Value> {
    match has_handle(&value) {
        true => Err(invalid(format!("{field} has the key $secret; use a secretKeyRef in bodyFrom instead"))),
        false => Ok(value),
    }
}

impl Input {
    fn read(&self, field: &str) -> Result<Value> {
        let value = match (&self.secret_key_ref, &self.config_map_key_ref, &self.status_ref) {
            (Some(_), None, None) if self.form.is_some() => {
                return Err(invalid(format!(
                    "{field}: a secret is sent as the text that it is; remove `as`"
                )));
            }
            (Some(secret), None, None) => {
                return Ok(secrets::open(&SecretRef::new(&secret.name), &secret.key)?.into());
            }
            (None, Some(KeyRef { name, key }), None) => {
                let found: Option<Value> = kube::get(&ObjectRef::new("v1", "ConfigMap", name))?;
                let missing = format!("{field} needs the key {key:?} of the ConfigMap {name}; add it");
                let value = found.and_then(|found| found["data"].get(key).cloned());
                value.ok_or_else(|| Error::not_found("ConfigMapNotFound", missing))?
            }
            (None, None, Some(StatusRef { object, path })) => {
                let found: Option<Value> = kube::get(&object.to_ref())?;
                let missing = format!("{field} waits for {path} in the status of {object}");
                let value = found.and_then(|found| pointer::pick(&found["status"], path));
                let value = value.ok_or_else(|| Error::not_found("WaitingForInput", missing))?;
                if value.to_string().contains(MASK) {
                    return Err(invalid(format!(
                        "{field} would send the mask of a secret; use a secretKeyRef"
                    )));
                }
                value
            }
            _ => {
                return Err(invalid(format!(
                    "give {field} one of secretKeyRef, configMapKeyRef and statusRef"
                )));
            }
        };
        match (self.form, value) {
            (Some(Form::Json), Value::String(text)) => {
                let parsed = serde_json::from_str(text.trim_start_matches('\u{feff}'));
                let refuse =
                    |error| invalid(format!("the value of {field} is not JSON ({error}); correct it"));
                plain(parsed.map_err(refuse)?, field)
            }
            (_, value) => plain(value, field),
        }
    }

    fn put(&self, value: Value, body: &mut Value, field: &str) -> Result<()> {
        let refuse = |why: &str| invalid(format!("{field} goes to {}, {why}", self.to));
        let place = pointer::make(body, &self.to)
            .ok_or_else(|| refuse("which is not in an object or a list of spec.body; add that there"))?;
        match (self.form, value) {
            (Some(Form::Key), Value::String(key)) if place.is_null() || place.is_object() => {
                place[key] = json!({});
            }
            (Some(Form::Key), _) => {
                return Err(refuse("as a key, which takes text and an object to go into"));
            }
            (_, value) => *place = value,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_cannot_spell_a_handle() {
        let object =
            Object::from_json(json!({"spec": {"body": {"a": [{"$secret": 0}]}}}).to_string()).unwrap();
        assert!(build(&object).unwrap_err().message.contains("secretKeyRef"));
    }

    #[test]
    fn a_value_becomes_a_field_or_a_key() {
        let mut body = json!({"text": "t"});
        let mut put = |input: Value, value: Value| {
            serde_json::from_value::<Input>(input).unwrap().put(value, &mut body, "it").is_ok()
        };
        assert!(put(json!({"to": "/a/b"}), json!(1)));
        assert!(
            put(json!({"to": "/ids", "as": "Key"}), json!("/x"))
                && put(json!({"to": "/ids", "as": "Key"}), json!("/y"))
        );
        assert!(
            !put(json!({"to": "/text", "as": "Key"}), json!("/x"))
                && !put(json!({"to": "/text/a"}), json!(1))
        );
        assert_eq!(body, json!({"text": "t", "a": {"b": 1}, "ids": {"/x": {}, "/y": {}}}));
    }
}
