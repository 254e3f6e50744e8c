//! The kinds that a cluster serves, and the names that users type for them.

use anyhow::{Context, Result, bail};
use pintle_api::names;
use serde_json::Value;

use crate::cluster::{Cluster, Resource, Target, items, text};
use crate::output::listing;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

struct Entry {
    resource: Resource,
    /// In lower case: the kind, the plural and the short names.
    names: Vec<String>,
    listable: bool,
}

/// Each kind once, in the version that the cluster prefers.
pub struct Kinds(Vec<Entry>);

impl Kinds {
    pub async fn discover(cluster: &Cluster) -> Result<Self> {
        let lists =
            tokio::try_join!(cluster.get_path("/api", AGGREGATED), cluster.get_path("/apis", AGGREGATED))?;
        Ok(Self::read(items(&lists.0, "/items").iter().chain(items(&lists.1, "/items"))))
    }

    fn read<'a>(groups: impl Iterator<Item = &'a Value>) -> Self {
        let mut entries = Vec::new();
        for group in groups {
            let first = entries.len();
            for version in items(group, "/versions") {
                let api_version =
                    names::join_api_version(text(group, "/metadata/name"), text(version, "/version"));
                for served in items(version, "/resources") {
                    let (kind, plural) = (text(served, "/responseKind/kind"), text(served, "/resource"));
                    let resource = Resource::new(&api_version, kind, plural, served["scope"] == "Namespaced");
                    if entries[first..].iter().any(|entry: &Entry| entry.resource.is_same(&resource)) {
                        continue;
                    }
                    let short = items(served, "/shortNames").iter().filter_map(Value::as_str);
                    let names = [kind, plural].into_iter().chain(short).map(str::to_lowercase).collect();
                    entries.push(Entry {
                        resource,
                        names,
                        listable: items(served, "/verbs").contains(&"list".into()),
                    });
                }
            }
        }
        Self(entries)
    }

    pub fn listable(&self) -> impl Iterator<Item = &Resource> {
        self.0.iter().filter(|entry| entry.listable).map(|entry| &entry.resource)
    }

    /// The version of `api_version` plays no part.
    pub fn find(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let group = names::split_api_version(api_version).0;
        self.0
            .iter()
            .map(|entry| &entry.resource)
            .find(|resource| resource.group() == group && resource.kind == kind)
    }

    /// Reads `KIND/NAME`, where KIND is a kind, a plural or a short name in any case, with or without `.GROUP`.
    pub fn target(&self, typed: &str, namespace: &str) -> Result<Target> {
        let (kind, name) = typed.split_once('/').with_context(|| format!("write {typed:?} as KIND/NAME"))?;
        let lower = kind.to_lowercase();
        let (word, group) =
            lower.split_once('.').map_or((&*lower, None), |(word, group)| (word, Some(group)));
        let named = self.0.iter().filter(|entry| entry.names.iter().any(|name| name == word));
        let mut found: Vec<_> = named.map(|entry| &entry.resource).collect();
        found.retain(|resource| group.is_none_or(|group| resource.group() == group));
        match found[..] {
            [] => bail!("the cluster has no kind {kind:?}; `kubectl api-resources` lists them"),
            [resource] => Ok(resource.named(Some(namespace), name)),
            // The core group comes first, and cannot be spelled out.
            [core, ..] if core.group().is_empty() => Ok(core.named(Some(namespace), name)),
            _ => {
                let full: Vec<_> =
                    found.iter().map(|found| format!("{}.{}", found.kind, found.group())).collect();
                bail!("{kind:?} names several kinds; choose from {}", listing(&full))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_is_found_by_any_of_its_names_unless_that_is_ambiguous() {
        let group = |name: &str, kind: &str| {
            let plural = kind.to_lowercase() + "s";
            let resources =
                json!([{"resource": plural, "responseKind": {"kind": kind}, "scope": "Namespaced"}]);
            let versions = ["v2", "v1"].map(|version| json!({"version": version, "resources": resources}));
            json!({"metadata": {"name": name}, "versions": versions})
        };
        let groups =
            [group("", "Event"), group("e.io", "Event"), group("a.io", "Server"), group("b.io", "Server")];
        let kinds = Kinds::read(groups.iter());
        let version = |typed| kinds.target(typed, "shop").map(|target| target.resource.api_version);
        assert_eq!(version("EVENTS/x").unwrap(), "v2");
        assert_eq!(version("Server.B.io/x").unwrap(), "b.io/v2");
        assert_eq!(version("servers.a.io/x").unwrap(), "a.io/v2");
        assert!(version("server/x").unwrap_err().to_string().ends_with("Server.a.io and Server.b.io"));
        assert!(version("nothing/x").is_err() && version("event").is_err());
    }
}
