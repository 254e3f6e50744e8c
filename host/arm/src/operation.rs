//! Long operations, in ARM's three styles: `Azure-AsyncOperation`, `Location` and `provisioningState`.

use std::time::Duration;

use jiff::Timestamp;
use pintle_api::azure::{ArmId, Monitor, Operation, Progress, Verb};
use pintle_api::{Error, ErrorKind};
use reqwest::Method;
use serde_json::Value;

use crate::answer::Answer;
use crate::body::field;
use crate::client::Client;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum State<'a> {
    Succeeded,
    Failed(&'a str),
    Running(&'a str),
}

impl<'a> State<'a> {
    fn named(word: &'a str) -> Self {
        match word.to_ascii_lowercase().as_str() {
            "succeeded" | "completed" | "ready" | "" => Self::Succeeded,
            "failed" | "canceled" | "cancelled" => Self::Failed(word),
            _ => Self::Running(word),
        }
    }

    pub fn of(resource: &'a Value) -> Self {
        let state =
            field(resource, "properties").and_then(|properties| field(properties, "provisioningState"));
        Self::named(state.and_then(Value::as_str).unwrap_or_default())
    }
}

pub(crate) enum Poll {
    /// With the monitor to ask next time.
    Running(Monitor, Option<Duration>),
    /// With the result, if it is an action's.
    Succeeded(Value),
    Failed(Error),
    /// ARM no longer knows the operation.
    Expired,
    /// The principal may not ask.
    Hidden,
}

impl Poll {
    pub fn result(&self) -> Option<&Value> {
        match self {
            Self::Succeeded(result) => Some(result),
            _ => None,
        }
    }
}

/// How long to wait for something that has been going on `since`: the longer it has, the longer.
pub fn patience(since: Timestamp) -> Duration {
    let age = Duration::try_from(Timestamp::now().duration_since(since)).unwrap_or_default();
    (age / 4).clamp(Duration::from_secs(1), Duration::from_secs(120))
}

pub(crate) fn begin(verb: Verb, now: Timestamp) -> Operation {
    Operation { verb, progress: Progress::Unknown, started: now, monitor: None, sets_baseline: false }
}

pub(crate) fn pending(operation: &Operation, id: &ArmId, asked: Option<Duration>) -> Error {
    let (reason, doing) = match operation.verb {
        Verb::Write => ("Provisioning", "provisioning"),
        Verb::Delete => ("Deleting", "deleting"),
        Verb::Action => ("ActionRunning", "running an action on"),
    };
    Error::new(ErrorKind::Pending, reason, format!("Azure is {doing} {id}"))
        .retry_after(asked.unwrap_or_else(|| patience(operation.started)))
}

impl Client {
    /// `operation`, once `answer` has accepted it.
    pub(crate) fn accepted(&self, operation: Operation, answer: &Answer) -> Operation {
        let url = |name| Some(self.on_origin(answer.header(name)?)?.into());
        let async_operation = url("azure-asyncoperation").or_else(|| url("operation-location"));
        // With any other status, Location is the resource itself.
        let location = url("location").filter(|_| answer.status == 202);
        let monitor = (async_operation.is_some() || location.is_some())
            .then_some(Monitor { async_operation, location });
        Operation { progress: Progress::Accepted, monitor, ..operation }
    }

    /// An error means only that the state could not be read this time.
    pub(crate) async fn poll(&self, id: &ArmId, verb: Verb, monitor: &Monitor) -> Result<Poll, Error> {
        let doing = format!("the operation on {id}");
        if let Some(url) = &monitor.async_operation {
            let answer = match self.ask(id, url).await? {
                Ok(answer) if answer.is_success() => answer,
                Ok(_) => return Ok(Poll::Expired),
                Err(lost) => return Ok(lost),
            };
            let status =
                field(&answer.body, "status").and_then(Value::as_str).filter(|word| !word.is_empty());
            match status.map(State::named) {
                None | Some(State::Running(_)) => {
                    return Ok(Poll::Running(monitor.clone(), answer.retry_after()));
                }
                Some(State::Failed(_)) => return Ok(Poll::Failed(answer.error(&doing))),
                Some(State::Succeeded) if verb == Verb::Action && monitor.location.is_some() => {}
                Some(State::Succeeded) => return Ok(Poll::Succeeded(answer.body)),
            }
        }
        let answer = match self.ask(id, monitor.location.as_deref().unwrap_or_default()).await? {
            Ok(answer) => answer,
            Err(lost) => return Ok(lost),
        };
        Ok(match answer.status {
            202 => {
                let fresh = answer.header("location").and_then(|url| self.on_origin(url)).map(String::from);
                let location = fresh.or_else(|| monitor.location.clone());
                Poll::Running(Monitor { location, ..monitor.clone() }, answer.retry_after())
            }
            200..300 => Poll::Succeeded(answer.body),
            _ => Poll::Failed(answer.error(&doing)),
        })
    }

    async fn ask(&self, id: &ArmId, url: &str) -> Result<Result<Answer, Poll>, Error> {
        // The identity's endpoint may have changed since the URL was saved.
        let Some(url) = self.on_origin(url) else { return Ok(Err(Poll::Expired)) };
        let answer = self.read(&self.request_to(Method::GET, url, id)?).await?.0;
        match answer.status {
            401 | 408 | 429 | 500.. => Err(answer.error(&format!("asking about the operation on {id}"))),
            403 => Ok(Err(Poll::Hidden)),
            300..=399 | 404 | 410 => Ok(Err(Poll::Expired)),
            _ => Ok(Ok(answer)),
        }
    }
}
