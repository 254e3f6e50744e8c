//! The status of all four kinds.

use std::collections::BTreeMap;
use std::time::Duration;

use pintle_sdk::{Outcome, Result, Value, json};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub id: Option<String>,
    pub output: Value,
    /// Of an ArmResource: what its triggers were when the resource was made, as JSON text.
    pub replace_on: Option<BTreeMap<String, String>>,
    /// Of an ArmResource: the resource that is being made to take the place of `id`.
    pub successor: Option<String>,
    /// Of an ArmUpdate or ArmAction with work to do on deletion: how the spec named `id`.
    pub named_as: Option<String>,
    /// Of an ArmAction: the last run that ended.
    pub run_id: Option<String>,
    /// Of an ArmAction: why the answer of that run did not reach its exports.
    pub export_failure: Option<String>,
    pub exists: Option<bool>,
    pub count: Option<usize>,
    /// It is being deleted, and nothing depends on it any more.
    pub released: Option<bool>,
}

impl Status {
    /// Ends the run so that this status is stored before the next step is taken.
    pub fn store(&self, reason: &str, message: impl Into<String>) -> Outcome {
        Outcome::waiting(reason, message).status(json!(self)).run_again_after(Duration::ZERO)
    }

    pub fn ready(&self) -> Outcome {
        Outcome::ready().reason("Succeeded").status(json!(self))
    }

    /// Azure's part is done whether or not the exports worked, and other objects need the status to say so.
    pub fn with_output(self, before: &Self, output: Result<Value>) -> Result<Outcome> {
        match output {
            Ok(output) => Ok(Self { output, ..self }.ready()),
            Err(error) => {
                let output = if self.id == before.id { before.output.clone() } else { Value::Null };
                let status = Self { output, ..self };
                if status == *before { Err(error) } else { Ok(Outcome::from(error).status(json!(status))) }
            }
        }
    }
}
