//! This replica's own Lease, and what it sees of the others'.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pintle_api::Error;
use pintle_cluster::{Client, Fence, Object, Patch, Resource, Target};
use serde_json::json;
use tokio::sync::watch;

const PREFIX: &str = "pintle-replica-";
const RENEW_EVERY: Duration = Duration::from_secs(3);
const RETRY_AFTER: Duration = Duration::from_millis(500);
/// A replica writes for this long after it sent its last successful renewal.
const WRITE_FOR: Duration = Duration::from_secs(10);
/// The others wait this long, by their own clocks. The difference is for requests that are under way.
const EXPIRE_AFTER: Duration = Duration::from_secs(15);
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);

pub fn leases() -> Arc<Resource> {
    Resource::new("coordination.k8s.io/v1", "Lease", "leases", true)
}

pub fn lease_of(namespace: &str, replica: &str) -> Result<Target, Error> {
    Target::new(leases(), Some(namespace), &format!("{PREFIX}{replica}"))
}

pub fn renew_time() -> String {
    format!("{:.6}", jiff::Timestamp::now())
}

/// An unbroken stretch in which this replica may write. A new one begins after every lapse.
#[derive(Clone)]
pub struct Term {
    pub number: u64,
    pub replica: String,
    pub fence: Fence,
}

/// Keeps a Lease, for ever. A deleted Lease is never made again: its replica takes a new name.
pub async fn hold(client: Client, namespace: String, terms: watch::Sender<Option<Term>>) {
    let (mut replica, mut uid, mut number) = (new_name(), None, 0);
    loop {
        let sent = Instant::now();
        let renewal =
            tokio::time::timeout(REQUEST_TIMEOUT, renew(&client, &namespace, &replica, uid.as_deref())).await;
        let current = terms.borrow().clone().filter(|term| term.replica == replica);
        match renewal.unwrap_or_else(|_| Err(Error::invalid("Timeout", "the API server did not answer"))) {
            Ok(Some(held)) => {
                uid = Some(held);
                current.iter().for_each(|term| term.fence.extend(deadline(sent)));
                if current.is_none_or(|term| term.fence.check().is_err()) {
                    number += 1;
                    tracing::info!(replica, "holding the lease");
                    terms.send_replace(Some(Term {
                        number,
                        replica: replica.clone(),
                        fence: Fence::until(deadline(sent)),
                    }));
                }
                tokio::time::sleep_until((sent + RENEW_EVERY).into()).await;
                continue;
            }
            Ok(None) => {
                tracing::warn!(replica, "lost the lease");
                current.iter().for_each(|term| term.fence.close());
                terms.send_replace(None);
                (replica, uid) = (new_name(), None);
            }
            Err(error) => tracing::warn!(replica, error = error.message, "cannot renew the lease"),
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

fn deadline(sent: Instant) -> Instant {
    // Lets a test show that it would notice a missing fence. A release build has no such switch.
    #[cfg(debug_assertions)]
    if std::env::var_os("PINTLE_TEST_OPEN_FENCE").is_some() {
        return sent + 1000 * WRITE_FOR;
    }
    sent + WRITE_FOR
}

/// Returns the Lease's UID, or `None` if it is no longer ours.
async fn renew(
    client: &Client,
    namespace: &str,
    replica: &str,
    uid: Option<&str>,
) -> Result<Option<String>, Error> {
    let target = lease_of(namespace, replica)?;
    let lease = json!({
        "apiVersion": target.resource.api_version,
        "kind": target.resource.kind,
        "metadata": {"name": target.name(), "uid": uid},
        "spec": {"holderIdentity": replica, "leaseDurationSeconds": EXPIRE_AFTER.as_secs(), "renewTime": renew_time()},
    });
    let answer = match uid {
        Some(_) => client.patch(&target, Patch::Merge, &lease).await,
        None => match client.create(&target, &lease).await {
            // An earlier try arrived and its answer did not. Left alone, that Lease would be given plugins.
            Err(error) if error.is_conflict() => client.patch(&target, Patch::Merge, &lease).await,
            created => created,
        },
    };
    match answer {
        Ok(lease) => Ok(Some(lease.meta().uid.to_owned())),
        Err(error) if error.is_conflict() || (error.is_not_found() && uid.is_some()) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// The pod's name and a random suffix.
fn new_name() -> String {
    let pod = std::env::var("HOSTNAME").ok().filter(|name| pintle_api::names::is_dns_label(name));
    format!("{}-{:08x}", pod.as_deref().unwrap_or("host"), fastrand::u32(..))
}

/// When each replica's Lease last changed. The times in a Lease are never compared with this clock.
#[derive(Default)]
pub struct Sightings(Option<HashMap<String, Sighting>>);

struct Sighting {
    /// The version that has stood still since `at`, and the only one that may be deleted for it.
    lease: Object,
    at: Instant,
    /// It was seen to change, and not only to exist.
    moving: bool,
}

impl Sightings {
    /// Takes in every Lease of the namespace.
    pub fn look(&mut self, leases: Vec<Object>) {
        let moving = self.0.is_some();
        let mut before = self.0.take().unwrap_or_default();
        let sight = |lease: Object| {
            let replica = lease.meta().name.strip_prefix(PREFIX)?.to_owned();
            let same = before.remove(&replica).filter(|sighting| sighting.lease == lease);
            Some((replica, same.unwrap_or(Sighting { lease, at: Instant::now(), moving })))
        };
        self.0 = Some(leases.into_iter().filter_map(sight).collect());
    }

    pub fn has(&self, replica: &str) -> bool {
        self.0.as_ref().is_some_and(|sightings| sightings.contains_key(replica))
    }

    /// The replicas that are fit to be given plugins.
    pub fn healthy(&self) -> Vec<String> {
        let all = self.0.iter().flatten();
        let healthy = all.filter(|(_, sighting)| sighting.moving && sighting.at.elapsed() < 2 * RENEW_EVERY);
        healthy.map(|(replica, _)| replica.clone()).collect()
    }

    pub fn expired(&self) -> Vec<(String, Object)> {
        let expired = self.0.iter().flatten().filter(|(_, sighting)| sighting.at.elapsed() > EXPIRE_AFTER);
        expired.map(|(replica, sighting)| (replica.clone(), sighting.lease.clone())).collect()
    }
}
