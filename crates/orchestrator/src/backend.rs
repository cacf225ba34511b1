//! What a backend does. When and why it does so is for the fleet to say.
//!
//! `tests/e2e/conformance` holds every backend to this contract.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::{Fault, Limits, RunningBox};
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::libraries::Libraries;

/// That of the guest in each box that this orchestrator starts, which is this very program.
pub(crate) const GUEST_VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone)]
pub(crate) struct Spec {
    pub(crate) id: BoxId,
    pub(crate) hostname: String,
    pub(crate) public_key: Vec<u8>,
    pub(crate) limits: Limits,
    pub(crate) idle: Idle,
    /// If set, this is a maintenance box: our guest alone, with that box's home, no library and no way out.
    pub(crate) maintains: Option<BoxId>,
    /// If the home is not there, it has been lost, and none is to be made.
    pub(crate) needs_home: bool,
    /// The home that it shares with other boxes, and has at `/rooms`. For a maintenance box, the tree that the
    /// home goes with or is.
    pub(crate) rooms: Option<Tree>,
    /// `None` for the backend's default.
    pub(crate) image: Option<Image>,
    /// Its programs run as root, and it has an overlay.
    pub(crate) root: bool,
}

#[derive(Clone)]
pub(crate) struct Image {
    pub(crate) name: String,
    /// What an engine or a node pulls.
    pub(crate) reference: Option<String>,
    /// The box that never runs, and whose home is the root file system.
    pub(crate) files: Option<BoxId>,
    /// A digest of those files.
    pub(crate) content: String,
    pub(crate) environment: BTreeMap<String, String>,
}

/// What becomes of a box that nothing holds. By default it stays on.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Idle {
    /// How long it runs on.
    pub(crate) after: Option<Duration>,
    /// Whether it then hibernates or stops.
    pub(crate) hibernates: bool,
    /// How long it hibernates before it stops.
    pub(crate) hibernation: Duration,
}

/// The home of a box that never runs. Every box has the same user, so what one writes there, any other can change.
#[derive(Clone)]
pub(crate) struct Tree {
    pub(crate) id: BoxId,
    /// As [`Spec::needs_home`].
    pub(crate) is_needed: bool,
}

impl Spec {
    /// A box that is started only to see that one can be.
    pub(crate) fn of_probe(limits: Limits, public_key: Vec<u8>) -> Self {
        Self {
            id: BoxId::random(),
            hostname: "probe".to_owned(),
            public_key,
            limits,
            idle: Idle::default(),
            maintains: None,
            needs_home: false,
            rooms: None,
            image: None,
            root: false,
        }
    }

    /// The box whose home this one has.
    pub(crate) fn home(&self) -> &BoxId {
        self.maintains.as_ref().unwrap_or(&self.id)
    }

    /// The tree that this box has at `/rooms`.
    pub(crate) fn tree(&self) -> Option<&BoxId> {
        self.rooms.as_ref().filter(|_| self.maintains.is_none()).map(|tree| &tree.id)
    }

    pub(crate) fn image_files(&self) -> Option<&BoxId> {
        self.image.as_ref()?.files.as_ref()
    }

    /// The content of the image on which it has an overlay.
    pub(crate) fn overlay_on(&self) -> Option<&str> {
        self.image.as_ref().filter(|_| self.root).map(|image| image.content.as_str())
    }

    /// The homes of boxes that never run, and that this one has mounted. None may be deleted under it.
    pub(crate) fn mounted(&self) -> Vec<BoxId> {
        let overlay = self.root.then(|| self.id.overlay());
        self.tree().into_iter().chain(self.image_files()).cloned().chain(overlay).collect()
    }
}

/// As [`Spec::mounted`], for a box that is adopted.
pub(crate) fn mounted_by(run: &dyn Run) -> Vec<BoxId> {
    let RunningBox { rooms, image_files, overlay_on, .. } = run.describe();
    let named = rooms.into_iter().chain(image_files).filter_map(|id| id.parse().ok());
    named.chain(overlay_on.map(|_| run.id().overlay())).collect()
}

/// What a slow start is doing, as a sentence for the member who waits.
pub(crate) type Progress = watch::Sender<String>;

/// The member is told the fault. The cause goes to the operator's log, as it may name hosts and paths.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    pub(crate) fault: Fault,
    pub(crate) cause: String,
}

impl Failure {
    pub(crate) fn new(fault: Fault, cause: impl Display) -> Self {
        Self { fault, cause: cause.to_string() }
    }
}

