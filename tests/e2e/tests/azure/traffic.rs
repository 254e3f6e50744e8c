//! Queues, errors and hand-over. The cases share one cluster, and each has a group of its own.

use pintle_e2e::{Cluster, condition, eventually, probe, settle};
use pintle_emulator::SUBSCRIPTION_ID;
use serde_json::{Value, json};

use crate::{
    account, calls, claim_on, ensure, group, group_id, install_probe, remove, storage_id, with_plugins,
};

const HAND_OVER_TO: &str = "pintle.dev/hand-over-to";

#[tokio::test]
async fn writes_queue_failures_are_worked_out_and_resources_change_hands() {
    let cluster = with_plugins(&["resources", "storage"]).await;
    install_probe(&cluster).await;
    tokio::join!(
        siblings_take_turns_and_hold_up_no_other_parent(&cluster),
        a_named_lock_queues_writes_under_different_parents(&cluster),
        a_rival_or_a_conflict_is_retried_unaided(&cluster),
        bad_specs_back_off_until_edited_and_delay_no_other(&cluster),
        a_management_lock_is_waited_out(&cluster),
        a_resource_passes_to_another_kind_untouched(&cluster),
    );
    a_provider_is_registered_where_granted(&cluster).await;
}

fn network(group: &str, name: &str) -> String {
    format!("{}/providers/Microsoft.Network/virtualNetworks/{name}", group_id(group))
}

async fn make_network(cluster: &Cluster, group: &str, name: &str) -> String {
    let id = network(group, name);
    cluster.make_ready(&probe(name, json!([ensure(&id, json!({"location": "westus"}))]))).await;
    id
}

fn subnet(network: &str, name: &str) -> Value {
    let id = format!("{network}/subnets/{name}");
    let mut object =
        probe(name, json!([ensure(&id, json!({"properties": {"addressPrefix": "10.0.0.0/24"}}))]));
    object["spec"]["finalize"] =
        json!([{"do": "azure.delete", "resource": id, "apiVersion": crate::VERSION}]);
    object
}

async fn siblings_take_turns_and_hold_up_no_other_parent(cluster: &Cluster) {
    cluster.make_ready(&group("turns")).await;
    let (busy, calm) =
        tokio::join!(make_network(cluster, "turns", "busy"), make_network(cluster, "turns", "calm"));
    let subnets: Vec<_> = (0..5).map(|index| subnet(&busy, &format!("sibling-{index}"))).collect();
    cluster.apply_all(subnets.clone()).await;
    cluster.make_ready(&subnet(&calm, "lone")).await;
    for subnet in &subnets {
        cluster.until_ready(subnet).await;
    }
    let puts = calls(cluster, "PUT", "/turns/");
    assert!(puts.last().unwrap()["path"].as_str().unwrap().starts_with(&busy), "{puts:?}");
    futures::future::join_all(subnets.iter().map(|subnet| remove(cluster, subnet))).await;
    for method in ["PUT", "DELETE"] {
        let writes = calls(cluster, method, "/busy/subnets/");
        assert!(writes.len() == 5 && writes.iter().all(|write| write["status"] != 409), "{writes:?}");
    }
}

async fn a_named_lock_queues_writes_under_different_parents(cluster: &Cluster) {
    cluster.make_ready(&group("named")).await;
    let [first, second] = ["first", "second"].map(|name| {
        let mut step = ensure(&network("named", name), json!({"location": "westus"}));
        step["options"] = json!({"locks": [network("named", "hub")]});
        probe(name, json!([step]))
    });
    let fault = json!({"path": "/virtualNetworks/first$", "method": "PUT", "status": 202, "times": 1, "carryOut": true, "headers": {"retry-after": "8"}});
    cluster.emulator().add_fault(fault).unwrap();
    cluster.apply(&first).await;
    cluster.until_reason(&first, "Provisioning").await;
    cluster.apply(&second).await;
    assert!(cluster.until_reason(&second, "WaitingForTurn").await.contains("/hub"));
    cluster.until_ready(&second).await;
    cluster.until_ready(&first).await;
}

async fn a_rival_or_a_conflict_is_retried_unaided(cluster: &Cluster) {
    cluster.make_ready(&group("rivals")).await;
    let rival = json!({"code": "ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity"});
    for (status, error) in
        [(400, json!({"code": "DeploymentFailed", "details": [rival]})), (409, json!({"code": "Conflict"}))]
    {
        let fault = json!({"method": "PUT", "path": "/contested$", "status": status, "body": {"error": error}, "times": 1});
        cluster.emulator().add_fault(fault).unwrap();
    }
    let contested = account("contested", json!({"name": "rivals"}));
    cluster.make_ready(&contested).await;
    assert_eq!(calls(cluster, "PUT", "/contested").len(), 3);
    let events = cluster.list("v1", "Event", "").await;
    for reason in ["DeploymentFailed", "Conflict"] {
        assert!(
            events.iter().any(|event| event["reason"] == reason && event["type"] == "Warning"),
            "{reason}"
        );
    }
}

