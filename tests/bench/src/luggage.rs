//! The workload, and the result that every side must reach.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use pintle_cluster::{Client, Collection, Object, Patch, Resource, Target};
use serde_json::{Map, Value, json};

use crate::Plan;
use crate::plugin::Plugin;
use crate::tracker::{Tracker, condition, is_ready};

/// Requests that the harness has under way at once, and as many as either operator has workers.
pub const CONCURRENCY: usize = 16;
pub const NAMESPACE: &str = "default";
/// The item that edits and drift change.
pub const FIRST_ITEM: &str = "boots";
const SUFFIX: &str = "-packing-list";

pub fn config_maps() -> Arc<Resource> {
    Resource::new("v1", "ConfigMap", "configmaps", true)
}

/// `Luggage` itself, or one of the fleet's copies of it.
#[derive(Clone)]
pub struct Kind {
    pub plugin: Plugin,
    pub resource: Arc<Resource>,
    /// What the name of an object's ConfigMap ends with.
    pub suffix: String,
}

impl Kind {
    pub fn plain(plan: &Plan) -> Result<Self> {
        Self::of(plan, "luggage")
    }

    /// As `plugin` implements it.
    pub fn of(plan: &Plan, plugin: &str) -> Result<Self> {
        Self::new(plan.plugin(plugin)?, SUFFIX.into())
    }

    /// A copy with another suffix in its code. The host cannot share it with any other, and its ConfigMaps
    /// prove that it ran.
    pub fn numbered(&self, number: usize) -> Result<Self> {
        let (name, kind) = (format!("luggage{number:02}"), format!("Luggage{number:02}"));
        let mut plugin = self.plugin.clone();
        let crd = &mut plugin.manifest["kinds"][0]["crd"];
        crd["metadata"]["name"] = format!("{name}s.{}", self.resource.group()).into();
        crd["spec"]["names"] = json!({"kind": kind, "plural": format!("{name}s"), "singular": name});
        plugin.manifest["name"] = name.into();
        let suffix = format!("-packing-{number:04}");
        // The snapshot of an interpreter has it several times.
        let windows = self.plugin.code.windows(SUFFIX.len()).enumerate();
        for (place, _) in windows.filter(|(_, bytes)| *bytes == SUFFIX.as_bytes()) {
            plugin.code[place..][..SUFFIX.len()].copy_from_slice(suffix.as_bytes());
        }
        ensure!(plugin.code != self.plugin.code, "the luggage plugin no longer has the text {SUFFIX}");
        Self::new(plugin, suffix)
    }

    fn new(plugin: Plugin, suffix: String) -> Result<Self> {
        let info = pintle_api::crd::check(plugin.crd()).map_err(anyhow::Error::msg)?;
        Ok(Self { resource: Resource::of(&info), plugin, suffix })
    }

    /// As the host would apply it.
    pub fn crd(&self) -> Value {
        pintle_api::crd::prepare(self.plugin.crd(), self.plugin.name())
    }

    pub fn target(&self, index: usize) -> Result<Target> {
        Ok(Target::new(self.resource.clone(), Some(NAMESPACE), &format!("trunk-{index:07}"))?)
    }

    pub fn child(&self, owner: &str) -> Result<Target> {
        Ok(Target::new(config_maps(), Some(NAMESPACE), &format!("{owner}{}", self.suffix))?)
    }

    pub async fn track(&self, client: &Client) -> Result<Tracker> {
        Tracker::start(client, Collection::new(self.resource.clone(), None, ""), is_ready).await
    }

