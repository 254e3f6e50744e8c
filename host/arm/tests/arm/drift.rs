//! What counts as drift, removed fields, fields that are Azure's, and writes that do not hold.

use jiff::SignedDuration;
use pintle_arm::HashKey;
use serde_json::{Value, json};

use crate::rig::{CLUSTER, Memory, NETWORK, PLAIN, Rig, desired, id, located, with};

#[tokio::test]
async fn the_case_of_an_id_or_a_region_is_no_drift_and_that_of_a_tag_is() {
    let rig = Rig::start().await;
    let target = id("/providers/Microsoft.Web/serverFarms/Plan").to_string();
    let mut wanted = desired(located(json!({"target": target})));
    wanted.body["tags"] = json!({"stage": "prod"});
    let rest = "/providers/Microsoft.App/containerApps/app";
    let mut ledger = rig.create(rest, &wanted).await;
    assert_eq!(rig.shown(rest).unwrap()["location"], "West US");
    rig.change(rest, json!({"properties": {"target": target.to_lowercase()}}));
    rig.rests(rest, &mut ledger, &wanted).await;
    rig.change(rest, json!({"tags": {"stage": "Prod"}}));
    assert_eq!(rig.ensure(rest, &mut ledger, &wanted).await.unwrap()["tags"]["stage"], "prod");
    assert_eq!(
        ledger.told("DriftCorrected"),
        [format!("{} had changed at /tags/stage, which is set back", id(rest))]
    );
}

#[tokio::test]
async fn removed_tags_labels_and_taints_are_cleared_where_azure_keeps_what_is_left_out() {
    let rig = Rig::start().await;
    let pool =
        json!({"name": "system", "count": 1, "nodeLabels": {"a": "1"}, "nodeTaints": ["a=1:NoSchedule"]});
    let mut wanted = desired(located(json!({"agentPoolProfiles": [pool]})));
    wanted.body["tags"] = json!({"a": "1"});
    let mut ledger = rig.create(CLUSTER, &wanted).await;
    let bare = desired(located(json!({"agentPoolProfiles": [{"name": "system", "count": 1}]})));
    let shown = rig.ensure(CLUSTER, &mut ledger, &bare).await.unwrap();
    let pool = &shown["properties"]["agentPoolProfiles"][0];
    assert_eq!([&shown["tags"]["a"], &pool["nodeLabels"]["a"], &pool["nodeTaints"][0]], [&Value::Null; 3]);
    assert_eq!((rig.sent("PUT", CLUSTER).len(), &ledger.notices), (2, &Vec::new()));
    rig.rests(CLUSTER, &mut ledger, &bare).await;
}

#[tokio::test]
async fn a_removed_field_that_still_shows_is_sent_empty_and_otherwise_reported() {
    let rig = Rig::start().await;
    let full = json!({"storageProfile": {"blob": true}, "kubernetesVersion": "1.30.1"});
    let mut ledger = rig.create(CLUSTER, &desired(located(full))).await;
    let bare = desired(located(json!({})));
    let shown = rig.ensure(CLUSTER, &mut ledger, &bare).await.unwrap();
    assert_eq!(shown["properties"]["storageProfile"]["blob"], Value::Null);
    assert_eq!(rig.sent("PUT", CLUSTER)[2]["properties"]["storageProfile"], json!({}));
    assert!(ledger.told("ValueKept")[0].contains("sets /properties/kubernetesVersion,"));
    assert_eq!(rig.sent("PUT", CLUSTER).len(), 3);
    rig.rests(CLUSTER, &mut ledger, &bare).await;
}

#[tokio::test]
async fn an_empty_value_that_azure_refuses_does_not_stall_the_object() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(CLUSTER, &desired(located(json!({"storageProfile": {"blob": true}})))).await;
    let bare = desired(located(json!({})));
    rig.job(&id(CLUSTER), &mut ledger).ensure(&bare).await.unwrap_err();
    rig.fault(json!({"method": "PUT", "status": 400}));
    rig.ensure(CLUSTER, &mut ledger, &bare).await.unwrap();
    assert!(ledger.told("ValueKept")[0].contains("/properties/storageProfile/blob"));
    rig.rests(CLUSTER, &mut ledger, &bare).await;
}

