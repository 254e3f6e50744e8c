//! Finds the resource that serves a kind.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use pintle_api::{Error, ErrorKind, names};
use serde::Deserialize;

use crate::{ApiError, Client, Resource};

/// A CRD may be deleted and made anew with another scope.
const KEEP_FOR: Duration = Duration::from_secs(600);
/// How often a kind that does not exist is asked for.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);

/// Shared by all plugins: every account may read discovery.
pub struct Discovery {
    client: Client,
    /// By `apiVersion`, or `GROUP/*`.
    served: DashMap<String, (Instant, Vec<Arc<Resource>>)>,
}

#[derive(Deserialize)]
struct ResourceList {
    resources: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Group {
    /// The preferred one comes first.
    versions: Vec<GroupVersion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GroupVersion {
    group_version: String,
}

impl Discovery {
    pub fn new(client: Client) -> Self {
        Self { client, served: DashMap::new() }
    }

    /// The version of `api_version` may be `*`.
    pub async fn find(&self, api_version: &str, kind: &str) -> Result<Arc<Resource>, Error> {
        let found = self.search(api_version, |resource| resource.kind == kind).await?;
        found.ok_or_else(|| {
            let message = format!(
                "the cluster has no kind {kind:.70} in {api_version}; install its CRD or correct the name"
            );
            Error::new(ErrorKind::NotFound, "UnknownKind", message)
        })
    }

    pub async fn find_plural(&self, group: &str, plural: &str) -> Result<Option<Arc<Resource>>, Error> {
        self.search(&names::join_api_version(group, "*"), |resource| resource.plural == plural).await
    }

    /// Whether the CRD of a kind is being deleted or is gone, asked afresh. It then takes no new objects.
    pub async fn is_departing(&self, api_version: &str, kind: &str) -> Result<bool, ApiError> {
        let group = names::split_api_version(api_version).0;
        let served = match self.served_in(&names::join_api_version(group, "*")).await {
            Err(error) if error.is_not_found() => return Ok(true),
            served => served?,
        };
        let mut verbs =
            served.iter().filter(|(_, listed)| listed.kind == kind).flat_map(|(_, listed)| &listed.verbs);
        Ok(!verbs.any(|verbs| verbs.iter().any(|verb| verb == "create")))
    }

    async fn search(
        &self,
        api_version: &str,
        wanted: impl Fn(&Resource) -> bool,
    ) -> Result<Option<Arc<Resource>>, Error> {
        if let Some(entry) = self.served.get(api_version) {
            let (asked, resources) = &*entry;
            let found = resources.iter().find(|resource| wanted(resource));
            if asked.elapsed() < if found.is_some() { KEEP_FOR } else { ASK_AGAIN_AFTER } {
                return Ok(found.cloned());
            }
        }
        let served = match self.served_in(api_version).await {
            Err(error) if error.is_not_found() => return Ok(None),
            answer => answer?,
        };
        let describe = |(version, listed): &(String, Listed)| {
            Resource::new(version, &listed.kind, &listed.name, listed.namespaced)
        };
        let resources: Vec<_> = served.iter().map(describe).collect();
        let found = resources.iter().find(|resource| wanted(resource)).cloned();
        self.served.insert(api_version.to_owned(), (Instant::now(), resources));
        Ok(found)
    }

    async fn served_in(&self, api_version: &str) -> Result<Vec<(String, Listed)>, ApiError> {
        let (group, version) = names::split_api_version(api_version);
        let group_is_valid = names::is_dns_name(group) || !api_version.contains('/');
        if !group_is_valid || !(version == "*" || names::is_dns_label(version)) {
            let message = format!("{api_version:.300?} is not an apiVersion; write it like v1 or apps/v1");
            return Err(ApiError::new(400, "InvalidApiVersion", message));
        }
        let versions = match (group, version) {
            ("", "*") => vec!["v1".to_owned()],
            (_, "*") => {
                let group: Group = self.read(&format!("/apis/{group}")).await?;
                group.versions.into_iter().map(|version| version.group_version).collect()
            }
            _ => vec![api_version.to_owned()],
        };
        let mut resources = Vec::new();
        for version in versions {
            let root = if group.is_empty() { "api" } else { "apis" };
            let list: ResourceList = self.read(&format!("/{root}/{version}")).await?;
            let whole = list.resources.into_iter().flatten().filter(|listed| !listed.name.contains('/'));
            resources.extend(whole.map(|listed| (version.clone(), listed)));
        }
        Ok(resources)
    }

    async fn read<T: serde::de::DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        serde_json::from_slice(&self.client.read(path, "application/json").await?)
            .map_err(ApiError::unreadable)
    }
}
