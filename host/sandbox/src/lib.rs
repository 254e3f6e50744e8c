//! Runs a plugin in a fresh WebAssembly instance.
//!
//! ```text
//! code -> Sandbox::load -> compile child -> cache -> Program::run -> instance -> Call -> Broker
//! ```
//!
//! The sandbox decides nothing about rights: every import becomes a [`Call`] for the run's [`Broker`].

mod cache;
mod chance;
mod compile;
mod engine;
mod guest;
mod imports;
mod lanes;
mod load;
mod log;
mod memory;
mod outcome;
mod run;
mod tape;
mod ticker;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use compile::compile_main;
pub use load::Sandbox;
use pintle_api::{Call, Error, Outcome, Reply};
pub use run::Program;
pub use tape::Tape;

/// Answers the calls of one run.
///
/// A call is polled by the future of [`Program::run`], one at a time, and is dropped with it. Neither a call
/// nor the broker outlives that future.
#[async_trait::async_trait]
pub trait Broker: Send + Sync {
    async fn call(&self, call: Call) -> Result<Reply, Error>;
}

#[derive(Clone, Debug)]
pub struct Options {
    /// Compiled code is kept in a private folder inside this one. Its file system must allow execution.
    pub cache_dir: PathBuf,
    /// The command line of a process that runs [`compile_main`]. It inherits no environment.
    pub compiler: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    Reconcile,
    Finalize,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub entry: Entry,
    pub object: Arc<str>,
    pub context: Arc<str>,
}

#[derive(Debug)]
pub struct Report {
    pub result: Result<Outcome, Error>,
    /// The run hit its limit of memory, CPU time, wall time or calls.
    pub exceeded: bool,
    /// It ended with a trap, and not by returning or at a limit.
    pub trapped: bool,
    /// Its stdout and stderr, with no control characters but newlines and tabs.
    pub log: String,
    /// Spent in the instance. The broker's time is not counted.
    pub cpu: Duration,
    pub tape: Tape,
}
