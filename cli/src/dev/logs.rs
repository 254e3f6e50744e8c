//! Shows what plugins print, and why their objects fail, from the host's log.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::output;

const POLL: Duration = Duration::from_millis(100);

pub async fn stream(log: &Path) -> Result<Infallible> {
    let (mut log, mut line) = (BufReader::new(tokio::fs::File::open(log).await?), Vec::new());
    loop {
        log.read_until(b'\n', &mut line).await?;
        if line.ends_with(b"\n") {
            describe(&serde_json::from_slice(&line).unwrap_or_default()).iter().for_each(output::note);
            line.clear();
        } else {
            tokio::time::sleep(POLL).await;
        }
    }
}

fn describe(entry: &Value) -> Vec<String> {
    let about = entry["object"].as_str().or(entry["plugin"].as_str()).unwrap_or("host");
    if let Some(printed) = entry["output"].as_str().filter(|_| entry["target"] == "guest") {
        return printed.lines().map(|line| format!("{about}: {line}")).collect();
    }
    let Some(error) = entry["error"].as_str().filter(|_| entry["level"] == "WARN") else { return Vec::new() };
    let (cause, frames) = split_backtrace(error);
    [format!("{about}: {}: {cause}", entry["message"].as_str().unwrap_or_default())]
        .into_iter()
        .chain(frames)
        .collect()
}

/// The message of a trap without its backtrace, and that as lines.
pub fn split_backtrace(message: &str) -> (&str, Vec<String>) {
    match message.rsplit_once("; backtrace: ") {
        Some((cause, frames)) => {
            (cause, frames.split(" < ").map(|frame| format!("    at {frame}")).collect())
        }
        None => (message, Vec::new()),
    }
}
