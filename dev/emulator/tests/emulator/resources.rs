use std::time::Duration;

use pintle_emulator::Options;
use serde_json::{Value, json};

use crate::client::*;

fn state(answer: &Answer) -> &Value {
    &answer.body["properties"]["provisioningState"]
}

fn names(list: &Answer) -> Vec<&str> {
    list.body["value"].as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

fn search() -> (String, Value) {
    (in_group("Search/searchServices/finder"), json!({"location": "westus2", "sku": {"name": "basic"}}))
}

#[tokio::test]
async fn polling_does_not_hasten_an_operation_in_any_style() {
    let cloud = Cloud::frozen().await;
    let ((account, account_body), (server, server_body), (finder, finder_body)) =
        (storage(), sql_server(), search());
    let by_location = cloud.put(&account, account_body).await;
    let by_status = cloud.put(&server, server_body).await;
    let by_body = cloud.put(&finder, finder_body).await;
    assert_eq!(by_location.header("retry-after"), "1");
    assert_eq!((by_body.status, state(&by_body)), (201, &json!("provisioning")));
    for _ in 0..5 {
        assert_eq!(cloud.get(by_location.header("location")).await.status, 202);
        assert_eq!(cloud.get(by_status.header("azure-asyncoperation")).await.body["status"], "InProgress");
        assert_eq!(state(&cloud.get(&finder).await), "provisioning");
    }
    assert_eq!(state(&cloud.get(&account).await), "Creating");
    assert_eq!(cloud.get(&server).await.error(), (404, "ResourceNotFound"));
}

#[tokio::test]
async fn operations_end_in_every_style_without_being_polled() {
    let time = Duration::from_millis(50);
    let cloud = Cloud::taking(time).await;
    let ((account, account_body), (server, server_body), (finder, finder_body)) =
        (storage(), sql_server(), search());
    let by_location = cloud.put(&account, account_body).await;
    let by_status = cloud.put(&server, server_body).await;
    cloud.put(&finder, finder_body).await;
    tokio::time::sleep(time).await;

    assert_eq!(
        cloud.emulator.resources()[&finder.to_lowercase()]["properties"]["provisioningState"],
        "succeeded"
    );
    let result = cloud.get(by_location.header("location")).await;
    assert_eq!((result.status, state(&result)), (200, &json!("Succeeded")));
    assert_eq!(cloud.get(by_status.header("azure-asyncoperation")).await.body["status"], "Succeeded");
}

#[tokio::test]
async fn a_busy_resource_takes_a_repeat_and_refuses_other_writes() {
    let cloud = Cloud::frozen().await;
    let (account, mut body) = storage();
    let first = cloud.put(&account, body.clone()).await;
    assert_eq!(cloud.put(&account, body.clone()).await.header("location"), first.header("location"));
    body["tags"] = json!({"team": "shop"});
    assert_eq!(cloud.put(&account, body).await.error(), (409, "AnotherOperationInProgress"));
    assert_eq!(cloud.delete(&account).await.error(), (409, "AnotherOperationInProgress"));

    assert_eq!(cloud.delete(GROUP).await.status, 202);
    assert_eq!(state(&cloud.get(GROUP).await), "Deleting");
    let (server, body) = sql_server();
    assert_eq!(cloud.put(&server, body).await.error(), (409, "ResourceGroupBeingDeleted"));
}

#[tokio::test]
async fn a_database_needs_its_server_and_goes_with_the_group() {
    let cloud = Cloud::instant().await;
    let (server, server_body) = sql_server();
    let database = format!("{server}/databases/orders");
    let body = json!({"location": "australiaeast", "sku": {"name": "S1", "tier": "Standard"}});
    assert_eq!(cloud.put(&database, body.clone()).await.error(), (404, "ParentResourceNotFound"));
    cloud.put(&server, server_body).await;
    assert_eq!(cloud.put(&database, body.clone()).await.status, 202);

    let shown = cloud.get(&server.to_uppercase()).await.body;
    assert_eq!((&shown["id"], &shown["location"]), (&json!(server), &json!("australiaeast")));
    assert!(!shown.to_string().contains("not-real"));
    assert_eq!(
        cloud.get(&database).await.body["sku"],
        json!({"name": "Standard", "tier": "Standard", "capacity": 20})
    );
    assert_eq!(names(&cloud.get(&format!("{server}/databases")).await), ["master", "orders"]);
    let master = format!("{server}/databases/master");
    assert_eq!(cloud.get(&master).await.body["managedBy"], server);
    assert_eq!(cloud.delete(&master).await.status, 405);

    let neighbour = format!("{GROUP}-2");
    cloud.put(&neighbour, json!({"location": "westus2"})).await;
    let deletion = cloud.delete(GROUP).await;
    assert_eq!(cloud.get(deletion.header("location")).await.status, 200);
    assert_eq!(cloud.emulator.resources().keys().collect::<Vec<_>>(), [&neighbour.to_lowercase()]);
    assert_eq!(cloud.put(&database, body).await.error(), (404, "ResourceGroupNotFound"));
    cloud.put(GROUP, json!({"location": "westus2"})).await;
    assert!(names(&cloud.get(&format!("{GROUP}/resources")).await).is_empty());
}

#[tokio::test]
async fn bad_requests_get_arms_codes_and_change_nothing() {
    let cloud = Cloud::instant().await;
    let (account, good) = storage();
    cloud.put(&account, good.clone()).await;
    let other_subscription = "/subscriptions/22222222-2222-2222-2222-222222222222/resourceGroups/shop";
    cloud.put(other_subscription, json!({"location": "westus2"})).await;
    let before = cloud.emulator.resources();

    let with = |field: &str, value: Value| {
        let mut body = good.clone();
        body[field] = value;
        body
    };
    let cases = [
        (format!("{account}?a=b"), good.clone(), 400, "MissingApiVersionParameter"),
        (format!("{account}?api-version=2021-13-01"), good.clone(), 400, "InvalidApiVersionParameter"),
        (format!("{account}?api-version=2009-01-01"), good.clone(), 400, "NoRegisteredProviderFound"),
        (format!("{account}?api-version=2999-01-01"), good.clone(), 400, "NoRegisteredProviderFound"),
        ("/subscriptions/mine/resourceGroups/a".into(), good.clone(), 400, "InvalidSubscriptionId"),
        (format!("{GROUP}."), json!({"location": "westus2"}), 400, "InvalidResourceGroup"),
        (format!("{account}-X"), good.clone(), 400, "AccountNameInvalid"),
        (in_group("Example/things/a%3Fb"), good.clone(), 400, "InvalidResourceName"),
        (account.replace(GROUP, other_subscription), good.clone(), 409, "StorageAccountAlreadyTaken"),
        (in_group("Sql/servers/bare"), json!({"location": "westus2"}), 400, "InvalidParameterValue"),
        (account.clone(), json!([]), 400, "InvalidRequestContent"),
        (account.clone(), with("properties", json!(1)), 400, "InvalidRequestContent"),
        (
            account.clone(),
            with("properties", json!({"provisioningState": "Failed"})),
            400,
            "InvalidRequestContent",
        ),
        (account.clone(), with("location", Value::Null), 400, "LocationRequired"),
        (account.clone(), with("location", json!("moon")), 400, "LocationNotAvailableForResourceType"),
        (account.clone(), with("location", json!("eastus")), 409, "InvalidResourceLocation"),
        (account.clone(), with("sku", json!({"name": "Cheap"})), 400, "InvalidValuesForRequestParameters"),
        (account.clone(), with("tags", json!({"a/b": "c"})), 400, "InvalidTagNameCharacters"),
        (account.clone(), with("kind", json!("x".repeat(4 << 20))), 413, "RequestEntityTooLarge"),
    ];
    for (path, body, status, code) in cases {
        let answer = cloud.put(&path, body).await;
        assert_eq!(answer.error(), (status, code), "{path}");
        assert_eq!(answer.header("x-ms-request-id").len(), 36);
    }
    assert_eq!(cloud.emulator.resources(), before);
}

#[tokio::test]
async fn keys_outlast_a_write_and_change_only_when_regenerated() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    let keys = async || {
        let keys = cloud.call("POST", &format!("{account}/listKeys"), Value::Null).await.body;
        [0, 1].map(|index| keys["keys"][index]["value"].as_str().unwrap().to_owned())
    };
    cloud.put(&account, body.clone()).await;
    let first = keys().await;
    assert_ne!(first[0], first[1]);
    cloud.put(&account, body).await;
    assert_eq!(keys().await, first);
    assert!(!json!(cloud.emulator.resources()).to_string().contains(&first[0]));

    let regenerate = format!("{account}/regenerateKey");
    assert_eq!(cloud.call("POST", &regenerate, json!({"keyName": "key3"})).await.status, 400);
    assert_eq!(cloud.call("POST", &regenerate, json!({"keyName": "key1"})).await.status, 200);
    let second = keys().await;
    assert_ne!(second[0], first[0]);
    assert_eq!(second[1], first[1]);
}

