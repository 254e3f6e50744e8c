//! Comparing and merging ARM bodies. Azure reads keys without regard to case, and so does this.
//!
//! A *leaf* is a value that is compared whole: a scalar, a list or an empty object.

use serde_json::{Map, Value};

/// What a GET shows and a PUT must not send back.
const READ_ONLY: [&str; 8] = [
    "/id",
    "/name",
    "/type",
    "/etag",
    "/systemData",
    "/identity/principalId",
    "/identity/tenantId",
    "/properties/provisioningState",
];

pub fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let fields = object.as_object()?;
    fields
        .get(name)
        .or_else(|| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value))
}

fn spelling(fields: &Map<String, Value>, name: &str) -> Option<String> {
    fields.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned()
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

pub fn at<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    steps(pointer).try_fold(document, |value, step| field(value, &step))
}

fn at_mut<'a>(document: &'a mut Value, pointer: &str) -> Option<&'a mut Value> {
    steps(pointer).try_fold(document, |value, step| {
        let key = spelling(value.as_object()?, &step)?;
        value.get_mut(key)
    })
}

fn remove(document: &mut Value, pointer: &str) {
    let Some((parent, _)) = pointer.rsplit_once('/') else { return };
    if let Some(Value::Object(fields)) = at_mut(document, parent)
        && let Some(key) = steps(pointer).last().and_then(|last| spelling(fields, &last))
    {
        fields.shift_remove(&key);
    }
}

/// Calls `visit` with each value and the path to it, and enters those for which it returns true.
pub fn walk(document: &mut Value, visit: &mut impl FnMut(&[String], &mut Value) -> bool) {
    fn enter(
        value: &mut Value,
        path: &mut Vec<String>,
        visit: &mut impl FnMut(&[String], &mut Value) -> bool,
    ) {
        if !visit(path, value) {
            return;
        }
        let mut step = |key: String, member| {
            path.push(key);
            enter(member, path, visit);
            path.pop();
        };
        match value {
            Value::Object(fields) => fields.iter_mut().for_each(|(key, member)| step(key.clone(), member)),
            Value::Array(items) => {
                items.iter_mut().enumerate().for_each(|(index, item)| step(index.to_string(), item))
            }
            _ => {}
        }
    }
    enter(document, &mut Vec::new(), visit);
}

/// `document` less the values at the paths that `hidden` picks. A list that would lose an item goes whole.
pub fn without(document: &Value, hidden: impl Fn(&[String]) -> bool) -> Value {
    fn prune(value: &mut Value) -> bool {
        match value {
            Value::Null => false,
            Value::Array(items) => items.iter_mut().all(prune),
            Value::Object(fields) if !fields.is_empty() => {
                fields.retain(|_, member| prune(member));
                !fields.is_empty()
            }
            _ => true,
        }
    }
    let mut rest = document.clone();
    walk(&mut rest, &mut |path, value| {
        if !path.is_empty() && hidden(path) {
            *value = Value::Null;
        }
        true
    });
    prune(&mut rest);
    rest
}

/// Each leaf and its JSON pointer.
pub fn leaves(document: &Value) -> Vec<(String, &Value)> {
    fn collect<'a>(value: &'a Value, pointer: String, found: &mut Vec<(String, &'a Value)>) {
        match value.as_object() {
            // An empty `tags` or `properties` asks for nothing.
            Some(fields) if !fields.is_empty() || pointer.matches('/').count() < 2 => {
                for (key, member) in fields {
                    collect(
                        member,
                        format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                        found,
                    );
                }
            }
            _ => found.push((pointer, value)),
        }
    }
    let mut found = Vec::new();
    collect(document, String::new(), &mut found);
    found
}

/// Text that is the same for equal values, whatever the order of their keys.
pub fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// The part of `shown` that answers to `sent`, freed of what Azure varies at will: the order of lists and the
/// case of ids.
pub fn project(shown: Option<&Value>, sent: &[&Value]) -> Value {
    match shown {
        Some(Value::Array(items)) if !items.is_empty() => {
            let sent: Vec<_> = sent.iter().filter_map(|list| list.as_array()).flatten().collect();
            let mut items: Vec<_> = items.iter().map(|item| canonical(&project(Some(item), &sent))).collect();
            items.sort_unstable();
            items.into()
        }
        Some(object @ Value::Object(_)) => {
            let mut members: std::collections::BTreeMap<&str, Vec<&Value>> = Default::default();
            for (key, member) in sent.iter().filter_map(|sent| sent.as_object()).flatten() {
                members.entry(key).or_default().push(member);
            }
            members.into_iter().map(|(key, sent)| (key, project(field(object, key), &sent))).collect()
        }
        Some(Value::String(id))
            if id.get(..15).is_some_and(|start| start.eq_ignore_ascii_case("/subscriptions/")) =>
        {
            id.to_lowercase().into()
        }
        Some(Value::Array(_)) | None => Value::Null,
        Some(scalar) => scalar.clone(),
    }
}

/// Whether `shown` is `wanted` as Azure might respell it, with or without more fields. `key` names both.
pub fn satisfies(shown: Option<&Value>, wanted: &Value, key: &str) -> bool {
    match (shown, wanted) {
        (None, Value::Array(wanted)) => wanted.is_empty(),
        (Some(Value::Array(items)), Value::Array(wanted)) => {
            let mut unpaired: Vec<_> = items.iter().collect();
            items.len() == wanted.len()
                && wanted.iter().all(|wanted| {
                    let partner = unpaired.iter().position(|item| satisfies(Some(item), wanted, key));
                    partner.map(|index| unpaired.remove(index)).is_some()
                })
        }
        (Some(object @ Value::Object(_)), Value::Object(wanted)) => {
            wanted.iter().all(|(key, wanted)| satisfies(field(object, key), wanted, key))
        }
        (Some(Value::String(shown)), Value::String(wanted)) if !key.starts_with("/tags/") => {
            let is_region = key.to_ascii_lowercase().contains("location");
            let fold = |text: &str| text.to_lowercase().replace(|letter| is_region && letter == ' ', "");
            fold(shown) == fold(wanted)
        }
        _ => shown == Some(wanted),
    }
}

