use pintle_e2e::host_options;
use serde_json::{Value, json};

use crate::lab::{Lab, SITE, STORAGE, THING};

pub async fn an_action_on_deletion_runs_before_its_target_goes(lab: Lab<'_>) {
    let site = lab.site("farewell-site").await;
    let spec = |target: Value| json!({"type": SITE, "target": target, "action": "stop", "when": "Delete"});
    let stop = lab.arm("Action", "stop", spec(json!({"name": "farewell-site"})));
    let moot = lab.arm("Action", "moot", spec(json!({"armId": lab.id(SITE, "absent")})));
    tokio::join!(lab.make_ready(&stop), lab.make_ready(&moot));
    let writes = lab.writes().len();
    assert!(lab.sent("POST", "").is_empty());
    lab.delete(&site).await;
    assert!(lab.until_reason(&site, "WaitingForDependents").await.contains("ArmAction stop"));
    lab.clear().await;
    assert_eq!(
        lab.writes()[writes..],
        ["POST stop", "DELETE farewell-site", "DELETE plan", "DELETE farewell"]
    );
}

pub async fn an_edit_during_an_action_does_not_repeat_it(lab: Lab<'_>) {
    lab.apply(&lab.resource(THING, "thing", json!({}))).await;
    let fault = json!({"method": "POST", "path": "/inflight/.*/failover", "answer": "drop", "times": 1});
    lab.emulator().add_fault(fault).unwrap();
    let spec = json!({"type": THING, "target": {"name": "thing"}, "action": "failover", "body": {"to": "a"}});
    let action = lab.arm("Action", "failover", spec);
    lab.apply(&action).await;
    lab.until_reason(&action, "ActionOutcomeUnknown").await;
    lab.edit(&action, json!({"body": {"to": "b"}})).await;
    lab.until_condition(&action, "Stalled").await;
    assert_eq!(lab.sent("POST", "/failover").len(), 1);

    lab.edit(
        &action,
        json!({"runId": "2", "action": null, "method": "PATCH", "body": {"to": null, "tags": {"a": "1"}}}),
    )
    .await;
    lab.until_ready(&action).await;
    assert_eq!(lab.azure(&lab.id(THING, "thing"))["tags"], json!({"a": "1"}));
    lab.clear().await;
}

pub async fn a_result_survives_a_restart_and_the_action_is_never_repeated(lab: Lab<'_>) {
    let current =
        json!({"action": "listKeys", "from": "/keys/0/value", "secret": {"name": "current", "key": "key"}});
    let files = lab.account("oncefiles", json!({"exports": [current]}));
    lab.make_ready(&files).await;
    let old_key = lab.secret_value("current", "key").await;
    let rotate = lab.arm(
        "Action",
        "rotate",
        json!({
            "type": STORAGE,
            "target": {"name": "oncefiles"},
            "action": "regenerateKey",
            "body": {"keyName": "key1"},
            "exports": [
                {"from": "/keys/0/value", "secret": {"name": "rotated", "key": "key"}},
                {"from": "/keys", "status": "keys"},
            ],
        }),
    );
    let output = lab.make_ready(&rotate).await["status"]["output"].take();
    let key = lab.secret_value("rotated", "key").await;
    assert!(key != old_key && output["keys"].as_array().unwrap().len() == 2);

    lab.host().unwrap().kill();
    lab.edit(&rotate, json!({"body": {"keyName": "key2"}})).await;
    let _host = lab.start_host(host_options()).unwrap();
    assert_eq!(lab.until_ready(&rotate).await["status"]["output"], output);
    lab.rests().await;
    assert_eq!(
        [lab.secret_value("rotated", "key").await, lab.secret_value("current", "key").await],
        [&*key; 2]
    );

    // As after a restore from a backup.
    let forget = r#"[{"op": "replace", "path": "/status", "value": {}}]"#;
    let patch =
        ["patch", "armaction/rotate", "-n", lab.name, "--subresource=status", "--type=json", "-p", forget];
    lab.kubectl(&patch).await.ok();
    lab.annotate(&rotate, "pintle.dev/reconcile-at", "now").await;
    assert!(lab.until_reason(&rotate, "ExportFailed").await.contains("lost"));
    assert_eq!(
        (lab.sent("POST", "/regenerateKey").len(), lab.secret_value("rotated", "key").await),
        (1, key)
    );
    lab.clear().await;
}

pub async fn an_action_on_deletion_heeds_detaching_and_can_be_repeated(lab: Lab<'_>) {
    let thing = lab.resource(THING, "thing", json!({}));
    lab.make_ready(&thing).await;
    let spec = json!({"type": THING, "target": {"armId": lab.id(THING, "thing")}, "action": "purge", "when": "Delete"});
    let purge = lab.arm("Action", "purge", spec);
    lab.make_ready(&purge).await;
    lab.annotate(&purge, "serviceoperator.azure.com/reconcile-policy", "detach-on-delete").await;
    lab.remove(&purge).await;
    assert!(lab.sent("POST", "").is_empty());

    lab.make_ready(&purge).await;
    lab.delete(&thing).await;
    assert!(lab.until_reason(&thing, "WaitingForDependents").await.contains("ArmAction purge"));
    lab.emulator().add_fault(json!({"path": "/parting/.*/purge", "status": 504, "times": 1})).unwrap();
    lab.delete(&purge).await;
    lab.until_reason(&purge, "ActionOutcomeUnknown").await;
    lab.edit(&purge, json!({"runId": "2"})).await;
    lab.until_gone(&thing).await;
    assert_eq!(lab.sent("POST", "/purge").len(), 2);
    lab.clear().await;
}
