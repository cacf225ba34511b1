//! The one place that waits for children.
//!
//! PID 1 inherits every orphan and so must wait for any child at all, which would take exit codes away from
//! `tokio::process`. Children belong to the whole process, and so does the table of who waits for them.

use std::collections::BTreeMap;
use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, RawPid, Signal, WaitOptions, WaitStatus};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

type Waiters = BTreeMap<RawPid, watch::Sender<Option<Exit>>>;

static WAITERS: Mutex<Waiters> = Mutex::new(BTreeMap::new());

/// The kernel kills processes with a higher score first, so the guest outlives a box's lack of memory.
/// Kubernetes may give the guest itself a high one.
static OOM_SCORE: LazyLock<&str> = LazyLock::new(|| {
    let own = std::fs::read_to_string("/proc/self/oom_score_adj").unwrap_or_default();
    if own.trim().parse().is_ok_and(|own: i32| own >= 500) { "1000" } else { "500" }
});

/// The pauses, in milliseconds, before further tries to set it.
const OOM_SCORE_PAUSES: [u64; 4] = [1, 10, 100, 1000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The exit code as a shell gives it.
    pub(crate) fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => 128 + signal,
        }
    }
}

impl From<WaitStatus> for Exit {
    fn from(status: WaitStatus) -> Self {
        match status.terminating_signal() {
            Some(signal) => Self::Signal(signal),
            None => Self::Code(status.exit_status().unwrap_or_default()),
        }
    }
}

/// The leader of a process group. Dropping it kills the group, unless the leader has already exited.
pub(crate) struct Child {
    pid: Pid,
    exit: watch::Receiver<Option<Exit>>,
}

impl Child {
    pub(super) fn spawn(spawn: impl FnOnce() -> io::Result<std::process::Child>) -> io::Result<Self> {
        // Locked from before the spawn, so that no child is reaped before its waiter is in the table.
        let mut waiters = waiters();
        let pid = Pid::from_child(&spawn()?);
        let (exited, exit) = watch::channel(None);
        waiters.insert(pid.as_raw_pid(), exited);
        raise_oom_score(pid, exit.clone());
        Ok(Self { pid, exit })
    }

    /// Also the id of its group.
    pub(crate) fn pid(&self) -> Pid {
        self.pid
    }

    pub(crate) async fn exit(&self) -> Exit {
        let exit = self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|exit| *exit);
        exit.expect("the reaper sends an exit before it drops a waiter")
    }

    pub(crate) fn has_exited(&self) -> bool {
        self.exit.borrow().is_some()
    }

    pub(crate) fn signal_group(&self, signal: Signal) {
        // Once the leader is reaped, its id may be given to another process.
        let _no_reaping = waiters();
        if !self.has_exited() {
            let _ = rustix::process::kill_process_group(self.pid, signal);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.signal_group(Signal::KILL);
    }
}

/// A spawn can return a moment before the child's files in `/proc` are opened to us.
fn raise_oom_score(pid: Pid, exit: watch::Receiver<Option<Exit>>) {
    let raise =
        move || std::fs::write(format!("/proc/{}/oom_score_adj", pid.as_raw_pid()), *OOM_SCORE).is_ok();
    if !raise() {
        tokio::spawn(async move {
            for pause in OOM_SCORE_PAUSES {
                tokio::time::sleep(Duration::from_millis(pause)).await;
                if exit.borrow().is_some() || raise() {
                    break;
                }
            }
        });
    }
}

pub(crate) fn start() -> io::Result<()> {
    let mut exits = signal(SignalKind::child())?;
    tokio::spawn(async move {
        while exits.recv().await.is_some() {
            let mut waiters = waiters();
            while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
                if let Some(waiter) = waiters.remove(&pid.as_raw_pid()) {
                    waiter.send_replace(Some(status.into()));
                }
            }
        }
    });
    Ok(())
}

fn waiters() -> MutexGuard<'static, Waiters> {
    WAITERS.lock().unwrap_or_else(PoisonError::into_inner)
}
