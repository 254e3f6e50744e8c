//! The error of every call, and of a run.

use std::fmt;
use std::time::Duration;

use crate::bindings::pintle::plugin::types;
pub use crate::bindings::pintle::plugin::types::ErrorKind;
use crate::codec::milliseconds;

/// What every call returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call or a run failed. Pass it on with `?`, and the host reports it on the object.
///
/// `?` also turns any standard error into one of the kind [`ErrorKind::Other`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Decides whether the object waits, stalls or is retried.
    pub kind: ErrorKind,
    /// One CamelCase word.
    pub reason: String,
    /// The cause and the next step, for a person.
    pub message: String,
    /// When the server asked to be called again.
    pub retry_after: Option<Duration>,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), message: message.into(), retry_after: None }
    }

    /// The object cannot work as it stands, so it stalls.
    pub fn invalid(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, reason, message)
    }

    /// Something is not ready yet, so the object waits.
    pub fn pending(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Pending, reason, message)
    }

    /// Something does not exist yet, so the object waits.
    pub fn not_found(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, reason, message)
    }

    pub(crate) fn from_host(error: types::Error) -> Self {
        let retry_after = error.retry_after.map(Duration::from_millis);
        Self { kind: error.kind, reason: error.reason, message: error.message, retry_after }
    }

    pub(crate) fn into_host(self) -> types::Error {
        let retry_after = self.retry_after.map(milliseconds);
        types::Error { kind: self.kind, reason: self.reason, message: self.message, retry_after }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

// This conversion is why `Error` is not itself a standard error.
impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(ErrorKind::Other, "Error", error.to_string())
    }
}
