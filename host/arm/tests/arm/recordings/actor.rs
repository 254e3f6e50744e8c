//! Has the client make a recorded request, as the controller would.

use pintle_api::azure::{ArmId, Origin, Record};
use pintle_api::{Error, ErrorKind, json};
use pintle_arm::ensure::{Desired, Mode};
use pintle_arm::{Client, HashKey, Job, delete};
use serde_json::Value;

use super::episode::{Episode, Outcome};
use super::recorded::{Exchange, path_key};
use super::stage::{Heard, Script, Stage, showing};
use crate::rig::{Memory, desired};

pub struct Actor<'a> {
    stage: &'a Stage,
    pub client: Client,
    key: HashKey,
    pub id: ArmId,
    action: &'a str,
    pub version: &'a str,
    pub ledger: Memory,
}

pub fn normalized(value: &Value) -> Value {
    let mut value = value.clone();
    json::normalize(&mut value);
    value
}

/// The recorded body, less the name that ASO repeats from the URL.
pub fn asked_for(write: &Exchange) -> Desired {
    let mut body = normalized(&write.request);
    body.as_object_mut().map(|fields| fields.shift_remove("name"));
    Desired { mode: if write.method == "PATCH" { Mode::Patch } else { Mode::Whole }, ..desired(body) }
}

impl<'a> Actor<'a> {
    pub fn new(stage: &'a Stage, exchange: &'a Exchange) -> Result<Self, Error> {
        let (path, query) = exchange.target.split_once('?').unwrap();
        let version = query.split('&').find_map(|pair| pair.strip_prefix("api-version=")).unwrap();
        let (id, action) = path.rsplit_once('/').filter(|_| exchange.method == "POST").unwrap_or((path, ""));
        // One recorded name has an encoded slash, which the client would refuse to send.
        let id = ArmId::parse_either(&id.trim_end_matches('/').replace("%2F", "-"))?;
        let (client, key) = (stage.client(), HashKey::new(b"key"));
        Ok(Self { stage, client, key, id, action, version, ledger: Memory::default() })
    }

    fn job(&mut self) -> Job<'_> {
        let Self { client, key, id, version, ledger, .. } = self;
        Job::new(client, key, id, version, ledger)
    }

    /// Calls until the client stops waiting, or has had time to hear every recorded answer.
    pub async fn perform(&mut self, episode: &Episode<'_>, script: Script) -> Outcome {
        let (write, action) = (episode.write, self.action);
        let calls = 2 * (script.polls.len() + script.after.len() + 1);
        self.stage.play(script);
        if write.method == "DELETE" {
            self.ledger.record =
                Some(Record { origin: Origin::Created, confirmed: true, ..Record::default() });
        }
        let read_fails = episode.reads.iter().any(|read| read.status() >= 500) && write.status() < 300;
        for _ in 0..calls {
            let result = match write.method.as_str() {
                "DELETE" => self.job().delete(&delete::Options::default(), true).await,
                "POST" => {
                    let body = Some(write.request.clone()).filter(|body| !body.is_null());
                    self.job().act(action, body, &[], "1").await.map(|result| {
                        assert!(
                            write.status() != 200 || result == normalized(write.body()),
                            "{}",
                            write.path
                        );
                    })
                }
                _ => self.job().ensure(&asked_for(write)).await.map(drop),
            };
            match result {
                Ok(()) => return Outcome::Done,
                Err(error) if error.kind == ErrorKind::Pending && write.status() < 300 => {}
                Err(error) if error.kind == ErrorKind::Unavailable && read_fails => {}
                Err(error) if write.status() < 300 => return Outcome::Failed(error.reason),
                Err(error) if error.reason == format!("Http{}", write.status()) => {
                    return Outcome::Refused("".into());
                }
                Err(error) => return Outcome::Refused(error.reason),
            }
        }
        Outcome::Running
    }

    /// What is wrong with the requests that the server heard during `perform`.
    pub fn misconduct(&self, episode: &Episode, heard: &Heard) -> Option<String> {
        let write = episode.write;
        let Some(sent) = heard.writes.first() else { return Some("nothing was sent".into()) };
        let same_body = write.method != "PUT" || sent["body"] == asked_for(write).body;
        if sent["method"] != write.method
            || path_key(sent["path"].as_str().unwrap()) != write.path
            || !same_body
        {
            return Some(format!("another request was sent: {sent}"));
        }
        if heard.polls < episode.polls.len().max(episode.monitor.iter().count()) {
            return Some(format!("only {} of {} polls were made", heard.polls, episode.polls.len()));
        }
        heard.strays.first().map(|stray| format!("{stray} was read"))
    }

    /// One pass over a resource that Azure shows this way: an error says why the client did not leave it be.
    pub async fn rests(&mut self, desired: &Desired, shown: &Value) -> Result<(), String> {
        self.stage.play(Script::reading(&self.id, vec![showing(shown)]));
        let result = self.job().ensure(desired).await;
        match self.stage.heard().writes.is_empty() {
            true => result.map(drop).map_err(|error| error.message),
            false => Err("it was written".into()),
        }
    }
}
