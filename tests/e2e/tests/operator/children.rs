use pintle_e2e::{Build, Cluster, condition, config_map, host_options, object, probe, secret, settle};
use serde_json::{Value, json};

use crate::{apply, core_grants, luggage, rule, with_probe};

fn volume_claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

#[tokio::test]
async fn luggage_follows_edits_repairs_its_child_and_takes_it_along() {
    let cluster = Cluster::start().await;
    cluster.install(&Build::of("luggage"), json!({})).await;
    cluster.refresh_garbage_collector().unwrap();
    cluster
        .kubectl(&["apply", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/luggage.yaml")])
        .await
        .ok();
    let (trunk, list) = (luggage("trunk", 21), config_map("trunk-packing-list", json!({})));
    let stored = cluster.until_ready(&trunk).await;
    assert_eq!((&stored["status"]["itemCount"], &stored["status"]["totalWeightKg"]), (&json!(2), &json!(12)));
    assert_eq!(stored["metadata"]["finalizers"], Value::Null);
    let packed = |child: &Value| child["data"] == json!({"boots": "3", "books": "9"});

    cluster.patch(&list, json!({"data": {"boots": "100"}})).await;
    cluster.until(&list, "the edit undone", packed).await;
    cluster
        .patch(&list, json!({"metadata": {"labels": null, "annotations": null}, "data": {"books": null}}))
        .await;
    cluster
        .until(&list, "the marks back", |child| packed(child) && child["metadata"]["labels"].is_object())
        .await;
    cluster.delete(&list).await;
    cluster.until(&list, "a new child", packed).await;

    cluster.apply(&trunk).await;
    assert_eq!(
        condition(&cluster.until_condition(&trunk, "Stalled").await, "Stalled")["reason"],
        "Overweight"
    );
    assert!(packed(&cluster.get(&list).await.unwrap()));
    cluster.make_ready(&luggage("trunk", 2.5)).await;
    assert_eq!(cluster.get(&list).await.unwrap()["data"], json!({"boots": "2.5"}));
    cluster.delete(&trunk).await;
    cluster.until_gone(&list).await;
}

#[tokio::test]
async fn children_that_the_server_rewrites_are_not_applied_again_even_after_a_restart() {
    let cluster = Cluster::start().await;
    let mut bindings = rule("rbac.authorization.k8s.io", &["clusterrolebindings", "clusterroles"]);
    bindings["clusterScoped"] = true.into();
    let grants = json!({"kubernetes": [rule("apps", &["statefulsets"]), rule("", &["configmaps", "secrets"]), bindings]});
    cluster.install(&Build::of("probe").with(json!({"cleanup": true})), grants).await;

    let labels = json!({"app": "db"});
    let container = json!({"name": "db", "image": "db", "env": [], "resources": {"limits": {"cpu": "0.5"}}});
    let set = json!({"spec": {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels, "creationTimestamp": null}, "spec": {"containers": [container]}},
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": volume_claim("data")["spec"]}],
    }});
    let rbac = |kind, fields| object("rbac.authorization.k8s.io/v1", kind, "nobody", fields);
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "nobody"});
    let text = config_map("text", json!({"odd": "\u{7f}\u{85}\u{2028}\u{feff}😀\t: #"}));
    let steps = json!([
        apply(&object("apps/v1", "StatefulSet", "db", set)),
        apply(&rbac("ClusterRole", json!({}))),
        apply(&rbac("ClusterRoleBinding", json!({"roleRef": role, "subjects": []}))),
        apply(&text),
        {"do": "secrets.generate", "id": "password", "name": "login", "key": "password", "length": 20, "quiet": true},
        {"do": "secrets.write", "secret": {"metadata": {"name": "login"}, "stringData": {"copy": {"$ref": "password"}}}},
    ]);
    let parent = probe("parent", steps);
    cluster.make_ready(&parent).await;
    assert_eq!(cluster.get(&text).await.unwrap()["data"], text["data"]);
    settle().await;
    let settled = cluster.host_writes();

    cluster.annotate(&parent, "pintle.dev/reconcile-at", "now").await;
    settle().await;
    assert!(cluster.host().unwrap().terminate().await.unwrap().success());
    let mut options = host_options();
    options.env.push(("RUST_LOG".into(), "pintle_host=debug".into()));
    let host = cluster.start_host(options).unwrap();
    pintle_e2e::eventually("a run", async || host.log().contains("\"ran\"").then_some(()).ok_or(host.log()))
        .await;
    settle().await;
    assert_eq!(cluster.host_writes(), settled);
}

