//! Why an operation is refused, or ends without a fault of its own work.

use super::OperationKind;
use crate::{Error, ErrorKind, Explanation};

#[derive(Debug)]
pub enum OperationError {
    /// Another has the same claim.
    Busy(OperationKind),
    NotCancellable,
    Ended,
    Cancelled,
    Interrupted,
    /// Of a pull, which is seen only by way of a start that waits for it.
    Unattended,
}

impl OperationError {
    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, cause, remedy) = match self {
            Self::Busy(other) => (
                ErrorKind::Conflict,
                "operation_running",
                format!("{} is still under way.", other.phrase()),
                "Wait for it or cancel it, and try again. `rowhouse operation list` shows it.",
            ),
            Self::NotCancellable => (
                ErrorKind::Conflict,
                "not_cancellable",
                "This operation cannot be stopped at this point.".into(),
                "Wait for it to end.",
            ),
            Self::Ended => (
                ErrorKind::Conflict,
                "operation_ended",
                "This operation has ended already.".into(),
                "Look at it to see how it ended.",
            ),
            Self::Cancelled => (
                ErrorKind::Conflict,
                "cancelled",
                "The operation was cancelled.".into(),
                "Start it again if you still need it.",
            ),
            Self::Interrupted => (
                ErrorKind::Unavailable,
                "interrupted",
                "Rowhouse stopped or restarted during this operation.".into(),
                "Start it again. It is not run again by itself.",
            ),
            Self::Unattended => (
                ErrorKind::Unavailable,
                "unattended",
                "The request that needed this image has gone, so its pull is no longer followed.".into(),
                "Use the box again, and it goes on from where it is.",
            ),
        };
        Explanation { kind, code, cause, remedy: remedy.into() }
    }
}

impl From<OperationError> for Error {
    fn from(error: OperationError) -> Self {
        Self::Operation(error)
    }
}
