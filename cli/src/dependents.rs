//! The objects that depend on a plugin, and the marks by which Pintle holds them.

use anyhow::{Context, Result, bail};
use pintle_api::{Plugin, crd, names};
use serde_json::{Map, Value, json};

use crate::cluster::{Cluster, Detail, Filter, Mode, Patch, Resource, Target, items};
use crate::discovery::Kinds;
use crate::output;

const ATTEMPTS: usize = 10;

pub struct Dependent {
    pub target: Target,
    /// Only its metadata.
    pub object: Value,
}

/// Every object of a kind that the plugin defines, and those of other kinds that it holds.
pub async fn find(cluster: &Cluster, name: &str, plugin: Option<&Plugin>) -> Result<Vec<Dependent>> {
    let mut kinds = plugin.and_then(|plugin| plugin.status.clone()).unwrap_or_default().kinds;
    // CRDs outlive both the Plugin and the version that defined them.
    let label = format!("{}={name}", names::PLUGIN);
    for definition in cluster.list(&Resource::crds(), Filter::labels(&label), Detail::Whole).await? {
        let Ok(kind) = crd::check(&definition) else { continue };
        if !kinds.iter().any(|known| known.crd_name() == kind.crd_name()) {
            kinds.push(kind);
        }
    }
    let mut found = Vec::new();
    for kind in &kinds {
        let resource = Resource::from(kind);
        let keep = |object: Value| {
            if kind.defined || unhold(&object, Some(name)).is_some() {
                found.push(Dependent { target: resource.target_of(&object), object });
            }
        };
        cluster.each(&resource, Filter::default(), Detail::Metadata, keep).await?;
    }

    // Without a status, or after an upgrade, only the label tells which other kinds the plugin has held.
    let (label, mut unreadable) = (names::held_label(name), Vec::new());
    for resource in Kinds::discover(cluster).await?.listable() {
        if resource.plural == "events" || kinds.iter().any(|kind| resource.is_same(&kind.into())) {
            continue;
        }
        match cluster.list(resource, Filter::labels(&label), Detail::Metadata).await {
            Ok(objects) => {
                let held = objects.into_iter().filter(|object| unhold(object, Some(name)).is_some());
                found.extend(held.map(|object| Dependent { target: resource.target_of(&object), object }));
            }
            Err(error) if error.code == 0 => return Err(error.into()),
            Err(_) => unreadable.push(resource.plural.clone()),
        }
    }
    if let (Some(example), None) = (unreadable.first(), plugin) {
        output::note(format!(
            "{} kinds, such as {example}, could not be listed and were left out.",
            unreadable.len()
        ));
    }
    Ok(found)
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
}
