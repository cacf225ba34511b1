//! Keeping a box running while it is used, and finding out what happened to it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::guest_client::GuestClient;
use rowhouse_contract::proto::hold_update::Kind;
use rowhouse_contract::proto::maintenance_client::MaintenanceClient;
use rowhouse_contract::proto::orchestrator_client::OrchestratorClient;
use rowhouse_contract::proto::{BoxSettings, BoxSpec, Fault, HoldUpdate, Idle, Limits};
use rowhouse_contract::wire::HangUp;
use rowhouse_store::{AgentRow, Holder, MemberRow};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tonic::transport::Channel;
use tonic::{Code, Response, Status, Streaming};

use super::guests::Guest;
use super::idle_of;
use super::start::{Progress, open};
use crate::access::{OpenBox, OwnBox, require_share};
use crate::fields::guest_fault;
use crate::library::Stocking;
use crate::peers::RETRY_PAUSE;
use crate::{Control, Error, Result};

/// How long a guest may take to answer a call, or to send the next piece of a file.
const GUEST_WAIT: Duration = Duration::from_secs(60);

/// How long the orchestrator gets to say why something in a box failed.
const DIAGNOSIS_WAIT: Duration = Duration::from_secs(2);

/// The same for the end of a pod, which a cluster takes seconds to report.
const POD_DIAGNOSIS_WAIT: Duration = Duration::from_secs(10);

/// A running box, which is not idle until this is dropped.
pub(crate) struct HeldBox {
    pub(crate) guest: Arc<Guest>,
    control: Arc<Control>,
    id: BoxId,
    run_id: String,
    memory_mib: u32,
    oom_kills: AtomicU64,
    stopped: watch::Receiver<Option<Fault>>,
    _keeper: AbortOnDropHandle<()>,
}

impl Control {
    /// Starts or wakes the box. What a person does in it goes through [`Self::enter`].
    pub(crate) async fn hold(self: &Arc<Self>, open: &OpenBox, progress: Progress) -> Result<HeldBox> {
        let me = open.caller().member();
        let held = match (open.holder(), open.agent_if_any()) {
            (_, Some(agent)) if open.confinement().is_some() => {
                Box::pin(self.hold_confined(open.id(), agent, progress)).await?
            }
            (Holder::Member(_), Some(agent)) => {
                self.register_home(open.id(), me, agent).await?;
                self.hold_box(open.id(), agent, idle_of(agent), progress).await?
            }
            (holder, agent) => {
                // A proof can be as old as a connection, and its caller may have been taken out of the room since.
                require_share(&mut self.store.read(), me, holder).await?;
                Box::pin(self.hold_shared(&me.org_id, &me.team_id, holder, agent, progress)).await?
            }
        };
        // A member can work in their box without it. A turn tries again, and says what is wrong.
        if let Err(error) = self.stock_library(open, &held, Stocking::IfChanged).await {
            tracing::warn!(%error, id = %open.id(), "a box's library is not up to date");
        }
        Ok(held)
    }

    /// The box must be in the database. It gets no tree.
    pub(crate) async fn hold_box(
        self: &Arc<Self>,
        id: &BoxId,
        agent: &AgentRow,
        idle: Idle,
        progress: Progress,
    ) -> Result<HeldBox> {
        let spec = self.with_image(spec_of(agent, idle), Some(agent)).await?;
        self.hold_with_homes(id, None, spec, progress).await
    }

    /// Of `spec`, only the name, the limits, the idle time, the image and root count.
    pub(super) async fn hold_with_homes(
        self: &Arc<Self>,
        id: &BoxId,
        tree: Option<&BoxId>,
        spec: BoxSpec,
        progress: Progress,
    ) -> Result<HeldBox> {
        Box::pin(self.await_restored(id, &progress)).await?;
        let mut unmade = Vec::new();
        for home in std::iter::once(id).chain(tree) {
            Box::pin(self.await_filled(home, &progress)).await?;
            if !self.store.read().has_home(home).await? {
                unmade.push(home);
            }
        }
        Box::pin(self.await_filled(&id.overlay(), &progress)).await?;
        let spec = BoxSpec {
            box_id: id.to_string(),
            public_key: self.guests.public_key(),
            needs_home: !unmade.contains(&id),
            rooms: tree.map(BoxId::to_string),
            needs_rooms: tree.is_some_and(|tree| !unmade.contains(&tree)),
            ..spec
        };
        let held = self.hold_as_specified(id, spec, progress).await?;
        Box::pin(self.note_start_for_checkpoints(id)).await?;
        for home in unmade {
            // The next hold tries again. A member must get at their files even when the disk is full.
            Box::pin(self.note_home(home, true)).await.unwrap_or_else(|error| error.log());
        }
        Ok(held)
    }

    /// One that nobody holds, so that it is in no list and has no row. The caller sees to it that its home is deleted.
    pub(crate) async fn hold_scratch_box(self: &Arc<Self>, id: &BoxId, spec: BoxSpec) -> Result<HeldBox> {
        let spec = BoxSpec { box_id: id.to_string(), public_key: self.guests.public_key(), ..spec };
        self.hold_as_specified(id, spec, Progress::default()).await
    }

