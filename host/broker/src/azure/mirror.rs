//! A watched copy of all claims. It may be behind; `search` says when it can be relied on.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use pintle_api::azure::{ArmId, Claimant, Purpose};
use pintle_cluster::{Change, Client, Collection, Store, Topics};

use super::claims::{self, Claim};

/// A set of claims that can be found without a name.
#[derive(Hash)]
pub(super) enum Set<'a> {
    HeldBy(&'a Claimant),
    /// The claims on the members of the collection with this key.
    In(&'a str),
    /// The claims on resources below the id with this key.
    Below(&'a str),
    /// The records of the updates of an id.
    Updates(&'a str),
    /// The records of the updates and actions that sent a secret to an id.
    SecretsAt(&'a str),
    /// Those that sent one below an id. For a resource also the claims on its children, which it may embed.
    SecretsBelow(&'a str),
}

#[derive(Clone, Copy, Default)]
struct Member {
    /// Of the claim when it was put into the set.
    version: u64,
    /// The hash of its claimant's namespace.
    home: u64,
}

/// By the hash of a set and the name of a claim.
type Index = BTreeMap<(u64, Arc<str>), Member>;

pub(super) struct Mirror {
    pub store: Store,
    index: Arc<Mutex<Index>>,
}

fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Set<'_> {
    pub fn id(&self) -> u64 {
        hash(self)
    }
}

fn sets(claim: &Claim) -> Vec<u64> {
    let (key, holders): (_, Vec<_>) = (claim.id.key(), claim.id.lineage().skip(1).collect());
    let mut sets = vec![Set::HeldBy(&claim.spec.claimant)];
    match claim.spec.purpose {
        Purpose::Resource => {
            sets.extend(key.rsplit_once('/').map(|(collection, _)| Set::In(collection)));
            sets.extend(holders.iter().map(|holder| Set::Below(holder.key())));
        }
        Purpose::Update => sets.push(Set::Updates(key)),
        Purpose::Action => {}
    }
    if !claim.spec.record.secrets.is_empty() {
        let may_show = |holder: &&ArmId| !claim.reserves() || holder.group().is_some_and(|it| it != **holder);
        sets.extend(holders.iter().filter(may_show).map(|holder| Set::SecretsBelow(holder.key())));
        sets.extend((!claim.reserves()).then_some(Set::SecretsAt(key)));
    }
    sets.iter().map(Set::id).collect()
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

    /// The names of up to `limit` claims in `set`. With `foreign_to`, only those of other namespaces.
    pub fn names(&self, set: &Set<'_>, foreign_to: Option<&Claimant>, limit: usize) -> Vec<Arc<str>> {
        let (index, id, own) = (self.index.lock(), set.id(), foreign_to.map(|own| hash(&own.namespace)));
        let members = index.range((id, "".into())..).take_while(|((other, _), _)| *other == id);
        let wanted = members.filter(|(_, member)| Some(member.home) != own);
        wanted.take(limit).map(|((_, name), _)| name.clone()).collect()
    }

    /// Each is parsed only when it is reached.
    pub fn claims<'a>(
        &'a self,
        set: &Set<'_>,
        foreign_to: Option<&Claimant>,
    ) -> impl Iterator<Item = Claim> + use<'a> {
        let names = self.names(set, foreign_to, usize::MAX).into_iter();
        names.filter_map(|name| Claim::read(self.store.get(&name)?).ok())
    }
}

/// Changes from the watch and from our own writes may arrive in either order.
fn update(index: &mut Index, name: &Arc<str>, old: Option<&Claim>, new: Option<&Claim>) {
    let now_in = new.map(sets).unwrap_or_default();
    if let Some(new) = new {
        let latest = Member { version: new.object.version, home: hash(&new.spec.claimant.namespace) };
        for set in &now_in {
            let member = index.entry((*set, name.clone())).or_default();
            if member.version <= latest.version {
                *member = latest;
            }
        }
    }
    let Some(old) = old else { return };
    for set in sets(old).into_iter().filter(|set| !now_in.contains(set)) {
        let key = (set, name.clone());
        if index.get(&key).is_some_and(|member| member.version <= old.object.version) {
            index.remove(&key);
        }
    }
}
