//! Updates of some fields, values that Azure withholds, and undoing an update.

use pintle_arm::ensure::{Desired, Rival};
use serde_json::{Value, json};

use crate::rig::{CLUSTER, Memory, NETWORK, PLAIN, Rig, SERVER, desired, id, located, server, update, with};

const APP: &str = "/providers/Microsoft.App/containerApps/app";
const SITE: &str = "/providers/Microsoft.Web/sites/site";
const SETTINGS: &str = "/providers/Microsoft.Web/sites/site/config/appsettings";

async fn with_site() -> Rig {
    let (rig, plan) = (Rig::start().await, "/providers/Microsoft.Web/serverfarms/plan");
    rig.create(plan, &desired(located(json!({})))).await;
    let settings = json!({"appSettings": [{"name": "THEIRS", "value": "their-value"}]});
    rig.create(SITE, &desired(located(json!({"serverFarmId": id(plan).as_str(), "siteConfig": settings}))))
        .await;
    rig
}

async fn listed(rig: &Rig, rest: &str, action: &str) -> Value {
    rig.job(&id(rest), &mut Memory::default()).query(action, None).await.unwrap()
}

async fn undo(rig: &Rig, rest: &str, ledger: &mut Memory, method: &str) {
    let nothing = update(json!({}), json!({"restore": true, "method": method}));
    rig.run(rest, ledger, async |job| job.undo(&nothing).await).await.unwrap();
    assert_eq!(
        (&ledger.record, ledger.told("UpdateEnded").len(), rig.sent("DELETE", "").len()),
        (&None, 1, 0)
    );
}

#[tokio::test]
async fn a_small_update_never_blanks_the_secrets_of_a_container_app() {
    let rig = Rig::start().await;
    let secrets = json!([{"name": "db", "value": "hunter22"}]);
    rig.create(APP, &desired(located(json!({"configuration": {"secrets": secrets}})))).await;
    let size = |size: u8, options| {
        update(json!({"properties": {"configuration": {"dapr": {"size": size}}}}), options)
    };

    let refusal =
        rig.ensure(APP, &mut Memory::default(), &size(1, json!({"method": "PUT"}))).await.unwrap_err();
    assert!(refusal.reason == "WithheldValues" && refusal.message.contains("/secrets/name=db"), "{refusal}");
    assert_eq!(rig.sent("PUT", APP).len(), 1);

    for (number, options) in [(2, json!({})), (3, json!({"method": "PUT", "readAction": "listSecrets"}))] {
        let mut ledger = Memory::default();
        let shown = rig.ensure(APP, &mut ledger, &size(number, options)).await.unwrap();
        assert_eq!(shown["properties"]["configuration"]["dapr"]["size"], number);
        assert_eq!(listed(&rig, APP, "listSecrets").await["value"], secrets);
        assert!(!json!([shown, ledger.record]).to_string().contains("hunter22"));
    }
}

#[tokio::test]
async fn setting_one_app_setting_keeps_the_others_or_is_refused() {
    let rig = with_site().await;
    let (ours, before) = (json!({"properties": {"OURS": "1"}}), rig.writes());
    let inline = json!({"properties": {"siteConfig": {"appSettings": [{"name": "OURS", "value": "1"}]}}});
    for (rest, wanted) in
        [(SETTINGS, update(ours.clone(), json!({"method": "PUT"}))), (SITE, update(inline, json!({})))]
    {
        assert_eq!(
            rig.ensure(rest, &mut Memory::default(), &wanted).await.unwrap_err().reason,
            "WithheldValues"
        );
    }
    assert_eq!(rig.writes(), before);

    let wanted = update(ours, json!({"method": "PUT", "readAction": "list"}));
    rig.fault(json!({"method": "PUT", "status": 400, "times": 1, "body": {"error": {"message": "not their-value"}}}));
    let error = rig.ensure(SETTINGS, &mut Memory::default(), &wanted).await.unwrap_err();
    assert!(error.message.contains("not [secret]"), "{error}");
    rig.create(SETTINGS, &wanted).await;
    assert_eq!(
        listed(&rig, SETTINGS, "list").await["properties"],
        json!({"THEIRS": "their-value", "OURS": "1"})
    );
}

