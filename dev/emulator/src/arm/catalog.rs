//! The schema of `types.yaml`, and the look-up of a type in it.

use std::{collections::BTreeMap, sync::LazyLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::id::Id;
use crate::message::Reply;

static MODELS: LazyLock<BTreeMap<String, Model>> =
    LazyLock::new(|| serde_saphyr::from_str(include_str!("types.yaml")).expect("types.yaml fits its schema"));

/// How one type behaves. Paths are JSON pointers, and bodies are templates (see `template.rs`).
/// In `dropped`, `unlisted`, `reordered` and `lower_cased`, a `*` stands for every item or field.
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
    /// The code of its 404, where the provider answers instead of ARM.
    pub not_found: Option<String>,
    /// The code of its 404 when its parent is missing, if not `ParentResourceNotFound`.
    pub no_parent: Option<String>,
    /// How the provider wraps its own errors.
    pub envelope: Envelope,
    pub create: Step,
    pub update: Step,
    /// `None` if it goes only with its parent.
    pub delete: Option<Step>,
    /// Its `provisioningState` at rest, if it has one.
    pub settled: Option<String>,
    pub etag: Option<EtagPlace>,
    /// Accepted, and never shown.
    pub dropped: Vec<String>,
    /// Shown by a GET, and left out of a list.
    pub unlisted: Vec<String>,
    /// A write that leaves one out keeps it, and an empty value clears it.
    pub kept: Vec<String>,
    /// Lists that are shown in descending order, whatever order was sent.
    pub reordered: Vec<String>,
    /// Ids that are shown in lower case.
    pub lower_cased: Vec<String>,
    /// Once all are set, a write changes all of them or none.
    pub together: Vec<String>,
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
    pub embeds: Vec<Embed>,
    pub forwards: Option<Forward>,
    /// The status and code that refuse a write to it or to a child while another of them is being written.
    pub one_at_a_time: Option<(u16, String)>,
    pub unique: Option<Unique>,
    /// Holds the id of a resource that must exist.
    pub needs: Option<String>,
    /// A type whose `needs` stops the deletion of this one.
    pub needed_by: Option<String>,
    /// The collection that keeps it after deletion, until it is recovered or purged.
    pub soft_delete: Option<String>,
    /// By name; `list*` and `*` catch the rest.
    pub actions: BTreeMap<String, Action>,
    /// The code that refuses an action during creation.
    pub not_provisioned: Option<String>,
}

/// Children that also appear as a list in their parent's `properties`, and can be written there.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Embed {
    pub list: String,
    /// The children's type segment.
    pub child: String,
    /// An item is the child's `properties` with its name, rather than its whole body.
    pub flat: bool,
    /// A child that the parent's PUT leaves out survives it.
    pub keeps_omitted: bool,
}

/// A list of `{name, value}` in a write that replaces the `properties` of a born child, and is never shown.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Forward {
    pub from: String,
    /// `type/name`.
    pub to: String,
}

/// No two under one parent agree in all of `fields`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unique {
    pub fields: Vec<String>,
    pub code: String,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Envelope {
    #[default]
    Standard,
    Bare,
    Capitalized,
}

impl Envelope {
    pub fn wrap(self, mut refusal: Reply) -> Reply {
        let error = &refusal.body["error"];
        refusal.body = match self {
            Self::Standard => return refusal,
            Self::Bare => error.clone(),
            Self::Capitalized => json!({"Code": error["code"], "Message": error["message"]}),
        };
        refusal
    }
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
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Step {
    pub status: u16,
    pub style: Style,
    /// The `provisioningState` meanwhile. Without one, a GET shows nothing of the write until it ends.
    pub state: Option<String>,
    /// The body, where it is not the resource.
    pub answer: Value,
    /// It carries a `Location` that is only the resource's own relative path.
    pub self_location: bool,
}

impl Default for Step {
    fn default() -> Self {
        Self { status: 200, style: Style::Sync, state: None, answer: Value::Null, self_location: false }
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
    /// The refusal is judged on each item of this list.
    pub each: Option<String>,
    pub set: Value,
    /// Like the type's `dropped`.
    pub drop: Vec<String>,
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
    /// Filled from the body, with what was sent, hidden fields included, under `/sent`.
    pub answer: Value,
    /// Merged into the resource.
    pub set: Value,
    /// The `provisioningState` while it runs.
    pub state: Option<String>,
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

/// Whether some type keeps its deleted resources in a collection of this name.
pub fn holds_deleted(collection: &str) -> bool {
    MODELS
        .values()
        .filter_map(|model| model.soft_delete.as_ref())
        .any(|name| name.eq_ignore_ascii_case(collection))
}

pub fn spell_type(kind: String) -> String {
    MODELS.keys().find(|known| known.eq_ignore_ascii_case(&kind)).cloned().unwrap_or(kind)
}

pub fn spell_namespace(namespace: &str) -> &str {
    let mut known = MODELS.keys().filter_map(|kind| Some(kind.split_once('/')?.0));
    known.find(|known| known.eq_ignore_ascii_case(namespace)).unwrap_or(namespace)
}
