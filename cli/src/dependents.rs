//! The objects that depend on a plugin, and the marks by which Pintle holds them.

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt, stream};
use pintle_api::{Plugin, names};
use serde_json::{Map, Value, json};

use crate::cluster::{Cluster, Detail, Filter, Mode, Patch, Resource, Target, items};
use crate::discovery::Kinds;
use crate::output;

const ATTEMPTS: usize = 10;
const AT_ONCE: usize = 16;

pub struct Dependent {
    pub target: Target,
    /// Only its metadata.
    pub object: Value,
}

/// Every object of a kind that the plugin defines, and those of other kinds that it holds.
pub async fn find(cluster: &Cluster, name: &str, plugin: Option<&Plugin>) -> Result<Vec<Dependent>> {
    let known = plugin.and_then(|plugin| plugin.status.as_ref()).map_or(&[][..], |status| &status.kinds);
    // CRDs outlive both the Plugin and the version that defined them.
    let label = format!("{}={name}", names::PLUGIN);
    let crds = cluster.list(&Resource::crds(), Filter::labels(&label), Detail::Metadata).await?;
    let served = Kinds::discover(cluster).await?;
    let held = names::held_label(name);

    let search = |resource: &Resource| {
        let crd_name = format!("{}.{}", resource.plural, resource.group());
        let is_defined = crds.iter().any(|crd| crd["metadata"]["name"] == crd_name);
        let is_known = is_defined || known.iter().any(|kind| kind.crd_name() == crd_name);
        // Of any other kind, only the label tells whether some version of the plugin has held objects.
        let (resource, filter) = (resource.clone(), Filter::labels(if is_known { "" } else { &held }));
        async move {
            let mut found = Vec::new();
            let keep = |object: Value| {
                if is_defined || unhold(&object, Some(name)).is_some() {
                    found.push(Dependent { target: resource.target_of(&object), object });
                }
            };
            match cluster.each(&resource, filter, Detail::Metadata, keep).await {
                Err(error) if is_known || error.code == 0 => Err(error),
                listed => Ok(listed.ok().map(|_| found)),
            }
        }
    };
    // Discovery can lag, or leave out a group that is in trouble.
    let mut resources: Vec<_> = known.iter().map(Resource::from).collect();
    let is_other = |resource: &&Resource| {
        resource.plural != "events" && !known.iter().any(|kind| resource.is_same(&kind.into()))
    };
    resources.extend(served.listable().filter(is_other).cloned());
    let found: Vec<_> = stream::iter(&resources).map(search).buffered(AT_ONCE).try_collect().await?;
    let unreadable = found.iter().filter(|objects| objects.is_none()).count();
    if unreadable > 0 && known.is_empty() {
        output::note(format!("{unreadable} kinds could not be listed, and were left out."));
    }
    Ok(found.into_iter().flatten().flatten().collect())
}

/// The merge patch that takes the marks of `plugin`, or of any plugin, off an object that has some.
pub fn unhold(object: &Value, plugin: Option<&str>) -> Option<Value> {
    let is_ours = |key: &str, mark: fn(&str) -> String| match plugin {
        Some(plugin) => key == mark(plugin),
        None => key.starts_with(&mark("")),
    };
    let mut changes = Map::new();
    let finalizers = items(object, "/metadata/finalizers");
    let is_theirs =
        |finalizer: &&Value| !finalizer.as_str().is_some_and(|name| is_ours(name, names::finalizer));
    let theirs: Vec<_> = finalizers.iter().filter(is_theirs).collect();
    if theirs.len() < finalizers.len() {
        changes.insert("finalizers".into(), json!(theirs));
    }
    let marks =
        [("labels", names::held_label as fn(&str) -> String), ("annotations", names::inventory_annotation)];
    for (field, mark) in marks {
        let keys = object["metadata"][field].as_object().into_iter().flat_map(Map::keys);
        let removed: Map<_, _> =
            keys.filter(|key| is_ours(key, mark)).map(|key| (key.clone(), Value::Null)).collect();
        if !removed.is_empty() {
            changes.insert(field.into(), removed.into());
        }
    }
    if changes.is_empty() {
        return None;
    }
    // The list of finalizers is replaced whole, so it must be the one that was read.
    changes.insert("resourceVersion".into(), object["metadata"]["resourceVersion"].clone());
    Some(json!({"metadata": changes}))
}

impl Dependent {
    /// Returns whether there was anything to take off.
    pub async fn release(&self, cluster: &Cluster, plugin: Option<&str>, mode: Mode) -> Result<bool> {
        let mut object = self.object.clone();
        for _ in 0..ATTEMPTS {
            let Some(patch) = unhold(&object, plugin) else { return Ok(false) };
            match cluster.patch(&self.target, Patch::Merge(&patch), mode).await {
                Err(error) if [404, 409].contains(&error.code) => {
                    let now = cluster.get(&self.target, Detail::Metadata).await?;
                    let same = now.filter(|now| now["metadata"]["uid"] == object["metadata"]["uid"]);
                    object = same.unwrap_or_default();
                }
                answer => {
                    return answer.map(|_| true).with_context(|| format!("cannot release {}", self.target));
                }
            }
        }
        bail!("cannot release {}, because it keeps changing; try again", self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_plugin_s_marks_go() {
        let object = json!({"metadata": {
            "resourceVersion": "7",
            "finalizers": ["cleanup.pintle.dev/a", "example.com/theirs", "cleanup.pintle.dev/ab"],
            "labels": {"held.pintle.dev/a": "", "held.pintle.dev/ab": "", "pintle.dev/plugin": "a"},
            "annotations": {"inventory.pintle.dev/a": "[]", "pintle.dev/paused": "true"},
        }});
        let expected = json!({"metadata": {
            "resourceVersion": "7",
            "finalizers": ["example.com/theirs", "cleanup.pintle.dev/ab"],
            "labels": {"held.pintle.dev/a": null},
            "annotations": {"inventory.pintle.dev/a": null},
        }});
        assert_eq!(unhold(&object, Some("a")), Some(expected));
        assert_eq!(unhold(&object, None).unwrap()["metadata"]["finalizers"], json!(["example.com/theirs"]));
        assert_eq!(unhold(&object, Some("b")), None);
    }

    #[tokio::test]
    async fn a_finalizer_that_was_added_since_the_object_was_read_survives() {
        let options = pintle_stack::Options { host: None, ..Default::default() };
        let stack = pintle_stack::Stack::start(options).await.unwrap();
        let cluster = Cluster { client: stack.client(), host_namespace: String::new() };
        let target = Resource::new("v1", "ConfigMap", "configmaps", true).named(Some("default"), "a");
        let apply = async |finalizers: &[&str]| {
            let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "finalizers": finalizers}});
            cluster.patch(&target, Patch::Apply(&object), Mode::Real).await.unwrap()
        };
        let stale = Dependent { target: target.clone(), object: apply(&["cleanup.pintle.dev/a"]).await };
        apply(&["cleanup.pintle.dev/a", "example.com/late"]).await;

        assert!(stale.release(&cluster, None, Mode::Real).await.unwrap());
        let now = cluster.get(&target, Detail::Metadata).await.unwrap().unwrap();
        assert_eq!(now["metadata"]["finalizers"], json!(["example.com/late"]));
    }
}
