//! `pintle dev`: the local stack, with plugins installed, around a command or until interrupted.

mod logs;
mod watch;

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use pintle_stack::{Foreground, Interrupts, Options, Signal, Stack};
use tokio::task::JoinSet;

pub use self::logs::split_backtrace;
use self::watch::Watch;
pub use self::watch::build;

#[derive(clap::Args)]
pub struct Args {
    /// A built plugin to install with all the rights that it asks for; may be repeated
    #[arg(long = "plugin", value_name = "FILE")]
    plugins: Vec<PathBuf>,

    /// Build and install this plugin's folder, again at each save, and show what plugins print
    #[arg(long, value_name = "FOLDER", num_args = 0..=1, default_missing_value = ".")]
    watch: Option<PathBuf>,

    /// How often the host looks at settled objects again, such as 2s
    #[arg(long, value_name = "DURATION")]
    resync: Option<String>,

    /// What to run against the stack; without it, the stack stays up until interrupted
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub async fn run(mut args: Args) -> Result<ExitCode> {
    for file in &args.plugins {
        check_readable(file).with_context(|| {
            format!("cannot read the plugin {}; `pintle build FOLDER -o FILE` makes one", file.display())
        })?;
    }
    let mut interrupts = Interrupts::catch()?;
    let mut watch = None;
    if let Some(folder) = &args.watch {
        let built = tokio::select! {
            built = Watch::start(folder) => watch.insert(built?),
            signal = interrupts.next() => return Ok(interrupted(signal)),
        };
        args.plugins.push(built.file());
    }
    let stack = tokio::select! {
        stack = start(&args) => stack?,
        signal = interrupts.next() => return Ok(interrupted(signal)),
    };
    let programs = link_programs(&stack)?;
    let env_file = write_env_file(&stack, &programs)?;

    let Some((program, arguments)) = args.command.split_first() else {
        let source = String::from_utf8_lossy(&quoted(env_file.as_os_str())).into_owned();
        eprintln!(
            "The stack is up. To use it, in another shell:\n\n    . {source}\n    kubectl get plugins\n"
        );
        eprintln!("Ctrl-C stops it and discards all that it holds.");
        return tokio::select! {
            error = tend(&stack, watch) => Err(error),
            signal = interrupts.next() => Ok(interrupted(signal)),
        };
    };

    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(std::iter::once(programs).chain(env::split_paths(&inherited)))?;
    let mut command = Command::new(program);
    command.args(arguments).envs(stack.env()).env("PATH", path);
    let mut foreground = Foreground::start(command)?;
    let (outcome, signal) = tokio::select! {
        // Ctrl-C reaches the command too; the interrupt is then the news.
        biased;
        signal = interrupts.next() => (Ok(interrupted(signal)), signal),
        status = foreground.wait() => (stack.check().and(status).map(exit_code), Signal::TERM),
        error = tend(&stack, watch) => (Err(error), Signal::TERM),
    };
    foreground.stop(signal).await;
    outcome
}

fn check_readable(file: &Path) -> Result<()> {
    ensure!(fs::metadata(file)?.is_file(), "it is not a file");
    fs::File::open(file)?;
    Ok(())
}

async fn start(args: &Args) -> Result<Stack> {
    eprintln!("Starting the local stack");
    let stack = Stack::start(Options { resync: args.resync.clone(), ..Options::default() }).await?;
    if let Some(host) = stack.host() {
        eprintln!("The host logs to {}", host.log_path().display());
    }
    tokio::select! {
        installed = install_all(&stack, &args.plugins) => installed?,
        error = failure(&stack) => return Err(error),
    }
    if !args.plugins.is_empty() {
        stack.refresh_garbage_collector()?;
    }
    Ok(stack)
}

async fn install_all(stack: &Stack, files: &[PathBuf]) -> Result<()> {
    let mut installs = JoinSet::new();
    for file in files {
        let (client, file, registry) = (stack.client(), file.clone(), stack.registry().to_owned());
        installs.spawn(async move {
            let installed = crate::install::push_and_install(client, &file, &registry).await;
            installed.with_context(|| format!("cannot install {}", file.display()))
        });
    }
    while let Some(name) = installs.join_next().await {
        eprintln!("Plugin {} is Ready", name??);
    }
    Ok(())
}

/// Follows the watched folder and the host's log, if there is a folder, until the stack fails.
async fn tend(stack: &Stack, watch: Option<Watch>) -> anyhow::Error {
    let (Some(mut watch), Some(host)) = (watch, stack.host()) else { return failure(stack).await };
    tokio::select! {
        error = failure(stack) => error,
        never = watch.keep_up(stack) => match never {},
        Err(error) = logs::stream(host.log_path()) => error,
    }
}

/// Completes when one of the stack's processes has died.
async fn failure(stack: &Stack) -> anyhow::Error {
    loop {
        if let Err(error) = stack.check() {
            return error;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

/// A folder with only these two programs, so that putting it first on PATH shadows nothing else.
fn link_programs(stack: &Stack) -> Result<PathBuf> {
    let dir = stack.dir().join("bin");
    fs::create_dir(&dir)?;
    symlink(stack.kubectl_path(), dir.join("kubectl"))?;
    symlink(env::current_exe()?, dir.join("pintle"))?;
    Ok(dir)
}

fn write_env_file(stack: &Stack, programs: &Path) -> Result<PathBuf> {
    let mut script = [b"export PATH=", &quoted(programs.as_os_str())[..], b":\"$PATH\"\n"].concat();
    for (name, value) in stack.env() {
        script.extend([b"export ", name.as_bytes(), b"=", &quoted(&value), b"\n"].concat());
    }
    let file = stack.dir().join("env");
    fs::write(&file, script)?;
    Ok(file)
}

/// `text` as one word of a POSIX shell.
fn quoted(text: &OsStr) -> Vec<u8> {
    let parts: Vec<_> = text.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(&br"'\''"[..])[..], b"'"].concat()
}

fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

fn interrupted(signal: Signal) -> ExitCode {
    exit_code(ExitStatus::from_raw(signal.as_raw()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_quoted_text_back_unchanged() {
        let text = "it's a $HOME `of` \"ours\" \\\n";
        let script = [b"printf %s ", &quoted(text.as_ref())[..]].concat();
        let output = Command::new("sh").arg("-c").arg(OsStr::from_bytes(&script)).output().unwrap();
        assert_eq!(output.stdout, text.as_bytes());
    }
}
