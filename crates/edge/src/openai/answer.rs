//! A turn's frames as one text, which is all that OpenAI's format can carry.

use axum::http::StatusCode;
use futures::StreamExt;
use rowhouse_control::conversations::{DeltaKind, EventBody, Frame, Frames, Outcome};

use super::replies::{ChatUsage, FinishReason};
use crate::problem::{Problem, Result};

pub(super) enum Piece {
    Text(String),
    /// The last.
    End(FinishReason, ChatUsage),
}

pub(super) struct Answer {
    frames: Frames,
    /// Whether to pass on deltas. Those of an attempt that is then retried cannot be taken back.
    streamed: bool,
    /// What has been passed on of the reply that is being written.
    sent: String,
    has_text: bool,
    usage: ChatUsage,
}

impl Answer {
    pub(super) fn new(frames: Frames, streamed: bool) -> Self {
        Self { frames, streamed, sent: String::new(), has_text: false, usage: ChatUsage::default() }
    }

    pub(super) async fn next(&mut self) -> Result<Piece> {
        while let Some(frame) = self.frames.next().await {
            if let Some(piece) = self.take(&frame)? {
                return Ok(piece);
            }
        }
        let cause =
            "The answer broke off: the conversation was deleted, your access ended, or Rowhouse is stopping.";
        Err(Problem::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "interrupted",
            cause,
            "Look at the conversation before you ask again.",
        ))
    }

    fn take(&mut self, frame: &Frame) -> Result<Option<Piece>> {
        let event = match frame {
            Frame::Delta(delta) if self.streamed && delta.kind == DeltaKind::Text => {
                return Ok(self.say(&delta.text));
            }
            Frame::Delta(_) => return Ok(None),
            Frame::Event(event) => &event.body,
        };
        Ok(match event {
            EventBody::Assistant { text, usage, .. } => {
                self.usage.add(usage);
                let rest = self.say(text.strip_prefix(&self.sent).unwrap_or_default());
                self.sent.clear();
                rest
            }
            EventBody::Notice { .. } | EventBody::Compaction(_) => {
                self.sent.clear();
                None
            }
            EventBody::User { .. } | EventBody::Shared { .. } | EventBody::ToolResult { .. } => None,
            EventBody::SideCall { .. } | EventBody::SideResult { .. } => None,
            EventBody::TurnEnded { outcome, cause, remedy } => {
                let reason = match outcome {
                    Outcome::Completed | Outcome::Cancelled => FinishReason::Stop,
                    Outcome::StepLimit => FinishReason::Length,
                    Outcome::Failed | Outcome::Interrupted => {
                        let (cause, remedy) =
                            (cause.clone().unwrap_or_default(), remedy.clone().unwrap_or_default());
                        return Err(Problem::new(StatusCode::BAD_GATEWAY, "turn_failed", cause, remedy));
                    }
                };
                Some(Piece::End(reason, self.usage))
            }
        })
    }

    /// A blank line stands between the texts of two steps.
    fn say(&mut self, text: &str) -> Option<Piece> {
        if text.is_empty() {
            return None;
        }
        let separator = if self.has_text && self.sent.is_empty() { "\n\n" } else { "" };
        self.has_text = true;
        self.sent.push_str(text);
        Some(Piece::Text(format!("{separator}{text}")))
    }
}