#[tokio::test]
async fn pruning_waits_for_a_ready_run_and_spares_data() {
    let cluster = with_probe().await;
    let [dropped, retained, replaced] =
        ["dropped", "retained", "replaced"].map(|name| config_map(name, json!({})));
    let (claim, login) = (volume_claim("data"), secret("login", json!({"user": "a"})));
    let steps = json!([apply(&dropped), apply(&retained), apply(&replaced), apply(&claim), {"do": "secrets.write", "secret": login}]);
    let parent = probe("parent", steps);
    let stored = cluster.make_ready(&parent).await;
    assert_eq!(stored["status"]["inventory"].as_array().unwrap().len(), 5);
    assert_eq!(cluster.get(&claim).await.unwrap()["metadata"]["ownerReferences"], Value::Null);

    let broken = apply(&object("v1", "ConfigMap", "broken", json!({"data": {"not a key": ""}})));
    let mut ignored = broken.clone();
    ignored["carryOn"] = true.into();
    let unfinished = [
        (json!({"do": "outcome", "state": "waiting"}), "Reconciling"),
        (json!({"do": "outcome", "state": "stalled"}), "Stalled"),
        (json!({"do": "trap"}), "Reconciling"),
        (broken, "Stalled"),
        (ignored, "Ready"),
    ];
    for (step, ends_as) in unfinished {
        cluster.apply(&probe("parent", json!([step]))).await;
        cluster.until_condition(&parent, ends_as).await;
        assert!(cluster.get(&dropped).await.is_some(), "{step}");
    }

    // The same name and marks, and another UID.
    let mut copy = cluster.get(&replaced).await.unwrap();
    cluster.delete(&replaced).await;
    let metadata = copy["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| ["name", "labels", "annotations"].contains(&key.as_str()));
    cluster.apply(&copy).await;
    let retain = json!({"do": "kube.retain", "apiVersion": "v1", "kind": "ConfigMap", "name": "retained"});
    cluster.make_ready(&probe("parent", json!([retain]))).await;
    assert_eq!(cluster.get(&dropped).await, None);
    for spared in [&retained, &replaced, &claim, &login] {
        assert_eq!(cluster.get(spared).await.unwrap()["metadata"]["deletionTimestamp"], Value::Null);
    }

    let delete =
        json!({"do": "kube.delete", "apiVersion": "v1", "kind": "PersistentVolumeClaim", "name": "data"});
    cluster.make_ready(&probe("parent", json!([delete, {"do": "secrets.delete", "name": "login"}]))).await;
    assert_eq!((cluster.get(&login).await, cluster.get(&retained).await), (None, None));
    assert!(cluster.get(&claim).await.is_none_or(|claim| claim["metadata"]["deletionTimestamp"].is_string()));
}

#[tokio::test]
async fn a_lost_or_forged_inventory_prunes_nothing() {
    let cluster = with_probe().await;
    let (child, bystander) = (config_map("child", json!({})), config_map("bystander", json!({})));
    let parent = probe("parent", json!([apply(&child)]));
    cluster.make_ready(&parent).await;
    let uid = cluster.apply(&bystander).await["metadata"]["uid"].take();
    cluster.host().unwrap().terminate().await.unwrap();

    let forged = json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "name": "bystander", "uid": uid});
    let patch = json!({"status": {"inventory": [forged]}}).to_string();
    cluster
        .kubectl(&["patch", "probe", "parent", "--subresource=status", "--type=merge", "-p", &patch])
        .await
        .ok();
    cluster.apply(&probe("parent", json!([]))).await;
    let _host = cluster.start_host(host_options()).unwrap();
    assert_eq!(cluster.until_ready(&parent).await["status"]["inventory"], Value::Null);
    assert!(cluster.get(&child).await.is_some() && cluster.get(&bystander).await.is_some());
}

