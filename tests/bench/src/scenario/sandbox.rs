//! The CPU of one run of the luggage plugin in a fresh instance, with no cluster behind it.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use pintle_api::call::{KubeCall, State};
use pintle_api::plugin::Limits;
use pintle_api::{Call, Error, Reply};
use pintle_sandbox::{Broker, Entry, Input, Options, Sandbox};
use serde_json::json;

use crate::luggage::{Kind, NAMESPACE, ready_status};
use crate::operator::Side;
use crate::process::Pid;
use crate::results::Results;
use crate::rows::Row;
use crate::{Plan, say};

/// Enough CPU time for a clock that counts hundredths.
const SECONDS: f64 = 1.5;
const BATCH: usize = 500;

/// Answers an apply with what was applied.
struct Echo;

#[async_trait::async_trait]
impl Broker for Echo {
    async fn call(&self, call: Call) -> Result<Reply, Error> {
        match call {
            Call::Kube(KubeCall::Apply(object)) => Ok(Reply::Json(object)),
            other => Err(Error::denied(format!("the benchmark does not expect {}", other.name()))),
        }
    }
}

pub async fn run(plan: &Plan, results: &mut Results) -> Result<()> {
    say("The sandbox alone");
    results.add(Row::SandboxCpu, Side::Pintle, measure(plan, &Kind::plain(plan)?).await?.run_cpu_us);
    Ok(())
}

pub struct Costs {
    pub cold_load_ms: f64,
    pub warm_load_ms: f64,
    pub run_cpu_us: f64,
}

pub async fn measure(plan: &Plan, kind: &Kind) -> Result<Costs> {
    let cache = tempfile::tempdir()?;
    let compiler = vec![plan.host.clone().into(), "compile".into()];
    let sandbox = Sandbox::new(Options { cache_dir: cache.path().into(), compiler })?;

    let mut object = kind.object(0)?;
    object["metadata"] = json!({
        "name": object["metadata"]["name"],
        "namespace": NAMESPACE,
        "uid": "3f1c0d52-6a0e-4c56-9a51-0c1d6f3b7e88",
        "resourceVersion": "123456",
        "generation": 1,
        "creationTimestamp": "2027-01-01T00:00:00Z",
    });
    object["status"] = ready_status(&object);
    let context = json!({"config": {}, "data": null}).to_string().into();
    let input = Input { entry: Entry::Reconcile, object: object.to_string().into(), context };
    let load = async || {
        let (code, start) = (kind.plugin.code.clone(), Instant::now());
        let program = sandbox.load(code).await?;
        program.run(input.clone(), &Limits::default(), Arc::new(Echo)).await.result?;
        anyhow::Ok((start.elapsed().as_secs_f64() * 1e3, program))
    };
    // The first program is dropped, so the second comes from the cache.
    let cold_load_ms = load().await?.0;
    let (warm_load_ms, program) = load().await?;
    let batch = async || {
        for _ in 0..BATCH {
            let outcome = program.run(input.clone(), &Limits::default(), Arc::new(Echo)).await.result?;
            ensure!(outcome.state == State::Ready, "the run did not end ready: {outcome:?}");
        }
        // Lets an interrupt through.
        tokio::task::yield_now().await;
        Ok(())
    };

    batch().await?;
    let (before, mut runs) = (Pid::own().cpu()?, 0);
    while Pid::own().cpu()? - before < SECONDS {
        batch().await?;
        runs += BATCH;
    }
    Ok(Costs { cold_load_ms, warm_load_ms, run_cpu_us: (Pid::own().cpu()? - before) * 1e6 / runs as f64 })
}
