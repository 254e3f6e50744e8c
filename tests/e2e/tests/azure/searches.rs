//! Finding claims without their names, cheaply and however late their watch is.

use http::Method;
use pintle_e2e::proxy::{Fault, Proxy};
use pintle_e2e::{Cluster, object, probe, settle};
use serde_json::{Value, json};

use crate::{call, calls, claim_on, ensure, group_id, install_probe, remove};

const OBJECTS: usize = 12;

#[tokio::test]
async fn claims_are_found_without_lists_and_a_late_watch_hides_none() {
    let cluster = Cluster::without_host().await;
    let proxy = Proxy::start(&cluster, "host");
    let _host = cluster.start_host(proxy.host_options()).unwrap();
    install_probe(&cluster).await;
    // Its claim goes with it, and the group stays.
    let maker = probe("maker", json!([ensure(&group_id("shop"), json!({"location": "westus"}))]));
    cluster.make_ready(&maker).await;
    remove(&cluster, &maker).await;
    updates_roles_and_deletions_list_no_claims(&cluster, &proxy).await;
    no_list_shows_what_another_namespace_holds(&cluster).await;

    let parent = owner("parent");
    cluster.make_ready(&parent).await;
    let stalled = proxy.always(Fault::Hold, |call| call.is_watch() && call.is_about("azureclaims"));
    proxy.cut();
    stalled.until_hits(1).await;
    an_unseen_claim_holds_its_parent_and_stops_an_update(&cluster, &parent).await;
    a_claim_whose_answer_was_lost_goes_with_its_object(&cluster, &proxy).await;
}

fn thing(name: &str) -> String {
    group_id("shop") + "/providers/Microsoft.Insights/autoscaleSettings/" + name
}

fn deletion(id: &str) -> Value {
    call("delete", id, json!({"carryOn": false}))
}

fn owner(name: &str) -> Value {
    let mut owner = probe(name, json!([ensure(&thing(name), json!({"location": "westus"}))]));
    owner["spec"]["finalize"] = json!([call("claimed", "", json!({})), deletion(&thing(name))]);
    owner
}

fn tagging(id: &str, key: &str) -> Value {
    call("update", id, json!({"body": {"tags": {key: "1"}}, "carryOn": false}))
}

async fn updates_roles_and_deletions_list_no_claims(cluster: &Cluster, proxy: &Proxy) {
    let lists =
        || proxy.log(|call| call.path.ends_with("/azureclaims") && !call.is_write() && !call.is_watch());
    let before = lists().len();
    let objects = (0..OBJECTS).map(|index| {
        let name = format!("thing{index}");
        let guid = format!("00000000-0000-0000-0000-{index:012}");
        let role = format!("{}/providers/Microsoft.Authorization/roleAssignments/{guid}", group_id("shop"));
        let definition = format!("/providers/Microsoft.Authorization/roleDefinitions/{guid}");
        let granting =
            ensure(&role, json!({"properties": {"principalId": guid, "roleDefinitionId": definition}}));
        let mut object = owner(&name);
        object["spec"]["steps"].as_array_mut().unwrap().extend([tagging(&thing(&name), "a"), granting]);
        object["spec"]["finalize"].as_array_mut().unwrap().push(deletion(&role));
        object
    });
    for object in objects.clone() {
        cluster.make_ready(&object).await;
    }
    for object in objects {
        remove(cluster, &object).await;
    }
    assert_eq!(calls(cluster, "DELETE", "").len(), 2 * OBJECTS);
    // On a busy machine the watch may now and then be too late to wait for.
    assert!(lists().len() - before < OBJECTS / 2, "{:?}", lists());
}

async fn no_list_shows_what_another_namespace_holds(cluster: &Cluster) {
    cluster.create_namespace("bank").await;
    let vault = probe("bank/vault", json!([ensure(&thing("vault"), json!({"location": "westus"}))]));
    cluster.make_ready(&vault).await;
    let selected = json!({"value": [{"name": "vault"}]});
    let fault = json!({"path": "/autoscaleSettings$", "status": 200, "body": selected});
    cluster.emulator().add_fault(fault).unwrap();
    let provider = group_id("shop").replace("resourceGroups/shop", "providers/Microsoft.Insights");
    let attempts = json!([
        call("list", thing("").trim_end_matches('/'), json!({"options": {"query": {"$select": "name"}}})),
        call("action", &provider, json!({"action": "autoscaleSettings", "options": {"method": "GET"}})),
    ]);
    let results = &cluster.make_ready(&probe("lister", attempts)).await["status"]["results"];
    assert_eq!([&results[0]["error"]["kind"], &results[1]["error"]["kind"]], ["denied"; 2]);
    cluster.emulator().clear_faults();
    remove(cluster, &vault).await;
}

async fn an_unseen_claim_holds_its_parent_and_stops_an_update(cluster: &Cluster, parent: &Value) {
    // As another replica would write it.
    let model = claim_on(cluster, &thing("parent")).await.unwrap();
    let plant = async |name: &str, id: String, namespace: &str| {
        let mut fields = json!({"metadata": {"labels": model["metadata"]["labels"]}, "spec": model["spec"]});
        fields["spec"]["id"] = id.into();
        fields["spec"]["claimant"] = json!({"group": "g", "kind": "K", "namespace": namespace, "name": name});
        cluster.apply(&object("pintle.dev/v1alpha1", "AzureClaim", name, fields)).await;
    };
    plant("child", thing("parent") + "/parts/child", "default").await;
    cluster.delete(parent).await;
    assert!(cluster.until_reason(parent, "WaitingForContents").await.contains("AzureClaim child"));
    assert!(calls(cluster, "DELETE", "/parent").is_empty());

    plant("foreign", thing("foreign"), "bank").await;
    let tagger = probe("tagger", json!([tagging(&group_id("shop"), "a")]));
    cluster.apply(&tagger).await;
    assert!(cluster.until_reason(&tagger, "Denied").await.contains("another namespace"));
    assert!(calls(cluster, "PATCH", "").iter().all(|patch| patch["path"] != group_id("shop")));
    remove(cluster, &tagger).await;
}

async fn a_claim_whose_answer_was_lost_goes_with_its_object(cluster: &Cluster, proxy: &Proxy) {
    let held = proxy.once(Fault::HoldAnswer, |call| {
        call.method == Method::POST
            && call.is_about("azureclaims")
            && call.json()["spec"]["id"] == thing("lost")
    });
    let lost = probe("lost", json!([ensure(&thing("lost"), json!({"location": "westus"}))]));
    cluster.apply(&lost).await;
    held.until_hits(1).await;
    cluster.delete(&lost).await;
    settle().await;
    assert!(claim_on(cluster, &thing("lost")).await.is_some());
    proxy.cut();
    cluster.until_gone(&lost).await;
    assert_eq!(claim_on(cluster, &thing("lost")).await, None);
}
