//! Assembles a reply from message events.

use rowhouse_contract::proto::DeltaKind;
use serde_json::{Value, json};

use super::is_thinking;
use crate::draft::Draft;
use crate::{ReplyError, Stop, append_text, items_of, text_of};

/// The content blocks of one reply: room for a thought and a remark beside each of the most calls.
const BLOCKS_PER_REPLY: usize = 1024;

/// Any other reason means that the model finished.
const STOPS: [(&str, Stop); 3] = [
    ("max_tokens", Stop::TokenLimit),
    ("model_context_window_exceeded", Stop::TokenLimit),
    ("refusal", Stop::Filtered),
];

enum Block {
    Text {
        bytes: usize,
    },
    Thinking(Value),
    Call {
        position: usize,
    },
    /// A kind that is newer than this code.
    Unknown,
}

#[derive(Default)]
pub(crate) struct Assembler {
    /// Each with the `index` that it came with.
    blocks: Vec<(Option<u64>, Block)>,
}

impl Assembler {
    pub(crate) fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let index = event["index"].as_u64();
        match text_of(&event["type"]) {
            "content_block_start" => self.start_block(index, &event["content_block"], draft)?,
            "content_block_delta" => self.extend_block(index, &event["delta"], draft)?,
            "message_delta" => draft.stop = stop(&event["delta"]).or(draft.stop),
            "message_stop" => draft.ended = true,
            // The whole reply, from a server that does not stream.
            "message" => {
                items_of(&event["content"])
                    .iter()
                    .try_for_each(|block| self.start_block(None, block, draft))?;
                (draft.stop, draft.ended) = (stop(event), true);
            }
            _ => {}
        }
        Ok(())
    }

    fn start_block(
        &mut self,
        index: Option<u64>,
        start: &Value,
        draft: &mut Draft,
    ) -> Result<(), ReplyError> {
        if self.blocks.len() == BLOCKS_PER_REPLY {
            return Err(ReplyError::TooLarge);
        }
        let block = match text_of(&start["type"]) {
            "text" => {
                draft.write(DeltaKind::Text, text_of(&start["text"]))?;
                Block::Text { bytes: text_of(&start["text"]).len() }
            }
            "tool_use" => {
                let position = draft.open_call()?;
                draft.label_call(position, text_of(&start["id"]), text_of(&start["name"]))?;
                draft.add_arguments(position, &start["input"])?;
                Block::Call { position }
            }
            _ if is_thinking(start) => {
                draft.reserve(start.to_string().len())?;
                draft.write(DeltaKind::Reasoning, text_of(&start["thinking"]))?;
                Block::Thinking(start.clone())
            }
            _ => Block::Unknown,
        };
        self.blocks.push((index, block));
        Ok(())
    }

    fn extend_block(
        &mut self,
        index: Option<u64>,
        delta: &Value,
        draft: &mut Draft,
    ) -> Result<(), ReplyError> {
        let block = self.blocks.iter_mut().rfind(|(own, _)| index.is_none() || *own == index);
        match block.map(|(_, block)| block) {
            Some(Block::Text { bytes }) => {
                *bytes += text_of(&delta["text"]).len();
                draft.write(DeltaKind::Text, text_of(&delta["text"]))
            }
            Some(Block::Thinking(block)) => {
                for field in ["thinking", "signature"] {
                    if let Some(piece) = delta[field].as_str() {
                        draft.reserve(piece.len())?;
                        append_text(&mut block[field], piece);
                    }
                }
                draft.write(DeltaKind::Reasoning, text_of(&delta["thinking"]))
            }
            Some(Block::Call { position }) => draft.add_arguments(*position, &delta["partial_json"]),
            Some(Block::Unknown) => Ok(()),
            None if delta["text"].is_string() => {
                self.start_block(index, &json!({"type": "text", "text": delta["text"]}), draft)
            }
            None => Err(ReplyError::Malformed),
        }
    }

    pub(crate) fn into_replay(self) -> Option<Value> {
        let thought = self.blocks.iter().any(|(_, block)| matches!(block, Block::Thinking(_)));
        let layout = self.blocks.into_iter().filter_map(|(_, block)| match block {
            Block::Text { bytes } => Some(json!({"type": "text", "bytes": bytes})),
            Block::Thinking(block) => Some(block),
            Block::Call { .. } => Some(json!({"type": "tool_use"})),
            Block::Unknown => None,
        });
        thought.then(|| layout.collect())
    }
}

fn stop(holder: &Value) -> Option<Stop> {
    let reason = holder["stop_reason"].as_str()?;
    Some(STOPS.iter().find(|(name, _)| *name == reason).map_or(Stop::Finished, |&(_, stop)| stop))
}
