//! Assembles a reply from chat completion chunks.

use rowhouse_contract::proto::DeltaKind;
use serde_json::{Map, Value, json};

use crate::draft::Draft;
use crate::{ReplyError, Stop, append_text, items_of, parse_arguments, text_of};

/// The names that servers give to readable reasoning. Some send the same text under both.
const REASONING_FIELDS: [&str; 2] = ["reasoning_content", "reasoning"];

/// The fields of OpenRouter's `reasoning_details` that arrive in pieces.
const STREAMED_DETAIL_FIELDS: [&str; 2] = ["text", "summary"];

/// Any other reason means that the model finished. Whether calls run never depends on it.
const STOPS: [(&str, Stop); 3] =
    [("length", Stop::TokenLimit), ("model_length", Stop::TokenLimit), ("content_filter", Stop::Filtered)];

#[derive(Default)]
pub(crate) struct Assembler {
    /// The `index` that each call came with.
    indexes: Vec<Option<u64>>,
    /// The `extra_content` of each call, which is where Gemini signs its reasoning.
    call_extras: Vec<Value>,
    message_extra: Value,
    reasoning_field: Option<&'static str>,
    reasoning_details: Vec<Value>,
}

impl Assembler {
    pub(crate) fn read(&mut self, chunk: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        if chunk.get("choices") == Some(&Value::Null) && chunk["usage"].is_null() && draft.stop.is_none() {
            return Err(ReplyError::Malformed);
        }
        let choice = &chunk["choices"][0];
        let is_whole = choice["delta"].is_null() && choice["message"].is_object();
        let bytes_before = draft.bytes();
        self.read_delta(&choice[if is_whole { "message" } else { "delta" }], draft)?;
        let wrote = draft.bytes() > bytes_before;

        match choice["finish_reason"].as_str() {
            // Some servers send an empty reason where others send null, and some send it for "stop".
            Some("") if wrote => draft.stop = None,
            Some("") if draft.calls().is_empty() || draft.stop.is_some() => {}
            Some(reason) => {
                let known = STOPS.iter().find(|(name, _)| *name == reason);
                draft.stop = Some(known.map_or(Stop::Finished, |&(_, stop)| stop));
            }
            None => {}
        }
        draft.ended |= is_whole;
        Ok(())
    }

    fn read_delta(&mut self, delta: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        if let Some(field) = REASONING_FIELDS.into_iter().find(|field| !text_of(&delta[field]).is_empty()) {
            self.reasoning_field = Some(field);
            draft.write(DeltaKind::Reasoning, text_of(&delta[field]))?;
        }
        draft.write(DeltaKind::Text, text_of(&delta["content"]))?;
        draft.write(DeltaKind::Text, text_of(&delta["refusal"]))?;
        // Mistral's reasoning models send their content as a list of parts.
        for part in items_of(&delta["content"]) {
            for thought in items_of(&part["thinking"]) {
                draft.write(DeltaKind::Reasoning, text_of(&thought["text"]))?;
            }
            draft.write(DeltaKind::Text, text_of(&part["text"]))?;
        }
        for detail in items_of(&delta["reasoning_details"]) {
            self.read_detail(detail, draft)?;
        }
        keep(&delta["extra_content"], &mut self.message_extra, draft)?;
        items_of(&delta["tool_calls"]).iter().try_for_each(|fragment| self.read_call(fragment, draft))
    }

    fn read_detail(&mut self, detail: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let Some(fields) = detail.as_object() else { return Ok(()) };
        let continued = self.reasoning_details.last_mut().filter(|last| {
            last["type"] == detail["type"] && last["index"] == detail["index"] && last["data"].is_null()
        });
        let Some(last) = continued else {
            self.reasoning_details.push(detail.clone());
            return draft.reserve(detail.to_string().len());
        };
        for (name, value) in fields {
            if STREAMED_DETAIL_FIELDS.contains(&name.as_str()) {
                draft.reserve(text_of(value).len())?;
                append_text(&mut last[name], text_of(value));
            } else if last[name] != *value && !value.is_null() && value != "" {
                draft.reserve(name.len())?;
                keep(value, &mut last[name], draft)?;
            }
        }
        Ok(())
    }

    fn read_call(&mut self, fragment: &Value, draft: &mut Draft) -> Result<(), ReplyError> {
        let (id, index) = (text_of(&fragment["id"]), fragment["index"].as_u64());
        let (name, arguments) = (text_of(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let position = match self.continued_call(fragment, draft) {
            Some(position) => position,
            None if id.is_empty() && name.is_empty() && is_nothing(arguments) => return Ok(()),
            None => {
                self.indexes.push(index);
                self.call_extras.push(Value::Null);
                draft.open_call()?
            }
        };
        draft.label_call(position, id, name)?;
        draft.add_arguments(position, arguments)?;
        keep(&fragment["extra_content"], &mut self.call_extras[position], draft)
    }

    /// The call that a fragment belongs to, unless it starts one. No single field can be trusted: servers
    /// leave out the index or give every call the same, and leave out, repeat or change the id.
    fn continued_call(&self, fragment: &Value, draft: &Draft) -> Option<usize> {
        let (id, index) = (text_of(&fragment["id"]), fragment["index"].as_u64());
        let (name, arguments) = (text_of(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let calls = draft.calls();
        let candidates = || (0..calls.len()).rev().filter(|&at| index.is_none() || self.indexes[at] == index);
        let same_id = candidates().find(|&at| !id.is_empty() && calls[at].id == id);
        let Some(position) = same_id.or_else(|| candidates().next()) else {
            // Only a name starts a call whose index is new, if the earlier call came without one.
            return self
                .indexes
                .len()
                .checked_sub(1)
                .filter(|&last| self.indexes[last].is_none() && name.is_empty());
        };

        let call = &calls[position];
        if name.is_empty() || call.name.is_empty() {
            return Some(position);
        }
        if name != call.name || (same_id.is_none() && !id.is_empty() && !call.id.is_empty()) {
            return None;
        }
        // The name is repeated. That starts a call only if the earlier one is complete and nothing else
        // ties the fragment to it.
        let adds_nothing = is_nothing(arguments) && (same_id.is_some() || index.is_some());
        let tied = adds_nothing || (same_id.is_some() && call.arguments == "{}");
        (tied || !is_complete(&call.arguments)).then_some(position)
    }

    pub(crate) fn into_replay(self, draft: &Draft) -> Option<Value> {
        let mut message = Map::new();
        if !self.reasoning_details.is_empty() {
            message.insert("reasoning_details".to_owned(), self.reasoning_details.into());
        } else if let Some(field) = self.reasoning_field {
            message.insert(field.to_owned(), draft.reasoning().into());
        }
        if !self.message_extra.is_null() {
            message.insert("extra_content".to_owned(), self.message_extra);
        }
        let has_any = !message.is_empty() || self.call_extras.iter().any(|extra| !extra.is_null());
        has_any.then(|| json!({"message": message, "calls": self.call_extras}))
    }
}

/// Looks at the last character first, so that long arguments are not parsed again for every fragment.
fn is_complete(arguments: &str) -> bool {
    arguments.trim_end().ends_with('}') && parse_arguments(arguments).is_ok()
}

fn is_nothing(arguments: &Value) -> bool {
    arguments.is_null() || arguments == ""
}

/// Stores an opaque value, if there is one.
fn keep(value: &Value, place: &mut Value, draft: &mut Draft) -> Result<(), ReplyError> {
    if !value.is_null() && value != place {
        draft.reserve(value.to_string().len())?;
        place.clone_from(value);
    }
    Ok(())
}
