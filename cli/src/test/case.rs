//! A case, as its file has it: one step in each YAML document.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use pintle_api::Grants;
use pintle_api::call::ObjectRef;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::expect::Expect;
use crate::files;

pub type Fields = Map<String, Value>;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The object to run, from this step on.
    pub object: Option<Fields>,
    /// A merge patch for it.
    pub change: Option<Fields>,
    #[serde(default)]
    pub delete: bool,
    #[serde(default)]
    pub exists: Vec<Fields>,
    #[serde(default)]
    pub gone: Vec<ObjectRef>,
    #[serde(default)]
    pub azure: Azure,
    #[serde(default)]
    pub http: Vec<HttpAnswer>,
    /// These three are the `Plugin`'s, from this step on.
    pub config: Option<Fields>,
    pub grants: Option<Grants>,
    pub limits: Option<BTreeMap<Limit, Value>>,
    pub expect: Option<Expect>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limit {
    Memory,
    Cpu,
    Timeout,
    Calls,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Azure {
    pub exists: Vec<AzureResource>,
    pub gone: Vec<String>,
    /// The emulator's faults.
    pub answers: Vec<Fields>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct AzureResource {
    pub id: String,
    pub api_version: String,
    pub body: Fields,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpAnswer {
    pub method: Option<String>,
    pub url: String,
    pub status: Option<u16>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Text is sent as it is, and anything else as JSON.
    pub body: Option<Value>,
}

pub fn read(path: &Path) -> Result<Vec<Step>> {
    let steps: Vec<Step> = files::documents(path)?;
    let has_object = steps.first().is_some_and(|step| step.object.is_some());
    ensure!(has_object, "{}: the first step needs an `object` to run", path.display());
    Ok(steps)
}
