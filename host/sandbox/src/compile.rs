//! Compiles in a child process: a hostile component cannot take the host down, and the compiler's memory
//! goes back to the system.
//!
//! The child reads one byte for the [`Layout`] and then the component, and writes the compiled code.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::process::{ExitCode, Output, Stdio};
use std::thread;
use std::time::Duration;

use pintle_api::{Error, ErrorKind};
use rustix::process::{Resource, Rlimit, getrlimit, setpriority_process, setrlimit};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use wasmtime::Engine;

use crate::engine::{self, Layout};
use crate::log::printable;

/// The largest usual components, of Python and JavaScript, take 10 s and 400 MiB.
pub const MAX_TIME: Duration = Duration::from_secs(180);
const MAX_MEMORY: u64 = 2 << 30;
const MAX_OUTPUT: u64 = 512 << 20;
const MAX_THREADS: usize = 4;
/// The child's status when the component is at fault.
const REFUSED: u8 = 65;

/// The body of the compile child.
pub fn compile_main() -> ExitCode {
    match compile_stdin() {
        Ok(code) => code,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn compile_stdin() -> wasmtime::Result<ExitCode> {
    // The limit on CPU time ends a child whose host has died.
    let cpu = MAX_TIME.as_secs() * MAX_THREADS as u64;
    for (resource, most) in [
        (Resource::Data, MAX_MEMORY),
        (Resource::Fsize, MAX_OUTPUT),
        (Resource::Cpu, cpu),
        (Resource::Core, 0),
    ] {
        let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
        setrlimit(resource, Rlimit { current: most, maximum: most })?;
    }
    // It fails only if the priority is lower already.
    let _ = setpriority_process(None, 5);

    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    let (layout, code) = match input.split_first() {
        Some((&layout, code)) if layout == Layout::Pooled as u8 => (Layout::Pooled, code),
        Some((&layout, code)) if layout == Layout::Compact as u8 => (Layout::Compact, code),
        _ => wasmtime::bail!("this command is for Pintle's own use"),
    };
    let refuse = |why: String| {
        eprintln!("{why}");
        Ok(ExitCode::from(REFUSED))
    };
    match Engine::new(&engine::config(layout))?.precompile_component(code) {
        Ok(compiled) if compiled.len() as u64 > MAX_OUTPUT => {
            refuse(format!("it compiles to more than {} MiB", MAX_OUTPUT >> 20))
        }
        Ok(compiled) => {
            io::stdout().write_all(&compiled)?;
            io::stdout().flush()?;
            Ok(ExitCode::SUCCESS)
        }
        Err(error) => refuse(printable(&format!("{error:#}"), 1024)),
    }
}

/// Compiles `code` into `output`. Dropping the future kills the child.
pub async fn compile(
    command: &[OsString],
    layout: Layout,
    code: &[u8],
    output: File,
    time: Duration,
) -> Result<(), Error> {
    let (program, arguments) = command.split_first().ok_or_else(|| failed("its command line is empty"))?;
    let threads = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
    let mut child = Command::new(program)
        .args(arguments)
        .env_clear()
        .env("RAYON_NUM_THREADS", threads.to_string())
        .stdin(Stdio::piped())
        .stdout(output)
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| failed(&format!("{} did not start: {error}", program.display())))?;
    let mut stdin = child.stdin.take().expect("it is piped");
    let feed = async move {
        stdin.write_all(&[layout as u8]).await?;
        stdin.write_all(code).await
    };
    // A failure to write means that the child has ended, and its status says why.
    let finished = async { tokio::join!(feed, child.wait_with_output()).1 };
    match tokio::time::timeout(time, finished).await {
        Ok(output) => judge(&output.map_err(|error| failed(&error.to_string()))?),
        Err(_) => {
            let message =
                format!("compiling took over {time:?}; shrink the plugin or give the host more CPU");
            Err(Error::new(ErrorKind::Other, "CompileTimeout", message))
        }
    }
}

fn judge(output: &Output) -> Result<(), Error> {
    let said = printable(String::from_utf8_lossy(&output.stderr).trim(), 1024);
    match output.status.code() {
        Some(0) => Ok(()),
        Some(code) if code == i32::from(REFUSED) => Err(invalid(&said)),
        None if said.contains("memory allocation of") => {
            let message =
                format!("compiling needs over {} GiB of memory; shrink the plugin", MAX_MEMORY >> 30);
            Err(Error::invalid("CompileMemoryLimit", message))
        }
        _ if said.is_empty() => Err(failed(&format!("{}; check the host's memory limit", output.status))),
        _ => Err(failed(&format!("{}: {said}", output.status))),
    }
}

pub fn invalid(why: &str) -> Error {
    let why = printable(why, 1024);
    Error::invalid("InvalidComponent", format!("the component cannot run here: {why}; fix it and rebuild it"))
}

fn failed(why: &str) -> Error {
    Error::new(ErrorKind::Unavailable, "CompileFailed", format!("the compiler failed: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn compile_with(script: &str, time: Duration) -> Error {
        let command = ["/bin/sh", "-c", script].map(OsString::from);
        compile(&command, Layout::Pooled, &[0; 1 << 20], tempfile::tempfile().unwrap(), time)
            .await
            .unwrap_err()
    }

    #[tokio::test]
    async fn a_compiler_that_hangs_is_stopped() {
        let error = compile_with("exec /bin/sleep 60", Duration::from_millis(50)).await;
        assert_eq!(error.reason, "CompileTimeout");
    }

    #[tokio::test]
    async fn a_compiler_that_is_killed_is_worth_another_try() {
        let error = compile_with("kill -9 $$", MAX_TIME).await;
        assert_eq!((error.kind, &*error.reason), (ErrorKind::Unavailable, "CompileFailed"));
    }
}
