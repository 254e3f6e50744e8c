//! Places in a JSON document.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A JSON pointer in which the step `*` is any key or index, and a last step `**` is everything below.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Place(pub String);

impl Place {
    pub fn check(&self) -> Result<(), String> {
        if !self.0.starts_with('/') {
            return Err(format!("{:?} is not a JSON pointer; write it like /spec/items/*/name", self.0));
        }
        if self.0.contains("/**/") {
            return Err(format!("{:?} has steps after **, which must come last", self.0));
        }
        Ok(())
    }

    fn steps(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.0.split('/').skip(1).map(|step| match step.contains('~') {
            true => step.replace("~1", "/").replace("~0", "~").into(),
            false => step.into(),
        })
    }

    /// Whether this is the place of the value that `path` leads to.
    pub fn matches(&self, path: &[impl AsRef<str>]) -> bool {
        let mut path = path.iter();
        for step in self.steps() {
            if step == "**" {
                return true;
            }
            if !path.next().is_some_and(|key| step == "*" || step == key.as_ref()) {
                return false;
            }
        }
        path.next().is_none()
    }

    /// Whether every value at `other` is also at this place.
    pub fn covers(&self, other: &Self) -> bool {
        let open_ended = |place: &Self| place.0.ends_with("/**");
        let other_steps: Vec<_> = other.steps().filter(|step| step != "**").collect();
        (open_ended(self) || !open_ended(other)) && self.matches(&other_steps)
    }

    /// The values of `document` that are at this place.
    pub fn find<'a>(&self, document: &'a Value) -> Vec<&'a Value> {
        let mut found = vec![document];
        for step in self.steps() {
            found = match &*step {
                "*" => found.into_iter().flat_map(members).collect(),
                "**" => {
                    let mut next = 0;
                    while let Some(&value) = found.get(next) {
                        found.extend(members(value));
                        next += 1;
                    }
                    found
                }
                key => {
                    let index = key.parse::<usize>().ok().filter(|index| index.to_string() == key);
                    let member = |value: &'a Value| value.get(key).or_else(|| value.get(index?));
                    found.into_iter().filter_map(member).collect()
                }
            };
        }
        found
    }
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|object| object.values());
    fields.chain(value.as_array().into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn place(text: &str) -> Place {
        Place(text.to_owned())
    }

    #[test]
    fn wildcards_and_escapes_find_what_they_match() {
        let document = json!({"a/b": [{"name": "x"}, {"name": "y", "deep": {"name": "z"}}]});
        assert_eq!(place("/a~1b/*/name").find(&document), [&json!("x"), &json!("y")]);
        assert_eq!(place("/a~1b/1/deep/**").find(&document), [&json!({"name": "z"}), &json!("z")]);
        assert!(place("/a~1b/01").find(&document).is_empty() && place("/a~1b/+1").find(&document).is_empty());
        assert!(place("/a~1b/*/name").matches(&["a/b", "0", "name"]));
        assert!(!place("/a~1b/*/name").matches(&["a/b", "1", "deep", "name"]));
        assert!(!place("/a~1b/*").matches(&["a/b", "1", "name"]));
    }

    #[test]
    fn a_place_covers_only_narrower_ones() {
        assert!(place("/keys/*/name").covers(&place("/keys/0/name")));
        assert!(place("/keys/**").covers(&place("/keys/*/**")));
        assert!(!place("/keys/0/name").covers(&place("/keys/*/name")));
        assert!(!place("/keys/*").covers(&place("/keys/**")));
        assert!(!place("/keys/*/**").covers(&place("/keys/**")));
    }
}
