//! Writes the host's image, for `cargo xtask dist`.

use std::path::PathBuf;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let args: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [host, archive] = &args[..] else { bail!("usage: pintle-image PINTLE_HOST ARCHIVE") };
    pintle_image::Image::host(host).write(archive)
}
