use serde_json::json;

use crate::lab::{Lab, SITE, THING};

const CONFIG: &str = "Microsoft.Web/sites/config@2022-03-01";

pub async fn an_update_keeps_other_items_and_restores_what_it_replaced(lab: Lab<'_>) {
    let id = lab.id(THING, "theirs");
    let rules = |port: u16| json!([{"key": "a", "port": 1}, {"key": "b", "port": port}]);
    lab.call("PUT", &id, json!({"location": "westus", "properties": {"mode": "old", "rules": rules(2)}}))
        .await;
    let undone = lab.arm(
        "Update",
        "undone",
        json!({
            "type": THING,
            "target": {"armId": id},
            "body": {"properties": {"mode": "new", "rules": [{"key": "b", "port": 3}]}},
            "listKeys": {"/properties/rules": "key"},
            "sharedLists": ["/properties/rules"],
            "restoreOnDelete": true,
        }),
    );
    lab.make_ready(&undone).await;
    let shown = lab.azure(&id);
    assert_eq!((&shown["properties"]["mode"], &shown["properties"]["rules"]), (&json!("new"), &rules(3)));

    let kept = lab.arm(
        "Update",
        "kept",
        json!({
            "type": THING,
            "parent": {"name": "group"},
            "azureName": "theirs",
            "method": "PATCH",
            "body": {"properties": {"extra": 1}},
        }),
    );
    lab.make_ready(&kept).await;
    assert_eq!(lab.sent("PATCH", "/theirs")[0]["body"], json!({"properties": {"extra": 1}}));
    tokio::join!(lab.remove(&kept), lab.remove(&undone));
    let shown = &lab.azure(&id)["properties"];
    assert_eq!([&shown["mode"], &shown["rules"], &shown["extra"]], [&json!("old"), &rules(2), &json!(1)]);
    lab.emulator().remove(&id).unwrap();
    lab.clear().await;
}

/// No spec here says how app settings are read.
pub async fn app_settings_are_merged_and_their_drift_is_found(lab: Lab<'_>) {
    lab.site("settings-site").await;
    let id = format!("{}/config/appsettings", lab.id(SITE, "settings-site"));
    lab.call("PUT", &id, json!({"properties": {"THEIRS": "1", "A": "old"}})).await;
    let spec = |body| json!({"type": CONFIG, "parent": {"name": "settings-site"}, "azureName": "appsettings", "body": {"properties": body}});
    let update = lab.arm("Update", "two", spec(json!({"A": "1", "B": "2"})));
    lab.make_ready(&update).await;
    lab.until_settings("settings-site", json!({"THEIRS": "1", "A": "1", "B": "2"})).await;
    lab.rests().await;
    lab.remove(&update).await;

    let whole = lab.arm("Resource", "all", spec(json!({"A": "3"})));
    lab.make_ready(&whole).await;
    lab.rests().await;
    let writes = lab.writes().len();
    lab.edit(&whole, json!({"body": {"properties": {"A": "4"}}})).await;
    lab.until_ready(&whole).await;
    assert_eq!(lab.writes()[writes..], ["PUT appsettings"]);
    lab.call("PUT", &id, json!({"properties": {"THEIRS": "2", "A": "by hand"}})).await;
    lab.until_settings("settings-site", json!({"THEIRS": "2", "A": "4"})).await;
    lab.clear().await;
}
