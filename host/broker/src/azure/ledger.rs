//! One claim, as the record of a [`pintle_arm::Job`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use async_trait::async_trait;
use jiff::{SignedDuration, Timestamp};
use pintle_api::azure::{ArmId, AzureClaimSpec, Progress, Purpose, Record, Verb};
use pintle_api::{Error, ErrorKind, names};
use pintle_arm::{Ledger as _, Listed};
use pintle_cluster::{Client, Fence, Target, Written};
use serde_json::json;

use super::claims::{self, Claim};
use super::identities::{IN_USE, being_deleted};
use super::mirror::Set;
use super::search::AsOf;
use super::tenancy::Tenant;
use super::{lists, turns};
use crate::Principal;
use crate::run::Run;

/// An operation that runs for longer may never end, and no longer holds up others.
const LONGEST_TURN: SignedDuration = SignedDuration::from_hours(1);
const NAMED_BELOW: usize = 9;

pub(super) struct Ledger<'a> {
    tenant: &'a Tenant<'a>,
    id: &'a ArmId,
    purpose: Purpose,
    target: Target,
    stored: Option<Claim>,
    /// The host's account, behind the plugin's fence.
    writer: Client,
    fence: Fence,
    sent_write: AtomicBool,
    /// An operation was under way when the call began.
    touched: bool,
    /// Since the call's last write to the claim, if there was one.
    as_of: AsOf,
    /// A write to Azure reaches all that is in this, so no other namespace may have a claim there.
    exposed: Option<ArmId>,
}

impl<'a> Ledger<'a> {
    /// The claim on `id`. `stored` must be the tenant's own, or offered to it.
    pub fn of_resource(
        principal: &Principal,
        tenant: &'a Tenant<'a>,
        id: &'a ArmId,
        stored: Option<Claim>,
    ) -> Result<Self, Error> {
        Ok(Self {
            tenant,
            id,
            purpose: Purpose::Resource,
            target: claims::target(id, "")?,
            touched: stored.as_ref().is_some_and(|claim| claim.spec.record.operation.is_some()),
            stored,
            as_of: AsOf::Lately,
            exposed: None,
            writer: principal.broker.host.fenced(&principal.fence),
            fence: principal.fence.clone(),
            sent_write: AtomicBool::new(false),
        })
    }

    /// The record of something that the tenant's object does to `id`. `which` tells several apart.
    pub async fn of_deed(
        principal: &Principal,
        tenant: &'a Tenant<'a>,
        id: &'a ArmId,
        purpose: Purpose,
        which: &str,
    ) -> Result<Self, Error> {
        let target = claims::deed(id, purpose, &tenant.claimant, which)?;
        let stored = tenant.claims(vec![target.clone()]).await?.pop();
        Ok(Self { purpose, target, ..Self::of_resource(principal, tenant, id, stored)? })
    }

    /// Refuses now, and again before each write, if another namespace has a claim in `exposed`.
    pub async fn guard(&mut self, exposed: Option<ArmId>) -> Result<(), Error> {
        self.exposed = exposed;
        self.refuse_exposed().await
    }

    async fn refuse_exposed(&self) -> Result<(), Error> {
        match &self.exposed {
            Some(id) => self.tenant.refuse_shared(id, self.as_of).await,
            None => Ok(()),
        }
    }

    /// Whether a request that changes something has left for Azure.
    pub fn sent_write(&self) -> bool {
        self.sent_write.load(Ordering::Relaxed)
    }

    fn parents(&self) -> Vec<ArmId> {
        std::iter::once(self.id).chain(&self.tenant.locks).map(turns::parent).collect()
    }

    fn writer_name(&self) -> String {
        json!([self.target.name(), self.tenant.claimant]).to_string()
    }

    fn take_turn(&self, span: std::time::Duration) -> Result<(), Error> {
        self.tenant.azure.turns.take(
            &self.parents(),
            &self.writer_name(),
            &self.tenant.waker,
            span,
            Instant::now(),
        )
    }

    fn listable_collection(&self) -> Option<ArmId> {
        lists::collection(self.id).filter(|it| self.purpose == Purpose::Resource && self.tenant.covers(it))
    }

