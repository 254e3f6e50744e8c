//! Keeps a run inside its identity's scopes, and away from what other namespaces have claimed.
//!
//! A claim covers everything below its id. No claim is ever made above or below one of another namespace, so a
//! namespace that holds a claim holds the whole tree. Cluster-scoped objects count as one more namespace.

use pintle_api::Error;
use pintle_api::azure::{ArmId, Claimant};

use super::Azure;
use super::claims::Claim;
use super::identities::Identity;

/// Whom a call is made for.
pub(super) struct Tenant<'a> {
    pub azure: &'a Azure,
    pub claimant: Claimant,
    pub identity: Identity,
}

impl Tenant<'_> {
    pub fn covers(&self, id: &ArmId) -> bool {
        self.identity.spec.covers(self.claimant.namespace.as_deref(), id)
    }

    pub fn is_foreign(&self, claim: &Claim) -> bool {
        claim.spec.claimant.namespace != self.claimant.namespace
    }

    /// Checks that the tenant may touch `id`, and returns the claims on it and above it, nearest first.
    pub async fn reach(&self, id: &ArmId) -> Result<Vec<Claim>, Error> {
        self.check_scope(id)?;
        let claims = self.azure.claims.on(id.lineage()).await?;
        match claims.iter().any(|claim| self.is_foreign(claim)) {
            true => Err(foreign(id)),
            false => Ok(claims),
        }
    }

    fn check_scope(&self, id: &ArmId) -> Result<(), Error> {
        match self.covers(id) {
            true => Ok(()),
            false => Err(Error::denied(format!(
                "{id} is outside the scopes of the AzureIdentity {}; use an id inside them, or widen its spec.scopes",
                self.identity.name
            ))),
        }
    }

    /// Checks the ids that a body names, looking each claim up once.
    pub async fn reach_all(&self, ids: &[ArmId]) -> Result<(), Error> {
        ids.iter().try_for_each(|id| self.check_scope(id))?;
        let mut holders: Vec<_> = ids.iter().flat_map(ArmId::lineage).collect();
        holders.sort_unstable_by(|left, right| left.key().cmp(right.key()));
        holders.dedup();
        for some in holders.chunks(16) {
            let claims = self.azure.claims.on(some.iter().cloned()).await?;
            for claim in claims.iter().filter(|claim| self.is_foreign(claim)) {
                if let Some(id) = ids.iter().find(|id| claim.id == **id || claim.id.holds(id)) {
                    return Err(foreign(id));
                }
            }
        }
        Ok(())
    }

    /// Whoever changes a resource, or reads its keys, reaches everything in it.
    pub async fn refuse_shared(&self, id: &ArmId) -> Result<(), Error> {
        match self.azure.claims.below(id).await?.iter().any(|claim| self.is_foreign(claim)) {
            true => Err(Error::denied(format!(
                "{id} holds resources that another namespace has claimed, so it can only be read; set the \
                 reconcile-policy to skip, or use another"
            ))),
            false => Ok(()),
        }
    }
}

/// Does not say whose it is.
pub(super) fn foreign(id: &ArmId) -> Error {
    Error::denied(format!(
        "{id}, or what holds it, is claimed by another namespace; use a resource of your own"
    ))
}
