//! A cause and a remedy, carried across a gRPC call.

use std::fmt;

use prost::Message;
use tonic::{Code, Status};

use crate::proto::Fault;

const WHEN_FULL: &str = "Try again when one is idle, or ask the operator to raise `max_boxes`.";

impl Fault {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    /// Why an orchestrator that is told to stop ends its boxes.
    pub fn shutdown() -> Self {
        Self::new("Rowhouse shut down and stopped the box.", "Try again once it is back.")
    }

    /// Why an orchestrator starts no further box.
    pub fn full(max_boxes: usize) -> Self {
        Self::new(
            format!("All {max_boxes} boxes that may run at once are in use or set to stay on."),
            WHEN_FULL,
        )
    }

    pub fn is_full(&self) -> bool {
        self.remedy == WHEN_FULL
    }

    /// Why a scratch box is refused something. `what` starts the sentence.
    pub fn outside_grant(what: &str) -> Self {
        Self::new(
            format!("{what} is outside this box's grant."),
            "Do without it. Only the member can widen the `[grant]`, and only to what they have themselves.",
        )
    }

    pub fn into_status(self, code: Code) -> Status {
        Status::with_details(code, self.cause.clone(), self.encode_to_vec().into())
    }

    /// The fault that the peer sent. There is none when the call itself broke.
    pub fn from_status(status: &Status) -> Option<Self> {
        Self::decode(status.details()).ok().filter(|fault| !fault.cause.is_empty())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.cause, self.remedy)
    }
}

impl std::error::Error for Fault {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_crosses_a_status_and_a_broken_call_has_none() {
        let fault = Fault::new("The disk is full.", "Free some space.");
        assert_eq!(Fault::from_status(&fault.clone().into_status(Code::Unavailable)), Some(fault));
        assert_eq!(Fault::from_status(&Status::unavailable("connection reset")), None);
    }
}
