//! From nothing to a Ready object, outside the checkout.

use pintle_e2e::Cluster;
use serde_json::json;

use crate::support::{Language, ROOT, TEXT, succeed};

pub async fn a_new_project_passes_its_test_and_turns_an_object_ready(language: Language) {
    let desk = tempfile::tempdir().unwrap();
    let project = desk.path().join("my projects/greeter");
    succeed(language.pintle().await.arg("new").arg(&project).args(["--lang", &language.name()])).await;
    for step in ["build", "test"] {
        let mut pintle = language.pintle().await;
        // Rust's dependencies are there already.
        pintle.env("CARGO_TARGET_DIR", format!("{ROOT}/plugins/target")).env("PINTLE_CACHE_DIR", desk.path());
        succeed(pintle.arg(step).current_dir(&project)).await;
    }
    let file = project.join("greeter.wasm");

    let cluster = Cluster::start().await;
    let image = format!("{}/greeter:0.1.0", cluster.registry());
    cluster.pintle(&["push", file.to_str().unwrap(), &image]).await.ok();
    cluster.pintle(&["install", &image, "--yes", "--timeout", "10m"]).await.ok();
    let metadata = json!({"name": "hello", "namespace": "default"});
    let object = json!({
        "apiVersion": "greeter.example.com/v1", "kind": "Greeter", "metadata": metadata, "spec": {"message": TEXT},
    });
    assert_eq!(cluster.make_ready(&object).await["status"]["length"], TEXT.len());
    let child = cluster.get(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})).await;
    assert_eq!(child.unwrap()["data"], json!({"message": TEXT}));
}
