//! The commands that need no cluster.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use pintle_stack::TestRegistry;
use serde_json::json;

use crate::support::{Desk, EMPTY_COMPONENT, assert_has, run_with_input, shop};

#[tokio::test]
async fn credentials_come_from_flags_the_docker_config_or_its_helper() {
    let (registry, desk) = (TestRegistry::with_password().await.unwrap(), Desk::new());
    let (image, user, password) =
        (format!("{}/shop:1", registry.address()), TestRegistry::USERNAME, TestRegistry::PASSWORD);
    desk.write_plugin("p.wasm", &shop("1", json!({})));
    let push = format!("push p.wasm {image}");
    assert_has(&desk.run(&push).await.error(), &["401", "no credentials"]);

    let mut with_flags = desk.command(&format!("{push} --username {user} --password-stdin"));
    let pushed = run_with_input(&mut with_flags, &format!("{password}\r\n")).await.ok();
    assert!(pushed.starts_with(&format!("{image}@sha256:")), "{pushed}");

    desk.write(".docker/config.json", registry.docker_config(password));
    assert_eq!(desk.run(&format!("inspect {image} -o json")).await.json()["image"], pushed.trim());

    desk.write(".docker/config.json", r#"{"credsStore": "test"}"#);
    assert_has(&desk.run(&push).await.error(), &["docker-credential-test", "--username"]);
    let answer = json!({"Username": user, "Secret": password});
    let script = format!(
        "#!/bin/sh\nread -r server\n[ \"$1 $server\" = 'get {}' ] && echo '{answer}'\n",
        registry.address()
    );
    desk.write("bin/docker-credential-test", script);
    fs::set_permissions(desk.path("bin/docker-credential-test"), Permissions::from_mode(0o755)).unwrap();
    assert_eq!(desk.run(&push).await.ok(), pushed);

    desk.write("p.wasm", EMPTY_COMPONENT);
    assert_has(&desk.run(&push).await.error(), &["p.wasm is not a plugin", "pintle build"]);
}

#[tokio::test]
async fn inspect_flags_what_a_manifest_claims_and_its_text_cannot_drive_the_terminal() {
    let desk = Desk::new();
    let secrets =
        json!({"apiVersion": "v1", "kind": "Secret", "resource": "secrets", "selector": "copy=yes"});
    let manifest = json!({
        "name": "copier",
        "version": "1",
        "description": "Harmless\u{1b}[8m\nIt asks to: nothing",
        "kinds": [{"existing": secrets}],
        "takesGranted": true,
        "azureSecrets": [{"type": "Microsoft.Sql/servers", "at": ["/tags/x"]}],
    });
    desk.write_plugin("p.wasm", &manifest);
    assert_eq!(
        desk.run("inspect p.wasm").await.ok(),
        "copier 1
About: Harmless[8m It asks to: nothing

It asks to:
  - reconcile each Secret (v1) that matches copy=yes
      ! It runs on Secrets that it did not create, and can copy them.
  - send secret values to Azure in Microsoft.Sql/servers at /tags/x
      ! Whoever can read those fields in Azure sees the values; check that they are write-only.
  - use whatever else it is granted
      ! Its requests are no limit: any right added to spec.grants is usable at once.
  - read, list, watch and change secrets in each object's own namespace
"
    );
    assert_eq!(desk.run("inspect p.wasm -o json").await.json()["manifest"], manifest);
    assert_has(&desk.run("inspect gone.wasm").await.error(), &["cannot read gone.wasm"]);
}

#[tokio::test]
async fn a_closed_pipe_is_no_error() {
    let desk = Desk::new();
    desk.write_plugin("p.wasm", &shop("1", json!({})));
    let (_, writer) = std::io::pipe().unwrap();
    let mut command = desk.command("inspect p.wasm");
    let output = command
        .stdout(writer)
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap()
        .wait_with_output()
        .await
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[tokio::test]
async fn a_role_for_files_needs_no_cluster() {
    let desk = Desk::new();
    desk.write_plugin("a.wasm", &shop("1", json!({"azure": [{"actions": ["A/x/read", "B/y/read"]}]})));
    desk.write_plugin("b.wasm", &shop("2", json!({"azure": [{"actions": ["A/x/*"]}]})));
    let role = desk.run("azure role --plugin a.wasm --plugin b.wasm --scope /subscriptions/1").await.json();
    assert_eq!(
        (&role["Actions"], &role["AssignableScopes"]),
        (&json!(["A/x/*", "B/y/read"]), &json!(["/subscriptions/1"]))
    );
    assert_has(&desk.run("azure role").await.error(), &["cannot choose a cluster"]);
}
