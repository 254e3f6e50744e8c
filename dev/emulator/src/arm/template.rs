//! Fills in the templates of `types.yaml`, and merges JSON.
//!
//! A string may hold `{name}`, `{id}`, `{parent}`, `{group}`, `{subscription}`, `{tenant}`, `{location}`
//! (`westus2`), `{Location}` (`West US 2`), `{state}`, `{guid:PURPOSE}`, `{created}`, `{changed}`, `{key:NAME}`
//! (a secret), `{rotated:NAME}` (when that was made) and `{/json/pointer}`.
//! A string that is only a pointer takes the value there, of any type.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{catalog::text, locations, store::Resource};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub resource: &'a Resource,
    pub location: &'a str,
    pub state: &'a str,
}

impl Context<'_> {
    pub fn fill(&self, template: &Value, body: &Value) -> Value {
        match template {
            Value::Array(items) => items.iter().map(|item| self.fill(item, body)).collect(),
            Value::Object(fields) => {
                fields.iter().map(|(key, value)| (key.clone(), self.fill(value, body))).collect()
            }
            Value::String(template)
                if template.starts_with("{/") && template.find('}') == Some(template.len() - 1) =>
            {
                body.pointer(&template[1..template.len() - 1]).cloned().unwrap_or_default()
            }
            Value::String(template) => self.fill_text(template, body).into(),
            other => other.clone(),
        }
    }

    pub fn fill_text(&self, template: &str, body: &Value) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{([^{}]+)\}").expect("a regex"));
        VARIABLE.replace_all(template, |found: &Captures| self.variable(&found[1], body)).into_owned()
    }

    fn variable(&self, variable: &str, body: &Value) -> String {
        let resource = self.resource;
        match variable.split_once(':').unwrap_or((variable, "")) {
            ("name", _) => resource.id.name.clone(),
            ("id", _) => resource.id.path(),
            ("parent", _) => resource.id.parent.as_ref().map(|parent| parent.path()).unwrap_or_default(),
            ("subscription", _) => resource.id.subscription.clone().unwrap_or_default(),
            ("location", _) => locations::short(self.location),
            ("Location", _) => locations::display(self.location).unwrap_or(self.location).to_owned(),
            ("state", _) => self.state.to_owned(),
            ("guid", purpose) => resource.guid(purpose),
            ("group", _) => resource.id.group.clone().unwrap_or_default(),
            ("tenant", _) => crate::TENANT_ID.to_owned(),
            ("created", _) => resource.created.clone(),
            ("changed", _) => resource.changed.clone(),
            ("key", name) => resource.key(name),
            ("rotated", name) => resource.rotated(name).to_owned(),
            (pointer, _) => text(body.pointer(pointer)),
        }
    }
}

/// JSON merge patch (RFC 7396), except that a null patch changes nothing.
pub fn merge(target: &mut Value, patch: &Value) {
    match patch {
        Value::Null => {}
        Value::Object(patch) => {
            if !target.is_object() {
                *target = Value::Object(Default::default());
            }
            for (key, value) in patch {
                match (value, target.as_object_mut()) {
                    (Value::Null, Some(fields)) => drop(fields.shift_remove(key)),
                    _ => merge(&mut target[key], value),
                }
            }
        }
        other => *target = other.clone(),
    }
}

/// Calls `change` on each value at a pointer, in which `*` stands for every item or field.
pub fn visit(value: &mut Value, pointer: &str, change: &mut dyn FnMut(&mut Value)) {
    let Some(path) = pointer.strip_prefix('/') else { return change(value) };
    let (key, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    match (key, value) {
        ("*", Value::Array(items)) => items.iter_mut().for_each(|item| visit(item, rest, change)),
        ("*", Value::Object(fields)) => fields.values_mut().for_each(|field| visit(field, rest, change)),
        (_, value) => value.get_mut(key).into_iter().for_each(|field| visit(field, rest, change)),
    }
}

pub fn remove(body: &mut Value, pointer: &str) {
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    visit(body, parent, &mut |parent| {
        if let Value::Object(fields) = parent {
            fields.retain(|name, _| key != "*" && name != key);
        }
    });
}

/// Merges a value in at a pointer, making the objects on the way.
pub fn place(body: &mut Value, pointer: &str, value: &Value) {
    merge(body, &pointer[1..].rsplit('/').fold(value.clone(), |value, key| json!({key: value})));
}
