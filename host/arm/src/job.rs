//! Carries out the steps. What a request is about to do is saved first, so the host may die at any line.

use jiff::Timestamp;
use pintle_api::azure::{ArmId, Operation, Record, Verb};
use pintle_api::{Error, ErrorKind, names};
use reqwest::Method;
use reqwest::header::{IF_MATCH, IF_NONE_MATCH};
use serde_json::Value;

use crate::answer::{Answer, Resource};
use crate::client::{Failure, Request, is_absent};
use crate::ensure::{Desired, Mode, after_failure};
use crate::notice::name_some;
use crate::operation::{Poll, pending};
use crate::{Client, Extras, HashKey, Notice, delete, ensure, origin};

/// Where one record is kept.
#[async_trait::async_trait]
pub trait Ledger: Send + Sync {
    fn record(&self) -> Option<&Record>;

    /// Creates or replaces the record, unless someone else has done so since it was read.
    async fn save(&mut self, record: Record) -> Result<(), Error>;

    async fn release(&mut self) -> Result<(), Error>;

    /// Fails if this process may no longer write to Azure.
    fn may_write(&self) -> Result<(), Error>;

    /// The claims on resources below this one, described for a person.
    async fn claims_below(&self) -> Result<Vec<String>, Error>;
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
    async fn get(&self) -> Result<Option<Resource>, Error> {
        self.client.get_with(self.id, self.api_version, &self.extras).await
    }

