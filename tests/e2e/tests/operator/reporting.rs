use pintle_e2e::{Build, Cluster, condition, config_map, eventually, probe, settle};
use serde_json::{Value, json};

use crate::{apply, count_run, event_reasons, luggage, runs, with_probe};

/// The verdict of kstatus, which `helm --wait` and Flux use.
fn kstatus(object: &Value) -> &'static str {
    let holds = |type_| condition(object, type_)["status"] == "True";
    let observed = &object["status"]["observedGeneration"];
    match () {
        () if !observed.is_null() && *observed != object["metadata"]["generation"] => "InProgress",
        () if holds("Reconciling") => "InProgress",
        () if holds("Stalled") => "Failed",
        () if condition(object, "Ready")["status"] == "False" => "InProgress",
        () => "Current",
    }
}

#[tokio::test]
async fn conditions_and_events_follow_the_outcome() {
    let cluster = with_probe().await;
    let subject = probe("subject", json!([]));
    for (state, type_, verdict) in [
        ("waiting", "Reconciling", "InProgress"),
        ("stalled", "Stalled", "Failed"),
        ("failed", "Reconciling", "InProgress"),
        ("ready", "Ready", "Current"),
    ] {
        cluster.apply(&probe("subject", json!([{"do": "outcome", "state": state, "message": "why"}]))).await;
        let stored = cluster.until_condition(&subject, type_).await;
        assert_eq!((kstatus(&stored), &condition(&stored, "Ready")["message"]), (verdict, &json!("why")));
        assert!(condition(&stored, "Reconciling").is_null() || condition(&stored, "Stalled").is_null());
    }
    let announce = json!({"do": "kube.event", "reason": "Packed"});
    cluster.make_ready(&probe("subject", json!([announce]))).await;
    cluster.annotate(&subject, "pintle.dev/reconcile-at", "again").await;
    settle().await;
    assert_eq!(event_reasons(&cluster, "subject").await, ["Waiting", "Stalled", "Failed", "Ready", "Packed"]);

    cluster.host().unwrap().terminate().await.unwrap();
    let unseen = probe("unseen", json!([]));
    cluster.apply(&unseen).await;
    assert_eq!(kstatus(&cluster.get(&unseen).await.unwrap()), "InProgress");
}

#[tokio::test]
async fn a_run_that_is_put_off_leaves_a_ready_object_ready() {
    let cluster = with_probe().await;
    let put_off = json!({"do": "fail", "kind": "pending", "reason": "Throttled", "unlessEmpty": "object/metadata/annotations"});
    let subject = probe("subject", json!([count_run(), put_off]));
    let ready = cluster.make_ready(&subject).await;
    cluster.annotate(&subject, "pintle.dev/reconcile-at", "now").await;
    eventually("a retry", async || (runs(&cluster, "subject") > 2).then_some(()).ok_or_else(String::new))
        .await;
    assert_eq!(cluster.get(&subject).await.unwrap()["status"], ready["status"]);
    cluster.apply(&probe("subject", json!([put_off]))).await;
    cluster.until_reason(&subject, "Throttled").await;
}

#[tokio::test]
async fn a_clock_in_the_status_does_not_wake_its_object() {
    let cluster = with_probe().await;
    // Reading itself makes each a dependent of its own status.
    let myself = json!({"do": "kube.get", "apiVersion": "test.pintle.dev/v1", "kind": "Probe", "name": "${object/metadata/name}"});
    let steps = json!([myself, {"do": "now"}, {"do": "random"}]);
    let clocks: Vec<_> = (0..200).map(|index| probe(&format!("c{index}"), steps.clone())).collect();
    cluster.apply_all(clocks.clone()).await;
    for clock in &clocks {
        cluster.until_ready(clock).await;
    }
    settle().await;
    let writes = cluster.host_writes();
    assert_eq!(writes.iter().filter(|write| write.starts_with("patch probes/status")).count(), 200);
}

