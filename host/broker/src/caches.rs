//! The caches of one plugin. Each starts at its first use, under the plugin's own account.

use std::sync::{Arc, Weak};

use futures::FutureExt;
use parking_lot::RwLock;
use pintle_api::Policy;
use pintle_api::manifest::KindInfo;
use pintle_api::names::{self, Owner};
use pintle_api::policy::Reach;
use pintle_cluster::{
    Change, Client, Collection, Object, ObjectKey, Resource, Store, Tap, Wake, Written, key_of,
};

pub(crate) struct Caches {
    client: Client,
    owners: Arc<Owners>,
    primaries: RwLock<Vec<Arc<Store>>>,
    children: RwLock<Vec<Arc<Store>>>,
    taps: RwLock<Vec<Weak<Tap>>>,
}

/// Finds the owner of a child from its annotation, so that a child costs no record of its own.
struct Owners {
    plugin: String,
    /// The group and name of each kind.
    kinds: Vec<(String, String)>,
    queue: Weak<dyn Wake>,
}

impl Owners {
    fn of(&self, child: &Object) -> Option<ObjectKey> {
        let meta = child.meta();
        let owner =
            Owner::parse(meta.annotation(names::OWNER)?).filter(|owner| owner.plugin == self.plugin)?;
        let kind = self.kinds.iter().position(|(group, kind)| group == owner.group && kind == owner.kind)?;
        let namespace = Some(owner.namespace).filter(|namespace| !namespace.is_empty());
        Some(ObjectKey { kind, key: key_of(namespace, owner.name).into() })
    }

    fn wake(&self, change: &Change) {
        let Some(queue) = self.queue.upgrade().filter(|_| !change.initial) else { return };
        let [old, new] = [&change.old, &change.new].map(|child| self.of(child.as_ref()?));
        let version = change.new.as_ref().map_or(0, |child| child.version);
        for owner in old.iter().filter(|old| Some(*old) != new.as_ref()).chain(&new) {
            queue.wake(owner, version);
        }
    }
}

impl Caches {
    pub fn new(client: Client, plugin: &str, kinds: &[KindInfo], queue: Weak<dyn Wake>) -> Self {
        let kinds = kinds.iter().map(|kind| (kind.group().to_owned(), kind.kind.clone())).collect();
        let owners = Arc::new(Owners { plugin: plugin.to_owned(), kinds, queue });
        Self {
            client,
            owners,
            primaries: RwLock::default(),
            children: RwLock::default(),
            taps: RwLock::default(),
        }
    }

    pub fn owner_of(&self, child: &Object) -> Option<ObjectKey> {
        self.owners.of(child)
    }

    pub fn add_primary(&self, store: Arc<Store>) {
        self.primaries.write().push(store);
    }

    /// The store of the plugin's children, if some run has started it.
    pub fn running_children(&self, resource: &Resource, namespace: Option<&str>) -> Option<Arc<Store>> {
        self.children.read().iter().find(|store| serves(&store.collection, resource, namespace)).cloned()
    }

    /// The store of the plugin's children, unless it may not watch them.
    pub async fn children(
        &self,
        policy: &Policy,
        resource: &Arc<Resource>,
        namespace: Option<&str>,
    ) -> Option<Arc<Store>> {
        let store = self.running_children(resource, namespace).or_else(|| {
            let selector = format!("{}={}", names::PLUGIN, self.owners.plugin);
            let collection = self.watchable(policy, resource, namespace, &selector)?;
            let mut stores = self.children.write();
            if let Some(store) = stores.iter().find(|store| store.collection == collection) {
                return Some(store.clone());
            }
            let owners = self.owners.clone();
            let store =
                Arc::new(Store::start(self.client.clone(), collection, move |change| owners.wake(change)));
            stores.push(store.clone());
            Some(store)
        })?;
        store.synced().await.ok().map(|()| store)
    }

    /// The tap for reads of a resource, unless the plugin may not watch it.
    pub fn tap(
        &self,
        policy: &Policy,
        resource: &Arc<Resource>,
        namespace: Option<&str>,
    ) -> Option<Arc<Tap>> {
        let find = |taps: &[Weak<Tap>]| {
            taps.iter().filter_map(Weak::upgrade).find(|tap| serves(&tap.scope, resource, namespace))
        };
        if let Some(tap) = find(&self.taps.read()) {
            return Some(tap);
        }
        let scope = self.watchable(policy, resource, namespace, "")?;
        let mut taps = self.taps.write();
        taps.retain(|tap| tap.strong_count() > 0);
        Some(find(&taps).unwrap_or_else(|| {
            let tap = Tap::start(self.client.clone(), scope);
            taps.push(Arc::downgrade(&tap));
            tap
        }))
    }

    /// The widest collection around `namespace` that the plugin's roles let it watch. A plan has none, since
    /// no watch would show its writes.
    fn watchable(
        &self,
        policy: &Policy,
        resource: &Arc<Resource>,
        namespace: Option<&str>,
        selector: &str,
    ) -> Option<Collection> {
        let namespace = match policy.reach(resource.group(), &resource.plural, &["list", "watch"]) {
            Reach::Everywhere => None,
            Reach::Namespaces(namespaces) => {
                Some(namespace.filter(|namespace| namespaces.contains(*namespace))?)
            }
        };
        self.client.rehearsal().is_none().then(|| Collection::new(resource.clone(), namespace, selector))
    }

    pub fn observe(&self, resource: &Resource, written: &Written) {
        let of_resource = |stores: &[Arc<Store>]| -> Vec<_> {
            stores.iter().filter(|store| *store.collection.resource == *resource).cloned().collect()
        };
        let stores = [of_resource(&self.primaries.read()), of_resource(&self.children.read())];
        stores.iter().flatten().for_each(|store| store.observe(written));
        let taps: Vec<_> = self.taps.read().iter().filter_map(Weak::upgrade).collect();
        let taps = taps.iter().filter(|tap| tap.scope.resource.is(resource.group(), &resource.plural));
        taps.for_each(|tap| tap.observe(written));
    }

    pub fn drop_vanished(&self) {
        let vanished =
            |store: &Store| matches!(store.synced().now_or_never(), Some(Err(error)) if error.is_not_found());
        self.children.write().retain(|store| !vanished(store));
    }
}

fn serves(collection: &Collection, resource: &Resource, namespace: Option<&str>) -> bool {
    *collection.resource == *resource && collection.covers(namespace)
}
