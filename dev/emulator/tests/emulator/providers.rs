//! The ways of single providers that trip up clients.

use serde_json::{Value, json};

use crate::client::*;

fn tracked(properties: Value) -> Value {
    json!({"location": "westus2", "properties": properties})
}

fn subnet(name: &str) -> Value {
    json!({"name": name, "properties": {"addressPrefix": "10.0.0.0/24"}})
}

impl Cloud {
    async fn properties(&self, id: &str) -> Value {
        self.get(id).await.body["properties"].clone()
    }

    async fn post(&self, id: &str, action: &str) -> Answer {
        self.call("POST", &format!("{id}/{action}"), Value::Null).await
    }

    async fn names_in(&self, id: &str, list: &str) -> Value {
        self.properties(id).await[list].as_array().unwrap().iter().map(|item| item["name"].clone()).collect()
    }
}

#[tokio::test]
async fn a_parents_put_drops_the_children_that_it_leaves_out() {
    let cloud = Cloud::instant().await;
    for (kind, list) in [("virtualNetworks", "subnets"), ("networkSecurityGroups", "securityRules")] {
        let parent = in_group(&format!("Network/{kind}/net"));
        cloud.put(&parent, tracked(json!({list: [subnet("a")]}))).await;
        let stale = cloud.get(&parent).await.body["etag"].clone();
        assert_eq!(cloud.put(&format!("{parent}/{list}/b"), subnet("b")).await.status, 201);
        assert_eq!(cloud.names_in(&parent, list).await, json!(["b", "a"]));

        let blind = cloud.request("PUT", &parent).header("if-match", stale.as_str().unwrap());
        assert_eq!(Answer::of(blind.json(&tracked(json!({})))).await.status, 412);
        assert_eq!(cloud.put(&parent, tracked(json!({list: [subnet("c"), {}]}))).await.status, 400);
        cloud.call("PATCH", &parent, json!({"tags": {"a": "1"}})).await;
        assert_eq!(cloud.put(&parent, cloud.get(&parent).await.body).await.status, 200);
        assert_eq!(cloud.names_in(&parent, list).await, json!(["b", "a"]));

        cloud.delete(&format!("{parent}/{list}/b")).await;
        assert_eq!(cloud.names_in(&parent, list).await, json!(["a"]));
        cloud.put(&parent, tracked(json!({}))).await;
        assert_eq!(cloud.get(&format!("{parent}/{list}/a")).await.status, 404);
    }
}

#[tokio::test]
async fn a_network_takes_one_operation_at_a_time_and_holds_up_no_other() {
    let cloud = Cloud::frozen().await;
    let [busy, other] = ["busy", "other"].map(|name| in_group(&format!("Network/virtualNetworks/{name}")));
    cloud.put(&busy, tracked(json!({"subnets": [subnet("a")]}))).await;
    let refusal = (409, "AnotherOperationInProgress");
    assert_eq!(cloud.put(&format!("{busy}/subnets/b"), subnet("b")).await.error(), refusal);
    assert_eq!(cloud.delete(&format!("{busy}/subnets/a")).await.error(), refusal);
    assert_eq!(cloud.put(&other, tracked(json!({}))).await.status, 201);
}

#[tokio::test]
async fn federated_credentials_refuse_writes_that_overlap() {
    let cloud = Cloud::frozen().await;
    let identity = in_group("ManagedIdentity/userAssignedIdentities/app");
    cloud.put(&identity, tracked(json!({}))).await;
    let put =
        async |name| cloud.put(&format!("{identity}/federatedIdentityCredentials/{name}"), json!({})).await;
    let (first, second) = tokio::join!(put("a"), put("b"));
    let mut outcomes = [first.error(), second.error()];
    outcomes.sort();
    let code = "ConcurrentFederatedIdentityCredentialsWritesForSingleManagedIdentity";
    assert_eq!(outcomes, [(201, ""), (409, code)]);
    assert_eq!(put("c").await.status, 201);
}

#[tokio::test]
async fn ids_come_back_in_another_order_and_case() {
    let cloud = Cloud::instant().await;
    let workspace = in_group("DesktopVirtualization/workspaces/desk");
    cloud.put(&workspace, tracked(json!({"applicationGroupReferences": ["/Group/A", "/Group/B"]}))).await;
    assert_eq!(
        cloud.properties(&workspace).await["applicationGroupReferences"],
        json!(["/group/b", "/group/a"])
    );
}

