//! Microsoft's Python SDK as a client that owes nothing to this project.

use std::time::Duration;

use pintle_emulator::{Credential, Emulator, Options, SUBSCRIPTION_ID, TENANT_ID};
use serde_json::{Value, json};
use tokio::process::Command;

const CLIENT: &str = "00000000-0000-0000-0000-0000000000c1";

#[tokio::test]
async fn microsofts_python_sdk_creates_polls_lists_and_deletes() {
    let packages: Vec<_> = include_str!("requirements.txt").lines().collect();
    let python = pintle_tools::install_python(&packages).await.unwrap().join("python");
    let options = Options { operation_time: Duration::from_millis(300), page_size: 2, ..Options::default() };
    let emulator = Emulator::start(options).await.unwrap();
    emulator.set_client(CLIENT, Credential::Secret("not-real".into()));
    let ca = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca, emulator.ca_pem()).unwrap();

    let output = Command::new(python)
        .env_clear()
        .args(["-I", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/emulator/sdk.py"), emulator.url()])
        .arg(ca.path())
        .args([TENANT_ID, SUBSCRIPTION_ID, CLIENT, "not-real"])
        .kill_on_drop(true)
        .output()
        .await
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected = json!({
        "storage": {"states": ["Succeeded", "Succeeded", "Succeeded"], "listed": ["one", "three", "two"], "left": ["one", "three"]},
        "network": {"state": "Succeeded", "subnets": ["web"], "left": []},
        "vault": {"state": "Succeeded", "deleted": ["safe"], "left": []},
        "inGroup": ["net", "one", "three"],
        "afterwards": "ResourceGroupNotFound",
    });
    assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), expected);
    assert!(emulator.resources().is_empty());
    let asked = json!(emulator.requests()).to_string();
    assert!(
        ["/operationStatuses/", "/operationResults/", "skiptoken"].iter().all(|part| asked.contains(part))
    );
}
