//! Resolves conda packages and links them into a prefix.

use std::io::{IsTerminal, stderr};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use rattler::install::{IndicatifReporter, Installer};
use rattler::package_cache::PackageCache;
use rattler_conda_types::{Channel, ChannelConfig, MatchSpec, ParseStrictness, RepoDataRecord, Subdir};
use rattler_repodata_gateway::Gateway;
use rattler_solve::{SolverImpl, SolverTask, resolvo};
use rattler_virtual_packages::{VirtualPackageOverrides, VirtualPackages};

use crate::progress::{PlainLines, say};

const CHANNEL: &str = "conda-forge";
const STALLED_AFTER: Duration = Duration::from_secs(120);

pub async fn install(cache: &Path, prefix: &Path, packages: &[&str]) -> Result<()> {
    // reqwest verifies servers against the system's CA store.
    let client = reqwest::Client::builder()
        .user_agent(concat!("pintle/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(STALLED_AFTER)
        .read_timeout(STALLED_AFTER)
        .build()?;
    let records = resolve(cache, &client, packages).await?;
    let installer = Installer::new()
        .with_download_client(client)
        .with_package_cache(PackageCache::new(cache.join("packages")));
    let installer = if stderr().is_terminal() {
        installer.with_reporter(IndicatifReporter::builder().finish())
    } else {
        installer.with_reporter(PlainLines)
    };
    installer.install(prefix, records).await?;
    Ok(())
}

async fn resolve(cache: &Path, client: &reqwest::Client, packages: &[&str]) -> Result<Vec<RepoDataRecord>> {
    let specs = packages
        .iter()
        .map(|spec| MatchSpec::from_str(spec, ParseStrictness::Lenient))
        .collect::<Result<Vec<_>, _>>()?;
    let platform = Subdir::current().context("conda-forge has no packages for this platform")?;
    let channel = Channel::from_name(CHANNEL, &ChannelConfig::default_with_root_dir(cache.to_owned()));

    say(format_args!("  reading the package index"));
    let available = Gateway::builder()
        .with_client(client.clone())
        .with_cache_dir(cache.join("index"))
        .finish()
        .query([channel], [platform, Subdir::NoArch], specs.clone())
        .recursive(true)
        .await
        .context("cannot read the package index; check the network connection")?;

    let machine = VirtualPackages::detect(&VirtualPackageOverrides::default(), None)?;
    let task = SolverTask {
        specs,
        virtual_packages: machine.into_generic_virtual_packages().collect(),
        ..available.iter().map(|channel| channel.iter()).collect()
    };
    Ok(resolvo::Solver.solve(task)?.records)
}
