//! A running box: its pod, and the annotations by which the next orchestrator takes it over.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::{Patch, PatchParams};
use rowhouse_contract::ids::{BoxId, RunId};
use rowhouse_contract::proto::{Fault, RemoteGuest, RunningBox};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Kubernetes;
use super::api::call;
use super::pods::{Sight, Wanted};
use super::stage::{self, Stage};
use super::trouble::Kind;
use crate::backend::{Idle, Run, Usage, death};

const RECORD: &str = "rowhouse.dev/record";

/// A number, or `never`.
const IDLE_SECONDS: &str = "rowhouse.dev/idle-seconds";

/// How long a stop waits for the pod to be gone. It is deleted all the same, as soon as the cluster can.
const STOP_WAIT: Duration = Duration::from_secs(30);

/// Before an idle time that was not stored is tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

/// Nothing in it is secret.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) id: BoxId,
    #[serde(default)]
    pub(super) guest_version: String,
    pub(super) certificate: String,
    pub(super) link_token_hash: String,
    pub(super) memory_mib: u32,
    pub(super) rooms: Option<BoxId>,
}

impl Record {
    pub(super) fn annotations(&self, idle_after: Option<Duration>) -> BTreeMap<&'static str, String> {
        [(RECORD, json!(self).to_string()), (IDLE_SECONDS, idle_seconds(idle_after))].into()
    }
}

fn idle_seconds(idle_after: Option<Duration>) -> String {
    idle_after.map_or("never".to_owned(), |time| time.as_secs().to_string())
}

pub(super) struct BoxPod {
    kubernetes: Arc<Kubernetes>,
    pod: Wanted,
    address: SocketAddr,
    record: Record,
    started_at: i64,
    idle_after: watch::Sender<Option<Duration>>,
    _storing: AbortOnDropHandle<()>,
}

impl BoxPod {
    pub(super) fn new(
        kubernetes: Arc<Kubernetes>,
        pod: Wanted,
        address: SocketAddr,
        record: Record,
        idle_after: Option<Duration>,
    ) -> Self {
        let made = pod.sight().borrow().pod().and_then(|pod| pod.creation_timestamp());
        let (idle_after, changes) = watch::channel(idle_after);
        let storing = tokio::spawn(store_idle_times(kubernetes.clone(), pod.sight(), changes));
        let started_at = made.map_or(0, |time| time.0.as_second());
        Self {
            kubernetes,
            pod,
            address,
            record,
            started_at,
            idle_after,
            _storing: AbortOnDropHandle::new(storing),
        }
    }

    /// `None` unless the pod is a box's, and up.
    pub(super) fn adopt(kubernetes: &Arc<Kubernetes>, run: RunId, pod: &Pod) -> Option<Self> {
        let Stage::Up(address) = stage::of(pod) else { return None };
        let record = serde_json::from_str(pod.annotations().get(RECORD)?).ok()?;
        let idle_after = pod.annotations().get(IDLE_SECONDS)?.parse::<u32>().ok();
        let idle_after = idle_after.map(|seconds| Duration::from_secs(seconds.into()));
        Some(Self::new(kubernetes.clone(), kubernetes.pods.want(run), address, record, idle_after))
    }

    async fn ended(&self) -> Fault {
        let mut sight = self.pod.sight();
        let trouble = loop {
            match sight.borrow_and_update().pod().as_deref().map(stage::of) {
                Some(Stage::Over(trouble)) => break trouble,
                Some(_) => {}
                None => break stage::deleted(),
            }
            if sight.changed().await.is_err() {
                break stage::deleted();
            }
        };
        tracing::warn!(id = %self.record.id, "a box's pod has stopped: {}", trouble.cause);
        death((trouble.kind == Kind::OutOfMemory).then_some(self.record.memory_mib))
    }
}

async fn store_idle_times(
    kubernetes: Arc<Kubernetes>,
    sight: watch::Receiver<Sight>,
    mut times: watch::Receiver<Option<Duration>>,
) {
    while times.changed().await.is_ok() {
        let Some(pod) = sight.borrow().pod() else { return };
        let seconds = idle_seconds(*times.borrow_and_update());
        // With the uid, it cannot land on a later pod of the same name.
        let patch =
            Patch::Merge(json!({"metadata": {"uid": pod.uid(), "annotations": {IDLE_SECONDS: seconds}}}));
        let (name, options) = (pod.name_any(), PatchParams::default());
        if let Err(trouble) =
            call("store an idle time", kubernetes.api.pods.patch(&name, &options, &patch)).await
        {
            tracing::warn!(pod = name, "{}", trouble.cause);
            if trouble.kind == Kind::NoAnswer {
                sleep(RETRY_PAUSE).await;
                times.mark_changed();
            }
        }
    }
}

#[tonic::async_trait]
impl Run for BoxPod {
    fn id(&self) -> &BoxId {
        &self.record.id
    }

    fn describe(&self) -> RunningBox {
        let Record { id, certificate, link_token_hash, memory_mib, rooms, .. } = &self.record;
        RunningBox {
            box_id: id.to_string(),
            run_id: self.pod.run.to_string(),
            started_at: self.started_at,
            memory_mib: *memory_mib,
            remote: Some(RemoteGuest {
                address: self.address.to_string(),
                certificate: certificate.clone(),
                link_token_hash: link_token_hash.clone(),
            }),
            rooms: rooms.as_ref().map(BoxId::to_string),
            ..RunningBox::default()
        }
    }

    fn guest_version(&self) -> String {
        self.record.guest_version.clone()
    }

    async fn usage(&self) -> Usage {
        self.kubernetes.usages.of(&self.pod.run)
    }

    /// A pod cannot be frozen, so only the time counts.
    fn idle(&self) -> Idle {
        Idle { after: *self.idle_after.borrow(), ..Idle::default() }
    }

    fn remember_idle(&self, idle: Idle) {
        self.idle_after.send_if_modified(|known| std::mem::replace(known, idle.after) != idle.after);
    }

    async fn died(&self) -> Fault {
        tokio::select! {
            fault = self.ended() => fault,
            () = self.kubernetes.canary.found_broken() => Kind::PolicyBroken.fault(),
        }
    }

    async fn stop(&self) {
        self.pod.release();
        let mut sight = self.pod.sight();
        if timeout(STOP_WAIT, sight.wait_for(|sight| sight.pod().is_none())).await.is_err() {
            tracing::error!(id = %self.record.id, "a box's pod has not gone yet, and will be deleted when it can be");
        }
    }
}