    /// Returns the resource once it is as desired.
    pub async fn ensure(&mut self, desired: &Desired) -> Result<Value, Error> {
        let mut record = self.ledger.record().cloned();
        let mut expired = false;
        match (self.poll().await?, &mut record) {
            (None, _) | (_, None) => {}
            (Some(Poll::Failed(error)), Some(record)) => return Err(self.give_up(record, error).await?),
            (Some(end), Some(record)) => {
                expired = matches!(end, Poll::Expired);
                record.operation.iter_mut().for_each(|operation| operation.monitor = None);
            }
        }
        let mut observed = self.get().await?;
        if self.disown_stranger(record.as_ref(), observed.as_ref()).await? {
            record = None;
        }
        // A change whose end nobody saw, and that does not show, may have failed.
        if let (true, Some(record), Some(resource)) = (expired, &mut record, &observed)
            && record.confirmed
            && !desired.differences(&resource.body).is_empty()
        {
            *record = after_failure(record);
        }
        let mut has_written = false;
        loop {
            match ensure::step(
                self.id,
                desired,
                record.as_ref(),
                observed.as_ref(),
                self.key,
                Timestamp::now(),
            ) {
                ensure::Step::Rest(next) => {
                    self.save(next.or(record)).await?;
                    return Ok(observed.map(|resource| resource.body).unwrap_or_default());
                }
                ensure::Step::Hold(next, error) => {
                    self.save(next.or(record)).await?;
                    return Err(error);
                }
                ensure::Step::Write(..) if has_written => {
                    let message = format!("{} changed while it was being written", self.id);
                    return Err(Error::new(ErrorKind::Conflict, "Changed", message));
                }
                ensure::Step::Write(next, body) => self.write(desired.mode, next, body, observed).await?,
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

    /// Gives up the record, and returns true, if someone else made the resource while our creation was in doubt.
    async fn disown_stranger(
        &mut self,
        record: Option<&Record>,
        observed: Option<&Resource>,
    ) -> Result<bool, Error> {
        let is_stranger = record
            .zip(observed)
            .is_some_and(|(record, resource)| origin::is_stranger(record, &resource.body, self.key));
        if is_stranger {
            self.ledger.release().await?;
        }
        Ok(is_stranger)
    }

    async fn write(
        &mut self,
        mode: Mode,
        record: Record,
        body: Value,
        observed: Option<Resource>,
    ) -> Result<(), Error> {
        let method = if mode == Mode::Patch { Method::PATCH } else { Method::PUT };
        let mut request = self.client.request(method, self.id, None, self.api_version)?;
        request.body = Some(body);
        request.condition = match observed {
            Some(resource) => resource.etag.map(|etag| (IF_MATCH, etag)),
            None => Some((IF_NONE_MATCH, "*".to_owned())),
        };
        let answer = self.start(record, &request.with(&self.extras)).await?;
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
    async fn give_up(&mut self, record: &Record, error: Error) -> Result<Error, Error> {
        match record.confirmed || self.get().await?.is_some() {
            true => self.save(Some(Record { confirmed: true, ..after_failure(record) })).await?,
            false => self.ledger.release().await?,
        }
        Ok(error)
    }

    pub(crate) async fn save(&mut self, record: Option<Record>) -> Result<(), Error> {
        match record.map(|record| Record { api_version: self.api_version.to_owned(), ..record }) {
            Some(record) if self.ledger.record() != Some(&record) => self.ledger.save(record).await,
            _ => Ok(()),
        }
    }

    /// Deletes a resource that [`delete::is_ours`], and releases its record. `with_contents` lets it take
    /// unclaimed resources along.
    pub async fn delete(&mut self, options: &delete::Options, with_contents: bool) -> Result<(), Error> {
        let Some(mut record) = self.ledger.record().cloned() else { return Ok(()) };
        let deleting = record.operation.as_ref().is_some_and(|operation| operation.verb == Verb::Delete);
        match self.poll().await? {
            Some(Poll::Succeeded(_)) if deleting => return self.ledger.release().await,
            Some(Poll::Failed(error)) if deleting => {
                self.save(Some(Record { operation: None, ..record })).await?;
                return Err(error);
            }
            Some(Poll::Failed(_)) => record = after_failure(&record),
            Some(_) => record.operation.iter_mut().for_each(|operation| operation.monitor = None),
            None => {}
        }
        let observed = self.get().await?;
        if self.disown_stranger(Some(&record), observed.as_ref()).await? {
            return Ok(());
        }
        let next = match delete::step(self.id, &record, observed.as_ref(), Timestamp::now()) {
            delete::Step::Release => return self.ledger.release().await,
            delete::Step::Wait(error) => return Err(error),
            delete::Step::Delete(next) => next,
        };
        self.refuse_claims_below().await?;
        if observed.is_some() && !with_contents {
            let advice =
                format!("delete them, or set {}: \"true\" to delete them with it", names::DELETE_CONTENTS);
            let unsure = |error: Error| Error {
                message: format!(
                    "cannot tell whether {} is empty, so it stays; {} skips the check: {error}",
                    self.id,
                    names::DELETE_CONTENTS
                ),
                ..error
            };
            let contents = self.client.contents(self.id, self.api_version, options).await.map_err(unsure)?;
            self.refuse_contents(contents, &advice)?;
        }
        let request =
            self.client.request(Method::DELETE, self.id, None, self.api_version)?.with(&self.extras);
        // Nothing is claimed below a resource that is marked, so the second look is the last one needed.
        self.save(Some(next)).await?;
        match self.send_delete(&request).await {
            Ok(None) => self.ledger.release().await,
            Ok(Some(answer)) => self.accept(&answer).await?.map_or(Ok(()), Err),
            Err(failure) => {
                self.save(failure.harmless.then_some(record)).await?;
                Err(failure.error)
            }
        }
    }

    /// The answer, if the deletion is still running.
    async fn send_delete(&self, request: &Request) -> Result<Option<Answer>, Failure> {
        self.refuse_claims_below().await?;
        let answer = self.client.send(request, &|| self.ledger.may_write()).await?.0;
        let monitored = || {
            let operation = self.ledger.record().and_then(|record| record.operation.clone());
            operation.is_some_and(|operation| self.client.accepted(operation, &answer).monitor.is_some())
        };
        match answer.status {
            202 => Ok(Some(answer)),
            200..300 => Ok(monitored().then_some(answer)),
            // A child that has no DELETE goes with its parent.
            405 if self.id.parent().is_some_and(|parent| parent.parent().is_some() && !parent.is_group()) => {
                Ok(None)
            }
            _ if is_absent(&answer, self.id) => Ok(None),
            _ => Err(Failure { error: answer.error(&request.doing), harmless: answer.is_refusal() }),
        }
    }

    async fn refuse_claims_below(&self) -> Result<(), Error> {
        let advice = "it goes once their objects are deleted; if one is gone already, `kubectl delete azureclaim NAME`";
        self.refuse_contents(self.ledger.claims_below().await?, advice)
    }

    fn refuse_contents(&self, mut contents: Vec<String>, advice: &str) -> Result<(), Error> {
        if contents.is_empty() {
            return Ok(());
        }
        contents.sort();
        let message = format!("{} still holds {}; {advice}", self.id, name_some(contents));
        Err(Error::new(ErrorKind::Pending, "WaitingForContents", message))
    }
}