#[tokio::test]
async fn a_cluster_keeps_what_is_left_out_and_clears_what_is_empty() {
    let cloud = Cloud::instant().await;
    let cluster = in_group("ContainerService/managedClusters/lab");
    let pool = format!("{cluster}/agentPools/system");
    let profile = json!({"name": "system", "count": 3, "nodeLabels": {"a": "1"}, "nodeTaints": ["t"]});
    let mut body = tracked(json!({"dnsPrefix": "lab", "agentPoolProfiles": [profile]}));
    body["tags"] = json!({"team": "lab"});
    cloud.put(&cluster, body).await;
    cloud.put(&cluster, tracked(json!({}))).await;
    assert_eq!(cloud.get(&cluster).await.body["tags"], json!({"team": "lab"}));
    cloud.put(&cluster, json!({"location": "westus2", "tags": {}})).await;
    assert_eq!(cloud.get(&cluster).await.body.get("tags"), None);

    assert_eq!(cloud.put(&pool, json!({"properties": {}})).await.body["code"], "InvalidParameter");
    cloud.put(&pool, json!({"properties": {"count": 3, "nodeTaints": []}})).await;
    cloud.get(&pool).await;
    cloud.emulator.change(&pool, json!({"properties": {"count": 9}})).unwrap();
    let shown = &cloud.properties(&cluster).await["agentPoolProfiles"][0];
    assert_eq!(
        json!([shown["count"], shown["nodeLabels"], shown["nodeTaints"]]),
        json!([9, {"a": "1"}, null])
    );

    for (action, state) in [("stop", "Stopped"), ("start", "Running")] {
        assert_eq!(cloud.post(&cluster, action).await.status, 202);
        let shown = cloud.properties(&cluster).await;
        assert_eq!(
            json!([shown["powerState"]["code"], shown["provisioningState"]]),
            json!([state, "Succeeded"])
        );
    }
}

#[tokio::test]
async fn after_a_failover_one_zone_cannot_change_alone() {
    let cloud = Cloud::instant().await;
    let server = in_group("DBforPostgreSQL/flexibleServers/orders");
    let zones = |primary: &str, standby: &str| {
        let availability = json!({"mode": "ZoneRedundant", "standbyAvailabilityZone": standby});
        tracked(json!({"availabilityZone": primary, "highAvailability": availability}))
    };
    cloud.put(&server, zones("2", "3")).await;
    assert_eq!(
        cloud.call("PATCH", &format!("/_emulator/resources{server}"), zones("3", "2")).await.status,
        200
    );
    assert_eq!(cloud.properties(&server).await["availabilityZone"], "3");
    assert_eq!(cloud.put(&server, zones("3", "3")).await.error(), (400, "InvalidParameterValue"));
    assert_eq!(cloud.put(&server, zones("3", "2")).await.status, 202);
}

#[tokio::test]
async fn a_container_apps_secrets_cannot_be_sent_back_as_shown() {
    let cloud = Cloud::instant().await;
    let app = in_group("App/containerApps/shop");
    let secrets = json!([{"name": "key", "value": "not-real"}]);
    cloud.put(&app, tracked(json!({"configuration": {"secrets": secrets}}))).await;
    let shown = cloud.get(&app).await.body;
    assert_eq!(shown["properties"]["configuration"]["secrets"], json!([{"name": "key"}]));
    assert_eq!(cloud.put(&app, shown).await.error(), (400, "ContainerAppSecretInvalid"));
    assert_eq!(cloud.call("PATCH", &app, json!({"tags": {"a": "1"}})).await.status, 201);
    assert_eq!(cloud.post(&app, "listSecrets").await.body["value"], secrets);
}

#[tokio::test]
async fn a_site_needs_its_plan_and_shows_its_settings_only_to_list() {
    let cloud = Cloud::instant().await;
    let (plan, site) = (in_group("Web/serverfarms/plan"), in_group("Web/sites/shop"));
    let settings = format!("{site}/config/appsettings");
    let body =
        tracked(json!({"serverFarmId": plan, "siteConfig": {"appSettings": [{"name": "A", "value": "1"}]}}));
    assert_eq!(cloud.put(&site, body.clone()).await.body["Code"], "NotFound");
    cloud.put(&plan, tracked(json!({}))).await;
    let shown = cloud.put(&site, body).await.body;
    assert_eq!(shown["properties"]["defaultHostName"], "shop.azurewebsites.net");
    assert_eq!(shown["properties"]["siteConfig"].get("appSettings"), None);
    assert_eq!(
        cloud.get(&in_group("Web/sites")).await.body["value"][0]["properties"].get("siteConfig"),
        None
    );

    cloud.put(&site, shown).await;
    assert_eq!(cloud.properties(&settings).await, json!({}));
    assert_eq!(cloud.post(&settings, "list").await.body["properties"], json!({"A": "1"}));
    cloud.put(&settings, json!({"properties": {"B": "2"}})).await;
    cloud.emulator.change(&settings, json!({"properties": {"C": "3"}})).unwrap();
    assert_eq!(cloud.properties(&settings).await, json!({}));
    assert_eq!(cloud.post(&settings, "list").await.body["properties"], json!({"B": "2", "C": "3"}));

    assert_eq!(cloud.delete(&plan).await.status, 409);
    assert_eq!([cloud.delete(&site).await.status, cloud.delete(&plan).await.status], [200, 200]);
}