#[tokio::test]
async fn patch_merges_properties_and_replaces_tags_while_put_replaces_all() {
    let cloud = Cloud::instant().await;
    let thing = in_group("Example/things/one");
    assert_eq!(cloud.call("PATCH", &thing, json!({})).await.error(), (404, "ResourceNotFound"));
    let properties = json!({"a": {"b": 1, "c": 2}, "d": 3, "os": {"adminPassword": "not-real"}});
    cloud.put(&thing, json!({"location": "West US 2", "tags": {"old": "1"}, "properties": properties})).await;
    cloud
        .call("PATCH", &thing, json!({"tags": {"new": "2"}, "properties": {"a": {"b": 9}, "d": null}}))
        .await;
    let created = cloud.get(&thing).await.body["systemData"]["createdAt"].as_str().unwrap().to_owned();
    let expected = json!({"id": thing, "systemData": {"createdAt": created}, "name": "one", "type": "Microsoft.Example/things", "location": "westus2",
        "tags": {"new": "2"}, "properties": {"a": {"b": 9, "c": 2}, "os": {}, "provisioningState": "Succeeded"}});
    assert_eq!(cloud.get(&thing).await.body, expected);

    cloud.put(&thing, json!({"location": "westus2"})).await;
    assert_eq!(cloud.get(&thing).await.body["properties"], json!({"provisioningState": "Succeeded"}));
    let restart = cloud.call("POST", &format!("{thing}/restart"), Value::Null).await;
    assert_eq!((restart.status, cloud.get(restart.header("location")).await.status), (202, 200));
    assert_eq!(cloud.delete(&thing).await.status, 202);
    assert_eq!(cloud.delete(&thing).await.status, 204);
}