    pub fn object(&self, index: usize) -> Result<Value> {
        Ok(json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": self.target(index)?.name()},
            "spec": {
                "owner": format!("traveller-{index}"),
                "temperament": "Loyal",
                "capacityKg": 100,
                "items": [
                    {"name": FIRST_ITEM, "weightKg": 3},
                    {"name": "books", "weightKg": 1 + index % 40},
                    {"name": "kettle", "weightKg": 1.25},
                    {"name": "maps", "weightKg": 0.5},
                    {"name": "tent", "weightKg": 7},
                ],
            },
        }))
    }

    pub async fn create(&self, client: &Client, index: usize) -> Result<Object> {
        Ok(client.create(&self.target(index)?, &self.object(index)?).await?)
    }

    pub fn creations(&self, client: &Client, indexes: Range<usize>) -> impl Stream<Item = Result<Object>> {
        stream::iter(indexes).map(|index| self.create(client, index)).buffer_unordered(CONCURRENCY)
    }

    pub async fn create_all(&self, client: &Client, indexes: Range<usize>) -> Result<()> {
        self.creations(client, indexes).try_for_each(async |_| Ok(())).await
    }

    /// Sets the weight of the first item, which changes both the ConfigMap and the status.
    pub async fn edit(&self, client: &Client, index: usize, weight_kg: usize) -> Result<Object> {
        let patch = json!([{"op": "replace", "path": "/spec/items/0/weightKg", "value": weight_kg}]);
        Ok(client.patch(&self.target(index)?, Patch::Json, &patch).await?)
    }

    /// Fails unless there are `count` objects, each with the right status and ConfigMap, and no other ConfigMap.
    pub async fn verify(&self, client: &Client, count: usize) -> Result<()> {
        let all = |resource| Collection::new(resource, Some(NAMESPACE), "");
        let objects = client.list(&all(self.resource.clone())).await?;
        let children = client.list(&all(config_maps())).await?.into_iter();
        let children = children.map(|child| (child.meta().name.to_string(), child));
        let children: HashMap<_, _> = children.filter(|(name, _)| name.ends_with(&self.suffix)).collect();
        let (kind, found) = (&self.resource.kind, (objects.len(), children.len()));
        ensure!(found == (count, count), "expected {count} of {kind} and of ConfigMap, and found {found:?}");
        for object in objects {
            let name = self.child(&object.meta().name)?.name().to_owned();
            let child = children.get(&name).with_context(|| format!("there is no ConfigMap {name}"))?;
            let is_right = is_right(&object.parse()?, &child.parse()?);
            ensure!(is_right, "a wrong result:\n{}\n{}", object.json, child.json);
        }
        Ok(())
    }
}

/// The milliseconds from sending `write` until the watch shows its object Ready.
pub async fn time_to_ready(tracker: &Tracker, write: impl Future<Output = Result<Object>>) -> Result<f64> {
    let start = Instant::now();
    let ready = tracker.until_done(&write.await?).await?;
    Ok((ready - start).as_secs_f64() * 1e3)
}

fn items(object: &Value) -> impl Iterator<Item = (&str, f64)> {
    let items = object["spec"]["items"].as_array().into_iter().flatten();
    items.filter_map(|item| Some((item["name"].as_str()?, item["weightKg"].as_f64()?)))
}

/// The ConfigMap that an object must have.
pub fn packing_list(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let data: Map<_, _> = items(object).map(|(name, kg)| (name.into(), kg.to_string().into())).collect();
    let owner = json!({
        "apiVersion": object["apiVersion"],
        "kind": object["kind"],
        "name": metadata["name"],
        "uid": metadata["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    });
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"ownerReferences": [owner]}, "data": data})
}

/// The status that an object must have, but for the time of its condition.
pub fn ready_status(object: &Value) -> Value {
    let generation = &object["metadata"]["generation"];
    json!({
        "observedGeneration": generation,
        "conditions": [
            {"type": "Ready", "status": "True", "reason": "Ready", "message": "", "observedGeneration": generation},
        ],
        "itemCount": items(object).count(),
        "totalWeightKg": items(object).map(|(_, kg)| kg).sum::<f64>(),
    })
}

fn is_right(object: &Value, child: &Value) -> bool {
    let (status, list) = (ready_status(object), packing_list(object));
    let mut ready = condition(object, "Ready").clone();
    ready.as_object_mut().and_then(|fields| fields.shift_remove("lastTransitionTime")).is_some()
        && status["conditions"] == json!([ready])
        && ["observedGeneration", "itemCount", "totalWeightKg"]
            .iter()
            .all(|field| object["status"][field].as_f64() == status[field].as_f64())
        && child["data"] == list["data"]
        && child["metadata"]["ownerReferences"] == list["metadata"]["ownerReferences"]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_wrong_part_of_a_result_is_noticed() {
        let ready = json!({
            "type": "Ready", "status": "True", "reason": "Ready", "message": "",
            "observedGeneration": 2, "lastTransitionTime": "2027-01-01T00:00:00Z",
        });
        let object = json!({
            "apiVersion": "a.dev/v1",
            "kind": "Luggage",
            "metadata": {"name": "a", "uid": "1", "generation": 2},
            "spec": {"items": [{"name": "boots", "weightKg": 3}, {"name": "maps", "weightKg": 0.5}]},
            "status": {"observedGeneration": 2, "itemCount": 2, "totalWeightKg": 3.5, "conditions": [ready]},
        });
        let pair = json!([object, packing_list(&object)]);
        assert_eq!(pair[1]["data"], json!({"boots": "3", "maps": "0.5"}));
        assert!(is_right(&pair[0], &pair[1]));
        for place in [
            "/0/status/observedGeneration",
            "/0/status/itemCount",
            "/0/status/totalWeightKg",
            "/0/status/conditions/0/status",
            "/0/status/conditions/0/observedGeneration",
            "/1/data/maps",
            "/1/metadata/ownerReferences/0/uid",
        ] {
            let mut spoiled = pair.clone();
            *spoiled.pointer_mut(place).unwrap() = 1.into();
            assert!(!is_right(&spoiled[0], &spoiled[1]), "{place}");
        }
    }
}
