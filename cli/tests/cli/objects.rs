//! The commands that look at a plugin's objects.

use serde_json::{Value, json};

use crate::support::{assert_has, crd, shop};
use crate::world::{World, condition};

const OURS: &str = "cleanup.pintle.dev/shop";
const THEIRS: &str = "example.com/theirs";

/// `shop` is installed. It defines Basket, and takes the Secrets that are labelled for it.
async fn world(options: &str) -> World {
    let world = World::start().await;
    let mut manifest = shop("1", json!({"definesGroups": ["made.example.com"]}));
    let secrets =
        json!({"apiVersion": "v1", "kind": "Secret", "resource": "secrets", "selector": "shop=yes"});
    manifest["kinds"] = json!([{"crd": crd("Basket")}, {"existing": secrets}]);
    manifest["cleanup"] = true.into();
    world.install(&manifest, options).await.ok();
    world.define(&crd("Basket")).await;
    world
}

fn basket(metadata: Value) -> Value {
    json!({"apiVersion": "shop.example.com/v1", "kind": "Basket", "metadata": metadata, "spec": {}})
}

fn secret(metadata: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"key": "marker"}})
}

fn held_secret() -> Value {
    let inventory =
        json!([{"apiVersion": "v1", "kind": "Secret", "namespace": "kube-public", "name": "copy"}]);
    secret(json!({
        "name": "held",
        "finalizers": [OURS],
        "labels": {"held.pintle.dev/shop": "", "shop": "yes"},
        "annotations": {"inventory.pintle.dev/shop": inventory.to_string(), "mine": "1"},
    }))
}

async fn set_status(world: &World, name: &str, mut status: Value) {
    status["observedGeneration"] = 1.into();
    world.patch(&format!("basket/{name} --subresource=status"), json!({"status": status})).await;
}

#[tokio::test]
async fn uninstall_names_dependents_and_never_deletes_them() {
    let world = world("").await;
    let baskets =
        [basket(json!({"name": "plain"})), basket(json!({"name": "full", "finalizers": [THEIRS, OURS]}))];
    world.apply(baskets.into_iter().chain([held_secret(), secret(json!({"name": "unrelated"}))])).await;
    let roles = world.roles().await;
    let refusal = world.desk.run("uninstall shop").await.error();
    assert_has(
        &refusal,
        &["Basket default/plain", "Basket default/full", "Secret default/held", "--keep-objects"],
    );
    assert!(!refusal.contains("unrelated"), "{refusal}");

    let read_all = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]});
    let user = world
        .user(
            "half",
            json!([read_all, {"apiGroups": ["pintle.dev"], "resources": ["plugins"], "verbs": ["delete"]}]),
        )
        .await;
    assert_has(
        &world.desk.run(&format!("uninstall shop --keep-objects {user}")).await.error(),
        &["nothing was changed", "cannot delete"],
    );
    assert_eq!(world.roles().await, roles);
    assert!(world.get("plugin/shop").await.is_object());

    assert_has(
        &world.desk.run("uninstall shop --keep-objects").await.ok(),
        &["Released Basket default/full", "Uninstalled"],
    );
    assert_eq!((world.roles().await, world.get("plugin/shop").await), (vec![], Value::Null));
    assert_eq!(world.get("basket/full").await["metadata"]["finalizers"], json!([THEIRS]));
    let metadata = world.get("secret/held").await["metadata"].take();
    assert_eq!(
        [&metadata["finalizers"], &metadata["labels"], &metadata["annotations"]],
        [&Value::Null, &json!({"shop": "yes"}), &json!({"mine": "1"})]
    );
    assert_has(&world.desk.run("uninstall shop").await.error(), &["no plugin shop is installed"]);
}

#[tokio::test]
async fn release_frees_stuck_objects_even_after_the_plugin_is_gone() {
    let world = world("").await;
    world
        .apply([
            basket(json!({"name": "one", "namespace": "kube-public", "finalizers": [OURS]})),
            basket(json!({"name": "two", "finalizers": [OURS, THEIRS, "cleanup.pintle.dev/other"]})),
            held_secret(),
        ])
        .await;
    world.kubectl("delete baskets --all -A --wait=false", "").await.ok();
    assert_has(&world.desk.run("release basket/one").await.error(), &["Basket default/one does not exist"]);
    assert_has(
        &world.desk.run("release BASKETS.shop.example.com/one -n kube-public").await.ok(),
        &["Clean-up is skipped", "Azure resources"],
    );
    assert_eq!(world.get("basket/one -n kube-public").await, Value::Null);

    world.kubectl("delete plugin/shop secret/held --wait=false", "").await.ok();
    assert_has(
        &world.desk.run("release --plugin shop").await.ok(),
        &["Basket default/two", "Secret default/held"],
    );
    assert_eq!(world.get("secret/held").await, Value::Null);
    assert_eq!(
        world.get("basket/two").await["metadata"]["finalizers"],
        json!([THEIRS, "cleanup.pintle.dev/other"])
    );
    assert_has(&world.desk.run("release --plugin shop").await.ok(), &["nothing was changed"]);

    world.desk.run("uninstall shop --keep-objects").await.ok();
    assert_eq!(world.roles().await, [""; 0]);
}

