//! Why a workflow cannot be activated, or a run cannot be started or changed.

use rowhouse_contract::ids::WorkflowRunId;
use rowhouse_workshop::workflow::Flaw;

use super::WorkflowRunState;
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum WorkflowError {
    Flawed(Flaw),
    /// A sentence for each right.
    BeyondMember(Vec<String>),
    Ended(WorkflowRunState),
    NotRetryable(WorkflowRunState),
    VersionNotActive(u32),
    NoQuestion,
    NotShownWhole(WorkflowRunId),
    BoxGone,
    /// Holds what the tool lacks.
    BadCall(&'static str),
}

impl WorkflowError {
    #[rustfmt::skip]
    pub(crate) fn explain(&self) -> Explanation {
        use ErrorKind as Kind;
        let of = |kind, code, cause: &str, remedy: &str| {
            Explanation { kind, code, cause: cause.into(), remedy: remedy.into() }
        };
        match self {
            Self::Flawed(flaw) => of(Kind::Invalid, "invalid_workflow", &flaw.placed_cause(), &flaw.remedy),
            Self::BeyondMember(reasons) => of(Kind::Forbidden, "beyond_your_rights",
                &format!("The workflow asks for more than you have. {}", reasons.join(" ")),
                "Take that out of its `[grant]`, or get it for yourself first."),
            Self::Ended(state) => of(Kind::Conflict, "run_ended",
                &format!("The run has ended already, as `{state}`."),
                "Nothing is left to stop."),
            Self::NotRetryable(state) => of(Kind::Conflict, "not_retryable",
                &format!("The run's state is `{state}`, and only one that failed, was refused or was cancelled can be retried."),
                "Start a new run."),
            Self::VersionNotActive(version) => of(Kind::Conflict, "version_not_active",
                &format!("The run has version {version}, which is no longer the active one."),
                "Start a new run, or activate that version again."),
            Self::NoQuestion => of(Kind::Conflict, "no_question",
                "The run is not waiting for that answer.",
                "Look at the run again: the question has been answered, or has expired."),
            Self::NotShownWhole(run) => of(Kind::Conflict, "not_shown_whole",
                "The question is too long to be shown whole in the inbox, so it cannot be approved there.",
                &format!("Read and decide it on the page of the run {run}.")),
            Self::BadCall(needed) => of(Kind::Invalid, "invalid",
                &format!("The tool needs {needed}."),
                r#"Call it like {"action": "run", "name": "report", "text": "{\"label\": \"bug\"}"}."#),
            Self::BoxGone => of(Kind::BoxFailed, "box_gone",
                "The run's box was removed, with the files that its earlier steps had left.",
                "Start a new run, or retry this one if its next steps need no such files."),
        }
    }
}

impl From<WorkflowError> for Error {
    fn from(error: WorkflowError) -> Self {
        Self::Workflow(error)
    }
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        WorkflowError::Flawed(flaw).into()
    }
}
