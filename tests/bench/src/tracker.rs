//! Learns from a watch when objects turn out as they should.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use pintle_api::status::{self, HostStatus};
use pintle_cluster::{Client, Collection, Object, Store};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

/// How long nothing may happen before a wait fails.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// The generation of each object that is done, and when the watch said so.
type Done = HashMap<Arc<str>, (i64, Instant)>;

pub struct Tracker {
    pub store: Store,
    done: watch::Receiver<Done>,
}

/// Null if the object has no condition of this type.
pub fn condition<'a>(object: &'a Value, type_: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == type_).unwrap_or(&Value::Null)
}

/// Whether the object's current generation is Ready.
pub fn is_ready(object: &Object) -> bool {
    #[derive(Deserialize)]
    struct HasStatus {
        status: HostStatus,
    }
    object.parse::<HasStatus>().is_ok_and(|HasStatus { status }| {
        let ready = status::find(&status.conditions, status::READY);
        ready.is_some_and(|ready| ready.holds() && ready.observed_generation == object.meta().generation)
    })
}

impl Tracker {
    pub async fn start(
        client: &Client,
        collection: Collection,
        is_done: fn(&Object) -> bool,
    ) -> Result<Self> {
        let (sender, done) = watch::channel(Done::new());
        let store = Store::start(client.clone(), collection, move |change| {
            let now = Instant::now();
            let generation = change.new.as_ref().filter(|new| is_done(new)).map(|new| new.meta().generation);
            sender.send_modify(|done| match generation {
                Some(generation) => drop(done.insert(change.key.clone(), (generation, now))),
                None => drop(done.remove(&change.key)),
            });
        });
        store.synced().await?;
        Ok(Self { store, done })
    }

    pub fn count(&self) -> usize {
        self.done.borrow().len()
    }

    pub async fn until_count(&self, count: usize) -> Result<()> {
        self.until(&format!("{count}"), |done| (done.len() >= count).then_some(())).await
    }

    /// Returns when this generation of the object was seen to be done.
    pub async fn until_done(&self, object: &Object) -> Result<Instant> {
        let meta = object.meta();
        let key = meta.key();
        let when = |done: &Done| done.get(key.as_str()).filter(|seen| seen.0 >= meta.generation).copied();
        Ok(self.until(&key, when).await?.1)
    }

    async fn until<T>(&self, what: &str, find: impl Fn(&Done) -> Option<T>) -> Result<T> {
        let mut done = self.done.clone();
        loop {
            if let Some(found) = find(&done.borrow_and_update()) {
                return Ok(found);
            }
            tokio::time::timeout(PATIENCE, done.changed()).await.map_err(|_| {
                let plural = &self.store.collection.resource.plural;
                anyhow!(
                    "waited for {what} of the {plural}, and for {PATIENCE:?} only {} were done",
                    self.count()
                )
            })??;
        }
    }
}
