//! Drift passes. The cases share one cluster, whose host resyncs every two seconds.

use std::time::Duration;

use pintle_e2e::proxy::Proxy;
use pintle_e2e::{Cluster, eventually, probe, secret};
use pintle_stack::Options;
use serde_json::{Value, json};

use crate::{
    account, call, calls, claim_on, ensure, group, group_id, install, install_probe, sent, storage_id,
};

const ACCOUNTS: usize = 6;

#[tokio::test]
async fn drift_passes_are_cheap_and_miss_nothing() {
    let cluster =
        Cluster::start_with(Options { host: None, resync: Some("2s".into()), ..Options::default() }).await;
    let proxy = Proxy::start(&cluster, "host");
    let host = cluster.start_host(proxy.host_options()).unwrap();
    install(&cluster, &["resources", "storage"]).await;
    install_probe(&cluster).await;
    cluster.make_ready(&group("shop")).await;
    cluster.apply_all((0..ACCOUNTS).map(files)).await;
    for index in 0..ACCOUNTS {
        cluster.until_ready(&files(index)).await;
    }

    host.terminate().await.unwrap();
    let _host = cluster.start_host(proxy.host_options()).unwrap();
    one_list_serves_all_and_nothing_is_written(&cluster, &proxy).await;
    a_change_or_an_order_is_followed_by_a_get(&cluster).await;
    a_list_that_omits_a_field_hides_no_drift(&cluster).await;
    a_rotated_key_reaches_its_secret_with_no_put(&cluster, &proxy).await;
    an_outdated_copy_of_a_claim_permits_no_write(&cluster, &proxy).await;
}

fn files(index: usize) -> Value {
    let mut files = account(&format!("files{index}"), json!({"name": "shop"}));
    files["spec"]["tags"] = json!({"stage": "prod"});
    files
}

fn lists(cluster: &Cluster) -> usize {
    sent(cluster, "GET")
        .iter()
        .filter(|get| get["path"].as_str().unwrap().ends_with("/storageAccounts"))
        .count()
}

async fn until(what: &str, holds: impl Fn() -> bool) {
    eventually(what, async || holds().then_some(()).ok_or(String::new())).await;
}

async fn passes(cluster: &Cluster, count: usize) {
    let before = lists(cluster);
    until("more passes", || lists(cluster) >= before + count).await;
}

fn shown(cluster: &Cluster, id: &str) -> Value {
    cluster.emulator().resources().get(&id.to_lowercase()).cloned().unwrap_or_default()
}

async fn one_list_serves_all_and_nothing_is_written(cluster: &Cluster, proxy: &Proxy) {
    let counts = || {
        let about_claims =
            proxy.log(|call| call.is_about("azureclaims") && !call.path.ends_with("/azureclaims"));
        let statuses = proxy.log(|call| call.is_write() && call.is_about("storageaccounts"));
        [
            calls(cluster, "GET", "/files").len(),
            sent(cluster, "PUT").len(),
            about_claims.len(),
            statuses.len(),
        ]
    };
    let before = counts();
    passes(cluster, 3).await;
    assert_eq!(counts(), before);
}

async fn a_change_or_an_order_is_followed_by_a_get(cluster: &Cluster) {
    let [drifted, removed] = ["files0", "files1"].map(|name| storage_id("shop", name));
    let gets = || ["/files2", "/files3"].map(|name| calls(cluster, "GET", name).len());
    let (before, requests) = (gets(), cluster.emulator().requests().len());
    cluster.emulator().change(&drifted, json!({"tags": {"stage": "test"}})).unwrap();
    cluster.emulator().remove(&removed).unwrap();
    cluster.annotate(&files(2), "pintle.dev/reconcile-at", "now").await;
    until("both repairs", || {
        [&drifted, &removed].iter().all(|id| shown(cluster, id)["tags"]["stage"] == "prod")
    })
    .await;
    passes(cluster, 2).await;
    assert_eq!(gets(), [before[0] + 1, before[1]]);
    for id in [drifted, removed] {
        let requests = cluster.emulator().requests().split_off(requests);
        assert_eq!(requests.iter().find(|request| request["path"] == id).unwrap()["method"], "GET");
        assert_eq!(calls(cluster, "PUT", &id).len(), 2);
    }
}

async fn a_list_that_omits_a_field_hides_no_drift(cluster: &Cluster) {
    let web = group_id("shop") + "/providers/Microsoft.Web";
    let plan = format!("{web}/serverfarms/plan");
    cluster
        .make_ready(&probe(
            "plan",
            json!([ensure(&plan, json!({"location": "westus", "sku": {"name": "B1"}}))]),
        ))
        .await;
    let body =
        json!({"location": "westus", "properties": {"serverFarmId": plan, "siteConfig": {"alwaysOn": true}}});
    for name in ["one", "two", "three"] {
        cluster.make_ready(&probe(name, json!([ensure(&format!("{web}/sites/{name}"), body.clone())]))).await;
    }
    let is_list = |get: &&Value| get["path"].as_str().unwrap().ends_with("/sites");
    until("a list of sites", || sent(cluster, "GET").iter().any(|get| is_list(&get))).await;
    let site = format!("{web}/sites/two");
    cluster.emulator().change(&site, json!({"properties": {"siteConfig": {"alwaysOn": false}}})).unwrap();
    until("the repair", || shown(cluster, &site)["properties"]["siteConfig"]["alwaysOn"] == true).await;
    passes(cluster, 2).await;
    assert_eq!(
        (calls(cluster, "PUT", "/sites/").len(), sent(cluster, "GET").iter().filter(is_list).count()),
        (4, 1)
    );
}

async fn a_rotated_key_reaches_its_secret_with_no_put(cluster: &Cluster, proxy: &Proxy) {
    let export = json!({"secrets": {"key1": {"name": "keys", "key": "key"}}});
    cluster.patch(&files(4), json!({"spec": {"operatorSpec": export}})).await;
    let keys = secret("keys", json!({}));
    let first = cluster.until(&keys, "the export", |_| true).await;
    let rotate = call(
        "action",
        &storage_id("shop", "files4"),
        json!({"action": "regenerateKey", "body": {"keyName": "key1"}}),
    );
    cluster.apply(&probe("rotator", json!([rotate]))).await;
    cluster.until(&keys, "the new key", |keys| keys["data"] != first["data"]).await;
    let writes = || proxy.log(|call| call.is_write() && call.is_about("secrets")).len();
    let before = writes();
    passes(cluster, 2).await;
    assert_eq!((writes(), calls(cluster, "PUT", "/files4").len()), (before, 1));
}

async fn an_outdated_copy_of_a_claim_permits_no_write(cluster: &Cluster, proxy: &Proxy) {
    let id = storage_id("shop", "files5");
    proxy.delay_watches(Duration::from_secs(600));
    // The group passes to another namespace, which the account's own claim does not show.
    let claim = claim_on(cluster, &group_id("shop")).await.unwrap();
    cluster.patch(&claim, json!({"spec": {"claimant": {"namespace": "other"}}})).await;
    cluster.emulator().change(&id, json!({"tags": {"stage": "theirs"}})).unwrap();
    cluster.until_reason(&files(5), "Denied").await;
    assert_eq!(calls(cluster, "PUT", &id).len(), 1);
}
