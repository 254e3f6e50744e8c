//! Lists: children that are embedded in their parent, items in another order, and items that others add.

use serde_json::{Value, json};

use crate::rig::{CLUSTER, NETWORK, PLAIN, Rig, desired, id, located, update, with};

fn subnet(name: &str, prefix: &str) -> Value {
    json!({"name": name, "properties": {"addressPrefix": prefix}})
}

fn subnets(rig: &Rig) -> Vec<String> {
    let shown = rig.shown(NETWORK).unwrap();
    let names = shown["properties"]["subnets"].as_array().unwrap().iter();
    let mut names: Vec<_> = names.map(|subnet| subnet["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn subnets_survive_every_edit_of_their_network() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(NETWORK, &desired(located(json!({})))).await;
    rig.create(&format!("{NETWORK}/subnets/theirs"), &desired(json!({"properties": {"addressPrefix": "a"}})))
        .await;
    for (properties, left) in [
        (json!({"flowTimeoutInMinutes": 5}), &["theirs"][..]),
        (json!({"subnets": []}), &["theirs"]),
        (json!({"subnets": [subnet("one", "b"), subnet("two", "c")]}), &["one", "theirs", "two"]),
        (json!({"subnets": [subnet("two", "c")]}), &["theirs", "two"]),
        (json!({}), &["theirs"]),
    ] {
        let wanted = desired(located(properties));
        rig.ensure(NETWORK, &mut ledger, &wanted).await.unwrap();
        assert_eq!(subnets(&rig), left);
        rig.rests(NETWORK, &mut ledger, &wanted).await;
    }
    assert_eq!(rig.sent("PUT", NETWORK).len(), 6);
}

#[tokio::test]
async fn a_subnet_that_moves_to_an_object_of_its_own_stays() {
    let rig = Rig::start().await;
    let mut ledger = rig.create(NETWORK, &desired(located(json!({"subnets": [subnet("one", "a")]})))).await;
    ledger.claims_below = vec![format!("{}/subnets/one (Subnet shop/one)", id(NETWORK))];
    rig.ensure(NETWORK, &mut ledger, &desired(located(json!({})))).await.unwrap();
    assert_eq!(subnets(&rig), ["one"]);
}

#[tokio::test]
async fn a_security_rule_is_in_every_write_of_its_group() {
    let rig = Rig::start().await;
    let rest = "/providers/Microsoft.Network/networkSecurityGroups/wall";
    let mut wanted = desired(located(json!({})));
    let mut ledger = rig.create(rest, &wanted).await;
    rig.create(&format!("{rest}/securityRules/deny"), &desired(json!({"properties": {"access": "Deny"}})))
        .await;
    rig.rests(rest, &mut ledger, &wanted).await;
    wanted.body["tags"] = json!({"a": "1"});
    rig.ensure(rest, &mut ledger, &wanted).await.unwrap();
    let [_, edit] = &rig.sent("PUT", rest)[..] else { panic!("one creation and one edit") };
    assert_eq!(edit["properties"]["securityRules"][0]["properties"]["access"], "Deny");
}

#[tokio::test]
async fn reordered_items_are_no_drift_and_a_change_inside_one_is() {
    let rig = Rig::start().await;
    let mut first = subnet("a", "1");
    first["properties"]["serviceEndpoints"] = json!([{"service": "Sql"}, {"service": "Storage"}]);
    let options = json!({"listKeys": {"/properties/subnets/*/properties/serviceEndpoints": "service"}});
    for options in [json!({}), options] {
        let wanted = with(located(json!({"subnets": [first, subnet("b", "2")]})), options);
        rig.emulator.remove(id(NETWORK).as_str()).ok();
        let mut ledger = rig.create(NETWORK, &wanted).await;
        assert_eq!(rig.shown(NETWORK).unwrap()["properties"]["subnets"][0]["name"], "b");
        rig.rests(NETWORK, &mut ledger, &wanted).await;

        let child = format!("{NETWORK}/subnets/b");
        rig.meddle(&child, json!({"properties": {"addressPrefix": "9", "natGateway": {"id": "theirs"}}}))
            .await;
        rig.ensure(NETWORK, &mut ledger, &wanted).await.unwrap();
        let shown = &rig.shown(&child).unwrap()["properties"];
        assert_eq!((&shown["addressPrefix"], &shown["natGateway"]["id"]), (&json!("2"), &json!("theirs")));
        assert!(
            ledger.told("DriftCorrected")[0]
                .contains("at /properties/subnets/name=b/properties/addressPrefix,")
        );
    }
}

#[tokio::test]
async fn ids_in_another_order_and_case_are_no_drift_and_a_reorder_in_the_spec_is_sent_once() {
    let rig = Rig::start().await;
    let rest = "/providers/Microsoft.DesktopVirtualization/workspaces/desk";
    let groups =
        |names: [&str; 2]| json!(names.map(|name| id(&format!("/providers/N.S/groups/{name}")).to_string()));
    let wanted = |names| desired(located(json!({"applicationGroupReferences": groups(names)})));
    let mut ledger = rig.create(rest, &wanted(["A", "B"])).await;
    rig.change(rest, json!({"properties": {"applicationGroupReferences": groups(["b", "a"])}}));
    rig.rests(rest, &mut ledger, &wanted(["A", "B"])).await;
    rig.ensure(rest, &mut ledger, &wanted(["B", "A"])).await.unwrap();
    rig.rests(rest, &mut ledger, &wanted(["B", "A"])).await;
    let [_, edit] = &rig.sent("PUT", rest)[..] else { panic!("one creation and one edit") };
    assert_eq!(edit["properties"]["applicationGroupReferences"], groups(["B", "A"]));
}

#[tokio::test]
async fn only_a_shared_list_keeps_the_items_of_others() {
    let items: [fn(&str) -> Value; 4] = [
        |it| json!(it),
        |it| json!({"name": it}),
        |it| json!({"value": it, "port": 1}),
        |it| json!({"to": {"host": it}}),
    ];
    for (item, shared) in items.into_iter().flat_map(|item| [(item, true), (item, false)]) {
        let rig = Rig::start().await;
        let list = |names: &[&str]| json!({"rules": names.iter().copied().map(item).collect::<Value>()});
        let options = if shared { json!({"sharedLists": ["/properties/rules"]}) } else { json!({}) };
        let wanted = |names| with(located(list(names)), options.clone());
        let mut ledger = rig.create(PLAIN, &wanted(&["a", "b"])).await;
        rig.change(PLAIN, json!({"properties": list(&["x", "a", "b"])}));
        let shown = rig.ensure(PLAIN, &mut ledger, &wanted(&["a", "b"])).await.unwrap();
        assert_eq!(
            shown["properties"]["rules"],
            list(if shared { &["x", "a", "b"] } else { &["a", "b"] })["rules"]
        );
        assert_eq!(rig.sent("PUT", PLAIN).len(), if shared { 1 } else { 2 });

        let shown = rig.ensure(PLAIN, &mut ledger, &wanted(&["b", "c"])).await.unwrap();
        assert_eq!(
            shown["properties"]["rules"],
            list(if shared { &["x", "b", "c"] } else { &["b", "c"] })["rules"]
        );
    }
}

#[tokio::test]
async fn a_pool_added_beside_the_spec_is_no_drift() {
    let rig = Rig::start().await;
    let wanted = desired(located(json!({"agentPoolProfiles": [{"name": "system", "count": 1}]})));
    let mut ledger = rig.create(CLUSTER, &wanted).await;
    rig.create(&format!("{CLUSTER}/agentPools/user"), &desired(json!({"properties": {"count": 2}}))).await;
    rig.rests(CLUSTER, &mut ledger, &wanted).await;
}

#[tokio::test]
async fn an_update_merges_a_list_by_its_keys() {
    for method in ["PATCH", "PUT"] {
        let rig = Rig::start().await;
        let ports =
            json!([{"port": 53, "protocol": "tcp", "x": 1}, {"port": 53, "protocol": "udp", "x": 2, "y": 2}]);
        rig.create(PLAIN, &desired(located(json!({"ports": ports})))).await;
        let ours = json!([{"port": 80, "protocol": "tcp"}, {"port": 53, "protocol": "udp", "x": 3}]);
        let options = json!({"method": method, "listKeys": {"/properties/ports": "port,protocol"}});
        let wanted = update(json!({"properties": {"ports": ours}}), options);
        let mut ledger = rig.create(PLAIN, &wanted).await;
        let merged = json!([ports[0], {"port": 53, "protocol": "udp", "x": 3, "y": 2}, ours[0]]);
        assert_eq!(rig.shown(PLAIN).unwrap()["properties"]["ports"], merged, "{method}");
        rig.rests(PLAIN, &mut ledger, &wanted).await;
    }
}

#[tokio::test]
async fn a_long_list_keeps_its_claim_small_and_its_drift_known() {
    let rig = Rig::start().await;
    let mut rules: Vec<_> = (0..1000)
        .map(|at| json!({"name": format!("r{at}"), "properties": {"a": 1, "b": 2, "c": 3}}))
        .collect();
    let wanted = desired(located(json!({"rules": rules})));
    let mut ledger = rig.create(PLAIN, &wanted).await;
    assert!(json!(ledger.record).to_string().len() < 60_000);
    rules[700]["properties"]["b"] = 9.into();
    rig.change(PLAIN, json!({"properties": {"rules": rules}}));
    rig.ensure(PLAIN, &mut ledger, &wanted).await.unwrap();
    assert!(ledger.told("DriftCorrected")[0].contains("at /properties/rules/name=r700,"));
}
