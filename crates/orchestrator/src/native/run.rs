//! A running box: its first process, and the record by which the next orchestrator finds it.

use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rowhouse_contract::ids::{BoxId, RunId};
use rowhouse_contract::proto::{Fault, RunningBox};
use rowhouse_sandbox::cgroups::Group;
use rustix::process::{Pid, PidfdFlags, Signal};
use serde::{Deserialize, Serialize};
use tokio::net::unix::pipe::Receiver;

use super::{Config, Error, Native, STOP_WAIT, could_not};
use crate::backend::{Failure, GUEST_VERSION, Idle, Run, Spec, Usage, death};

/// How long a freeze waits for a process that is busy in the kernel, which halts later all the same.
const HALT_WAIT: Duration = Duration::from_secs(5);
const HALT_POLL: Duration = Duration::from_millis(2);

/// How long one step of giving back memory may hold up a wake or a stop.
const RECLAIM_WAIT: Duration = Duration::from_secs(5);

pub(super) struct Process {
    native: Arc<Native>,
    id: BoxId,
    /// A pidfd, which turns readable when the process ends. A pipe's end is tokio's safe way to await that.
    process: Receiver,
    cgroup: Group,
    record: Mutex<Record>,
    record_path: PathBuf,
}

/// It is not synced to disk, as no box outlives the machine.
#[derive(Serialize, Deserialize)]
struct Record {
    installation: String,
    run_id: RunId,
    #[serde(default)]
    guest_version: String,
    pid: i32,
    /// Tells the process from a later one with the same id.
    birth: String,
    started_at: i64,
    memory_mib: u32,
    idle: Idle,
    rooms: Option<BoxId>,
    image_files: Option<BoxId>,
    overlay_on: Option<String>,
}

impl Record {
    /// `None` unless this installation wrote it.
    fn read(config: &Config, id: &BoxId) -> Option<Self> {
        let record: Self = serde_json::from_slice(&fs::read(config.record(id)).ok()?).ok()?;
        (record.installation == config.installation).then_some(record)
    }
}

impl Config {
    /// `None` unless the box runs.
    pub(crate) fn first_process(&self, id: &BoxId) -> Option<i32> {
        let record = Record::read(self, id)?;
        (birth(record.pid).ok()? == record.birth).then_some(record.pid)
    }

    pub(super) fn record(&self, id: &BoxId) -> PathBuf {
        self.storage.join("running").join(id.as_str())
    }
}

impl Process {
    pub(super) fn record(native: &Arc<Native>, spec: &Spec, pid: i32) -> Result<Self, Error> {
        let record = Record {
            installation: native.config.installation.clone(),
            run_id: RunId::random(),
            guest_version: GUEST_VERSION.to_owned(),
            pid,
            birth: birth(pid).map_err(could_not("find the box's first process"))?,
            started_at: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64),
            memory_mib: spec.limits.memory_mib,
            idle: spec.idle,
            rooms: spec.tree().cloned(),
            image_files: spec.image_files().cloned(),
            overlay_on: spec.overlay_on().map(str::to_owned),
        };
        let run = Self::open(native, &spec.id, record).map_err(could_not("watch the box's first process"))?;
        run.save(&run.lock()).map_err(could_not("record the running box"))?;
        Ok(run)
    }

    /// The box, if this installation started it and it still runs.
    pub(super) fn find(native: &Arc<Native>, id: &BoxId) -> Option<Self> {
        Self::open(native, id, Record::read(&native.config, id)?).ok()
    }

    fn open(native: &Arc<Native>, id: &BoxId, record: Record) -> io::Result<Self> {
        let pid = Pid::from_raw(record.pid).ok_or(io::ErrorKind::InvalidData)?;
        let process = rustix::process::pidfd_open(pid, PidfdFlags::empty())?;
        // After the open, so that the descriptor is for the very process that was compared.
        if birth(record.pid)? != record.birth {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Self {
            native: native.clone(),
            id: id.clone(),
            process: Receiver::from_owned_fd_unchecked(process)?,
            cgroup: native.cgroup(id),
            record: Mutex::new(record),
            record_path: native.config.record(id),
        })
    }

    async fn ended(&self) {
        _ = self.process.readable().await;
    }

    fn save(&self, record: &Record) -> io::Result<()> {
        let draft = self.record_path.with_extension("new");
        fs::write(&draft, serde_json::to_vec(record)?)?;
        fs::rename(draft, &self.record_path)
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tonic::async_trait]
impl Run for Process {
    fn id(&self) -> &BoxId {
        &self.id
    }

