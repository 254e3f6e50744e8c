//! Killed hosts, restored clusters and removed CRDs.

use pintle_e2e::{Cluster, eventually, host_options, probe, secret, settle};
use pintle_stack::{CLIENT_SECRET_NAME, NAMESPACE};
use serde_json::{Value, json};

use crate::{
    account, call, calls, claim_on, claims, group, identity, install, install_probe, remove, sent, server,
    storage_id, with_plugins,
};

async fn until_calls(cluster: &Cluster, method: &str, part: &str, count: usize) {
    eventually(part, async || calls(cluster, method, part).get(count - 1).map(drop).ok_or(String::new()))
        .await;
}

#[tokio::test]
async fn a_host_killed_amid_creates_updates_and_deletes_loses_track_of_nothing() {
    let cluster = with_plugins(&["resources", "storage"]).await;
    let namespace = cluster.create_namespace("leaving").await;
    cluster.make_ready(&group("shop")).await;
    let of = |name: &str| account(name, json!({"name": "shop"}));
    let existing = [of("updated"), of("unupdated"), of("deleted"), of("undeleted"), group("leaving/leaving")];
    cluster.apply_all(existing.clone()).await;
    for object in &existing {
        cluster.until_ready(object).await;
    }

    // No answer comes to any of these. Those with a status are not carried out either.
    let held = [
        ("PUT", "/created", None, 1),
        ("PUT", "/uncreated", Some(500), 1),
        ("PUT", "/regretted", None, 1),
        ("PUT", "/updated", None, 2),
        ("PUT", "/unupdated", Some(500), 2),
        ("DELETE", "/deleted", None, 1),
        ("DELETE", "/undeleted", Some(500), 1),
        ("DELETE", "/leaving", Some(500), 1),
    ];
    for (method, path, status, _) in held {
        cluster
            .emulator()
            .add_fault(json!({"method": method, "path": path, "status": status, "answer": "hold"}))
            .unwrap();
    }
    cluster.delete(&namespace).await;
    until_calls(&cluster, "DELETE", "/leaving", 1).await;
    cluster.apply_all(["created", "uncreated", "regretted"].map(of)).await;
    for (update, delete) in [("updated", "deleted"), ("unupdated", "undeleted")] {
        cluster.patch(&of(update), json!({"spec": {"tags": {"new": "yes"}}})).await;
        cluster.delete(&of(delete)).await;
    }
    for (method, path, _, count) in held {
        until_calls(&cluster, method, path, count).await;
    }
    cluster.host().unwrap().kill();
    cluster.emulator().clear_faults();
    cluster.delete(&of("regretted")).await;
    let _host = cluster.start_host(host_options()).unwrap();

    for gone in [of("regretted"), of("deleted"), of("undeleted"), namespace] {
        cluster.until_gone(&gone).await;
    }
    for name in ["created", "uncreated", "updated", "unupdated"] {
        let stored = cluster.until_ready(&of(name)).await;
        let id = storage_id("shop", name);
        assert_eq!(claim_on(&cluster, &id).await.unwrap()["spec"]["origin"], "Created");
        assert_eq!(
            cluster.emulator().resources()[&id.to_lowercase()]["tags"]["new"],
            stored["spec"]["tags"]["new"]
        );
    }
    assert_eq!((cluster.emulator().resources().len(), claims(&cluster).await.len()), (5, 5));
}

/// As a backup tool would restore it.
fn restored(object: &Value) -> Value {
    let mut object = object.clone();
    object.as_object_mut().unwrap().remove("status");
    let kept = ["name", "namespace", "labels", "annotations", "finalizers"];
    object["metadata"].as_object_mut().unwrap().retain(|key, _| kept.contains(&key.as_str()));
    object
}

#[tokio::test]
async fn a_restore_writes_nothing_a_lost_key_costs_one_write_and_a_removed_crd_deletes_nothing() {
    let plugins = ["resources", "storage", "sql"];
    let (old, new) = tokio::join!(with_plugins(&plugins), Cluster::start());
    tokio::join!(install_probe(&old), install(&new, &plugins));
    install_probe(&new).await;
    let mut files = account("files", json!({"name": "shop"}));
    files["spec"]["operatorSpec"] = json!({"secrets": {"key1": {"name": "keys", "key": "key"}}});
    let rotate = json!({"action": "regenerateKey", "body": {"keyName": "key2"}, "carryOn": false});
    let rotator = probe("rotator", json!([call("action", &storage_id("shop", "files"), rotate)]));
    let objects = [group("shop"), files, server("sql", "shop"), rotator];
    let password = secret("admin", json!({"password": "hunter22"}));
    old.apply(&password).await;
    for object in &objects {
        old.make_ready(object).await;
    }
    old.host().unwrap().terminate().await.unwrap();

    // The identity names the old emulator, which so stays the Azure of both clusters.
    let in_host = |name: &str| secret(&format!("{NAMESPACE}/{name}"), json!({}));
    let key = in_host("pintle-claim-key");
    let others =
        [identity("default"), in_host(CLIENT_SECRET_NAME), key.clone(), password, secret("keys", json!({}))];
    for other in &others {
        new.apply(&restored(&old.get(other).await.unwrap())).await;
    }
    new.until_ready(&identity("default")).await;
    new.apply_all(claims(&old).await.iter().map(restored)).await;
    let writes =
        || [sent(&old, "PUT"), sent(&old, "DELETE"), calls(&old, "POST", "regenerateKey")].map(|it| it.len());
    assert_eq!(writes(), [3, 0, 1]);
    for object in objects.iter().rev() {
        new.apply(&restored(&old.get(object).await.unwrap())).await;
    }
    for object in &objects {
        new.until_ready(object).await;
    }
    assert_eq!((writes(), new.emulator().requests().len()), ([3, 0, 1], 0));

    new.host().unwrap().terminate().await.unwrap();
    remove(&new, &key).await;
    let host = new.start_host(host_options()).unwrap();
    until_calls(&old, "PUT", "", 6).await;
    for object in &objects {
        new.annotate(object, "pintle.dev/reconcile-at", "now").await;
    }
    settle().await;
    for object in &objects {
        new.until_ready(object).await;
    }
    assert_eq!(writes(), [6, 0, 1]);
    remove(&new, &objects[2]).await;
    assert_eq!(writes(), [6, 1, 1]);

    host.terminate().await.unwrap();
    let crd = "storageaccounts.storage.azure.com";
    new.kubectl(&["delete", "crd", crd, "--wait=false"]).await.ok();
    let target = new.target(&objects[1]).await;
    new.until(&objects[1], "its deletion", |files| files["metadata"]["deletionTimestamp"].is_string()).await;
    let _host = new.start_host(host_options()).unwrap();
    eventually("the object go", async || match new.admin.get(&target).await {
        Ok(None) => Ok(()),
        other => Err(format!("{other:?}")),
    })
    .await;
    assert_eq!(writes(), [6, 1, 1]);
    assert!(claim_on(&new, &storage_id("shop", "files")).await.is_some());
}
