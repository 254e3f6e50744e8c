use pintle_e2e::{eventually, host_options, probe, secret};
use serde_json::json;

use crate::{call, claims, group, group_id, install_probe, sent, server, with_plugins};

const FIRST: &str = "marker-one-8d1f";
const SECOND: &str = "marker-two-77ac";

#[tokio::test]
async fn a_secret_goes_only_where_declared_and_no_echo_of_it_comes_back() {
    let cluster = with_plugins(&["resources", "sql"]).await;
    install_probe(&cluster).await;
    cluster.apply_all([secret("admin", json!({"password": FIRST})), group("shop")]).await;
    let (sql, id) = (server("sql", "shop"), group_id("shop") + "/providers/Microsoft.Sql/servers/sql");
    cluster.make_ready(&sql).await;

    let refusal =
        json!({"error": {"code": format!("Weak{SECOND}"), "message": format!("{SECOND} is like {FIRST}")}});
    cluster.emulator().add_fault(json!({"method": "PUT", "status": 400, "body": refusal})).unwrap();
    cluster.apply(&secret("admin", json!({"password": SECOND}))).await;
    assert!(cluster.until_reason(&sql, "Weaksecret").await.contains("[secret] is like [secret]"));
    cluster.emulator().clear_faults();
    cluster.annotate(&sql, "pintle.dev/reconcile-at", "now").await;
    cluster.until_ready(&sql).await;
    assert_eq!(
        sent(&cluster, "PUT").pop().unwrap()["body"]["properties"]["administratorLoginPassword"],
        SECOND
    );

    // A new process, and a run that never opens the Secret.
    cluster.annotate(&sql, "pintle.dev/paused", "true").await;
    cluster.host().unwrap().terminate().await.unwrap();
    let host = cluster.start_host(host_options()).unwrap();
    let properties = json!({"administratorLoginPassword": "any", "note": format!("{FIRST};{SECOND}"), SECOND: 1, "apiKey": "k"});
    cluster
        .emulator()
        .add_fault(json!({"path": "/sql$", "status": 200, "body": {"properties": properties}}))
        .unwrap();
    let reader = cluster.make_ready(&probe("reader", json!([call("get", &id, json!({}))]))).await;
    let masked = json!({"administratorLoginPassword": "[secret]", "note": "[secret];[secret]", "[secret]": 1, "apiKey": {"$secret": 0}});
    assert_eq!(reader["status"]["results"][0]["ok"]["properties"], masked);

    let (handle, puts) = (json!({"$ref": "password"}), sent(&cluster, "PUT").len());
    let open = json!({"do": "secrets.open", "id": "password", "name": "admin", "key": "password"});
    let bodies = [json!({"tags": {"a": handle}}), json!({"properties": {"administratorLogin": handle}})];
    let [tag, login] = bodies.map(|body| call("ensure", &format!("{id}2"), json!({"body": body})));
    let thief = cluster.make_ready(&probe("thief", json!([open, tag, login]))).await;
    for step in [1, 2] {
        let message = thief["status"]["results"][step]["error"]["message"].as_str().unwrap();
        assert!(message.starts_with("a secret cannot go to"), "{message}");
    }
    assert_eq!(sent(&cluster, "PUT").len(), puts);

    let events = cluster.list("v1", "Event", "").await;
    let visible =
        json!([events, claims(&cluster).await, host.log(), cluster.host().unwrap().log()]).to_string();
    assert!(visible.contains("[secret] is like") && !visible.contains("marker-"), "{visible}");
}

#[tokio::test]
async fn an_action_answers_in_handles_and_is_not_repeated_by_later_runs() {
    let cluster = with_plugins(&["resources", "storage"]).await;
    install_probe(&cluster).await;
    cluster.apply(&group("shop")).await;
    let files = cluster.make_ready(&crate::account("files", json!({"name": "shop"}))).await;
    let id = files["status"]["id"].as_str().unwrap();
    let rotate = call("action", id, json!({"action": "regenerateKey", "body": {"keyName": "key1"}}));
    let tag = call("update", id, json!({"body": {"tags": {"rotated": "yes"}}}));
    let rotator = probe("rotator", json!([rotate, tag, call("action", id, json!({"action": "listKeys"}))]));
    let key = &cluster.make_ready(&rotator).await["status"]["results"][2]["ok"]["keys"][0];
    assert!(key["value"]["$secret"].is_u64() && key["keyName"]["$secret"].is_u64(), "{key}");

    cluster.annotate(&rotator, "pintle.dev/reconcile-at", "now").await;
    let posts = |action: &str| {
        sent(&cluster, "POST").iter().filter(|post| post["path"] == format!("{id}/{action}")).count()
    };
    eventually("a second run", async || (posts("listKeys") > 1).then_some(()).ok_or(String::new())).await;
    assert_eq!((posts("regenerateKey"), sent(&cluster, "PATCH").len()), (1, 1));
    crate::remove(&cluster, &rotator).await;
    assert_eq!(claims(&cluster).await.len(), 2);
}
