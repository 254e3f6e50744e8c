//! The order of steps, and what becomes of their results.

use pintle_sdk::bindings::exports::pintle::plugin::reconciler::{Outcome, State};
use pintle_sdk::bindings::pintle::plugin::types::{Error, ErrorKind};
use pintle_sdk::{Value, json, serde_json};

use crate::arguments::{Arguments, BAD_SCRIPT, Result, Scope, as_text, bad_script};
use crate::{calls, mischief};

const STATES: [(&str, State); 4] = [
    ("ready", State::Ready),
    ("waiting", State::Waiting),
    ("failed", State::Failed),
    ("stalled", State::Stalled),
];
const KINDS: [(&str, ErrorKind); 7] = [
    ("other", ErrorKind::Other),
    ("denied", ErrorKind::Denied),
    ("not-found", ErrorKind::NotFound),
    ("pending", ErrorKind::Pending),
    ("conflict", ErrorKind::Conflict),
    ("invalid", ErrorKind::Invalid),
    ("unavailable", ErrorKind::Unavailable),
];

#[derive(Default)]
struct Run {
    scope: Scope,
    /// The `outcome` step, once one is reached.
    end: Option<Value>,
}

pub fn run(list: &str, object: &str, context: &str) -> Result<Outcome> {
    let parse = |text| serde_json::from_str::<Value>(text).map_err(bad_script);
    let (object, context) = (parse(object)?, parse(context)?);
    let in_spec = ["steps", "finalize"].iter().any(|list| object["spec"].get(list).is_some());
    let script = if in_spec { &object["spec"] } else { &context["config"] }.clone();

    let mut run = Run::default();
    run.scope.0.extend([("object".into(), object), ("context".into(), context)]);
    let results = run.steps(&script[list])?;

    let end = Arguments { step: &run.end.unwrap_or_default(), scope: &run.scope };
    let mut status: Value = end.or_default("status")?;
    if script["results"] != false && (status.is_null() || status.is_object()) {
        status["results"] = results.into();
    }
    Ok(Outcome {
        state: end.choice("state", &STATES)?,
        reason: end.or_default("reason")?,
        message: end.or_default("message")?,
        status: (!status.is_null()).then(|| as_text(&status)),
        run_again_after: end.optional("delayMs")?,
    })
}

impl Run {
    fn steps(&mut self, steps: &Value) -> Result<Vec<Value>> {
        if !steps.is_null() && !steps.is_array() {
            return Err(bad_script("steps must be a list"));
        }
        let mut entries = Vec::new();
        for step in steps.as_array().into_iter().flatten() {
            let name = step["do"].as_str().ok_or_else(|| bad_script("a step has no `do`"))?;
            if self.is_empty(&step["ifEmpty"]) == Some(false)
                || self.is_empty(&step["unlessEmpty"]) == Some(true)
            {
                entries.push(json!({"do": name, "skipped": true}));
                continue;
            }
            let (entry, value) = match self.step(name, step) {
                Ok(value) if step["quiet"] == true => (json!({"do": name, "ok": true}), value),
                Ok(value) => (json!({"do": name, "ok": value}), value),
                Err(error) if step["carryOn"] == true && error.reason != BAD_SCRIPT => {
                    (json!({"do": name, "error": describe(&error)}), Value::Null)
                }
                Err(error) => return Err(error),
            };
            if self.end.is_some() {
                break;
            }
            entries.push(entry);
            if let Some(id) = step["id"].as_str() {
                self.scope.0.insert(id.into(), value);
            }
        }
        Ok(entries)
    }

    fn is_empty(&self, path: &Value) -> Option<bool> {
        let empty = [Value::Null, json!(false), json!(""), json!([]), json!({})];
        path.as_str().map(|path| self.scope.find(path).is_none_or(|value| empty.contains(value)))
    }

    fn step(&mut self, name: &str, step: &Value) -> Result {
        let with = Arguments { step, scope: &self.scope };
        match name {
            "outcome" => {
                self.end = Some(step.clone());
                Ok(Value::Null)
            }
            "fail" => Err(Error {
                kind: with.choice("kind", &KINDS)?,
                reason: with.or_default("reason")?,
                message: with.or_default("message")?,
                retry_after: with.optional("retryAfterMs")?,
            }),
            "repeat" => self.repeat(with.get("times")?, &step["steps"]),
            _ if name.contains('.') => calls::call(name, &with),
            _ => mischief::act(name, &with),
        }
    }

    fn repeat(&mut self, times: u64, steps: &Value) -> Result {
        let outer = self.scope.0.remove("i");
        let (mut errors, mut last) = (0, Vec::new());
        for index in 0..times {
            self.scope.0.insert("i".into(), index.into());
            last = self.steps(steps)?;
            errors += last.iter().filter(|entry| entry.get("error").is_some()).count();
            if self.end.is_some() {
                break;
            }
        }
        self.scope.0.extend(outer.map(|index| ("i".into(), index)));
        Ok(json!({"errors": errors, "last": last}))
    }
}

fn describe(error: &Error) -> Value {
    let kind = KINDS.iter().find(|(_, kind)| *kind == error.kind).map(|(name, _)| name);
    let mut described = json!({"kind": kind, "reason": error.reason, "message": error.message});
    if let Some(delay) = error.retry_after {
        described["retryAfterMs"] = delay.into();
    }
    described
}
