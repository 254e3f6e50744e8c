//! A server that gives recorded answers, and a client of it.

use std::sync::Arc;

use parking_lot::Mutex;
use pintle_api::azure::ArmId;
use pintle_arm::{Client, Credential};
use pintle_emulator::{Emulator, Options};
use serde_json::{Value, json};

use super::episode::{Episode, Outcome};
use super::recorded::{Exchange, ORIGIN, path_key};
use crate::rig::{CLIENT, client_of};

/// Each answer is `{status, headers, body}`. The last of a list is repeated, and a write rewinds the polls.
#[derive(Default)]
pub struct Script {
    pub resource: String,
    /// To reads of the resource, until it is written.
    pub before: Vec<Value>,
    pub answer: Value,
    pub monitor: Option<String>,
    pub polls: Vec<Value>,
    pub after: Vec<Value>,
    pub heard: Heard,
}

#[derive(Clone, Default)]
pub struct Heard {
    pub writes: Vec<Value>,
    pub polls: usize,
    pub reads: usize,
    /// Reads of anything but the resource and its monitor.
    pub strays: Vec<String>,
}

pub fn showing(body: &Value) -> Value {
    json!({"status": 200, "body": body})
}

fn absent() -> Value {
    json!({"status": 404, "body": {"error": {"code": "NotFound", "message": "It was not recorded."}}})
}

pub fn responses(exchanges: &[&Exchange]) -> Vec<Value> {
    exchanges.iter().map(|exchange| exchange.response.clone()).collect()
}

impl Script {
    pub fn reading(id: &ArmId, answers: Vec<Value>) -> Self {
        let resource = path_key(id.as_str());
        Self {
            resource,
            after: answers.clone(),
            before: answers,
            answer: json!({"status": 200}),
            ..Self::default()
        }
    }

    /// The client reads before it writes and after, which the recorded one did not always do. It is then shown a
    /// resource that needs the write, and one that matches it. Polls that were not recorded find the operation
    /// forgotten if a recorded read shows its end, and running otherwise.
    pub fn of(episode: &Episode, id: &ArmId) -> Self {
        let write = episode.write;
        let before = if write.method == "PUT" { absent() } else { showing(&json!({"id": id.as_str()})) };
        let mut polls = responses(&episode.polls);
        match (episode.polled_end(), episode.reads_to_end()) {
            (None, Some(_)) => polls.push(absent()),
            (None, None) if polls.is_empty() => {
                polls.push(json!({"status": 202, "body": {"status": "InProgress"}}))
            }
            _ => {}
        }
        let after = match (episode.outcome(), episode.reads_to_end()) {
            (Outcome::Done, Some(count)) => responses(&episode.reads[..count]),
            (Outcome::Done, None) if write.method == "DELETE" => vec![absent()],
            (Outcome::Done, None) if episode.monitor.is_none() => vec![showing(write.body())],
            (Outcome::Done, None) => vec![showing(&write.request)],
            (Outcome::Running, _) => vec![showing(write.body())],
            _ => vec![before.clone()],
        };
        let (answer, monitor) = (write.response.clone(), episode.monitor.clone());
        Self { answer, monitor, polls, after, ..Self::reading(id, vec![before]) }
    }

    fn answer(&mut self, request: &Value) -> Value {
        let next = |answers: &[Value], served: &mut usize| {
            *served += 1;
            answers[answers.len().min(*served) - 1].clone()
        };
        let (path, heard) = (path_key(request["path"].as_str().unwrap()), &mut self.heard);
        if request["method"] != "GET" {
            if heard.writes.is_empty() {
                heard.reads = 0;
            }
            heard.writes.push(request.clone());
            heard.polls = 0;
            self.answer.clone()
        } else if path == self.resource {
            next(if heard.writes.is_empty() { &self.before } else { &self.after }, &mut heard.reads)
        } else if Some(&path) == self.monitor.as_ref() {
            next(&self.polls, &mut heard.polls)
        } else {
            heard.strays.push(path);
            absent()
        }
    }
}

pub struct Stage {
    server: Emulator,
    script: Arc<Mutex<Script>>,
}

impl Stage {
    pub async fn start() -> Self {
        let server = Emulator::start(Options::default()).await.unwrap();
        server.set_client(CLIENT, pintle_emulator::Credential::Secret("secret".into()));
        let script = Arc::new(Mutex::new(Script::default()));
        let (playing, url) = (script.clone(), server.url().to_owned());
        server.stand_in(move |request| {
            let answer = playing.lock().answer(request).to_string();
            // Only ARM's own origin is moved here, so the client must still refuse any other.
            serde_json::from_str(&answer.replace(&format!("{ORIGIN}:443"), &url).replace(ORIGIN, &url))
                .unwrap()
        });
        Self { server, script }
    }

    /// With a budget of its own, so that a recorded 429 holds up no other episode.
    pub fn client(&self) -> Client {
        client_of(&self.server, Credential::ClientSecret("secret".into()))
    }

    pub fn play(&self, script: Script) {
        *self.script.lock() = script;
    }

    pub fn heard(&self) -> Heard {
        self.script.lock().heard.clone()
    }
}
