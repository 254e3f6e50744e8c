use serde_json::json;

use crate::lab::{IDENTITY, Lab, SITE, THING};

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

pub async fn a_new_target_ends_the_update_of_the_old_one(lab: Lab<'_>) {
    let targets = [(IDENTITY, "first"), (THING, "second"), (THING, "third")];
    lab.apply_all(
        targets.map(|(type_, name)| lab.resource(type_, name, json!({"body": {"tags": {"own": "1"}}}))),
    )
    .await;
    let spec = json!({"type": IDENTITY, "target": {"name": "first"}, "body": {"tags": {"added": "1"}}, "restoreOnDelete": true});
    let update = lab.arm("Update", "moving", spec);
    let added = || targets.map(|(type_, name)| lab.azure(&lab.id(type_, name))["tags"]["added"].is_string());
    lab.make_ready(&update).await;
    assert_eq!(added(), [true, false, false]);

    lab.edit(&update, json!({"type": THING, "target": {"name": "second"}, "restoreOnDelete": false})).await;
    lab.until_ready(&update).await;
    assert_eq!(added(), [false, true, false]);
    let undoing = lab.sent("PUT", "/first").pop().unwrap();
    assert_eq!(
        undoing["query"],
        IDENTITY.replace("Microsoft.ManagedIdentity/userAssignedIdentities@", "api-version=")
    );

    // This time nothing is put back, and the field is free for another.
    lab.edit(&update, json!({"target": {"name": "third"}})).await;
    lab.until_ready(&update).await;
    assert_eq!(added(), [false, true, true]);
    let spec = json!({"type": THING, "target": {"name": "second"}, "body": {"tags": {"added": "2"}}});
    lab.make_ready(&lab.arm("Update", "another", spec)).await;
    lab.clear().await;
}
