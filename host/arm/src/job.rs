//! Carries out the steps. What a request is about to do is saved first, so the host may die at any line.

mod deletion;

use jiff::Timestamp;
use pintle_api::azure::{ArmId, Operation, Record};
use pintle_api::{Error, ErrorKind};
use reqwest::Method;
use reqwest::header::{IF_MATCH, IF_NONE_MATCH};
use serde_json::Value;

use crate::answer::{Answer, Resource};
use crate::client::{Failure, Request};
use crate::ensure::{Desired, Mode, UpdateMethod, after_failure, after_failure_showing};
use crate::lists::Lists;
use crate::operation::{Poll, pending};
use crate::{Client, Extras, HashKey, Listed, Notice, ensure, origin, twin};

/// Where one record is kept.
#[async_trait::async_trait]
pub trait Ledger: Send + Sync {
    fn record(&self) -> Option<&Record>;

    /// Creates or replaces the record, unless someone else has done so since it was read.
    async fn save(&mut self, record: Record) -> Result<(), Error>;

    async fn release(&mut self) -> Result<(), Error>;

    /// Fails if this process may no longer write to Azure.
    fn may_write(&self) -> Result<(), Error>;

    /// The claims on resources below this one, described for a person. A claim that was made before the last
    /// save is not missed.
    async fn claims_below(&self) -> Result<Vec<String>, Error>;

    /// The resource in a recent list, if the call is part of a drift pass.
    async fn listed(&self, _: &Client, _api_version: &str) -> Result<Option<Box<dyn Listed>>, Error> {
        Ok(None)
    }

    /// The record is another object's, and the next save takes it over.
    fn is_inherited(&self) -> bool {
        false
    }

    /// Whether some object manages `child`, which is below this resource.
    async fn is_claimed(&self, _child: &ArmId) -> Result<bool, Error> {
        Ok(false)
    }
}

/// One call about one resource.
pub struct Job<'a> {
    pub client: &'a Client,
    pub key: &'a HashKey,
    pub id: &'a ArmId,
    pub api_version: &'a str,
    pub ledger: &'a mut dyn Ledger,
    pub extras: Extras,
    /// What the call has to tell, however it ends.
    pub notices: Vec<Notice>,
}

impl<'a> Job<'a> {
    pub fn new(
        client: &'a Client,
        key: &'a HashKey,
        id: &'a ArmId,
        api_version: &'a str,
        ledger: &'a mut dyn Ledger,
    ) -> Self {
        Self { client, key, id, api_version, ledger, extras: Extras::default(), notices: Vec::new() }
    }
}

