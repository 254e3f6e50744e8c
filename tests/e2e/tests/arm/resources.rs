use pintle_emulator::SUBSCRIPTION_ID;
use serde_json::{Value, json};

use crate::lab::{IDENTITY, Lab, STORAGE, THING, group_id};

const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";

pub async fn any_scope_and_any_form_of_parent_is_reached(lab: Lab<'_>) {
    let spec = json!({"spec": {"azureName": "scopes-typed", "location": "westus"}});
    let typed = lab.object("resources.azure.com/v1api20200601", "ResourceGroup", "typed", spec);
    let thing = |name: &str, parent: Value| {
        lab.arm("Resource", name, json!({"type": THING, "parent": parent, "body": {"location": "westus"}}))
    };
    let assignment = "0a0a0a0a-0000-4000-8000-000000000001";
    let role = format!(
        "/subscriptions/{SUBSCRIPTION_ID}/providers/Microsoft.Authorization/roleDefinitions/{assignment}"
    );
    let objects = [
        typed,
        thing("by-kind", json!({"group": "resources.azure.com", "kind": "ResourceGroup", "name": "typed"})),
        thing("by-id", json!({"armId": group_id(lab.name)})),
        thing("wide", json!({"subscription": true})),
        lab.arm("Resource", "part", json!({"type": "Microsoft.Example/things/parts@2022-01-01", "parent": {"name": "by-id"}})),
        lab.resource(IDENTITY, "who", json!({"exports": [{"from": "/properties/principalId", "status": "principal"}]})),
        lab.arm("Resource", "reader", json!({
            "type": "Microsoft.Authorization/roleAssignments@2022-04-01",
            "parent": {"name": "by-id"},
            "azureName": assignment,
            "body": {"properties": {"roleDefinitionId": role}},
            "bodyFrom": [{"to": "/properties/principalId", "statusRef": {"name": "who", "path": "/output/principal"}}],
        })),
    ];
    lab.apply_all(objects.clone()).await;
    let by_id = lab.id(THING, "by-id");
    let ids = [
        group_id("scopes-typed"),
        format!("{}/providers/Microsoft.Example/things/by-kind", group_id("scopes-typed")),
        by_id.clone(),
        format!("/subscriptions/{SUBSCRIPTION_ID}/providers/Microsoft.Example/things/wide"),
        format!("{by_id}/parts/part"),
        lab.id(IDENTITY, "who"),
        format!("{by_id}/providers/Microsoft.Authorization/roleAssignments/{assignment}"),
    ];
    for (object, id) in objects.iter().zip(&ids) {
        assert_eq!(lab.until_ready(object).await["status"]["id"], *id);
        assert!(lab.azure(id).is_object(), "{id}");
    }
    let principal = |id: &str| lab.azure(id)["properties"]["principalId"].as_str().unwrap().to_owned();
    assert_eq!(principal(&ids[6]), principal(&ids[5]));
    lab.clear().await;
    assert!(ids.iter().all(|id| lab.azure(id).is_null()));
}

pub async fn a_bad_name_calls_nothing_and_may_be_edited_until_creation(lab: Lab<'_>) {
    let (files, hopeless) =
        (lab.account("files", json!({})), lab.account("hopeless", json!({"azureName": ""})));
    lab.apply(&hopeless).await;
    for name in ["", "a/blobServices/default", "..", "a?b"] {
        lab.apply(&lab.account("files", json!({"azureName": name}))).await;
        let stalled = lab.until_condition(&files, "Stalled").await;
        assert!(stalled["status"].to_string().contains("cannot name an Azure resource"), "{stalled}");
    }
    lab.until_reason(&hopeless, "InvalidName").await;
    lab.remove(&hopeless).await;
    assert_eq!(lab.sent("GET", "").len() + 1, lab.requests().len());
    assert!(!json!(lab.requests()).to_string().contains("storageAccounts"));

    for (edit, reason) in [
        (json!({"azureName": "namesfiles", "type": "Microsoft.Storage/storageAccounts"}), "InvalidSpec"),
        (json!({"type": "Microsoft.Sql/servers/databases@2021-11-01"}), "InvalidParent"),
        (json!({"type": STORAGE, "azureName": "Azure-Refuses"}), "AccountNameInvalid"),
        (json!({"azureName": "namesfiles"}), "Succeeded"),
        (json!({"azureName": "namesother"}), "IdChanged"),
    ] {
        lab.edit(&files, edit).await;
        lab.until_reason(&files, reason).await;
    }
    assert_eq!(lab.writes(), ["PUT names", "PUT namesfiles"]);
    lab.clear().await;
}

