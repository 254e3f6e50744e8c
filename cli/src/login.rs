//! The user's registry credentials.

use std::io::{self, ErrorKind, Read, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use pintle_oci::Credentials;
use serde_json::Value;

/// Room for a token that stands in for a password.
const MAX_PASSWORD_BYTES: u64 = 64 << 10;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Registry (by default, what `docker login` stored)")]
pub struct Login {
    /// The user to sign in to the registry as
    #[arg(long, value_name = "NAME", requires = "password_stdin")]
    username: Option<String>,

    /// Read that user's password from standard input
    #[arg(long, requires = "username")]
    password_stdin: bool,
}

impl Login {
    pub fn credentials(&self, image: &str) -> Result<Credentials> {
        let Some(username) = self.username.clone() else { return stored(image) };
        let password = io::read_to_string(io::stdin().take(MAX_PASSWORD_BYTES));
        let password =
            password.context("cannot read the password")?.trim_end_matches(['\r', '\n']).to_owned();
        ensure!(!password.is_empty(), "standard input held no password; pipe it in");
        Ok(Credentials::Password { username, password })
    }
}

fn stored(image: &str) -> Result<Credentials> {
    let folder = env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let Some(folder) = folder.or_else(|| Some(env::home_dir()?.join(".docker"))) else {
        return Ok(Credentials::Anonymous);
    };
    let path = folder.join("config.json");
    let config = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Credentials::Anonymous),
        Ok(config) if config.trim_ascii().is_empty() => return Ok(Credentials::Anonymous),
        config => config.with_context(|| format!("cannot read {}", path.display()))?,
    };
    match pintle_oci::credential_helper(&config, image).with_context(|| path.display().to_string())? {
        Some((helper, server)) => {
            let program = format!("docker-credential-{helper}");
            ask_helper(&program, &server).with_context(|| {
                format!(
                    "cannot get credentials from {program}, which {} names; try --username",
                    path.display()
                )
            })
        }
        None => Credentials::from_docker_config(&config, image).with_context(|| path.display().to_string()),
    }
}

fn ask_helper(program: &str, server: &str) -> Result<Credentials> {
    let mut helper = Command::new(program).arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    // A helper that answers without reading is judged by its answer.
    let _ = helper.stdin.take().map(|mut input| input.write_all(server.as_bytes()));
    let answer = helper.wait_with_output()?;
    let text = String::from_utf8_lossy(&answer.stdout);
    if !answer.status.success() {
        ensure!(text.contains("credentials not found"), "it failed ({}): {}", answer.status, text.trim());
        return Ok(Credentials::Anonymous);
    }
    let answer: Value = serde_json::from_str(&text).unwrap_or_default();
    Ok(match (answer["Username"].as_str(), answer["Secret"].as_str()) {
        (_, Some("")) => Credentials::Anonymous,
        (Some("<token>"), Some(token)) => Credentials::RefreshToken(token.into()),
        (Some(username), Some(password)) => {
            Credentials::Password { username: username.into(), password: password.into() }
        }
        _ => bail!("its answer has no Username and Secret"),
    })
}
