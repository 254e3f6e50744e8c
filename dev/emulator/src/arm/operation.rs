//! Long operations. They end when their time is up, whether or not anyone polls.

use std::{
    collections::{HashMap, VecDeque},
    time::{Duration, Instant},
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    catalog::Style,
    id::Id,
    locations, now,
    store::{Resource, Store},
};
use crate::{
    Options,
    message::{Answer, Call, Reply},
};

/// What happens when the operation ends.
pub enum Effect {
    Settle,
    Remove,
    /// Removes a soft-deleted resource for good.
    Purge,
    /// An action's result.
    Answer(Value),
}

struct Operation {
    target: Id,
    effect: Effect,
    /// The method, path and body that began it.
    request: (http::Method, String, Value),
    first_reply: Reply,
    result_url: String,
    started: Instant,
    start_time: String,
    /// Once it has ended: what a synchronous call would have answered.
    outcome: Option<Reply>,
}

pub struct Operations {
    url: String,
    duration: Duration,
    retry_after: u64,
    all: HashMap<String, Operation>,
    /// All take equally long, so the oldest ends first.
    running: VecDeque<String>,
}

fn request_of(call: &Call) -> (http::Method, String, Value) {
    (call.method.clone(), call.path.to_lowercase(), call.json().unwrap_or_default())
}

impl Operations {
    pub fn new(url: &str, options: &Options) -> Self {
        Self {
            url: url.to_owned(),
            duration: options.operation_time,
            retry_after: options.retry_after.as_secs(),
            all: HashMap::new(),
            running: VecDeque::new(),
        }
    }

    /// Marks the resource busy, and adds the style's headers to the first reply.
    pub fn begin(
        &mut self,
        call: &Call,
        resource: &mut Resource,
        effect: Effect,
        style: Style,
        mut reply: Reply,
    ) -> Reply {
        let name = Uuid::new_v4().to_string();
        let id = &resource.id;
        let root = id.subscription.as_ref().map(|id| format!("/subscriptions/{id}")).unwrap_or_default();
        let encode = |text: &str| {
            text.split('.')
                .map(|part| utf8_percent_encode(part, NON_ALPHANUMERIC).to_string())
                .collect::<Vec<_>>()
                .join(".")
        };
        let location = locations::short(resource.location().unwrap_or("global"));
        let provider = format!("{root}/providers/{}/locations/{}", encode(id.namespace()), encode(&location));
        let version = call.parameter("api-version").unwrap_or_default();
        let url = |path: String| format!("{}{path}/{name}?api-version={version}", self.url);
        let result_url = url(match id.is_group() {
            true => format!("{root}/operationresults"),
            false => format!("{provider}/operationResults"),
        });

        if matches!(style, Style::Async | Style::AsyncAndLocation) {
            reply = reply.header("azure-asyncoperation", url(format!("{provider}/operationStatuses")));
        }
        if matches!(style, Style::Location | Style::AsyncAndLocation) {
            reply = reply.header("location", &result_url);
        }
        reply = reply.header("retry-after", self.retry_after);

        let operation = Operation {
            target: id.clone(),
            effect,
            request: request_of(call),
            first_reply: reply.clone(),
            result_url,
            started: Instant::now(),
            start_time: now(),
            outcome: None,
        };
        self.all.insert(name.clone(), operation);
        self.running.push_back(name.clone());
        resource.operation = Some(name);
        reply
    }

    /// The answer to a write on a busy resource: a repeat joins the operation, anything else conflicts.
    pub fn while_busy(&self, call: &Call, resource: &Resource) -> Option<Reply> {
        let operation = &self.all[resource.operation.as_ref()?];
        if operation.request == request_of(call) {
            return Some(operation.first_reply.clone());
        }
        let message =
            format!("Another operation on '{}' is in progress. Try again when it ends.", resource.id.name);
        Some(Reply::error(409, "AnotherOperationInProgress", message))
    }

    pub fn is_removing(&self, resource: &Resource) -> bool {
        resource.operation.as_ref().is_some_and(|name| matches!(self.all[name].effect, Effect::Remove))
    }

    pub fn finish_due(&mut self, store: &mut Store) {
        while let Some(name) =
            self.running.pop_front_if(|name| self.all[name].started.elapsed() >= self.duration)
        {
            let operation = self.all.get_mut(&name).expect("a running operation is known");
            let resource =
                store.get_mut(&operation.target).filter(|found| found.operation.as_ref() == Some(&name));
            operation.outcome = Some(match (&operation.effect, resource) {
                (Effect::Settle, Some(resource)) => {
                    let resource = resource.clone();
                    store.settle(resource).reply(200)
                }
                (Effect::Answer(body), Some(resource)) => {
                    let resource = resource.clone();
                    store.settle(resource);
                    Reply::new(200, body.clone())
                }
                (Effect::Remove, Some(_)) => {
                    store.remove(&operation.target);
                    Reply::empty(200)
                }
                (Effect::Purge, _) => {
                    store.deleted.remove(&operation.target.global_name());
                    Reply::empty(200)
                }
                (Effect::Remove, None) => Reply::empty(200),
                (_, None) => Reply::error(409, "Canceled", "The resource was deleted with its parent."),
            });
        }
    }

    /// The answer to a poll of `Azure-AsyncOperation`.
    pub fn status(&self, name: &str) -> Answer {
        let operation = self.find(name)?;
        let mut reply =
            Reply::new(200, json!({"name": name, "status": "Succeeded", "startTime": operation.start_time}));
        match &operation.outcome {
            None => {
                reply.body["status"] = json!("InProgress");
                reply = reply.header("retry-after", self.retry_after);
            }
            Some(outcome) if outcome.status.is_success() => {}
            Some(outcome) => {
                reply.body["status"] = json!("Canceled");
                reply.body["error"] = outcome.body["error"].clone();
            }
        }
        Ok(reply)
    }

    /// The answer to a poll of `Location`.
    pub fn result(&self, name: &str) -> Answer {
        let operation = self.find(name)?;
        Ok(operation.outcome.clone().unwrap_or_else(|| {
            Reply::empty(202)
                .header("location", &operation.result_url)
                .header("retry-after", self.retry_after)
        }))
    }

    fn find(&self, name: &str) -> Result<&Operation, Reply> {
        self.all
            .get(name)
            .ok_or_else(|| Reply::error(404, "OperationNotFound", format!("No operation is named '{name}'.")))
    }
}