pub async fn only_a_changed_trigger_replaces_and_only_what_may_be_deleted(lab: Lab<'_>) {
    let who = lab.resource(IDENTITY, "who", json!({}));
    lab.make_ready(&who).await;
    let mut seen = lab.writes().len();
    let mut step = async |edit: Value, reason: &str, writes: &[&str]| {
        lab.edit(&who, edit).await;
        lab.until(&who, reason, |stored| {
            let ready = pintle_e2e::condition(stored, "Ready");
            ready["reason"] == reason && ready["observedGeneration"] == stored["metadata"]["generation"]
        })
        .await;
        assert_eq!(lab.writes()[seen..], *writes);
        seen += writes.len();
    };
    step(json!({"replaceOn": {"trigger": "1", "paths": ["/location"]}}), "Succeeded", &[]).await;
    step(json!({"replaceOn": {"trigger": "2"}}), "Succeeded", &["DELETE who", "PUT who"]).await;
    step(json!({"body": {"location": "eastus"}}), "Succeeded", &["DELETE who", "PUT who"]).await;
    step(
        json!({"azureName": "next", "replaceOn": {"trigger": "3"}}),
        "Succeeded",
        &["PUT next", "DELETE who"],
    )
    .await;

    lab.annotate(&who, POLICY, "detach-on-delete").await;
    step(json!({"replaceOn": {"trigger": "4"}}), "ReplacementRefused", &[]).await;
    step(json!({"replaceOn": null}), "Succeeded", &[]).await;
    lab.annotate(&who, POLICY, Value::Null).await;
    lab.clear().await;
}

pub async fn fields_can_be_left_to_azure_and_contents_hold_a_deletion(lab: Lab<'_>) {
    let thing = lab.resource(
        THING,
        "thing",
        json!({
            "body": {"properties": {"zone": "1", "size": 1, "mode": "a"}},
            "createOnly": ["/properties/zone"],
            "ignore": ["/properties/size"],
            "query": {"flavour": "a&b"},
            "headers": {"x-note": "n"},
            "locks": [group_id(lab.name)],
            "deletion": {"query": {"force": "true"}},
        }),
    );
    let (files, id) = (lab.account("optionsfiles", json!({})), lab.id(THING, "thing"));
    tokio::join!(lab.make_ready(&thing), lab.make_ready(&files));
    lab.emulator().change(&id, json!({"properties": {"zone": "2", "size": 9, "mode": "b"}})).unwrap();
    lab.until_azure(&id, "/properties/mode", json!("a")).await;
    let shown = &lab.azure(&id)["properties"];
    assert_eq!((&shown["zone"], &shown["size"]), (&json!("2"), &json!(9)));
    lab.remove(&thing).await;
    let query = |method| lab.sent(method, "/thing")[0]["query"].as_str().unwrap().to_owned();
    assert!(query("PUT").contains("flavour=a%26b") && !query("PUT").contains("force"));
    assert!(query("DELETE").contains("force=true"));

    let container = format!("{}/blobServices/default/containers/data", lab.id(STORAGE, "optionsfiles"));
    lab.call("PUT", &container, json!({})).await;
    lab.delete(&files).await;
    assert!(lab.until_reason(&files, "WaitingForContents").await.contains("containers/data"));
    lab.annotate(&files, "pintle.dev/delete-contents", "true").await;
    lab.clear().await;
}

pub async fn dependents_come_later_and_go_first(lab: Lab<'_>) {
    let first = lab.resource(THING, "first", json!({}));
    let second = lab.resource(IDENTITY, "second", json!({"dependsOn": [{"name": "first"}]}));
    lab.apply(&second).await;
    assert!(lab.until_reason(&second, "WaitingForDependency").await.contains("ArmResource first"));
    lab.apply(&first).await;
    lab.until_ready(&second).await;
    lab.delete(&first).await;
    assert!(lab.until_reason(&first, "WaitingForDependents").await.contains("ArmResource second"));
    lab.clear().await;
    assert_eq!(
        lab.writes()[1..],
        ["PUT first", "PUT second", "DELETE second", "DELETE first", "DELETE order"]
    );
}

pub async fn the_tenant_and_a_management_group_are_parents_within_the_scopes(lab: Lab<'_>) {
    let groups = "/providers/Microsoft.Management/managementGroups";
    let spec = json!({
        "type": "Microsoft.Management/managementGroups@2021-04-01",
        "parent": {"armId": "/"},
        "body": {"properties": {"displayName": "Top"}},
    });
    let top = lab.arm("Resource", "top", spec);
    let spec = json!({
        "type": "Microsoft.Authorization/policyDefinitions@2021-06-01",
        "parent": {"name": "top"},
        "body": {"properties": {"mode": "All"}},
    });
    let rule = lab.arm("Resource", "rule", spec);
    lab.apply_all([top.clone(), rule.clone()]).await;
    assert!(lab.until_reason(&top, "Denied").await.contains("outside the scopes"));

    let identity = pintle_e2e::object("pintle.dev/v1alpha1", "AzureIdentity", "default", json!({}));
    lab.edit(&identity, json!({"scopes": [format!("/subscriptions/{SUBSCRIPTION_ID}"), groups]})).await;
    let ids = ["", "/providers/Microsoft.Authorization/policyDefinitions/rule"]
        .map(|rest| format!("{groups}/top{rest}"));
    assert_eq!(lab.until_ready(&rule).await["status"]["id"], ids[1]);
    lab.emulator().change(&ids[1], json!({"properties": {"mode": "Indexed"}})).unwrap();
    lab.until_azure(&ids[1], "/properties/mode", json!("All")).await;
    lab.delete(&top).await;
    assert!(lab.until_reason(&top, "WaitingForContents").await.contains("ArmResource tenant/rule"));
    lab.clear().await;
    assert!(ids.iter().all(|id| lab.azure(id).is_null()));
}