#[tokio::test]
async fn an_object_that_keeps_waking_itself_is_slowed_and_failures_back_off() {
    let cluster = with_probe().await;
    let list = json!({"do": "kube.list", "apiVersion": "v1", "kind": "ConfigMap", "quiet": true});
    let changing = config_map("changing", json!({"value": "${dice}"}));
    let steps = json!([count_run(), list, {"do": "random", "id": "dice"}, apply(&changing)]);
    cluster
        .apply_all([probe("restless", steps), probe("failing", json!([count_run(), {"do": "fail"}]))])
        .await;
    let looping = async || Some(runs(&cluster, "restless")).filter(|runs| *runs > 22).ok_or_else(String::new);
    eventually("the loop", looping).await;
    settle().await;
    settle().await;
    assert!(runs(&cluster, "restless") < 40, "{}", runs(&cluster, "restless"));
    assert!((2..12).contains(&runs(&cluster, "failing")), "{}", runs(&cluster, "failing"));
}

#[tokio::test]
async fn one_object_that_does_not_decode_stalls_alone() {
    let cluster = Cluster::start().await;
    let mut lax = Build::of("luggage");
    let schema = &mut lax.manifest["kinds"][0]["crd"]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["spec"] = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    cluster.install(&lax.with(json!({"cleanup": true})), json!({})).await;
    let bad = luggage("bad", "heavy");
    cluster.apply(&bad).await;
    cluster.make_ready(&luggage("good", 1)).await;
    let stalled = cluster.until_condition(&bad, "Stalled").await;
    assert!(condition(&stalled, "Stalled")["message"].as_str().unwrap().contains("weightKg"), "{stalled}");

    let listed = cluster.pintle(&["list"]).await.ok();
    let row: Vec<_> = listed.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!((&row[..3], &row[4..]), (&["luggage", "0.1.0", "Ready"][..], &["2", "1", "1"][..]));
    cluster.delete(&bad).await;
    cluster.until_gone(&bad).await;
}

#[tokio::test]
async fn a_bad_status_stalls_the_object_and_loses_no_child() {
    let cluster = Cluster::start().await;
    let mut strict = Build::of("probe");
    let schema = &mut strict.manifest["kinds"][0]["crd"]["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["status"] =
        json!({"type": "object", "properties": {"count": {"type": "integer", "default": 7}}});
    cluster.install(&strict, crate::core_grants()).await;
    let child = config_map("child", json!({}));
    let giving = |status: &str| probe("subject", json!([apply(&child), {"do": "outcome", "status": status}]));
    for (status, cause) in
        [(r#"{"count": "two"}"#, "count"), (r#"{"typo": 1}"#, "typo"), ("[]", "object"), ("{", "JSON")]
    {
        cluster.apply(&giving(status)).await;
        let stored = cluster.until_condition(&giving(status), "Stalled").await;
        assert!(condition(&stored, "Stalled")["message"].as_str().unwrap().contains(cause), "{stored}");
        assert_eq!(stored["status"]["inventory"][0]["name"], "child");
    }

    let forged = r#"{"count": 2.0, "inventory": [], "conditions": [{"type": "Stalled", "status": "True"}, {"type": "Warm", "status": "True"}]}"#;
    let stored = cluster.make_ready(&giving(forged)).await;
    assert_eq!((kstatus(&stored), &condition(&stored, "Warm")["status"]), ("Current", &json!("True")));
    assert_eq!(
        (&stored["status"]["count"], &stored["status"]["inventory"][0]["name"]),
        (&json!(2), &json!("child"))
    );
}

#[tokio::test]
async fn annotations_pause_and_prompt_runs() {
    let cluster = with_probe().await;
    let child = config_map("child", json!({}));
    let subject = probe("subject", json!([count_run(), apply(&child), {"do": "random"}]));
    let first = cluster.make_ready(&subject).await["status"]["results"].take();
    cluster.annotate(&subject, "pintle.dev/reconcile-at", "now").await;
    cluster.until(&subject, "another run", |stored| stored["status"]["results"] != first).await;

    cluster.annotate(&subject, "pintle.dev/paused", "true").await;
    cluster.until_condition(&subject, "Paused").await;
    cluster.delete(&child).await;
    settle().await;
    assert_eq!((runs(&cluster, "subject"), cluster.get(&child).await), (2, None));
    cluster.annotate(&subject, "pintle.dev/paused", Value::Null).await;
    cluster.until(&subject, "the pause end", |stored| condition(stored, "Paused").is_null()).await;
    assert!(cluster.get(&child).await.is_some());
}