#[tokio::test]
async fn an_apply_neither_takes_over_nor_fights_itself() {
    let cluster = with_probe().await;
    let taken = config_map("taken", json!({"by": "a person"}));
    cluster.apply(&taken).await;
    let parent = probe("parent", json!([apply(&config_map("taken", json!({"by": "the plugin"})))]));
    cluster.apply(&parent).await;
    assert!(cluster.until_reason(&parent, "Denied").await.contains("does not own"));
    assert_eq!(cluster.get(&taken).await.unwrap()["data"], taken["data"]);
    cluster.delete(&taken).await;
    cluster.until_ready(&parent).await;

    let halves = [json!({"a": "1"}), json!({"b": "2"})].map(|data| apply(&config_map("halves", data)));
    cluster.apply(&probe("parent", json!(halves))).await;
    cluster.until_reason(&parent, "AppliedTwice").await;

    // A field that the plugin stops sending goes, and one that someone else added stays.
    let child = config_map("child", json!({"old": "1", "kept": "1"}));
    cluster.make_ready(&probe("parent", json!([apply(&child)]))).await;
    cluster.patch(&child, json!({"data": {"theirs": "1"}})).await;
    cluster.make_ready(&probe("parent", json!([apply(&config_map("child", json!({"kept": "1"})))]))).await;
    assert_eq!(cluster.get(&child).await.unwrap()["data"], json!({"kept": "1", "theirs": "1"}));
}

#[tokio::test]
async fn fields_and_list_items_that_a_child_was_created_with_can_be_dropped() {
    let cluster = Cluster::start().await;
    cluster
        .install(
            &Build::of("probe"),
            json!({"kubernetes": [rule("", &["configmaps", "secrets", "services"])]}),
        )
        .await;
    let service = |ports: &[u16]| {
        let ports: Vec<_> =
            ports.iter().map(|port| json!({"name": format!("p{port}"), "port": port})).collect();
        object("v1", "Service", "web", json!({"spec": {"ports": ports}}))
    };
    let wanting = |data: Value, ports: &[u16]| {
        let write = json!({"do": "secrets.write", "secret": secret("login", data.clone())});
        probe("parent", json!([apply(&config_map("child", data)), apply(&service(ports)), write]))
    };
    let once = json!({"do": "kube.create-once", "object": config_map("child", json!({"first": "1"}))});
    cluster.make_ready(&probe("parent", json!([once]))).await;
    cluster.make_ready(&wanting(json!({"a": "1", "b": "1", "c": "1"}), &[80, 81])).await;
    let child = config_map("child", json!({}));
    assert_eq!(cluster.get(&child).await.unwrap()["data"], json!({"a": "1", "b": "1", "c": "1"}));
    let address = cluster.get(&service(&[])).await.unwrap()["spec"]["clusterIP"].take();

    cluster.delete(&child).await;
    cluster.until(&child, "a new child", |_| true).await;
    cluster.make_ready(&wanting(json!({"a": "2", "b": "1", "c": "1", "d": "1"}), &[80, 81])).await;
    cluster.make_ready(&wanting(json!({"c": "1"}), &[81])).await;
    assert_eq!(cluster.get(&child).await.unwrap()["data"], json!({"c": "1"}));
    assert_eq!(cluster.get(&secret("login", json!({}))).await.unwrap()["data"], json!({"c": "MQ=="}));
    let spec = cluster.get(&service(&[])).await.unwrap()["spec"].take();
    assert_eq!(spec["ports"], json!([{"name": "p81", "port": 81, "protocol": "TCP", "targetPort": 81}]));
    assert_eq!(spec["clusterIP"], address);
}

