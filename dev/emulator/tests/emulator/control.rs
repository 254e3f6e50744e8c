use serde_json::{Value, json};

use crate::client::*;

#[tokio::test]
async fn control_calls_show_requests_as_sent_and_need_no_token() {
    let cloud = Cloud::instant().await;
    let (server, body) = sql_server();
    cloud.put(&server, body.clone()).await;
    Answer::of(cloud.anonymous("GET", GROUP)).await;

    let requests = Answer::of(cloud.anonymous("GET", "/_emulator/requests")).await.body;
    let query = "api-version=2023-01-01";
    assert_eq!(
        requests[1],
        json!({"method": "PUT", "path": server, "query": query, "body": body, "status": 202})
    );
    assert_eq!(
        requests[2],
        json!({"method": "GET", "path": GROUP, "query": query, "body": null, "status": 401})
    );
    assert_eq!(cloud.get("/_emulator/requests").await.body, json!(cloud.emulator.requests()));
    assert_eq!(cloud.emulator.requests().len(), 3);

    let resources = Answer::of(cloud.anonymous("GET", "/_emulator/resources")).await.body;
    let expected = json!({
        GROUP.to_lowercase(): cloud.get(GROUP).await.body,
        server.to_lowercase(): cloud.get(&server).await.body,
    });
    assert_eq!(resources, expected);
}

#[tokio::test]
async fn a_fault_answers_matching_calls_so_many_times_and_changes_nothing() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    let fault = json!({"method": "PUT", "path": "storageaccounts/[^/]+$", "status": 503,
        "headers": {"Retry-After": 7}, "body": "<html>", "times": 2});
    assert_eq!(Answer::of(cloud.anonymous("POST", "/_emulator/faults").json(&fault)).await.status, 200);

    assert_eq!(cloud.put(GROUP, json!({"location": "westus2"})).await.status, 200);
    for _ in 0..2 {
        let answer = cloud.put(&account, body.clone()).await;
        assert_eq!((answer.status, answer.header("retry-after"), &answer.body), (503, "7", &json!("<html>")));
        assert_eq!(cloud.get(&account).await.status, 404);
    }
    assert_eq!(cloud.put(&account, body).await.status, 202);
    assert_eq!(cloud.emulator.requests().iter().filter(|request| request["status"] == 503).count(), 2);
}

#[tokio::test]
async fn a_fault_reaches_polls_and_lasts_until_cleared() {
    let cloud = Cloud::instant().await;
    let (server, body) = sql_server();
    let started = cloud.put(&server, body).await;
    let poll = started.header("azure-asyncoperation");
    cloud
        .emulator
        .add_fault(json!({"path": "/operationStatuses/", "status": 200, "body": {"status": "Failed"}}))
        .unwrap();
    for _ in 0..3 {
        assert_eq!(cloud.get(poll).await.body["status"], "Failed");
    }
    cloud.delete("/_emulator/faults").await;
    assert_eq!(cloud.get(poll).await.body["status"], "Succeeded");
}

#[tokio::test]
async fn a_bad_fault_is_refused_with_its_cause() {
    let cloud = Cloud::instant().await;
    let cases: [(Value, &str); 5] = [
        (json!({"path": "x"}), "missing field `status`"),
        (json!({"status": 42}), "42 is not between"),
        (json!({"status": 500, "path": "("}), "unclosed group"),
        (json!({"status": 500, "time": 1}), "unknown field `time`"),
        (json!({"status": 500, "headers": {"a": "b\r\nc"}}), "header value"),
    ];
    for (fault, cause) in cases {
        let answer = cloud.call("POST", "/_emulator/faults", fault).await;
        assert_eq!(answer.error(), (400, "InvalidFault"));
        assert!(answer.body.to_string().contains(cause), "{answer:?}");
    }
    assert_eq!(cloud.get(GROUP).await.status, 200);
}

#[tokio::test]
async fn dropping_the_emulator_closes_open_connections() {
    let cloud = Cloud::instant().await;
    let request = cloud.request("GET", GROUP);
    drop(cloud.emulator);
    assert!(request.send().await.is_err());
}

#[tokio::test]
async fn a_write_can_be_carried_out_while_its_answer_is_lost_replaced_or_held() {
    let cloud = Cloud::instant().await;
    let put =
        |name: &str| cloud.request("PUT", &format!("{GROUP}-{name}")).json(&json!({"location": "westus"}));
    let exists = async |name: &str| cloud.get(&format!("{GROUP}-{name}")).await.status == 200;
    for fault in [
        json!({"method": "PUT", "path": "-lost$", "answer": "drop"}),
        json!({"method": "PUT", "path": "-unheard$", "answer": "drop", "status": 500}),
        json!({"method": "PUT", "path": "-late$", "status": 504, "carryOut": true}),
        json!({"method": "PUT", "path": "-held$", "answer": "hold"}),
    ] {
        cloud.emulator.add_fault(fault).unwrap();
    }
    assert!(put("lost").send().await.is_err() && exists("lost").await);
    assert!(put("unheard").send().await.is_err() && !exists("unheard").await);
    assert!(Answer::of(put("late")).await.status == 504 && exists("late").await);

    let held = tokio::spawn(Answer::of(put("held")));
    while !exists("held").await {}
    assert!(!held.is_finished());
    cloud.emulator.clear_faults();
    assert_eq!(held.await.unwrap().status, 201);
}

#[tokio::test]
async fn a_state_that_azure_imposes_lasts_until_the_next_write() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    let failed = json!({"properties": {"provisioningState": "Failed"}});
    assert!(cloud.emulator.change(&account, failed.clone()).unwrap_err().to_string().contains("not found"));
    cloud.put(&account, body.clone()).await;
    assert!(cloud.emulator.change(&account, json!({"properties": 1})).is_err());
    cloud.emulator.change(&account, failed).unwrap();
    assert_eq!(cloud.get(&account).await.body["properties"]["provisioningState"], "Failed");
    assert_eq!(cloud.put(&account, body).await.body["properties"]["provisioningState"], "Succeeded");
    cloud.delete(&format!("/_emulator/resources{account}")).await;
    assert_eq!(cloud.get(&account).await.status, 404);
}
