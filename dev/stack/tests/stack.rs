//! The stack's promises, on the real servers. A shell script stands in for the host, so that these tests see
//! exactly what a host is given.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use pintle_stack::{Foreground, HOST_USER, HostOptions, Options, Signal, Stack};
use serde_json::json;

fn without_host() -> Options {
    Options { host: None, ..Options::default() }
}

fn script(dir: &Path, body: &str) -> PathBuf {
    let path = dir.join("host.sh");
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Returns stdout, whatever the exit status.
fn kubectl(stack: &Stack, line: &str) -> String {
    let mut command = Command::new(stack.kubectl_path());
    let output = command.envs(stack.env()).current_dir(stack.dir()).args(line.split(' ')).output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The live processes that log into `dir`.
fn processes_of(dir: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().path());
    all.filter(|process| fs::read_link(process.join("fd/2")).is_ok_and(|log| log.starts_with(dir))).collect()
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..1200 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("never saw that {what}");
}

#[tokio::test]
async fn it_serves_across_a_restart_and_leaves_nothing_when_dropped() {
    // The thread that starts the stack ends at once, which must not end the servers.
    let runtime = tokio::runtime::Handle::current();
    let starter = std::thread::spawn(move || runtime.block_on(Stack::start(without_host())));
    let stack = tokio::task::spawn_blocking(|| starter.join()).await.unwrap().unwrap().unwrap();
    let dir = stack.dir().to_owned();
    assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, 0o700);

    stack.restart_api_server().await.unwrap();
    let arm = kubectl(&stack, "get azureidentity default -o jsonpath={.spec.endpoints.resourceManager}");
    assert_eq!(arm, stack.emulator().url());
    stack.check().unwrap();

    let processes = processes_of(&dir);
    assert_eq!(processes.len(), 4);
    TcpStream::connect(stack.registry()).unwrap();
    stack.stop_registry();
    assert!(stack.check().unwrap_err().to_string().contains("registry stopped"));

    drop(stack);
    assert!(processes.iter().all(|process| !process.exists()));
    assert!(!dir.exists());
}

#[tokio::test]
async fn a_host_gets_its_restricted_account_and_its_requests_are_audited() {
    let scripts = tempfile::tempdir().unwrap();
    let body = r#"trap 'exit 0' TERM; echo "$* $GREETING $(ulimit -v)"; while :; do sleep 0.1; done"#;
    let host_binary = Some(script(scripts.path(), body));
    let options = Options { host_binary, resync: Some("2s".into()), audit: true, ..without_host() };
    let stack = Stack::start(options).await.unwrap();
    let host = stack
        .start_host(HostOptions {
            args: vec!["--extra".into()],
            env: vec![("GREETING".into(), "hello".into())],
            address_space_limit: Some(1 << 30),
            ..HostOptions::default()
        })
        .unwrap();
    eventually("the host logged", || host.log().ends_with("--resync 2s --extra hello 1048576\n")).await;

    let as_host = |line: &str| kubectl(&stack, &format!("--kubeconfig=pintle-host.kubeconfig {line}"));
    assert_eq!(as_host("auth whoami -o jsonpath={.status.userInfo.username}"), HOST_USER);
    assert_eq!(as_host("auth can-i get secrets -n default"), "no");
    assert_eq!(as_host("auth can-i get secrets -n pintle-system"), "yes");
    as_host("--as=system:serviceaccount:pintle-system:plugin-absent get --raw /api/v1/configmaps");

    let audited = || stack.audit_entries().unwrap();
    let refused = |entry: &serde_json::Value| {
        entry["requestURI"] == "/api/v1/configmaps" && entry["responseStatus"]["code"] == 403
    };
    eventually("the refusal was audited", || audited().iter().any(refused)).await;
    assert!(audited().iter().all(|entry| entry["user"]["username"] == HOST_USER));
    assert!(host.terminate().await.unwrap().success());
}

#[tokio::test]
async fn children_of_a_new_kind_are_collected() {
    let stack = Stack::start(without_host()).await.unwrap();
    let create = |object: serde_json::Value| {
        fs::write(stack.dir().join("object.json"), object.to_string()).unwrap();
        kubectl(&stack, "create -f object.json -o jsonpath={.metadata.uid}")
    };
    create(json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "crates.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Crate", "plural": "crates"},
            "versions": [
                {"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}},
            ],
        },
    }));
    kubectl(&stack, "wait --for=condition=Established crd/crates.example.com");
    stack.refresh_garbage_collector().unwrap();

    let uid = create(json!({"apiVersion": "example.com/v1", "kind": "Crate", "metadata": {"name": "owner"}}));
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Crate", "name": "owner", "uid": uid});
    create(
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "child", "ownerReferences": [owner]}}),
    );
    assert_eq!(kubectl(&stack, "get configmaps -o name"), "configmap/child");
    kubectl(&stack, "delete crate owner");
    eventually("the child was collected", || kubectl(&stack, "get configmaps -o jsonpath={.items}") == "[]")
        .await;
}

#[tokio::test]
async fn a_host_that_dies_is_reported_with_the_end_of_its_log() {
    let scripts = tempfile::tempdir().unwrap();
    let host_binary = Some(script(scripts.path(), "echo 'no such flag' >&2; exit 2"));
    let error = match Stack::start(Options { host_binary, ..Options::default() }).await {
        Err(error) => error,
        Ok(stack) => {
            eventually("the host ended", || stack.check().is_err()).await;
            stack.check().unwrap_err()
        }
    };
    let message = error.to_string();
    assert!(message.contains("pintle-host stopped (exit status: 2)") && message.ends_with("no such flag"));
}

/// Set in the copy of this executable that plays the stack's owner.
const AS_OWNER: &str = "PINTLE_TEST_AS_OWNER";

fn rerun_as_owner(test: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(AS_OWNER, "1").stdout(Stdio::piped());
    command
}

#[tokio::test]
async fn nothing_is_left_when_the_owner_is_killed() {
    if std::env::var_os(AS_OWNER).is_some() {
        let stack = Stack::start(without_host()).await.unwrap();
        println!("\nstack in {}", stack.dir().display());
        return std::future::pending().await;
    }
    let mut owner = rerun_as_owner("nothing_is_left_when_the_owner_is_killed").spawn().unwrap();
    let mut lines = BufReader::new(owner.stdout.take().unwrap()).lines().map_while(Result::ok);
    let dir = lines.find_map(|line| line.strip_prefix("stack in ").map(PathBuf::from)).unwrap();
    let running = processes_of(&dir).len();
    owner.kill().unwrap();
    owner.wait().unwrap();
    assert_eq!(running, 4);
    eventually("all is gone", || processes_of(&dir).is_empty() && !dir.exists()).await;
}

#[tokio::test]
async fn what_a_command_leaves_running_is_ended() {
    // A foreground command needs a process that starts no other children.
    if std::env::var_os(AS_OWNER).is_none() {
        let output = rerun_as_owner("what_a_command_leaves_running_is_ended").output().unwrap();
        return assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
    }
    let dir = tempfile::tempdir().unwrap();
    let mut command = Command::new("sh");
    command.args(["-c", "setsid sleep 600 & trap '' TERM; sleep 600 & exit 7"]);
    command.stderr(fs::File::create(dir.path().join("log")).unwrap());
    let mut foreground = Foreground::start(command).unwrap();
    assert_eq!(foreground.wait().await.unwrap().code(), Some(7));
    assert_eq!(processes_of(dir.path()).len(), 2);
    foreground.stop(Signal::TERM).await;
    assert_eq!(processes_of(dir.path()), Vec::<PathBuf>::new());
}
