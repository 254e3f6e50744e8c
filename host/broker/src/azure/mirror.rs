//! A watched copy of all claims. It may be behind, so nothing is ever written on its word alone.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use pintle_api::azure::Claimant;
use pintle_cluster::{Change, Client, Collection, Object, Store, Topics};

use super::claims::{self, Claim};

/// A set of claims that can be found without a name.
#[derive(Hash)]
pub(super) enum Set<'a> {
    HeldBy(&'a Claimant),
    /// The claims on the members of the collection with this key.
    In(&'a str),
    /// The records of updates and actions that sent a secret.
    SentSecrets,
}

/// From the hash of a set and the name of a claim to the version that put it there.
type Index = BTreeMap<(u64, Arc<str>), u64>;

pub(super) struct Mirror {
    pub store: Store,
    index: Arc<Mutex<Index>>,
}

impl Set<'_> {
    pub fn id(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.hash(&mut hasher);
        hasher.finish()
    }
}

fn sets(claim: &Claim) -> impl Iterator<Item = u64> {
    let other = match claim.reserves() {
        true => claim.id.key().rsplit_once('/').map(|(collection, _)| Set::In(collection)),
        false => (!claim.spec.record.secrets.is_empty()).then_some(Set::SentSecrets),
    };
    [Set::HeldBy(&claim.spec.claimant)].into_iter().chain(other).map(|set| set.id())
}

impl Mirror {
    /// `released` hears of each claim that goes, is offered to another object or passes to one.
    pub fn start(host: Client, released: Topics<String>) -> Self {
        let index = Arc::<Mutex<Index>>::default();
        let shared = index.clone();
        let store =
            Store::start(host, Collection::new(claims::resource(), None, ""), move |change: &Change| {
                let [old, new] =
                    [&change.old, &change.new].map(|it| it.clone().and_then(|it| Claim::read(it).ok()));
                update(&mut shared.lock(), &change.key, old.as_ref(), new.as_ref());
                let holders = |claim: &Claim| (claim.spec.claimant.clone(), claim.spec.heirs.clone());
                if let Some(old) = old.filter(|old| Some(holders(old)) != new.as_ref().map(holders)) {
                    old.id.lineage().for_each(|id| released.notify(&id.key().to_owned(), 0));
                }
            });
        Self { store, index }
    }

    /// The names of up to `limit` claims in `set`.
    pub fn names(&self, set: &Set<'_>, limit: usize) -> Vec<Arc<str>> {
        let (index, id) = (self.index.lock(), set.id());
        let names = index.range((id, "".into())..).take_while(|((other, _), _)| *other == id);
        names.take(limit).map(|((_, name), _)| name.clone()).collect()
    }

    pub fn objects(&self, set: &Set<'_>) -> Vec<Object> {
        self.names(set, usize::MAX).iter().filter_map(|name| self.store.get(name)).collect()
    }
}

/// Changes from the watch and from our own writes may arrive in either order.
fn update(index: &mut Index, name: &Arc<str>, old: Option<&Claim>, new: Option<&Claim>) {
    for (set, version) in new.iter().flat_map(|new| sets(new).map(|set| (set, new.object.version))) {
        let entry = index.entry((set, name.clone())).or_default();
        *entry = version.max(*entry);
    }
    for (set, version) in old.iter().flat_map(|old| sets(old).map(|set| (set, old.object.version))) {
        let (key, stays) = ((set, name.clone()), new.is_some_and(|new| sets(new).any(|other| other == set)));
        if !stays && index.get(&key).is_some_and(|entry| *entry <= version) {
            index.remove(&key);
        }
    }
}
