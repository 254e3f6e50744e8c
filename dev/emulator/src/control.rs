//! What a test sees and steers: the request log, faults, and changes behind a client's back.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue, Method};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{
    Error,
    arm::Arm,
    message::{Call, Delivery, Reply},
};

#[derive(Default)]
pub struct Control {
    pub requests: Vec<Value>,
    faults: Vec<Fault>,
    release: watch::Sender<()>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct FaultSpec {
    method: Option<String>,
    path: Option<String>,
    status: Option<u16>,
    headers: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    body: Value,
    times: Option<u64>,
    #[serde(default)]
    carry_out: bool,
    answer: Option<Mishap>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Mishap {
    Drop,
    Hold,
}

struct Fault {
    method: Option<String>,
    path: regex::Regex,
    /// Stands in for the true answer.
    reply: Option<Reply>,
    carry_out: bool,
    mishap: Option<Mishap>,
    remaining: u64,
}

/// An answer that a test supplies.
#[derive(Deserialize)]
struct Canned {
    status: u16,
    headers: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    body: Value,
}

impl Canned {
    fn reply(self) -> Result<Reply, Box<dyn std::error::Error>> {
        if !(200..600).contains(&self.status) {
            return Err(format!("status {} is not between 200 and 599", self.status).into());
        }
        let mut reply = Reply::new(self.status, self.body);
        for (name, value) in self.headers.unwrap_or_default() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            reply.headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        Ok(reply)
    }
}

/// Takes `{method, path, query, body}`, and gives `{status, headers, body}`.
pub type StandIn = Box<dyn FnMut(&Value) -> Value + Send>;

pub fn ask(stand_in: &mut StandIn, call: &Call) -> Reply {
    let canned = serde_json::from_value(stand_in(&describe(call)));
    let reply = canned.map_err(Into::into).and_then(Canned::reply);
    reply.unwrap_or_else(|error| Reply::error(500, "InvalidStandIn", error.to_string()))
}

impl Fault {
    fn parse(spec: Value) -> Result<Self, Box<dyn std::error::Error>> {
        let spec: FaultSpec = serde_json::from_value(spec)?;
        if spec.status.is_none() && spec.answer.is_none() {
            return Err("missing field `status`".into());
        }
        let canned = |status| Canned { status, headers: spec.headers, body: spec.body }.reply();
        let reply = spec.status.map(canned).transpose()?;
        // ARM's paths have no case.
        let path = regex::RegexBuilder::new(&spec.path.unwrap_or_default()).case_insensitive(true).build()?;
        Ok(Self {
            method: spec.method,
            path,
            reply,
            carry_out: spec.carry_out,
            mishap: spec.answer,
            remaining: spec.times.unwrap_or(u64::MAX),
        })
    }

    fn matches(&self, call: &Call) -> bool {
        self.remaining > 0
            && self.method.as_ref().is_none_or(|method| method.eq_ignore_ascii_case(call.method.as_str()))
            && self.path.is_match(&call.path)
    }
}

impl Control {
    pub fn answer(&mut self, name: &str, call: &Call, arm: &mut Arm) -> Reply {
        match (&call.method, name) {
            (&Method::GET, "requests") => Reply::new(200, self.requests.clone().into()),
            (&Method::GET, "resources") => Reply::new(200, arm.resources().into()),
            (&Method::POST, "faults") => match call.json().map(|fault| self.add_fault(fault)) {
                Ok(Ok(())) => Reply::new(200, json!({})),
                Ok(Err(error)) => Reply::error(400, "InvalidFault", error.to_string()),
                Err(refusal) => refusal,
            },
            (&Method::DELETE, "faults") => {
                self.clear_faults();
                Reply::new(200, json!({}))
            }
            (&Method::PATCH | &Method::DELETE, _) if name.starts_with("resources/") => {
                let id = percent_decode_str(&name["resources".len()..]).decode_utf8_lossy();
                let imposed = call.json().and_then(|patch| match (call.method == Method::DELETE, patch) {
                    (true, _) => arm.impose(&id, &Value::Null),
                    (false, Value::Null) => Err(Reply::invalid_content("it must be a JSON object")),
                    (false, patch) => arm.impose(&id, &patch),
                });
                imposed.err().unwrap_or_else(|| Reply::new(200, json!({})))
            }
            _ => {
                let message = "/_emulator/ serves GET requests, GET resources, \
                    PATCH and DELETE resources/ID, POST faults and DELETE faults.";
                Reply::error(404, "NotFound", message)
            }
        }
    }

    pub fn add_fault(&mut self, spec: Value) -> Result<(), Error> {
        self.faults.push(Fault::parse(spec).map_err(|error| Error::Fault(error.to_string()))?);
        Ok(())
    }

    pub fn clear_faults(&mut self) {
        self.faults.clear();
        self.release.send_replace(());
    }

    /// Answers an ARM call as the oldest fault that matches says, or else by carrying it out.
    pub fn intercept(&mut self, call: &Call, carry_out: impl FnOnce() -> Reply) -> Reply {
        let Some(fault) = self.faults.iter_mut().find(|fault| fault.matches(call)) else {
            return carry_out();
        };
        fault.remaining -= 1;
        let mut reply = match &fault.reply {
            None => carry_out(),
            Some(reply) => {
                if fault.carry_out {
                    carry_out();
                }
                reply.clone()
            }
        };
        match fault.mishap {
            Some(Mishap::Drop) => reply.delivery = Delivery::Dropped,
            Some(Mishap::Hold) => reply.delivery = Delivery::Held(self.release.subscribe()),
            None => {}
        }
        reply
    }

    pub fn record(&mut self, call: &Call, reply: &Reply) {
        let mut entry = describe(call);
        entry["status"] = reply.status.as_u16().into();
        self.requests.push(entry);
    }
}

fn describe(call: &Call) -> Value {
    let as_text = |_| call.body.as_deref().map(String::from_utf8_lossy).into();
    json!({
        "method": call.method.as_str(),
        "path": call.path,
        "query": call.query,
        "body": call.json().unwrap_or_else(as_text),
    })
}
