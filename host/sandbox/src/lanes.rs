//! Where a guest runs. It starts in its caller's task; once it proves expensive, it moves to threads of the
//! lowest priority, so that it cannot delay other plugins, watches or leases.

use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

/// What a call costs the host, roughly, so that a flood of calls moves aside too.
const CALL_COST: Duration = Duration::from_micros(50);
const MAX_THREADS: usize = 4;

pub struct Lane {
    name: &'static str,
    /// The cost from which a run belongs here.
    from: Duration,
    runtime: OnceLock<Option<Runtime>>,
}

/// There are two, so that an honest run in a slow language does not queue behind runs that spin.
static LANES: [Lane; 2] = [
    Lane { name: "pintle-slow", from: Duration::from_millis(3), runtime: OnceLock::new() },
    Lane { name: "pintle-slowest", from: Duration::from_millis(100), runtime: OnceLock::new() },
];

/// The lane for a run that has used this much, if any, and the CPU time at which to choose again.
pub fn choose(cpu: Duration, calls: u32) -> (Option<&'static Runtime>, Duration) {
    let charged = CALL_COST * calls;
    let (passed, ahead) = LANES.split_at(LANES.partition_point(|lane| lane.from <= cpu + charged));
    (passed.last().and_then(Lane::runtime), ahead.first().map_or(Duration::MAX, |next| next.from - charged))
}

impl Lane {
    fn runtime(&self) -> Option<&Runtime> {
        let start = || {
            // A core is left over, since a container's CPU quota knows nothing of priorities.
            let threads = thread::available_parallelism().map_or(1, |cores| cores.get() - 1);
            Builder::new_multi_thread()
                .worker_threads(threads.clamp(1, MAX_THREADS))
                .thread_name(self.name)
                .on_thread_start(lower_priority)
                .enable_time()
                .build()
                .inspect_err(|error| tracing::warn!(%error, "slow runs will share the host's own threads"))
                .ok()
        };
        self.runtime.get_or_init(start).as_ref()
    }
}

fn lower_priority() {
    // Only on Linux does a priority belong to the thread; elsewhere this would slow the whole host.
    if cfg!(target_os = "linux")
        && let Err(error) = rustix::process::setpriority_process(None, 19)
    {
        tracing::warn!(%error, "slow runs keep the host's own priority");
    }
}
