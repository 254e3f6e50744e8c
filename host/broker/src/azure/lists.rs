//! The lists that drift passes share: one for each identity, collection and API version.
//!
//! No plugin sees a list. A job takes from it the member that its own claim names, and only to learn that nothing
//! has changed.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pintle_api::azure::ArmId;
use pintle_api::{Error, ErrorKind};
use pintle_arm::{Client, Listed};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::identities::Identity;

/// With fewer claims in a collection, its list costs as much as it saves.
pub(super) const FEWEST_CLAIMS: usize = 3;
const LONGEST_LIFE: Duration = Duration::from_secs(60);
/// A list that showed nothing as a GET does is not asked for during this many passes.
const PASSES_WITHOUT: u32 = 6;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    /// The UID and the generation.
    identity: (String, i64),
    collection: String,
    api_version: String,
}

#[derive(Default)]
pub(super) struct Lists(Arc<Mutex<HashMap<Key, Arc<List>>>>);

#[derive(Default)]
struct List {
    /// JSON by the key of the id.
    members: OnceCell<Mutex<HashMap<String, Box<str>>>>,
    /// The members that were written to since the list was asked for, or the collection for all of them.
    written: Mutex<HashSet<String>>,
    was_true: AtomicBool,
    is_useless: AtomicBool,
}

struct Member {
    json: Box<str>,
    list: Arc<List>,
}

impl Listed for Member {
    fn body(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    fn was_true(&self) {
        self.list.was_true.store(true, Ordering::Relaxed);
    }
}

/// What holds `id` and its siblings of the same type.
pub(super) fn collection(id: &ArmId) -> Option<ArmId> {
    ArmId::parse_collection(id.as_str().rsplit_once('/')?.0).ok()
}

impl Lists {
    /// Nothing means that the resource needs a GET.
    pub async fn member(
        &self,
        identity: &Identity,
        client: &Client,
        collection: &ArmId,
        id: &ArmId,
        api_version: &str,
        resync: Duration,
    ) -> Result<Option<Box<dyn Listed>>, Error> {
        let meta = identity.object.meta();
        let key = Key {
            identity: (meta.uid.to_owned(), meta.generation),
            collection: collection.key().to_owned(),
            api_version: api_version.to_owned(),
        };
        let list = self.0.lock().entry(key.clone()).or_insert_with(|| self.begin(key, resync)).clone();
        let members = list.members.get_or_try_init(|| fetch(client, collection, api_version)).await?;
        let is_outdated = [id, collection].iter().any(|id| list.written.lock().contains(id.key()));
        let json = members.lock().get(id.key()).filter(|_| !is_outdated).cloned();
        Ok(json.map(|json| Box::new(Member { json, list: list.clone() }) as _))
    }

    fn begin(&self, key: Key, resync: Duration) -> Arc<List> {
        let list = Arc::new(List::default());
        let (lists, watched) = (self.0.clone(), list.clone());
        tokio::spawn(async move {
            // The next pass is at least this far off, and so gets a list of its own.
            tokio::time::sleep(LONGEST_LIFE.min(resync / 4)).await;
            if let Some(members) = watched.members.get().filter(|_| !watched.was_true.load(Ordering::Relaxed))
            {
                *members.lock() = HashMap::new();
                watched.is_useless.store(true, Ordering::Relaxed);
                tokio::time::sleep(resync.saturating_mul(PASSES_WITHOUT)).await;
            }
            lists.lock().remove(&key);
        });
        list
    }

    pub fn is_useless(&self, collection: &ArmId) -> bool {
        let lists = self.0.lock();
        lists
            .iter()
            .any(|(key, list)| key.collection == collection.key() && list.is_useless.load(Ordering::Relaxed))
    }

    /// A write to `id`, as any identity, may show in what holds it and in what it holds.
    pub fn outdate(&self, id: &ArmId) {
        let (lineage, below): (Vec<_>, _) = (id.lineage().collect(), format!("{}/", id.key()));
        for (key, list) in self.0.lock().iter().filter(|(_, list)| !list.is_useless.load(Ordering::Relaxed)) {
            let mut written = list.written.lock();
            written.extend(
                lineage
                    .iter()
                    .map(ArmId::key)
                    .filter(|id| id.starts_with(&key.collection))
                    .map(str::to_owned),
            );
            if key.collection.starts_with(&below) && !id.is_group() {
                written.insert(key.collection.clone());
            }
        }
    }
}

async fn fetch(
    client: &Client,
    collection: &ArmId,
    api_version: &str,
) -> Result<Mutex<HashMap<String, Box<str>>>, Error> {
    let members = match client.list(collection, api_version).await {
        Ok(members) => members,
        // GETs would only spend more of what is used up.
        Err(error) if error.kind == ErrorKind::Pending => return Err(error),
        Err(error) => {
            // The message may hold secrets, which only a call can mask.
            tracing::debug!(%collection, kind = ?error.kind, "cannot list, so each resource is read");
            Vec::new()
        }
    };
    let entry = |member: Value| {
        Some((ArmId::parse(member["id"].as_str()?).ok()?.key().to_owned(), member.to_string().into()))
    };
    Ok(Mutex::new(members.into_iter().filter_map(entry).collect()))
}
