//! Scratch boxes: each has one purpose, a grant of its own, and nothing else of its member's.
//!
//! A workflow's run, a case and the Builder each get one. Its home starts empty, and goes when its purpose ends.

mod beyond;
mod confinement;
mod ending;
mod error;
mod granted;
mod opening;
mod tools;
mod turn;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::BoxId;
use rowhouse_contract::proto::ExecStart;
use rowhouse_store::AgentRow;
use rowhouse_workshop::Rights;
use tokio::time::{Instant, sleep};

pub(crate) use self::beyond::rights_beyond;
pub(crate) use self::confinement::{AddedSkill, Confinement, Purpose};
pub(crate) use self::ending::discard_of;
pub use self::error::ScratchError;
pub(crate) use self::opening::{ExtraSkill, NewScratch};
pub(crate) use self::turn::TurnReport;
use crate::access::{AgentBox, Caller};
pub(crate) use crate::boxes::Executed;
use crate::boxes::{HeldBox, Progress, stops_after};
pub(crate) use crate::budgets::Spent;
use crate::{Control, Error, Result};

/// How long an unused one runs on. Its home stays.
const IDLE_SECONDS: u32 = 60;

/// How long one waits for a place among the boxes that may run. It holds none meanwhile.
const PLACE_WAIT: Duration = Duration::from_mins(5);
const PLACE_POLL: Duration = Duration::from_millis(500);

/// A scratch box, and the proof that it is its caller's.
#[derive(Clone)]
pub(crate) struct Scratch {
    control: Arc<Control>,
    open: AgentBox,
    confinement: Arc<Confinement>,
    /// For a box that nothing in the database owns.
    _discarder: Option<Arc<ending::Discarder>>,
}

pub(crate) struct Command {
    /// The program and its arguments. It starts in the home, and no shell's profile is read for it.
    pub(crate) command: Vec<String>,
    pub(crate) stdin: Vec<u8>,
    pub(crate) environment: HashMap<String, String>,
    /// Counted from when the box runs.
    pub(crate) time: Duration,
}

impl Scratch {
    pub(crate) fn id(&self) -> &BoxId {
        self.open.id()
    }

    pub(crate) fn caller(&self) -> &Caller {
        self.open.caller()
    }

    /// As they were asked for. The box has those of them that its member has too.
    pub(crate) fn rights(&self) -> &Rights {
        &self.confinement.rights
    }

    /// Dropping the future ends the command.
    pub(crate) async fn exec(&self, command: Command) -> Result<Executed> {
        let Command { command, stdin, environment, time } = command;
        let _held = self.hold().await?;
        let start = ExecStart { command, environment, ..ExecStart::default() };
        self.control.execute(&self.open, start, stdin, time).await
    }

    /// All that its model calls have used so far, as the broker counted it.
    pub(crate) async fn cost(&self) -> Result<Spent> {
        self.control.spent_by_scratch(self.id()).await
    }

    /// Ends all its processes. The next command or turn starts it afresh, with the same home.
    pub(crate) async fn restart(&self) -> Result<()> {
        self.control.stop(self.id()).await
    }

    /// With its way out open, so that a script's first request does not race that.
    pub(crate) async fn hold(&self) -> Result<HeldBox> {
        let held = self.control.hold(&self.open, Progress::default()).await?;
        self.control.open_link(self.id()).await?;
        Ok(held)
    }
}

impl Control {
    /// Nobody may be there to try again, so it waits for a place where a member's own box is refused at once.
    pub(crate) async fn hold_confined(
        self: &Arc<Self>,
        id: &BoxId,
        agent: &AgentRow,
        progress: Progress,
    ) -> Result<HeldBox> {
        let (give_up, mut has_waited) = (Instant::now() + PLACE_WAIT, false);
        loop {
            // One that has been discarded would start again, with a home that nobody owns.
            self.store.read().find_box(id).await?.ok_or(ScratchError::Gone)?;
            match self.hold_box(id, agent, stops_after(IDLE_SECONDS), progress.clone()).await {
                Err(Error::BoxUnavailable(fault)) if fault.is_full() && Instant::now() < give_up => {
                    if !std::mem::replace(&mut has_waited, true) {
                        tracing::info!(box_id = %id, "a scratch box waits for a place");
                    }
                    sleep(PLACE_POLL).await;
                }
                outcome => return outcome,
            }
        }
    }
}
