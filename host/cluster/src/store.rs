//! A cache of every object in a collection.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use pintle_api::selector::Selector;

use crate::packed::{Packed, Packer};
use crate::watch::{Event, Feed};
use crate::{ApiError, Client, Collection, Object, Written};

/// One object appeared, changed or went.
#[derive(Debug)]
pub struct Change {
    pub key: Arc<str>,
    pub old: Option<Object>,
    pub new: Option<Object>,
    /// It comes from the store's first attempt to list, so nothing has really changed.
    pub initial: bool,
}

/// Emptied when the right to watch is lost. Its watch ends on drop.
pub struct Store {
    pub collection: Collection,
    selector: Selector,
    shared: Arc<Shared>,
    feed: Feed,
}

struct Shared {
    contents: RwLock<Contents>,
    on_change: Box<dyn Fn(&Change) + Send + Sync>,
    updated: tokio::sync::Notify,
}

impl Shared {
    fn update(&self, update: impl FnOnce(&mut Contents) -> Vec<Change>) {
        let changes = update(&mut self.contents.write());
        changes.iter().for_each(&self.on_change);
        self.updated.notify_waiters();
    }
}

impl Store {
    /// `on_change` is called with no lock held, and must not block.
    pub fn start(
        client: Client,
        collection: Collection,
        on_change: impl Fn(&Change) + Send + Sync + 'static,
    ) -> Self {
        let (contents, updated) = Default::default();
        let shared = Arc::new(Shared { contents, on_change: Box::new(on_change), updated });
        let sink = shared.clone();
        let feed = Feed::start(client, collection.clone(), true, move |event| {
            sink.update(|contents| contents.take(event))
        });
        // The server refuses a selector that does not parse, and the store then stays empty.
        Self { selector: Selector::parse(&collection.selector).unwrap_or_default(), collection, shared, feed }
    }

    /// Waits for the first attempt to list. An error means that the store cannot be relied on for now.
    pub async fn synced(&self) -> Result<(), ApiError> {
        self.feed.synced().await
    }

    /// Waits until the watch has brought every change up to `version`, which must be that of one of its objects.
    pub async fn until_watched(&self, version: u64) {
        loop {
            let updated = self.shared.updated.notified();
            if self.shared.contents.read().version >= version {
                return;
            }
            updated.await;
        }
    }

    pub fn get(&self, key: &str) -> Option<Object> {
        self.shared.contents.read().objects.get(key).map(|entry| entry.object.unpack())
    }

    /// Everything, in no order.
    pub fn objects(&self) -> Vec<Object> {
        self.shared.contents.read().objects.values().map(|entry| entry.object.unpack()).collect()
    }

    pub fn count(&self) -> usize {
        self.shared.contents.read().objects.len()
    }

    /// Takes in the answer to a write, or to a live read, ahead of the watch.
    pub fn observe(&self, written: &Written) {
        let meta = written.object().meta();
        if !self.collection.covers(meta.namespace) {
            return;
        }
        let matches = self.selector.matches(|key| meta.label(key));
        self.shared.update(|contents| contents.observe(&meta.key(), written, matches).into_iter().collect());
    }
}

pub(crate) fn is_newer(version: u64, than: u64) -> bool {
    version > than || version == 0
}

#[derive(Default)]
struct Contents {
    objects: HashMap<Arc<str>, Entry>,
    /// What our own writes removed, until the watch says so too.
    departed: HashMap<Arc<str>, Departure>,
    /// How far the watch has come.
    version: u64,
    /// Counts the lists begun.
    round: u32,
    has_synced: bool,
    packer: Packer,
}

struct Entry {
    object: Packed,
    /// The last round in which the object was seen.
    round: u32,
}

struct Departure {
    /// Everything of this name up to this version is in the past.
    version: u64,
    /// So is every version of a deleted object, since a deletion is answered without its version.
    uid: Option<String>,
}

