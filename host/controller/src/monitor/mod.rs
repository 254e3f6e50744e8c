//! What the host shows of itself: health and metrics.
//!
//! There is no registry that runs write to. Each count lives in the thing that it is about and goes with it,
//! and a scrape walks over what exists.

mod page;
mod plugins;
mod process;
mod sandbox;
pub mod server;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, Weak};
use std::time::SystemTime;

use parking_lot::Mutex;
use pintle_cluster::{Fence, Store};

pub use self::sandbox::SandboxCounts;
use crate::plugin::runner::Shared;
use crate::traces::Tracer;

pub struct Monitor {
    /// Set while this replica takes part in dividing the plugins.
    pub serving: Mutex<Option<Fence>>,
    /// Every `Plugin` in the cluster.
    pub plugins: OnceLock<Arc<Store>>,
    /// The plugins that this replica has been given, whether or not they could start.
    pub held: Roster<()>,
    pub running: Roster<Shared>,
    pub tracer: Option<Tracer>,
    /// The API server's host and port.
    api_server: String,
    started: SystemTime,
}

impl Monitor {
    pub fn new(config: &kube::Config, tracer: Option<Tracer>) -> Self {
        let host = config.cluster_url.host().unwrap_or_default();
        let port = config.cluster_url.port().map(|port| format!(":{port}")).unwrap_or_default();
        Self {
            serving: Mutex::default(),
            plugins: OnceLock::new(),
            held: Roster(Mutex::default()),
            running: Roster(Mutex::default()),
            tracer,
            api_server: format!("{host}{port}"),
            started: SystemTime::now(),
        }
    }

    fn is_ready(&self) -> bool {
        self.serving.lock().as_ref().is_some_and(|fence| fence.check().is_ok())
    }
}

/// Things by the name of their plugin, each for as long as something else holds it.
pub struct Roster<T>(Mutex<BTreeMap<String, Weak<T>>>);

impl<T> Roster<T> {
    pub fn enter(&self, plugin: &str, entry: T) -> Arc<T> {
        let (entry, mut entries) = (Arc::new(entry), self.0.lock());
        entries.retain(|_, entry| entry.strong_count() > 0);
        entries.insert(plugin.to_owned(), Arc::downgrade(&entry));
        entry
    }

    fn present(&self) -> BTreeMap<String, Arc<T>> {
        self.0.lock().iter().filter_map(|(plugin, entry)| Some((plugin.clone(), entry.upgrade()?))).collect()
    }
}
