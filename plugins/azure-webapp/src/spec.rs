//! The spec, and the ARM bodies that it stands for.

use std::collections::BTreeMap;

use pintle_sdk::{Error, Result, Value, json};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub resource_group: String,
    pub azure_name: Option<String>,
    location: String,
    #[serde(default)]
    runtime: String,
    #[serde(default)]
    image: String,
    app_service_plan_sku: Option<String>,
    #[serde(default)]
    pub environment_variables: BTreeMap<String, String>,
    pub scaling: Option<Scaling>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Scaling {
    min_instances: Option<u32>,
    max_instances: u32,
}

impl Spec {
    pub fn check(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::invalid("InvalidSpec", message));
        if self.image.is_empty() && self.runtime.is_empty() {
            return refuse(
                "there is nothing to run; set spec.image, or spec.runtime such as NODE|20-lts".into(),
            );
        }
        match &self.scaling {
            Some(scaling) if self.min_instances() > scaling.max_instances => {
                refuse("spec.scaling.minInstances is above maxInstances; lower it".into())
            }
            // Free, Shared and Basic.
            Some(_) if self.sku().to_ascii_uppercase().starts_with(['F', 'D', 'B']) => refuse(format!(
                "a {} plan cannot autoscale; use S1 or above, or remove spec.scaling",
                self.sku()
            )),
            _ => Ok(()),
        }
    }

    fn sku(&self) -> &str {
        self.app_service_plan_sku.as_deref().unwrap_or("S1")
    }

    fn min_instances(&self) -> u32 {
        self.scaling.as_ref().and_then(|scaling| scaling.min_instances).unwrap_or(1)
    }

    pub fn plan(&self) -> Value {
        json!({
            "location": self.location,
            "kind": "linux",
            "sku": {"name": self.sku(), "capacity": self.min_instances()},
            "properties": {"reserved": true},
        })
    }

    pub fn site(&self, plan: &str) -> Value {
        let runs =
            if self.image.is_empty() { self.runtime.clone() } else { format!("DOCKER|{}", self.image) };
        json!({
            "location": self.location,
            "kind": "app,linux",
            // Key Vault references in app settings are read as this identity.
            "identity": {"type": "SystemAssigned"},
            "properties": {
                "serverFarmId": plan,
                "reserved": true,
                "httpsOnly": true,
                "siteConfig": {"linuxFxVersion": runs},
            },
        })
    }

    pub fn autoscale(&self, plan: &str) -> Option<Value> {
        let (least, most) =
            (self.min_instances().to_string(), self.scaling.as_ref()?.max_instances.to_string());
        let rule = |operator: &str, threshold: u8, direction: &str| {
            json!({
                "metricTrigger": {
                    "metricName": "CpuPercentage",
                    "metricResourceUri": plan,
                    "timeGrain": "PT1M",
                    "statistic": "Average",
                    "timeWindow": "PT10M",
                    "timeAggregation": "Average",
                    "operator": operator,
                    "threshold": threshold,
                },
                "scaleAction": {"direction": direction, "type": "ChangeCount", "value": "1", "cooldown": "PT5M"},
            })
        };
        let profile = json!({
            "name": "default",
            "capacity": {"minimum": least, "maximum": most, "default": least},
            "rules": [rule("GreaterThan", 70, "Increase"), rule("LessThan", 30, "Decrease")],
        });
        Some(json!({
            "location": self.location,
            "properties": {"enabled": true, "targetResourceUri": plan, "profiles": [profile]},
        }))
    }
}

#[cfg(test)]
mod tests {
    use pintle_sdk::serde_json::from_value;

    use super::*;

    #[test]
    fn a_spec_that_azure_would_refuse_halfway_is_refused_first() {
        let check = |mut spec: Value| {
            (spec["resourceGroup"], spec["location"]) = ("g".into(), "l".into());
            from_value::<Spec>(spec).unwrap().check().is_ok()
        };
        assert!(check(json!({"image": "i", "scaling": {"maxInstances": 1}})));
        assert!(!check(json!({"image": ""})));
        assert!(!check(json!({"image": "i", "scaling": {"minInstances": 2, "maxInstances": 1}})));
        assert!(!check(json!({"image": "i", "appServicePlanSku": "b1", "scaling": {"maxInstances": 2}})));
    }
}
