//! What a test sees and steers: the request log and faults.

use std::collections::BTreeMap;

use http::{HeaderName, HeaderValue, Method};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Error,
    arm::Arm,
    message::{Call, Reply},
};

#[derive(Default)]
pub struct Control {
    pub requests: Vec<Value>,
    faults: Vec<Fault>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FaultSpec {
    method: Option<String>,
    path: Option<String>,
    status: u16,
    headers: Option<BTreeMap<String, Value>>,
    #[serde(default)]
    body: Value,
    times: Option<u64>,
}

struct Fault {
    method: Option<String>,
    path: regex::Regex,
    reply: Reply,
    remaining: u64,
}

impl Fault {
    fn parse(spec: Value) -> Result<Self, Box<dyn std::error::Error>> {
        let spec: FaultSpec = serde_json::from_value(spec)?;
        if !(200..600).contains(&spec.status) {
            return Err(format!("status {} is not between 200 and 599", spec.status).into());
        }
        let mut reply = Reply::new(spec.status, spec.body);
        for (name, value) in spec.headers.unwrap_or_default() {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            reply.headers.insert(HeaderName::try_from(name)?, HeaderValue::try_from(value)?);
        }
        // ARM's paths have no case.
        let path = regex::RegexBuilder::new(&spec.path.unwrap_or_default()).case_insensitive(true).build()?;
        Ok(Self { method: spec.method, path, reply, remaining: spec.times.unwrap_or(u64::MAX) })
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
            _ => {
                let message =
                    "/_emulator/ serves GET requests, GET resources, POST faults and DELETE faults.";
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
    }

    /// The answer of the oldest fault that matches.
    pub fn fault_for(&mut self, call: &Call) -> Option<Reply> {
        let fault = self.faults.iter_mut().find(|fault| fault.matches(call))?;
        fault.remaining -= 1;
        Some(fault.reply.clone())
    }

    pub fn record(&mut self, call: &Call, reply: &Reply) {
        let as_text = |_| call.body.as_deref().map(String::from_utf8_lossy).into();
        self.requests.push(json!({
            "method": call.method.as_str(),
            "path": call.path,
            "query": call.query,
            "body": call.json().unwrap_or_else(as_text),
            "status": reply.status.as_u16(),
        }));
    }
}
