use serde_json::json;

use crate::lab::{IDENTITY, Lab, STORAGE};

pub async fn a_query_reads_lists_and_never_writes(lab: Lab<'_>) {
    let spec = json!({"type": IDENTITY, "parent": {"name": "group"}, "azureName": "a", "refreshSeconds": 10});
    let one = lab.arm("Query", "one", spec);
    lab.apply(&one).await;
    lab.until_reason(&one, "AzureResourceNotFound").await;
    lab.edit(&one, json!({"ignoreNotFound": true})).await;
    assert_eq!(lab.until_ready(&one).await["status"]["exists"], false);

    let made = [
        lab.resource(IDENTITY, "a", json!({})),
        lab.resource(IDENTITY, "b", json!({})),
        lab.account("queriesfiles", json!({})),
    ];
    lab.apply_all(made).await;
    let found = lab.until(&one, "the resource", |one| one["status"]["exists"] == true).await;
    assert_eq!(found["status"]["output"], lab.azure(&lab.id(IDENTITY, "a")));

    let names = json!([{"from": "/value/*/name", "status": "names"}]);
    let all =
        lab.arm("Query", "all", json!({"type": IDENTITY, "parent": {"name": "group"}, "exports": names}));
    lab.apply(&all).await;
    let listed = lab.until(&all, "both", |all| all["status"]["count"] == 2).await;
    assert_eq!(listed["status"]["output"], json!({"names": ["a", "b"]}));

    let export = json!([{"from": "/keys/0/value", "status": "key"}]);
    let spec = json!({"type": STORAGE, "target": {"name": "queriesfiles"}, "action": "regenerateKey", "exports": export});
    let keys = lab.arm("Query", "keys", spec);
    lab.apply(&keys).await;
    assert!(lab.until_reason(&keys, "InvalidSpec").await.contains("ArmAction"));
    lab.edit(&keys, json!({"action": "listKeys"})).await;
    assert!(lab.until_reason(&keys, "InvalidExport").await.contains("to a Secret"));
    lab.edit(
        &keys,
        json!({"exports": [{"from": "/keys/0/value", "secret": {"name": "keys", "key": "key"}}]}),
    )
    .await;
    lab.until_ready(&keys).await;
    let answer = lab.call("POST", &format!("{}/listKeys", lab.id(STORAGE, "queriesfiles")), json!({})).await;
    assert_eq!(answer["keys"][0]["value"], lab.secret_value("keys", "key").await);
    assert_eq!(lab.writes().len(), 4);
    lab.clear().await;
}