impl Job<'_> {
    pub(crate) async fn get(&self) -> Result<Option<Resource>, Error> {
        self.client.get_with(self.id, self.api_version, &self.extras).await
    }

    /// Returns the resource once it is as desired.
    pub async fn ensure(&mut self, desired: &Desired) -> Result<Value, Error> {
        self.inherit(desired).await?;
        if let Some(twin) = self.follow_twin(desired).await? {
            return Ok(twin);
        }
        let mut withheld = Vec::new();
        match self.converge(desired, &mut withheld).await {
            Err(error)
                if error.reason == twin::EXISTS && self.ledger.record().is_none_or(|it| !it.confirmed) =>
            {
                self.adopt_twin(desired, error).await
            }
            result => result.map_err(|error| self.mask(error, &withheld)),
        }
    }

    /// `withheld` gets the values that a `readAction` reads.
    async fn converge(&mut self, desired: &Desired, withheld: &mut Vec<String>) -> Result<Value, Error> {
        let mut record = self.ledger.record().cloned();
        let mut expired = false;
        let end = self.poll().await?;
        let result = end.as_ref().and_then(Poll::result).cloned();
        match (end, &mut record) {
            (None, _) | (_, None) => {}
            (Some(Poll::Failed(error)), Some(record)) => {
                return self.give_up(desired, record, withheld).await.and(Err(error));
            }
            (Some(end), Some(record)) => {
                expired = matches!(end, Poll::Expired);
                record.operation.iter_mut().for_each(|operation| operation.monitor = None);
            }
        }
        let mut observed = self.look(desired, &mut record, result).await?;
        if self.disown_stranger(record.as_ref(), observed.as_ref()).await? {
            record = None;
        }
        // A change whose end nobody saw, and that does not show, may have failed.
        if let (true, Some(record), Some(resource)) = (expired, &mut record, &observed)
            && record.confirmed
            && !desired.differences(self.id, &resource.body).is_empty()
        {
            *record = after_failure(record);
        }
        let mut has_written = false;
        loop {
            let revealed = self.reveal(desired, observed.as_ref(), withheld).await?;
            let shown = revealed.as_ref().or(observed.as_ref());
            let (step, notices) = ensure::step_with_notices(
                self.id,
                desired,
                record.as_ref(),
                shown,
                self.key,
                Timestamp::now(),
            );
            let clears = record.as_ref().is_some_and(|old| !old.cleared)
                && matches!(&step, ensure::Step::Write(next, _) if next.cleared);
            match step {
                ensure::Step::Rest(next) => {
                    self.rest(next.or(record), observed.as_ref()).await?;
                    self.notices.extend(notices);
                    return Ok(observed.map(|resource| resource.body).unwrap_or_default());
                }
                ensure::Step::Hold(next, error) => {
                    self.save(next.or(record)).await?;
                    return Err(error);
                }
                ensure::Step::Write(..) if has_written && !clears => {
                    let message = format!("{} changed while it was being written", self.id);
                    return Err(Error::new(ErrorKind::Conflict, "Changed", message));
                }
                ensure::Step::Write(next, body) => {
                    match self.write(desired, next, body, shown, notices).await {
                        // Not every object may be empty. The value then stays, and a notice says so.
                        Err(refusal) if clears && refusal.kind == ErrorKind::Invalid => {
                            self.save(record.map(|record| Record { cleared: true, ..record })).await?;
                        }
                        result => result?,
                    }
                }
            }
            has_written = true;
            record = self.ledger.record().cloned();
            // Nobody has had the time to change it.
            record
                .iter_mut()
                .flat_map(|record| &mut record.operation)
                .for_each(|write| write.sets_baseline = true);
            observed = self.get().await?;
        }
    }

    /// Gives up the record, and returns true, if someone else made the resource that now has the id.
    async fn disown_stranger(
        &mut self,
        record: Option<&Record>,
        observed: Option<&Resource>,
    ) -> Result<bool, Error> {
        let is_stranger = record
            .zip(observed)
            .is_some_and(|(record, resource)| origin::is_stranger(record, &resource.body, self.key));
        if is_stranger {
            let message = format!(
                "{} is not the resource that was claimed: someone else made it, so it is not Pintle's to delete",
                self.id
            );
            self.release_with(Notice::warning("MadeByAnother", message)).await?;
        }
        Ok(is_stranger)
    }

    pub(crate) async fn release_with(&mut self, notice: Notice) -> Result<(), Error> {
        self.ledger.release().await?;
        self.notices.push(notice);
        Ok(())
    }

    /// `notices` are told once Azure has taken the write.
    async fn write(
        &mut self,
        desired: &Desired,
        record: Record,
        mut body: Value,
        observed: Option<&Resource>,
        notices: Vec<Notice>,
    ) -> Result<(), Error> {
        let lost = observed.map(|it| Lists { id: self.id, desired }.lost_children(&it.body, &body));
        // A child that left this spec may have got an object of its own.
        for (child, list, item) in lost.into_iter().flatten() {
            if self.ledger.is_claimed(&child).await?
                && let Some(Value::Array(items)) = crate::body::at_mut(&mut body, &list)
            {
                items.push(item);
            }
        }
        let patches = desired.mode == Mode::Patch && desired.options.method != Some(UpdateMethod::Put);
        let method = if patches { Method::PATCH } else { Method::PUT };
        let mut request = self.client.request(method, self.id, None, self.api_version)?;
        request.body = Some(body);
        request.condition = match observed {
            Some(resource) => resource.etag.clone().map(|etag| (IF_MATCH, etag)),
            None => Some((IF_NONE_MATCH, "*".to_owned())),
        };
        let answer = self.start(record, &request.with(&self.extras)).await?;
        self.notices.extend(notices);
        match self.accept(&answer).await? {
            Some(running) => Err(running),
            None => Ok(()),
        }
    }

    /// Saves `record`, and sends the request that it tells of. One that had no effect leaves no trace.
    pub(crate) async fn start(&mut self, record: Record, request: &Request) -> Result<Answer, Error> {
        let before = self.ledger.record().cloned();
        let secrets = record.secrets.clone();
        self.save(Some(record)).await?;
        let ledger = &*self.ledger;
        let Failure { error, harmless } = match self.client.write(request, &|| ledger.may_write()).await {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        match before {
            _ if !harmless => {}
            Some(before) => self.save(Some(Record { secrets, ..before })).await?,
            None => self.ledger.release().await?,
        }
        Err(error)
    }

    /// Records that Azure took the request, and returns `pending` if it is not done with it.
    pub(crate) async fn accept(&mut self, answer: &Answer) -> Result<Option<Error>, Error> {
        let mut record = self.ledger.record().cloned().unwrap_or_default();
        record.operation = record.operation.map(|operation| self.client.accepted(operation, answer));
        let running =
            record.operation.as_ref().filter(|operation| operation.monitor.is_some() || answer.status == 202);
        let running = running.map(|operation| pending(operation, self.id, answer.retry_after()));
        self.save(Some(record)).await?;
        Ok(running)
    }

    /// How the recorded operation ended, if it has a monitor. Fails as `pending` while it runs.
    pub(crate) async fn poll(&mut self) -> Result<Option<Poll>, Error> {
        let Some(record) = self.ledger.record() else { return Ok(None) };
        let Some(operation @ Operation { monitor: Some(monitor), .. }) = &record.operation else {
            return Ok(None);
        };
        let (monitor, wait) = match self.client.poll(self.id, operation.verb, monitor).await? {
            Poll::Running(monitor, wait) => (monitor, wait),
            end => return Ok(Some(end)),
        };
        let running = pending(operation, self.id, wait);
        let operation = Some(Operation { monitor: Some(monitor), ..operation.clone() });
        self.save(Some(Record { operation, ..record.clone() })).await?;
        Err(running)
    }

    /// A creation that failed and left nothing behind claims nothing.
    async fn give_up(
        &mut self,
        desired: &Desired,
        record: &Record,
        withheld: &mut Vec<String>,
    ) -> Result<(), Error> {
        let observed = self.get().await?;
        // The operation's error may repeat them.
        self.reveal(desired, observed.as_ref(), withheld).await?;
        match observed {
            Some(resource) => self.save(Some(after_failure_showing(record, &resource.body))).await,
            None if record.confirmed => self.save(Some(after_failure(record))).await,
            None => self.ledger.release().await,
        }
    }

    pub(crate) async fn save(&mut self, record: Option<Record>) -> Result<(), Error> {
        match record.map(|record| Record { api_version: self.api_version.to_owned(), ..record }) {
            Some(record) if self.ledger.record() != Some(&record) => self.ledger.save(record).await,
            _ => Ok(()),
        }
    }
}