    fn describe(&self) -> RunningBox {
        let record = self.lock();
        RunningBox {
            box_id: self.id.to_string(),
            run_id: record.run_id.to_string(),
            started_at: record.started_at,
            memory_mib: record.memory_mib,
            oom_kills: self.cgroup.oom_kills().unwrap_or(0),
            rooms: record.rooms.as_ref().map(BoxId::to_string),
            image_files: record.image_files.as_ref().map(BoxId::to_string),
            overlay_on: record.overlay_on.clone(),
            ..RunningBox::default()
        }
    }

    fn guest_version(&self) -> String {
        self.lock().guest_version.clone()
    }

    async fn usage(&self) -> Usage {
        let cpu_millis_used = self.cgroup.cpu_time().map(|time| time.as_millis() as u64);
        Usage { memory_bytes: self.cgroup.memory_bytes(), cpu_millis_used }
    }

    fn idle(&self) -> Idle {
        self.lock().idle
    }

    fn remember_idle(&self, idle: Idle) {
        let mut record = self.lock();
        if std::mem::replace(&mut record.idle, idle) != idle
            && let Err(error) = self.save(&record)
        {
            tracing::warn!(id = %self.id, "could not record a box's new idle time: {error}");
        }
    }

    fn can_freeze(&self) -> bool {
        self.cgroup.can_freeze()
    }

    async fn is_frozen(&self) -> bool {
        self.cgroup.is_frozen()
    }

    async fn freeze(&self) -> Result<(), Failure> {
        self.cgroup.freeze().map_err(Error::from)?;
        let deadline = tokio::time::Instant::now() + HALT_WAIT;
        while !self.cgroup.has_halted() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(HALT_POLL).await;
        }
        Ok(())
    }

    async fn shed_memory(&self) -> bool {
        let cgroup = self.cgroup.clone();
        let step = tokio::task::spawn_blocking(move || cgroup.reclaim());
        matches!(tokio::time::timeout(RECLAIM_WAIT, step).await, Ok(Ok(true)))
    }

    async fn thaw(&self) -> Result<(), Failure> {
        Ok(self.cgroup.thaw().map_err(Error::from)?)
    }

    async fn died(&self) -> Fault {
        self.ended().await;
        death((self.cgroup.oom_kills().unwrap_or(0) > 0).then(|| self.lock().memory_mib))
    }

    /// The kernel ends every process in a PID namespace before it reports the end of the first.
    async fn stop(&self) {
        // Before the kill: if we died in between, the next orchestrator would adopt a box that dies as it wakes.
        self.cgroup.thaw().unwrap_or_else(|error| tracing::error!(id = %self.id, "{error}"));
        // This fails only if the process is gone already.
        _ = rustix::process::pidfd_send_signal(&self.process, Signal::KILL);
        if tokio::time::timeout(STOP_WAIT, self.ended()).await.is_err() {
            tracing::error!(id = %self.id, "a killed box is stuck in the kernel");
        }
        self.native.clear(&self.id).await;
    }
}

/// The boot and the clock tick at which a process began.
fn birth(pid: i32) -> io::Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let stat = fs::read(format!("/proc/{pid}/stat"))?;
    let tick = start_tick(&stat).ok_or(io::ErrorKind::InvalidData)?;
    Ok(format!("{}/{tick}", boot.trim()))
}

/// Field 22 of `/proc/PID/stat`. Field 2 is a name that the process chooses, so we count from its end.
fn start_tick(stat: &[u8]) -> Option<u64> {
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    str::from_utf8(after_name).ok()?.split_whitespace().nth(19)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_process_name_changes_the_start_tick(name in prop::collection::vec(prop::sample::select(&b"() 1S\n\xff"[..]), 0..16)) {
            let fields = b") S 1 7 7 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 123456 999 88\n";
            prop_assert_eq!(super::start_tick(&[b"7 (", &name[..], fields].concat()), Some(123_456));
        }
    }
}
