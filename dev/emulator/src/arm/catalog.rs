//! The schema of `types.yaml`, and the look-up of a type in it.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::id::Id;

static MODELS: LazyLock<BTreeMap<String, Model>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("types.yaml")).expect("types.yaml fits its schema"));

/// How one type behaves. Paths are JSON pointers, and bodies are templates (see `template.rs`).
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Model {
    /// The date of its oldest API version.
    pub since: String,
    pub location: LocationRule,
    /// It answers `West US 2` to `westus2`.
    pub display_location: bool,
    /// The code that refuses a name in use anywhere else.
    pub name_taken: Option<String>,
    pub create: Step,
    pub update: Step,
    /// `None` if it goes only with its parent.
    pub delete: Option<Step>,
    /// Its `provisioningState` at rest, if it has one.
    pub settled: Option<String>,
    pub etag: Option<EtagPlace>,
    /// Accepted, and never shown.
    pub dropped: Vec<String>,
    /// Cannot change once set.
    pub immutable: Vec<String>,
    /// The values that a field takes, as Azure spells them.
    pub enums: BTreeMap<String, Vec<String>>,
    /// Added where the request is silent.
    pub defaults: Value,
    /// Applied in order, over the request and the defaults.
    pub rules: Vec<Rule>,
    pub regions: Option<Regions>,
    /// Children that are born with it, as `type/name`.
    pub children: Vec<String>,
    /// By name; `list*` and `*` catch the rest.
    pub actions: BTreeMap<String, Action>,
    /// The code that refuses an action during creation.
    pub not_provisioned: Option<String>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum LocationRule {
    #[default]
    Optional,
    Required,
    /// Accepted and dropped.
    Ignored,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum EtagPlace {
    Header,
    Body,
    Both,
}

/// The first answer to a write, and how its operation is followed.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub status: u16,
    pub style: Style,
    /// The `provisioningState` meanwhile. Without one, a GET shows nothing of the write until it ends.
    pub state: Option<String>,
    /// The body, where it is not the resource.
    pub answer: Value,
}

impl Default for Step {
    fn default() -> Self {
        Self { status: 200, style: Style::Sync, state: None, answer: Value::Null }
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub enum Style {
    Sync,
    Async,
    Location,
    AsyncAndLocation,
    Body,
}

/// Holds when every `when` pattern matches and no `unless` pattern does. A missing field is empty text.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Rule {
    when: BTreeMap<String, Pattern>,
    unless: BTreeMap<String, Pattern>,
    /// The refusal is for a resource that does not exist yet.
    pub on_create: bool,
    /// The code and the message of a 400.
    pub refuse: Option<(String, String)>,
    pub set: Value,
}

impl Rule {
    pub fn holds(&self, body: &Value) -> bool {
        let matches = |(path, pattern): (&String, &Pattern)| pattern.0.is_match(&text(body.pointer(path)));
        self.when.iter().all(matches) && !self.unless.iter().any(matches)
    }
}

pub fn text(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null) => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// A regex that must match the whole text.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&format!("^(?s:{pattern})$")).map(Self)
    }
}

/// A list of `{locationName}` under `properties` that Azure spells out into several.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Regions {
    pub from: String,
    pub lists: BTreeMap<String, RegionList>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionList {
    pub first: Option<usize>,
    pub item: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    pub answer: Value,
    /// It is a long operation, followed through `Location`.
    pub long: bool,
    pub rotates: Option<Rotation>,
}

/// The request names, in `field`, which of `keys` to replace.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    pub field: String,
    pub keys: Vec<String>,
}

impl Model {
    pub fn action(&self, name: &str) -> Option<&Action> {
        let exact = self.actions.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        let listing = || self.actions.get("list*").filter(|_| name.starts_with("list"));
        exact.map(|(_, action)| action).or_else(listing).or_else(|| self.actions.get("*"))
    }
}

pub fn model(id: &Id) -> &'static Model {
    let prefixes = id.kind.rmatch_indices('/').map(|(slash, _)| format!("{}/*", &id.kind[..slash]));
    let mut names = std::iter::once(id.kind.clone()).chain(prefixes);
    let found = names.find_map(|name| MODELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)));
    found.map_or_else(|| &MODELS[if id.is_top_level() { "top-level" } else { "nested" }], |(_, model)| model)
}

pub fn spell_type(kind: String) -> String {
    MODELS.keys().find(|known| known.eq_ignore_ascii_case(&kind)).cloned().unwrap_or(kind)
}

pub fn spell_namespace(namespace: &str) -> &str {
    let mut known = MODELS.keys().filter_map(|kind| Some(kind.split_once('/')?.0));
    known.find(|known| known.eq_ignore_ascii_case(namespace)).unwrap_or(namespace)
}
