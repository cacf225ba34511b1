//! Workflows: their versions, and the engine that runs them.
//!
//! All that a run knows is in its row and those of its steps. `progress` reads from them what comes next, and each
//! start and each result of a step is one transaction. So any edge can go on where another has stopped.

mod ending;
mod error;
mod following;
mod performing;
mod progress;
mod questions;
mod queue;
mod run_view;
mod running;
mod starts;
mod tending;
mod tool;
mod trial;
mod versions;
mod view;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::error::WorkflowError;
pub(crate) use self::following::Followers;
pub use self::questions::WorkflowDecision;
pub(crate) use self::queue::NewWorkflowRun;
pub use self::queue::WorkflowStart;
pub use self::run_view::{StepRun, WorkflowQuestion, WorkflowRun, WorkflowRunDetail};
pub(crate) use self::starts::{Venue, kept_inputs, started_by};
pub use self::versions::{CheckedWorkflow, NewWorkflow};
pub use self::view::{Workflow, WorkflowCheck, WorkflowPlan, WorkflowStep, WorkflowVersion};
use crate::words::words;

words! {
    /// What started a run.
    pub enum WorkflowSource {
        Hand = "hand",
        Schedule = "schedule",
        Conversation = "conversation",
        Trigger = "trigger",
    }
}

words! {
    /// Who wrote a version. It is always the member who activates it.
    pub enum VersionOrigin {
        Member = "member",
        Optimizer = "optimizer",
        Builder = "builder",
    }
}

words! {
    pub enum WorkflowRunState {
        /// It has yet to start or to go on, as before a step's next try.
        Queued = "queued",
        Running = "running",
        /// For your answer to its `question`.
        Waiting = "waiting",
        Succeeded = "succeeded",
        /// It was not started.
        Skipped = "skipped",
        /// You refused an approval, or left it unanswered.
        Refused = "refused",
        Cancelled = "cancelled",
        Failed = "failed",
    }
}

words! {
    pub enum StepKind {
        Script = "script",
        Connector = "connector",
        Prompt = "prompt",
        Approval = "approval",
    }
}

words! {
    pub enum StepState {
        /// The run has not reached it.
        Pending = "pending",
        Running = "running",
        /// For your approval.
        Waiting = "waiting",
        /// It will be tried again.
        Retrying = "retrying",
        /// It was begun, and nobody knows how far it came.
        CutOff = "cut_off",
        Done = "done",
        /// Its condition did not hold.
        Skipped = "skipped",
        /// By the grant, a policy or you.
        Refused = "refused",
        Cancelled = "cancelled",
        Failed = "failed",
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    /// Whether the run may start with these inputs.
    Start,
    /// That of an approval step.
    Approval,
    /// Whether a step that was cut off is to run again.
    CutOff,
}