#[tokio::test]
async fn a_failover_is_no_drift_and_an_edit_sends_the_live_zones() {
    let rig = Rig::start().await;
    let rest = "/providers/Microsoft.DBforPostgreSQL/flexibleServers/db";
    let zones = |main, standby| json!({"availabilityZone": main, "highAvailability": {"mode": "ZoneRedundant", "standbyAvailabilityZone": standby}});
    let places = ["availabilityZone", "highAvailability/standbyAvailabilityZone", "createMode"]
        .map(|it| format!("/properties/{it}"));
    let mut wanted = with(located(zones("2", "3")), json!({"createOnly": places}));
    wanted.body["properties"]["createMode"] = "Create".into();
    let mut ledger = rig.create(rest, &wanted).await;
    rig.change(rest, json!({"properties": zones("3", "2")}));
    wanted.body["properties"]["availabilityZone"] = "1".into();
    rig.rests(rest, &mut ledger, &wanted).await;

    wanted.body["tags"] = json!({"a": "1"});
    rig.ensure(rest, &mut ledger, &wanted).await.unwrap();
    let sent = |body: &Value| json!(places.each_ref().map(|place| body.pointer(place)));
    assert_eq!(
        rig.sent("PUT", rest).iter().map(sent).collect::<Value>(),
        json!([["2", "3", "Create"], ["3", "2", null]])
    );
}

#[tokio::test]
async fn an_autoscaled_pool_is_never_scaled_back() {
    let rig = Rig::start().await;
    let pool = |name, label| json!({"name": name, "count": 3, "enableAutoScaling": true, "nodeLabels": {"a": label}});
    let wanted = |pools| desired(located(json!({"agentPoolProfiles": pools})));
    let mut ledger = rig.create(CLUSTER, &wanted(json!([pool("system", "1")]))).await;
    rig.change(&format!("{CLUSTER}/agentPools/system"), json!({"properties": {"count": 9}}));
    rig.rests(CLUSTER, &mut ledger, &wanted(json!([pool("system", "1")]))).await;
    rig.ensure(CLUSTER, &mut ledger, &wanted(json!([pool("added", "1"), pool("system", "2")])))
        .await
        .unwrap();
    let pools = &rig.sent("PUT", CLUSTER)[1]["properties"]["agentPoolProfiles"];
    assert_eq!(
        json!([pools[0]["count"], pools[1]["count"], pools[1]["nodeLabels"]["a"]]),
        json!([3, 9, "2"])
    );
}

#[tokio::test]
async fn an_ignored_field_is_sent_only_when_the_spec_changes_it() {
    let mut rig = Rig::start().await;
    let body = |capacity: Value, tag: u8| json!({"location": "westus", "sku": {"name": "a", "capacity": capacity}, "tags": {"a": tag.to_string()}});
    let wanted = |capacity: u8, tag| with(body(capacity.into(), tag), json!({"ignore": ["/sku/capacity"]}));
    let mut ledger = rig.create(PLAIN, &desired(body(2.into(), 0))).await;
    let mut capacity_after = async |rig: &Rig, wanted| {
        rig.ensure(PLAIN, &mut ledger, &wanted).await.unwrap()["sku"]["capacity"].clone()
    };
    rig.change(PLAIN, json!({"sku": {"capacity": 9}}));
    assert_eq!(capacity_after(&rig, wanted(2, 1)).await, 9);
    assert_eq!(capacity_after(&rig, wanted(2, 2)).await, 9);
    rig.key = HashKey::new(b"another");
    assert_eq!(capacity_after(&rig, wanted(2, 2)).await, 9);
    assert_eq!(capacity_after(&rig, wanted(4, 2)).await, 4);

    let mut unset = wanted(0, 2);
    unset.body["sku"] = json!({"name": "a"});
    assert_eq!(capacity_after(&rig, unset).await, 4);
    assert_eq!(capacity_after(&rig, wanted(5, 2)).await, 5);
    rig.change(PLAIN, json!({"sku": {"capacity": 9}}));
    assert_eq!(capacity_after(&rig, desired(body(5.into(), 2))).await, 5);
}

#[tokio::test]
async fn drift_that_keeps_coming_back_stalls_and_is_retried_slowly() {
    let rig = Rig::start().await;
    let wanted = |size: u8| desired(located(json!({"size": size})));
    let mut ledger = rig.create(PLAIN, &wanted(1)).await;
    let round = async |ledger: &mut Memory, size| {
        rig.change(PLAIN, json!({"properties": {"size": 7}}));
        rig.ensure(PLAIN, ledger, &wanted(size)).await
    };
    for _ in 0..5 {
        round(&mut ledger, 1).await.unwrap();
    }
    for (minutes, is_due) in [(0, false), (14, false), (2, true), (16, false), (16, true)] {
        ledger.record.as_mut().unwrap().repairs.as_mut().unwrap().last -= SignedDuration::from_mins(minutes);
        let stall = round(&mut ledger, 1).await.err();
        assert_eq!(stall.is_none(), is_due);
        assert!(
            stall
                .is_none_or(|it| it.reason == "NotConverging" && it.message.contains("at /properties/size:"))
        );
    }
    assert_eq!(rig.sent("PUT", PLAIN).len(), 8);
    round(&mut ledger, 2).await.unwrap();
    round(&mut ledger, 2).await.unwrap();
}

