use futures::future::join_all;
use serde_json::json;

use crate::lab::{IDENTITY, Lab, THING};

pub async fn a_type_that_holds_data_waits_for_what_nobody_claimed(lab: Lab<'_>) {
    let server =
        json!({"properties": {"administratorLogin": "boss", "administratorLoginPassword": "hunter22"}});
    let types = [
        ("Microsoft.DBforPostgreSQL/flexibleServers", Some("databases/postgres"), "databases/orders"),
        ("Microsoft.DBforMySQL/flexibleServers", Some("databases/sys"), "databases/orders"),
        ("Microsoft.ServiceBus/namespaces", None, "queues/orders"),
        ("Microsoft.EventHub/namespaces", None, "eventhubs/orders"),
    ];
    join_all(types.iter().enumerate().map(async |(index, (type_, born, content))| {
        let (type_, name) = (format!("{type_}@2022-01-01"), format!("holder{index}"));
        let (holder, id) = (lab.resource(&type_, &name, json!({"body": server})), lab.id(&type_, &name));
        lab.make_ready(&holder).await;
        for child in born.iter().chain([content]) {
            lab.call("PUT", &format!("{id}/{child}"), json!({})).await;
            // A database is in no list until its creation has ended.
            lab.until_azure(&format!("{id}/{child}"), "/name", child.rsplit('/').next().into()).await;
        }
        lab.delete(&holder).await;
        let message = lab.until_reason(&holder, "WaitingForContents").await;
        assert!(message.contains(&format!("still holds {id}/{content};")), "{message}");
        lab.emulator().remove(&format!("{id}/{content}")).unwrap();
        lab.until_gone(&holder).await;
    }))
    .await;
    lab.clear().await;
}

pub async fn only_an_object_that_many_name_lists_its_namespace(lab: Lab<'_>) {
    let lists = || {
        let path = format!("/namespaces/{}/armresources?limit=500", lab.name);
        let entries = lab.audit_entries().unwrap();
        entries.iter().filter(|entry| entry["requestURI"].as_str().unwrap().ends_with(&path)).count()
    };
    let after =
        |name: &str, first: &str| lab.resource(IDENTITY, name, json!({"dependsOn": [{"name": first}]}));
    let chain = [lab.resource(IDENTITY, "a", json!({})), after("b", "a"), after("c", "b")];
    lab.apply_all(chain.clone()).await;
    lab.until_ready(&chain[2]).await;
    for waiting in &chain[..2] {
        lab.delete(waiting).await;
        assert!(lab.until_reason(waiting, "WaitingForDependents").await.contains("ArmResource c"));
    }
    lab.delete(&chain[2]).await;
    lab.until_gone(&chain[0]).await;
    assert_eq!(
        (&lab.writes()[4..], lists()),
        (&["DELETE c", "DELETE b", "DELETE a"].map(String::from)[..], 0)
    );

    // The last one finds no room for its note.
    let hub = lab.resource(IDENTITY, "hub", json!({}));
    let spec =
        json!({"type": THING, "parent": {"armId": "/"}, "dependsOn": [{"name": "hub"}], "action": "change"});
    lab.make_ready(&hub).await;
    for index in 0..16 {
        let idle = lab.arm("Query", &format!("idle{index}"), spec.clone());
        lab.apply(&idle).await;
        lab.until_reason(&idle, "InvalidSpec").await;
    }
    lab.make_ready(&after("last", "hub")).await;
    lab.delete(&hub).await;
    assert!(lab.until_reason(&hub, "WaitingForDependents").await.contains("ArmResource last"));
    assert!(lists() > 0);
    lab.clear().await;
}
