//! What the spans of a run say. They hold no arguments, answers or messages.

use std::sync::Arc;

use async_trait::async_trait;
use pintle_api::{Call, Error, ErrorKind, Reply, status};
use pintle_broker::Gate;
use pintle_cluster::Target;
use pintle_sandbox::{Broker, Entry};

use super::{Span, Tracer};
use crate::plugin::queue::Trouble;
use crate::plugin::runner::Shared;

pub struct RunSpan(Box<Span>);

impl RunSpan {
    /// `None` if traces are off or this run is not sampled.
    pub fn start(shared: &Shared, target: &Target) -> Option<Self> {
        let mut span = shared.host.monitor.tracer.as_ref()?.sample("reconcile")?;
        span.attributes.extend([
            ("pintle.plugin", shared.principal.name.clone()),
            ("pintle.digest", shared.principal.digest.clone()),
            ("pintle.object", target.to_string()),
        ]);
        Some(Self(Box::new(span)))
    }

    /// The broker for the run's instance.
    pub fn around(&mut self, entry: Entry, gate: Arc<Gate>) -> Arc<dyn Broker> {
        let span = &mut self.0;
        if entry == Entry::Finalize {
            span.name = "finalize";
        }
        Arc::new(Traced { tracer: span.tracer.clone(), trace: span.trace, run: span.id, gate })
    }

    pub fn end(mut self, trouble: Option<Trouble>) {
        let state = trouble.map_or("ready", |trouble| Trouble::NAMES[trouble as usize]);
        self.0.attributes.push(("pintle.state", state.to_owned()));
        self.0.error = matches!(trouble, Some(Trouble::Failed | Trouble::Stalled)).then_some(state);
    }
}

struct Traced {
    tracer: Tracer,
    trace: u128,
    run: u64,
    gate: Arc<Gate>,
}

#[async_trait]
impl Broker for Traced {
    async fn call(&self, call: Call) -> Result<Reply, Error> {
        let mut span = self.tracer.span(call.name(), self.trace, Some(self.run));
        let result = self.gate.call(call).await;
        let error = result.as_ref().err();
        // The gate has masked the reason, as it does all that a plugin sees.
        span.attributes.extend(error.map(|error| ("pintle.reason", status::reason_word(&error.reason))));
        span.error = error.and_then(|error| match error.kind {
            ErrorKind::Pending => None,
            ErrorKind::Denied => Some("denied"),
            _ => Some("failed"),
        });
        result
    }
}
