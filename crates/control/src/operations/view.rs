//! An operation as the API shows it.

use rowhouse_store::OperationRow;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::OperationError;
use crate::words::words;
use crate::{Error, Explanation, Result, Timestamp};

words! {
    pub enum OperationKind {
        /// An image is pulled or uploaded, and unpacked.
        ImageAdd = "image_add",
        ImageBuild = "image_build",
        /// The engine or a node fetches the image of a box that is starting.
        ImagePull = "image_pull",
        Evaluation = "evaluation",
        /// The Optimizer's.
        Review = "review",
        Checkpoint = "checkpoint",
        Restore = "restore",
    }
}

impl OperationKind {
    pub(super) fn phrase(self) -> &'static str {
        match self {
            Self::ImageAdd => "Adding an image",
            Self::ImageBuild => "The build of an image",
            Self::ImagePull => "The pull of an image",
            Self::Evaluation => "An evaluation",
            Self::Review => "A review by the Optimizer",
            Self::Checkpoint => "A checkpoint",
            Self::Restore => "A restore",
        }
    }
}

words! {
    pub enum OperationState {
        Running = "running",
        Succeeded = "succeeded",
        Cancelled = "cancelled",
        /// The server that ran it stopped.
        Interrupted = "interrupted",
        Failed = "failed",
    }
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct Operation {
    #[schema(value_type = String)]
    pub(crate) id: rowhouse_contract::ids::OperationId,
    kind: OperationKind,
    /// The name of what it works on.
    subject: String,
    /// Null for the operator's.
    #[schema(required)]
    box_id: Option<String>,
    /// Of that box.
    #[schema(required)]
    agent: Option<String>,
    /// Null if Rowhouse began it.
    #[schema(required)]
    started_by: Option<String>,
    pub(crate) state: OperationState,
    cancellable: bool,
    /// Someone has asked for it to be cancelled, and it still runs.
    cancelling: bool,
    /// What it is doing, or did last. Empty at first.
    step: String,
    /// Of that step. Null if it counts none.
    #[schema(required)]
    done_bytes: Option<u64>,
    /// Null if it is not known.
    #[schema(required)]
    total_bytes: Option<u64>,
    /// What it did, for people. Null unless it has succeeded.
    #[schema(required)]
    summary: Option<String>,
    /// What it made, for programs. The call that began it says what that is.
    #[schema(required, value_type = Option<Object>)]
    pub(crate) result: Value,
    /// Null if it runs or has succeeded.
    #[schema(required)]
    pub(crate) fault: Option<OperationFault>,
    started_at: Timestamp,
    #[schema(required)]
    ended_at: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OperationFault {
    /// Stable, for programs.
    pub(crate) code: String,
    pub(crate) cause: String,
    pub(crate) remedy: String,
}

/// What work that has succeeded leaves.
pub(crate) struct Outcome {
    summary: String,
    result: Value,
}

impl Outcome {
    /// `summary` is a sentence or two.
    pub(crate) fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), result: Value::Null }
    }

    /// `result` is an object.
    pub(crate) fn with(self, result: Value) -> Self {
        Self { result, ..self }
    }
}

/// As it is stored.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ending {
    summary: Option<String>,
    result: Value,
    fault: Option<OperationFault>,
}

impl Ending {
    pub(super) fn of(outcome: Result<Outcome>) -> (OperationState, Self) {
        let error = match outcome {
            Ok(Outcome { summary, result }) => {
                return (OperationState::Succeeded, Self { summary: Some(summary), result, fault: None });
            }
            Err(Error::ShuttingDown) => OperationError::Interrupted.into(),
            Err(error) => error,
        };
        error.log();
        let state = match error {
            Error::Operation(OperationError::Cancelled | OperationError::Unattended) => {
                OperationState::Cancelled
            }
            Error::Operation(OperationError::Interrupted) => OperationState::Interrupted,
            _ => OperationState::Failed,
        };
        let Explanation { code, cause, remedy, .. } = error.explain();
        (state, Self { fault: Some(OperationFault { code: code.into(), cause, remedy }), ..Self::default() })
    }
}

impl From<OperationRow> for Operation {
    fn from(row: OperationRow) -> Self {
        let ending: Option<Ending> = row.ending.and_then(|json| serde_json::from_str(&json).ok());
        let Ending { summary, result, fault } = ending.unwrap_or_default();
        Self {
            id: row.id,
            kind: OperationKind::of(&row.kind),
            subject: row.subject,
            box_id: row.box_id.map(|id| id.to_string()),
            agent: row.agent,
            started_by: row.started_by,
            state: OperationState::of(&row.state),
            cancellable: row.cancellable,
            cancelling: row.cancelling,
            step: row.step,
            done_bytes: row.done_bytes,
            total_bytes: row.total_bytes,
            summary,
            result,
            fault,
            started_at: Timestamp(row.started_at),
            ended_at: row.ended_at.map(Timestamp),
        }
    }
}