impl Contents {
    /// `matches` says whether the object has the store's labels.
    fn observe(&mut self, key: &str, written: &Written, matches: bool) -> Option<Change> {
        let object = written.object();
        let is_ahead = is_newer(object.version, self.version);
        let uid = match written {
            Written::Stored(_) if !is_ahead => return None,
            Written::Stored(_) if matches => {
                if object.version == 0 {
                    self.departed.remove(key);
                }
                return self.put(key, object.clone());
            }
            Written::Stored(_) => None,
            Written::Gone(_) => Some(object.meta().uid.to_owned()),
        };
        let is_outdated = |held: &Object| {
            held.version < object.version || Some(held.meta().uid) == uid.as_deref() || object.version == 0
        };
        match self.objects.get(key) {
            Some(entry) if is_outdated(&entry.object.unpack()) => {}
            // The watch has yet to bring it.
            None if matches && is_ahead => {}
            _ => return None,
        }
        self.departed.insert(key.into(), Departure { version: object.version, uid });
        let (key, entry) = self.objects.remove_entry(key)?;
        Some(Change { key, old: Some(entry.object.unpack()), new: None, initial: false })
    }

    fn take(&mut self, event: Event) -> Vec<Change> {
        match event {
            Event::Restart => {
                self.round += 1;
                // The list will be newer than every write so far.
                self.departed.clear();
                Vec::new()
            }
            Event::Listed(object) => {
                // Should etcd have been restored, the list is right although its versions are lower.
                let key = object.meta().key();
                if let Some(entry) = self.objects.get_mut(key.as_str())
                    && entry.object.version <= self.version
                    && entry.object.version > object.version
                {
                    entry.object.version = 0;
                }
                self.put(&key, object).into_iter().collect()
            }
            Event::Synced(version) => {
                let (round, horizon) = (self.round, version.max(self.version));
                let missing =
                    self.remove_where(|entry| entry.round != round && entry.object.version <= horizon);
                (self.version, self.has_synced) = (version, true);
                missing
            }
            Event::Put(object) => {
                self.version = object.version;
                let key = object.meta().key();
                self.put(&key, object).into_iter().collect()
            }
            Event::Deleted(object) => {
                self.version = object.version;
                let key: Arc<str> = object.meta().key().into();
                if self.objects.get(&key).is_some_and(|entry| entry.object.version > object.version) {
                    return Vec::new();
                }
                if self.departed.get(&key).is_some_and(|departure| departure.version <= object.version) {
                    self.departed.remove(&key);
                }
                let old = self.objects.remove(&key).map_or(object, |entry| entry.object.unpack());
                vec![Change { key, old: Some(old), new: None, initial: false }]
            }
            Event::Refused => self.remove_where(|_| true),
        }
    }

    fn put(&mut self, key: &str, object: Object) -> Option<Change> {
        if let Some(Departure { version, uid }) = self.departed.get(key) {
            if !is_newer(object.version, *version) || uid.as_deref() == Some(object.meta().uid) {
                return None;
            }
            self.departed.remove(key);
        }
        // Readers go on without the store once an attempt has failed, and must hear what they missed.
        let (round, initial) = (self.round, !self.has_synced && self.round <= 1);
        if let Some(entry) = self.objects.get_mut(key) {
            entry.round = round;
            if !is_newer(object.version, entry.object.version) {
                return None;
            }
        }
        let key = self.objects.get_key_value(key).map_or_else(|| key.into(), |(key, _)| key.clone());
        let packed = self.packer.pack(&object, self.objects.values().map(|entry| &entry.object));
        let old = self.objects.insert(key.clone(), Entry { object: packed, round });
        Some(Change { key, old: old.map(|entry| entry.object.unpack()), new: Some(object), initial })
    }

