//! Rulings on what a harness does to keep its model's context small: compactions, and calls made on the side.

use rowhouse_contract::limits::{REPLY_BYTES, SUMMARY_BYTES, TOOL_OUTPUT_BYTES};
use rowhouse_contract::proto::{self, SideCall, SideResult};
use rowhouse_contract::text::head;

use super::{CALL_ID_BYTES, Referee, Ruling};
use crate::conversations::{Compaction, EventBody, LearnedWindow, ToolCall};
use crate::{Error, Result};

impl Referee {
    /// A run that is to compact has seen no message, so any that joins the turn is still to be answered.
    pub(in crate::turns) fn begin_compaction(&mut self) {
        self.begin_run(0);
        self.is_to_compact = true;
    }

    pub(super) fn compaction(&mut self, compaction: proto::Compaction) -> Result<Ruling> {
        if !self.open_calls.is_empty() {
            return Err(Error::BoxMisbehaved("compacted before its tool calls had results"));
        }
        let trigger = compaction.trigger().into();
        let proto::Compaction { summary, keep_from, request, todo, learned_tokens, .. } = compaction;
        let [summary, request, todo] = [summary, request, todo].map(|it| head(&it, SUMMARY_BYTES).to_owned());
        self.spend(summary.len() + request.len() + todo.len())?;
        // The harness can no longer know the ids of the calls that it has summarised.
        self.used_call_ids.clear();
        self.replied_in_run |= self.is_to_compact;
        self.draft_bytes = 0;
        let learned_window = (learned_tokens > 0)
            .then(|| LearnedWindow { model_id: self.model.id.clone(), tokens: learned_tokens });
        let compaction = Compaction { summary, keep_from, trigger, request, todo, learned_window };
        Ok(Ruling::Store(EventBody::Compaction(compaction)))
    }

    pub(super) fn side_call(&mut self, SideCall { parent, id, name, arguments }: SideCall) -> Result<Ruling> {
        let parent = Some(parent).filter(|parent| !parent.is_empty());
        if parent.as_ref().is_some_and(|parent| !self.open_calls.contains_key(parent)) {
            return Err(Error::BoxMisbehaved("sent a side call for no open tool call"));
        }
        if name.len() + arguments.len() > REPLY_BYTES {
            return Err(Error::BoxMisbehaved("sent a side call that is too large"));
        }
        if !(1..=CALL_ID_BYTES).contains(&id.len()) || !self.open_side_calls.insert(id.clone()) {
            return Err(Error::BoxMisbehaved("sent a tool call without an id of its own"));
        }
        self.spend(parent.as_ref().map_or(0, String::len) + id.len() + name.len() + arguments.len())?;
        Ok(Ruling::Reply(EventBody::SideCall { parent, call: ToolCall { id, name, arguments } }.into()))
    }

    pub(super) fn side_result(
        &mut self,
        SideResult { call_id, output, is_error }: SideResult,
    ) -> Result<Ruling> {
        if !self.open_side_calls.remove(&call_id) {
            return Err(Error::BoxMisbehaved("sent a result for no open tool call"));
        }
        let output = head(&output, TOOL_OUTPUT_BYTES).to_owned();
        self.spend(call_id.len() + output.len())?;
        Ok(Ruling::Store(EventBody::SideResult { call_id, output, is_error }))
    }
}
