use pintle_e2e::{Build, Cluster, eventually, object, probe};
use serde_json::{Value, json};

use crate::{call, claims, group_id, install_probe, remove, sent};

fn thing(name: &str) -> String {
    group_id("shop") + "/providers/Microsoft.Insights/autoscaleSettings/" + name
}

fn ensure(id: &str, properties: Value) -> Value {
    call("ensure", id, json!({"body": {"location": "westus", "properties": properties}, "carryOn": false}))
}

async fn until_event(cluster: &Cluster, reason: &str, text: &str) {
    eventually(reason, async || {
        let events = cluster.list("v1", "Event", "").await;
        let fits =
            |event: &Value| event["reason"] == reason && event["message"].as_str().unwrap().contains(text);
        events.iter().any(fits).then_some(()).ok_or_else(|| json!(events).to_string())
    })
    .await;
}

#[tokio::test]
async fn options_need_their_rights_and_what_the_host_does_is_told_in_events() {
    let cluster = Cluster::start().await;
    install_probe(&cluster).await;
    let (id, kept) = (thing("one"), thing("kept"));
    let steps = [
        ensure(&group_id("shop"), json!({})),
        ensure(&id, json!({"size": 1, "colour": "red"})),
        ensure(&kept, json!({})),
    ];
    let mut owner = probe("owner", json!(steps));
    owner["spec"]["finalize"] = json!([call("delete", &id, json!({"carryOn": false}))]);
    cluster.make_ready(&owner).await;
    cluster.emulator().change(&id, json!({"properties": {"size": 2, "spare": "theirs"}})).unwrap();
    cluster.annotate(&owner, "pintle.dev/reconcile-at", "now").await;
    until_event(&cluster, "DriftCorrected", "at /properties/size,").await;

    let action = |id: &str, name: &str, method: &str| {
        call("action", id, json!({"action": name, "options": {"method": method}}))
    };
    let attempts = [
        (action(&id, "", "DELETE"), "Denied"),
        (action(&id, "", "PUT"), "Denied"),
        (action(&group_id("shop"), "resources", "DELETE"), "Denied"),
        (action(&thing("unclaimed"), "cache", "DELETE"), "Denied"),
        (call("get", &id, json!({"options": {"locks": [group_id("g").replace('0', "1")]}})), "Denied"),
        (call("get", &id, json!({"options": {"headers": {"Authorization": "a"}}})), "InvalidOptions"),
        (call("update", &id, json!({"body": {}, "options": {"readAction": "restart"}})), "InvalidOptions"),
        (call("update", &id, json!({"body": {"properties": {"colour": "blue"}}})), "FieldConflict"),
    ];
    let steps: Vec<_> = attempts.iter().map(|(step, _)| step).collect();
    let results = &cluster.make_ready(&probe("careless", json!(steps))).await["status"]["results"];
    for (index, (step, reason)) in attempts.iter().enumerate() {
        assert_eq!(results[index]["error"]["reason"], *reason, "{step}");
    }

    let rights = ["read", "write"].map(|verb| format!("Microsoft.Insights/autoscaleSettings/{verb}"));
    let writer = Build::of("probe").with(json!({"cleanup": true})).renamed("writer", "Writer");
    cluster.install(&writer, json!({"azure": [{"actions": rights}]})).await;
    let spare = json!({"properties": {"spare": "ours"}});
    let spec = json!({
        "steps": [
            call("update", &id, json!({"body": spare, "options": {"readAction": "list"}})),
            call("update", &id, json!({"body": spare, "options": {"restore": true}, "carryOn": false})),
        ],
        "finalize": [call("delete", &id, json!({"options": {"undoUpdate": true}, "carryOn": false}))],
    });
    let update = object("test.pintle.dev/v1", "Writer", "update", json!({"spec": spec}));
    assert_eq!(cluster.make_ready(&update).await["status"]["results"][0]["error"]["kind"], "denied");
    let shown = || cluster.emulator().resources()[&id.to_lowercase()]["properties"]["spare"].clone();
    assert_eq!(shown(), "ours");
    remove(&cluster, &update).await;
    assert_eq!(
        (shown(), sent(&cluster, "DELETE").len(), sent(&cluster, "POST").len()),
        (json!("theirs"), 0, 0)
    );

    remove(&cluster, &owner).await;
    until_event(&cluster, "Deleted", &format!("deleted {id} (its object is being deleted)")).await;
    until_event(&cluster, "Released", &format!("{kept} stays in Azure: the plugin did not delete it")).await;
    assert_eq!(claims(&cluster).await, [] as [Value; 0]);
}