    fn remove_where(&mut self, gone: impl Fn(&Entry) -> bool) -> Vec<Change> {
        let removed = self.objects.extract_if(|_, entry| gone(entry));
        removed
            .map(|(key, entry)| Change { key, old: Some(entry.object.unpack()), new: None, initial: false })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Resource;

    fn object(name: &str, uid: &str, version: u64) -> Object {
        let answer = json!({"metadata": {"name": name, "uid": uid, "resourceVersion": version.to_string()}});
        Object::from_answer(&Resource::crds(), answer.to_string().as_bytes()).unwrap()
    }

    fn versions(contents: &Contents) -> Vec<(&str, u64)> {
        let mut all: Vec<_> =
            contents.objects.iter().map(|(key, entry)| (&**key, entry.object.version)).collect();
        all.sort();
        all
    }

    fn relist(contents: &mut Contents, objects: Vec<Object>, version: u64) -> Vec<String> {
        let events = [Event::Restart].into_iter().chain(objects.into_iter().map(Event::Listed));
        let changes = events.chain([Event::Synced(version)]).flat_map(|event| contents.take(event));
        changes.map(|change| change.key.to_string()).collect()
    }

    #[test]
    fn a_late_watch_cannot_undo_a_write() {
        let mut contents = Contents::default();
        relist(&mut contents, vec![object("a", "1", 1), object("b", "2", 2)], 2);
        contents.put("a", object("a", "3", 9));
        contents.observe("b", &Written::Gone(object("b", "2", 2)), true);
        for event in [
            Event::Put(object("a", "1", 3)),
            Event::Deleted(object("a", "1", 4)),
            Event::Put(object("b", "2", 5)),
        ] {
            assert!(contents.take(event).is_empty());
        }
        assert_eq!(versions(&contents), [("a", 9)]);
    }

    #[test]
    fn however_late_the_watch_the_store_shows_the_last_write() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut contents, mut events) = (Contents::default(), std::collections::VecDeque::new());
            relist(&mut contents, Vec::new(), 1);
            // The object on the server, and whether it has the store's labels.
            let mut live: Option<(Object, bool)> = None;
            for version in 2..40 {
                let was_in = live.as_ref().is_some_and(|(_, matches)| *matches);
                let uid = live.as_ref().map_or(version.to_string(), |(live, _)| live.meta().uid.to_owned());
                let next = object("a", &uid, version);
                if let Some((gone, matches)) = live.take_if(|_| random.u8(..3) == 0) {
                    contents.observe("a", &Written::Gone(gone), matches);
                } else {
                    let matches = random.u8(..4) > 0;
                    contents.observe("a", &Written::Stored(next.clone()), matches);
                    live = Some((next.clone(), matches));
                }
                let wanted = live.as_ref().filter(|(_, matches)| *matches).map(|_| ("a", version));
                events.extend(
                    wanted.map(|_| Event::Put(next.clone())).or(was_in.then_some(Event::Deleted(next))),
                );
                while (version == 39 || random.u8(..3) == 0)
                    && let Some(event) = events.pop_front()
                {
                    contents.take(event);
                    assert_eq!(versions(&contents), wanted.as_slice(), "seed {seed}");
                }
            }
            assert!(contents.departed.is_empty(), "seed {seed}");
        }
    }

    #[test]
    fn a_deletion_during_a_list_outlasts_the_list() {
        let mut contents = Contents::default();
        contents.take(Event::Restart);
        contents.observe("a", &Written::Gone(object("a", "1", 2)), true);
        for event in [Event::Listed(object("a", "1", 1)), Event::Synced(1), Event::Put(object("a", "1", 2))] {
            contents.take(event);
        }
        assert_eq!(versions(&contents), []);
    }

    #[test]
    fn a_new_list_reports_what_was_missed_and_keeps_later_writes() {
        let mut contents = Contents::default();
        relist(
            &mut contents,
            vec![object("same", "1", 1), object("edited", "2", 2), object("gone", "3", 3)],
            3,
        );
        contents.put("written", object("written", "4", 9));
        let changed = relist(&mut contents, vec![object("same", "1", 1), object("edited", "2", 5)], 8);
        assert_eq!(changed, ["edited", "gone"]);
        assert_eq!(versions(&contents), [("edited", 5), ("same", 1), ("written", 9)]);
    }

    #[test]
    fn a_restored_etcd_wins_over_higher_versions() {
        let mut contents = Contents::default();
        relist(&mut contents, vec![object("a", "1", 50), object("b", "2", 60)], 60);
        relist(&mut contents, vec![object("a", "1", 5)], 7);
        assert_eq!(versions(&contents), [("a", 5)]);
    }
}
