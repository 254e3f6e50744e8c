//! OpenTelemetry traces: a span for each run, and a child for each of its calls.
//!
//! For two sorts of span, OpenTelemetry's SDK would add a dozen crates and a thread.

mod export;
mod otlp;
mod run;
mod settings;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Instant, SystemTime};

use tokio::sync::mpsc::Sender;

pub use self::export::Exporter;
use self::otlp::Record;
pub use self::run::RunSpan;
pub use self::settings::Settings;

#[derive(Clone)]
pub struct Tracer {
    queue: Sender<Record>,
    ratio: f64,
    dropped: Arc<AtomicU64>,
}

impl Tracer {
    /// Spans that found the queue full, or that the collector did not take.
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Ordering::Relaxed)
    }

    fn sample(&self, name: &'static str) -> Option<Span> {
        (fastrand::f64() < self.ratio).then(|| self.span(name, fastrand::u128(1..), None))
    }

    fn span(&self, name: &'static str, trace: u128, parent: Option<u64>) -> Span {
        Span {
            tracer: self.clone(),
            trace,
            id: fastrand::u64(1..),
            parent,
            name,
            start: (SystemTime::now(), Instant::now()),
            attributes: Vec::new(),
            error: Some("interrupted"),
        }
    }
}

/// It ends on drop, as interrupted unless `error` has been set since.
struct Span {
    tracer: Tracer,
    trace: u128,
    id: u64,
    parent: Option<u64>,
    name: &'static str,
    start: (SystemTime, Instant),
    attributes: Vec<(&'static str, String)>,
    error: Option<&'static str>,
}

impl Drop for Span {
    fn drop(&mut self) {
        let Self { trace, id, parent, name, start: (start, began), error, .. } = *self;
        let (end, attributes) = (start + began.elapsed(), std::mem::take(&mut self.attributes));
        let record = Record { trace, id, parent, name, start, end, attributes, error };
        if self.tracer.queue.try_send(record).is_err() {
            self.tracer.dropped.fetch_add(1, Ordering::Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_the_share_of_runs_that_are_traced() {
        fastrand::seed(1);
        for (ratio, expected) in [(0.0, 0..=0), (0.25, 200..=300), (1.0, 1000..=1000)] {
            let (queue, spans) = tokio::sync::mpsc::channel(1000);
            let tracer = Tracer { queue, ratio, dropped: Arc::default() };
            (0..1000).for_each(|_| drop(tracer.sample("run")));
            assert!(expected.contains(&spans.len()), "{} at {ratio}", spans.len());
        }
    }
}
