use pintle_e2e::probe;
use serde_json::json;

use crate::{POLICY, account, call, group, group_id, install_probe, remove, with_plugins};

#[tokio::test]
async fn tenants_that_share_an_identity_cannot_reach_each_others_resources() {
    let cluster = with_plugins(&["resources", "storage"]).await;
    install_probe(&cluster).await;
    for name in ["bank", "shop"] {
        cluster.create_namespace(name).await;
        cluster.make_ready(&group(&format!("{name}/{name}"))).await;
    }
    let mut common = group("common");
    common["metadata"]["annotations"] = json!({POLICY: "detach-on-delete"});
    cluster.make_ready(&common).await;
    remove(&cluster, &common).await;
    cluster.make_ready(&account("bank/vault", json!({"armId": group_id("common")}))).await;
    let in_group =
        |group: &str, name: &str| group_id(group) + "/providers/Microsoft.Storage/storageAccounts" + name;
    let (vault, requests) = (in_group("common", "/vault"), cluster.emulator().requests().len());

    let mut by_id = account("shop/vault", json!({"armId": group_id("COMMON")}));
    by_id["metadata"]["annotations"] = json!({POLICY: "skip"});
    by_id["spec"]["operatorSpec"] = json!({"secrets": {"key1": {"name": "loot", "key": "key"}}});
    let mut by_name = group("shop/bank");
    by_name["metadata"]["annotations"] = json!({format!("{POLICY}-if-exists"): "manage"});
    for attempt in
        [by_id, by_name, account("shop/inside", json!({"armId": group_id("bank")})), group("shop/common")]
    {
        cluster.apply(&attempt).await;
        assert!(cluster.until_reason(&attempt, "Denied").await.contains("another namespace"));
        remove(&cluster, &attempt).await;
    }

    let (own, body) = (in_group("shop", "/own"), json!({"body": {"tags": {"a": "b"}}}));
    let elsewhere = group_id("g").replace('0', "1");
    let attempts = json!([
        call("get", &vault, json!({})),
        call("get", &format!("{vault}/blobServices/default"), json!({})),
        call("list", &in_group("bank", ""), json!({})),
        call("update", &vault, body.clone()),
        call("update", &group_id("common"), body.clone()),
        call("action", &vault, json!({"action": "listKeys"})),
        call("delete", &vault, json!({})),
        call(
            "ensure",
            &(group_id("common") + "/providers/Microsoft.Authorization/roleAssignments/r"),
            body.clone()
        ),
        call("ensure", &own, json!({"body": {"properties": {"source": vault}}})),
        call("ensure", &own, json!({"body": {"identity": {"userAssignedIdentities": {elsewhere: {}}}}})),
        call("ensure", &(group_id("shop") + "/providers/Microsoft.Resources/deployments/d"), body),
        call("action", &group_id("shop"), json!({"action": "moveResources"})),
    ]);
    let thief = cluster.make_ready(&probe("shop/thief", attempts.clone())).await;
    for (index, attempt) in attempts.as_array().unwrap().iter().enumerate() {
        assert_eq!(thief["status"]["results"][index]["error"]["kind"], "denied", "{attempt}");
    }
    // Only the group that nobody has claimed was even read.
    for request in &cluster.emulator().requests()[requests..] {
        assert_eq!((&request["method"], &request["path"]), (&json!("GET"), &json!(group_id("common"))));
    }

    let lists =
        [group_id("").trim_end_matches('/'), &in_group("common", "")].map(|id| call("list", id, json!({})));
    let results = &cluster.make_ready(&probe("shop/lister", json!(lists))).await["status"]["results"];
    let names: Vec<_> = results[0]["ok"].as_array().unwrap().iter().map(|group| &group["name"]).collect();
    assert_eq!((json!(names), &results[1]["ok"]), (json!(["common", "shop"]), &json!([])));
}
