//! Reading and changing `AzureClaim` objects, and the key of their hashes.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, OnceLock};

use aws_lc_rs::digest::{SHA256, digest};
use k8s_openapi::api::core::v1::Secret;
use parking_lot::Mutex;
use pintle_api::azure::{ArmId, AzureClaim, AzureClaimSpec, Claimant, Purpose};
use pintle_api::{Error, ErrorKind, json, names};
use pintle_arm::HashKey;
use pintle_cluster::{Client, Collection, Object, Resource, Target, Topics, Written};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::mirror::{Mirror, Set};
use crate::run::Run;

const KEY_SECRET: &str = "pintle-claim-key";
/// Labels whose values are fingerprints, since names can be too long for one.
const BY_CLAIMANT: &str = "claim.pintle.dev/claimant";
const BY_GROUP: &str = "claim.pintle.dev/group";
const BY_IDENTITY: &str = "claim.pintle.dev/identity";

#[derive(Clone)]
pub(super) struct Claim {
    pub id: ArmId,
    pub spec: AzureClaimSpec,
    pub object: Object,
}

impl Claim {
    pub fn read(object: Object) -> Result<Self, Error> {
        let spec = object.parse::<AzureClaim>()?.spec;
        Ok(Self { id: ArmId::parse(&spec.id)?, spec, object })
    }

    pub fn reserves(&self) -> bool {
        self.spec.purpose == Purpose::Resource
    }

    pub fn describe(&self) -> String {
        format!("{} ({}, AzureClaim {})", self.id, self.spec.claimant, self.object.meta().name)
    }
}

pub(super) struct Claims {
    pub host: Client,
    host_namespace: String,
    key: OnceCell<HashKey>,
    mirror: OnceLock<Mirror>,
    /// By the key of an id: a claim at or below it went, or is changing hands.
    pub released: Topics<String>,
    /// The objects that may hold a claim which the mirror lacks, since its write has got no answer.
    pub unanswered: Mutex<HashSet<Claimant>>,
}

pub(super) fn resource() -> Arc<Resource> {
    Resource::new(names::API_VERSION, "AzureClaim", "azureclaims", false)
}

/// The claim on `id`, or with a `detail` a record about it. The name is what makes a claim exclusive.
pub(super) fn target(id: &ArmId, detail: &str) -> Result<Target, Error> {
    let name = id.key().rsplit('/').next().unwrap_or_default().chars().take(40);
    let name: String = name.map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '-' }).collect();
    let hash = hex::encode(&digest(&SHA256, format!("{}#{detail}", id.key()).as_bytes()).as_ref()[..16]);
    named(format!("{name}-{hash}").trim_start_matches('-'))
}

/// The record of something that an object does to `id`. `which` tells several apart.
pub(super) fn deed(id: &ArmId, purpose: Purpose, claimant: &Claimant, which: &str) -> Result<Target, Error> {
    target(id, &json!([purpose, claimant, which]).to_string())
}

pub(super) fn named(name: &str) -> Result<Target, Error> {
    Target::new(resource(), None, name)
}

/// Where the claims on any of `ids` would be.
pub(super) fn targets(ids: impl Iterator<Item = ArmId>) -> Result<Vec<Target>, Error> {
    ids.filter(|id| !id.is_collection() && !is_unclaimable(id)).map(|id| target(&id, "")).collect()
}

pub(super) fn labels(id: &ArmId, spec: &AzureClaimSpec) -> BTreeMap<&'static str, String> {
    let mut labels = BTreeMap::from([(BY_CLAIMANT, json::fingerprint(&json!(spec.claimant)))]);
    labels.extend(id.group().map(|group| (BY_GROUP, json::fingerprint(&group.key().into()))));
    if spec.purpose == Purpose::Resource {
        labels.insert(BY_IDENTITY, json::fingerprint(&json!(spec.identity)));
    }
    labels
}

impl Claims {
    pub fn new(host: Client, host_namespace: &str) -> Self {
        let (key, mirror, released, unanswered) = Default::default();
        Self { host, host_namespace: host_namespace.to_owned(), key, mirror, released, unanswered }
    }

    pub async fn mirror(&self) -> Result<&Mirror, Error> {
        let mirror = self.mirror.get_or_init(|| Mirror::start(self.host.clone(), self.released.clone()));
        mirror.store.synced().await?;
        Ok(mirror)
    }