    /// The collection whose list can serve the resource and enough others.
    fn shared_collection(&self) -> Option<ArmId> {
        let collection = self.listable_collection()?;
        let claims = self.tenant.azure.claims.count(&Set::In(collection.key()), lists::FEWEST_CLAIMS);
        (claims == lists::FEWEST_CLAIMS).then_some(collection)
    }

    /// Call when the job has ended. Keeps its turn while its operation runs, and places its next drift check.
    pub fn conclude(&self, run: &mut Run, error: Option<&Error>) {
        let azure = self.tenant.azure;
        let operation = self.stored.as_ref().and_then(|claim| claim.spec.record.operation.as_ref());
        let is_running = operation.is_some_and(|operation| {
            operation.progress == Progress::Accepted
                && Timestamp::now().duration_since(operation.started) < LONGEST_TURN
        });
        match error
            .filter(|error| is_running && matches!(error.kind, ErrorKind::Pending | ErrorKind::Unavailable))
        {
            // After a restart another may have been quicker, and then Azure decides between them.
            Some(wait) => drop(self.take_turn(wait.retry_after.unwrap_or_default() + turns::GRACE)),
            None => {
                let done = error.is_none_or(|error| error.reason != turns::WAITING);
                azure.turns.end(&self.parents(), &self.writer_name(), done, Instant::now());
            }
        }
        if self.touched || self.sent_write() {
            azure.lists.outdate(self.id);
        }
        // By the collection even before it has enough claims, so that its first members are in step with the rest.
        let collection = self.listable_collection().filter(|collection| !azure.lists.is_useless(collection));
        run.effects.phase.get_or_insert(Set::In(collection.as_ref().unwrap_or(self.id).key()).id());
    }

    /// Makes an existing claim name, and hold, the identity that its object now uses, and withdraws any offer.
    pub async fn follow_identity(&mut self) -> Result<(), Error> {
        let Some(claim) = &self.stored else { return Ok(()) };
        let identity = &self.tenant.identity;
        let (moved, meta) = (claim.spec.identity != identity.name, identity.object.meta());
        if moved && meta.is_deleting() {
            return Err(being_deleted(&identity.name));
        }
        if self.is_inherited() {
            return Ok(());
        }
        if moved || !claim.spec.heirs.is_empty() {
            self.store(claim.spec.record.clone()).await?;
        }
        if moved || !meta.has_finalizer(IN_USE) {
            self.tenant.azure.identities.hold(&identity.name).await?;
        }
        Ok(())
    }

    async fn store(&mut self, record: Record) -> Result<(), Error> {
        self.tenant.verify().await?;
        let spec = AzureClaimSpec {
            id: self.id.to_string(),
            claimant: self.tenant.claimant.clone(),
            identity: self.tenant.identity.name.clone(),
            purpose: self.purpose,
            heirs: Vec::new(),
            record,
        };
        let mut object = match &self.stored {
            Some(claim) => claim.object.parse()?,
            None => {
                json!({"apiVersion": names::API_VERSION, "kind": "AzureClaim", "metadata": {"name": self.target.name()}})
            }
        };
        for (label, value) in claims::labels(self.id, &spec) {
            object["metadata"]["labels"][label] = value.into();
        }
        object["spec"] = json!(spec);
        let claims = &self.tenant.azure.claims;
        let is_new = self.stored.is_none() || self.is_inherited();
        let is_only_doubt = is_new && claims.unanswered.lock().insert(spec.claimant.clone());
        let object = match self.stored {
            Some(_) => self.writer.replace(&self.target, &object).await?,
            None => self.writer.create(&self.target, &object).await?,
        };
        claims.observe(&Written::Stored(object.clone()));
        if is_only_doubt {
            claims.unanswered.lock().remove(&spec.claimant);
        }
        self.as_of = AsOf::Write(object.version);
        self.stored = Some(Claim { id: self.id.clone(), spec, object });
        Ok(())
    }