#[tokio::test]
async fn list_counts_every_page_of_objects() {
    let world = world("").await;
    let many = (0..510).map(|number| basket(json!({"name": format!("b{number}")})));
    let baskets = kube::Api::<kube::api::DynamicObject>::default_namespaced_with(
        world.stack.client(),
        &kube::api::ApiResource::from_gvk(&kube::api::GroupVersionKind::gvk(
            "shop.example.com",
            "v1",
            "Basket",
        )),
    );
    for object in many {
        baskets.create(&Default::default(), &serde_json::from_value(object).unwrap()).await.unwrap();
    }
    let assignments = json!({"pintle.dev/assignments": r#"{"shop": "host-b"}"#});
    let lease =
        json!({"name": "pintle-assignments", "namespace": "pintle-system", "annotations": assignments});
    world
        .apply([
            held_secret(),
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": lease}),
        ])
        .await;
    for (name, type_, reason) in [
        ("b1", "Ready", ""),
        ("b2", "Ready", ""),
        ("b3", "Reconciling", "Retrying"),
        ("b4", "Reconciling", "Waiting"),
        ("b99", "Stalled", ""),
    ] {
        set_status(&world, name, json!({"conditions": [condition(type_, "True", reason, "")]})).await;
    }
    world.patch("basket/b2", json!({"spec": {"edited": true}})).await;

    let row = json!({"name": "shop", "version": "1", "state": "Ready", "replica": "host-b", "objects": 511, "ready": 1, "failing": 2});
    assert_eq!(world.desk.run("list -o json").await.json(), json!([row]));
    assert_eq!(
        world.desk.run("list").await.ok(),
        "NAME   VERSION   STATE   REPLICA   OBJECTS   READY   FAILING\n\
         shop   1         Ready   host-b    511       1       2\n"
    );
}

#[tokio::test]
async fn explain_follows_children_and_what_is_waited_for_around_a_cycle() {
    let world = world("--namespaces default").await;
    world
        .apply([
            basket(json!({"name": "a"})),
            basket(json!({"name": "b", "annotations": {"pintle.dev/paused": "true"}})),
            basket(json!({"name": "far", "namespace": "kube-public", "finalizers": [OURS, THEIRS]})),
            held_secret(),
        ])
        .await;
    let to = |api_version: &str, kind: &str, name: &str| json!({"apiVersion": api_version, "kind": kind, "name": name});
    let waiting = |message| {
        [
            condition("Ready", "False", "Waiting", message),
            condition("Reconciling", "True", "Waiting", message),
        ]
    };
    set_status(
        &world,
        "a",
        json!({
            "conditions": waiting("for b\u{1b}[2J"),
            "waitingFor": [to("shop.example.com/*", "Basket", "b"), to("other.example.com/v1", "Till", "t")],
            "inventory": [to("v1", "Secret", "held"), to("v1", "ConfigMap", "gone")],
        }),
    )
    .await;
    set_status(
        &world,
        "b",
        json!({"conditions": waiting("for a"), "waitingFor": [to("shop.example.com/v1", "Basket", "a")]}),
    )
    .await;
    world.patch("basket/b", json!({"spec": {"edited": true}})).await;
    let claim = |namespace: &str| {
        let claimant =
            json!({"group": "shop.example.com", "kind": "Basket", "namespace": namespace, "name": "a"});
        let spec = json!({"id": format!("/subscriptions/{namespace}"), "claimant": claimant});
        json!({"apiVersion": "pintle.dev/v1alpha1", "kind": "AzureClaim", "metadata": {"name": namespace}, "spec": spec})
    };
    world.apply([claim("default"), claim("other")]).await;
    assert_eq!(
        world.desk.run("explain Basket/a").await.ok(),
        "Basket default/a: not ready
├─ Ready=False (Waiting): for b[2J
├─ Reconciling=True (Waiting)
├─ it has a claim on /subscriptions/default
├─ waits for Basket default/b: not ready
│  ├─ it is paused; remove the annotation pintle.dev/paused
│  ├─ its status is about generation 1, and the spec is at 2
│  ├─ Ready=False (Waiting): for a
│  ├─ Reconciling=True (Waiting)
│  └─ waits for Basket default/a: not ready (see above)
├─ waits for Till t: the cluster has no such kind; install its plugin
├─ child Secret default/held: exists
└─ child ConfigMap default/gone: missing
"
    );

    let involved = json!({"kind": "Secret", "namespace": "default", "name": "held", "uid": world.get("secret/held").await["metadata"]["uid"]});
    let event = json!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "e"}, "involvedObject": involved, "type": "Warning", "reason": "Denied", "message": "no right"});
    world.apply([event]).await;
    assert_has(
        &world.desk.run("explain secrets/held").await.ok(),
        &["Warning Denied: no right", "child Secret kube-public/copy: missing"],
    );

    world.kubectl("delete basket/far -n kube-public --wait=false", "").await.ok();
    let far = || world.desk.run("explain baskets/far -n kube-public");
    assert_has(
        &far().await.ok(),
        &[
            "being deleted",
            "does not serve kube-public",
            "plugin shop to clean up",
            THEIRS,
            "never been reconciled",
        ],
    );
    world
        .patch(
            "plugin/shop --subresource=status",
            json!({"status": {"conditions": [condition("Ready", "False", "ImageNotFound", "gone")]}}),
        )
        .await;
    assert_has(&far().await.ok(), &["the plugin shop is not running (ImageNotFound: gone)"]);
    world.kubectl("delete plugin/shop", "").await.ok();
    assert_has(&far().await.ok(), &["the plugin shop is not installed"]);

    let tenant = world
        .user(
            "tenant",
            json!([{"apiGroups": ["shop.example.com"], "resources": ["baskets"], "verbs": ["get"]}]),
        )
        .await;
    assert_has(
        &world.desk.run(&format!("explain basket/a {tenant}")).await.ok(),
        &["waits for Basket default/b", "held: cannot be read"],
    );
}
