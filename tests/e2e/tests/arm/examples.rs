use pintle_e2e::{Cluster, host_options, object, settle};
use serde_json::{Value, json};

use crate::lab::{Lab, SITE};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

#[tokio::test]
async fn the_examples_turn_ready_follow_edits_rest_and_delete_cleanly() {
    let cluster = crate::start().await;
    let (arm, webapp) = (format!("{EXAMPLES}/arm.yaml"), format!("{EXAMPLES}/webapp.yaml"));
    cluster.kubectl(&["apply", "-f", &arm, "-f", &webapp]).await.ok();
    let (lab, shop) = (Lab::at(&cluster, "rg-lab"), Lab::at(&cluster, "rg-production"));
    tokio::join!(the_cluster_follows_its_objects(&lab), the_app_follows_its_spec(&shop));

    cluster.kubectl(&["wait", "azure", "-A", "--all", "--for=condition=Ready", "--timeout=2m"]).await.ok();
    settle().await;
    let before = (lab.writes(), shop.writes(), object_writes(&cluster));
    cluster.host().unwrap().terminate().await.unwrap();
    let _host = cluster.start_host(host_options()).unwrap();
    tokio::join!(lab.rests(), shop.rests());
    tokio::join!(lab.rests(), shop.rests());
    assert_eq!((lab.writes(), shop.writes(), object_writes(&cluster)), before);

    cluster.kubectl(&["delete", "-f", &arm, "-f", &webapp, "--timeout=2m"]).await.ok();
    assert_eq!(cluster.emulator().resources().keys().collect::<Vec<_>>(), [""; 0]);
    assert_eq!(cluster.list("pintle.dev/v1alpha1", "AzureClaim", "").await, [Value::Null; 0]);
}

/// A restart may report on the plugins themselves.
fn object_writes(cluster: &Cluster) -> Vec<String> {
    cluster
        .host_writes()
        .into_iter()
        .filter(|write| !write.contains(" plugins") && !write.contains("review"))
        .collect()
}

async fn the_cluster_follows_its_objects(lab: &Lab<'_>) {
    let named = |kind: &str, name: &str| object("arm.pintle.dev/v1alpha1", kind, name, json!({}));
    let (aks, update, stop) =
        (named("ArmResource", "aks-lab"), named("ArmUpdate", "blob-csi"), named("ArmAction", "stop-aks"));
    let id = lab.id("Microsoft.ContainerService/managedClusters", "aks-lab");
    lab.until_ready(&stop).await;
    assert_eq!(lab.writes(), ["PUT rg-lab", "PUT aks-lab", "PUT aks-lab", "POST stop"]);
    assert_eq!(lab.azure(&id)["properties"]["powerState"]["code"], "Stopped");
    let table = lab.kubectl(&["get", "arm"]).await.ok();
    assert!(
        ["TYPE", "ACTION", "READY", "managedClusters@"].iter().all(|part| table.contains(part)),
        "{table}"
    );

    lab.edit(&aks, json!({"body": {"tags": {"team": "a"}}})).await;
    lab.until_ready(&aks).await;
    assert_eq!(lab.azure(&id)["tags"], json!({"team": "a"}));
    let driver = "/properties/storageProfile/blobCSIDriver/enabled";
    assert_eq!(lab.azure(&id).pointer(driver), Some(&json!(true)));
    lab.edit(
        &update,
        json!({"body": {"properties": {"storageProfile": {"blobCSIDriver": {"enabled": false}}}}}),
    )
    .await;
    lab.until_azure(&id, driver, json!(false)).await;
    assert_eq!(lab.sent("POST", "/stop").len(), 1);
    lab.edit(&stop, json!({"runId": "2"})).await;
    assert_eq!(lab.until_ready(&stop).await["status"]["runId"], "2");
    assert_eq!(lab.writes().iter().filter(|write| *write == "POST stop").count(), 2);
}

async fn the_app_follows_its_spec(shop: &Lab<'_>) {
    let app = object("apps.mycompany.com/v1alpha1", "AzureWebApp", "production/shop-api", json!({}));
    let (site, plan) = (shop.id(SITE, "shop-api"), shop.id("Microsoft.Web/serverfarms", "shop-api-plan"));
    let autoscale = shop.id("Microsoft.Insights/autoscalesettings", "shop-api-autoscale");
    let (runs, capacity) = ("/properties/siteConfig/linuxFxVersion", "/properties/profiles/0/capacity");
    let stored = shop.until_ready(&app).await;
    assert_eq!(stored["status"]["resourceId"], site);
    let table = shop.kubectl(&["get", "azurewebapps", "-n", "production"]).await.ok();
    for part in ["STATE", "URL", "Running", "https://shop-api.azurewebsites.net"] {
        assert!(table.contains(part), "{table}");
    }
    shop.until_azure(&site, runs, json!("DOCKER|registry.example.com/shop/api:1.4.2")).await;
    shop.until_azure(&autoscale, capacity, json!({"minimum": "2", "maximum": "10", "default": "2"})).await;
    shop.until_settings("shop-api", stored["spec"]["environmentVariables"].clone()).await;

    // As the autoscaler would.
    shop.emulator().change(&plan, json!({"sku": {"capacity": 7}})).unwrap();
    let variables = json!({"ConnectionStrings__Orders": null, "ASPNETCORE_ENVIRONMENT": "Staging"});
    let edit = json!({"image": null, "appServicePlanSku": "S2", "environmentVariables": variables, "scaling": {"maxInstances": 8}});
    shop.edit(&app, edit).await;
    shop.until_ready(&app).await;
    shop.until_azure(&site, runs, json!("DOTNETCORE|8.0")).await;
    shop.until_azure(&autoscale, &format!("{capacity}/maximum"), json!("8")).await;
    let sku = &shop.azure(&plan)["sku"];
    assert_eq!((&sku["name"], &sku["capacity"]), (&json!("S2"), &json!(7)));
    let settings = json!({"ASPNETCORE_ENVIRONMENT": "Staging"});
    shop.until_settings("shop-api", settings.clone()).await;

    let by_hand = json!({"properties": {"ASPNETCORE_ENVIRONMENT": "Development"}});
    shop.call("PUT", &format!("{site}/config/appsettings"), by_hand).await;
    shop.until_settings("shop-api", settings).await;
}
