//! The image, as registries' clients see it.

use std::fs;

use pintle_e2e::{Output, built};
use pintle_image::{Image, VERSION};
use pintle_stack::TestRegistry;
use serde_json::Value;
use tokio::process::Command;

use crate::support::text;

pub async fn the_image_is_reproducible_and_minimal_and_oras_pushes_it() {
    let dir = tempfile::tempdir().unwrap();
    let [copy, first, second] = ["pintle-host", "first.tar", "second.tar"].map(|name| dir.path().join(name));
    fs::copy(built("debug/pintle-host"), &copy).unwrap();
    Image::host(&built("debug/pintle-host")).write(&first).unwrap();
    Image::host(&copy).write(&second).unwrap();
    assert!(fs::read(first).unwrap() == fs::read(second).unwrap());

    let registry = TestRegistry::open().await.unwrap();
    let program = pintle_tools::install(&["oras==1.2.3"]).await.unwrap().join("oras");
    let oras = async |args: &[&str]| {
        let mut command = Command::new(&program);
        Output::of(command.args(args).current_dir(&dir).env_clear().env("HOME", dir.path())).await.ok()
    };
    let image = format!("{}/host", registry.address());
    let tagged = format!("{image}:1");
    oras(&["cp", "--from-oci-layout", "--to-plain-http", &format!("first.tar:{VERSION}"), &tagged]).await;
    let fetch = async |what| -> Value {
        serde_json::from_str(&oras(&["manifest", what, "--plain-http", &tagged]).await).unwrap()
    };
    assert_eq!(fetch("fetch-config").await["config"]["User"], "65532:65532");
    let layer = format!("{image}@{}", text(&fetch("fetch").await, "/layers/0/digest"));
    oras(&["blob", "fetch", "--plain-http", "--output=layer.tar", &layer]).await;

    let listing = Output::of(Command::new("tar").args(["-tvf", "layer.tar"]).current_dir(&dir)).await.ok();
    let files =
        listing.lines().filter(|line| line.starts_with('-')).filter_map(|line| line.rsplit('/').next());
    let (libraries, others): (Vec<_>, Vec<_>) = files.partition(|name| name.contains(".so"));
    assert_eq!(others, ["group", "nsswitch.conf", "passwd", "ca-certificates.crt", "pintle-host"]);
    assert!(libraries.len() <= 4, "{libraries:?}");
}