#[tokio::test]
async fn hidden_settings_are_written_once_for_each_edit_and_watched_through_a_read_action() {
    for (options, after_meddling) in [(json!({}), "meddled"), (json!({"readAction": "list"}), "second-one")] {
        let rig = with_site().await;
        let wanted = |value: &str| Desired {
            secrets: vec![(vec!["properties".into(), "KEY".into()], value.into())],
            inherited: true,
            ..with(json!({"properties": {"KEY": value}}), options.clone())
        };
        let mut ledger = rig.create(SETTINGS, &wanted("first-one")).await;
        rig.rests(SETTINGS, &mut ledger, &wanted("first-one")).await;
        rig.ensure(SETTINGS, &mut ledger, &wanted("second-one")).await.unwrap();
        rig.rests(SETTINGS, &mut ledger, &wanted("second-one")).await;
        assert_eq!(rig.sent("PUT", SETTINGS).len(), 2);

        rig.meddle(SETTINGS, json!({"properties": {"KEY": "meddled"}})).await;
        let shown = rig.ensure(SETTINGS, &mut ledger, &wanted("second-one")).await.unwrap();
        assert_eq!(listed(&rig, SETTINGS, "list").await["properties"]["KEY"], after_meddling);
        assert!(!json!([shown, ledger.record]).to_string().contains("second-one"));
    }
}

#[tokio::test]
async fn an_update_by_put_does_not_overwrite_a_change_that_it_has_not_seen() {
    let rig = Rig::start().await;
    rig.create(NETWORK, &desired(located(json!({})))).await;
    let stale = rig.shown(NETWORK).unwrap();
    rig.create(&format!("{NETWORK}/subnets/late"), &desired(json!({"properties": {}}))).await;
    rig.fault(json!({"method": "GET", "path": "/net$", "status": 200, "times": 1, "body": stale}));
    rig.create(NETWORK, &update(json!({"tags": {"a": "1"}}), json!({"method": "PUT"}))).await;
    assert!(rig.emulator.requests().iter().any(|request| request["status"] == 412));
    assert_eq!(rig.shown(NETWORK).unwrap()["properties"]["subnets"][0]["name"], "late");
}

#[tokio::test]
async fn undoing_an_update_puts_back_what_was_there_before_its_first_write() {
    for method in ["PATCH", "PUT"] {
        let rig = Rig::start().await;
        let mut body = located(json!({"size": 1, "rules": [{"name": "a", "x": 1}], "dns": ["a"]}));
        body["tags"] = json!({"a": "1"});
        rig.create(PLAIN, &desired(body)).await;
        let before = rig.shown(PLAIN).unwrap();
        let wanted = |properties| {
            update(
                json!({"tags": {"a": "2", "b": "2"}, "properties": properties}),
                json!({"method": method, "restore": true}),
            )
        };
        let rules = json!([{"name": "a", "x": 2}, {"name": "b"}]);
        let mut ledger = rig.create(PLAIN, &wanted(json!({"size": 2, "rules": rules, "dns": ["b"]}))).await;
        let shown = rig
            .ensure(PLAIN, &mut ledger, &wanted(json!({"size": 3, "rules": rules, "new": true})))
            .await
            .unwrap();
        assert_eq!(json!([shown["properties"]["size"], shown["properties"]["dns"]]), json!([3, ["a"]]));

        undo(&rig, PLAIN, &mut ledger, method).await;
        assert_eq!(rig.shown(PLAIN).unwrap(), before, "{method}");
    }
}

