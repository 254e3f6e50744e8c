//! Many runs of one plugin. `PINTLE_LANGUAGE_RUNS` sets how many.

use std::{env, fs};

use pintle_api::Reply;
use pintle_sandbox::Entry;
use serde_json::json;
use tokio::process::Command;

use crate::support::{Fake, Language, TEXT, file_of, load, result, run, succeed, trial};

const PLUGIN: &str = "PINTLE_ENDURING_PLUGIN";
const DEFAULT_RUNS: usize = 500;
const WARM_UP_RUNS: usize = 100;
/// A run that left one page behind would pass this within the default number of runs.
const MOST_GROWTH_KIB: u64 = 1536;

/// In a process of its own, whose memory no other test moves.
pub async fn many_runs_neither_trap_nor_grow(language: Language) {
    let folder = language.conformance_folder();
    language.load(&folder).await;
    let mut alone = Command::new(env::current_exe().unwrap());
    succeed(alone.args(["--ignored", "--exact", "endurance::alone"]).env(PLUGIN, file_of(&folder))).await;
}

#[tokio::test]
#[ignore = "many_runs_neither_trap_nor_grow starts it"]
async fn alone() {
    let Ok(file) = env::var(PLUGIN) else { return };
    let (plugin, object) = (load(file.as_ref()).await, trial(json!({"do": "large"})));
    let anonymous_kib_after = async |runs| {
        for _ in 0..runs {
            let broker = Fake::always(Reply::Json(json!({"text": TEXT}).to_string()));
            assert_eq!(result(run(&plugin, Entry::Reconcile, &object, broker).await), true);
        }
        let status = fs::read_to_string("/proc/self/status").unwrap();
        status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap()
    };
    let runs = env::var("PINTLE_LANGUAGE_RUNS").map_or(DEFAULT_RUNS, |runs| runs.parse().unwrap());
    let (before, after) = (anonymous_kib_after(WARM_UP_RUNS).await, anonymous_kib_after(runs).await);
    assert!(after <= before + MOST_GROWTH_KIB, "{before} KiB became {after} KiB in {runs} runs");
}
