//! One run: drives a guest, takes its calls to the broker, and holds it to its limits.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pintle_api::plugin::Limits;
use pintle_api::recording::Chance;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;

use crate::chance::Sources;
use crate::guest::{Guest, Host, Shared, Step};
use crate::imports::PluginPre;
use crate::outcome::{self, Exceeded, Returned};
use crate::ticker::Ticker;
use crate::{Broker, Input, Report, Tape, lanes};

/// A component that is compiled and linked. Its code is unmapped when the last clone goes.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Linked>);

pub(crate) struct Linked {
    pub plugin: PluginPre<Host>,
    pub slots_needed: u32,
    pub slots: Arc<Semaphore>,
    pub ticker: Arc<Ticker>,
    /// When the code was last used, unless its pages have been given back since.
    pub used: Mutex<Option<Instant>>,
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Program").finish_non_exhaustive()
    }
}

impl Program {
    /// Runs `input` in a fresh instance. Dropping the future ends the run, and any call that it is making.
    ///
    /// If the pool is full the run waits, and its timeout starts afterwards.
    pub async fn run(&self, input: Input, limits: &Limits, broker: Arc<dyn Broker>) -> Report {
        self.run_with(Sources::fresh(), input, limits, broker).await
    }

    /// Runs `input` with the clocks and the randomness of an earlier run.
    pub async fn replay(
        &self,
        chance: Chance,
        input: Input,
        limits: &Limits,
        broker: Arc<dyn Broker>,
    ) -> Report {
        self.run_with(Sources::of(chance), input, limits, broker).await
    }

    async fn run_with(
        &self,
        sources: Arc<Sources>,
        input: Input,
        limits: &Limits,
        broker: Arc<dyn Broker>,
    ) -> Report {
        let Linked { plugin, slots_needed, slots, ticker, used } = &*self.0;
        let slots = slots.clone().acquire_many_owned(*slots_needed).await.expect("it is never closed");
        let (shared, mut tape) = (Shared::new(sources.clone()), Tape::new(sources));
        let guest = Guest::new(plugin.clone(), input, limits.memory, shared.clone(), ticker.clone(), slots);

        // Ticks alone would not end a guest that sleeps, nor this timeout alone one that spins.
        let ended =
            tokio::time::timeout(limits.timeout, drive(guest, &shared, limits, &*broker, &mut tape)).await;
        let returned = matches!(ended, Ok(Ok(_)));
        let (result, exceeded) = match ended.unwrap_or_else(|_| Err(Exceeded::Timeout.into())) {
            Ok(returned) => (outcome::accept(returned), false),
            Err(error) => match error.downcast_ref::<Exceeded>() {
                Some(limit) => (Err(limit.explain(limits)), true),
                None => (Err(outcome::trapped(&error, &shared.log)), false),
            },
        };
        *used.lock() = Some(Instant::now());
        let cpu = *shared.cpu.lock();
        Report { result, exceeded, trapped: !returned && !exceeded, log: shared.log.text(), cpu, tape }
    }

    /// If no run has ended for `idle`, leaves the code to the page cache, where the kernel may reclaim it first.
    /// The next run maps what it needs again.
    pub fn rest_after(&self, idle: Duration) {
        if self.0.used.lock().take_if(|used| used.elapsed() >= idle).is_some() {
            crate::cache::unmap_pages(self.0.plugin.instance_pre().component());
        }
    }
}

async fn drive(
    mut guest: Guest,
    shared: &Shared,
    limits: &Limits,
    broker: &dyn Broker,
    tape: &mut Tape,
) -> wasmtime::Result<Returned> {
    let mut calls = 0;
    loop {
        let (lane, until) = lanes::choose(*shared.cpu.lock(), calls);
        let until = until.min(limits.cpu);
        let advance = async move {
            let step = guest.advance(until).await;
            (guest, step)
        };
        let step;
        (guest, step) = match lane {
            Some(lane) => AbortOnDropHandle::new(lane.spawn(advance)).await?,
            None => advance.await,
        };
        match step {
            Step::Ended(result) => return result,
            _ if *shared.cpu.lock() >= limits.cpu => return Err(Exceeded::Cpu.into()),
            Step::Called(..) if calls == limits.calls => return Err(Exceeded::Calls.into()),
            Step::Called(call, answerer) => {
                calls += 1;
                tape.called(&call);
                let answer = broker.call(call).await;
                tape.answered(&answer);
                // The guest is suspended in this call, so it is there to receive the answer.
                let _ = answerer.send(answer);
            }
            Step::Paused => {}
        }
    }
}
