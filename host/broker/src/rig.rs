//! The two places where a plugin's own tests reach behind the gate. The host attaches no rig.

use pintle_api::call::HttpResponse;
use pintle_api::{Error, Need};

use crate::Broker;

/// It decides nothing about rights.
pub trait Rig: Send + Sync {
    /// Hears of the needs that the policy is about to judge.
    fn needed(&self, home: Option<&str>, needs: &[Need<'_>]);

    /// Stands in for the web, for a request that the gate has let through.
    fn answer(&self, method: &str, url: &str) -> Result<HttpResponse, Error>;
}

impl Broker {
    /// Only the first rig counts.
    pub fn attach(&self, rig: impl Rig + 'static) {
        self.rig.get_or_init(|| Box::new(rig));
    }
}
