use serde_json::{Value, json};

use crate::lab::{IDENTITY, Lab, THING};

const MARKER: &str = "marker-7Qx-never-shown";

pub async fn an_input_that_is_briefly_unreadable_changes_and_deletes_nothing(lab: Lab<'_>) {
    let settings = lab.config_map("settings", json!({"mode": "a", "limits": "{\"most\": 3}"}));
    let password = lab.secret("password", json!({"value": "first-value"}));
    let key = |key: &str| json!({"name": "settings", "key": key});
    let thing = lab.resource(THING, "thing", json!({
        "body": {"properties": {"users": [{"name": "app"}]}},
        "bodyFrom": [
            {"to": "/properties/mode", "configMapKeyRef": key("mode")},
            {"to": "/properties/limits", "configMapKeyRef": key("limits"), "as": "Json"},
            {"to": "/properties/users/name=app/phrase", "secretKeyRef": {"name": "password", "key": "value"}},
            {"to": "/properties/members", "statusRef": {"name": "who", "path": "/id"}, "as": "Key"},
        ],
        "exports": [{"from": "/properties/limits/most", "configMap": {"name": "shown", "key": "most"}}],
        "replaceOn": {"trigger": "1", "paths": ["/properties/limits"]},
    }));
    lab.apply_all([settings.clone(), password.clone(), thing.clone()]).await;
    lab.until_reason(&thing, "WaitingForInput").await;
    lab.apply(&lab.resource(IDENTITY, "who", json!({}))).await;
    lab.until_ready(&thing).await;
    let id = lab.id(THING, "thing");
    let expected = json!({
        "users": [{"name": "app", "phrase": "first-value"}],
        "mode": "a",
        "limits": {"most": 3},
        "members": {lab.id(IDENTITY, "who"): {}},
    });
    assert_eq!(lab.sent("PUT", "/thing")[0]["body"]["properties"], expected);
    let shown = lab.get(&lab.config_map("shown", json!({}))).await.unwrap();
    assert_eq!(shown["data"], json!({"most": "3"}));

    let writes = lab.writes();
    lab.delete(&settings).await;
    lab.until_reason(&thing, "ConfigMapNotFound").await;
    lab.delete(&password).await;
    lab.apply(&settings).await;
    lab.until_reason(&thing, "SecretNotFound").await;
    // Not even a replacement that was asked for.
    lab.edit(&thing, json!({"replaceOn": {"trigger": "2"}})).await;
    lab.rests().await;
    lab.edit(&thing, json!({"replaceOn": {"trigger": "1"}})).await;
    lab.apply(&password).await;
    lab.until_ready(&thing).await;
    assert_eq!((lab.writes(), lab.get(&shown).await), (writes, Some(shown)));

    lab.patch(&settings, json!({"data": {"mode": "b"}})).await;
    lab.until_azure(&id, "/properties/mode", json!("b")).await;
    lab.delete(&password).await;
    lab.clear().await;
}

pub async fn a_secret_reaches_azure_and_nothing_else(lab: Lab<'_>) {
    lab.apply(&lab.secret("source", json!({"value": MARKER}))).await;
    let from = |to: &str| json!([{"to": to, "secretKeyRef": {"name": "source", "key": "value"}}]);
    let whole = json!([{"status": "whole"}, {"configMap": {"name": "whole", "key": "json"}}]);
    let spec = json!({"body": {"properties": {"plain": "visible-text"}}, "bodyFrom": from("/properties/phrase"), "exports": whole});
    let (thing, id) = (lab.resource(THING, "thing", spec), lab.id(THING, "thing"));
    let tagged = lab.resource(THING, "tagged", json!({"bodyFrom": from("/tags/a")}));
    let about = |kind: &str, mut spec: Value| {
        (spec["type"], spec["target"]) = (THING.into(), json!({"name": "thing"}));
        lab.arm(kind, "about", spec)
    };
    let update =
        about("Update", json!({"bodyFrom": from("/properties/second"), "exports": [{"status": "whole"}]}));
    let action = about("Action", json!({"action": "unlock", "bodyFrom": from("/phrase")}));
    let query = about("Query", json!({"dependsOn": [{"kind": "ArmUpdate", "name": "about"}]}));
    let refusal = json!({"error": {"code": "WeakPhrase", "message": format!("{MARKER} is too weak")}});
    let fault = json!({"path": "/marker/.*/unlock", "status": 400, "body": refusal});
    lab.emulator().add_fault(fault).unwrap();
    lab.apply_all([thing.clone(), tagged.clone(), update, action.clone(), query.clone()]).await;

    let output = lab.until_ready(&query).await["status"]["output"]["properties"].take();
    assert_eq!(
        [&output["plain"], &output["phrase"], &output["second"]],
        ["visible-text", "[secret]", "[secret]"]
    );
    assert!(lab.until_reason(&action, "WeakPhrase").await.contains("[secret] is too weak"));
    lab.until_condition(&tagged, "Denied").await;
    // A mask is no value for a program to read.
    assert!(lab.until_reason(&thing, "InvalidExport").await.contains("repeats a secret"));
    let masked = json!({"kind": "ArmQuery", "name": "about", "path": "/output/properties/phrase"});
    let copy =
        lab.resource(THING, "copy", json!({"bodyFrom": [{"to": "/properties/a", "statusRef": masked}]}));
    lab.apply(&copy).await;
    assert!(lab.until_reason(&copy, "InvalidSpec").await.contains("mask"));
    let shown = &lab.azure(&id)["properties"];
    assert_eq!(
        [&shown["phrase"], &shown["second"], &lab.sent("POST", "/unlock")[0]["body"]["phrase"]],
        [MARKER; 3]
    );
    assert!(lab.sent("PUT", "/tagged").is_empty());

    let visible = lab.kubectl(&["get", "arm,azureclaims,events,configmaps", "-A", "-o", "json"]).await.ok();
    let visible = visible + &lab.host().unwrap().log();
    assert!(visible.contains("visible-text") && !visible.contains(MARKER));
    lab.clear().await;
}

pub async fn a_secret_stays_masked_in_a_parent_and_after_its_sender_has_gone(lab: Lab<'_>) {
    lab.apply(&lab.secret("source", json!({"update": "sent-by-update", "child": "sent-by-child"}))).await;
    let from =
        |key: &str| json!([{"to": "/properties/phrase", "secretKeyRef": {"name": "source", "key": key}}]);
    let (thing, target) = (lab.resource(THING, "thing", json!({})), json!({"name": "thing"}));
    let spec = json!({"type": "Microsoft.Example/things/parts@2022-01-01", "parent": target, "bodyFrom": from("child")});
    lab.apply(&thing).await;
    lab.make_ready(&lab.arm("Resource", "part", spec)).await;
    let update =
        lab.arm("Update", "sender", json!({"type": THING, "target": target, "bodyFrom": from("update")}));
    lab.make_ready(&update).await;
    lab.remove(&update).await;
    lab.emulator()
        .change(&lab.id(THING, "thing"), json!({"properties": {"parts": ["sent-by-child"]}}))
        .unwrap();

    let query = lab.arm("Query", "reader", json!({"type": THING, "target": target}));
    let shown = &lab.make_ready(&query).await["status"]["output"]["properties"];
    assert_eq!([&shown["phrase"], &shown["parts"][0]], ["[secret]"; 2]);
    lab.clear().await;
}