async fn bad_specs_back_off_until_edited_and_delay_no_other(cluster: &Cluster) {
    cluster.make_ready(&group("specs")).await;
    let refusal = json!({"error": {"code": "SkuNotAvailable", "message": "Not in this region."}});
    cluster
        .emulator()
        .add_fault(json!({"method": "PUT", "path": "/refused.$", "status": 400, "body": refusal}))
        .unwrap();
    let bad: Vec<_> =
        (0..5).map(|index| account(&format!("refused{index}"), json!({"name": "specs"}))).collect();
    cluster.apply_all(bad.clone()).await;
    cluster.make_ready(&account("good", json!({"name": "specs"}))).await;

    // The seconds from the first failure to the try that follows the given one.
    let next_try = async |tries: usize| {
        eventually("a try", async || {
            calls(cluster, "PUT", "/refused0").get(tries - 1).cloned().ok_or(String::new())
        })
        .await;
        settle().await;
        let stored = cluster.get(&bad[0]).await.unwrap();
        let stalled = condition(&stored, "Stalled");
        let message = stalled["message"].as_str().unwrap();
        assert!(
            message.contains(" (request ") && message.contains("SkuNotAvailable: Not in this region"),
            "{message}"
        );
        let [next, since] =
            [message.rsplit_once("Next try at ").unwrap().1, stalled["lastTransitionTime"].as_str().unwrap()]
                .map(|time| time.parse::<jiff::Timestamp>().unwrap().as_second());
        next - since
    };
    // Delays of at least 4, 8 and 16 seconds, although each failure rewrote the status.
    assert!(next_try(3).await >= 27);
    let tries = calls(cluster, "PUT", "/refused0").len();
    cluster.patch(&bad[0], json!({"spec": {"tags": {"a": "b"}}})).await;
    eventually("two more tries", async || {
        calls(cluster, "PUT", "/refused0").get(tries + 1).cloned().ok_or(String::new())
    })
    .await;
    assert!(calls(cluster, "PUT", "/refused1").len() <= tries + 1);
}

async fn a_management_lock_is_waited_out(cluster: &Cluster) {
    cluster.make_ready(&group("locked")).await;
    let kept = account("kept", json!({"name": "locked"}));
    cluster.make_ready(&kept).await;
    let lock = group_id("locked") + "/providers/Microsoft.Authorization/locks/keep";
    cluster
        .make_ready(&probe("lock", json!([ensure(&lock, json!({"properties": {"level": "CanNotDelete"}}))])))
        .await;
    cluster.delete(&kept).await;
    assert!(cluster.until_reason(&kept, "ScopeLocked").await.contains("locks/keep"));
    cluster.emulator().remove(&lock).unwrap();
    cluster.until_gone(&kept).await;
    assert!(!cluster.emulator().resources().contains_key(&storage_id("locked", "kept").to_lowercase()));
}

async fn a_provider_is_registered_where_granted(cluster: &Cluster) {
    cluster.make_ready(&group("fresh")).await;
    let provider = format!("/subscriptions/{SUBSCRIPTION_ID}/providers/Microsoft.Storage");
    cluster
        .make_ready(&probe(
            "unregister",
            json!([crate::call("action", &provider, json!({"action": "unregister"}))]),
        ))
        .await;
    cluster.make_ready(&account("pioneer", json!({"name": "fresh"}))).await;
    assert_eq!(calls(cluster, "POST", "/Microsoft.Storage/register").len(), 1);

    let error =
        json!({"code": "MissingSubscriptionRegistration", "details": [{"target": "Microsoft.Insights"}]});
    cluster
        .emulator()
        .add_fault(json!({"method": "PUT", "path": "/watched$", "status": 409, "body": {"error": error}}))
        .unwrap();
    let watched = account("watched", json!({"name": "fresh"}));
    cluster.apply(&watched).await;
    let message = cluster.until_reason(&watched, "MissingSubscriptionRegistration").await;
    assert!(message.contains("az provider register --namespace Microsoft.Insights"), "{message}");
    assert!(message.contains("Microsoft.Insights/register/action"), "{message}");
    assert_eq!(calls(cluster, "POST", "/register").len(), 1);
}

async fn a_resource_passes_to_another_kind_untouched(cluster: &Cluster) {
    cluster.make_ready(&group("estate")).await;
    let (mut old, id) = (account("heirloom", json!({"name": "estate"})), storage_id("estate", "heirloom"));
    old["spec"]["tags"] = json!({"only": "old"});
    cluster.make_ready(&old).await;
    let heir_with = |sku: &str| {
        let mut heir =
            probe("heir", json!([ensure(&id, json!({"location": "westus", "sku": {"name": sku}}))]));
        heir["spec"]["finalize"] =
            json!([{"do": "azure.delete", "resource": id, "apiVersion": crate::VERSION}]);
        heir
    };
    let heir = heir_with("Standard_GRS");
    cluster.apply(&heir).await;
    cluster.until_reason(&heir, "AlreadyClaimed").await;

    cluster.annotate(&old, HAND_OVER_TO, "heir").await;
    cluster.until_reason(&old, "InvalidHandOver").await;
    cluster.annotate(&old, HAND_OVER_TO, "Probe.test.pintle.dev/hier").await;
    cluster.delete(&old).await;
    cluster.until_reason(&old, "HandingOver").await;
    cluster.annotate(&old, HAND_OVER_TO, "Probe.test.pintle.dev/heir").await;
    assert!(cluster.until_reason(&heir, "HandOverDiffers").await.contains("/sku/name"));

    cluster.create_namespace("other").await;
    let mut namesake = heir_with("Standard_LRS");
    namesake["metadata"]["namespace"] = "other".into();
    cluster.apply(&namesake).await;
    cluster.until_reason(&namesake, "Denied").await;

    cluster.make_ready(&heir_with("Standard_LRS")).await;
    cluster.until_gone(&old).await;
    cluster.annotate(&heir, "pintle.dev/reconcile-at", "now").await;
    settle().await;
    let claim = &claim_on(cluster, &id).await.unwrap()["spec"];
    assert_eq!(
        json!([claim["origin"], claim["claimant"]["kind"], claim["heirs"]]),
        json!(["Created", "Probe", null])
    );
    assert_eq!(["PUT", "PATCH", "DELETE"].map(|method| calls(cluster, method, "/heirloom").len()), [1, 0, 0]);
    remove(cluster, &heir).await;
    assert!(!cluster.emulator().resources().contains_key(&id.to_lowercase()));
}
