//! Queries, headers, and the methods of actions.

use pintle_arm::ensure::{Mode, Options};
use pintle_arm::{Action, ActionMethod, Extras};
use serde_json::{Value, json};

use crate::rig::{Memory, NETWORK, PLAIN, Rig, STORAGE, desired, id, located, storage};

#[test]
fn options_that_could_tunnel_or_widen_a_call_are_refused() {
    let headers = [
        "Authorization",
        "host",
        "x-ms-authorization-auxiliary",
        "X-HTTP-Method-Override",
        "X_HTTP_Method",
        "x-original-url",
        "Content-Length",
        "api-version",
        "a b",
    ];
    let parameters =
        ["api-version", "API_Version", "_method", "useResourceGraph", "deleteEmptyServerFarm", "a&b", ""];
    let refused = (headers.iter().map(|name| json!({"headers": {*name: "true"}})))
        .chain(parameters.iter().map(|name| json!({"query": {*name: "true"}})))
        .chain([
            json!({"headers": {"x-a": "1\r\nHost: b"}}),
            json!({"locks": ["lock"]}),
            json!({"query": {"a": "b".repeat(3000)}}),
        ]);
    for mut options in refused {
        let shown = options.to_string();
        assert!(Extras::take(&mut options).is_err(), "{shown}");
    }
    let mut fine = json!({"query": {"deleteEmptyServerFarm": "false", "$select": "a"}, "headers": {"If-Match": "*"}, "runId": "1"});
    assert!(Extras::take(&mut fine).unwrap().refuse_partial_reads().is_err());
    assert_eq!(fine, json!({"runId": "1"}));
}

#[test]
fn a_slip_in_a_place_or_a_key_is_refused() {
    for options in [json!({"ignore": ["tags"]}), json!({"listKeys": {"/a": "a,"}}), json!({"restore": true})]
    {
        assert!(serde_json::from_value::<Options>(options).unwrap().check(Mode::Whole).is_err());
    }
}

#[tokio::test]
async fn a_query_and_headers_go_with_the_calls_own_requests_only() {
    let rig = Rig::start().await;
    let (mut ledger, start) = (Memory::default(), rig.emulator.requests().len());
    let extras = |condition| {
        Extras::take(&mut json!({"query": {"a": "b&api-version=c"}, "headers": {"If-Match": condition}}))
            .unwrap()
    };
    let created = rig.run(NETWORK, &mut ledger, async |job| {
        job.extras = extras("stale");
        job.ensure(&desired(located(json!({})))).await
    });
    created.await.unwrap();
    for (condition, deletes) in [("stale", false), ("*", true)] {
        let id = id(NETWORK);
        let mut job = rig.job(&id, &mut ledger);
        job.extras = extras(condition);
        let reason = job.delete(&Default::default(), false).await.unwrap_err().reason;
        assert_eq!(reason, if deletes { "Deleting" } else { "PreconditionFailed" });
    }
    for request in &rig.emulator.requests()[start..] {
        let has_query = request["query"].as_str().unwrap().ends_with("&a=b%26api-version%3Dc");
        assert_eq!(has_query, request["path"].as_str().unwrap().ends_with(NETWORK), "{request}");
    }
}

#[tokio::test]
async fn an_action_uses_its_method_and_the_right_that_goes_with_it() {
    let rig = Rig::start().await;
    rig.create(PLAIN, &desired(located(json!({})))).await;
    let (id, mut ledger) = (id(PLAIN), Memory::default());
    let action = |method, name: &str| Action { method, ..name.into() };
    for _ in 0..2 {
        let body = Some(json!({"tags": {"a": "1"}}));
        rig.job(&id, &mut ledger).act(action(ActionMethod::Patch, ""), body, &[], "1").await.unwrap();
    }
    let shown = rig.job(&id, &mut ledger).query(action(ActionMethod::Get, ""), None).await.unwrap();
    assert_eq!((&shown["tags"]["a"], rig.sent("PATCH", PLAIN).len()), (&json!("1"), 1));
    for (method, name, right) in [
        (ActionMethod::Post, "stop", "stop/action"),
        (ActionMethod::Put, "", "write"),
        (ActionMethod::Get, "usages", "usages/read"),
        (ActionMethod::Delete, "cache", "cache/delete"),
    ] {
        assert_eq!(
            action(method, name).permission(&id).unwrap(),
            format!("Microsoft.Insights/autoscaleSettings/{right}")
        );
    }
}

#[tokio::test]
async fn an_action_that_found_nothing_does_not_strike_what_comes_later() {
    let rig = Rig::start().await;
    let (id, mut ledger) = (id(STORAGE), Memory::default());
    let mut act = async |ignore_not_found| {
        let action = Action { ignore_not_found, .."regenerateKey".into() };
        rig.job(&id, &mut ledger).act(action, Some(json!({"keyName": "key1"})), &[], "1").await
    };
    assert_eq!(act(false).await.unwrap_err().reason, "ResourceNotFound");
    assert_eq!(act(true).await.unwrap(), Value::Null);
    rig.create(STORAGE, &storage()).await;
    assert_eq!((act(true).await.unwrap(), rig.sent("POST", "").len()), (Value::Null, 2));
}

#[tokio::test]
async fn an_action_that_azure_began_and_failed_is_not_sent_again() {
    let rig = Rig::start().await;
    let (rest, mut ledger) = ("/providers/Example.Test/things/one", Memory::default());
    rig.create(rest, &desired(json!({"location": "westus"}))).await;
    rig.fault(json!({"path": "/operationResults/", "status": 409, "body": {"error": {"code": "HalfDone"}}}));
    for _ in 0..2 {
        let failure = rig.run(rest, &mut ledger, async |job| job.act("failover", None, &[], "1").await).await;
        assert_eq!(failure.unwrap_err().reason, "HalfDone");
    }
    assert_eq!(rig.sent("POST", "failover").len(), 1);
    rig.emulator.clear_faults();
    rig.run(rest, &mut ledger, async |job| job.act("failover", None, &[], "2").await).await.unwrap();
    assert_eq!(rig.sent("POST", "failover").len(), 2);
}
