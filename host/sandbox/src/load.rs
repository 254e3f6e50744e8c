//! From a component's bytes to a [`Program`]: a live one, or the cache's, or the compiler's.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::{io, panic};

use aws_lc_rs::digest::{SHA256, digest};
use pintle_api::{Error, ErrorKind};
use tokio::sync::{Mutex, Semaphore};
use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use crate::Options;
use crate::cache::Cache;
use crate::compile::{self, invalid};
use crate::engine::{self, Layout};
use crate::guest::Host;
use crate::imports::PluginPre;
use crate::run::{Linked, Program};
use crate::ticker::Ticker;

/// Locked while its code loads, so that equal code loads once.
type Live = Arc<Mutex<Weak<Linked>>>;

/// The engine, its pool of instances and its cache. A process needs one.
pub struct Sandbox {
    engine: Engine,
    layout: Layout,
    linker: Linker<Host>,
    /// Changes with the CPU, the settings and the version of wasmtime.
    compatibility: u64,
    cache: Arc<Cache>,
    /// Locked while a child runs.
    compiler: Mutex<Vec<OsString>>,
    live: parking_lot::Mutex<HashMap<String, Live>>,
    slots: Arc<Semaphore>,
    ticker: Arc<Ticker>,
}

impl Sandbox {
    pub fn new(options: Options) -> Result<Self, Error> {
        let failed = |error: wasmtime::Error| {
            Error::new(ErrorKind::Other, "SandboxFailed", format!("the sandbox did not start: {error:#}"))
        };
        let cache = Cache::open(&options.cache_dir).map_err(|error| unusable(&options.cache_dir, error))?;
        let (engine, layout) = engine::start().map_err(failed)?;
        let mut compatibility = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut compatibility);
        Ok(Self {
            layout,
            linker: Host::linker(&engine).map_err(failed)?,
            compatibility: compatibility.finish(),
            cache: Arc::new(cache),
            compiler: Mutex::new(options.compiler),
            live: parking_lot::Mutex::default(),
            slots: Arc::new(Semaphore::new(engine::SLOTS as usize)),
            ticker: Arc::new(Ticker::start(engine.clone()).map_err(|error| failed(error.into()))?),
            engine,
        })
    }

    /// Makes a component ready to run. Trying again cannot help an error of the kind `Invalid`.
    pub async fn load(&self, code: Vec<u8>) -> Result<Program, Error> {
        let (hash, code) = blocking(move || (digest(&SHA256, &code), code)).await;
        let key = format!("{}-{:016x}", hex::encode(hash), self.compatibility);
        let live = self.live_entry(&key);
        let mut live = live.lock().await;
        if let Some(linked) = live.upgrade() {
            return Ok(Program(linked));
        }
        let component = match self.cached(&key).await? {
            Some(component) => component,
            None => self.compile(key, code).await?,
        };
        let linked = Arc::new(self.link(&component)?);
        *live = Arc::downgrade(&linked);
        Ok(Program(linked))
    }

    /// How many slots of the pool are in use, and how many it has.
    pub fn slots(&self) -> (usize, usize) {
        let all = engine::SLOTS as usize;
        (all - self.slots.available_permits(), all)
    }

    fn live_entry(&self, key: &str) -> Live {
        let mut all = self.live.lock();
        let is_running = |live: &Live| live.try_lock().is_ok_and(|linked| linked.strong_count() > 0);
        all.retain(|_, live| Arc::strong_count(live) > 1 || is_running(live));
        all.entry(key.to_owned()).or_default().clone()
    }

    async fn cached(&self, key: &str) -> Result<Option<Component>, Error> {
        let (engine, key) = (self.engine.clone(), key.to_owned());
        self.with_cache(move |cache| Ok(cache.find(&key)?.and_then(|entry| entry.map(&engine).ok()))).await
    }

    async fn compile(&self, key: String, code: Vec<u8>) -> Result<Component, Error> {
        let compiler = self.compiler.lock().await;
        let (output, draft) =
            self.with_cache(|cache| cache.draft().and_then(|draft| Ok((draft.reopen()?, draft)))).await?;
        compile::compile(&compiler, self.layout, &code, output, compile::MAX_TIME).await?;
        let engine = self.engine.clone();
        let mapped = self.with_cache(move |cache| Ok(cache.keep(&key, draft)?.map(&engine))).await?;
        mapped.map_err(|error| match error.is::<io::Error>() || error.is::<rustix::io::Errno>() {
            true => unusable(self.cache.folder(), format!("{error:#}")),
            // It is valid, and too large for the pool.
            false => invalid(&format!("{error:#}")),
        })
    }

    fn link(&self, component: &Component) -> Result<Linked, Error> {
        let imports = self
            .linker
            .instantiate_pre(component)
            .map_err(|error| invalid(&format!("it imports what this host does not offer ({error:#})")))?;
        let plugin = PluginPre::new(imports)
            .map_err(|error| invalid(&format!("it does not export pintle:plugin/reconciler ({error:#})")))?;
        let slots_needed = engine::slots_needed(component).map_err(|why| invalid(&why))?;
        Ok(Linked {
            plugin,
            slots_needed,
            slots: self.slots.clone(),
            ticker: self.ticker.clone(),
            used: Some(std::time::Instant::now()).into(),
        })
    }

    async fn with_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cache) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Error> {
        let cache = self.cache.clone();
        blocking(move || work(&cache)).await.map_err(|error| unusable(self.cache.folder(), error))
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(result) => result,
        Err(Ok(payload)) => panic::resume_unwind(payload),
        // The runtime is shutting down, and is about to drop this task too.
        Err(Err(_)) => std::future::pending().await,
    }
}

fn unusable(folder: &Path, cause: impl Display) -> Error {
    let message = format!(
        "compiled code cannot be kept in {}: {cause}; use a folder that this user can write and execute from",
        folder.display()
    );
    Error::new(ErrorKind::Unavailable, "CacheUnusable", message)
}