#[tokio::test]
async fn conditions_are_checked_only_by_types_that_have_etags() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    let container = format!("{account}/blobServices/default/containers/images");
    let put = async |path: &str, body: &Value, header: &str, value: &str| {
        Answer::of(cloud.request("PUT", path).header(header, value).json(body)).await
    };
    assert_eq!(put(&account, &body, "if-match", "stale").await.status, 202);
    let empty = json!({});
    assert_eq!(put(&container, &empty, "if-match", "*").await.status, 412);
    let created = put(&container, &empty, "if-none-match", "*").await;
    assert_eq!((created.status, &created.body["etag"]), (201, &json!(created.header("etag"))));
    assert_eq!(put(&container, &empty, "if-none-match", "*").await.status, 412);
    assert_eq!(put(&container, &empty, "if-match", created.header("etag")).await.status, 200);
    assert_eq!(
        put(&container, &empty, "if-match", created.header("etag")).await.error(),
        (412, "PreconditionFailed")
    );
}

#[tokio::test]
async fn a_paged_list_misses_nothing_when_an_earlier_member_goes() {
    let cloud =
        Cloud::empty(Options { operation_time: Duration::ZERO, page_size: 2, ..Options::default() }).await;
    cloud.put(GROUP, json!({"location": "westus2"})).await;
    let things = in_group("Example/things");
    for name in ["a", "b", "c", "d"] {
        cloud.put(&format!("{things}/{name}"), json!({"location": "westus2"})).await;
    }
    let first = cloud.get(&format!("{SUBSCRIPTION}/providers/microsoft.example/things")).await;
    cloud.delete(&format!("{things}/a")).await;
    let second = cloud.get(first.body["nextLink"].as_str().unwrap()).await;
    assert_eq!([names(&first), names(&second)], [["a", "b"], ["c", "d"]]);
    assert_eq!(second.body.get("nextLink"), None);
    assert_eq!(second.body["value"][0], cloud.get(&format!("{things}/c")).await.body);
    assert_eq!(names(&cloud.get(&format!("{things}?api-version=2021-04-01&$top=1")).await), ["b"]);
}

