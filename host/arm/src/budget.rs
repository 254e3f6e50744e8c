//! A copy of ARM's token buckets, so that the host stops before ARM has to say so.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pintle_api::requests::RequestCounts;
use pintle_api::{Error, ErrorKind};
use reqwest::Method;

use crate::answer::Answer;

/// How far a header may be behind, since answers overtake each other.
const OVERTAKEN: f64 = 64.0;
const DEFAULT_PAUSE: Duration = Duration::from_secs(10);
const CLASSES: [&str; 3] = ["reads", "deletes", "writes"];

/// One budget for each principal and subscription. It outlives clients, which a new credential replaces.
#[derive(Default)]
pub struct Budgets {
    each: Mutex<HashMap<(String, String), Arc<Budget>>>,
    /// All that was sent, by any principal.
    pub requests: RequestCounts,
}

/// What a principal has left of one class of calls, in the subscription where it has least.
#[derive(Debug, PartialEq)]
pub struct Allowance {
    pub class: &'static str,
    pub remaining: f64,
    /// Until those who were turned away have had their turn.
    pub wait: Duration,
}

impl Budgets {
    pub(crate) fn of(&self, client_id: &str, subscription: Option<&str>) -> Arc<Budget> {
        let key = (client_id.to_ascii_lowercase(), subscription.unwrap_or_default().to_owned());
        self.each.lock().entry(key).or_insert_with(|| Arc::new(Budget::new(Instant::now()))).clone()
    }

    /// Empty before the principal's first call.
    pub(crate) fn allowances(&self, client_id: &str, now: Instant) -> Vec<Allowance> {
        let each = self.each.lock();
        let least = |(index, class): (usize, &'static str)| {
            let own = each.iter().filter(|((client, _), _)| client.eq_ignore_ascii_case(client_id));
            let states = own.map(|(_, budget)| {
                let bucket = &mut budget.0.lock()[index];
                bucket.refill(now);
                (bucket.tokens, bucket.promised.max(bucket.paused_until))
            });
            let (tokens, free) = states.reduce(|one, other| (one.0.min(other.0), one.1.max(other.1)))?;
            Some(Allowance { class, remaining: tokens.max(0.0), wait: free.saturating_duration_since(now) })
        };
        CLASSES.into_iter().enumerate().filter_map(least).collect()
    }
}

pub(crate) struct Budget(Mutex<[Bucket; 3]>);

struct Bucket {
    size: f64,
    per_second: f64,
    tokens: f64,
    /// The tickets that exist, which ARM may not have counted yet.
    tickets: u32,
    filled: Instant,
    paused_until: Instant,
    /// When the last caller that was turned away will return.
    promised: Instant,
}

/// One token. It goes back into its bucket unless it is spent.
pub(crate) struct Ticket {
    budget: Arc<Budget>,
    class: usize,
    spent: AtomicBool,
}

fn class(method: &Method) -> usize {
    match *method {
        Method::GET | Method::HEAD => 0,
        Method::DELETE => 1,
        _ => 2,
    }
}

impl Budget {
    fn new(now: Instant) -> Self {
        let bucket = |size, per_second| Bucket {
            size,
            per_second,
            tokens: size,
            tickets: 0,
            filled: now,
            paused_until: now,
            promised: now,
        };
        Self(Mutex::new([bucket(250.0, 25.0), bucket(200.0, 10.0), bucket(200.0, 10.0)]))
    }

    /// Takes a token. Callers that get none are each told a later time, so that they do not return together.
    pub fn take(self: &Arc<Self>, method: &Method, now: Instant) -> Result<Ticket, Error> {
        self.take_down_to(0.0, method, now).map(|(ticket, _)| ticket)
    }

    /// Takes a token ahead of those who wait, for work that would have to start over. It is good after the delay.
    pub fn borrow(self: &Arc<Self>, method: &Method, now: Instant) -> Result<(Ticket, Duration), Error> {
        self.take_down_to(-OVERTAKEN, method, now)
    }

