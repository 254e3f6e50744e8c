//! How many of a plugin's calls the gate has answered, and how.

use std::sync::atomic::{AtomicU64, Ordering};

use pintle_api::{Call, Error, ErrorKind, Reply};

const INTERFACES: [&str; 4] = ["kube", "secrets", "azure", "http"];
const VERDICTS: [&str; 4] = ["ok", "pending", "denied", "failed"];

#[derive(Default)]
pub struct CallCounts([[AtomicU64; VERDICTS.len()]; INTERFACES.len()]);

/// An index into [`INTERFACES`].
pub(crate) struct Interface(usize);

impl Interface {
    pub fn of(call: &Call) -> Self {
        Self(match call {
            Call::Kube(_) => 0,
            Call::Secrets(_) => 1,
            Call::Azure(_) => 2,
            Call::Http(_) => 3,
        })
    }
}

impl CallCounts {
    pub(crate) fn add(&self, interface: Interface, result: &Result<Reply, Error>) {
        let verdict = match result.as_ref().map_err(|error| error.kind) {
            Ok(_) => 0,
            Err(ErrorKind::Pending) => 1,
            Err(ErrorKind::Denied) => 2,
            Err(_) => 3,
        };
        self.0[interface.0][verdict].fetch_add(1, Ordering::Relaxed);
    }

    /// Each interface with each verdict, and its count.
    pub fn all(&self) -> impl Iterator<Item = (&'static str, &'static str, u64)> {
        INTERFACES.into_iter().zip(&self.0).flat_map(|(interface, counts)| {
            let counts = counts.iter().map(|count| count.load(Ordering::Relaxed));
            VERDICTS.into_iter().zip(counts).map(move |(verdict, count)| (interface, verdict, count))
        })
    }
}
