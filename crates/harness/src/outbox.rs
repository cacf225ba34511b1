//! What a turn tells the edge.

use std::iter;

use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_contract::proto::turn_output::Kind;
use rowhouse_contract::proto::{Delta, TurnOutput};
use rowhouse_contract::text;
use tokio::sync::mpsc::Sender;

use crate::LiveOutput;

pub(crate) struct Outbox(pub(crate) Sender<TurnOutput>);

impl Outbox {
    pub(crate) async fn send(&self, kind: Kind) {
        self.put(TurnOutput { kind: Some(kind) }).await;
    }

    pub(crate) async fn notice(&self, text: impl Into<String>) {
        self.send(Kind::Notice(text.into())).await;
    }

    pub(crate) async fn deltas(&self, deltas: Vec<Delta>) {
        for delta in deltas {
            for output in in_chunks(&delta) {
                self.put(output).await;
            }
        }
    }

    pub(crate) fn live_output(&self, call_id: &str) -> LiveOutput {
        LiveOutput::new(self.0.downgrade(), call_id.to_owned())
    }

    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }

    async fn put(&self, output: TurnOutput) {
        // A closed channel cancels the turn, in `run_turn`, so no sender needs to handle it.
        let _ = self.0.send(output).await;
    }
}

/// A delta as outputs of at most `CHUNK_BYTES` each, and none for an empty one.
pub(crate) fn in_chunks(delta: &Delta) -> impl Iterator<Item = TurnOutput> {
    let mut rest = delta.text.as_str();
    iter::from_fn(move || {
        let piece = text::head(rest, CHUNK_BYTES);
        rest = &rest[piece.len()..];
        let chunk = Delta { kind: delta.kind, text: piece.to_owned(), call_id: delta.call_id.clone() };
        (!piece.is_empty()).then_some(TurnOutput { kind: Some(Kind::Delta(chunk)) })
    })
}
