//! Waiting.

use std::time::{Duration, Instant};

/// Far beyond what anything needs, since tests share the machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Polls `check` until it gives `Ok`. Its last `Err` says what was seen instead.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Result<T, String>) -> T {
    let start = Instant::now();
    loop {
        match check().await {
            Ok(value) => return value,
            Err(seen) => assert!(start.elapsed() < PATIENCE, "never saw {what}; last saw {seen}"),
        }
        tokio::time::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(500)),
        )
        .await;
    }
}

/// Gives something that must not happen the time to happen.
pub async fn settle() {
    tokio::time::sleep(Duration::from_secs(2)).await;
}
