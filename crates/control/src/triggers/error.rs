//! Why a call to a trigger's URL is refused. A stranger reads it.

use crate::{Error, ErrorKind, Explanation};

/// How long a sender is asked to wait for a backlog to shrink.
const BACKLOG_WAIT_SECONDS: u64 = 60;

#[derive(Debug)]
pub enum TriggerError {
    Paused,
    TooFast {
        per_hour: u32,
        wait_seconds: u64,
    },
    /// With the runs that it has reached: its own, or all of its member's workflows'.
    Backlog(usize),
    NotText,
    /// Its inputs do not fit its workflow. How is none of the sender's business.
    Outdated,
}

impl TriggerError {
    pub fn wait_seconds(&self) -> Option<u64> {
        match self {
            Self::TooFast { wait_seconds, .. } => Some(*wait_seconds),
            Self::Backlog(_) => Some(BACKLOG_WAIT_SECONDS),
            Self::Paused | Self::NotText | Self::Outdated => None,
        }
    }

    pub(crate) fn explain(&self) -> Explanation {
        let (kind, code, cause, remedy) = match self {
            Self::Paused => (
                ErrorKind::Conflict,
                "trigger_paused",
                "This trigger is paused.".into(),
                "Send the call again once its owner has resumed it.".into(),
            ),
            Self::TooFast { per_hour, wait_seconds } => (
                ErrorKind::TooMany,
                "rate_limited",
                format!("This trigger has reached its limit on calls in an hour, which is {per_hour}."),
                format!("Send the call again in {wait_seconds} s, or have its owner raise the limit."),
            ),
            Self::Backlog(runs) => (
                ErrorKind::TooMany,
                "trigger_busy",
                format!("This trigger waits for {runs} runs that have yet to end."),
                "Send the call again later.".into(),
            ),
            Self::Outdated => (
                ErrorKind::Conflict,
                "trigger_outdated",
                "This trigger no longer fits what it starts.".into(),
                "Send the call again once its owner has changed it.".into(),
            ),
            Self::NotText => (
                ErrorKind::Invalid,
                "not_text",
                "The payload is not text in UTF-8.".into(),
                "Send JSON, a form or plain text, without compression.".into(),
            ),
        };
        Explanation { kind, code, cause, remedy }
    }
}

impl From<TriggerError> for Error {
    fn from(error: TriggerError) -> Self {
        Self::Trigger(error)
    }
}
