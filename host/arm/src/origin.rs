//! Whether a resource is the one that a creation in doubt made.
//!
//! A PUT that got no answer, or a server error, may have had no effect, and someone else may then take the id. So
//! until Azure has shown the resource, the record keeps a hash of each plain value that was sent.

use std::collections::BTreeMap;

use pintle_api::azure::{Origin, Progress, Record, Verb};
use serde_json::Value;

use crate::operation::State;
use crate::{HashKey, body};

/// For [`Record::seen`]. A list, and a field that Azure respells, tell nothing and get an empty hash.
pub(crate) fn marks(
    sent: &Value,
    is_respelled: impl Fn(&str) -> bool,
    key: &HashKey,
) -> BTreeMap<String, String> {
    let mark = |(pointer, value): (String, &Value)| {
        let telling = !value.is_array() && !value.is_object() && !is_respelled(&pointer);
        let hash = if telling { hash(value, key) } else { String::new() };
        (pointer, hash)
    };
    body::leaves(sent).into_iter().map(mark).collect()
}

/// Azure changes the case of names, and the spaces in those of regions.
fn hash(value: &Value, key: &HashKey) -> String {
    key.hash(&value.to_string().to_lowercase().replace(' ', "").into())
}

pub(crate) fn is_stranger(record: &Record, shown: &Value, key: &HashKey) -> bool {
    let mut operation = record.operation.iter();
    let in_doubt = operation.any(|write| write.verb == Verb::Write && write.progress == Progress::Unknown);
    let unfinished = matches!(State::of(shown), State::Running(_));
    let differs = |(pointer, mark): (&String, &String)| {
        !mark.is_empty() && body::at(shown, pointer).map_or(!unfinished, |value| hash(value, key) != *mark)
    };
    in_doubt && record.origin == Origin::Created && !record.confirmed && record.seen.iter().any(differs)
}