#[tokio::test]
async fn throughput_comes_with_its_database_and_has_no_delete() {
    let cloud = Cloud::instant().await;
    let account = in_group("DocumentDB/databaseAccounts/cosmos-shop");
    let regions = json!([{"locationName": "westus2"}]);
    cloud.put(&account, tracked(json!({"databaseAccountOfferType": "Standard", "locations": regions}))).await;
    cloud.put(&format!("{account}/sqlDatabases/orders"), json!({})).await;
    let throughput = format!("{account}/sqlDatabases/orders/throughputSettings/default");
    assert_eq!(cloud.properties(&throughput).await["resource"]["throughput"], 400);
    assert_eq!(cloud.delete(&throughput).await.status, 405);
}

#[tokio::test]
async fn a_role_assignment_is_unique_by_name_and_by_meaning() {
    let cloud = Cloud::instant().await;
    let assign = async |scope: &str, name: &str| {
        let id = format!("{scope}/providers/Microsoft.Authorization/roleAssignments/{name}");
        cloud.put(&id, json!({"properties": {"principalId": "p", "roleDefinitionId": "r"}})).await
    };
    assert_eq!([assign(GROUP, "one").await.status, assign(GROUP, "one").await.status], [201, 200]);
    assert_eq!(assign(GROUP, "two").await.error(), (409, "RoleAssignmentExists"));
    assert_eq!(assign(SUBSCRIPTION, "one").await.error(), (409, "RoleAssignmentUpdateNotPermitted"));
    assert_eq!(assign(SUBSCRIPTION, "two").await.body["properties"]["scope"], SUBSCRIPTION);
}

#[tokio::test]
async fn an_automation_job_ends_completed() {
    let cloud = Cloud::instant().await;
    let account = in_group("Automation/automationAccounts/robot");
    cloud.put(&account, tracked(json!({}))).await;
    let job = format!("{account}/jobs/one");
    assert!(!cloud.put(&job, json!({})).await.headers.contains_key("azure-asyncoperation"));
    assert_eq!(cloud.properties(&job).await["provisioningState"], "Completed");
}

#[tokio::test]
async fn a_deleted_vault_holds_its_name_until_it_is_recovered_or_purged() {
    let cloud = Cloud::instant().await;
    let vault = in_group("KeyVault/vaults/safe");
    let provider = format!("{SUBSCRIPTION}/providers/Microsoft.KeyVault");
    let deleted = format!("{provider}/locations/westus2/deletedVaults/safe");
    let put = async |mode: &str, days: u32| {
        cloud.put(&vault, tracked(json!({"createMode": mode, "softDeleteRetentionInDays": days}))).await
    };
    assert_eq!(put("recover", 7).await.status, 409);
    put("default", 7).await;
    cloud.delete(&vault).await;
    assert_eq!(cloud.properties(&deleted).await["vaultId"], vault);
    assert_eq!(put("default", 9).await.status, 409);
    assert_eq!(put("recover", 9).await.body["properties"]["softDeleteRetentionInDays"], 7);

    cloud.delete(GROUP).await;
    assert_eq!(cloud.get(&format!("{provider}/deletedVaults")).await.body["value"][0]["id"], deleted);
    assert_eq!(cloud.post(&deleted, "purge").await.status, 202);
    assert_eq!(cloud.get(&deleted).await.error(), (404, "DeletedVaultNotFound"));
    cloud.put(GROUP, json!({"location": "westus2"})).await;
    assert_eq!(put("default", 9).await.status, 200);
}

#[tokio::test]
async fn a_creation_stamp_outlasts_a_write_and_not_a_deletion() {
    let cloud = Cloud::instant().await;
    for (kind, stamp) in
        [("Example/things", "/systemData/createdAt"), ("Network/virtualNetworks", "/properties/resourceGuid")]
    {
        let id = in_group(&format!("{kind}/one"));
        let write = async || cloud.put(&id, tracked(json!({}))).await.body.pointer(stamp).unwrap().clone();
        let first = write().await;
        assert_eq!(write().await, first);
        cloud.emulator.remove(&id).unwrap();
        assert_ne!(write().await, first);
    }
}
