//! Installs a plugin's CRDs, as the plugin.

use std::time::Duration;

use pintle_api::manifest::KindInfo;
use pintle_api::{Error, ErrorKind, crd, names};
use pintle_cluster::{Client, Object, Patch, Resource, Target};
use serde_json::Value;

impl crate::Broker {
    /// Checks what a manifest says of an existing kind. Called cluster-scoped, a namespaced kind would be
    /// listed in every namespace without a grant that says so.
    pub async fn check_existing(&self, kind: &KindInfo) -> Result<(), Error> {
        let served = self.discovery.find(&kind.api_version, &kind.kind).await?;
        if served == Resource::of(kind) {
            return Ok(());
        }
        let message = format!(
            "the manifest is wrong about {}; give it `resource: {}` and `clusterScoped: {}`",
            kind.kind, served.plural, !served.namespaced
        );
        Err(Error::invalid("InvalidManifest", message))
    }
}

/// A CRD that has been checked against the cluster.
pub struct Plan {
    pub target: Target,
    /// `None` if it is up to date.
    change: Option<Value>,
    installed: Option<Object>,
}

impl Plan {
    /// `definition` has passed [`crd::check`]. This writes nothing.
    pub async fn make(client: &Client, plugin: &str, definition: &Value) -> Result<Self, Error> {
        let mut prepared = crd::prepare(definition, plugin);
        let target =
            Target::new(Resource::crds(), None, prepared["metadata"]["name"].as_str().unwrap_or_default())?;
        let installed = client.get(&target).await?;
        // No stored object has version 1, so this applies only while there is none.
        let mut version = "1".to_owned();
        if let Some(installed) = &installed {
            let meta = installed.meta();
            let current = meta.label(names::PLUGIN) == Some(plugin)
                && meta.annotation(names::APPLIED)
                    == prepared["metadata"]["annotations"][names::APPLIED].as_str();
            if !current {
                crd::check_replacement(&installed.parse()?, &prepared)?;
            }
            // While it is being deleted, its objects still need the plugin to let them go.
            if current || meta.is_deleting() {
                return Ok(Self { target, change: None, installed: Some(installed.clone()) });
            }
            version = meta.resource_version.to_owned();
        }
        prepared["metadata"]["resourceVersion"] = version.into();
        Ok(Self { target, change: Some(prepared), installed })
    }

    pub fn writes(&self) -> bool {
        self.change.is_some()
    }

    /// Has the API server judge the change without making it.
    pub async fn rehearse(&self, client: &Client) -> Result<(), Error> {
        if let Some(change) = &self.change {
            client.patch(&self.target, Patch::DryApply, change).await?;
        }
        Ok(())
    }

    /// Returns the CRD once it is served.
    pub async fn carry_out(self, client: &Client) -> Result<Object, Error> {
        let mut stored = match &self.change {
            Some(change) => Some(client.patch(&self.target, Patch::Apply, change).await?),
            None => self.installed,
        };
        let name = self.target.name();
        for attempt in 1..=20 {
            let Some(crd) = stored else { break };
            let definition: Definition = crd.parse()?;
            let condition = |type_| pintle_api::status::find(definition.status.conditions.as_deref()?, type_);
            if let Some(names) = condition("NamesAccepted").filter(|names| names.status == "False") {
                return Err(Error::invalid(
                    "CrdNamesTaken",
                    format!("the CRD {name} is not served: {}", names.message),
                ));
            }
            if condition("Established").is_some_and(|established| established.holds()) {
                return Ok(crd);
            }
            tokio::time::sleep(Duration::from_millis(5 * attempt * attempt)).await;
            stored = client.get(&self.target).await?;
        }
        Err(Error::new(
            ErrorKind::Pending,
            "CrdNotEstablished",
            format!("the API server does not serve {name} yet"),
        ))
    }
}

#[derive(serde::Deserialize)]
struct Definition {
    status: DefinitionStatus,
}

#[derive(serde::Deserialize)]
struct DefinitionStatus {
    conditions: Option<Vec<pintle_api::status::Condition>>,
}
