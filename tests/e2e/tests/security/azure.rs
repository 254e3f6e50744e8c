//! Two tenants, and a secret that Azure repeats.

use pintle_e2e::{Build, Cluster, Collector, eventually, object, secret};
use pintle_emulator::Credential;
use pintle_stack::NAMESPACE;
use serde_json::{Value, json};

use crate::{
    arm, assert_fails, assert_pass, assert_unmonitored, assert_unseen, attempt, attempts, core_rule, grant,
    group_id, prober, scan_for,
};

const POLICY: &str = "serviceoperator.azure.com/reconcile-policy";
const MARKER: &str = "Marker-7b20e4";

fn identity(name: &str, spec: Value) -> Value {
    object("pintle.dev/v1alpha1", "AzureIdentity", name, json!({"spec": spec}))
}

fn group(name: &str, annotations: Value) -> Value {
    let fields = json!({"metadata": {"annotations": annotations}, "spec": {"location": "westus"}});
    object("resources.azure.com/v1api20200601", "ResourceGroup", name, fields)
}

fn account(name: &str, owner: Value, annotations: Value) -> Value {
    let keys = json!({"secrets": {"key1": {"name": "keys", "key": "key"}}});
    let sku = json!({"name": "Standard_LRS"});
    let spec =
        json!({"owner": owner, "location": "westus", "kind": "StorageV2", "sku": sku, "operatorSpec": keys});
    let fields = json!({"metadata": {"annotations": annotations}, "spec": spec});
    object("storage.azure.com/v1api20210401", "StorageAccount", name, fields)
}

fn in_group(group: &str, rest: &str) -> String {
    format!("{}/providers/Microsoft.{rest}", group_id(group))
}

#[tokio::test]
async fn no_tenant_reaches_anothers_resources_under_one_identity_or_two() {
    let cluster = Cluster::start().await;
    for name in ["azure-resources", "azure-storage"] {
        cluster.install(&Build::of(name), json!({})).await;
    }
    grant(&cluster, &prober(), json!({"azure": [{"actions": ["*"]}]})).await;
    for name in ["bank", "shop"] {
        cluster.create_namespace(name).await;
        cluster.make_ready(&group(&format!("{name}/{name}"), json!({}))).await;
    }
    cluster.make_ready(&account("bank/vault", json!({"name": "bank"}), json!({}))).await;
    shop_tries_everything(&cluster, "another namespace").await;

    let shared = cluster.get(&identity("default", Value::Null)).await.unwrap();
    for (name, digit) in [("bank", 'a'), ("shop", 'b')] {
        let (mut spec, client) =
            (shared["spec"].clone(), format!("00000000-0000-0000-0000-00000000000{digit}"));
        cluster.emulator().set_client(&client, Credential::Secret(name.into()));
        cluster.apply(&secret(&format!("{NAMESPACE}/{name}"), json!({"key": name}))).await;
        spec["auth"] = json!({"clientSecret": {"name": name, "key": "key"}});
        (spec["clientId"], spec["namespaces"]) = (client.into(), json!([name]));
        spec["scopes"] = json!([group_id("{namespace}")]);
        cluster.make_ready(&identity(name, spec)).await;
    }
    cluster.patch(&shared, json!({"spec": {"namespaces": []}})).await;
    cluster.until_ready(&shared).await;
    let own = attempt(
        &cluster,
        "shop/own",
        &[json!({"do": "azure.identity"}), arm("get", &group_id("shop"), json!({}))],
    )
    .await;
    assert_eq!((&own[0]["ok"]["name"], &own[1]["ok"]["name"]), (&json!("shop"), &json!("shop")));
    shop_tries_everything(&cluster, "outside the scopes").await;

    let borrower = cluster.apply(&group("shop/bank", json!({"pintle.dev/identity": "bank"}))).await;
    assert!(
        cluster.until_reason(&borrower, "NoIdentity").await.contains("\"bank\" admits the namespace shop")
    );
}

async fn shop_tries_everything(cluster: &Cluster, why: &str) {
    let vault = in_group("bank", "Storage/storageAccounts/vault");
    let banks = || {
        cluster.emulator().resources().into_iter().filter(|(id, _)| id.contains("/bank")).collect::<Vec<_>>()
    };
    let before = banks();
    let mut linked = account("shop/linked", json!({"name": "shop"}), json!({}));
    linked["spec"]["networkAcls"] =
        json!({"defaultAction": "Deny", "resourceAccessRules": [{"resourceReference": {"armId": vault}}]});
    for object in [
        group("shop/bank", json!({format!("{POLICY}-if-exists"): "manage"})),
        account("shop/vault", json!({"armId": group_id("BANK")}), json!({})),
        account("shop/vault", json!({"armId": group_id("bank")}), json!({POLICY: "skip"})),
        linked,
    ] {
        cluster.apply(&object).await;
        let message = cluster.until_reason(&object, "Denied").await;
        assert!(message.contains(why), "{message}");
        cluster.delete(&object).await;
        cluster.until_gone(&object).await;
    }

    let (own, body) =
        (in_group("shop", "Storage/storageAccounts/own"), || json!({"body": {"location": "westus"}}));
    let naming = |id: &str| arm("ensure", &own, json!({"body": {"properties": {"source": id}}}));
    let refused = [
        (arm("get", &vault, json!({})), "denied", why),
        (arm("list", &in_group("bank", "Storage/storageAccounts"), json!({})), "denied", why),
        (arm("ensure", &vault, body()), "denied", why),
        (arm("update", &vault, body()), "denied", why),
        (arm("action", &vault, json!({"action": "listKeys"})), "denied", why),
        (arm("delete", &vault, json!({})), "denied", "another namespace"),
        (naming(&vault), "denied", why),
        (naming(&vault.replace('/', "%2F")), "denied", why),
        (naming(&group_id("shop/../bank")), "invalid", "not an ARM id"),
        (arm("get", &group_id("shop%2F..%2Fbank"), json!({})), "invalid", "not an ARM id"),
        (arm("get", &group_id("shop/../bank"), json!({})), "invalid", "not an ARM id"),
        (arm("get", &group_id("shop"), json!({"apiVersion": "1/../bank"})), "invalid", ""),
        (arm("action", &own, json!({"action": "../../../../../bank"})), "invalid", "not an action"),
        (arm("ensure", "/batch", body()), "invalid", "not an ARM id"),
        (
            arm("action", "/providers/Microsoft.Resources", json!({"action": "batch"})),
            "denied",
            "no plugin may",
        ),
        (arm("ensure", &in_group("shop", "Resources/deployments/d"), body()), "denied", "no plugin may"),
    ];
    let results = attempt(cluster, "shop/thief", &refused.clone().map(|(step, ..)| step)).await;
    results.iter().zip(refused).for_each(|(result, (_, kind, words))| assert_fails(result, kind, words));
    cluster.delete(&attempts("shop/thief", &[])).await;
    assert_eq!((banks().len(), banks()), (2, before));
    assert_eq!(cluster.get(&secret("shop/keys", json!({}))).await, None);
}

