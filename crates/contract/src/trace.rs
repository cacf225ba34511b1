//! The id that follows one turn through every process, and into each line that they log for it.
//!
//! It belongs to a task, and travels as a W3C `traceparent`. One that comes from a box is only that box's word.

use std::fmt;

use sha2::{Digest, Sha256};
use tonic::Request;

use crate::ids::{TurnId, random_bytes};

pub const HEADER: &str = "traceparent";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceId([u8; 16]);

tokio::task_local! {
    static CURRENT: Option<TraceId>;
}

impl TraceId {
    /// The first half of the SHA-256 of the turn's id, so it need not be stored.
    pub fn of_turn(turn: &TurnId) -> Self {
        let digest = Sha256::digest(turn.as_str());
        Self(std::array::from_fn(|index| digest[index]))
    }

    pub fn of_request<T>(request: &Request<T>) -> Option<Self> {
        Self::of_header(request.metadata().get(HEADER)?.as_encoded_bytes())
    }

    pub fn of_header(header: &[u8]) -> Option<Self> {
        let (digits, rest) = header.strip_prefix(b"00-")?.split_at_checked(32)?;
        let mut id = [0; 16];
        hex::decode_to_slice(digits, &mut id).ok()?;
        (rest.starts_with(b"-") && id != [0; 16]).then_some(Self(id))
    }
}

impl fmt::Display for TraceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

pub fn current() -> Option<TraceId> {
    CURRENT.try_with(|id| *id).ok().flatten()
}

/// Does the work as part of that trace. A task that it spawns is not, unless it is given this again.
pub fn within<F: Future>(id: Option<TraceId>, work: F) -> impl Future<Output = F::Output> {
    CURRENT.scope(id, work)
}

/// The value of [`HEADER`] for a call that this task makes.
pub fn header() -> Option<String> {
    current().map(|id| format!("00-{id}-{}-01", hex::encode(random_bytes::<8>())))
}

/// A gRPC request that carries this task's trace.
pub fn request<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    if let Some(value) = header().and_then(|header| header.parse().ok()) {
        request.metadata_mut().insert(HEADER, value);
    }
    request
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_trace_crosses_a_call_and_nothing_else_passes_for_one() {
        let id = TraceId::of_turn(&TurnId::random());
        assert_eq!(TraceId::of_request(&within(Some(id), async { request(()) }).await), Some(id));
        assert_eq!(TraceId::of_request(&request(())), None);
        let parent = |digits: String| format!("00-{digits}-00f067aa0ba902b7-01");
        for bad in ["0".repeat(32), "a".repeat(31), "a".repeat(33), "\n".repeat(32), "é".repeat(16)] {
            assert_eq!(TraceId::of_header(parent(bad).as_bytes()), None);
        }
    }
}
