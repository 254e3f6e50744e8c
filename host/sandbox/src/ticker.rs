//! Advances the engine's epoch, which makes running guests yield.
//!
//! It is an OS thread, because spinning guests could keep a timer task from ever running.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(2);

pub struct Ticker {
    /// How many guests are on a CPU. The thread parks while there is none, and ends with the ticker.
    running: Arc<AtomicUsize>,
    thread: Unparker,
}

/// As the last field, it wakes the thread after `running` has gone.
struct Unparker(Thread);

impl Drop for Unparker {
    fn drop(&mut self) {
        self.0.unpark();
    }
}

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let watched = Arc::downgrade(&running);
        let thread = thread::Builder::new().name("pintle-ticker".into()).spawn(move || {
            while let Some(running) = watched.upgrade().map(|running| running.load(SeqCst)) {
                if running == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { running, thread: Unparker(thread.thread().clone()) })
    }

    /// Ticks for as long as `work` takes.
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.running.fetch_add(1, SeqCst) == 0 {
            self.thread.0.unpark();
        }
        let result = work();
        self.running.fetch_sub(1, SeqCst);
        result
    }
}
