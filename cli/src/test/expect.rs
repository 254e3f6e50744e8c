//! What a step should do, against what it did.

use pintle_api::call::State;
use pintle_api::{Error, ErrorKind, Outcome, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dev;
use crate::diff::{self, Line};

/// Stands for any value.
const ANY: &str = "(any)";

/// What is left out is not checked, except that the outcome is then ready.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expect {
    calls: Option<Vec<Value>>,
    writes: Option<Vec<String>>,
    outcome: Option<Ending>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Ending {
    state: Option<State>,
    error: Option<ErrorKind>,
    reason: Option<String>,
    message: Option<String>,
    status: Option<Value>,
    run_again_after: Option<String>,
}

pub struct Seen {
    /// Of the step's last run.
    pub calls: Vec<Value>,
    /// Of all its runs.
    pub writes: Vec<String>,
    pub result: Result<Outcome, Error>,
    pub log: String,
}

pub struct Mismatch {
    pub lines: Vec<Line>,
    /// An `expect` that holds, and checks what the old one did.
    pub correction: Value,
}

impl Ending {
    fn of(result: &Result<Outcome, Error>) -> Self {
        let text = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        match result {
            Ok(outcome) => Self {
                state: Some(outcome.state),
                error: None,
                reason: text(&outcome.reason),
                message: text(&outcome.message),
                status: outcome.status.as_deref().map(super::calls::parse),
                run_again_after: outcome.run_again_after.map(|delay| format!("{delay:?}")),
            },
            Err(error) => Self {
                error: Some(error.kind),
                reason: text(&error.reason),
                message: text(&error.message),
                ..Self::default()
            },
        }
    }
}

/// Without the keys that were left out. A null further down, as in a patch, is a value.
fn given(expect: &Expect) -> Value {
    let mut value = json!(expect);
    for place in ["/outcome", ""] {
        if let Some(Value::Object(fields)) = value.pointer_mut(place) {
            fields.retain(|_, field| !field.is_null());
        }
    }
    value
}

impl Seen {
    pub fn compare(&self, expect: Option<&Expect>) -> Option<Mismatch> {
        let ending = Ending::of(&self.result);
        let (calls, writes) = (Some(self.calls.clone()), Some(self.writes.clone()));
        let mut seen = given(&Expect { calls, writes, outcome: Some(ending.clone()) });
        let mut wanted = json!({});
        if let Some(mut expect) = expect.cloned() {
            let outcome = expect.outcome.get_or_insert_default();
            outcome.state = outcome.state.or(outcome.error.is_none().then_some(State::Ready));
            let ends_alike = (outcome.state, outcome.error) == (ending.state, ending.error);
            wanted = given(&expect);
            // An unexpected ending is shown whole, since its reason and message say what went wrong.
            for place in [""].into_iter().chain(ends_alike.then_some("/outcome")) {
                if let Some(Value::Object(fields)) = seen.pointer_mut(place) {
                    fields.retain(|key, _| wanted.pointer(&format!("{place}/{key}")).is_some());
                }
            }
            mask(&mut seen, &wanted);
        }
        let mut lines = diff::lines(&comparable(wanted), &comparable(seen.clone()));
        if lines.is_empty() {
            return None;
        }
        lines.extend(self.log.lines().map(|line| Line::plain(format!("printed: {line}"))));
        let frames = dev::split_backtrace(ending.message.as_deref().unwrap_or_default()).1;
        lines.extend(frames.into_iter().map(Line::plain));
        Some(Mismatch { lines, correction: seen })
    }
}

fn mask(seen: &mut Value, wanted: &Value) {
    match seen {
        _ if wanted == ANY => *seen = ANY.into(),
        Value::Object(fields) => fields.iter_mut().for_each(|(key, field)| mask(field, &wanted[key])),
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| mask(item, &wanted[at])),
        _ => {}
    }
}

/// To a diff null is absent, but in a merge patch it deletes.
fn comparable(mut value: Value) -> Value {
    fn spell_nulls(value: &mut Value) {
        match value {
            Value::Null => *value = "(null)".into(),
            Value::Object(fields) => fields.values_mut().for_each(spell_nulls),
            Value::Array(items) => items.iter_mut().for_each(spell_nulls),
            _ => {}
        }
    }
    spell_nulls(&mut value);
    json::normalize(&mut value);
    value
}
