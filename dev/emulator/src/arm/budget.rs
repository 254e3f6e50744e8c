//! ARM's token buckets: one for each principal, subscription and class of call.

use std::{collections::HashMap, time::Instant};

use http::Method;

use crate::message::Reply;

struct Class {
    size: f64,
    refill_per_second: f64,
    subscription_header: &'static str,
    tenant_header: &'static str,
}

const READS: Class = Class {
    size: 250.0,
    refill_per_second: 25.0,
    subscription_header: "x-ms-ratelimit-remaining-subscription-reads",
    tenant_header: "x-ms-ratelimit-remaining-tenant-reads",
};
const WRITES: Class = Class {
    size: 200.0,
    refill_per_second: 10.0,
    subscription_header: "x-ms-ratelimit-remaining-subscription-writes",
    tenant_header: "x-ms-ratelimit-remaining-tenant-writes",
};
const DELETES: Class = Class {
    subscription_header: "x-ms-ratelimit-remaining-subscription-deletes",
    tenant_header: "x-ms-ratelimit-remaining-tenant-deletes",
    ..WRITES
};

#[derive(Default)]
pub struct Budgets(HashMap<(String, String, &'static str), Bucket>);

struct Bucket {
    tokens: f64,
    at: Instant,
}

pub struct Receipt {
    header: &'static str,
    remaining: u64,
}

impl Receipt {
    pub fn stamp(&self, reply: Reply) -> Reply {
        reply.header(self.header, self.remaining)
    }
}

impl Budgets {
    /// Takes one token. Without a payer the bucket is always full.
    pub fn charge(
        &mut self,
        payer: Option<&str>,
        subscription: Option<&str>,
        method: &Method,
    ) -> Result<Receipt, Reply> {
        let class = match *method {
            Method::GET | Method::HEAD => READS,
            Method::DELETE => DELETES,
            _ => WRITES,
        };
        let (header, code) = match subscription {
            Some(_) => (class.subscription_header, "SubscriptionRequestsThrottled"),
            None => (class.tenant_header, "TenantRequestsThrottled"),
        };
        let Some(payer) = payer else { return Ok(Receipt { header, remaining: class.size as u64 - 1 }) };

        let now = Instant::now();
        let key = (payer.to_owned(), subscription.unwrap_or_default().to_lowercase(), header);
        let bucket = self.0.entry(key).or_insert(Bucket { tokens: class.size, at: now });
        let refill = (now - bucket.at).as_secs_f64() * class.refill_per_second;
        *bucket = Bucket { tokens: class.size.min(bucket.tokens + refill), at: now };
        if bucket.tokens < 1.0 {
            let message = format!("Client '{payer}' has sent too many requests. Try again after 1 second.");
            return Err(Reply::error(429, code, message).header("retry-after", 1).header(header, 0));
        }
        bucket.tokens -= 1.0;
        Ok(Receipt { header, remaining: bucket.tokens as u64 })
    }
}
