//! The real cosign, signing with a key and with no transparency log.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CosignVersion {
    /// Keeps signatures at a tag that ends in `.sig`.
    Two,
    /// Keeps them in bundles that refer to the image.
    Three,
}

/// A key that either version can sign with.
pub struct KeyPair {
    dir: TempDir,
}

impl KeyPair {
    pub fn public_key_path(&self) -> PathBuf {
        self.dir.path().join("cosign.pub")
    }

    pub fn public_key(&self) -> Result<String> {
        Ok(fs::read_to_string(self.public_key_path())?)
    }
}

pub struct Cosign {
    version: CosignVersion,
    program: PathBuf,
    home: TempDir,
}

impl Cosign {
    pub async fn install(version: CosignVersion) -> Result<Self> {
        let package = match version {
            CosignVersion::Two => "cosign==2.6.0",
            CosignVersion::Three => "cosign==3.0.4",
        };
        let program = pintle_tools::install(&[package]).await?.join("cosign");
        Ok(Self { version, program, home: tempfile::tempdir()? })
    }

    /// Has later commands sign in to registries with this Docker `config.json`.
    pub fn log_in(&self, docker_config: &str) -> Result<()> {
        Ok(fs::write(self.home.path().join("config.json"), docker_config)?)
    }

    pub async fn generate_key(&self) -> Result<KeyPair> {
        let dir = tempfile::tempdir()?;
        self.run(dir.path(), &["generate-key-pair"]).await?;
        Ok(KeyPair { dir })
    }

    pub async fn import_key(&self, private_pem: &str) -> Result<KeyPair> {
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("plain.pem"), private_pem)?;
        self.run(dir.path(), &["import-key-pair", "--key=plain.pem", "--output-key-prefix=cosign"]).await?;
        Ok(KeyPair { dir })
    }

    /// `image` should have its digest.
    pub async fn sign(&self, key: &KeyPair, image: &str) -> Result<()> {
        self.with_key(key, &["sign", image]).await
    }

    /// Signs a statement about the image, which is no signature of it.
    pub async fn attest(&self, key: &KeyPair, image: &str) -> Result<()> {
        fs::write(key.dir.path().join("predicate.json"), "{}")?;
        self.with_key(
            key,
            &["attest", "--predicate=predicate.json", "--type=https://example.com/scan", image],
        )
        .await
    }

    /// Runs `sign` or `attest` with arguments of the caller's own.
    pub async fn with_key(&self, key: &KeyPair, arguments: &[&str]) -> Result<()> {
        let mut arguments = arguments.to_vec();
        arguments.extend(["--key=cosign.key", "--yes", "--tlog-upload=false", "--allow-http-registry"]);
        arguments.extend((self.version == CosignVersion::Three).then_some("--use-signing-config=false"));
        self.run(key.dir.path(), &arguments).await
    }

    async fn run(&self, dir: &Path, arguments: &[&str]) -> Result<()> {
        // cosign takes anything beyond loopback to its proxy, so nothing leaves, and an attempt is noticed.
        let proxy = TcpListener::bind("127.0.0.1:0").await?;
        let proxy_url = format!("http://{}", proxy.local_addr()?);
        let mut command = Command::new(&self.program);
        command.args(arguments).current_dir(dir).kill_on_drop(true).env_clear();
        command.envs([("HOME", self.home.path()), ("DOCKER_CONFIG", self.home.path())]);
        command.envs([("HTTP_PROXY", &proxy_url), ("HTTPS_PROXY", &proxy_url)]);
        // The second allows --registry-referrers-mode.
        command.envs([("COSIGN_PASSWORD", ""), ("COSIGN_EXPERIMENTAL", "1")]);
        let output = tokio::select! {
            biased;
            _ = proxy.accept() => bail!("cosign {arguments:?} tried to reach beyond loopback"),
            output = command.output() => output?,
        };
        ensure!(output.status.success(), "cosign {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(())
    }
}
