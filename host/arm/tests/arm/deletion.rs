use pintle_api::azure::{ArmId, Origin, Record};
use pintle_arm::Policy;
use pintle_arm::delete::{Options, is_ours, reason_to_stay};
use pintle_arm::ensure::Desired;
use serde_json::json;

use crate::rig::{
    CLIENT, Memory, NETWORK, Rig, SERVER, STORAGE, desired, finish, id, located, policy, server, storage,
};

#[test]
fn only_what_was_created_or_handed_over_is_ours_to_delete() {
    let ours = |origin, policy| is_ours(&Record { origin, ..Record::default() }, policy, &Options::default());
    assert!(ours(Origin::Created, Policy::default()));
    assert!(ours(Origin::Adopted, policy("reconcile-policy-if-exists", "manage")));
    assert!(!ours(Origin::Adopted, Policy::default()));
    assert!(!ours(Origin::Adopted, policy("reconcile-policy", "manage")));
    assert!(!ours(Origin::Created, policy("reconcile-policy", "detach-on-delete")));
    assert!(!ours(Origin::Created, policy("reconcile-policy", "skip")));
}

#[tokio::test]
async fn a_parent_waits_for_its_contents_but_not_for_what_was_born_with_it() {
    let declared = Options {
        contents: Some(vec!["databases".into()]),
        born_with: vec!["databases/master".into()],
        ..Options::default()
    };
    for options in [Options::default(), declared] {
        let rig = Rig::start().await;
        let mut parent = rig.create(SERVER, &server("hunter22")).await;
        let database = format!("{SERVER}/databases/orders");
        let mut child = rig.create(&database, &desired(json!({"location": "westus"}))).await;

        let waiting = rig.delete(SERVER, &mut parent, &options).await.unwrap_err();
        assert!(waiting.message.contains(&format!("still holds {};", id(&database))), "{waiting}");
        rig.delete(&database, &mut child, &Options::default()).await.unwrap();
        rig.delete(SERVER, &mut parent, &options).await.unwrap();
        assert_eq!((rig.shown(SERVER), rig.sent("DELETE", SERVER).len()), (None, 1));
    }
}

#[tokio::test]
async fn a_group_takes_its_contents_only_when_told_to() {
    let rig = Rig::start().await;
    rig.create(STORAGE, &storage()).await;
    let mut group =
        Memory { record: Some(Record { origin: Origin::Created, ..Record::default() }), ..Memory::default() };
    // An answer that is no list must not pass for an empty one.
    rig.fault(json!({"path": "/resources$", "status": 200, "times": 1, "body": {}}));
    for reason in ["UnreadableAnswer", "WaitingForContents"] {
        assert_eq!(rig.delete("", &mut group, &Options::default()).await.unwrap_err().reason, reason);
    }
    finish(async || rig.job(&id(""), &mut group).delete(&Options::default(), true).await).await.unwrap();
    assert!(rig.emulator.resources().is_empty());
}

#[tokio::test]
async fn a_resource_that_is_still_being_created_is_not_orphaned() {
    let rig = Rig::start().await;
    let mut ledger = Memory::default();
    rig.job(&id(SERVER), &mut ledger).ensure(&server("hunter22")).await.unwrap_err();
    rig.delete(SERVER, &mut ledger, &Options::default()).await.unwrap();
    assert_eq!((rig.shown(SERVER), ledger.record), (None, None));
}

#[tokio::test]
async fn a_deletion_that_cannot_be_done_keeps_the_claim() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(STORAGE, &storage()).await;
    let before = ledger.record.clone();
    for (method, status, code) in
        [("DELETE", 403, "AuthorizationFailed"), ("GET", 404, "SubscriptionNotFound")]
    {
        rig.fault(json!({"method": method, "status": status, "times": 1, "body": {"error": {"code": code}}}));
        assert_eq!(rig.delete(STORAGE, &mut ledger, &Options::default()).await.unwrap_err().reason, code);
        assert_eq!(ledger.record, before);
    }
}

