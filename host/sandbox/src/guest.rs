//! One instance, as a coroutine: it runs until it ends, makes a call or has used its share of CPU time.
//!
//! It holds no broker, so it can move to any thread and can do nothing once its run has ended.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use parking_lot::Mutex;
use pintle_api::{Call, Error, Reply, json};
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::chance::Sources;
use crate::imports::{Plugin, PluginPre};
use crate::log::Log;
use crate::memory::MemoryBudget;
use crate::outcome::Returned;
use crate::ticker::Ticker;
use crate::{Entry, Input};

/// What one call may copy out of the guest. Past the largest document, so that the gate can explain that limit.
const MAX_TRANSFER_BYTES: usize = 4 * json::MAX_BYTES;
/// Streams and pollables that are open at once.
const MAX_RESOURCES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub type Answerer = oneshot::Sender<Result<Reply, Error>>;

/// What an instance and its run both see.
pub struct Shared {
    sources: Arc<Sources>,
    pub log: Log,
    pub cpu: Mutex<Duration>,
    call: Mutex<Option<(Call, Answerer)>>,
}

impl Shared {
    pub fn new(sources: Arc<Sources>) -> Arc<Self> {
        let (log, cpu, call) = Default::default();
        Arc::new(Self { sources, log, cpu, call })
    }
}

/// The data of an instance's store.
pub struct Host {
    wasi: WasiCtx,
    resources: ResourceTable,
    memory: MemoryBudget,
    shared: Arc<Shared>,
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl Host {
    pub fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        Plugin::add_to_linker::<Self, HasSelf<Self>>(&mut linker, |host| host)?;
        Ok(linker)
    }

    /// It has clocks, randomness and a log, and no files, sockets, names, arguments or environment.
    fn new(memory: usize, shared: Arc<Shared>) -> Self {
        let mut wasi = WasiCtx::builder();
        shared.sources.supply(&mut wasi);
        let wasi = wasi
            .stdout(shared.log.clone())
            .stderr(shared.log.stderr())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(MAX_RANDOM_BYTES)
            .build();
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self { wasi, resources, memory: MemoryBudget::new(memory), shared }
    }

    /// Suspends the guest until its run has answered.
    pub async fn call(&mut self, call: Call) -> Result<Reply, Error> {
        let (answerer, answer) = oneshot::channel();
        *self.shared.call.lock() = Some((call, answerer));
        match answer.await {
            Ok(answer) => answer,
            // The run has ended, and is about to drop this instance.
            Err(_) => std::future::pending().await,
        }
    }
}

/// Why a guest stopped.
pub enum Step {
    Ended(wasmtime::Result<Returned>),
    Called(Call, Answerer),
    Paused,
}

pub struct Guest {
    work: Pin<Box<dyn Future<Output = wasmtime::Result<Returned>> + Send>>,
    shared: Arc<Shared>,
    ticker: Arc<Ticker>,
    /// After `work`, so that the instance is back in the pool before another run is let in.
    _slots: OwnedSemaphorePermit,
}

impl Guest {
    pub fn new(
        linked: PluginPre<Host>,
        input: Input,
        memory: usize,
        shared: Arc<Shared>,
        ticker: Arc<Ticker>,
        slots: OwnedSemaphorePermit,
    ) -> Self {
        let work = Box::pin(work(linked, input, Host::new(memory, shared.clone())));
        Self { work, shared, ticker, _slots: slots }
    }

    /// Runs the guest. It is paused at the first tick after its total CPU time has reached `until`.
    pub async fn advance(&mut self, until: Duration) -> Step {
        poll_fn(|context| {
            let start = thread_cpu();
            let polled = self.ticker.during(|| self.work.as_mut().poll(context));
            let mut cpu = self.shared.cpu.lock();
            *cpu += thread_cpu().saturating_sub(start);
            match (polled, self.shared.call.lock().take()) {
                (Poll::Ready(result), _) => Poll::Ready(Step::Ended(result)),
                (Poll::Pending, Some((call, answerer))) => Poll::Ready(Step::Called(call, answerer)),
                (Poll::Pending, None) if *cpu >= until => Poll::Ready(Step::Paused),
                (Poll::Pending, None) => Poll::Pending,
            }
        })
        .await
    }
}

async fn work(linked: PluginPre<Host>, input: Input, host: Host) -> wasmtime::Result<Returned> {
    let mut store = Store::new(linked.engine(), host);
    store.limiter(|host| &mut host.memory);
    store.set_hostcall_fuel(MAX_TRANSFER_BYTES);
    store.set_max_component_handles(MAX_RESOURCES);
    store.set_epoch_deadline(1);
    // Unlike a plain yield, tokio's own lets timers and sockets have their turn.
    store.epoch_deadline_callback(|_| Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now()))));

    let plugin = linked.instantiate_async(&mut store).await?;
    let reconciler = plugin.pintle_plugin_reconciler();
    let (object, context) = (input.object.to_string(), input.context.to_string());
    match input.entry {
        Entry::Reconcile => reconciler.call_reconcile(&mut store, &object, &context).await,
        Entry::Finalize => reconciler.call_finalize(&mut store, &object, &context).await,
    }
}

fn thread_cpu() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}
