//! What a run returns.

use std::time::Duration;

use crate::bindings::exports::pintle::plugin::reconciler;
pub use crate::bindings::exports::pintle::plugin::reconciler::State;
use crate::codec::milliseconds;
use crate::{Error, ErrorKind, Value};

/// How far the object has come. The host turns it into conditions.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Outcome {
    /// Ready, waiting, failed or stalled.
    pub state: State,
    /// One CamelCase word. Empty takes the state's own word.
    pub reason: String,
    /// For a person.
    pub message: String,
    /// Replaces the plugin's status fields. None keeps them.
    pub status: Option<Value>,
    /// The object runs again after this long, at the latest.
    pub run_again_after: Option<Duration>,
}

impl Outcome {
    fn new(state: State, reason: String, message: String) -> Self {
        Self { state, reason, message, status: None, run_again_after: None }
    }

    /// The object is what its spec says. From `finalize`: the clean-up is done.
    pub fn ready() -> Self {
        Self::new(State::Ready, String::new(), String::new())
    }

    /// It is on its way, and runs again when something that the run read changes.
    pub fn waiting(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(State::Waiting, reason.into(), message.into())
    }

    /// A passing failure. It runs again with backoff.
    pub fn failed(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(State::Failed, reason.into(), message.into())
    }

    /// A failure that lasts until the spec, or something that the run read, changes.
    pub fn stalled(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(State::Stalled, reason.into(), message.into())
    }

    /// Sets the reason.
    pub fn reason(self, reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..self }
    }

    /// Sets the message.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    /// Sets the status fields, as in `.status(json!({"replicas": 3}))`.
    pub fn status(self, fields: Value) -> Self {
        Self { status: Some(fields), ..self }
    }

    /// Runs the object again after `delay`, at the latest.
    pub fn run_again_after(self, delay: Duration) -> Self {
        Self { run_again_after: Some(delay), ..self }
    }

    pub(crate) fn into_host(self) -> reconciler::Outcome {
        reconciler::Outcome {
            state: self.state,
            reason: self.reason,
            message: self.message,
            status: self.status.map(|status| status.to_string()),
            run_again_after: self.run_again_after.map(milliseconds),
        }
    }
}

/// For a failure that must come with a status. Otherwise return the error, which the host retries more exactly.
impl From<Error> for Outcome {
    fn from(Error { kind, reason, message, retry_after }: Error) -> Self {
        let state = match kind {
            ErrorKind::Denied | ErrorKind::Invalid => State::Stalled,
            ErrorKind::NotFound | ErrorKind::Pending => State::Waiting,
            _ => State::Failed,
        };
        Self { run_again_after: retry_after, ..Self::new(state, reason, message) }
    }
}