#[tokio::test]
async fn contents_that_cannot_be_listed_count_as_none_only_for_another_kind_of_account() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(STORAGE, &storage()).await;
    let options =
        Options { contents: Some(vec!["blobServices/default/containers".into()]), ..Options::default() };
    for (status, code, deleted) in [
        (400, "InvalidApiVersionParameter", false),
        (404, "ResourceNotFound", false),
        (400, "FeatureNotSupportedForAccount", true),
    ] {
        rig.fault(
            json!({"path": "containers$", "status": status, "times": 1, "body": {"error": {"code": code}}}),
        );
        let result = rig.delete(STORAGE, &mut ledger, &options).await;
        assert_eq!((result.is_ok(), rig.shown(STORAGE).is_none()), (deleted, deleted), "{code}");
    }
}

#[tokio::test]
async fn a_name_that_is_empty_or_leads_elsewhere_is_no_id_and_a_refused_one_can_be_corrected() {
    for name in ["", "a/b", "..", "a?b"] {
        assert!(
            ArmId::parse(&format!("{}/{name}", id("/providers/Microsoft.Sql/servers"))).is_err(),
            "{name:?}"
        );
    }
    let (rig, mut ledger) = (Rig::start().await, Memory::default());
    let error = rig.ensure(&format!("{STORAGE}-BAD"), &mut ledger, &storage()).await.unwrap_err();
    assert_eq!((&*error.reason, &ledger.record), ("AccountNameInvalid", &None));
    rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap();
}

#[tokio::test]
async fn a_forbidden_resource_holds_up_its_object_only_if_it_was_created() {
    let rig = Rig::start().await;
    let (mut never, mut created) = (Memory::default(), rig.create(STORAGE, &storage()).await);
    rig.fault(json!({"status": 403, "body": {"error": {"code": "AuthorizationFailed"}}}));
    rig.ensure(SERVER, &mut never, &server("hunter22")).await.unwrap_err();
    rig.delete(SERVER, &mut never, &Options::default()).await.unwrap();
    let error = rig.delete(STORAGE, &mut created, &Options::default()).await.unwrap_err();
    assert_eq!((&*error.reason, never.record, created.record.is_some()), ("AuthorizationFailed", None, true));
}

#[tokio::test]
async fn a_setting_that_has_no_delete_is_released_with_a_notice_and_goes_with_its_parent() {
    let rig = Rig::start().await;
    let account = "/providers/Microsoft.DocumentDB/databaseAccounts/docs";
    let cosmos = json!({"databaseAccountOfferType": "Standard", "locations": [{"locationName": "westus"}]});
    rig.create(account, &desired(located(cosmos))).await;
    let database = format!("{account}/sqlDatabases/db");
    let mut parent = rig.create(&database, &desired(json!({"properties": {"resource": {"id": "db"}}}))).await;
    let setting = format!("{database}/throughputSettings/default");
    let wanted =
        Desired { inherited: true, ..desired(json!({"properties": {"resource": {"throughput": 800}}})) };
    let mut ledger = rig.create(&setting, &wanted).await;

    let declared = Options { born_with_parent: true, ..Options::default() };
    let why = reason_to_stay(ledger.record.as_ref().unwrap(), Policy::default(), &declared);
    assert_eq!(why, Some("it goes with its parent"));
    rig.delete(&setting, &mut ledger, &Options::default()).await.unwrap();
    assert!(ledger.record.is_none() && ledger.told("Released")[0].contains("has no DELETE"));
    rig.delete(&database, &mut parent, &Options::default()).await.unwrap();
    assert_eq!(parent.told("Deleted"), [format!("deleted {}", id(&database))]);
}

