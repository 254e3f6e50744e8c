//! How a change reaches the objects that depend on it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

/// One of a plugin's objects.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectKey {
    /// An index into the plugin's kinds.
    pub kind: usize,
    /// As [`crate::key_of`] makes it.
    pub key: Arc<str>,
}

/// A plugin's queue.
pub trait Wake: Send + Sync {
    /// `version` is the resourceVersion of the change, or 0, so that a run can tell its own writes.
    fn wake(&self, object: &ObjectKey, version: u64);
}

/// Runs one object again.
#[derive(Clone)]
pub struct Waker {
    pub queue: Weak<dyn Wake>,
    pub object: ObjectKey,
}

impl Waker {
    pub fn wake(&self, version: u64) {
        if let Some(queue) = self.queue.upgrade() {
            queue.wake(&self.object, version);
        }
    }
}

/// A subscription, which ends on drop.
pub struct Dependency(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Dependency {
    pub(crate) fn new(end: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(end)))
    }
}

impl Drop for Dependency {
    fn drop(&mut self) {
        if let Some(end) = self.0.take() {
            end();
        }
    }
}

#[derive(Default)]
pub(crate) struct Subscribers(HashMap<u64, Waker>);

impl Subscribers {
    pub fn add(&mut self, waker: &Waker) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        self.0.insert(id, waker.clone());
        id
    }

    /// Returns whether none is left.
    pub fn remove(&mut self, id: u64) -> bool {
        self.0.remove(&id);
        self.0.is_empty()
    }

    pub fn wakers(&self) -> impl Iterator<Item = Waker> {
        self.0.values().cloned()
    }
}

/// Subscriptions to anything that has a key.
pub struct Topics<K>(Arc<Mutex<HashMap<K, Subscribers>>>);

impl<K> Default for Topics<K> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K> Clone for Topics<K> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<K: Clone + Eq + Hash + Send + Sync + 'static> Topics<K> {
    pub fn subscribe(&self, topic: K, waker: &Waker) -> Dependency {
        let id = self.0.lock().entry(topic.clone()).or_default().add(waker);
        let topics = self.0.clone();
        Dependency::new(move || {
            let mut topics = topics.lock();
            if topics.get_mut(&topic).is_some_and(|subscribers| subscribers.remove(id)) {
                topics.remove(&topic);
            }
        })
    }

    /// `version` is that of the change, or 0.
    pub fn notify(&self, topic: &K, version: u64) {
        let wakers: Vec<_> = self.0.lock().get(topic).into_iter().flat_map(Subscribers::wakers).collect();
        wakers.iter().for_each(|waker| waker.wake(version));
    }

    pub fn notify_all(&self) {
        let wakers: Vec<_> = self.0.lock().values().flat_map(Subscribers::wakers).collect();
        wakers.iter().for_each(|waker| waker.wake(0));
    }
}