    /// Stores the record, and does what a new claim or a new holder needs.
    async fn keep(&mut self, record: Record) -> Result<(), Error> {
        if self.is_inherited() {
            self.store(record).await?;
            return self.tenant.azure.identities.hold(&self.tenant.identity.name).await;
        }
        if self.stored.is_some() || self.purpose != Purpose::Resource {
            return self.store(record).await;
        }
        let identity = &self.tenant.identity;
        if identity.object.meta().is_deleting() {
            return Err(being_deleted(&identity.name));
        }
        let may_hold_others = record.confirmed || self.id.is_group();
        if may_hold_others {
            self.tenant.refuse_shared(self.id, self.as_of).await?;
        }
        self.store(record).await?;
        let verdict = self.confirm(may_hold_others).await;
        if verdict.is_err() {
            self.release().await?;
        }
        verdict
    }

    /// Looks again once the claim exists, so that of two claims that exclude each other, one sees the other.
    async fn confirm(&self, may_hold_others: bool) -> Result<(), Error> {
        if let Some(parent) = self.id.parent() {
            let above = self.tenant.azure.claims.on(parent.lineage()).await?;
            if above.iter().any(|claim| self.tenant.is_foreign(claim)) {
                return Err(super::tenancy::foreign(self.id));
            }
            refuse_if_going(&above)?;
        }
        if may_hold_others {
            self.tenant.refuse_shared(self.id, self.as_of).await?;
        }
        self.tenant.azure.identities.hold(&self.tenant.identity.name).await
    }
}

fn refuse_if_going(above: &[Claim]) -> Result<(), Error> {
    let is_going =
        |claim: &&Claim| claim.spec.record.operation.as_ref().is_some_and(|it| it.verb == Verb::Delete);
    above.iter().find(is_going).map_or(Ok(()), |claim| {
        Err(Error::new(ErrorKind::Conflict, "ParentDeleting", format!("{} is being deleted", claim.id)))
    })
}

#[async_trait]
impl pintle_arm::Ledger for Ledger<'_> {
    fn record(&self) -> Option<&Record> {
        self.stored.as_ref().map(|claim| &claim.spec.record)
    }

    async fn save(&mut self, record: Record) -> Result<(), Error> {
        let is_starting = record.operation.as_ref().is_some_and(|it| it.progress == Progress::Unknown);
        if is_starting {
            self.take_turn(turns::GRACE)?;
            self.tenant.azure.lists.outdate(self.id);
        }
        let before = self.record().cloned();
        self.keep(record).await?;
        let verdict = if is_starting { self.refuse_exposed().await } else { Ok(()) };
        match before {
            _ if verdict.is_ok() => {}
            Some(before) => self.store(before).await?,
            None => self.release().await?,
        }
        verdict
    }

    async fn release(&mut self) -> Result<(), Error> {
        match self.stored.take() {
            Some(claim) => self.tenant.azure.claims.release(&self.writer, &claim).await,
            None => Ok(()),
        }
    }

    async fn listed(
        &self,
        client: &pintle_arm::Client,
        api_version: &str,
    ) -> Result<Option<Box<dyn Listed>>, Error> {
        let Tenant { azure, identity, routine, .. } = self.tenant;
        match routine.zip(routine.and_then(|_| self.shared_collection())) {
            Some((resync, collection)) => {
                azure.lists.member(identity, client, &collection, self.id, api_version, resync).await
            }
            None => Ok(None),
        }
    }

    fn is_inherited(&self) -> bool {
        self.stored.as_ref().is_some_and(|claim| claim.spec.claimant != self.tenant.claimant)
    }

    fn may_write(&self) -> Result<(), Error> {
        self.fence.check()?;
        self.sent_write.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn claims_below(&self) -> Result<Vec<String>, Error> {
        let describe = |claim: &Claim| match self.tenant.is_foreign(claim) {
            true => "a resource of another namespace".to_owned(),
            false => claim.describe(),
        };
        let below = self.tenant.azure.claims.below(self.id, self.as_of, None, NAMED_BELOW + 1).await?;
        let others = (below.len() > NAMED_BELOW).then(|| "others".to_owned());
        Ok(below.iter().take(NAMED_BELOW).map(describe).chain(others).collect())
    }

    async fn is_claimed(&self, child: &ArmId) -> Result<bool, Error> {
        Ok(self.tenant.azure.claims.get(&claims::target(child, "")?).await?.is_some())
    }
}
