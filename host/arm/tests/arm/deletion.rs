use pintle_api::azure::{Origin, Record};
use pintle_arm::Policy;
use pintle_arm::delete::{Options, is_ours};
use serde_json::json;

use crate::rig::{Memory, Rig, SERVER, STORAGE, desired, finish, id, policy, server, storage};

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