    /// How many claims the mirror has in `set`, up to `limit`.
    pub fn count(&self, set: &Set<'_>, limit: usize) -> usize {
        self.mirror.get().map_or(0, |mirror| mirror.names(set, None, limit).len())
    }

    pub async fn get(&self, target: &Target) -> Result<Option<Claim>, Error> {
        let Some(object) = self.host.get(target).await? else { return Ok(None) };
        self.observe(&Written::Stored(object.clone()));
        Claim::read(object).map(Some)
    }

    /// The claims on any of `ids`, in their order.
    pub async fn on(&self, ids: impl Iterator<Item = ArmId>) -> Result<Vec<Claim>, Error> {
        let targets = targets(ids)?;
        let claims = futures::future::try_join_all(targets.iter().map(|target| self.get(target))).await?;
        Ok(claims.into_iter().flatten().collect())
    }

    /// The claims on resources in the group of `id`, or anywhere if it has none.
    pub async fn around(&self, id: &ArmId) -> Result<Vec<Claim>, Error> {
        let selector =
            id.group().map(|group| format!("{BY_GROUP}={}", json::fingerprint(&group.key().into())));
        let mut claims = self.list(&selector.unwrap_or_default()).await?;
        claims.retain(Claim::reserves);
        Ok(claims)
    }

    pub async fn using(&self, identity: &str) -> Result<Vec<Claim>, Error> {
        self.list(&format!("{BY_IDENTITY}={}", json::fingerprint(&identity.into()))).await
    }

    async fn list(&self, selector: &str) -> Result<Vec<Claim>, Error> {
        self.host
            .list(&Collection::new(resource(), None, selector))
            .await?
            .into_iter()
            .map(Claim::read)
            .collect()
    }

    pub fn observe(&self, written: &Written) {
        self.mirror.get().inspect(|mirror| mirror.store.observe(written));
    }

    /// Sets one field of a claim's spec, unless the claim has changed since it was read.
    pub async fn amend(&self, run: &Run, claim: &Claim, field: &str, value: Value) -> Result<(), Error> {
        let mut object: Value = claim.object.parse()?;
        object["spec"][field] = value;
        let (writer, target) = (self.host.fenced(&run.principal.fence), named(&claim.object.meta().name)?);
        self.observe(&Written::Stored(writer.replace(&target, &object).await?));
        Ok(())
    }

    /// Deletes a claim, unless it has changed since it was read.
    pub async fn release(&self, writer: &Client, claim: &Claim) -> Result<(), Error> {
        let target = named(&claim.object.meta().name)?;
        self.observe(&writer.delete(&target, &claim.object, true).await?);
        claim.id.lineage().for_each(|id| self.released.notify(&id.key().to_owned(), 0));
        Ok(())
    }

    pub async fn key(&self) -> Result<&HashKey, Error> {
        self.key.get_or_try_init(|| self.load_key()).await
    }

    async fn load_key(&self) -> Result<HashKey, Error> {
        let target = Target::new(Resource::secrets(), Some(&self.host_namespace), KEY_SECRET)?;
        let mut answer = self.host.get_whole(&target).await?;
        if answer.is_none() {
            let mut random = [0; 32];
            let failed = |_| Error::new(ErrorKind::Other, "NoRandomness", "the system gave no random bytes");
            aws_lc_rs::rand::fill(&mut random).map_err(failed)?;
            let secret = json!({
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": KEY_SECRET},
                "immutable": true,
                "stringData": {"key": hex::encode(random)},
            });
            match self.host.create(&target, &secret).await {
                // On a conflict another replica was first, and its key is the one.
                Err(error) if !error.is_conflict() => return Err(error.into()),
                _ => answer = self.host.get_whole(&target).await?,
            }
        }
        let secret = answer.and_then(|answer| serde_json::from_slice::<Secret>(&answer).ok());
        let key = secret.and_then(|secret| secret.data?.remove("key")).filter(|key| key.0.len() >= 16);
        let unusable = || {
            Error::invalid("InvalidClaimKey", format!("{target} holds no key; delete it to get a new one"))
        };
        Ok(HashKey::new(&key.ok_or_else(unusable)?.0))
    }
}

/// A subscription or a provider, which no object manages.
pub(super) fn is_unclaimable(id: &ArmId) -> bool {
    id.is_provider() || id.resource_type().eq_ignore_ascii_case("Microsoft.Resources/subscriptions")
}
