//! Puts into a new cluster what installing Pintle and setting up an identity would.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use k8s_openapi::api::authentication::v1::TokenRequest;
use k8s_openapi::api::core::v1::ServiceAccount;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams, PostParams};
use kube::{Api, Client, ResourceExt};
use pintle_emulator::{Credential, Emulator, SUBSCRIPTION_ID, TENANT_ID};
use serde_json::{Value, json};

use crate::control_plane::{ControlPlane, ISSUER};
use crate::credentials::{VERIFYING_KEY, random_secret};
use crate::process::wait_for;
use crate::{CLIENT_ID, CLIENT_SECRET_KEY, CLIENT_SECRET_NAME, HOST_USER, NAMESPACE, WORKLOAD_CLIENT_ID};

const TOKEN_SECONDS: i64 = 365 * 24 * 60 * 60;

/// Applies the host's namespace, CRDs, account and roles, and waits until the CRDs are served.
pub async fn host_objects(control_plane: &ControlPlane) -> Result<()> {
    let client = &control_plane.client;
    let objects = pintle_api::rbac::host_objects(NAMESPACE);
    for object in &objects {
        apply(client, object).await?;
    }
    let api_server = control_plane.api_server();
    let needs = [&*api_server];
    let crds = objects.iter().filter(|object| object["kind"] == "CustomResourceDefinition");
    try_join_all(crds.map(|crd| wait_for("the host's CRDs", &needs, || discoverable(client, crd)))).await?;
    Ok(())
}

async fn discoverable(client: &Client, crd: &Value) -> Result<()> {
    let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let version = format!("{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
    let served = client.list_api_group_resources(&version).await?.resources;
    let plural = text("/spec/names/plural");
    ensure!(served.iter().any(|resource| resource.name == plural), "{plural} are not served");
    Ok(())
}

/// Registers both clients with the emulator and creates the `default` AzureIdentity.
pub async fn azure_identity(client: &Client, emulator: &Emulator, dir: &Path) -> Result<()> {
    emulator.set_client(
        WORKLOAD_CLIENT_ID,
        Credential::Federated {
            issuer: ISSUER.to_owned(),
            subject: HOST_USER.to_owned(),
            public_key_pem: fs::read_to_string(dir.join(VERIFYING_KEY))?,
        },
    );
    for object in default_identity(emulator) {
        apply(client, &object).await?;
    }
    Ok(())
}

/// Registers a client with the emulator. Returns its Secret, and the `default` AzureIdentity that signs in with it.
pub fn default_identity(emulator: &Emulator) -> [Value; 2] {
    let client_secret = random_secret();
    emulator.set_client(CLIENT_ID, Credential::Secret(client_secret.clone()));
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": CLIENT_SECRET_NAME, "namespace": NAMESPACE},
        "stringData": {CLIENT_SECRET_KEY: client_secret},
    });
    let identity = json!({
        "apiVersion": "pintle.dev/v1alpha1",
        "kind": "AzureIdentity",
        "metadata": {"name": "default"},
        "spec": {
            "subscriptionId": SUBSCRIPTION_ID,
            "tenantId": TENANT_ID,
            "clientId": CLIENT_ID,
            "auth": {"clientSecret": {"name": CLIENT_SECRET_NAME, "key": CLIENT_SECRET_KEY}},
            "endpoints": azure_endpoints(emulator),
            "namespaces": ["*"],
            "clusterScoped": true,
        },
    });
    [secret, identity]
}

pub fn azure_endpoints(emulator: &Emulator) -> Value {
    let url = emulator.url();
    json!({"resourceManager": url, "authority": url, "audience": url, "caBundle": emulator.ca_pem()})
}

/// A token of the host's ServiceAccount. With no `audiences`, it is for the API server.
pub async fn host_token(client: &Client, audiences: &[&str]) -> Result<String> {
    let request = json!({"spec": {"audiences": audiences, "expirationSeconds": TOKEN_SECONDS}});
    let request: TokenRequest = serde_json::from_value(request)?;
    let accounts = Api::<ServiceAccount>::namespaced(client.clone(), NAMESPACE);
    let answer = accounts.create_token_request("pintle", &PostParams::default(), &request).await?;
    let answer = serde_json::to_value(answer)?;
    Ok(answer["status"]["token"].as_str().context("the API server issued no token")?.to_owned())
}

async fn apply(client: &Client, object: &Value) -> Result<()> {
    let object: DynamicObject = serde_json::from_value(object.clone())?;
    let kind = GroupVersionKind::try_from(object.types.as_ref().context("an object has no kind")?)?;
    let resource = ApiResource::from_gvk(&kind);
    let api: Api<DynamicObject> = match object.namespace() {
        Some(namespace) => Api::namespaced_with(client.clone(), &namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    };
    let name = object.name_any();
    api.patch(&name, &PatchParams::apply("pintle-stack"), &Patch::Apply(&object))
        .await
        .with_context(|| format!("cannot apply {} {name}", kind.kind))?;
    Ok(())
}