#[tokio::test]
async fn undoing_clears_a_field_that_was_not_set_and_outlives_the_resource() {
    for method in ["PATCH", "PUT"] {
        let rig = Rig::start().await;
        rig.create(CLUSTER, &desired(located(json!({})))).await;
        let driver = json!({"properties": {"storageProfile": {"blobCSIDriver": {"enabled": true}}}});
        let mut ledger =
            rig.create(CLUSTER, &update(driver, json!({"method": method, "restore": true}))).await;
        let mut late = Memory { record: ledger.record.clone(), ..Memory::default() };
        undo(&rig, CLUSTER, &mut ledger, method).await;
        let shown = rig.shown(CLUSTER).unwrap();
        assert_eq!(
            shown["properties"]["storageProfile"]["blobCSIDriver"]["enabled"],
            Value::Null,
            "{method}"
        );
        rig.emulator.remove(id(CLUSTER).as_str()).unwrap();
        undo(&rig, CLUSTER, &mut late, method).await;
    }
}

#[tokio::test]
async fn an_earlier_value_that_may_be_secret_is_never_kept() {
    let rig = with_site().await;
    rig.create(SERVER, &server("hunter22")).await;
    rig.create(
        PLAIN,
        &desired(located(
            json!({"connectionString": "a", "url": "x:known-one@y", "hooks": [{"token": "a"}]}),
        )),
    )
    .await;
    let restoring = |properties| update(json!({"properties": properties}), json!({"restore": true}));
    let before = rig.writes();
    for (rest, wanted) in [
        (
            SERVER,
            Desired {
                secrets: server("new-one").secrets,
                ..restoring(json!({"administratorLoginPassword": "new-one"}))
            },
        ),
        (PLAIN, restoring(json!({"connectionString": "b"}))),
        (PLAIN, restoring(json!({"hooks": []}))),
        (PLAIN, Desired { known_secrets: rig.key.prints("known-one"), ..restoring(json!({"url": "b"})) }),
        (
            SETTINGS,
            update(json!({"properties": {"THEIRS": "b"}}), json!({"restore": true, "readAction": "list"})),
        ),
    ] {
        let mut ledger = Memory::default();
        assert_eq!(
            rig.ensure(rest, &mut ledger, &wanted).await.unwrap_err().reason,
            "CannotRestore",
            "{}",
            wanted.body
        );
        assert_eq!((ledger.record, rig.writes()), (None, before));
    }
}

#[tokio::test]
async fn an_update_yields_a_field_that_another_object_sets_and_shares_the_rest() {
    let rig = Rig::start().await;
    let own = |size: u8| desired(located(json!({"size": size, "rules": [{"name": "a", "x": 1}]})));
    let mut owner = rig.create(PLAIN, &own(1)).await;
    let rival = |ledger: &Memory, owns| Rival {
        name: "Other".into(),
        owns,
        seen: ledger.record.clone().unwrap().seen,
    };
    let beside = |rival, properties| Desired {
        rivals: vec![rival],
        ..update(json!({"properties": properties}), json!({}))
    };

    let apart = json!({"colour": "red", "rules": [{"name": "a", "y": 2}]});
    let mut first = rig.create(PLAIN, &beside(rival(&owner, true), apart.clone())).await;
    rig.rests(PLAIN, &mut owner, &own(1)).await;
    rig.ensure(PLAIN, &mut owner, &own(2)).await.unwrap();
    rig.rests(PLAIN, &mut first, &beside(rival(&owner, true), apart)).await;

    let before = rig.writes();
    for (rival, properties, path) in [
        (rival(&owner, true), json!({"size": 3}), "/properties/size"),
        (rival(&owner, true), json!({"rules": [{"name": "b"}]}), "/properties/rules/name=b"),
        (rival(&first, false), json!({"colour": "blue"}), "/properties/colour"),
    ] {
        let error = rig.ensure(PLAIN, &mut Memory::default(), &beside(rival, properties)).await.unwrap_err();
        assert!(
            error.reason == "FieldConflict" && error.message.contains(&format!("Other keeps {path}")),
            "{error}"
        );
    }
    assert_eq!(rig.writes(), before);

    let agreeing = beside(rival(&first, false), json!({"colour": "red"}));
    let mut second = rig.create(PLAIN, &agreeing).await;
    rig.change(PLAIN, json!({"properties": {"colour": "green"}}));
    assert_eq!(rig.ensure(PLAIN, &mut second, &agreeing).await.unwrap()["properties"]["colour"], "red");
}
