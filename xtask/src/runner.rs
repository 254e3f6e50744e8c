//! Runs build commands so that none outlives this process.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::Result;

/// Runs `command` to its end, and fails if it does.
///
/// Its process group is led by a shell that waits on a pipe from this process. When the pipe closes, because
/// the command is over or this process died, the shell ends the group, compilers and tests included.
pub fn run(command: &mut Command) -> Result {
    let mut watchdog = Command::new("/bin/sh")
        .args(["-c", "read -r _; kill -TERM 0"])
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()?;
    let status = command.stdin(Stdio::null()).process_group(watchdog.id().try_into()?).status();
    watchdog.wait()?;
    match status {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{}` failed ({status})", line(command)).into()),
        Err(error) => Err(format!("cannot run `{}`: {error}", line(command)).into()),
    }
}

/// Runs a quick `command` and returns what it printed.
pub fn read(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run `{}`: {error}", line(command)))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(format!("`{}` failed ({}): {}", line(command), output.status, complaint.trim()).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn line(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
