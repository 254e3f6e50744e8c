use pintle_e2e::{Build, Cluster, config_map, eventually, object, secret, settle};
use serde_json::{Value, json};

use crate::{apply, core_grants, event_reasons};

const PREFIX: &str = "replicator.pintle.dev";

fn namespace(name: &str, accepts: &str) -> Value {
    object(
        "v1",
        "Namespace",
        name,
        json!({"metadata": {"annotations": {format!("{PREFIX}/accept-from"): accepts}}}),
    )
}

#[tokio::test]
async fn the_replicator_keeps_copies_in_step_and_takes_them_back() {
    let cluster = Cluster::start().await;
    cluster.install(&Build::of("secret-replicator"), json!({})).await;
    cluster.apply_all([namespace("a", "default"), namespace("b", "default"), namespace("closed", "a")]).await;
    let mut source = secret("token", json!({"key": "marker-one"}));
    source["metadata"]["labels"] = json!({format!("{PREFIX}/replicate"): "true"});
    source["metadata"]["annotations"] = json!({format!("{PREFIX}/to"): "a,b,closed,later"});
    let file = cluster.dir().join("source.json");
    std::fs::write(&file, source.to_string()).unwrap();
    // A client-side apply repeats the values in an annotation.
    cluster.kubectl(&["apply", "-f", file.to_str().unwrap()]).await.ok();

    let copy = |namespace: &str| secret(&format!("{namespace}/token"), json!({}));
    let has = async |namespace: &str, value: &str| {
        cluster.until(&copy(namespace), value, |copy| copy["data"]["key"] == value).await
    };
    assert!(!has("a", "bWFya2VyLW9uZQ==").await.to_string().contains("marker"));
    cluster.apply(&namespace("later", "default")).await;
    has("later", "bWFya2VyLW9uZQ==").await;
    cluster.patch(&source, json!({"data": {"key": "dHdv"}})).await;
    has("b", "dHdv").await;
    cluster.patch(&copy("b"), json!({"data": {"key": "b3RoZXI="}})).await;
    has("b", "dHdv").await;
    cluster.delete(&copy("a")).await;
    has("a", "dHdv").await;
    assert_eq!(cluster.get(&copy("closed")).await, None);

    cluster.annotate(&source, &format!("{PREFIX}/to"), "a").await;
    cluster.until_gone(&copy("b")).await;
    cluster.patch(&source, json!({"metadata": {"labels": {format!("{PREFIX}/replicate"): null}}})).await;
    let freed =
        cluster.until(&source, "no finalizer", |source| source["metadata"]["finalizers"].is_null()).await;
    assert_eq!((cluster.get(&copy("a")).await, &freed["metadata"]["labels"]), (None, &Value::Null));

    cluster.patch(&source, json!({"metadata": {"labels": source["metadata"]["labels"]}})).await;
    has("a", "dHdv").await;
    cluster.delete(&source).await;
    cluster.until_gone(&source).await;
    assert_eq!(cluster.get(&copy("a")).await, None);
    assert!(!cluster.host().unwrap().log().contains("marker"));
}

#[tokio::test]
async fn an_existing_kind_is_selected_gets_no_status_and_tells_trouble_in_events() {
    let cluster = Cluster::start().await;
    let existing =
        json!({"apiVersion": "v1", "kind": "Service", "resource": "services", "selector": "notes=yes"});
    let build = Build::of("probe").with(json!({"kinds": [{"existing": existing}]}));
    let fail = json!({"do": "fail", "kind": "invalid", "reason": "Unwell", "unlessEmpty": "object/metadata/labels/sick"});
    let config = cluster.dir().join("config.json");
    let child = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "${object/metadata/name}-notes"}});
    let steps = json!([apply(&child), fail]);
    std::fs::write(&config, json!({"steps": steps}).to_string()).unwrap();
    cluster.try_install(&build, core_grants(), &["--config", config.to_str().unwrap()]).await.ok();

    let service = |name, notes| {
        object(
            "v1",
            "Service",
            name,
            json!({"metadata": {"labels": {"notes": notes}}, "spec": {"clusterIP": "None"}}),
        )
    };
    let (chosen, notes) = (service("chosen", "yes"), config_map("chosen-notes", json!({})));
    cluster.apply_all([service("ignored", "no"), chosen.clone()]).await;
    cluster
        .until(&notes, "a child", |child| child["metadata"]["ownerReferences"][0]["kind"] == "Service")
        .await;
    cluster.patch(&chosen, json!({"metadata": {"labels": {"sick": "yes"}}})).await;
    let warned = async || {
        Some(event_reasons(&cluster, "chosen").await).filter(|all| all == &["Unwell"]).ok_or_else(String::new)
    };
    eventually("a warning", warned).await;
    settle().await;
    let writes = cluster.host_writes();
    assert!(
        !writes.iter().any(|write| write.contains("services/status") || write.contains("ignored")),
        "{writes:?}"
    );
    assert_eq!(cluster.get(&chosen).await.unwrap()["metadata"]["finalizers"], Value::Null);

    cluster.apply(&service("chosen", "no")).await;
    cluster.until_gone(&notes).await;
    cluster.until(&chosen, "no mark", |service| service["metadata"]["annotations"].is_null()).await;
}