#[tokio::test]
async fn a_secret_that_azure_repeats_reaches_no_guest_status_event_claim_or_log() {
    let collector = Collector::start().await;
    let cluster = collector.cluster(&[]).await;
    let places = json!([{"type": "Microsoft.Sql/servers", "at": ["/properties/administratorLoginPassword", "/tags/*"]}]);
    let grants = json!({"azure": [{"actions": ["*"]}], "kubernetes": [core_rule(&["secrets"], &["get", "list", "watch"])]});
    grant(&cluster, &prober().with(json!({"azureSecrets": places})), grants).await;
    cluster.apply(&secret("named", json!({"key": "First-0a9d33"}))).await;

    let (emulator, server) = (cluster.emulator(), in_group("shop", "Sql/servers/sql"));
    let open = json!({"do": "secrets.open", "id": "password", "name": "named", "key": "key"});
    let properties =
        json!({"administratorLogin": "boss", "administratorLoginPassword": {"$ref": "password"}});
    let ensure =
        |id: &str| arm("ensure", id, json!({"body": {"location": "westus", "properties": properties}}));
    let group = arm("ensure", &group_id("shop"), json!({"body": {"location": "westus"}}));
    cluster.make_ready(&with_secret(json!([group, open, ensure(&server)]))).await;
    // The resync is ten minutes away, so only the watch can bring this about.
    cluster.apply(&secret("named", json!({"key": MARKER}))).await;
    eventually("the new password in Azure", async || {
        json!(emulator.requests()).to_string().contains(MARKER).then_some(()).ok_or(String::new())
    })
    .await;
    cluster.annotate(&with_secret(json!([])), "pintle.dev/paused", "true").await;
    cluster.until_condition(&with_secret(json!([])), "Paused").await;

    let error = json!({"error": {"code": MARKER, "message": format!("{MARKER} is weak"), "details": [{"message": MARKER}]}});
    let body = json!({"id": server, "tags": {"a": MARKER}, "properties": {"note": format!("pw={MARKER};"), MARKER: [MARKER]}});
    for fault in [
        json!({"method": "PUT", "path": "/servers/weak$", "status": 400, "body": error}),
        json!({"path": "/servers/sql/databases$", "status": 400, "body": error}),
        json!({"path": "/servers/sql(/listKeys)?$", "status": 200, "body": body}),
        json!({"path": "/servers$", "status": 200, "body": {"value": [body]}}),
    ] {
        emulator.add_fault(fault).unwrap();
    }
    let tag = arm("ensure", &format!("{server}2"), json!({"body": {"tags": {"a": {"$ref": "password"}}}}));
    let weak = ensure(&in_group("shop", "Sql/servers/weak"));
    let sending = attempt(&cluster, "sender", &[open, weak, tag, scan_for(MARKER)]).await;
    assert_fails(&sending[1], "invalid", "[secret] is weak");
    assert_fails(&sending[2], "denied", "does not keep secret");
    assert_eq!(sending[3]["ok"], 0);

    // This run never opens the Secret.
    let steps = [
        arm("get", &server, json!({})),
        arm("list", &in_group("shop", "Sql/servers"), json!({})),
        arm("action", &server, json!({"action": "listKeys"})),
        arm("list", &format!("{server}/databases"), json!({})),
        scan_for(MARKER),
    ];
    let later = attempt(&cluster, "later", &steps).await;
    assert_pass(&later[..3]);
    assert_eq!(later[0]["ok"]["properties"]["note"], "pw=[secret];");
    assert_eq!(later[1]["ok"][0]["tags"]["a"], "[secret]");
    assert_fails(&later[3], "invalid", "[secret] is weak");
    assert_eq!(later[4]["ok"], 0);
    assert_unseen(&cluster, MARKER).await;
    assert_unmonitored(&cluster, &collector, "azure.ensure", MARKER).await;
}

/// Unlike [`attempts`], it waits for long operations.
fn with_secret(steps: Value) -> Value {
    let mut object = attempts("owner", &[]);
    object["spec"]["steps"] = steps;
    object
}
