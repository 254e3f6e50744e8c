//! Makes an App Service plan, a Linux site with its app settings, and an autoscale setting from one `AzureWebApp`.

mod spec;

use pintle_sdk::azure::{self, Claimed};
use pintle_sdk::kube::{self, ObjectRef};
use pintle_sdk::{Context, Error, ErrorKind, Object, Outcome, Result, Value, arm_id, json};

use crate::spec::Spec;

const PLAN: &str = "Microsoft.Web/serverfarms";
const SITE: &str = "Microsoft.Web/sites";
const AUTOSCALE: &str = "Microsoft.Insights/autoscalesettings";
const WEB_VERSION: &str = "2022-03-01";
const AUTOSCALE_VERSION: &str = "2022-10-01";
const GROUP_VERSION: &str = "2021-04-01";

pintle_sdk::export!(reconcile, finalize);

fn reconcile(app: Object<Spec>, _: Context) -> Result<Outcome> {
    let (spec, name) = (&app.spec, &app.metadata.name);
    let site_name = spec.azure_name.as_ref().unwrap_or(name);
    spec.check()?;
    arm_id::check_name(site_name)?;
    let claimed = azure::claimed()?;
    let group = group_id(&spec.resource_group, !claimed.is_empty())?;
    // Named for the object, so that a site's name that Azure refuses can still be corrected.
    let plan = arm_id::child(&group, PLAN, &format!("{name}-plan"))?;
    let autoscale = arm_id::child(&group, AUTOSCALE, &format!("{name}-autoscale"))?;
    let site = arm_id::child(&group, SITE, site_name)?;
    let settings = format!("{site}/config/appsettings");
    arm_id::refuse_change(&claimed, &[&site, &plan, &settings, &autoscale])?;

    // First, since a plan cannot move to a SKU without autoscaling while it has some.
    if spec.scaling.is_none() {
        delete(&claimed, AUTOSCALE, &json!({"contents": []}))?;
    }
    let autoscalers_fields = Vec::from_iter(spec.scaling.as_ref().map(|_| "/sku/capacity"));
    azure::ensure(&plan, WEB_VERSION, &spec.plan(), &json!({"createOnly": autoscalers_fields}))?;
    let shown = azure::ensure(&site, WEB_VERSION, &spec.site(&plan), &())?;
    let options = json!({"readAction": "list", "bornWithParent": true});
    azure::ensure(&settings, WEB_VERSION, &json!({"properties": spec.environment_variables}), &options)?;
    if let Some(body) = spec.autoscale(&plan) {
        azure::ensure(&autoscale, AUTOSCALE_VERSION, &body, &())?;
    }
    Ok(Outcome::ready().reason("Succeeded").status(json!({
        "state": shown["properties"]["state"],
        "url": shown["properties"]["defaultHostName"].as_str().map(|host| format!("https://{host}")),
        "principalId": shown["identity"]["principalId"],
        "resourceId": site,
        "id": site,
    })))
}

/// The group of the ResourceGroup with this name or, if there is none, the group with this name.
fn group_id(name: &str, in_use: bool) -> Result<String> {
    let invalid =
        |_| Error::invalid("InvalidSpec", format!("spec.resourceGroup is {name:?}; give a group's name"));
    arm_id::check_name(name).map_err(invalid)?;
    let object = ObjectRef::new("resources.azure.com/*", "ResourceGroup", name);
    match kube::get::<Value>(&object) {
        Ok(Some(_)) => return arm_id::of_object(&object, "WaitingForGroup", in_use),
        // The kind is not installed, or no object could have this name.
        Ok(None) | Err(Error { kind: ErrorKind::NotFound | ErrorKind::Invalid, .. }) => {}
        Err(error) => return Err(error),
    }
    let id = arm_id::child(&arm_id::subscription()?, arm_id::GROUP_TYPE, name)?;
    if !in_use && azure::get::<Value>(&id, GROUP_VERSION, &())?.is_none() {
        let message =
            format!("there is neither a ResourceGroup {name} in this namespace nor {id}; create one");
        return Err(Error::pending("WaitingForGroup", message));
    }
    Ok(id)
}

fn delete(claimed: &[Claimed], resource_type: &str, options: &Value) -> Result<()> {
    let mut of_type = claimed.iter().filter(|claimed| arm_id::has_type(&claimed.id, resource_type));
    of_type.try_for_each(|claimed| azure::delete(&claimed.id, &claimed.api_version, options))
}

/// Goes by the claims, since the spec may be broken and the ResourceGroup gone.
fn finalize(_: Object, _: Context) -> Result<Outcome> {
    let claimed = azure::claimed()?;
    delete(&claimed, "Microsoft.Web/sites/config", &json!({"bornWithParent": true}))?;
    // Left to itself Azure deletes a plan with its last site, even one that was only adopted.
    delete(&claimed, SITE, &json!({"contents": ["slots"], "query": {"deleteEmptyServerFarm": "false"}}))?;
    delete(&claimed, AUTOSCALE, &json!({"contents": []}))?;
    delete(&claimed, PLAN, &json!({"contents": []}))?;
    Ok(Outcome::ready())
}
