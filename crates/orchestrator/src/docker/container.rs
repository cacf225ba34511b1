//! A running box: its container, and the record by which the next orchestrator finds it.

use std::fs;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rowhouse_contract::ids::{BoxId, RunId};
use rowhouse_contract::proto::{Fault, RunningBox};
use rowhouse_contract::sockets;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{Docker, Error, could_not};
use crate::backend::{Failure, GUEST_VERSION, Idle, Run, Spec, Usage, death};

/// How long a guest may take to listen once its container runs, and how often it is tried meanwhile.
const GUEST_WAIT: Duration = Duration::from_secs(30);
const GUEST_POLL: Duration = Duration::from_millis(2);

/// Between the tries to remove a container that the engine did not remove when its box stopped.
const REMOVAL_PAUSE: Duration = Duration::from_secs(5);

pub(super) struct Container {
    docker: Arc<Docker>,
    id: BoxId,
    engine_id: String,
    record: Mutex<Record>,
    ended: CancellationToken,
    /// Set from before a pause is asked for until after it is undone.
    may_be_paused: AtomicBool,
}

/// What labels cannot hold, as they never change. It is not synced to disk, as no box outlives the machine.
#[derive(Serialize, Deserialize)]
struct Record {
    container: String,
    run_id: RunId,
    #[serde(default)]
    guest_version: String,
    started_at: i64,
    memory_mib: u32,
    oom_kills: u64,
    idle: Idle,
    rooms: Option<BoxId>,
}

impl Container {
    pub(super) fn new(docker: &Arc<Docker>, spec: &Spec, container: String) -> Arc<Self> {
        let record = Record {
            container,
            run_id: RunId::random(),
            guest_version: GUEST_VERSION.to_owned(),
            started_at: SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64),
            memory_mib: spec.limits.memory_mib,
            oom_kills: 0,
            idle: spec.idle,
            rooms: spec.tree().cloned(),
        };
        Self::watch(docker, &spec.id, record)
    }

    /// The box as it was recorded. Its container may have ended since, or be another installation's.
    pub(super) fn find(docker: &Arc<Docker>, id: &BoxId) -> Option<Arc<Self>> {
        Some(Self::watch(docker, id, serde_json::from_slice(&fs::read(docker.record(id)).ok()?).ok()?))
    }

    fn watch(docker: &Arc<Docker>, id: &BoxId, record: Record) -> Arc<Self> {
        let container = Arc::new(Self {
            docker: docker.clone(),
            id: id.clone(),
            engine_id: record.container.clone(),
            record: Mutex::new(record),
            ended: CancellationToken::new(),
            may_be_paused: AtomicBool::new(false),
        });
        docker.events.watch(&container);
        container
    }

    pub(super) fn engine_id(&self) -> &str {
        &self.engine_id
    }

    /// The record is written last, so a box that is half started is never adopted.
    pub(super) async fn start(&self) -> Result<(), Error> {
        self.docker.engine.start(&self.engine_id).await?;
        let listening = async {
            while !self.guest_listens().await {
                sleep(GUEST_POLL).await;
            }
        };
        let how = match timeout(GUEST_WAIT, self.ended.run_until_cancelled(listening)).await {
            Ok(Some(())) => return self.save(&self.lock()).map_err(could_not("record the running box")),
            Ok(None) => "ended as it started",
            Err(_) => "did not listen in time",
        };
        Err(Error::NoGuest(how, self.docker.engine.last_words(&self.engine_id).await))
    }

    pub(super) async fn guest_listens(&self) -> bool {
        sockets::connect(&self.docker.sockets.guest_socket(&self.id)).await.is_ok()
    }

    pub(super) fn may_be_paused(&self) -> bool {
        self.may_be_paused.load(Ordering::Relaxed)
    }

    pub(super) fn has_ended(&self) {
        self.ended.cancel();
    }

    pub(super) fn ran_out_of_memory(&self) {
        let mut record = self.lock();
        record.oom_kills += 1;
        self.update(&record);
    }

    /// A box that is starting or stopping has no record, and gets none here.
    fn update(&self, record: &Record) {
        if self.docker.record(&self.id).exists()
            && let Err(error) = self.save(record)
        {
            tracing::warn!(id = %self.id, "could not update a running box's record: {error}");
        }
    }

    fn save(&self, record: &Record) -> io::Result<()> {
        let path = self.docker.record(&self.id);
        fs::write(path.with_extension("new"), serde_json::to_vec(record)?)?;
        fs::rename(path.with_extension("new"), path)
    }

    fn lock(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[tonic::async_trait]
impl Run for Container {
    fn id(&self) -> &BoxId {
        &self.id
    }

    fn describe(&self) -> RunningBox {
        let Record { ref run_id, started_at, memory_mib, oom_kills, ref rooms, .. } = *self.lock();
        let (box_id, run_id) = (self.id.to_string(), run_id.to_string());
        let rooms = rooms.as_ref().map(BoxId::to_string);
        RunningBox { box_id, run_id, started_at, memory_mib, oom_kills, rooms, ..RunningBox::default() }
    }

    fn guest_version(&self) -> String {
        self.lock().guest_version.clone()
    }

    async fn usage(&self) -> Usage {
        let engine = self.docker.blueprint.survey.accounts_memory.then_some(&self.docker.engine);
        let Some(engine) = engine else { return Usage::default() };
        engine.usage(&self.engine_id).await.unwrap_or_default()
    }

    fn idle(&self) -> Idle {
        self.lock().idle
    }

    fn remember_idle(&self, idle: Idle) {
        let mut record = self.lock();
        if std::mem::replace(&mut record.idle, idle) != idle {
            self.update(&record);
        }
    }

    fn can_freeze(&self) -> bool {
        self.docker.blueprint.survey.has_cgroups
    }

    async fn is_frozen(&self) -> bool {
        let is_paused = self.docker.engine.is_paused(&self.engine_id).await.unwrap_or(true);
        self.may_be_paused.store(is_paused, Ordering::Relaxed);
        is_paused
    }

    async fn freeze(&self) -> Result<(), Failure> {
        self.may_be_paused.store(true, Ordering::Relaxed);
        Ok(self.docker.engine.set_paused(&self.engine_id, true).await?)
    }

    async fn thaw(&self) -> Result<(), Failure> {
        self.docker.engine.set_paused(&self.engine_id, false).await?;
        self.may_be_paused.store(false, Ordering::Relaxed);
        Ok(())
    }

    async fn died(&self) -> Fault {
        self.ended.cancelled().await;
        // Podman sends no event for a want of memory.
        let state = self.docker.engine.inspect(&self.engine_id).await.ok().flatten().and_then(|it| it.state);
        let (killed, record) = (state.and_then(|state| state.oom_killed) == Some(true), self.lock());
        death((killed || record.oom_kills > 0).then_some(record.memory_mib))
    }

    async fn stop(&self) {
        self.docker.cut_off(&self.id);
        let (engine, container) = (self.docker.engine.clone(), self.engine_id.clone());
        let is_paused = self.may_be_paused();
        let Err(error) = engine.unpause_and_remove(&container, is_paused).await else {
            return self.docker.discard_way_in(&self.id);
        };
        tracing::warn!(id = %self.id, "a stopped box has lost its way out, but its container is still there: {error}");
        tokio::spawn(async move {
            loop {
                sleep(REMOVAL_PAUSE).await;
                if engine.unpause_and_remove(&container, is_paused).await.is_ok() {
                    break;
                }
            }
        });
    }
}
