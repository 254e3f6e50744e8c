use std::fs;
use std::path::Path;
use std::process::Stdio;

use pintle_e2e::built;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;

/// `pintle dev` in a process group of its own, with its stack under `scratch`.
fn dev(scratch: &Path, plugins: &[&str]) -> Command {
    let mut dev = Command::new(built("debug/pintle"));
    dev.arg("dev").current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).env("TMPDIR", scratch);
    for name in plugins {
        dev.arg("--plugin").arg(built(&format!("plugins/{name}.wasm")));
    }
    dev.arg("--").process_group(0).kill_on_drop(true).stdin(Stdio::null());
    dev
}

/// How many processes inherited `scratch` or log into it, and how many files it has.
fn remains(scratch: &Path) -> (usize, usize) {
    let belongs = |process: &Path| {
        let environment = fs::read(process.join("environ")).unwrap_or_default();
        String::from_utf8_lossy(&environment).contains(scratch.to_str().unwrap())
            || fs::read_link(process.join("fd/2")).is_ok_and(|log| log.starts_with(scratch))
    };
    let processes = fs::read_dir("/proc").unwrap().filter(|entry| belongs(&entry.as_ref().unwrap().path()));
    (processes.count(), fs::read_dir(scratch).unwrap().count())
}

#[tokio::test]
async fn the_demo_brings_the_examples_up_and_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let plugins = [
        "luggage",
        "arm",
        "azure-resources",
        "azure-storage",
        "azure-documentdb",
        "azure-sql",
        "azure-webapp",
    ];
    let output =
        dev(scratch.path(), &plugins).arg(built("debug/xtask")).arg("demo-inside").output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let shown = String::from_utf8(output.stdout).unwrap();
    for part in [
        "Luggage/trunk",
        "/providers/Microsoft.Sql/servers/sql-shop/databases/db-orders",
        "/managedClusters/aks-lab",
        "/sites/shop-api",
        "emulator is empty",
    ] {
        assert!(shown.contains(part), "{shown}");
    }
    assert_eq!(remains(scratch.path()), (0, 0));
}

#[tokio::test]
async fn ctrl_c_leaves_nothing_and_a_commands_status_is_passed_on() {
    let scratch = tempfile::tempdir().unwrap();
    let mut running = dev(scratch.path(), &["luggage"])
        .args(["sh", "-c", "echo up; sleep 600"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let first_line = BufReader::new(running.stdout.take().unwrap()).lines().next_line().await.unwrap();
    assert_eq!(first_line.as_deref(), Some("up"));
    assert!(remains(scratch.path()).0 >= 7);
    let interrupt = format!("kill -s INT -- -{}", running.id().unwrap());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().await.unwrap().success());
    assert_eq!(running.wait().await.unwrap().code(), Some(130));
    assert_eq!(remains(scratch.path()), (0, 0));

    assert_eq!(dev(scratch.path(), &[]).args(["sh", "-c", "exit 7"]).status().await.unwrap().code(), Some(7));
}
