//! The Azure back end and plugins, against the real API server and the emulator.

mod calls;
mod deletion;
mod identities;
mod kinds;
mod passes;
mod recovery;
mod searches;
mod secrets;
mod tenants;
mod traffic;

use pintle_e2e::{Build, Cluster, object};
use pintle_emulator::SUBSCRIPTION_ID;
use serde_json::{Value, json};

const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
const VERSION: &str = "2021-11-01";

async fn install(cluster: &Cluster, names: &[&str]) {
    for name in names {
        cluster.install(&Build::of(&format!("azure-{name}")), json!({})).await;
    }
}

async fn with_plugins(names: &[&str]) -> Cluster {
    let cluster = Cluster::start().await;
    install(&cluster, names).await;
    cluster
}

/// The test plugin, with every Azure right, and leave to put secrets anywhere in a SQL server.
async fn install_probe(cluster: &Cluster) {
    let places = json!([{"type": "Microsoft.Sql/servers", "at": ["/properties/administratorLoginPassword", "/tags/*"]}]);
    let mut probe = Build::of("probe").with(json!({"cleanup": true, "azureSecrets": places}));
    probe.manifest["kinds"][0]["secretRefs"] = json!(["/spec/steps/*/name"]);
    let secrets = json!({"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch"]});
    cluster.install(&probe, json!({"azure": [{"actions": ["*"]}], "kubernetes": [secrets]})).await;
}

/// A step of the test plugin, whose error is recorded.
fn call(name: &str, id: &str, more: Value) -> Value {
    let mut step = json!({"do": format!("azure.{name}"), "resource": id, "collection": id, "apiVersion": VERSION, "carryOn": true});
    step.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    step
}

/// A step of the test plugin, whose error ends the run.
fn ensure(id: &str, body: Value) -> Value {
    call("ensure", id, json!({"body": body, "carryOn": false}))
}

fn storage_id(group: &str, name: &str) -> String {
    format!("{}/providers/Microsoft.Storage/storageAccounts/{name}", group_id(group))
}

fn group_id(name: &str) -> String {
    format!("/subscriptions/{SUBSCRIPTION_ID}/resourceGroups/{name}")
}

fn group(name: &str) -> Value {
    object(
        "resources.azure.com/v1api20200601",
        "ResourceGroup",
        name,
        json!({"spec": {"location": "westus"}}),
    )
}

fn account(name: &str, owner: Value) -> Value {
    let spec =
        json!({"owner": owner, "location": "westus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"}});
    object("storage.azure.com/v1api20210401", "StorageAccount", name, json!({"spec": spec}))
}

fn server(name: &str, owner: &str) -> Value {
    let password = json!({"name": "admin", "key": "password"});
    let spec = json!({"owner": {"name": owner}, "location": "westus", "administratorLogin": "boss", "administratorLoginPassword": password});
    object("sql.azure.com/v1api20211101", "Server", name, json!({"spec": spec}))
}

fn identity(name: &str) -> Value {
    object("pintle.dev/v1alpha1", "AzureIdentity", name, json!({}))
}

async fn claims(cluster: &Cluster) -> Vec<Value> {
    cluster.list("pintle.dev/v1alpha1", "AzureClaim", "").await
}

fn sent(cluster: &Cluster, method: &str) -> Vec<Value> {
    cluster.emulator().requests().into_iter().filter(|request| request["method"] == method).collect()
}

/// The requests whose path contains `part`.
fn calls(cluster: &Cluster, method: &str, part: &str) -> Vec<Value> {
    sent(cluster, method)
        .into_iter()
        .filter(|request| request["path"].as_str().unwrap().contains(part))
        .collect()
}

async fn claim_on(cluster: &Cluster, id: &str) -> Option<Value> {
    claims(cluster)
        .await
        .into_iter()
        .find(|claim| claim["spec"]["id"] == id && claim["spec"]["purpose"] == "Resource")
}

async fn remove(cluster: &Cluster, object: &Value) {
    cluster.delete(object).await;
    cluster.until_gone(object).await;
}
