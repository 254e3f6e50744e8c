//! Finding claims without their names.
//!
//! To answer a list, the API server reads every claim, whatever the selector. So the mirror answers wherever it can
//! be known to have all that matters.

use std::time::Duration;

use pintle_api::Error;
use pintle_api::azure::{ArmId, Claimant, SecretPrint};
use pintle_cluster::{Collection, Written};

use super::claims::{self, Claim, Claims};
use super::mirror::{Mirror, Set};
use super::tenancy::claimant;
use crate::run::Run;

/// A watch that is later than this is not waited for, and the API server is asked.
const WATCH_PATIENCE: Duration = Duration::from_secs(1);

/// Which claims an answer is sure to have.
#[derive(Clone, Copy)]
pub(super) enum AsOf {
    /// Those that this replica wrote. It is enough to refuse early, and not to permit a write.
    Lately,
    /// All that were written before the claim that got this version.
    Write(u64),
    Now,
}

impl Claims {
    async fn mirror_as_of(&self, as_of: AsOf) -> Result<Option<&Mirror>, Error> {
        match as_of {
            AsOf::Lately => {}
            AsOf::Now | AsOf::Write(0) => return Ok(None),
            AsOf::Write(version) => {
                let reached = self.mirror().await?.store.until_watched(version);
                if tokio::time::timeout(WATCH_PATIENCE, reached).await.is_err() {
                    return Ok(None);
                }
            }
        }
        self.mirror().await.map(Some)
    }

    /// Up to `limit` claims on resources below `id`. With `foreign_to`, only those of other namespaces.
    pub async fn below(
        &self,
        id: &ArmId,
        as_of: AsOf,
        foreign_to: Option<&Claimant>,
        limit: usize,
    ) -> Result<Vec<Claim>, Error> {
        let fits = |claim: &Claim| {
            id.holds(&claim.id) && foreign_to.is_none_or(|own| own.namespace != claim.spec.claimant.namespace)
        };
        Ok(match self.mirror_as_of(as_of).await? {
            Some(mirror) => {
                mirror.claims(&Set::Below(id.key()), foreign_to).filter(fits).take(limit).collect()
            }
            None => self.around(id).await?.into_iter().filter(fits).take(limit).collect(),
        })
    }

    /// The records of the updates of `id`, as of lately.
    pub async fn updates_of(&self, id: &ArmId) -> Result<Vec<Claim>, Error> {
        Ok(self
            .mirror()
            .await?
            .claims(&Set::Updates(id.key()), None)
            .filter(|claim| claim.id == *id)
            .collect())
    }

    /// Those of the run's object, as the API server has them.
    ///
    /// Only the object's own runs make them. So once the mirror has caught up with the replica that ran the plugin
    /// before, it can lack only a claim whose write got no answer.
    pub async fn held_by(&self, run: &Run) -> Result<Vec<Claim>, Error> {
        let (claimant, mirror) = (claimant(run), self.mirror().await?);
        run.principal.has_read_claims.get_or_try_init(|| self.catch_up()).await?;
        if self.unanswered.lock().contains(&claimant) {
            self.catch_up().await?;
            self.unanswered.lock().remove(&claimant);
        }
        let mut claims = Vec::new();
        for name in mirror.names(&Set::HeldBy(&claimant), None, usize::MAX) {
            claims.extend(self.get(&claims::named(&name)?).await?);
        }
        claims.retain(|claim| claim.spec.claimant == claimant);
        Ok(claims)
    }

    async fn catch_up(&self) -> Result<(), Error> {
        let observe = |object| {
            self.observe(&Written::Stored(object));
            Ok(())
        };
        self.host.list_each(&Collection::new(claims::resource(), None, ""), observe).await?;
        Ok(())
    }

    /// The same, to be told to its plugin. They are checked only where an edit or a deletion may make the plugin
    /// act on the answer.
    pub async fn held_for(&self, run: &Run) -> Result<Vec<Claim>, Error> {
        let (claimant, meta) = (claimant(run), run.subject.object.meta());
        if meta.is_deleting() || (meta.generation != 1 && run.subject.routine.is_none()) {
            return self.held_by(run).await;
        }
        let claims = self.mirror().await?.claims(&Set::HeldBy(&claimant), None);
        Ok(claims.filter(|claim| claim.spec.claimant == claimant).collect())
    }

    /// Recognises the secrets that an answer about `id` may repeat, besides those in the claims on it and above it.
    pub async fn secrets_sent_near(&self, id: &ArmId) -> Result<Vec<SecretPrint>, Error> {
        let (mirror, lineage) = (self.mirror().await?, Vec::from_iter(id.lineage()));
        let anchor = lineage.iter().find(|id| !id.is_collection()).unwrap_or(id);
        let sets = lineage.iter().map(|id| Set::SecretsAt(id.key())).chain([Set::SecretsBelow(anchor.key())]);
        let near = sets.flat_map(|set| mirror.claims(&set, None));
        Ok(near.flat_map(|claim| claim.spec.record.secrets).collect())
    }
}