#[tokio::test]
async fn a_correction_that_azure_accepts_and_ignores_is_not_taken_for_done() {
    let rig = Rig::start().await;
    let wanted = desired(located(json!({"size": 1})));
    let mut ledger = rig.create(PLAIN, &wanted).await;
    rig.change(PLAIN, json!({"properties": {"size": 7}}));
    rig.fault(json!({"method": "PUT", "status": 200, "body": {}}));
    for _ in 0..3 {
        assert_eq!(rig.ensure(PLAIN, &mut ledger, &wanted).await.unwrap_err().reason, "NotConverging");
    }
    assert_eq!(rig.sent("PUT", PLAIN).len(), 2);
    rig.change(PLAIN, json!({"properties": {"size": 1}}));
    rig.rests(PLAIN, &mut ledger, &wanted).await;
}

#[tokio::test]
async fn a_creation_that_never_shows_is_not_repeated_without_end() {
    let (rig, mut ledger) = (Rig::start().await, Memory::default());
    let wanted = |size: u8| desired(located(json!({"size": size})));
    rig.fault(json!({"method": "PUT", "status": 200, "body": {}}));
    for _ in 0..2 {
        assert_eq!(rig.ensure(PLAIN, &mut ledger, &wanted(1)).await.unwrap_err().reason, "NotConverging");
    }
    assert_eq!(rig.sent("PUT", PLAIN).len(), 6);
    rig.emulator.clear_faults();
    rig.ensure(PLAIN, &mut ledger, &wanted(2)).await.unwrap();
}

#[tokio::test]
async fn a_failed_state_is_not_ready_and_is_written_again_although_nothing_differs() {
    let rig = Rig::start().await;
    let (wanted, mut ledger) = (desired(located(json!({}))), Memory::default());
    let failure = json!({"status": "Failed", "error": {"code": "InvalidLink", "message": "It broke."}});
    rig.job(&id(NETWORK), &mut ledger).ensure(&wanted).await.unwrap_err();
    rig.fault(json!({"path": "/operationStatuses/", "status": 200, "times": 1, "body": failure}));
    let failed = json!({"location": "westus", "properties": {"provisioningState": "Failed"}});
    rig.fault(json!({"method": "GET", "path": "/net$", "status": 200, "times": 2, "body": failed}));
    let error = rig.job(&id(NETWORK), &mut ledger).ensure(&wanted).await.unwrap_err();
    assert!(error.reason == "InvalidLink" && error.message.contains("It broke."), "{error}");
    rig.job(&id(NETWORK), &mut ledger).ensure(&wanted).await.unwrap_err();
    assert_eq!(rig.sent("PUT", NETWORK).len(), 2);
    rig.ensure(NETWORK, &mut ledger, &wanted).await.unwrap();
}

#[tokio::test]
async fn an_unknown_state_is_shown_and_polled_ever_more_slowly_unless_declared_final() {
    let rig = Rig::start().await;
    rig.create("/providers/Microsoft.Automation/automationAccounts/a", &desired(located(json!({})))).await;
    let (job, wanted) =
        ("/providers/Microsoft.Automation/automationAccounts/a/jobs/j", json!({"properties": {"a": 1}}));
    let mut ledger = rig.create(job, &desired(wanted.clone())).await;
    assert_eq!(rig.shown(job).unwrap()["properties"]["provisioningState"], "Completed");

    rig.change(job, json!({"properties": {"provisioningState": "Parked"}}));
    let mut waits = Vec::new();
    for minutes in [4, 16, 600, 0] {
        let error = rig.job(&id(job), &mut ledger).ensure(&desired(wanted.clone())).await.unwrap_err();
        assert!(error.message.contains("is Parked"), "{error}");
        waits.push(error.retry_after.unwrap().as_secs() / 60);
        *ledger.record.as_mut().unwrap().waiting_since.as_mut().unwrap() -=
            SignedDuration::from_mins(minutes);
    }
    assert_eq!(waits, [0, 1, 5, 10]);
    rig.rests(job, &mut ledger, &with(wanted, json!({"readyStates": ["parked"]}))).await;
}
