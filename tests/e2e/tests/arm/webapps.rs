use serde_json::{Value, json};

use crate::lab::{Lab, SITE};

pub async fn an_app_waits_for_its_group_and_never_moves(lab: Lab<'_>) {
    let spec = json!({"resourceGroup": "absent", "location": "westus", "scaling": {"minInstances": 2, "maxInstances": 3}});
    let app = lab.object("apps.mycompany.com/v1alpha1", "AzureWebApp", "blog", json!({"spec": spec}));
    lab.apply(&app).await;
    assert!(lab.until_reason(&app, "InvalidSpec").await.contains("spec.image"));
    lab.edit(&app, json!({"runtime": "NODE|20-lts"})).await;
    lab.until_reason(&app, "WaitingForGroup").await;
    lab.edit(&app, json!({"resourceGroup": lab.name, "environmentVariables": {"A": "1"}})).await;
    lab.until_ready(&app).await;

    lab.edit(&app, json!({"azureName": "moved"})).await;
    lab.until_reason(&app, "IdChanged").await;
    assert_eq!(lab.azure(&lab.id(SITE, "moved")), Value::Null);

    lab.edit(&app, json!({"azureName": null, "scaling": null, "environmentVariables": null})).await;
    lab.until_ready(&app).await;
    assert_eq!(lab.azure(&lab.id("Microsoft.Insights/autoscalesettings", "blog-autoscale")), Value::Null);
    assert_eq!(lab.azure(&lab.id("Microsoft.Web/serverfarms", "blog-plan"))["sku"]["capacity"], 1);
    lab.until_settings("blog", json!({})).await;
    lab.clear().await;
}
