use pintle_api::azure::Origin;
use pintle_arm::HashKey;
use pintle_arm::ensure::Desired;
use serde_json::{Value, json};

use crate::rig::{Memory, Rig, SERVER, STORAGE, desired, finish, id, policy, server, storage};

#[tokio::test]
async fn every_style_of_operation_takes_one_put_and_then_rests() {
    let rig = Rig::start().await;
    let cosmos = json!({"databaseAccountOfferType": "Standard", "locations": [{"locationName": "westus"}]});
    let mut database = desired(json!({"location": "westus", "sku": {"name": "S1"}}));
    database.options.shown_at.insert("/sku/name".into(), "/properties/requestedServiceObjectiveName".into());
    for (rest, wanted) in [
        (STORAGE, storage()),
        (SERVER, server("hunter22")),
        (&format!("{SERVER}/databases/db"), database),
        (
            "/providers/Microsoft.DocumentDB/databaseAccounts/docs",
            desired(json!({"location": "westus", "properties": cosmos})),
        ),
        (
            "/providers/Microsoft.Search/searchServices/find",
            desired(json!({"location": "westus", "sku": {"name": "basic"}})),
        ),
    ] {
        let mut ledger = Memory::default();
        let first = rig.job(&id(rest), &mut ledger).ensure(&wanted).await.unwrap_err();
        assert!(first.reason == "Provisioning" && first.retry_after.is_some(), "{first:?}");
        assert_eq!(rig.ensure(rest, &mut ledger, &wanted).await.unwrap(), rig.shown(rest).unwrap());

        let stored = json!(ledger.record).to_string();
        assert!(!stored.contains("hunter22"));
        let mut restored = Memory { record: serde_json::from_str(&stored).unwrap(), ..Memory::default() };
        rig.job(&id(rest), &mut restored).ensure(&wanted).await.unwrap();
        assert_eq!((rig.sent("PUT", rest).len(), restored.saves), (1, 0), "{rest}");
    }
}

#[tokio::test]
async fn drift_and_removed_fields_are_put_right_and_what_others_own_stays() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(STORAGE, &storage()).await;
    rig.meddle(STORAGE, json!({"tags": {"theirs": "x"}, "properties": {"accessTier": "Cool"}})).await;
    rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap();
    assert_eq!(rig.sent("PUT", STORAGE).len(), 1);

    rig.meddle(STORAGE, json!({"tags": {"a": "2"}})).await;
    let shown = rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap();
    assert_eq!(shown["tags"], json!({"a": "1", "theirs": "x"}));

    let mut untagged = storage();
    untagged.body.as_object_mut().unwrap().remove("tags");
    let shown = rig.ensure(STORAGE, &mut ledger, &untagged).await.unwrap();
    assert_eq!(
        (&shown["tags"], &shown["properties"]["accessTier"]),
        (&json!({"theirs": "x"}), &json!("Cool"))
    );
}

#[tokio::test]
async fn a_changed_secret_or_a_lost_key_costs_one_put() {
    let mut rig = Rig::start().await;
    let mut ledger = rig.create(SERVER, &server("first-one")).await;
    rig.ensure(SERVER, &mut ledger, &server("second-one")).await.unwrap();
    assert_eq!(
        rig.key.find(&ledger.record.as_ref().unwrap().secrets, "first-one second-one"),
        [0..9, 10..20]
    );
    rig.key = HashKey::new(b"another");
    for _ in 0..2 {
        rig.ensure(SERVER, &mut ledger, &server("second-one")).await.unwrap();
    }
    let passwords = rig
        .sent("PUT", SERVER)
        .into_iter()
        .map(|body| body["properties"]["administratorLoginPassword"].clone());
    assert_eq!(passwords.collect::<Vec<_>>(), ["first-one", "second-one", "second-one"]);
}

#[tokio::test]
async fn an_existing_resource_is_written_only_when_told_to_manage_it() {
    let rig = Rig::start().await;
    rig.create(SERVER, &server("theirs-1")).await;
    let mut ledger = rig.create(SERVER, &server("ours-111")).await;
    assert_eq!(ledger.record.as_ref().unwrap().origin, Origin::Adopted);

    let mut changed = server("ours-222");
    changed.body["tags"] = json!({"a": "1"});
    let error = rig.ensure(SERVER, &mut ledger, &changed).await.unwrap_err();
    assert!(error.message.contains("at /tags/a, /properties/administratorLoginPassword,"), "{error}");
    assert_eq!(rig.sent("PUT", SERVER).len(), 1);

    let managed = Desired { policy: policy("reconcile-policy-if-exists", "manage"), ..changed };
    assert_eq!(rig.ensure(SERVER, &mut ledger, &managed).await.unwrap()["tags"]["a"], "1");
}

#[tokio::test]
async fn skip_and_a_closed_fence_write_nothing() {
    let rig = Rig::start().await;
    let (mut ledger, skipped) =
        (Memory::default(), Desired { policy: policy("reconcile-policy", "skip"), ..storage() });
    assert_eq!(rig.ensure(STORAGE, &mut ledger, &skipped).await.unwrap_err().reason, "AzureResourceNotFound");
    ledger.fenced = true;
    assert_eq!(rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap_err().reason, "LeaseLost");
    assert_eq!((rig.sent("PUT", STORAGE).len(), ledger.record), (0, None));
}