    fn take_down_to(
        self: &Arc<Self>,
        floor: f64,
        method: &Method,
        now: Instant,
    ) -> Result<(Ticket, Duration), Error> {
        let class = class(method);
        let bucket = &mut self.0.lock()[class];
        bucket.refill(now);
        if bucket.tokens >= floor + 1.0 && now >= bucket.paused_until {
            bucket.tokens -= 1.0;
            bucket.tickets += 1;
            let delay = Duration::from_secs_f64(bucket.tokens.min(0.0).abs() / bucket.per_second);
            return Ok((Ticket { budget: self.clone(), class, spent: AtomicBool::new(false) }, delay));
        }
        let turn = Duration::from_secs_f64(1.0 / bucket.per_second);
        bucket.promised = bucket.promised.max(bucket.paused_until).max(now) + turn;
        let name = CLASSES[class];
        let message = format!("ARM's allowance of {name} for this subscription is used up; waiting for more");
        Err(Error::new(ErrorKind::Pending, pintle_api::status::THROTTLED, message)
            .retry_after(bucket.promised - now))
    }
}

impl Ticket {
    pub fn spend(&self) {
        self.spent.store(true, Ordering::Relaxed);
    }

    pub fn learn(&self, answer: &Answer, now: Instant) {
        let name = CLASSES[self.class];
        let header =
            |level| answer.header(&format!("x-ms-ratelimit-remaining-{level}-{name}"))?.parse::<u32>().ok();
        let remaining = header("subscription").or_else(|| header("tenant"));
        let mut buckets = self.budget.0.lock();
        if let Some(remaining) = remaining.map(f64::from) {
            let bucket = &mut buckets[self.class];
            bucket.refill(now);
            bucket.size = bucket.size.max(remaining);
            let certain = remaining - f64::from(bucket.tickets - 1);
            bucket.tokens = bucket.tokens.clamp(certain - OVERTAKEN, certain);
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

impl Drop for Ticket {
    fn drop(&mut self) {
        let bucket = &mut self.budget.0.lock()[self.class];
        bucket.tickets -= 1;
        if !*self.spent.get_mut() {
            bucket.tokens = bucket.size.min(bucket.tokens + 1.0);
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
        let budget = Arc::new(Budget::new(now));
        (0..200).for_each(|_| budget.take(&Method::PUT, now).unwrap().spend());
        let waits = [(); 3].map(|()| budget.take(&Method::PUT, now).err().unwrap().retry_after.unwrap());
        assert_eq!(waits.map(|wait| wait.as_millis()), [100, 200, 300]);
        assert!(budget.take(&Method::GET, now).is_ok());
        assert!(budget.take(&Method::PUT, now + waits[1]).is_ok());
        assert_eq!(budget.borrow(&Method::DELETE, now).ok().unwrap().1, Duration::ZERO);
    }

    #[test]
    fn an_allowance_is_that_of_the_principals_emptiest_subscription() {
        let budgets = Budgets::default();
        let [_, busy] = ["idle", "busy"].map(|subscription| budgets.of("A", Some(subscription)));
        let now = Instant::now();
        (0..203).flat_map(|_| busy.take(&Method::PUT, now)).for_each(|ticket| ticket.spend());
        let writes = Allowance { class: "writes", remaining: 0.0, wait: Duration::from_millis(300) };
        let allowances = budgets.allowances("a", now);
        assert_eq!((allowances[0].remaining, &allowances[2]), (250.0, &writes));
        assert_eq!(budgets.allowances("b", now), []);
    }

    #[test]
    fn a_header_is_read_less_the_calls_on_their_way_and_an_unspent_token_returns() {
        let now = Instant::now();
        let budget = Arc::new(Budget::new(now));
        let [answered, on_its_way] = [(); 2].map(|()| budget.take(&Method::PUT, now).unwrap());
        let left = ("x-ms-ratelimit-remaining-subscription-writes".parse().unwrap(), 1.into());
        let headers = [left].into_iter().collect();
        answered.learn(&Answer { status: 200, headers, body: Default::default() }, now);
        assert!(budget.take(&Method::PUT, now).is_err());
        drop(on_its_way);
        budget.take(&Method::PUT, now).unwrap().spend();
        assert_eq!(budget.borrow(&Method::PUT, now).ok().unwrap().1.as_millis(), 100);
    }
}
