//! The `AzureClaim` kind.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Everything is in the spec, because backups drop status.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(group = "pintle.dev", version = "v1alpha1", kind = "AzureClaim")]
#[kube(doc = "The host's record of one Azure resource and the object that manages it.")]
#[serde(rename_all = "camelCase")]
pub struct AzureClaimSpec {
    /// The ARM id.
    pub id: String,
    pub claimant: Claimant,
}

/// The object that holds a claim. It has no UID, so that a restored object takes its claim back.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Claimant {
    pub group: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}
