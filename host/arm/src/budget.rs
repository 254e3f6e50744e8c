//! A copy of ARM's token buckets, so that the host stops before ARM has to say so.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pintle_api::{Error, ErrorKind};
use reqwest::Method;

use crate::answer::Answer;

/// How many calls may be on their way, and so not yet counted in a header.
const IN_FLIGHT: f64 = 64.0;
const DEFAULT_PAUSE: Duration = Duration::from_secs(10);

/// One budget for each principal and subscription. It outlives clients, which a new credential replaces.
#[derive(Default)]
pub struct Budgets(Mutex<HashMap<(String, String), Arc<Budget>>>);

impl Budgets {
    pub(crate) fn of(&self, client_id: &str, subscription: Option<&str>) -> Arc<Budget> {
        let key = (client_id.to_ascii_lowercase(), subscription.unwrap_or_default().to_owned());
        self.0.lock().entry(key).or_insert_with(|| Arc::new(Budget::new(Instant::now()))).clone()
    }
}

pub(crate) struct Budget(Mutex<[Bucket; 3]>);

struct Bucket {
    size: f64,
    per_second: f64,
    tokens: f64,
    filled: Instant,
    paused_until: Instant,
    /// When the last caller that was turned away will return.
    promised: Instant,
}

fn class(method: &Method) -> (usize, &'static str) {
    match *method {
        Method::GET => (0, "reads"),
        Method::DELETE => (1, "deletes"),
        _ => (2, "writes"),
    }
}

impl Budget {
    fn new(now: Instant) -> Self {
        let bucket = |size, per_second| Bucket {
            size,
            per_second,
            tokens: size,
            filled: now,
            paused_until: now,
            promised: now,
        };
        Self(Mutex::new([bucket(250.0, 25.0), bucket(200.0, 10.0), bucket(200.0, 10.0)]))
    }

    /// Takes a token. Callers that get none are each told a later time, so that they do not return together.
    pub fn take(&self, method: &Method, now: Instant) -> Result<(), Error> {
        let (index, name) = class(method);
        let bucket = &mut self.0.lock()[index];
        bucket.refill(now);
        if bucket.tokens >= 1.0 && now >= bucket.paused_until {
            bucket.tokens -= 1.0;
            return Ok(());
        }
        let turn = Duration::from_secs_f64(1.0 / bucket.per_second);
        bucket.promised = bucket.promised.max(bucket.paused_until).max(now) + turn;
        let message = format!("ARM's allowance of {name} for this subscription is used up; waiting for more");
        Err(Error::new(ErrorKind::Pending, pintle_api::status::THROTTLED, message)
            .retry_after(bucket.promised - now))
    }

    pub fn learn(&self, method: &Method, answer: &Answer, now: Instant) {
        let (index, name) = class(method);
        let header =
            |level| answer.header(&format!("x-ms-ratelimit-remaining-{level}-{name}"))?.parse::<u32>().ok();
        let remaining = header("subscription").or_else(|| header("tenant"));
        let mut buckets = self.0.lock();
        if let Some(remaining) = remaining.map(f64::from) {
            let bucket = &mut buckets[index];
            bucket.refill(now);
            bucket.size = bucket.size.max(remaining);
            bucket.tokens = bucket.tokens.clamp(remaining - IN_FLIGHT, remaining);
        }
        // Providers also answer 429 about one busy resource, which is no reason to stop the others.
        let is_arms =
            |code: &str| ["SubscriptionRequestsThrottled", "TenantRequestsThrottled"].contains(&code);
        if answer.status == 429 && (remaining == Some(0) || is_arms(&answer.code())) {
            let until = now + answer.retry_after().unwrap_or(DEFAULT_PAUSE);
            buckets.iter_mut().for_each(|bucket| bucket.paused_until = bucket.paused_until.max(until));
        }
    }
}

impl Bucket {
    fn refill(&mut self, now: Instant) {
        let gained = now.saturating_duration_since(self.filled).as_secs_f64() * self.per_second;
        self.tokens = self.size.min(self.tokens + gained);
        self.filled = self.filled.max(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_past_the_allowance_return_at_the_rate_of_the_refill() {
        let now = Instant::now();
        let budget = Budget::new(now);
        (0..200).for_each(|_| budget.take(&Method::PUT, now).unwrap());
        let waits = [(); 3].map(|()| budget.take(&Method::PUT, now).unwrap_err().retry_after.unwrap());
        assert_eq!(waits.map(|wait| wait.as_millis()), [100, 200, 300]);
        assert!(budget.take(&Method::GET, now).is_ok());
        assert!(budget.take(&Method::PUT, now + waits[1]).is_ok());
    }
}
