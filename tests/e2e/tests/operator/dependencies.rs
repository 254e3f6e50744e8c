use pintle_e2e::{Build, Cluster, config_map, memory_of, object, probe, secret, settle};
use pintle_stack::Options;
use serde_json::{Value, json};

use crate::{apply, count_run, get_config_map, rule, runs, with_probe};

fn labelled(name: &str, team: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"metadata": {"labels": {"team": team}}}))
}

fn names_in(result: &Value) -> Vec<&str> {
    result["ok"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|item| item["metadata"]["name"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn what_a_run_read_wakes_it_until_it_stops_reading() {
    let cluster = with_probe().await;
    let wait = json!({"do": "outcome", "state": "waiting", "reason": "NoInput", "ifEmpty": "read"});
    let reader = probe("reader", json!([count_run(), get_config_map("input"), wait]));
    cluster.apply(&reader).await;
    cluster.until_reason(&reader, "NoInput").await;
    let explained = cluster.pintle(&["explain", "probe/reader"]).await.stdout;
    assert!(explained.contains("NoInput") && explained.contains("ConfigMap default/input"), "{explained}");

    let input = config_map("input", json!({"color": "red"}));
    cluster.apply(&input).await;
    cluster.until_ready(&reader).await;
    cluster.patch(&input, json!({"data": {"color": "blue"}})).await;
    cluster
        .until(&reader, "blue", |reader| reader["status"]["results"][1]["ok"]["data"]["color"] == "blue")
        .await;
    cluster.delete(&input).await;
    cluster.until_reason(&reader, "NoInput").await;

    cluster.make_ready(&probe("reader", json!([count_run(), get_config_map("another")]))).await;
    cluster.apply(&input).await;
    settle().await;
    assert_eq!(runs(&cluster, "reader"), 5);
}

#[tokio::test]
async fn a_list_is_one_dependency_that_follows_its_selector() {
    let cluster = with_probe().await;
    cluster.create_namespace("other").await;
    let list = json!({"do": "kube.list", "apiVersion": "v1", "kind": "ConfigMap", "selector": "team=red"});
    let lister = probe("lister", json!([count_run(), list]));
    cluster.make_ready(&lister).await;
    let sees = async |names: &[&str]| {
        cluster.until(&lister, "the list", |lister| names_in(&lister["status"]["results"][1]) == names).await;
    };
    cluster.apply(&labelled("a", "red")).await;
    sees(&["a"]).await;
    cluster.apply_all([labelled("b", "blue"), labelled("other/c", "red")]).await;
    cluster.apply(&labelled("b", "red")).await;
    sees(&["a", "b"]).await;
    cluster.apply(&labelled("a", "blue")).await;
    sees(&["b"]).await;
    cluster.delete(&labelled("b", "red")).await;
    sees(&[]).await;
    settle().await;
    assert_eq!(runs(&cluster, "lister"), 5);
}

#[tokio::test]
async fn many_readers_share_one_request() {
    let cluster = with_probe().await;
    cluster.apply(&config_map("shared", json!({}))).await;
    let readers: Vec<_> =
        (0..30).map(|index| probe(&format!("r{index}"), json!([get_config_map("shared")]))).collect();
    cluster.apply_all(readers.clone()).await;
    for reader in &readers {
        cluster.until_ready(reader).await;
    }
    let entries = cluster.audit_entries().unwrap();
    assert_eq!(entries.iter().filter(|entry| entry["objectRef"]["name"] == "shared").count(), 1);
}

#[tokio::test]
async fn what_cannot_be_watched_is_read_again_on_resync() {
    let options =
        Options { resync: Some("1s".into()), host: Some(pintle_e2e::host_options()), ..Options::default() };
    let cluster = Cluster::start_with(options).await;
    let mut unwatched = rule("", &["configmaps"]);
    unwatched["verbs"] = json!(["get", "create", "patch"]);
    cluster
        .install(
            &Build::of("probe"),
            json!({"kubernetes": [unwatched, rule("test.pintle.dev", &["laters"])]}),
        )
        .await;
    let child = config_map("child", json!({}));
    let reader = probe("reader", json!([get_config_map("input"), apply(&child)]));
    cluster.make_ready(&reader).await;
    cluster.apply(&config_map("input", json!({}))).await;
    cluster.delete(&child).await;
    cluster.until(&reader, "the input", |reader| reader["status"]["results"][0]["ok"].is_object()).await;
    cluster.until(&child, "a new child", |_| true).await;

    let early =
        probe("early", json!([{"do": "kube.list", "apiVersion": "test.pintle.dev/v1", "kind": "Later"}]));
    cluster.apply(&early).await;
    cluster.until_reason(&early, "UnknownKind").await;
    cluster.install(&Build::of("probe").renamed("later", "Later"), json!({})).await;
    cluster.until_ready(&early).await;
}

#[tokio::test]
async fn reading_one_secret_does_not_cache_the_others() {
    let cluster = Cluster::start().await;
    let mut build = Build::of("probe");
    build.manifest["kinds"][0]["secretRefs"] = json!(["/spec/steps/*/name"]);
    cluster.install(&build, crate::core_grants()).await;
    let copy = |name: &str| {
        let target = json!({"name": format!("{name}-copy")});
        probe(
            name,
            json!([{"do": "secrets.open", "name": name, "key": "key"}, {"do": "secrets.copy", "source": {"name": name}, "target": target}]),
        )
    };
    let filler = |range: std::ops::Range<u32>| {
        range.map(|index| secret(&format!("s{index}"), json!({"key": "x".repeat(32 << 10)})))
    };
    cluster.make_ready(&probe("warm-up", json!([]))).await;
    let before = memory_of(cluster.host().unwrap(), "RssAnon");

    // Half exist before the first read, and half pass by afterwards: 160 MiB in all.
    cluster.apply_all(filler(0..2500)).await;
    cluster.make_ready(&copy("s1")).await;
    cluster.apply_all(filler(2500..5000)).await;
    cluster.apply(&secret("s1", json!({"key": "new"}))).await;
    cluster.until(&secret("s1-copy", json!({})), "the new value", |copy| copy["data"]["key"] == "bmV3").await;
    let growth = memory_of(cluster.host().unwrap(), "RssAnon").saturating_sub(before);
    eprintln!("the host grew by {} KiB", growth >> 10);
    assert!(growth < 8 << 20);
}
