//! Assembles a reply from a response's events.
//!
//! An item can come three times: in pieces, whole when it is done, and again in the last event. Servers leave out
//! any of the three, so each counts only for what the earlier ones did not bring.

use rowhouse_contract::proto::DeltaKind;
use serde_json::{Value, json};

use crate::draft::Draft;
use crate::{ReplyError, Stop, items_of, text_of};

/// Room for a thought and a remark beside each of the most calls.
const ITEMS_PER_REPLY: usize = 1024;

/// What is kept of a reasoning item.
const REPLAYED_FIELDS: [&str; 3] = ["summary", "content", "encrypted_content"];

/// Longer than any id of an item, or any phase.
const LABEL_BYTES: usize = 256;

#[derive(Default)]
struct Item {
    kind: String,
    index: Option<u64>,
    id: String,
    /// Its position among the reply's calls.
    call: Option<usize>,
    /// Its text or its arguments are in the draft.
    is_written: bool,
    is_done: bool,
}

#[derive(Default)]
pub(crate) struct Assembler {
    items: Vec<Item>,
    reasoning: Vec<Value>,
    phase: Option<String>,
}

impl Assembler {
    pub(crate) fn read(&mut self, event: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let (index, item) = (event["output_index"].as_u64(), &event["item"]);
        let kind = match text_of(&event["type"]).trim_start_matches("response.") {
            "output_item.added" => return self.start(index, item, draft).map(drop),
            "output_item.done" => {
                let position = self.find(text_of(&item["type"]), index, text_of(&item["id"]));
                let position = position.map_or_else(|| self.start(index, item, draft), Ok)?;
                return self.finish(position, item, draft);
            }
            "completed" | "incomplete" => return self.end(&event["response"], draft),
            // The whole reply, from a server that does not stream.
            "" if event["output"].is_array() => return self.end(event, draft),
            "reasoning_summary_part.added" if !draft.reasoning().is_empty() => {
                return draft.write(DeltaKind::Reasoning, "\n\n");
            }
            "output_text.delta" | "refusal.delta" => "message",
            "reasoning_summary_text.delta" | "reasoning_text.delta" => "reasoning",
            "function_call_arguments.delta" => "function_call",
            _ => return Ok(()),
        };
        let position = match self.find(kind, index, text_of(&event["item_id"])) {
            Some(position) => position,
            None => self.start(index, &json!({"type": kind, "id": event["item_id"]}), draft)?,
        };
        self.items[position].write(&event["delta"], draft)
    }

    /// No single field can be trusted: servers leave out the index, and change or leave out the id.
    fn find(&self, kind: &str, index: Option<u64>, id: &str) -> Option<usize> {
        let last =
            |is_it: &dyn Fn(&Item) -> bool| self.items.iter().rposition(|it| it.kind == kind && is_it(it));
        last(&|item| !id.is_empty() && item.id == id)
            .or_else(|| last(&|item| !item.is_done && (index.is_none() || item.index == index)))
    }

    fn start(&mut self, index: Option<u64>, item: &Value, draft: &mut Draft) -> Result<usize, ReplyError> {
        let (kind, id) = (text_of(&item["type"]), text_of(&item["id"]));
        if self.items.len() == ITEMS_PER_REPLY || kind.len().max(id.len()) > LABEL_BYTES {
            return Err(ReplyError::TooLarge);
        }
        let call = (kind == "function_call").then(|| draft.open_call()).transpose()?;
        if let Some(call) = call {
            draft.label_call(call, text_of(&item["call_id"]), text_of(&item["name"]))?;
        }
        self.items.push(Item { kind: kind.to_owned(), index, id: id.to_owned(), call, ..Item::default() });
        Ok(self.items.len() - 1)
    }

    fn finish(&mut self, position: usize, whole: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let item = &mut self.items[position];
        if std::mem::replace(&mut item.is_done, true) {
            return Ok(());
        }
        if let Some(call) = item.call {
            draft.label_call(call, text_of(&whole["call_id"]), text_of(&whole["name"]))?;
        }
        if !item.is_written {
            item.write(&whole["arguments"], draft)?;
            for part in items_of(&whole["summary"]).iter().chain(items_of(&whole["content"])) {
                item.write(part.get("text").unwrap_or(&part["refusal"]), draft)?;
            }
        }
        if let Some(phase) = whole["phase"].as_str().filter(|phase| phase.len() <= LABEL_BYTES) {
            self.phase = Some(phase.to_owned());
        }
        // With a summary alone, the provider would look for the rest in its storage.
        let is_whole =
            !text_of(&whole["encrypted_content"]).is_empty() || !items_of(&whole["content"]).is_empty();
        if item.kind == "reasoning" && is_whole {
            let mut kept = json!({"type": "reasoning", "summary": []});
            for field in REPLAYED_FIELDS.into_iter().filter(|field| !whole[field].is_null()) {
                kept[field] = whole[field].clone();
            }
            draft.reserve(kept.to_string().len())?;
            self.reasoning.push(kept);
        }
        Ok(())
    }

    fn end(&mut self, response: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let output = items_of(&response["output"]);
        for (at, whole) in output.iter().enumerate().take(ITEMS_PER_REPLY + 1) {
            let earlier = output[..at].iter().filter(|other| other["type"] == whole["type"]).count();
            let mut known =
                (0..self.items.len()).filter(|&it| self.items[it].kind == text_of(&whole["type"]));
            let position = known.nth(earlier).map_or_else(|| self.start(None, whole, draft), Ok)?;
            self.finish(position, whole, draft)?;
        }
        draft.stop = Some(match text_of(&response["incomplete_details"]["reason"]) {
            "content_filter" => Stop::Filtered,
            "" if response["status"] != "incomplete" => Stop::Finished,
            _ => Stop::TokenLimit,
        });
        draft.ended = true;
        Ok(())
    }

    pub(crate) fn into_replay(self) -> Option<Value> {
        let has_any = !self.reasoning.is_empty() || self.phase.is_some();
        has_any.then(|| json!({"reasoning": self.reasoning, "phase": self.phase}))
    }
}

impl Item {
    fn write(&mut self, piece: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        self.is_written |= !piece.is_null() && piece != "";
        match (self.call, self.kind.as_str()) {
            (Some(call), _) => draft.add_arguments(call, piece),
            (None, "message") => draft.write(DeltaKind::Text, text_of(piece)),
            (None, "reasoning") => draft.write(DeltaKind::Reasoning, text_of(piece)),
            (None, _) => Ok(()),
        }
    }
}
