//! The `azure` import.
//!
//! ```text
//! request (parse, fill in handles) -> gate -> identities -> tenancy -> pintle_arm::Job with a ledger -> mask
//! ```
//!
//! Claims are always read from the API server: another replica may have written one a moment ago.

mod calls;
mod claims;
mod identities;
mod keeper;
mod ledger;
mod mask;
mod notices;
mod references;
mod request;
mod tenancy;

use std::sync::Arc;

use pintle_api::Error;
use pintle_api::azure::Endpoints;
use pintle_cluster::Client;

pub(crate) use self::calls::release_claims;
use self::claims::Claims;
use self::identities::Identities;
pub(crate) use self::request::{Request, prepare};

/// Identities, claims and ARM clients, shared by all plugins.
pub struct Azure {
    identities: Identities,
    claims: Claims,
}

/// An Entra token, to be exchanged with a container registry.
pub struct RegistryToken {
    pub tenant_id: String,
    pub access_token: String,
}

impl Azure {
    /// Called once, inside the runtime. `host` is the host's own account, not fenced.
    pub fn start(host: Client, namespace: &str, endpoints: Option<Endpoints>) -> Arc<Self> {
        let identities = Identities::start(host.clone(), namespace, endpoints);
        let azure = Arc::new(Self { identities, claims: Claims::new(host, namespace) });
        tokio::spawn(keeper::run(azure.clone()));
        azure
    }

    /// For a `Plugin` whose `pullIdentity` is `identity`.
    pub async fn registry_token(&self, identity: &str) -> Result<RegistryToken, Error> {
        let identity = self.identities.named(identity).await?;
        let access_token = self.identities.client(&identity).await?.token().await?;
        Ok(RegistryToken { tenant_id: identity.spec.tenant_id, access_token })
    }
}
