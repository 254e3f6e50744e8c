//! The first look at a resource, with as few reads as will do.
//!
//! A list, or the result of an operation, stands in for a GET only where nothing follows from it but rest.

use jiff::Timestamp;
use pintle_api::Error;
use pintle_api::azure::{ArmId, Record};
use reqwest::Method;
use serde_json::Value;

use crate::Job;
use crate::answer::Resource;
use crate::ensure::{self, Desired, Mode, Step};

/// What a list said about a resource.
pub trait Listed: Send + Sync {
    fn body(&self) -> Value;

    /// The list showed the resource just as a GET does.
    fn was_true(&self);
}

impl Job<'_> {
    /// `result` is that of the operation that has just ended.
    pub(crate) async fn look(
        &mut self,
        desired: &Desired,
        record: &mut Option<Record>,
        result: Option<Value>,
    ) -> Result<Option<Resource>, Error> {
        let Some(record) = record else {
            // A GET would be wasted if the write after it had to wait.
            let creates = desired.mode == Mode::Whole && !desired.policy.is_skip();
            let _write = creates.then(|| self.client.ticket(&Method::PUT, self.id)).transpose()?;
            return self.get().await;
        };
        let is_resource = |body: &Value| {
            body["id"].as_str().and_then(|id| ArmId::parse(id).ok()).as_ref() == Some(self.id)
                && desired.differences(self.id, body).is_empty()
        };
        let created = result.filter(|body| !record.confirmed && self.is_plain(desired) && is_resource(body));
        if let Some(resource) = created.and_then(|body| self.at_rest(desired, record, body)) {
            return Ok(Some(resource));
        }
        let listed = match record.operation.is_none() && self.is_plain(desired) {
            true => self.ledger.listed(self.client, self.api_version).await?,
            false => None,
        };
        let Some(listed) = listed else { return self.get().await };
        let body = listed.body();
        let hash = self.key.hash(&body);
        if hash == record.shown
            && let Some(resource) = self.at_rest(desired, record, body)
        {
            listed.was_true();
            return Ok(Some(resource));
        }
        let observed = self.get().await?;
        if observed.as_ref().is_some_and(|resource| self.key.hash(&resource.body) == hash) {
            listed.was_true();
            record.shown = hash;
        }
        Ok(observed)
    }

    /// Whether the resource is read with a plain GET, whose answer may be had elsewhere.
    fn is_plain(&self, desired: &Desired) -> bool {
        desired.mode == Mode::Whole && desired.options.read_action.is_none() && self.extras.is_plain()
    }

    fn at_rest(&self, desired: &Desired, record: &Record, body: Value) -> Option<Resource> {
        let resource = Resource { body, etag: None };
        let step = ensure::step(self.id, desired, Some(record), Some(&resource), self.key, Timestamp::now());
        matches!(step, Step::Rest(_)).then_some(resource)
    }

    /// Saves a record at rest. One that changes anyway notes what Azure shows, for a list to be compared with.
    pub(crate) async fn rest(
        &mut self,
        mut record: Option<Record>,
        shown: Option<&Resource>,
    ) -> Result<(), Error> {
        if let (true, Some(record), Some(resource)) =
            (record.as_ref() != self.ledger.record(), &mut record, shown)
        {
            record.shown = self.key.hash(&resource.body);
        }
        self.save(record).await
    }
}
