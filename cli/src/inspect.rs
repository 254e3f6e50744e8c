//! `pintle inspect`.

use anyhow::Result;
use pintle_api::names;
use serde_json::json;

use crate::login::Login;
use crate::output::{self, Format};
use crate::{rights, source};

#[derive(clap::Args)]
pub struct Args {
    /// A file from `pintle build`, or a reference to one in a registry
    #[arg(value_name = "FILE|REF")]
    source: String,

    /// JSON has the whole manifest, CRDs included
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// The namespace of the host, in which any right is flagged
    #[arg(long, value_name = "NAME", default_value = names::DEFAULT_NAMESPACE)]
    host_namespace: String,

    #[command(flatten)]
    login: Login,
}

pub async fn run(args: Args) -> Result<()> {
    let (plugin, image) = source::file_or_image(&args.source, &args.login).await?;
    let (manifest, requests) = (&plugin.manifest, plugin.manifest.all_requests());
    let mut statements = rights::traits(&plugin);
    statements.extend(rights::split(&requests).iter().map(|right| right.statement(&args.host_namespace)));
    if args.output == Format::Json {
        return output::print_json(&json!({
            "name": manifest.name,
            "version": manifest.version,
            "image": image,
            "kinds": plugin.kinds,
            "requests": requests,
            "rights": statements,
            "manifest": manifest,
        }));
    }
    let mut lines = vec![format!("{} {}", manifest.name, manifest.version)];
    lines.extend(
        Some(format!("About: {}", manifest.description)).filter(|_| !manifest.description.is_empty()),
    );
    lines.extend(image.map(|image| format!("Image: {image}")));
    lines.extend([String::new(), "It asks to:".into()]);
    lines.extend(statements.iter().flat_map(|statement| statement.lines('-')));
    output::print(lines)
}
