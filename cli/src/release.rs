//! `pintle release`: the way out when nothing is left to run an object's clean-up.

use anyhow::{Context, Result};
use pintle_api::manifest;

use crate::cluster::{self, Cluster, Connection, Detail, Mode};
use crate::dependents::{self, Dependent};
use crate::discovery::Kinds;
use crate::output;

#[derive(clap::Args)]
#[command(
    after_help = "Others' finalizers stay. A running plugin takes back the objects that are not being deleted."
)]
pub struct Args {
    /// The object to free, such as luggage/trunk
    #[arg(value_name = "KIND/NAME", required_unless_present = "plugin", conflicts_with = "plugin")]
    object: Option<String>,

    /// The object's namespace [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = cluster::namespace, conflicts_with = "plugin")]
    namespace: Option<String>,

    /// Free every object that this plugin holds, in all namespaces
    #[arg(long, value_name = "NAME", value_parser = plugin_name)]
    plugin: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

pub fn plugin_name(text: &str) -> Result<String, String> {
    manifest::check_name(text).map(|()| text.to_owned())
}

pub async fn run(args: Args) -> Result<()> {
    let cluster = args.connection.open().await?;
    let objects = match &args.plugin {
        Some(name) => dependents::find(&cluster, name, cluster.plugin(name).await?.as_ref()).await?,
        None => {
            let namespace = args.namespace.as_deref().unwrap_or(cluster.client.default_namespace());
            let target =
                Kinds::discover(&cluster).await?.target(&args.object.unwrap_or_default(), namespace)?;
            let object = cluster.get(&target, Detail::Metadata).await?;
            vec![Dependent { object: object.with_context(|| format!("{target} does not exist"))?, target }]
        }
    };
    if release(&cluster, &objects, args.plugin.as_deref()).await? == 0 {
        output::print(["Pintle holds nothing there, so nothing was changed."])?;
    }
    Ok(())
}

/// Returns how many of the objects were held.
pub async fn release(cluster: &Cluster, objects: &[Dependent], plugin: Option<&str>) -> Result<usize> {
    let mut released = 0;
    for dependent in objects {
        if dependent.release(cluster, plugin, Mode::Real).await? {
            output::print([format!("Released {}", dependent.target)])?;
            released += 1;
        }
    }
    if released > 0 {
        output::print([
            "Clean-up is skipped: Azure resources, and children in other namespaces, stay as they are.",
            "So do their claims, which hold up the deletion of what is above them; see `kubectl get azureclaims`.",
        ])?;
    }
    Ok(released)
}
