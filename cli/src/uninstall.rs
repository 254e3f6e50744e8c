//! `pintle uninstall`.

use anyhow::{Context, Result, bail, ensure};

use crate::cluster::{Connection, Mode, Resource};
use crate::{dependents, output, release, roles};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin's name, as `pintle list` shows it
    #[arg(value_parser = release::plugin_name)]
    name: String,

    /// Go on although objects depend on the plugin, and release them without clean-up
    #[arg(long)]
    keep_objects: bool,

    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> Result<()> {
    let (cluster, name) = (args.connection.open().await?, args.name.as_str());
    let plugin = cluster.plugin(name).await?;
    let has_policy = plugin.as_ref().is_some_and(|plugin| !plugin.spec.grants.defines_groups.is_empty());
    // The Plugin goes first, so that the host stops before it loses its rights.
    let mut targets = Vec::from_iter(plugin.as_ref().map(|_| Resource::plugins().named(None, name)));
    targets.extend(roles::installed(&cluster, name, has_policy).await?);
    ensure!(
        !targets.is_empty(),
        "no plugin {name} is installed; if objects are stuck, `pintle release --plugin {name}` frees them"
    );

    let objects = dependents::find(&cluster, name, plugin.as_ref()).await?;
    if !objects.is_empty() && !args.keep_objects {
        let names: Vec<_> = objects.iter().map(|dependent| dependent.target.to_string()).collect();
        bail!(
            "these objects depend on the plugin {name}:{}\n\
             Delete them first, so that it can clean up, or pass --keep-objects to leave them without it.",
            output::bullets(&names)
        );
    }
    for target in &targets {
        cluster.delete(target, Mode::DryRun).await.context("nothing was changed")?;
    }
    for dependent in &objects {
        dependent.release(&cluster, Some(name), Mode::DryRun).await.context("nothing was changed")?;
    }

    for target in &targets {
        cluster.delete(target, Mode::Real).await.context("the uninstall stopped part-way; run it again")?;
    }
    // Listed anew, now that the host can put no finalizer back or on an object that has just appeared.
    let released = async {
        let objects = dependents::find(&cluster, name, plugin.as_ref()).await?;
        release::release(&cluster, &objects, Some(name)).await
    };
    released
        .await
        .with_context(|| format!("the plugin is gone; finish with `pintle release --plugin {name}`"))?;
    output::print([format!("Uninstalled {name}. Its CRDs, objects and Azure resources stay.")])
}
