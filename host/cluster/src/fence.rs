//! Stops the writes of a replica that may have lost its lease.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Instant;

use parking_lot::Mutex;

use crate::ApiError;

/// Open until a deadline on the monotonic clock, which runs on while the process is paused.
#[derive(Clone, Debug)]
pub struct Fence(Arc<Mutex<Instant>>);

impl Fence {
    pub fn until(deadline: Instant) -> Self {
        Self(Arc::new(Mutex::new(deadline)))
    }

    /// Moves the deadline, unless it has passed: a closed fence never opens again.
    pub fn extend(&self, until: Instant) {
        let mut deadline = self.0.lock();
        if Instant::now() < *deadline {
            *deadline = until;
        }
    }

    pub fn close(&self) {
        *self.0.lock() = Instant::now();
    }

    pub fn check(&self) -> Result<(), ApiError> {
        if Instant::now() < *self.0.lock() {
            return Ok(());
        }
        Err(ApiError::new(0, "LeaseLost", "this replica no longer holds the plugin's lease".to_owned()))
    }

    /// Runs a write, checking before every step: waiting for a connection can outlast the lease.
    pub async fn guard<T>(&self, write: impl Future<Output = T>) -> Result<T, ApiError> {
        let mut write = pin!(write);
        poll_fn(|context| match self.check() {
            Ok(()) => write.as_mut().poll(context).map(Ok),
            Err(lost) => Poll::Ready(Err(lost)),
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn a_write_that_is_still_waiting_stops_when_the_fence_closes_for_good() {
        let later = Instant::now() + Duration::from_secs(3600);
        let fence = Fence::until(later);
        let mut sent = false;
        let write = async {
            fence.close();
            fence.extend(later);
            tokio::task::yield_now().await;
            sent = true;
        };
        assert_eq!(fence.guard(write).await.unwrap_err().reason, "LeaseLost");
        assert!(!sent);
    }
}
