//! How a replay compares with its recording.

use anyhow::Result;
use pintle_api::recording::{Recording, Run};
use pintle_api::{Error, Outcome};
use pintle_sandbox::Report;
use serde::Serialize;
use serde_json::{Value, json};

use super::player::{Beat, has_stopped};
use crate::diff::{self, Line, Mark};
use crate::output::{self, Format};

/// Where a call names what it is about.
const NAMES: [&str; 11] = [
    "/method",
    "/url",
    "/kind",
    "/name",
    "/metadata/name",
    "/target/name",
    "/secret/name",
    "/action",
    "/id",
    "/collection",
    "/reason",
];

#[derive(Serialize)]
pub struct Verdict {
    #[serde(skip)]
    title: String,
    /// The calls, the result and the log are all as recorded.
    reproduced: bool,
    calls: Vec<Beat>,
    recorded: Value,
    /// Null if the recording could not answer a call.
    replayed: Value,
    log: String,
}

fn describe(result: &Result<Outcome, Error>) -> Value {
    match result {
        Ok(Outcome { state, reason, message, status, run_again_after }) => {
            let status = status.as_deref().map(|text| serde_json::from_str(text).unwrap_or(json!(text)));
            let delay = run_again_after.map(|delay| format!("{delay:?}"));
            json!({"state": state, "reason": reason, "message": message, "status": status, "runAgainAfter": delay})
        }
        Err(error) => json!({"state": error.kind.state(), "reason": error.reason, "message": error.message}),
    }
}

fn summary(call: &Value) -> String {
    let words = call.as_object().into_iter().flatten().flat_map(|(name, arguments)| {
        [name.as_str()].into_iter().chain(NAMES.iter().filter_map(|at| arguments.pointer(at)?.as_str()))
    });
    words.collect::<Vec<_>>().join(" ")
}

fn beat_lines(beat: &Beat) -> Vec<Line> {
    let line = |mark, number: &usize, call, note: &str| Line {
        mark,
        text: format!("{number:4}. {}{note}", summary(call)),
    };
    match beat {
        Beat::Same { number, call, error } => {
            let note = error.as_ref().map(|error| format!(": {}: {error}", error.reason));
            vec![line(Mark::Context, number, call, &note.unwrap_or_default())]
        }
        Beat::Skipped { number, call } => {
            vec![line(Mark::Removed, number, call, ": this build leaves it out")]
        }
        Beat::Unanswered { number, call } => {
            vec![line(Mark::Context, number, call, ": it got no answer in time")]
        }
        Beat::Departs { number, call, recorded } => {
            let title =
                line(Mark::Heading, number, call, ": departs from the recording (-) in this build (+)");
            [title]
                .into_iter()
                .chain(diff::lines(recorded, call).into_iter().map(|line| line.indented(6)))
                .collect()
        }
    }
}

impl Verdict {
    pub fn new(recording: &Recording, run: &Run, calls: Vec<Beat>, report: Report) -> Self {
        let Recording { object, plugin, time, .. } = recording;
        let entry = if run.finalize { "finalize" } else { "reconcile" };
        let recorded = describe(&run.result);
        let replayed = if has_stopped(&calls) { Value::Null } else { describe(&report.result) };
        let same_calls = calls.iter().all(|beat| matches!(beat, Beat::Same { .. }));
        Self {
            title: format!("{object}: {entry} by {plugin}, recorded at {time:.0}"),
            reproduced: same_calls && recorded == replayed && report.log == run.log,
            calls,
            recorded,
            replayed,
            log: report.log,
        }
    }

    fn conclusion(&self) -> String {
        let skipped = self.calls.iter().find_map(|beat| match beat {
            Beat::Skipped { number, .. } => Some(number),
            _ => None,
        });
        match (self.calls.last(), skipped) {
            _ if self.reproduced => "Reproduced: the calls, the result and the log are as recorded.".into(),
            (Some(Beat::Departs { number, .. }), _) => {
                format!(
                    "This build departs from the recording at call {number}, which therefore has no answer."
                )
            }
            (_, Some(number)) => {
                format!("This build departs from the recording at call {number}, which it leaves out.")
            }
            (Some(Beat::Unanswered { number, .. }), _) => {
                format!(
                    "The calls are as recorded, up to call {number}, in which the recorded run ran out of time."
                )
            }
            _ if self.recorded == self.replayed => {
                "The calls and the result are as recorded, and the log differs.".into()
            }
            _ => "The calls are as recorded, and the result differs.".into(),
        }
    }

    pub fn print(&self, format: Format) -> Result<()> {
        if format == Format::Json {
            return output::print_json(&json!(self));
        }
        let mut lines = vec![Line::heading(&self.title)];
        lines.extend(self.calls.iter().flat_map(beat_lines));
        lines.extend((!self.log.is_empty()).then(|| Line::heading("Log")));
        lines.extend(self.log.lines().map(|line| Line::plain(line).indented(2)));
        lines.push(Line::heading("Recorded result"));
        let words = ["state", "reason", "message"].map(|key| self.recorded[key].as_str().unwrap_or_default());
        lines.push(
            Line::plain(words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(": "))
                .indented(2),
        );
        if !self.replayed.is_null() && self.replayed != self.recorded {
            lines.push(Line::heading("This build's result"));
            lines
                .extend(diff::lines(&self.recorded, &self.replayed).into_iter().map(|line| line.indented(2)));
        }
        lines.push(Line::heading(self.conclusion()));
        diff::print(&lines)
    }
}