#[tokio::test]
async fn a_grant_for_one_name_is_enough_to_create_that_child() {
    let cluster = Cluster::start().await;
    let mut named = rule("", &["configmaps"]);
    named["resourceNames"] = json!(["child"]);
    cluster.install(&Build::of("probe"), json!({"kubernetes": [named]})).await;
    let child = config_map("child", json!({"key": "value"}));
    cluster.make_ready(&probe("parent", json!([apply(&child)]))).await;
    assert_eq!(cluster.get(&child).await.unwrap()["data"], child["data"]);
}

#[tokio::test]
async fn distant_children_get_no_owner_reference_and_go_with_the_finalizer() {
    let cluster = Cluster::start().await;
    cluster.create_namespace("other").await;
    let (mut maps, mut roles) =
        (rule("", &["configmaps"]), rule("rbac.authorization.k8s.io", &["clusterroles"]));
    (maps["namespaces"], roles["clusterScoped"]) = (json!(["*"]), json!(true));
    let grants = json!({"kubernetes": [maps, roles]});
    cluster.install(&Build::of("probe"), grants.clone()).await;
    let children = [
        config_map("other/far", json!({})),
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "far", json!({})),
    ];
    let parent = probe("parent", json!(children.each_ref().map(apply)));
    cluster.apply(&parent).await;
    assert!(cluster.until_reason(&parent, "CleanupRequired").await.contains("cleanup: true"));
    assert_eq!(cluster.get(&children[0]).await, None);

    cluster.install(&Build::of("probe").with(json!({"version": "2", "cleanup": true})), grants).await;
    cluster.refresh_garbage_collector().unwrap();
    cluster.until_ready(&parent).await;
    settle().await;
    for child in &children {
        assert_eq!(cluster.get(child).await.unwrap()["metadata"]["ownerReferences"], Value::Null);
    }

    // They are found by label even without the inventory, and waited for.
    cluster.patch(&children[0], json!({"metadata": {"finalizers": ["example.com/hold"]}})).await;
    cluster.annotate(&parent, "pintle.dev/paused", "true").await;
    cluster.until_condition(&parent, "Paused").await;
    let forget = r#"{"status": {"inventory": null}}"#;
    cluster
        .kubectl(&["patch", "probe", "parent", "--subresource=status", "--type=merge", "-p", forget])
        .await
        .ok();
    cluster.delete(&parent).await;
    cluster.annotate(&parent, "pintle.dev/paused", Value::Null).await;
    assert!(cluster.until_reason(&parent, "DeletingChildren").await.contains("ConfigMap other/far"));
    cluster.patch(&children[0], json!({"metadata": {"finalizers": null}})).await;
    cluster.until_gone(&parent).await;
    assert_eq!((cluster.get(&children[0]).await, cluster.get(&children[1]).await), (None, None));
}

#[tokio::test]
async fn a_cluster_scoped_object_owns_children_in_granted_namespaces() {
    let cluster = Cluster::start().await;
    let mut build = Build::of("probe");
    build.manifest["kinds"][0]["crd"]["spec"]["scope"] = "Cluster".into();
    let mut grants = core_grants();
    grants["kubernetes"][0]["namespaces"] = json!(["default"]);
    cluster.install(&build, grants).await;
    cluster.refresh_garbage_collector().unwrap();

    let parent = probe("parent", json!([apply(&config_map("nowhere", json!({})))]));
    cluster.apply(&parent).await;
    assert!(cluster.until_reason(&parent, "InvalidName").await.contains("needs a namespace"));
    let child = config_map("default/child", json!({}));
    cluster.make_ready(&probe("parent", json!([apply(&child)]))).await;
    cluster.delete(&child).await;
    cluster
        .until(&child, "a new child", |child| child["metadata"]["ownerReferences"][0]["name"] == "parent")
        .await;
    cluster.delete(&parent).await;
    cluster.until_gone(&child).await;
}
