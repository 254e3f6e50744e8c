//! A real registry by itself, with or without a password.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;

use crate::process::{Process, wait_for};
use crate::programs::Programs;
use crate::registry::Registry;
use crate::scratch::Scratch;

/// [`TestRegistry::PASSWORD`] under bcrypt, which is all that the registry reads.
const PASSWORD_HASH: &str = "$2y$04$abcdefghijklmnopqrstuuPoaPXzWjiVz4HaNq2LJXksWbO79E.S6";

/// Plain HTTP on loopback. Dropping it stops it.
pub struct TestRegistry {
    process: Process,
    address: String,
    _scratch: Scratch,
}

impl TestRegistry {
    pub const USERNAME: &str = "pintle";
    pub const PASSWORD: &str = "correct-horse";

    /// `crane registry serve`, as in the stack.
    pub async fn open() -> Result<Self> {
        let scratch = Scratch::new()?;
        let Registry { process, address } =
            Registry::start(&Programs::find().await?.crane, scratch.path()).await?;
        Ok(Self { process, address, _scratch: scratch })
    }

    /// Debian's `docker-registry`, which lets only [`Self::USERNAME`] pull or push.
    pub async fn with_password() -> Result<Self> {
        let program = pintle_tools::install_debian("docker-registry").await?.join("docker-registry");
        let scratch = Scratch::new()?;
        let dir = scratch.path();
        fs::write(dir.join("htpasswd"), format!("{}:{PASSWORD_HASH}\n", Self::USERNAME))?;
        let config = json!({
            "version": "0.1",
            "http": {"addr": "127.0.0.1:0"},
            "storage": {"filesystem": {"rootdirectory": dir.join("data")}},
            "auth": {"htpasswd": {"realm": "pintle", "path": dir.join("htpasswd")}},
        });
        fs::write(dir.join("config.yml"), config.to_string())?;
        let mut command = Command::new(program);
        command.arg("serve").arg(dir.join("config.yml")).env_clear();
        let process = Process::start("registry", command, dir)?;
        let address = wait_for("the registry", &[&process], || async {
            let log = process.log();
            let announced = log.split_once("listening on ").and_then(|(_, rest)| rest.split_once('"'));
            Ok(announced.context("it has not announced an address")?.0.to_owned())
        })
        .await?;
        Ok(Self { process, address, _scratch: scratch })
    }

    /// `127.0.0.1:PORT`
    pub fn address(&self) -> &str {
        &self.address
    }

    /// A `config.json`, or the `.dockerconfigjson` of a pull secret, that signs in with `password`.
    pub fn docker_config(&self, password: &str) -> String {
        json!({"auths": {&self.address: {"username": Self::USERNAME, "password": password}}}).to_string()
    }

    pub fn stop(&self) {
        self.process.kill();
    }
}