#[tokio::test]
async fn a_resource_that_someone_deleted_and_made_anew_is_no_longer_ours() {
    let rig = Rig::start().await;
    let identity = "/providers/Microsoft.ManagedIdentity/userAssignedIdentities/me";
    for rest in [STORAGE, NETWORK, identity, "/providers/Example.Test/things/one"] {
        let mut ledger = rig.create(rest, &storage()).await;
        let mut deleted_first = Memory { record: ledger.record.clone(), ..Memory::default() };
        // An earlier birth spares the test a wait.
        for record in [&mut ledger.record, &mut deleted_first.record].into_iter().flatten() {
            let times = record.birth.values_mut().filter(|mark| mark.contains(':'));
            times.for_each(|time| *time = "2020-01-01T00:00:00Z".into());
        }
        rig.emulator.remove(id(rest).as_str()).unwrap();
        rig.create(rest, &storage()).await;

        rig.delete(rest, &mut deleted_first, &Options::default()).await.unwrap();
        assert_eq!(
            (deleted_first.told("MadeByAnother").len(), rig.sent("DELETE", "").len()),
            (1, 0),
            "{rest}"
        );
        rig.rests(rest, &mut ledger, &storage()).await;
        assert_eq!(ledger.record.unwrap().origin, Origin::Adopted);
    }
}

#[tokio::test]
async fn a_resource_stays_ours_when_we_make_it_anew_or_its_provider_stamps_every_write() {
    let rig = Rig::start().await;
    let (rest, mut wanted) = ("/providers/Example.Test/things/one", storage());
    let mut ledger = rig.create(rest, &wanted).await;
    rig.emulator.remove(id(rest).as_str()).unwrap();
    rig.ensure(rest, &mut ledger, &wanted).await.unwrap();
    assert_eq!(ledger.told("Recreated").len(), 1);

    wanted.body["tags"]["a"] = "2".into();
    rig.job(&id(rest), &mut ledger).ensure(&wanted).await.unwrap_err();
    for year in [2100, 2200] {
        let mut shown = wanted.body.clone();
        shown["systemData"] = json!({"createdAt": format!("{year}-01-01T00:00:00Z")});
        rig.fault(json!({"method": "GET", "path": "/one$", "status": 200, "body": shown}));
        rig.ensure(rest, &mut ledger, &wanted).await.unwrap();
        rig.emulator.clear_faults();
    }
    assert_eq!(ledger.record.unwrap().origin, Origin::Created);
}

#[tokio::test]
async fn a_role_assignment_is_made_once_and_an_equal_one_is_used_but_never_deleted() {
    let rig = Rig::start().await;
    let named = |digit: u8| {
        format!(
            "/providers/Microsoft.Authorization/roleAssignments/00000000-0000-0000-0000-00000000000{digit}"
        )
    };
    let role = "/providers/Microsoft.Authorization/roleDefinitions/acdd72a7-3385-48ef-bd42-f606fba81ae7";
    let wanted = desired(json!({"properties": {"principalId": CLIENT, "roleDefinitionId": role}}));
    let mut first = Memory { dies_at: Some(2), ..Memory::default() };
    rig.ensure(&named(1), &mut first, &wanted).await.unwrap();
    assert_eq!(first.record.as_ref().unwrap().origin, Origin::Created);

    let mut second = Memory::default();
    assert_eq!(rig.ensure(&named(2), &mut second, &wanted).await.unwrap()["id"], id(&named(1)).as_str());
    rig.rests(&named(2), &mut second, &wanted).await;
    let manage = policy("reconcile-policy-if-exists", "manage");
    assert!(!is_ours(second.record.as_ref().unwrap(), manage, &Options::default()));

    let mut narrower = desired(wanted.body.clone());
    narrower.body["properties"]["condition"] = "a".into();
    let error = rig.ensure(&named(3), &mut Memory::default(), &narrower).await.unwrap_err();
    assert_eq!(error.reason, "ExistingResourceDiffers");

    rig.delete(&named(1), &mut first, &Options::default()).await.unwrap();
    assert_eq!(rig.ensure(&named(2), &mut second, &wanted).await.unwrap()["id"], id(&named(2)).as_str());
}
