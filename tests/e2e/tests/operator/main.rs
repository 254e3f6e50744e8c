//! What the host does for every plugin, against the real API server and controller manager.

mod children;
mod deletion;
mod dependencies;
mod dev;
mod existing_kinds;
mod lifecycle;
mod monitoring;
mod plan;
mod replay;
mod reporting;
mod sandbox;

use pintle_e2e::{Build, Cluster, object};
use serde_json::{Value, json};

const CHILD_VERBS: [&str; 6] = ["get", "list", "watch", "create", "patch", "delete"];

fn rule(group: &str, resources: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": CHILD_VERBS})
}

fn core_grants() -> Value {
    json!({"kubernetes": [rule("", &["configmaps", "secrets", "persistentvolumeclaims", "events"])]})
}

async fn with_probe() -> Cluster {
    let cluster = Cluster::start().await;
    cluster.install(&Build::of("probe"), core_grants()).await;
    cluster
}

fn apply(child: &Value) -> Value {
    json!({"do": "kube.apply", "object": child, "quiet": true})
}

fn get_config_map(name: &str) -> Value {
    json!({"do": "kube.get", "id": "read", "apiVersion": "v1", "kind": "ConfigMap", "name": name})
}

/// Leaves a line in the host's log for each run.
fn count_run() -> Value {
    json!({"do": "print", "text": "ran ${object/metadata/name}."})
}

fn runs(cluster: &Cluster, name: &str) -> usize {
    cluster.host().unwrap().log().matches(&format!("ran {name}.")).count()
}

fn luggage(name: &str, weight: impl Into<Value>) -> Value {
    let items = [json!({"name": "boots", "weightKg": weight.into()})];
    let spec = json!({"owner": "Zoë", "temperament": "Loyal", "capacityKg": 20, "items": items});
    object("examples.pintle.dev/v1", "Luggage", name, json!({"spec": spec}))
}

fn plugin(name: &str) -> Value {
    object("pintle.dev/v1alpha1", "Plugin", name, json!({}))
}

async fn event_reasons(cluster: &Cluster, name: &str) -> Vec<String> {
    let events = cluster.list("v1", "Event", "").await.into_iter();
    let about = events.filter(|event| event["involvedObject"]["name"] == name);
    about.map(|event| event["reason"].as_str().unwrap().to_owned()).collect()
}
