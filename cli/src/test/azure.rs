//! A case's Azure: the emulator, with operations that take no time.

use std::time::Duration;

use anyhow::{Context, Result};
use pintle_emulator::{Emulator, Options};
use serde_json::Value;

use super::case;

pub struct Cloud {
    pub emulator: Emulator,
    /// How many of its requests have been reported, or were the case's own.
    reported: usize,
}

impl Cloud {
    pub async fn start() -> Result<Self> {
        let options = Options { operation_time: Duration::ZERO, throttle: false, ..Options::default() };
        Ok(Self { emulator: Emulator::start(options).await?, reported: 0 })
    }

    pub fn arrange(&mut self, azure: &case::Azure) -> Result<()> {
        self.emulator.clear_faults();
        for resource in &azure.exists {
            let put = self.emulator.put(&resource.id, &resource.api_version, &resource.body.clone().into());
            put.with_context(|| format!("azure.exists: {}", resource.id))?;
        }
        for id in &azure.gone {
            self.emulator.remove(id).with_context(|| format!("azure.gone: {id}"))?;
        }
        for answer in &azure.answers {
            self.emulator.add_fault(answer.clone().into()).context("azure.answers")?;
        }
        self.take_writes();
        Ok(())
    }

    /// The requests other than reads since the last call.
    pub fn take_writes(&mut self) -> Vec<String> {
        let requests = self.emulator.requests().split_off(self.reported);
        self.reported += requests.len();
        let describe = |request: &Value| {
            let [method, path] = ["method", "path"].map(|key| request[key].as_str().unwrap_or_default());
            match request["status"].as_u64() {
                _ if matches!(method, "GET" | "HEAD") => None,
                Some(status @ 400..) => Some(format!("{method} {path} ({status})")),
                _ => Some(format!("{method} {path}")),
            }
        };
        requests.iter().filter_map(describe).collect()
    }
}
