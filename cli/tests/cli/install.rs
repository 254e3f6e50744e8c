use pintle_stack::{Cosign, CosignVersion};
use serde_json::{Value, json};

use crate::support::{Desk, assert_has, crd, rule, shop};
use crate::world::{World, condition};

fn asking(version: &str, rules: &[Value]) -> Value {
    shop(version, json!({"kubernetes": rules}))
}

#[tokio::test]
async fn an_install_writes_only_with_consent_and_grants_only_what_it_shows() {
    let world = World::start().await;
    let manifest = asking("1", &[rule("configmaps", &["get"]), rule("pods", &["create"])]);
    let image = world.push(&manifest).await;
    assert_has(&world.desk.run(&format!("install {image}")).await.error(), &["--yes"]);
    assert_has(
        &world.install(&manifest, "--namespaces nowhere").await.error(),
        &["nothing was changed", "\"nowhere\" not found"],
    );
    world.desk.write("typo.yaml", "kubernetes: []\nazur: []\n");
    assert_has(&world.install(&manifest, "--grants typo.yaml").await.error(), &["typo.yaml", "line 2"]);
    assert_eq!((world.roles().await, world.get("plugin/shop").await), (vec![], Value::Null));

    let late =
        world.desk.run(&format!("install {image} --yes --timeout 1s --namespaces default")).await.error();
    assert_has(&late, &["not Ready in time", "no host has looked at it"]);
    world.kubectl("delete plugin/shop", "").await.ok();

    world.desk.write("more.yaml", json!({"kubernetes": [rule("services", &["list"])]}).to_string());
    world.desk.write("config.yaml", "country: no\n");
    let shown =
        world.install(&manifest, "--grants more.yaml --config config.yaml --pull-secret acr").await.ok();
    assert_has(
        &shown,
        &["read configmaps", "create pods", "! Running Pods", "list services", "Plugin shop is Ready"],
    );
    let spec = world.get("plugin/shop").await["spec"].take();
    assert_eq!(
        (&spec["image"], &spec["config"], &spec["pullSecret"]),
        (&json!(image), &json!({"country": "no"}), &json!("acr"))
    );
    for (what, may) in [
        ("get configmaps", true),
        ("list services", true),
        ("list configmaps", false),
        ("get secrets", false),
    ] {
        assert_eq!(world.plugin_may(what).await, may, "{what}");
    }
    assert!(
        !world.roles().await.iter().any(|name| name.contains("default/")),
        "the first attempt's roles remain"
    );
}

#[tokio::test]
async fn printed_objects_need_no_cluster_and_apply_as_they_are() {
    let world = World::start().await;
    let image = world
        .push(&shop("1", json!({"kubernetes": [rule("configmaps", &["*"])], "definesGroups": ["a.example"]})))
        .await;
    let desk = Desk::new();
    let config = json!({"words": ["no", "y", "on", "1.0", "010", "1e3", "null", "~", "2001-01-01", "a: b", "two\nlines\n"]});
    desk.write("config.json", config.to_string());
    let yaml = desk
        .run(&format!("install {image} -o yaml --host-namespace default --config config.json"))
        .await
        .ok();
    assert_eq!(world.roles().await, [""; 0]);
    world.kubectl("apply -f -", &yaml).await.ok();
    assert_eq!(world.get("plugin/shop").await["spec"]["config"], config);
    assert_has(
        &world.roles().await.join("\n"),
        &["ServiceAccount default/plugin-shop", "ValidatingAdmissionPolicy /"],
    );
}

#[tokio::test]
async fn an_upgrade_keeps_the_user_s_settings_and_takes_rights_away_only_once_it_is_ready() {
    let world = World::start().await;
    let mut elsewhere = rule("services", &["get"]);
    elsewhere["namespaces"] = json!(["kube-public"]);
    let mut first = asking("1", &[rule("configmaps", &["get"]), elsewhere.clone()]);
    first["kinds"] = json!([{"crd": crd("Basket")}, {"crd": crd("Till")}]);
    world.install(&first, "--namespaces default --pull-secret acr").await.ok();
    let mut narrowed = rule("configmaps", &["get"]);
    narrowed["resourceNames"] = json!(["only"]);
    let edit = json!({"limits": {"memory": "8Mi"}, "config": {"a": 1}, "grants": {"kubernetes": [narrowed, elsewhere, rule("endpoints", &["get"])]}});
    world.patch("plugin/shop", json!({"spec": edit})).await;
    let labels = json!({"pintle.dev/plugin": "shop", "pintle.dev/owner-uid": "1"});
    world.apply([json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "child", "labels": labels}})]).await;
    let old_rights = ["get services -n kube-public", "list tills.shop.example.com"];
    world.define(&crd("Till")).await;

    let second = asking("2", &[rule("configmaps", &["get"]), rule("limitranges", &["list"])]);
    let stalled = json!({"conditions": [condition("Stalled", "True", "Broken", "it \u{1b}[31mfell over"), condition("Running", "True", "", "")]});
    assert_has(
        &world.install_to(&second, "", stalled).await.error(),
        &["(Broken): it [31mfell over", "Version 1 keeps running"],
    );
    for right in old_rights {
        assert!(world.plugin_may(right).await, "{right}");
    }
    assert!(
        world.get("plugin/shop").await["spec"]["grants"]["kubernetes"]
            .as_array()
            .unwrap()
            .contains(&elsewhere)
    );

    let third = asking("3", &[rule("configmaps", &["get"]), rule("events", &["list"])]);
    let shown = world.install(&third, "--pull-identity default").await.ok();
    assert_has(
        &shown,
        &[
            "from 1 to 3",
            "+ list events",
            "- list limitranges",
            "- read services",
            "- define and reconcile Till",
            "stay narrower",
        ],
    );
    assert!(!shown.contains("configmaps") && !shown.contains("Basket"), "{shown}");
    for right in old_rights.into_iter().chain(["list limitranges", "get configmaps/other"]) {
        assert!(!world.plugin_may(right).await, "{right}");
    }
    let mut spec = world.get("plugin/shop").await["spec"].take();
    spec.as_object_mut().unwrap().remove("image");
    let grants = json!({"kubernetes": [rule("events", &["list"]), narrowed, rule("endpoints", &["get"])]});
    assert_eq!(
        spec,
        json!({"limits": {"memory": "8Mi"}, "config": {"a": 1}, "grants": grants, "namespaces": ["default"], "pullIdentity": "default"})
    );
    let roles = world.roles().await.join("\n");
    assert!(roles.contains("Role default/child") && !roles.contains("kube-public"), "{roles}");

    let generation = world.get("plugin/shop").await["metadata"]["generation"].take();
    assert_has(&world.install(&third, "").await.ok(), &["Its rights stay the same"]);
    assert_eq!(world.get("plugin/shop").await["metadata"]["generation"], generation);
}

