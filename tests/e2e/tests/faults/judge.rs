//! Finds the writes that left a replica without the right, from the proxies' logs alone.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use pintle_api::names;
use pintle_e2e::proxy::{Exchange, Proxy};

use crate::support::{assignments, is_renewal};

/// After this long, another replica may take over.
const LEASE: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Verdict {
    pub judged: usize,
    /// The longest time from a replica's last successful renewal to one of its writes.
    pub oldest_lease: Duration,
    pub violations: Vec<String>,
}

/// A write needs a Lease that is neither expired nor deleted. One made as a plugin also needs that plugin.
pub fn judge<'a>(proxies: impl IntoIterator<Item = &'a Proxy>) -> Verdict {
    let mut writes: Vec<_> = proxies.into_iter().flat_map(|proxy| proxy.log(Exchange::is_write)).collect();
    writes.sort_by_key(|write| write.at);
    // By the label of the proxy: the name on the Lease, and its last renewal unless it was deleted.
    let mut leases: HashMap<&str, (String, Option<Instant>)> = HashMap::new();
    let mut holders = BTreeMap::new();
    let mut verdict = Verdict::default();
    for write in &writes {
        if is_renewal(write) {
            if write.succeeded() {
                let name = write.json()["spec"]["holderIdentity"].as_str().unwrap().to_owned();
                leases.insert(&write.replica, (name, Some(write.at)));
            }
            continue;
        }
        let deletes =
            |name: &str| write.method == "DELETE" && write.is_about(&format!("pintle-replica-{name}"));
        let (name, renewed) = leases.get(&*write.replica).cloned().unwrap_or_default();
        if !deletes(&name) {
            let age = renewed.map(|renewed| write.at - renewed);
            let problem = match (age, &write.plugin) {
                (None, _) => Some("without a Lease".to_owned()),
                (Some(age), _) if age > LEASE => Some(format!("{age:.1?} after its last renewal")),
                (_, Some(plugin)) if holders.get(plugin) != Some(&name) => Some(format!("without {plugin}")),
                _ => None,
            };
            let (replica, method, path) = (&write.replica, &write.method, &write.path);
            verdict
                .violations
                .extend(problem.map(|problem| format!("{replica} sent {method} {path} {problem}")));
            verdict.oldest_lease = verdict.oldest_lease.max(age.unwrap_or_default());
            verdict.judged += 1;
        }
        if write.is_about("leases") && write.succeeded() {
            leases.values_mut().filter(|(name, _)| deletes(name)).for_each(|(_, renewed)| *renewed = None);
            if write.json()["metadata"]["name"] == names::ASSIGNMENTS_LEASE {
                holders = assignments(&write.json());
            }
        }
    }
    verdict
}

#[track_caller]
pub fn assert_fenced<'a>(proxies: impl IntoIterator<Item = &'a Proxy>) {
    let Verdict { judged, violations, .. } = judge(proxies);
    assert!(judged > 0 && violations.is_empty(), "of {judged} writes: {violations:#?}");
}
