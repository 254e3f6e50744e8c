use pintle_e2e::{Build, Cluster, config_map, object, probe, settle};
use serde_json::{Value, json};

use crate::{apply, core_grants, plugin};

fn cleaning() -> Build {
    Build::of("probe").with(json!({"cleanup": true}))
}

fn finalizing(name: &str, steps: Value) -> Value {
    let mut subject = probe(name, json!([apply(&config_map("child", json!({})))]));
    subject["spec"]["finalize"] = steps;
    subject
}

#[tokio::test]
async fn a_stuck_deletion_says_why_and_can_be_abandoned() {
    let cluster = Cluster::start().await;
    cluster.install(&cleaning(), core_grants()).await;
    let mut subject = finalizing(
        "subject",
        json!([{"do": "outcome", "state": "waiting", "reason": "Backup", "message": "a last backup runs"}]),
    );
    subject["metadata"]["finalizers"] = json!(["example.com/before"]);
    let stored = cluster.make_ready(&subject).await;
    assert_eq!(stored["metadata"]["finalizers"], json!(["example.com/before", "cleanup.pintle.dev/probe"]));

    cluster.delete(&subject).await;
    let message = cluster.until_reason(&subject, "Backup").await;
    assert!(
        ["a last backup runs", "Next try at 20", "pintle.dev/abandon"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
    assert!(cluster.pintle(&["explain", "probe/subject"]).await.stdout.contains("a last backup runs"));
    cluster.annotate(&subject, "pintle.dev/abandon", "true").await;
    cluster
        .until(&subject, "only the other finalizer", |stored| {
            stored["metadata"]["finalizers"] == json!(["example.com/before"])
        })
        .await;
}

#[tokio::test]
async fn a_namespace_goes_although_its_roles_went_first() {
    let cluster = Cluster::start().await;
    let shop = cluster.create_namespace("shop").await;
    let mut grants = core_grants();
    grants["kubernetes"][0]["namespaces"] = json!(["*"]);
    cluster.try_install(&cleaning(), grants, &["--namespaces", "shop,default"]).await.ok();
    cluster.make_ready(&finalizing("shop/subject", json!([]))).await;
    cluster.host().unwrap().terminate().await.unwrap();
    cluster.delete(&shop).await;
    cluster
        .until_gone(&object(
            "rbac.authorization.k8s.io/v1",
            "RoleBinding",
            "shop/pintle:plugin:probe",
            json!({}),
        ))
        .await;

    let _host = cluster.start_host(pintle_e2e::host_options()).unwrap();
    cluster.until_gone(&shop).await;
    cluster.make_ready(&finalizing("elsewhere", json!([]))).await;
}

#[tokio::test]
async fn removing_a_plugin_or_the_host_leaves_no_finalizer_trap() {
    let cluster = Cluster::start().await;
    cluster.install(&cleaning(), core_grants()).await;
    let subject = finalizing("subject", json!([{"do": "fail"}]));
    cluster.make_ready(&subject).await;
    assert!(cluster.pintle(&["uninstall", "probe"]).await.refused().contains("default/subject"));
    cluster.until_ready(&plugin("probe")).await;

    cluster.delete(&plugin("probe")).await;
    cluster.until(&subject, "no finalizer", |stored| stored["metadata"]["finalizers"].is_null()).await;
    assert!(cluster.get(&config_map("child", json!({}))).await.is_some());

    cluster.install(&cleaning(), core_grants()).await;
    cluster.until(&subject, "the finalizer", |stored| stored["metadata"]["finalizers"].is_array()).await;
    cluster.host().unwrap().terminate().await.unwrap();
    cluster.delete(&subject).await;
    settle().await;
    assert!(cluster.get(&subject).await.is_some());
    cluster.pintle(&["release", "probe/subject"]).await.ok();
    assert_eq!(cluster.get(&subject).await, None);
    cluster.pintle(&["uninstall", "probe"]).await.ok();
    cluster.kubectl(&["get", "crd", "probes.test.pintle.dev"]).await.ok();
}

#[tokio::test]
async fn an_upgrade_that_drops_its_clean_up_or_a_kind_frees_their_objects() {
    let cluster = Cluster::start().await;
    let mut both = cleaning();
    let extra = Build::of("probe").renamed("extra", "Extra").manifest["kinds"][0].take();
    both.manifest["kinds"].as_array_mut().unwrap().push(extra);
    cluster.install(&both, core_grants()).await;
    let (kept, dropped) = (
        finalizing("kept", json!([{"do": "fail"}])),
        object("test.pintle.dev/v1", "Extra", "dropped", json!({"spec": {"steps": []}})),
    );
    cluster.make_ready(&kept).await;
    cluster.make_ready(&dropped).await;

    cluster.install(&Build::of("probe").with(json!({"version": "2"})), core_grants()).await;
    for subject in [&kept, &dropped] {
        cluster.delete(subject).await;
        cluster.until_gone(subject).await;
    }
}
