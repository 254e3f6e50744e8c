//! `pintle push`.

use std::path::PathBuf;

use anyhow::Result;
use pintle_oci::Reference;

use crate::login::Login;
use crate::source::Loaded;
use crate::{files, output};

#[derive(clap::Args)]
pub struct Args {
    /// A file from `pintle build`
    file: PathBuf,

    /// Such as registry.example.com/team/plugin:1.0.0; only loopback is spoken to in plain HTTP
    #[arg(value_name = "REF")]
    image: String,

    #[command(flatten)]
    login: Login,
}

pub async fn run(args: Args) -> Result<()> {
    let reference = Reference::parse(&args.image)?;
    let bytes = files::bytes(&args.file)?;
    Loaded::new(&bytes, &args.file.display().to_string())?;
    let digest = pintle_oci::push(&args.image, bytes, args.login.credentials(&args.image)?).await?;
    output::print([reference.pinned_to(&digest)?.to_string()])
}
