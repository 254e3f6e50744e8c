//! The `AzureClaim` kind.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::grants::is_false;

/// Everything is in the spec, because backups drop status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(group = "pintle.dev", version = "v1alpha1", kind = "AzureClaim")]
#[kube(doc = "The host's record of one Azure resource and the object that manages it.")]
#[kube(
    printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.claimant.kind"}"#,
    printcolumn = r#"{"name": "Namespace", "type": "string", "jsonPath": ".spec.claimant.namespace"}"#,
    printcolumn = r#"{"name": "Object", "type": "string", "jsonPath": ".spec.claimant.name"}"#,
    printcolumn = r#"{"name": "Origin", "type": "string", "jsonPath": ".spec.origin"}"#,
    printcolumn = r#"{"name": "Id", "type": "string", "jsonPath": ".spec.id", "priority": 1}"#
)]
#[serde(rename_all = "camelCase")]
pub struct AzureClaimSpec {
    /// The ARM id.
    pub id: String,
    pub claimant: Claimant,
    /// The AzureIdentity that the resource is reached through.
    #[serde(default)]
    pub identity: String,
    #[serde(default)]
    pub purpose: Purpose,
    /// The objects that may take the claim over, each as `kind.group/name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heirs: Vec<String>,
    #[serde(flatten)]
    pub record: Record,
}

/// The object that holds a claim. It has no UID, so that a restored object takes its claim back.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Claimant {
    pub group: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
    /// Set for a kind that the plugin does not define, since several plugins may serve one object of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
}

/// Only a Resource claim reserves its id. The others record what an object did to some resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Purpose {
    #[default]
    Resource,
    Update,
    Action,
}

/// What has been done in Azure so far. Every hash is keyed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(default)]
    pub api_version: String,
    #[serde(default)]
    pub origin: Origin,
    /// Azure has shown the resource at least once.
    #[serde(default, skip_serializing_if = "is_false")]
    pub confirmed: bool,
    /// Tells which key made the hashes.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub key_id: String,
    /// The hash of what was last asked for. Empty after a failure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub sent: String,
    /// For each field that was sent, the hash of what Azure then showed there; until confirmed, of what was sent.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub seen: BTreeMap<String, String>,
    /// The hash of a whole answer to a GET. A list that shows the same spares the next GET.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shown: String,
    /// Recognises the secret values that were sent, should Azure repeat one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<SecretPrint>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    /// The GUIDs and times that Azure gave the resource at its creation. Other ones mean another resource.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub birth: BTreeMap<String, String>,
    /// The first write has not yet succeeded, so create-only fields are still sent.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unfinished: bool,
    /// For each ignored or create-only field, the hash of its value in the spec.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub yielded: BTreeMap<String, String>,
    /// Empty values have been sent for the fields that left the spec.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cleared: bool,
    /// For an update that restores: the JSON that each field held before. Never a secret.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub earlier: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repairs: Option<Repairs>,
    /// When the resource was found in a state that is not final, with no operation of ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub waiting_since: Option<jiff::Timestamp>,
    /// The id of an equal role assignment that existed, and that is used in this one's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub twin: Option<String>,
}

/// Corrections of drift that have not held yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Repairs {
    pub paths: Vec<String>,
    pub count: u32,
    #[schemars(with = "String")]
    pub last: jiff::Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Origin {
    Created,
    #[default]
    Adopted,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct SecretPrint {
    pub hash: String,
    pub length: u32,
    /// A keyed rolling sum, which spares hashing most of a text.
    pub sum: u8,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Operation {
    pub verb: Verb,
    pub progress: Progress,
    #[schemars(with = "String")]
    pub started: jiff::Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monitor: Option<Monitor>,
    /// Whatever Azure shows after this write is taken for its own doing.
    #[serde(default, rename = "setsBaseline", skip_serializing_if = "is_false")]
    pub sets_baseline: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Verb {
    Write,
    Delete,
    Action,
}

/// Unknown is saved before a request leaves, and stays until Azure has answered it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Progress {
    Unknown,
    Accepted,
}

/// Where to ask about a long operation. It has at least one of the two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Monitor {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub async_operation: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
}

impl std::fmt::Display for Claimant {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(out, "{} {namespace}/{}", self.kind, self.name),
            None => write!(out, "{} {}", self.kind, self.name),
        }
    }
}
