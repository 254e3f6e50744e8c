//! What a queue has done so far, and what is in it.

use std::time::Duration;

use pintle_api::call::State;
use prometheus_client::metrics::histogram::Histogram;
use tokio::time::Instant;

use super::{Done, Phase, Priority, Queue};

const BUCKET_SECONDS: [f64; 12] = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0, 600.0];

/// How the last run left an object that is not ready.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    Waiting,
    Failed,
    Stalled,
    Paused,
}

impl Trouble {
    pub const NAMES: [&str; 4] = ["waiting", "failed", "stalled", "paused"];

    pub fn of(state: State) -> Option<Self> {
        match state {
            State::Ready => None,
            State::Waiting => Some(Self::Waiting),
            State::Failed => Some(Self::Failed),
            State::Stalled => Some(Self::Stalled),
        }
    }
}

/// Runs by their result, in controller-runtime's terms.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Results {
    pub success: u64,
    pub error: u64,
    pub requeue: u64,
    pub requeue_after: u64,
}

#[derive(Clone)]
pub struct Totals {
    pub adds: u64,
    pub retries: u64,
    pub stalls: u64,
    pub results: Results,
    pub waited: Histogram,
    pub worked: Histogram,
}

impl Default for Totals {
    fn default() -> Self {
        let [waited, worked] = [(); 2].map(|()| Histogram::new(BUCKET_SECONDS));
        Self { adds: 0, retries: 0, stalls: 0, results: Results::default(), waited, worked }
    }
}

impl Totals {
    pub(super) fn count_run(&mut self, done: &Done, took: Duration) {
        self.worked.observe(took.as_secs_f64());
        self.stalls += u64::from(done.trouble == Some(Trouble::Stalled));
        match (done.trouble, done.again) {
            (Some(Trouble::Failed | Trouble::Stalled), again) => {
                self.results.error += 1;
                self.retries += u64::from(again.is_some());
            }
            (_, Some((delay, _))) if delay.is_zero() => self.results.requeue += 1,
            (Some(Trouble::Waiting), _) | (_, Some((_, Priority::Change))) => self.results.requeue_after += 1,
            _ => self.results.success += 1,
        }
    }
}

#[derive(Default)]
pub struct Census {
    pub totals: Totals,
    /// By [`Priority`].
    pub depths: [usize; 3],
    /// By [`Trouble`].
    pub troubled: [usize; 4],
    pub longest_wait: Duration,
    pub running: usize,
    pub longest_run: Duration,
    /// The ages of the runs that are under way, summed.
    pub unfinished: Duration,
}

impl Queue {
    pub fn census(&self) -> Census {
        let (state, now) = (self.state.lock(), Instant::now());
        let depths = state.ready.each_ref().map(|ready| ready.len());
        let mut census = Census { totals: state.totals.clone(), depths, ..Census::default() };
        for item in state.items.values() {
            if let Some(trouble) = item.trouble {
                census.troubled[trouble as usize] += 1;
            }
            match item.phase {
                Phase::Idle => {}
                Phase::Ready(..) => census.longest_wait = census.longest_wait.max(item.age(now)),
                Phase::Running(_) => {
                    census.running += 1;
                    census.longest_run = census.longest_run.max(item.age(now));
                    census.unfinished += item.age(now);
                }
            }
        }
        census
    }
}

#[cfg(test)]
mod tests {
    use pintle_cluster::ObjectKey;

    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn a_wait_counts_from_the_first_wake_and_trouble_lasts_until_a_run_ends_otherwise() {
        let (queue, key) = (Queue::default(), ObjectKey { kind: 0, key: "a".into() });
        queue.add(&key, 0, Priority::Backlog);
        tokio::time::advance(SECOND).await;
        queue.add(&key, 0, Priority::Edit);
        let census = queue.census();
        assert_eq!((census.depths, census.longest_wait, census.totals.adds), ([1, 0, 0], SECOND, 1));

        queue.take().unwrap();
        queue.finish(&key, Done { trouble: Some(Trouble::Stalled), ..Done::default() });
        queue.tidy();
        queue.add(&key, 0, Priority::Edit);
        queue.take().unwrap();
        tokio::time::advance(2 * SECOND).await;
        let census = queue.census();
        assert_eq!((census.troubled, census.running, census.longest_run), ([0, 0, 1, 0], 1, 2 * SECOND));

        // A resync is not something that the run asked for.
        queue.finish(&key, Done { again: Some((SECOND, Priority::Backlog)), ..Done::default() });
        let census = queue.census();
        assert_eq!((census.troubled, census.running, census.totals.stalls), ([0; 4], 0, 1));
        assert_eq!(census.totals.results, Results { success: 1, error: 1, ..Results::default() });
    }
}
