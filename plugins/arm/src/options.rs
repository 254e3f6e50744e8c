//! The options of the host's calls. A spec has them under the host's own names.

use pintle_sdk::serde_json::{Map, from_value};
use pintle_sdk::{Context, Result, Value, arm_id};
use serde::Deserialize;

pub type Options = Map<String, Value>;

pub const READ: [&str; 2] = ["headers", "query"];
const WRITE: [&str; 12] = [
    "createOnly",
    "headers",
    "ignore",
    "listKeys",
    "locks",
    "query",
    "readAction",
    "readOnly",
    "readyStates",
    "sharedLists",
    "shownAt",
    "writeOnly",
];
const DELETE: [&str; 4] = ["bornWithParent", "headers", "locks", "query"];

pub fn pick(from: &Value, keys: &[&str]) -> Options {
    keys.iter().filter_map(|&key| Some((key.to_owned(), from.get(key)?.clone()))).collect()
}

/// A later option replaces an earlier one, except that maps are joined.
fn overlay(all: impl Iterator<Item = (String, Value)>) -> Options {
    let mut options = Options::new();
    for (key, value) in all {
        match (options.entry(key).or_insert(Value::Null), value) {
            (Value::Object(old), Value::Object(new)) => old.extend(new),
            (old, new) => *old = new,
        }
    }
    options
}

/// The manifest's defaults for the types that would lose data without them.
pub struct Types(Vec<Known>);

#[derive(Deserialize)]
struct Known {
    types: Vec<String>,
    /// Only resources with these names. By default, any.
    names: Option<Vec<String>>,
    /// Shaped like a spec.
    defaults: Value,
}

impl Types {
    pub fn new(context: Context) -> Result<Self> {
        Ok(Self(from_value::<Option<_>>(context.data)?.unwrap_or_default()))
    }

    /// The defaults for `id`, and then `spec`, which overrides them.
    fn layers<'a>(&'a self, id: &'a str, spec: &'a Value) -> impl Iterator<Item = &'a Value> {
        let name = id.rsplit('/').next().unwrap_or_default();
        let fits = move |known: &&Known| {
            known.types.iter().any(|listed| arm_id::has_type(id, listed))
                && known
                    .names
                    .as_ref()
                    .is_none_or(|names| names.iter().any(|listed| arm_id::same(listed, name)))
        };
        self.0.iter().filter(fits).map(|known| &known.defaults).chain([spec])
    }

    pub fn for_update(&self, id: &str, spec: &Value) -> Options {
        overlay(self.layers(id, spec).flat_map(|layer| pick(layer, &WRITE)))
    }

    pub fn for_ensure(&self, id: &str, spec: &Value) -> Options {
        let born = self.layers(id, spec).flat_map(|layer| pick(layer, &["bornWithParent"]));
        self.for_update(id, spec).into_iter().chain(born).collect()
    }

    pub fn for_delete(&self, id: &str, spec: &Value) -> Options {
        let of_layer = |layer: &Value| {
            pick(layer, &DELETE).into_iter().chain(layer["deletion"].as_object().cloned().unwrap_or_default())
        };
        overlay(self.layers(id, spec).flat_map(of_layer))
    }
}

#[cfg(test)]
mod tests {
    use pintle_sdk::json;

    use super::*;

    #[test]
    fn a_spec_overrides_the_defaults_of_its_type_key_by_key() {
        let defaults = json!({"readAction": "list", "deletion": {"contents": ["a"], "bornWith": ["a/b"]}});
        let types = Types(
            from_value(json!([{"types": ["A.B/c"], "names": ["known"], "defaults": defaults}])).unwrap(),
        );
        let spec =
            json!({"body": {}, "query": {"q": "1"}, "deletion": {"contents": [], "query": {"force": "1"}}});
        let id = "/providers/a.b/C/KNOWN";
        assert_eq!(json!(types.for_ensure(id, &spec)), json!({"readAction": "list", "query": {"q": "1"}}));
        let deletion = json!({"contents": [], "bornWith": ["a/b"], "query": {"force": "1", "q": "1"}});
        assert_eq!(json!(types.for_delete(id, &spec)), deletion);
        assert!(types.for_ensure("/providers/A.B/c/other", &json!({})).is_empty());
    }
}
