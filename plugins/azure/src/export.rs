//! `operatorSpec.secrets`: keys and endpoints of the resource, written to Secrets.

use std::collections::BTreeMap;

use pintle_sdk::{Error, Result, Value, azure, json, pointer, secrets};
use serde::Deserialize;

use crate::kind::Kind;

#[derive(Deserialize)]
struct Destination {
    name: String,
    key: String,
}

pub fn write(kind: &Kind, id: &str, spec: &Value, resource: &Value) -> Result<()> {
    let wanted = Option::<BTreeMap<String, Destination>>::deserialize(&spec["operatorSpec"]["secrets"])?;
    let mut answers: BTreeMap<&str, Value> = BTreeMap::new();
    let mut data: BTreeMap<String, BTreeMap<String, Value>> = BTreeMap::new();
    for (name, Destination { name: secret, key }) in wanted.into_iter().flatten() {
        let refuse =
            |why: &str| Error::invalid("InvalidExport", format!("operatorSpec.secrets.{name} {why}"));
        let export = kind.exports.get(&name).ok_or_else(|| refuse("is unknown; remove it"))?;
        if let Some(action) = export.action.as_deref().filter(|action| !answers.contains_key(action)) {
            answers.insert(action, azure::action(id, &kind.api_version, action, None, &())?);
        }
        let source = export.action.as_deref().map_or(resource, |action| &answers[action]);
        let value = pointer::pick(source, &export.at)
            .ok_or_else(|| refuse("has no value in this resource; remove it"))?;
        if data.entry(secret).or_default().insert(key, value).is_some() {
            return Err(refuse("goes to the same key as another; give each its own"));
        }
    }
    data.iter()
        .try_for_each(|(name, data)| secrets::write(&json!({"metadata": {"name": name}, "stringData": data})))
}