/// Calls about one box never overlap, though a maintenance box may run beside the box whose home it has.
/// A backend touches nothing that carries another installation's id.
#[tonic::async_trait]
pub(crate) trait Backend: Send + Sync {
    /// The boxes that an earlier orchestrator left running. What is left of all others is cleared away.
    async fn adopt(self: Arc<Self>) -> Result<Vec<Arc<dyn Run>>, Failure>;

    /// Returns once the guest takes calls, within a bounded time. A failure leaves nothing but the home and the tree.
    async fn start(self: Arc<Self>, spec: Spec, progress: Progress) -> Result<Arc<dyn Run>, Failure>;

    async fn has_home(&self, id: &BoxId) -> Result<bool, Failure>;

    /// Deletes the home of a stopped box, if it has one.
    async fn remove_home(&self, id: &BoxId) -> Result<(), Failure>;

    /// `None` if the boxes are on other machines, so that each one's guest has to keep its library.
    fn libraries(&self) -> Option<Libraries> {
        None
    }

    /// Succeeds only if a box can be started now.
    async fn ready(&self) -> Result<(), Failure>;
}

/// What a backend does not account for is `None`.
#[derive(Default)]
pub(crate) struct Usage {
    pub(crate) memory_bytes: Option<u64>,
    pub(crate) cpu_millis_used: Option<u64>,
}

/// One box, from its start to its stop.
#[tonic::async_trait]
pub(crate) trait Run: Send + Sync {
    fn id(&self) -> &BoxId;

    /// Without `busy` and what it uses. Every hold calls this, so it waits for nothing.
    fn describe(&self) -> RunningBox;

    /// The [`GUEST_VERSION`] of the orchestrator that started it.
    fn guest_version(&self) -> String;

    async fn usage(&self) -> Usage;

    fn idle(&self) -> Idle;

    /// For the orchestrator that adopts the box. Every hold calls this, nearly always with the same time.
    fn remember_idle(&self, idle: Idle);

    /// Unless this is true, neither `freeze` nor `thaw` is called.
    fn can_freeze(&self) -> bool {
        false
    }

    /// Whether an adopted box may have been left frozen.
    async fn is_frozen(&self) -> bool {
        false
    }

    /// Halts the box's processes, within a bounded time. They may be halted already.
    async fn freeze(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Gives back some of a frozen box's memory, and says whether another call may give more.
    async fn shed_memory(&self) -> bool {
        false
    }

    /// Lets the processes go on, if they do not already.
    async fn thaw(&self) -> Result<(), Failure> {
        Ok(())
    }

    /// Waits for the box to end by itself, and says what is known of why.
    async fn died(&self) -> Fault;

    /// Ends the box's processes, frozen or not, and removes all of it but its home, within a bounded time.
    async fn stop(&self);
}

/// An empty home in the place of a lost one would pass for it, with its member and in every later backup.
pub(crate) async fn start_unless_lost(
    backend: Arc<dyn Backend>,
    mut spec: Spec,
    progress: Progress,
) -> Result<Arc<dyn Run>, Failure> {
    if spec.needs_home && !backend.has_home(spec.home()).await? {
        let id = spec.home();
        // Without the id, that command deletes the files of the default agent's box, which this may not be.
        let remedy = format!(
            "Ask the operator to put it back. To go on with an empty one, run `rowhouse box reset {id}`."
        );
        let fault = Fault::new("The box's home is missing from storage.", remedy);
        return Err(Failure::new(fault, format!("the home of {id} is missing from storage")));
    }
    if let Some(Tree { id, is_needed: true }) = &spec.rooms
        && !backend.has_home(id).await?
    {
        if spec.maintains.is_none() {
            let fault = Fault::new(
                "The files of the rooms are missing from storage.",
                format!("Ask the operator to put back the home of {id}, or to restore a backup."),
            );
            return Err(Failure::new(fault, format!("the tree {id} is missing from storage")));
        }
        // The home can be backed up all the same.
        spec.rooms = None;
    }
    backend.start(spec, progress).await
}

/// For [`Run::died`]. `out_of_memory` is the limit that it ran into, in MiB.
pub(crate) fn death(out_of_memory: Option<u32>) -> Fault {
    match out_of_memory {
        Some(mib) => Fault::new(
            format!("The box stopped after it ran out of memory ({mib} MiB)."),
            "Its home is kept. Try again with less at once, or ask an admin to give the agent more memory.",
        ),
        None => Fault::new("The box stopped unexpectedly.", "Its home is kept. Try again to start it."),
    }
}