#[tokio::test]
async fn a_refused_creation_claims_nothing_and_one_in_doubt_stays_claimed() {
    let rig = Rig::start().await;
    let mut ledger = Memory::default();
    let error = rig.ensure(STORAGE, &mut ledger, &desired(json!({"location": "westus"}))).await.unwrap_err();
    assert_eq!((&*error.reason, &ledger.record), ("MissingRequiredAccountProperty", &None));
    assert!(error.message.contains("(request "), "{error}");

    rig.fault(json!({"method": "PUT", "status": 504, "times": 1}));
    rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap_err();
    assert_eq!(ledger.record.unwrap().origin, Origin::Created);
}

#[tokio::test]
async fn a_failed_operation_is_reported_and_sent_again_although_nothing_differs() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(SERVER, &server("first-one")).await;
    let failure = json!({"status": "Failed", "error": {"code": "QuotaExceeded", "message": "No cores."}});
    rig.fault(json!({"path": "/operationStatuses/", "status": 200, "times": 1, "body": failure}));
    assert_eq!(
        rig.ensure(SERVER, &mut ledger, &server("second-one")).await.unwrap_err().reason,
        "QuotaExceeded"
    );
    rig.ensure(SERVER, &mut ledger, &server("second-one")).await.unwrap();
    assert!(rig.sent("PUT", SERVER).len() >= 3);
}

#[tokio::test]
async fn an_operation_that_cannot_be_polled_still_ends() {
    for status in [403, 404] {
        let rig = Rig::start().await;
        rig.fault(json!({"path": "/operation(Statuses|Results)/", "status": status}));
        rig.create(STORAGE, &storage()).await;
        assert_eq!(rig.sent("PUT", STORAGE).len(), 1);
    }
}

#[tokio::test]
async fn dying_at_any_save_loses_neither_the_resource_nor_who_made_it() {
    for dies_at in 1..=7 {
        let rig = Rig::start().await;
        let mut ledger = Memory { dies_at: Some(dies_at), ..Memory::default() };
        rig.ensure(SERVER, &mut ledger, &server("first-one")).await.unwrap();
        rig.ensure(SERVER, &mut ledger, &server("second-one")).await.unwrap();
        assert_eq!(ledger.record.as_ref().unwrap().origin, Origin::Created);
        assert_eq!(
            rig.sent("PUT", SERVER).pop().unwrap()["properties"]["administratorLoginPassword"],
            "second-one"
        );
        rig.delete(SERVER, &mut ledger, &Default::default()).await.unwrap();
        assert!(ledger.saves >= dies_at);
        assert_eq!((rig.shown(SERVER), ledger.record), (None, None));
    }
}

#[tokio::test]
async fn an_action_is_sent_once_for_each_run_id_even_if_its_outcome_is_unknown() {
    let rig = Rig::start().await;
    rig.create(STORAGE, &storage()).await;
    let mut ledger = Memory::default();
    let mut act = async |run_id| {
        let body = Some(json!({"keyName": "key1"}));
        rig.job(&id(STORAGE), &mut ledger).act("regenerateKey", body, &[], run_id).await
    };
    assert!(act("one").await.unwrap()["keys"].is_array());
    assert_eq!(act("one").await.unwrap(), Value::Null);

    rig.fault(json!({"method": "POST", "status": 429, "times": 1}));
    rig.fault(json!({"method": "POST", "status": 504, "times": 1}));
    for reason in ["Http429", "Http504", "ActionOutcomeUnknown", "ActionOutcomeUnknown"] {
        assert_eq!(act("two").await.unwrap_err().reason, reason);
    }
    assert_eq!(rig.sent("POST", "regenerateKey").len(), 3);
}

#[tokio::test]
async fn a_long_action_is_followed_to_its_end() {
    let rig = Rig::start().await;
    let (rest, mut ledger) = ("/providers/Example.Test/things/one", Memory::default());
    rig.create(rest, &desired(json!({"location": "westus"}))).await;
    finish(async || rig.job(&id(rest), &mut ledger).act("restart", None, &[], "").await).await.unwrap();
    assert_eq!((rig.sent("POST", "restart").len(), ledger.record.unwrap().operation), (1, None));
}

#[tokio::test]
async fn what_someone_else_made_after_a_failed_creation_is_neither_written_nor_deleted() {
    let rig = Rig::start().await;
    rig.fault(json!({"method": "PUT", "status": 503, "times": 1}));
    let mut ledger = Memory::default();
    rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap_err();
    let mut deleted_first = Memory { record: ledger.record.clone(), ..Memory::default() };
    let mut theirs = storage();
    theirs.body["sku"]["name"] = "Premium_LRS".into();
    rig.create(STORAGE, &theirs).await;

    assert_eq!(
        rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap_err().reason,
        "ExistingResourceDiffers"
    );
    rig.delete(STORAGE, &mut deleted_first, &Default::default()).await.unwrap();
    assert_eq!((ledger.record, deleted_first.record), (None, None));
    assert_eq!(rig.shown(STORAGE).unwrap()["sku"]["name"], "Premium_LRS");
}

#[tokio::test]
async fn a_change_before_the_first_look_does_not_become_the_baseline() {
    let rig = Rig::start().await;
    let mut ledger = Memory::default();
    rig.job(&id(STORAGE), &mut ledger).ensure(&storage()).await.unwrap_err();
    rig.meddle(STORAGE, json!({"tags": {"a": "other"}})).await;
    assert_eq!(rig.ensure(STORAGE, &mut ledger, &storage()).await.unwrap()["tags"]["a"], "1");
}
