//! The `azure` import.

use std::sync::Arc;

use pintle_api::call::AzureCall;
use pintle_api::{Error, Need, Reply};
use pintle_cluster::Client;

use crate::run::Run;

/// Identities, claims and ARM clients, shared by all plugins.
pub struct Azure;

/// An Entra token, to be exchanged with a container registry.
pub struct RegistryToken {
    pub tenant_id: String,
    pub access_token: String,
}

impl Azure {
    /// Called once, inside the runtime. `host` is the host's own account, not fenced.
    pub fn start(_host: Client, _namespace: &str) -> Arc<Self> {
        Arc::new(Self)
    }

    /// For a `Plugin` whose `pullIdentity` is `identity`.
    pub async fn registry_token(&self, _identity: &str) -> Result<RegistryToken, Error> {
        Err(unwritten())
    }
}

/// A call that has been parsed and has yet to be authorized.
pub(crate) struct Request;

/// Parses a call. It sends nothing and reveals nothing, since the gate has not judged it yet.
pub(crate) fn prepare(_run: &Run, _call: AzureCall) -> Result<Request, Error> {
    Ok(Request)
}

impl Request {
    /// The gate authorizes these. A need that shows up later goes through `Run::authorize`.
    pub fn needs(&self) -> Vec<Need<'_>> {
        vec![Need::AzureSomething]
    }

    pub async fn perform(self, _run: &mut Run) -> Result<Reply, Error> {
        Err(unwritten())
    }
}

/// Gives up the claims that the run's object still has, touching nothing in Azure. Called just before its
/// finalizer is removed, after `finalize` or instead of it, for plugins with any Azure grant.
pub(crate) async fn release_claims(_run: &mut Run) -> Result<(), Error> {
    Ok(())
}

fn unwritten() -> Error {
    Error::invalid("Unsupported", "the Azure back end is not written yet")
}
