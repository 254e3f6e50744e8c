//! A proxy between one host and the API server, which logs every request and misbehaves on demand.

mod exchange;
mod server;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use pintle_stack::{HostOptions, Stack};
use tokio_util::sync::CancellationToken;

pub use self::exchange::Exchange;
use crate::{eventually, host_options};

/// What happens to a request that a rule matches.
#[derive(Clone)]
pub enum Fault {
    /// It waits until the rule ends.
    Hold,
    /// It is carried out, and its answer waits until the rule ends.
    HoldAnswer,
    /// Its stream is reset, and the API server never sees it.
    Drop,
    /// It is carried out, and then its stream is reset.
    DropAnswer,
    /// It gets this status and body, and the API server never sees it.
    Answer(u16, String),
}

/// It has a thread of its own, so that a test which blocks does not falsify the times in its log.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    _stop: tokio_util::sync::DropGuard,
}

#[derive(Default)]
struct Shared {
    replica: String,
    log: Mutex<Vec<Exchange>>,
    rules: Mutex<Vec<Arc<RuleState>>>,
    watch_delay: Mutex<Duration>,
    /// Each connection keeps the tokens that were here when it was made.
    cut: Mutex<CancellationToken>,
    frozen: Mutex<CancellationToken>,
}

struct RuleState {
    fault: Fault,
    matches: Box<dyn Fn(&Exchange) -> bool + Send + Sync>,
    limit: usize,
    hits: AtomicUsize,
    /// For a fault of the answer, a request counts here once it has been carried out.
    struck: AtomicUsize,
    ended: CancellationToken,
}

/// Holds until it is dropped.
#[must_use]
pub struct Rule(Arc<RuleState>);

impl Rule {
    pub fn hits(&self) -> usize {
        self.0.struck.load(Ordering::SeqCst)
    }

    pub async fn until_hits(&self, count: usize) {
        let enough =
            async || Some(()).filter(|()| self.hits() >= count).ok_or(format!("{} hits", self.hits()));
        eventually("a rule of the proxy match", enough).await;
    }
}

impl Drop for Rule {
    fn drop(&mut self) {
        self.0.ended.cancel();
    }
}

impl Proxy {
    /// `replica` names the host in the log.
    pub fn start(stack: &Stack, replica: &str) -> Self {
        let shared = Arc::new(Shared { replica: replica.to_owned(), ..Shared::default() });
        let stop = CancellationToken::new();
        let address = server::start(stack, shared.clone(), stop.clone());
        Self { address, shared, _stop: stop.drop_guard() }
    }

    /// For a host that goes through this proxy.
    pub fn host_options(&self) -> HostOptions {
        HostOptions { api_server: Some(self.address), ..host_options() }
    }

    /// Of the rules that match a request, the oldest applies.
    pub fn always(&self, fault: Fault, matches: impl Fn(&Exchange) -> bool + Send + Sync + 'static) -> Rule {
        self.add(fault, usize::MAX, Box::new(matches))
    }

    pub fn once(&self, fault: Fault, matches: impl Fn(&Exchange) -> bool + Send + Sync + 'static) -> Rule {
        self.add(fault, 1, Box::new(matches))
    }

    fn add(&self, fault: Fault, limit: usize, matches: Box<dyn Fn(&Exchange) -> bool + Send + Sync>) -> Rule {
        let (hits, struck, ended) = Default::default();
        let rule = Arc::new(RuleState { fault, matches, limit, hits, struck, ended });
        self.shared.rules.lock().push(rule.clone());
        Rule(rule)
    }

    /// Makes every watch event from now on this late.
    pub fn delay_watches(&self, delay: Duration) {
        *self.shared.watch_delay.lock() = delay;
    }

    /// Closes every connection.
    pub fn cut(&self) {
        std::mem::take(&mut *self.shared.cut.lock()).cancel();
    }

    /// Neither reads from nor writes to any connection, new ones included, and closes none.
    pub fn freeze(&self) {
        self.shared.frozen.lock().cancel();
    }

    /// New connections work again. Frozen ones stay so, as when a NAT has forgotten them.
    pub fn thaw(&self) {
        *self.shared.frozen.lock() = CancellationToken::new();
    }

    /// The requests so far that match, oldest first.
    pub fn log(&self, matches: impl Fn(&Exchange) -> bool) -> Vec<Exchange> {
        self.shared.log.lock().iter().filter(|exchange| matches(exchange)).cloned().collect()
    }

    pub fn open_watches(&self, matches: impl Fn(&Exchange) -> bool) -> usize {
        self.log(|exchange| exchange.is_open && matches(exchange)).len()
    }
}

impl Shared {
    fn rule_for(&self, exchange: &Exchange) -> Option<Arc<RuleState>> {
        let mut rules = self.rules.lock();
        rules.retain(|rule| !rule.ended.is_cancelled());
        let applies = |rule: &&Arc<RuleState>| {
            (rule.matches)(exchange) && rule.hits.fetch_add(1, Ordering::SeqCst) < rule.limit
        };
        rules.iter().find(applies).cloned()
    }
}
