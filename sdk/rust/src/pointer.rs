//! JSON pointers in which the step `KEY=VALUE` picks the item of a list that has this text at that key.

use crate::{Value, json};

fn steps(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
}

fn position(items: &[Value], step: &str) -> Option<usize> {
    match step.split_once('=') {
        Some((key, wanted)) => items.iter().position(|item| item[key] == wanted),
        None => step.parse().ok().filter(|index| *index < items.len()),
    }
}

/// The value at `pointer`, unless it is absent or null. The step `*` gives a list of what the rest of the
/// pointer finds in each item of a list.
pub fn pick(document: &Value, pointer: &str) -> Option<Value> {
    fn follow(value: &Value, steps: &[String]) -> Option<Value> {
        match (steps.split_first(), value) {
            (_, Value::Null) => None,
            (None, _) => Some(value.clone()),
            (Some((step, rest)), Value::Array(items)) if step == "*" => {
                Some(items.iter().filter_map(|item| follow(item, rest)).collect())
            }
            (Some((step, rest)), Value::Array(items)) => follow(&items[position(items, step)?], rest),
            (Some((step, rest)), _) => follow(value.get(step)?, rest),
        }
    }
    follow(document, &steps(pointer).collect::<Vec<_>>())
}

/// The place at `pointer`, with missing fields made on the way. None if that leads through a scalar, or to an
/// item that no list has.
pub fn make<'a>(document: &'a mut Value, pointer: &str) -> Option<&'a mut Value> {
    steps(pointer).try_fold(document, |value, step| {
        if value.is_null() && !step.contains('=') && step.parse::<usize>().is_err() {
            *value = json!({});
        }
        match value {
            Value::Object(fields) => Some(fields.entry(step).or_insert(Value::Null)),
            Value::Array(items) => position(items, &step).map(|index| &mut items[index]),
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_picked_by_index_by_key_or_all() {
        let document =
            json!({"a/b": [{"name": "x", "n": 1}, {"name": "y", "n": 2}, {}], "k=v": 3, "none": null});
        assert_eq!(pick(&document, "/a~1b/1/n"), Some(json!(2)));
        assert_eq!(pick(&document, "/a~1b/name=x/n"), Some(json!(1)));
        assert_eq!(pick(&document, "/a~1b/*/name"), Some(json!(["x", "y"])));
        assert_eq!(pick(&document, "/k=v"), Some(json!(3)));
        for absent in ["/a~1b/3", "/a~1b/name=z", "/none", "/k=v/deeper"] {
            assert_eq!(pick(&document, absent), None, "{absent}");
        }
    }

    #[test]
    fn fields_are_made_and_items_are_not() {
        let mut document = json!({"list": [{"name": "x"}], "text": "t"});
        *make(&mut document, "/list/name=x/a/b").unwrap() = json!(1);
        assert_eq!(document["list"], json!([{"name": "x", "a": {"b": 1}}]));
        for pointer in ["/list/1", "/list/name=y/a", "/text/a", "/absent/0", "/absent/name=x"] {
            assert_eq!(make(&mut document, pointer), None, "{pointer}");
        }
    }
}
