use pintle_api::azure::Origin;
use serde_json::json;

use crate::rig::{CLIENT, Memory, Rig, STORAGE, desired, id, located, storage, with};

fn offered(old: &Memory) -> Memory {
    Memory { record: old.record.clone(), inherited: true, ..Memory::default() }
}

#[tokio::test]
async fn an_heir_waits_out_a_running_write_and_removes_none_of_its_fields() {
    let (rig, mut old) = (Rig::start().await, Memory::default());
    rig.job(&id(STORAGE), &mut old).ensure(&storage()).await.unwrap_err();
    let (mut heir, mut wanted) = (offered(&old), storage());
    wanted.body["tags"] = json!({"a": "other"});
    assert_eq!(rig.ensure(STORAGE, &mut heir, &wanted).await.unwrap_err().reason, "HandOverDiffers");
    assert!(heir.inherited);

    wanted.body["tags"] = json!({});
    rig.ensure(STORAGE, &mut heir, &wanted).await.unwrap();
    assert_eq!((heir.inherited, rig.sent("PUT", STORAGE).len()), (false, 1));
    wanted.body["tags"] = json!({"b": "2"});
    let shown = rig.ensure(STORAGE, &mut heir, &wanted).await.unwrap();
    assert_eq!(
        (&shown["tags"], heir.record.unwrap().origin),
        (&json!({"a": "1", "b": "2"}), Origin::Created)
    );
}

#[tokio::test]
async fn settings_that_a_get_withholds_can_be_handed_over() {
    let rig = Rig::start().await;
    let (plan, site) = ("/providers/Microsoft.Web/serverfarms/plan", "/providers/Microsoft.Web/sites/site");
    rig.create(plan, &desired(json!({"location": "westus", "sku": {"name": "S1"}}))).await;
    rig.create(site, &desired(located(json!({"serverFarmId": id(plan).as_str()})))).await;
    let settings = format!("{site}/config/appsettings");
    let mut wanted = with(json!({"properties": {"A": "1"}}), json!({"readAction": "list"}));
    wanted.inherited = true;
    let mut heir = offered(&rig.create(&settings, &wanted).await);
    rig.rests(&settings, &mut heir, &wanted).await;
    assert!(!heir.inherited);
}

#[tokio::test]
async fn an_equal_role_assignment_passes_only_to_an_heir_that_wants_it() {
    let rig = Rig::start().await;
    let named = |digit: u8| {
        format!(
            "/providers/Microsoft.Authorization/roleAssignments/00000000-0000-0000-0000-00000000000{digit}"
        )
    };
    let granting = |role: u8| {
        let role = named(role).replace("roleAssignments", "roleDefinitions");
        desired(json!({"properties": {"principalId": CLIENT, "roleDefinitionId": role}}))
    };
    rig.create(&named(1), &granting(7)).await;
    let mut heir = offered(&rig.create(&named(2), &granting(7)).await);
    assert_eq!(rig.ensure(&named(2), &mut heir, &granting(8)).await.unwrap_err().reason, "HandOverDiffers");
    rig.rests(&named(2), &mut heir, &granting(7)).await;
    assert_eq!((heir.inherited, heir.record.unwrap().twin), (false, Some(id(&named(1)).to_string())));
}
