//! The `AzureIdentity` kind.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, CustomResource)]
#[kube(group = "pintle.dev", version = "v1alpha1", kind = "AzureIdentity", plural = "azureidentities")]
#[kube(doc = "An Azure principal, and the namespaces that may act as it.")]
#[serde(rename_all = "camelCase")]
pub struct AzureIdentitySpec {
    pub subscription_id: String,
    pub tenant_id: String,
    pub client_id: String,
    pub auth: Auth,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoints: Option<Endpoints>,
    /// The namespaces whose objects may use this identity. "*" is all, and empty is none.
    #[serde(default)]
    pub namespaces: Vec<String>,
    /// Whether cluster-scoped objects may use it.
    #[serde(default)]
    pub cluster_scoped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Auth {
    WorkloadIdentity {},
    ClientSecret(SecretKey),
}

/// One key of a Secret in the host's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKey {
    pub name: String,
    pub key: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Endpoints {
    pub resource_manager: String,
    pub authority: String,
    pub audience: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
}
