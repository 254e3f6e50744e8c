//! Keeps each identity's status, lets an unused one go, and wakes objects when one changes.
//!
//! Every replica does this. All reach the same status and write it only if it differs, so they do not fight.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use pintle_api::azure::{AzureIdentity, AzureIdentityStatus};
use pintle_api::call::State;
use pintle_api::{Error, ErrorKind, status};
use pintle_cluster::Patch;
use serde_json::json;

use super::Azure;
use super::identities::{self, IN_USE, Identity};

const RETRY: Duration = Duration::from_secs(2);

pub(super) async fn run(azure: Arc<Azure>) {
    let identities = &azure.identities;
    let mut known = HashMap::new();
    loop {
        let (mut revisions, mut settled) = (HashMap::new(), true);
        for identity in identities.store.objects().into_iter().flat_map(Identity::read) {
            revisions.insert(identity.name.clone(), identities.revision(&identity).await.ok());
            settled &= tend(&azure, &identity).await.unwrap_or_else(|error| {
                tracing::debug!(identity = identity.name, %error, "cannot bring the identity up to date");
                false
            });
        }
        if revisions != known {
            identities.clients.lock().retain(|name, _| revisions.contains_key(name));
            identities.users.notify_all();
            known = revisions;
        }
        tokio::select! {
            () = identities.changed.notified() => {}
            () = tokio::time::sleep(RETRY), if !settled => {}
        }
    }
}

/// Returns whether only a change to the identity or its Secret needs another look.
async fn tend(azure: &Azure, identity: &Identity) -> Result<bool, Error> {
    let (identities, meta) = (&azure.identities, identity.object.meta());
    let (state, reason, message) = if meta.is_deleting() {
        if !meta.has_finalizer(IN_USE) {
            return Ok(true);
        }
        let claims = azure.claims.using(&identity.name).await?;
        let Some(first) = claims.first() else {
            return identities.set_finalizer(&identity.object, false).await.map(|()| true);
        };
        let message = format!(
            "it stays while claims use it, such as {}; delete their objects, or the claim if its object is gone",
            first.describe()
        );
        (State::Waiting, "InUse".to_owned(), message)
    } else {
        match identities.credential(&identity.spec).await {
            Ok(_) => (State::Ready, String::new(), String::new()),
            Err(error) if error.kind == ErrorKind::Invalid => (State::Stalled, error.reason, error.message),
            Err(error) => return Err(error),
        }
    };
    let before = identity.object.parse::<AzureIdentity>()?.status.unwrap_or_default();
    let mut conditions = status::conditions_for(state, &reason, &message);
    status::stamp(&mut conditions, &before.conditions, meta.generation);
    let after = AzureIdentityStatus { observed_generation: meta.generation, conditions };
    if after != before {
        let patch = json!({"metadata": {"resourceVersion": meta.resource_version}, "status": after});
        identities.host.patch_status(&identities::target(&identity.name)?, Patch::Merge, &patch).await?;
    }
    Ok(!meta.is_deleting())
}
