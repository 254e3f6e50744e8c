//! The account, roles and policies that `install` writes for a plugin.

use anyhow::{Context, Result};
use pintle_api::names;
use pintle_api::rbac::PLUGIN_OBJECT_KINDS;
use serde_json::Value;

use crate::cluster::{Cluster, Detail, Filter, Resource, Target};

fn resources() -> impl Iterator<Item = Resource> {
    PLUGIN_OBJECT_KINDS.into_iter().map(|(api_version, kind, plural)| {
        Resource::new(api_version, kind, plural, ["Role", "RoleBinding", "ServiceAccount"].contains(&kind))
    })
}

/// Where one of `rbac::plugin_objects` goes.
pub fn target(object: &Value) -> Result<Target> {
    let resource = resources().find(|resource| object["kind"] == *resource.kind);
    Ok(resource
        .with_context(|| format!("{} is not a kind that a plugin gets", object["kind"]))?
        .target_of(object))
}

/// What the cluster has for `plugin`, bindings first. The user need not be able to list admission policies
/// unless the plugin `has_policy`.
pub async fn installed(cluster: &Cluster, plugin: &str, has_policy: bool) -> Result<Vec<Target>> {
    // A plugin's children have its label too, and may be roles.
    let labels = format!("{}={plugin},!{}", names::PLUGIN, names::OWNER_UID);
    let mut targets = Vec::new();
    for resource in resources() {
        let namespace = Some(cluster.host_namespace.as_str()).filter(|_| resource.kind == "ServiceAccount");
        match cluster.list(&resource, Filter { namespace, ..Filter::labels(&labels) }, Detail::Metadata).await
        {
            Err(error) if error.code == 403 && resource.kind.starts_with("Validating") && !has_policy => {}
            objects => targets.extend(objects?.iter().map(|object| resource.target_of(object))),
        }
    }
    Ok(targets)
}