    pub(super) async fn hold_as_specified(
        self: &Arc<Self>,
        id: &BoxId,
        spec: BoxSpec,
        progress: Progress,
    ) -> Result<HeldBox> {
        let (running, updates) = self.start_box(&spec, &progress).await?;

        let (guest, is_new) = self.guests.get(id, &running).map_err(|_| Error::BoxLost)?;
        if is_new && spec.maintains.is_none() {
            let (control, id) = (self.clone(), id.clone());
            // A command that never uses the link should not wait for the broker, or fail for want of it.
            tokio::spawn(async move {
                if let Err(error) = control.open_link(&id).await {
                    tracing::debug!(%error, %id, "a box's link was not opened");
                }
            });
        }
        if running.overlay_on.is_some() || is_new && spec.maintains.is_none() {
            // The next hold tries again, as for the home.
            let noted = Box::pin(self.note_overlay(id, running.overlay_on.as_deref())).await;
            noted.unwrap_or_else(|error| error.log());
        }
        let (report, stopped) = watch::channel(None);
        let kept = keep(self.peers.orchestrator.clone(), spec, running.run_id.clone(), updates);
        let keeper = tokio::spawn(async move { drop(report.send_replace(Some(kept.await))) });
        Ok(HeldBox {
            guest,
            control: self.clone(),
            id: id.clone(),
            run_id: running.run_id,
            memory_mib: running.memory_mib,
            oom_kills: running.oom_kills.into(),
            stopped,
            _keeper: AbortOnDropHandle::new(keeper),
        })
    }

    /// Records whose box this is before its first start, so that no home is ever without an owner.
    pub(crate) async fn register(&self, own: &OwnBox) -> Result<()> {
        self.register_home(own.id(), own.caller().member(), own.agent()).await
    }

    pub(crate) async fn register_home(&self, id: &BoxId, holder: &MemberRow, agent: &AgentRow) -> Result<()> {
        if self.guests.knows(id) || self.store.read().find_box(id).await?.is_some() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        writer.add_home_box(id, holder, agent).await?;
        writer.find_box(id).await?.ok_or(Error::NotFound("agent"))?;
        Ok(writer.commit().await?)
    }
}

/// What an agent says of its boxes.
pub(super) fn spec_of(agent: &AgentRow, idle: Idle) -> BoxSpec {
    let AgentRow { memory_mib, cpu_millis, max_processes, .. } = *agent;
    let limits = Some(Limits { memory_mib, cpu_millis, max_processes });
    BoxSpec { agent: agent.name.clone(), limits, idle: Some(idle), ..BoxSpec::default() }
}

impl HeldBox {
    pub(crate) async fn settings(&self) -> Result<BoxSettings> {
        self.control.settings_of_box(&self.id).await
    }

    /// Waits for one answer from the guest.
    pub(crate) async fn promptly<T>(&self, answer: impl Future<Output = T>) -> Result<T> {
        timeout(GUEST_WAIT, answer).await.map_err(|_| Error::BoxLost)
    }

    /// See `Guest::dedicated`.
    pub(crate) async fn dedicated(&self) -> Result<(GuestClient<Channel>, HangUp)> {
        match self.guest.dedicated().await {
            Ok(connection) => Ok(connection),
            Err(_) => Err(self.why_lost().await),
        }
    }

    pub(super) async fn maintenance(&self) -> Result<(MaintenanceClient<Channel>, HangUp)> {
        match self.guest.for_maintenance().await {
            Ok(connection) => Ok(connection),
            Err(_) => Err(self.why_lost().await),
        }
    }

    /// Turns the failure of a call into the guest's own reason, or into what became of the box.
    pub(crate) async fn explained<T>(&self, answer: Result<T, Status>) -> Result<T> {
        match answer.map_err(|status| Fault::from_status(&status)) {
            Ok(value) => Ok(value),
            Err(Some(fault)) => Err(Error::BoxUnavailable(guest_fault(fault))),
            Err(None) => Err(self.why_lost().await),
        }
    }

    pub(crate) async fn why_lost(&self) -> Error {
        let mut stopped = self.stopped.clone();
        let wait = if self.guest.is_remote() { POD_DIAGNOSIS_WAIT } else { DIAGNOSIS_WAIT };
        let fault = timeout(wait, async { stopped.wait_for(Option::is_some).await.ok()?.clone() }).await;
        match fault {
            Ok(Some(fault)) => self.control.lack_of_room(&self.id).await.unwrap_or(Error::BoxStopped(fault)),
            _ => self.out_of_memory().await.unwrap_or(Error::BoxLost),
        }
    }

    /// Says so if a process was killed for want of memory since the hold began, or since it last said so.
    pub(crate) async fn out_of_memory(&self) -> Option<Error> {
        let boxes =
            timeout(DIAGNOSIS_WAIT, self.control.inspect(vec![self.id.to_string()])).await.ok()?.ok()?;
        let kills = boxes.iter().find(|running| running.run_id == self.run_id)?.oom_kills;
        let before = self.oom_kills.fetch_max(kills, Ordering::Relaxed);
        (kills > before).then_some(Error::OutOfMemory { limit_mib: self.memory_mib })
    }
}

/// Holds the box across restarts of the orchestrator. Returns only once it has stopped, with why.
async fn keep(
    orchestrator: OrchestratorClient<Channel>,
    spec: BoxSpec,
    run_id: String,
    mut updates: Streaming<HoldUpdate>,
) -> Fault {
    loop {
        while let Ok(Some(update)) = updates.message().await {
            if let Some(Kind::Stopped(fault)) = update.kind {
                return fault;
            }
        }
        updates = loop {
            sleep(RETRY_PAUSE).await;
            match open(orchestrator.clone(), spec.clone(), true).await.map(Response::into_inner) {
                Ok((Kind::Running(running), updates)) if running.run_id == run_id => break updates,
                Err(status) if status.code() != Code::NotFound => {}
                _ => {
                    return Fault::new(
                        "The box stopped.",
                        "Try again: it starts afresh and keeps its files.",
                    );
                }
            }
        };
    }
}