#[tokio::test]
async fn the_generic_list_holds_tracked_resources_without_their_properties() {
    let cloud = Cloud::instant().await;
    let ((account, mut account_body), (server, server_body)) = (storage(), sql_server());
    account_body["tags"] = json!({"team": "shop"});
    cloud.put(&account, account_body).await;
    cloud.put(&format!("{account}/blobServices/default/containers/images"), json!({})).await;
    cloud.put(&server, server_body).await;

    let list =
        async |query: &str| cloud.get(&format!("{GROUP}/resources?api-version=2021-04-01&{query}")).await;
    let all = list("$expand=provisioningState").await;
    assert_eq!(names(&all), ["sql-shop", "sql-shop/master", "assets"]);
    let entry = &all.body["value"][2];
    assert_eq!((entry.get("properties"), &entry["provisioningState"]), (None, &json!("Succeeded")));
    assert_eq!(names(&list("$filter=resourceType eq 'Microsoft.Sql/servers'").await), ["sql-shop"]);
    let tagged = list("$filter=tagName eq 'team' and tagValue eq 'shop'").await;
    assert_eq!((names(&tagged), tagged.body["value"][0].get("tags")), (vec!["assets"], None));
    assert_eq!(list("$filter=size gt 3").await.status, 400);
    assert_eq!(names(&cloud.get(&format!("{SUBSCRIPTION}/resourcegroups")).await), ["shop"]);
}

#[tokio::test]
async fn a_lock_guards_its_resource_and_the_group_around_it() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    cloud.put(&account, body.clone()).await;
    let lock = format!("{account}/providers/Microsoft.Authorization/locks/keep");
    cloud.put(&lock, json!({"properties": {"level": "CanNotDelete"}})).await;
    assert_eq!(cloud.put(&account, body.clone()).await.status, 200);
    assert_eq!(cloud.delete(&account).await.error(), (409, "ScopeLocked"));
    assert_eq!(cloud.delete(GROUP).await.error(), (409, "ScopeLocked"));
    cloud.put(&lock, json!({"properties": {"level": "ReadOnly"}})).await;
    assert_eq!(cloud.put(&account, body).await.error(), (409, "ScopeLocked"));
    assert_eq!(
        cloud.call("POST", &format!("{account}/listKeys"), Value::Null).await.error(),
        (409, "ScopeLocked")
    );
    assert_eq!(cloud.delete(&lock).await.status, 200);
    assert_eq!(cloud.delete(GROUP).await.status, 202);
}

#[tokio::test]
async fn an_unregistered_provider_refuses_writes_until_it_is_registered() {
    let cloud = Cloud::instant().await;
    let (account, body) = storage();
    let provider = format!("{SUBSCRIPTION}/providers/Microsoft.Storage");
    cloud.call("POST", &format!("{provider}/unregister"), Value::Null).await;
    let refusal = cloud.put(&account, body.clone()).await;
    assert_eq!(refusal.error(), (409, "MissingSubscriptionRegistration"));
    assert_eq!(refusal.body["error"]["details"][0]["target"], "Microsoft.Storage");
    cloud.call("POST", &format!("{provider}/register"), Value::Null).await;
    assert_eq!(cloud.get(&provider).await.body["registrationState"], "Registered");
    assert_eq!(cloud.put(&account, body).await.status, 202);
}

#[tokio::test]
async fn a_create_only_field_cannot_change_or_be_removed() {
    let cloud = Cloud::instant().await;
    let (server, mut body) = sql_server();
    cloud.put(&server, body.clone()).await;
    assert_eq!(cloud.put(&server, json!({"location": "australiaeast"})).await.status, 202);
    assert_eq!(cloud.get(&server).await.body["properties"]["administratorLogin"], "shopadmin");
    body["properties"]["administratorLogin"] = json!("other");
    assert_eq!(cloud.put(&server, body).await.error(), (400, "PropertyChangeNotAllowed"));
}

#[tokio::test]
async fn a_cosmos_account_spells_out_its_regions_and_its_children_have_none() {
    let cloud = Cloud::instant().await;
    let account = in_group("DocumentDB/databaseAccounts/cosmos-shop");
    let regions = json!([{"locationName": "westus2"}, {"locationName": "uksouth"}]);
    let properties = json!({"databaseAccountOfferType": "Standard", "locations": regions});
    cloud.put(&account, json!({"location": "westus2", "properties": properties})).await;
    let shown = cloud.get(&account).await.body;
    assert_eq!(shown["location"], "West US 2");
    let secondary = json!({"id": "cosmos-shop-uksouth", "locationName": "UK South", "failoverPriority": 1});
    assert_eq!(shown["properties"]["failoverPolicies"][1], secondary);

    let database = format!("{account}/sqlDatabases/orders");
    let body = json!({"location": "westus2", "properties": {"resource": {"id": "orders"}, "options": {}}});
    assert_eq!(cloud.put(&database, body).await.status, 202);
    assert_eq!(cloud.get(&database).await.body["properties"], json!({"resource": {"id": "orders"}}));
    assert_eq!(names(&cloud.get(&format!("{GROUP}/resources")).await), ["cosmos-shop"]);
}
