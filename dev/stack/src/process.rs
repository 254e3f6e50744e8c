//! Child processes that cannot outlive this one.

use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

pub const POLL: Duration = Duration::from_millis(25);
/// Generous, because many stacks may start at once on few cores.
const PATIENCE: Duration = Duration::from_secs(180);
const TAIL_LINES: usize = 40;

/// A server in a process group of its own, so that Ctrl-C reaches only the stack's owner.
pub struct Process {
    name: String,
    log: PathBuf,
    pid: Pid,
    state: Mutex<State>,
}

enum State {
    Running(Child),
    Ended(ExitStatus),
}

impl Process {
    /// Starts `command`, appending its output to `logs/NAME.log` under `dir`.
    pub fn start(name: &str, mut command: Command, dir: &Path) -> Result<Self> {
        let log = dir.join("logs").join(format!("{name}.log"));
        let output = File::options().create(true).append(true).open(&log)?;
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = spawn_tied(command)?;
        let pid = Pid::from_child(&child);
        Ok(Self { name: name.to_owned(), log, pid, state: Mutex::new(State::Running(child)) })
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw_pid().unsigned_abs()
    }

    pub fn log_path(&self) -> &Path {
        &self.log
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        format!("The log of {} ends:\n{}", self.name, tail(&self.log()))
    }

    /// Does nothing once the process has ended, since its id may then belong to another.
    pub fn signal(&self, signal: Signal) {
        if let State::Running(_) = *self.state.lock() {
            let _ = kill_process(self.pid, signal);
        }
    }

    /// Ends the process and its children at once.
    pub fn kill(&self) {
        let mut state = self.state.lock();
        if let State::Running(child) = &mut *state {
            let _ = kill_process_group(self.pid, Signal::KILL);
            if let Ok(status) = child.wait() {
                *state = State::Ended(status);
            }
        }
    }

    pub fn exit_status(&self) -> Option<ExitStatus> {
        let mut state = self.state.lock();
        let status = match &mut *state {
            State::Ended(status) => return Some(*status),
            State::Running(child) => child.try_wait().ok()??,
        };
        let _ = kill_process_group(self.pid, Signal::KILL);
        *state = State::Ended(status);
        Some(status)
    }

    /// Fails, with the end of the log, if the process has ended.
    pub fn check(&self) -> Result<()> {
        match self.exit_status() {
            Some(status) => bail!("{} stopped ({status}). {}", self.name, self.log_tail()),
            None => Ok(()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

pub fn tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

/// Repeats `attempt` until it succeeds, giving up as soon as one of the processes that it `needs` ends.
pub async fn wait_for<T, F>(what: &str, needs: &[&Process], attempt: impl Fn() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = Instant::now() + PATIENCE;
    loop {
        let error = match tokio::time::timeout(Duration::from_secs(10), attempt()).await {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => error,
            Err(elapsed) => elapsed.into(),
        };
        needs.iter().try_for_each(|process| process.check())?;
        if Instant::now() > deadline {
            let logs: Vec<_> = needs.iter().map(|process| process.log_tail()).collect();
            bail!("gave up waiting for {what} after {PATIENCE:?}: {error:#}\n{}", logs.join("\n"));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// Starts a child that the kernel kills when this process dies.
pub fn spawn_tied(mut command: Command) -> Result<Child> {
    type Request = (Command, mpsc::Sender<io::Result<Child>>);
    // The kernel's signal follows the thread that forked, so one thread that never ends does all forking.
    static SPAWNER: LazyLock<mpsc::Sender<Request>> = LazyLock::new(|| {
        let (sender, requests) = mpsc::channel::<Request>();
        std::thread::spawn(move || {
            for (mut command, reply) in requests {
                let _ = reply.send(command.spawn());
            }
        });
        sender
    });

    #[cfg(target_os = "linux")]
    die_with_parent(&mut command);
    let program = PathBuf::from(command.get_program());
    let (reply, child) = mpsc::channel();
    SPAWNER.send((command, reply)).ok().context("the thread that starts processes has ended")?;
    child.recv()?.with_context(|| format!("cannot run {}", program.display()))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    use rustix::process::{getpid, getppid, set_parent_process_death_signal};

    let parent = getpid();
    let tie = move || {
        set_parent_process_death_signal(Some(Signal::KILL))?;
        // The parent may have died before the signal was set.
        if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: between fork and exec the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(tie) };
}

#[allow(unsafe_code)]
pub fn limit_address_space(command: &mut Command, bytes: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};

    let limit = Rlimit { current: Some(bytes), maximum: Some(bytes) };
    // SAFETY: between fork and exec the closure makes one system call, and neither allocates nor locks.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::As, limit)?)) };
}
