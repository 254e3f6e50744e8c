use serde_json::{Value, json};

use crate::lab::{Lab, STORAGE, group_id};

async fn hand_over(lab: &Lab<'_>, old: &Value, heir: &Value) {
    lab.apply(heir).await;
    lab.until_reason(heir, "AlreadyClaimed").await;
    let [version, kind, name] =
        [&heir["apiVersion"], &heir["kind"], &heir["metadata"]["name"]].map(|it| it.as_str().unwrap());
    let group = version.split('/').next().unwrap();
    lab.annotate(old, "pintle.dev/hand-over-to", format!("{kind}.{group}/{name}")).await;
    lab.until_reason(old, "HandedOver").await;
    lab.remove(old).await;
    lab.until_ready(heir).await;
}

pub async fn a_typed_account_becomes_an_arm_resource_and_back_untouched(lab: Lab<'_>) {
    let keys = json!({"name": "keys", "key": "key"});
    let spec = json!({
        "owner": {"armId": group_id(lab.name)}, "location": "westus", "kind": "StorageV2", "sku": {"name": "Standard_LRS"},
        "tags": {"typed": "only"}, "operatorSpec": {"secrets": {"key1": keys}},
    });
    let typed =
        lab.object("storage.azure.com/v1api20210401", "StorageAccount", "heirloom", json!({"spec": spec}));
    let plain = lab.account(
        "heirloom",
        json!({"exports": [{"action": "listKeys", "from": "/keys/0/value", "secret": keys}]}),
    );
    lab.make_ready(&typed).await;
    let key = lab.secret_value("keys", "key").await;
    for (old, heir) in [(&typed, &plain), (&plain, &typed)] {
        hand_over(&lab, old, heir).await;
        assert_eq!(lab.secret_value("keys", "key").await, key);
    }
    lab.rests().await;
    assert_eq!(lab.writes()[1..], ["PUT heirloom"]);
    assert_eq!(lab.azure(&lab.id(STORAGE, "heirloom"))["tags"], json!({"typed": "only"}));
    // It still counts as created.
    lab.clear().await;
}

pub async fn a_role_assignment_under_another_name_changes_hands(lab: Lab<'_>) {
    let guid = |digit: u8| format!("0b0b0b0b-0000-4000-8000-00000000000{digit}");
    let role = format!("/providers/Microsoft.Authorization/roleDefinitions/{}", guid(0));
    let body = json!({"properties": {"principalId": guid(1), "roleDefinitionId": role}});
    let type_ = "Microsoft.Authorization/roleAssignments@2022-04-01";
    lab.call("PUT", &lab.id(type_, &guid(2)), body.clone()).await;
    let spec = json!({"type": type_, "parent": {"name": "group"}, "azureName": guid(3), "body": body});
    let [old, heir] = ["old", "heir"].map(|name| lab.arm("Resource", name, spec.clone()));
    lab.make_ready(&old).await;
    hand_over(&lab, &old, &heir).await;
    lab.remove(&heir).await;
    assert_eq!(lab.writes()[1..], [format!("PUT {}", guid(2))]);
    lab.clear().await;
}
