//! Keeps a run inside its identity's scopes, and away from what other namespaces have claimed.
//!
//! A claim covers everything below its id. No claim is ever made above or below one of another namespace, so a
//! namespace that holds a claim holds the whole tree. Cluster-scoped objects count as one more namespace.

use std::time::Duration;

use parking_lot::Mutex;
use pintle_api::azure::{ArmId, Claimant};
use pintle_api::{Error, ErrorKind};
use pintle_cluster::{Target, Waker};

use super::Azure;
use super::claims::{self, Claim};
use super::identities::Identity;
use super::request::Address;
use super::search::AsOf;
use crate::run::Run;

/// Whom a call is made for.
pub(super) struct Tenant<'a> {
    pub azure: &'a Azure,
    pub claimant: Claimant,
    pub identity: Identity,
    pub waker: Waker,
    /// The ids that the call's writes take turns at, besides its own.
    pub locks: Vec<ArmId>,
    /// The resync period, if the call is part of a drift pass.
    pub routine: Option<Duration>,
    /// The claims that were looked up in the mirror, each with the version that was there.
    assumed: Mutex<Vec<(Target, Option<u64>)>>,
}

pub(super) fn claimant(run: &Run) -> Claimant {
    let kind = &run.kind().info;
    Claimant {
        group: kind.group().to_owned(),
        kind: kind.kind.clone(),
        namespace: run.home().map(str::to_owned),
        name: run.subject.target.name().to_owned(),
        plugin: (!kind.defined).then(|| run.principal.name.clone()),
    }
}

impl<'a> Tenant<'a> {
    pub fn new(azure: &'a Azure, run: &Run, identity: Identity, to: &Address) -> Self {
        Self {
            azure,
            claimant: claimant(run),
            identity,
            waker: run.subject.waker.clone(),
            locks: to.extras.locks.clone(),
            routine: run.subject.routine,
            assumed: Mutex::default(),
        }
    }

    /// Those of `targets` that exist. In a drift pass the answer may be out of date, until [`Self::verify`].
    pub async fn claims(&self, targets: Vec<Target>) -> Result<Vec<Claim>, Error> {
        let claims = &self.azure.claims;
        if self.routine.is_none() {
            let live = futures::future::try_join_all(targets.iter().map(|target| claims.get(target))).await?;
            return Ok(live.into_iter().flatten().collect());
        }
        let store = &claims.mirror().await?.store;
        let look_up = |target: Target| {
            let object = store.get(target.name());
            self.assumed.lock().push((target, object.as_ref().map(|object| object.version)));
            object.map(Claim::read)
        };
        targets.into_iter().filter_map(look_up).collect()
    }

    /// Fails unless the API server agrees with all that the call took from the mirror. Call it before any write.
    pub async fn verify(&self) -> Result<(), Error> {
        let assumed = self.assumed.lock().clone();
        for (target, version) in &assumed {
            if self.azure.claims.get(target).await?.map(|claim| claim.object.version) != *version {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    "ClaimChanged",
                    "a claim changed during the run",
                ));
            }
        }
        self.assumed.lock().clear();
        Ok(())
    }

    pub fn covers(&self, id: &ArmId) -> bool {
        self.identity.spec.covers(self.claimant.namespace.as_deref(), id)
    }

    pub fn is_foreign(&self, claim: &Claim) -> bool {
        claim.spec.claimant.namespace != self.claimant.namespace
    }

    /// Checks that the tenant may touch `id`, and returns the claims on it and above it, nearest first.
    pub async fn reach(&self, id: &ArmId) -> Result<Vec<Claim>, Error> {
        self.check_scope(id)?;
        let mut claims = self.claims(claims::targets(id.lineage())?).await?;
        // Outside the namespace's own trees, another may have made a claim that the mirror has yet to show.
        if self.routine.is_some() && claims.is_empty() {
            claims = self.azure.claims.on(id.lineage()).await?;
        }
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
            let claims = self.claims(claims::targets(some.iter().cloned())?).await?;
            for claim in claims.iter().filter(|claim| self.is_foreign(claim)) {
                if let Some(id) = ids.iter().find(|id| claim.id == **id || claim.id.holds(id)) {
                    return Err(foreign(id));
                }
            }
        }
        Ok(())
    }

    /// Whoever changes a resource, or reads its keys, reaches everything in it.
    pub async fn refuse_shared(&self, id: &ArmId, as_of: AsOf) -> Result<(), Error> {
        match self.azure.claims.below(id, as_of, Some(&self.claimant), 1).await?.is_empty() {
            true => Ok(()),
            false => Err(Error::denied(format!(
                "{id} holds resources that another namespace has claimed, so it can only be read; set the \
                 reconcile-policy to skip, or use another"
            ))),
        }
    }
}

/// Does not say whose it is.
pub(super) fn foreign(id: &ArmId) -> Error {
    Error::denied(format!(
        "{id}, or what holds it, is claimed by another namespace; use a resource of your own"
    ))
}
