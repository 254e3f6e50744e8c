//! What a patch or an apply does to fields.

use serde_json::{Map, Value};

/// Applies a JSON merge patch.
pub fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(patch) = patch else { return target.clone_from(patch) };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (key, value) in patch {
        match value {
            Value::Null => drop(fields.shift_remove(key)),
            _ => merge(fields.entry(key).or_insert(Value::Null), value),
        }
    }
    *target = fields.into();
}

/// Removes the fields that `manager` set earlier and `wanted` leaves out. A real apply first takes over those of
/// the manager's other names, which a dry run cannot.
pub(super) fn drop_unwanted(object: &mut Value, manager: &str, wanted: &Value) {
    let is_own = |entry: &&Value| match entry["manager"].as_str().and_then(|name| name.strip_prefix(manager))
    {
        Some("") => entry["operation"] == "Apply",
        ending => matches!(ending, Some(":create" | "-client-side-apply")),
    };
    let entries = object["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    for entry in entries.iter().filter(is_own) {
        drop_below(object, &entry["fieldsV1"], wanted);
    }
}

/// `owned` is a set of fields as `managedFields` writes it.
fn drop_below(value: &mut Value, owned: &Value, wanted: &Value) {
    let is_empty = |value: &Value| {
        value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
    };
    for (step, below) in owned.as_object().into_iter().flatten() {
        match (step.split_once(':'), &mut *value) {
            (Some(("f", name)), Value::Object(fields)) => {
                let Some(field) = fields.get_mut(name) else { continue };
                drop_below(field, below, &wanted[name]);
                if wanted[name].is_null() && (is_empty(below) || is_empty(field)) {
                    fields.shift_remove(name);
                }
            }
            (Some(("k" | "v", key)), Value::Array(items)) => {
                let key: Value = serde_json::from_str(key).unwrap_or_default();
                // An item that is wanted may leave a part of its key to a default.
                let has_key = |item: &Value| match &key {
                    Value::Object(key) => {
                        key.iter().all(|(name, part)| item[name] == *part || item[name].is_null())
                    }
                    _ => *item == key,
                };
                let Some(index) = items.iter().position(has_key) else { continue };
                match wanted.as_array().into_iter().flatten().find(|item| has_key(item)) {
                    Some(wanted) => drop_below(&mut items[index], below, wanted),
                    None => drop(items.remove(index)),
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_apply_drops_what_its_manager_set_and_nothing_of_others() {
        let owned = json!({
            "f:data": {".": {}, "f:old": {}, "f:kept": {}},
            "f:items": {r#"k:{"name":"a"}"#: {"f:name": {}, "f:old": {}}, r#"k:{"name":"b"}"#: {}},
        });
        let mut object = json!({
            "metadata": {"managedFields": [{"manager": "m:create", "fieldsV1": owned}]},
            "data": {"old": 1, "kept": 1, "theirs": 1},
            "items": [{"name": "a", "old": 1}, {"name": "b"}, {"name": "theirs"}],
        });
        drop_unwanted(&mut object, "m", &json!({"data": {"kept": 2}, "items": [{"name": "a"}]}));
        assert_eq!(object["data"], json!({"kept": 1, "theirs": 1}));
        assert_eq!(object["items"], json!([{"name": "a"}, {"name": "theirs"}]));
    }
}
