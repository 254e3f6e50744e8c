//! Runs a user's command beside the stack, and ends whatever it leaves running.

use std::collections::HashSet;
use std::fs;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};
use tokio::signal::unix::{self, SignalKind};

use crate::process::{POLL, spawn_tied};

/// How long a command has to end by itself after a signal.
const GRACE: Duration = Duration::from_secs(5);

/// Catches the signals that ask this process to end, so that it can end in order.
pub struct Interrupts {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hang_up: unix::Signal,
}

impl Interrupts {
    pub fn catch() -> Result<Self> {
        Ok(Self {
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
            hang_up: unix::signal(SignalKind::hangup())?,
        })
    }

    pub async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::INT,
            _ = self.terminate.recv() => Signal::TERM,
            _ = self.hang_up.recv() => Signal::HUP,
        }
    }
}

/// A command and all that it starts, killed on drop.
///
/// The command stays in this process's group, so that it can use the terminal. Its orphans are adopted by
/// this process, which therefore must start no other child while the command lives.
pub struct Foreground {
    child: Child,
    earlier_children: HashSet<Pid>,
}

impl Foreground {
    pub fn start(command: Command) -> Result<Self> {
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(getpid()))?;
        let earlier_children = children_of(getpid()).into_iter().collect();
        Ok(Self { child: spawn_tied(command)?, earlier_children })
    }

    /// Waits for the command itself.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        loop {
            if let Some(status) = self.child.try_wait()? {
                return Ok(status);
            }
            self.reap_orphans();
            tokio::time::sleep(POLL * 4).await;
        }
    }

    /// Sends `signal` to all that still runs, and kills what has not ended a few seconds later.
    pub async fn stop(mut self, signal: Signal) {
        self.signal_all(signal);
        let deadline = Instant::now() + GRACE;
        while !self.is_gone() && Instant::now() < deadline {
            tokio::time::sleep(POLL).await;
        }
    }

    fn is_gone(&mut self) -> bool {
        let _ = self.child.try_wait();
        self.reap_orphans();
        self.roots().is_empty()
    }

    /// The command and its adopted orphans.
    fn roots(&self) -> Vec<Pid> {
        children_of(getpid()).into_iter().filter(|pid| !self.earlier_children.contains(pid)).collect()
    }

    fn reap_orphans(&self) {
        for orphan in self.roots().into_iter().filter(|&pid| pid != Pid::from_child(&self.child)) {
            let _ = waitpid(Some(orphan), WaitOptions::NOHANG);
        }
    }

    fn signal_all(&self, signal: Signal) {
        let mut pending = self.roots();
        while let Some(pid) = pending.pop() {
            pending.extend(children_of(pid));
            let _ = kill_process(pid, signal);
        }
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        // The deadline is for a process that this user may not kill.
        let deadline = Instant::now() + GRACE;
        while !self.is_gone() && Instant::now() < deadline {
            self.signal_all(Signal::KILL);
            std::thread::sleep(POLL);
        }
    }
}

fn children_of(parent: Pid) -> Vec<Pid> {
    let child = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // "PID (NAME) STATE PARENT ...", where NAME may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let its_parent: i32 = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        (its_parent == parent.as_raw_pid()).then_some(pid)
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
