//! The operator.
//!
//! ```text
//! replica: holds a Lease and decides which plugins run here
//!   plugin: pulls, checks, starts and replaces one plugin, and queues its objects
//!     object: runs one object in the sandbox, and writes down the outcome
//! monitor, traces: show all three from outside
//! ```

mod host;
mod monitor;
mod object;
mod plugin;
mod recordings;
mod replica;
mod traces;
mod upgrade_crds;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand};
use pintle_api::azure::Endpoints;
use pintle_api::{names, quantity};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

/// A run makes a few hundred small allocations, on which the C library's allocator spends a fifth of its time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs reconcilers as sandboxed WebAssembly components.
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Holds the plugins' ServiceAccounts, the Leases and the host's Secrets
    #[arg(long, env = "PINTLE_NAMESPACE", default_value = names::DEFAULT_NAMESPACE)]
    namespace: String,
    /// A private folder for pulled and compiled plugins
    #[arg(long, env = "PINTLE_CACHE_DIR", default_value = "/var/cache/pintle")]
    cache_dir: PathBuf,
    /// How often to run objects that depend on something that cannot be watched, such as Azure
    #[arg(long, env = "PINTLE_RESYNC", default_value = "10m", value_parser = quantity::duration)]
    resync: Duration,
    /// Run only plugins signed by the cosign key in this PEM file, or by another given this way
    #[arg(long, value_name = "FILE")]
    require_signature: Vec<PathBuf>,
    /// Where to find Azure for every AzureIdentity without `endpoints`, shaped like that field
    #[arg(long, env = "PINTLE_AZURE_ENDPOINTS", value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Endpoints>(text))]
    azure_endpoints: Option<Endpoints>,
    /// Serve /healthz, /readyz and /metrics here, such as 0.0.0.0:8080
    #[arg(long, env = "PINTLE_LISTEN", value_name = "IP:PORT")]
    listen: Option<SocketAddr>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Compiles one component. The host starts this itself
    #[command(hide = true)]
    Compile,
    /// Brings the installed CRDs of pintle.dev up to this version, and exits
    UpgradeCrds,
}

fn main() -> ExitCode {
    let args = Args::parse();
    if let Some(Command::Compile) = args.command {
        return pintle_sandbox::compile_main();
    }
    let filter = EnvFilter::builder().with_default_directive(tracing::Level::INFO.into()).from_env_lossy();
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .init();
    match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    // The API server is the limit long before one thread is, and waking a second costs more than a run.
    // Expensive guests have threads of their own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let shutdown = async {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        let exporter = traces::Settings::read(|name| std::env::var(name).ok())?;
        let exporter = exporter.map(traces::Exporter::start).transpose()?;
        let config =
            kube::Config::infer().await.context("cannot find a cluster; run in a pod or set KUBECONFIG")?;
        if let Some(Command::UpgradeCrds) = args.command {
            return upgrade_crds::run(&config).await;
        }
        let host = host::Host::new(&args, &config, exporter.as_ref().map(|it| it.tracer.clone()))?;
        if let Some(address) = args.listen {
            monitor::server::start(address, host.clone()).await?;
        }
        let outcome = replica::run(host, shutdown).await;
        if let Some(exporter) = exporter {
            exporter.flush().await;
        }
        outcome
    });
    runtime.shutdown_background();
    outcome
}
