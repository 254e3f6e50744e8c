//! Carries out a deletion.

use jiff::Timestamp;
use pintle_api::azure::{Record, Verb};
use pintle_api::{Error, ErrorKind, names};
use reqwest::Method;

use crate::answer::Answer;
use crate::client::{Failure, Request, hides_absence, is_absent, unseen};
use crate::ensure::after_failure;
use crate::notice::name_some;
use crate::operation::Poll;
use crate::{Job, Notice, delete};

enum Deletion {
    Done,
    Running(Answer),
    NotOffered,
}

impl Job<'_> {
    /// Deletes a resource that [`delete::is_ours`], and releases its record. `with_contents` lets it take
    /// unclaimed resources along.
    pub async fn delete(&mut self, options: &delete::Options, with_contents: bool) -> Result<(), Error> {
        let Some(mut record) = self.ledger.record().cloned() else { return Ok(()) };
        let deleting = record.operation.as_ref().is_some_and(|operation| operation.verb == Verb::Delete);
        match self.poll().await? {
            Some(Poll::Succeeded(_)) if deleting => return self.release_with(self.gone(true)).await,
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
            delete::Step::Release if record.confirmed && !deleting && hides_absence(self.id) => {
                return Err(unseen(self.id));
            }
            delete::Step::Release => return self.release_with(self.gone(deleting)).await,
            delete::Step::Wait(error) => return Err(error),
            delete::Step::Delete(next) => *next,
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
            Ok(Deletion::Done) => self.release_with(self.gone(true)).await,
            Ok(Deletion::NotOffered) => {
                let message =
                    format!("{} stays in Azure until what holds it goes: its type has no DELETE", self.id);
                self.release_with(Notice::normal("Released", message)).await
            }
            Ok(Deletion::Running(answer)) => {
                self.notices
                    .push(Notice::normal("DeletionStarted", format!("Azure is deleting {}", self.id)));
                self.accept(&answer).await?.map_or(Ok(()), Err)
            }
            Err(failure) => {
                self.save(failure.harmless.then_some(record)).await?;
                Err(failure.error)
            }
        }
    }

    fn gone(&self, by_us: bool) -> Notice {
        match by_us {
            true => Notice::normal("Deleted", format!("deleted {}", self.id)),
            false => Notice::normal("Released", format!("{} was gone already", self.id)),
        }
    }

    async fn send_delete(&self, request: &Request) -> Result<Deletion, Failure> {
        self.refuse_claims_below().await?;
        let answer = self.client.send(request, &|| self.ledger.may_write()).await?.0;
        let monitored = || {
            let operation = self.ledger.record().and_then(|record| record.operation.clone());
            operation.is_some_and(|operation| self.client.accepted(operation, &answer).monitor.is_some())
        };
        match answer.status {
            200..300 if answer.status == 202 || monitored() => Ok(Deletion::Running(answer)),
            200..300 => Ok(Deletion::Done),
            // A setting has no DELETE. Of a resource in a group, a 405 says something else.
            405 if !self.id.is_group() && self.id.parent().is_some_and(|parent| !parent.is_group()) => {
                Ok(Deletion::NotOffered)
            }
            _ if is_absent(&answer, self.id) => Ok(Deletion::Done),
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