#[tokio::test]
async fn a_user_cannot_install_rights_that_they_lack_and_changes_nothing_by_trying() {
    let world = World::start().await;
    let rules = |rbac_verbs: &[&str], plugin_verbs: &[&str]| {
        let on = |group: &str, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        json!([
            on(
                "rbac.authorization.k8s.io",
                &["roles", "clusterroles", "rolebindings", "clusterrolebindings"],
                rbac_verbs
            ),
            on("pintle.dev", &["plugins"], plugin_verbs),
            on("", &["serviceaccounts", "configmaps"], &["*"]),
            on("apiextensions.k8s.io", &["customresourcedefinitions"], &["get", "create", "patch"]),
            on("shop.example.com", &["*"], &["*"]),
        ])
    };
    let writes = ["get", "list", "create", "patch", "delete"];
    let installer = world.user("installer", rules(&writes, &writes)).await;
    let escalator = world.user("escalator", rules(&[&writes[..], &["escalate"]].concat(), &writes)).await;
    let reader = world.user("reader", rules(&writes, &["get"])).await;
    let (modest, greedy) =
        (asking("1", &[rule("configmaps", &["get"])]), asking("2", &[rule("secrets", &["list"])]));
    for (user, manifest, told) in [
        (&installer, &greedy, r#"Resources:["secrets"], Verbs:["list"]"#),
        (&escalator, &greedy, "you may not list secrets"),
        (&reader, &modest, r#"cannot create resource "plugins""#),
    ] {
        assert_has(&world.install(manifest, user).await.error(), &["nothing was changed", told]);
        assert_eq!((world.roles().await, world.get("plugin/shop").await), (vec![], Value::Null));
    }

    world.install(&modest, &installer).await.ok();
    let before = world.get("plugin/shop").await;
    assert_has(&world.install(&greedy, &installer).await.error(), &["secrets"]);
    assert_eq!(world.get("plugin/shop").await, before);
    assert!(world.plugin_may("get configmaps").await && !world.plugin_may("list secrets").await);
}

#[tokio::test]
async fn a_foreign_crd_or_a_missing_signature_stops_an_install() {
    let world = World::start().await;
    let (first, second) = (shop("1", json!({})), shop("2", json!({})));
    world.apply([crd("Basket")]).await;
    assert_has(&world.install(&first, "").await.error(), &["baskets.shop.example.com", "another tool"]);
    world.define(&crd("Basket")).await;

    let cosign = Cosign::install(CosignVersion::Three).await.unwrap();
    let key = cosign.generate_key().await.unwrap();
    world.desk.write("cosign.pub", key.public_key().unwrap());
    assert_has(&world.install(&first, "--key cosign.pub").await.error(), &["has no signature"]);
    assert_eq!(world.roles().await, [""; 0]);
    cosign.sign(&key, &world.push(&first).await).await.unwrap();
    world.install(&first, "--key cosign.pub").await.ok();

    assert_has(&world.install(&second, "").await.error(), &["requires a signature"]);
    cosign.sign(&key, &world.push(&second).await).await.unwrap();
    world.install(&second, "").await.ok();
    assert_eq!(
        world.get("plugin/shop").await["spec"]["verify"]["publicKeys"],
        json!([key.public_key().unwrap()])
    );
}

#[tokio::test]
async fn the_azure_role_has_what_is_both_asked_for_and_granted() {
    let world = World::start().await;
    world
        .install(&shop("1", json!({"azure": [{"actions": ["A/x/read", "A/x/write", "B/*"]}]})), "")
        .await
        .ok();
    world
        .patch(
            "plugin/shop",
            json!({"spec": {"grants": {"azure": [{"actions": ["A/*/read", "B/y/delete", "C/*"]}]}}}),
        )
        .await;
    let role = world.desk.run("azure role").await.json();
    assert_eq!(role["Actions"], json!(["A/x/read", "B/y/delete"]));
    assert_eq!(role["AssignableScopes"], json!(["/subscriptions/00000000-0000-0000-0000-000000000000"]));
}