/// The body of a PUT that brings about `wanted` and keeps the rest of `shown`, except for the leaves `dropped`.
pub fn merge<'a>(shown: &Value, wanted: &Value, dropped: impl Iterator<Item = &'a String>) -> Value {
    let mut body = shown.clone();
    walk(&mut body, &mut |path, value| {
        // Sent back, a value that Azure withheld would replace the real one.
        let withheld =
            value.as_str().is_some_and(|text| text.len() > 2 && text.bytes().all(|byte| byte == b'*'));
        if withheld && path.first().is_some_and(|top| top != "tags") {
            *value = Value::Null;
        }
        true
    });
    pintle_api::json::normalize(&mut body);
    READ_ONLY.iter().for_each(|pointer| remove(&mut body, pointer));
    if let Some(Value::Object(assigned)) = at_mut(&mut body, "/identity/userAssignedIdentities") {
        assigned.values_mut().for_each(|details| *details = Map::new().into());
    }
    // Azure derives the other fields of a SKU from its name, and refuses those of the old one.
    if field(wanted, "sku").is_some() {
        remove(&mut body, "/sku");
    }
    for pointer in dropped {
        match at_mut(&mut body, pointer) {
            // Some providers keep a list that is left out.
            Some(Value::Array(items)) => items.clear(),
            _ => remove(&mut body, pointer),
        }
        // An object that is left empty would lack its required fields. Empty tags are how tags are cleared.
        let parents = std::iter::successors(Some(&**pointer), |pointer| Some(pointer.rsplit_once('/')?.0));
        for parent in parents.filter(|parent| *parent != "/tags") {
            if at(&body, parent).and_then(Value::as_object).is_some_and(Map::is_empty) {
                remove(&mut body, parent);
            }
        }
    }
    overlay(&mut body, wanted);
    body
}

fn overlay(base: &mut Value, wanted: &Value) {
    // The other fields of an object depend on its `type`.
    let retyped = match (field(base, "type"), field(wanted, "type")) {
        (Some(old), Some(new)) => !satisfies(Some(old), new, "type"),
        _ => false,
    };
    let (Value::Object(fields), Value::Object(wanted)) = (&mut *base, wanted) else {
        return *base = wanted.clone();
    };
    for (key, wanted) in wanted {
        let mut member = spelling(fields, key).and_then(|old| fields.shift_remove(&old)).unwrap_or_default();
        match key == "tags" {
            true => overlay_tags(&mut member, wanted),
            false => overlay(&mut member, wanted),
        }
        fields.insert(key.clone(), member);
    }
    if retyped {
        fields.retain(|key, value| wanted.contains_key(key) || !value.is_object());
    }
}

pub fn overlay_tags(tags: &mut Value, wanted: &Value) {
    let (Value::Object(fields), Value::Object(wanted)) = (&mut *tags, wanted) else {
        return *tags = wanted.clone();
    };
    fields.retain(|key, _| spelling(wanted, key).is_none());
    fields.extend(wanted.clone());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_merged_body_keeps_what_others_own_and_drops_what_was_ours() {
        let shown = json!({
            "id": "x", "sku": {"name": "Standard", "capacity": 20},
            "tags": {"type": "a", "theirs": "1", "Ours": "1", "old": "1"},
            "properties": {
                "provisioningState": "Succeeded", "theirs": [1], "rules": [1], "key": "****", "domain": {"name": "a"},
                "backup": {"type": "Periodic", "periodic": {"hours": 4}},
            },
        });
        let wanted = json!({"sku": {"name": "S2"}, "tags": {"type": "b", "ours": "2"}, "properties": {"backup": {"type": "Continuous"}}});
        let dropped = ["/tags/old", "/properties/rules", "/properties/domain/name"].map(str::to_owned);
        let expected = json!({
            "sku": {"name": "S2"}, "tags": {"theirs": "1", "type": "b", "ours": "2"},
            "properties": {"theirs": [1], "rules": [], "backup": {"type": "Continuous"}},
        });
        assert_eq!(merge(&shown, &wanted, dropped.iter()), expected);
    }

    #[test]
    fn order_added_fields_and_the_case_of_ids_are_not_a_change() {
        let sent = json!([{"name": "a", "to": "/subscriptions/A"}, {"name": "b"}]);
        let view = |shown: Value| project(Some(&shown), &[&sent]);
        assert_eq!(
            view(json!([{"name": "b", "etag": "1"}, {"Name": "a", "to": "/subscriptions/a"}])),
            view(sent.clone())
        );
        assert_ne!(view(json!([{"name": "B"}, {"name": "a", "to": "/subscriptions/a"}])), view(sent.clone()));
        assert_ne!(view(json!([{"name": "b"}])), view(sent.clone()));
    }

    #[test]
    fn respelling_satisfies_except_in_tags() {
        assert!(satisfies(Some(&json!("West US")), &json!("westus"), "/location"));
        assert!(satisfies(Some(&json!([{"a": 2, "b": 0}, {"a": 1}])), &json!([{"a": 1}, {"a": 2}]), "/x"));
        assert!(!satisfies(Some(&json!([1, 2])), &json!([1, 1]), "/x"));
        assert!(!satisfies(Some(&json!("Prod")), &json!("prod"), "/tags/stage"));
        assert!(!satisfies(None, &json!(false), "/properties/allowSharedKeyAccess"));
    }
}
