//! Finding and comparing values in ARM bodies. Azure reads keys without regard to case, and so does this.
//!
//! A *leaf* is a value that is compared whole: a scalar, a list or an empty object.

use serde_json::{Map, Value};

use crate::lists;

/// A place in a document: a path with an index for each item, and a pointer with its step.
#[derive(Default)]
pub struct Spot {
    pub path: Vec<String>,
    pub pointer: String,
}

impl Spot {
    /// Its path has steps in place of indexes.
    pub fn of(pointer: &str) -> Self {
        Self { path: steps(pointer).collect(), pointer: pointer.to_owned() }
    }

    pub fn field(&self, key: &str) -> Self {
        self.below(key.to_owned(), key)
    }

    pub fn item(&self, index: usize, step: &str) -> Self {
        self.below(index.to_string(), step)
    }

    fn below(&self, key: String, step: &str) -> Self {
        Self { path: [&self.path[..], &[key]].concat(), pointer: pointer_to(&self.pointer, step) }
    }
}

fn pointer_to(holder: &str, step: &str) -> String {
    format!("{holder}/{}", step.replace('~', "~0").replace('/', "~1"))
}

pub fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let fields = object.as_object()?;
    fields
        .get(name)
        .or_else(|| fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value))
}

pub fn spelling(fields: &Map<String, Value>, name: &str) -> Option<String> {
    fields.keys().find(|key| key.eq_ignore_ascii_case(name)).cloned()
}

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

/// The pointers of what holds the value at `pointer`, outermost first.
pub fn holders(pointer: &str) -> impl DoubleEndedIterator<Item = &str> {
    pointer.match_indices('/').map(|(end, _)| &pointer[..end]).filter(|holder| !holder.is_empty())
}

pub fn member<'a>(holder: &'a Value, step: &str) -> Option<&'a Value> {
    match holder {
        Value::Array(items) => items.get(lists::find(items, step)?),
        _ => field(holder, step),
    }
}

fn member_mut<'a>(holder: &'a mut Value, step: &str) -> Option<&'a mut Value> {
    match holder {
        Value::Array(items) => lists::find(items, step).map(|index| &mut items[index]),
        Value::Object(fields) => spelling(fields, step).and_then(|key| fields.get_mut(&key)),
        _ => None,
    }
}

pub fn at<'a>(document: &'a Value, pointer: &str) -> Option<&'a Value> {
    steps(pointer).try_fold(document, |value, step| member(value, &step))
}

pub fn at_mut<'a>(document: &'a mut Value, pointer: &str) -> Option<&'a mut Value> {
    steps(pointer).try_fold(document, |value, step| member_mut(value, &step))
}

/// The value at `pointer`, and the path to it as the document spells it.
pub fn locate<'a>(document: &'a Value, pointer: &str) -> Option<(Vec<String>, &'a Value)> {
    steps(pointer).try_fold((Vec::new(), document), |(mut path, holder), step| {
        path.push(match holder {
            Value::Array(items) => lists::find(items, &step)?.to_string(),
            _ => spelling(holder.as_object()?, &step)?,
        });
        Some((path, member(holder, &step)?))
    })
}

/// The outermost item on the way to `pointer` that `document` lacks. `model` tells which steps are items.
pub fn first_missing_item<'a>(pointer: &'a str, model: &Value, document: &Value) -> Option<&'a str> {
    holders(pointer).chain([pointer]).find(|item| {
        let (list, step) = item.rsplit_once('/').unwrap_or_default();
        step != "*" && at(model, list).is_some_and(Value::is_array) && at(document, item).is_none()
    })
}

pub fn remove(document: &mut Value, pointer: &str) {
    let (Some((holder, _)), Some(last)) = (pointer.rsplit_once('/'), steps(pointer).last()) else { return };
    match at_mut(document, holder) {
        Some(Value::Object(fields)) => drop(spelling(fields, &last).map(|key| fields.shift_remove(&key))),
        Some(Value::Array(items)) => drop(lists::find(items, &last).map(|index| items.remove(index))),
        _ => {}
    }
}

/// Makes the objects on the way, but no item of a list.
pub fn set(document: &mut Value, pointer: &str, value: Value) {
    let place = steps(pointer).try_fold(document, |holder, step| {
        if !holder.is_array() && field(holder, &step).is_none() {
            if !holder.is_object() {
                *holder = Map::new().into();
            }
            holder[&step] = Value::Null;
        }
        member_mut(holder, &step)
    });
    if let Some(place) = place {
        *place = value;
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
                    collect(member, pointer_to(&pointer, key), found);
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
        // Any other empty object, such as an assigned identity, says something by being there.
        (None, Value::Object(wanted)) => wanted.is_empty() && is_map(key),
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
            fold(shown, key) == fold(wanted, key)
        }
        _ => shown == Some(wanted),
    }
}

/// Whether `key` names tags or labels, which are cleared by sending none and then may not be shown.
pub fn is_map(key: &str) -> bool {
    ["tags", "labels"].iter().any(|end| key.to_lowercase().ends_with(end))
}

/// The same for each way that Azure spells the value of `key`.
pub fn fold(text: &str, key: &str) -> String {
    let is_region = key.to_ascii_lowercase().contains("location");
    text.to_lowercase().replace(|letter| is_region && letter == ' ', "")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
        assert!(satisfies(None, &json!({}), "/properties/nodeLabels"));
        assert!(!satisfies(None, &json!({}), "/properties/authOptions/apiKeyOnly"));
        assert!(!satisfies(None, &json!(false), "/properties/allowSharedKeyAccess"));
    }
}
