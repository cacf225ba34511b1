//! Reading a past turn from its conversation's log, to make a case of it.

use rowhouse_contract::json;
use rowhouse_contract::text::LEFT_OUT;
use rowhouse_workshop::{PastCall, PastTurn};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use super::trial::tool_name;
use super::{aside, refusal};
use crate::access::OwnConversation;
use crate::conversations::{Event, EventBody, log};
use crate::{Control, Error, Result};

const EVENTS_IN_A_READ: usize = 200;

/// The member's messages before the turn that its case repeats.
const EARLIER: usize = 4;

/// Of one turn. Later calls are left out, and so are longer outputs.
const CALLS: usize = 200;
const OUTPUT_BYTES: usize = 32 << 10;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct CaseQuery {
    /// The `seq` of any event of the turn. By default, the conversation's last turn.
    #[param(nullable = false)]
    seq: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct CaseDraft {
    /// One `[[case]]`, in TOML.
    text: String,
    /// The conversation's.
    agent: String,
}

impl Control {
    /// Nothing is stored.
    pub async fn draft_case(&self, own: &OwnConversation, query: CaseQuery) -> Result<CaseDraft> {
        let agent = self.team_agent(own.caller(), Some(own.row().agent_id.as_str())).await?.name;
        let (mut reading, mut from) = (Reading::default(), 1);
        'log: loop {
            let events =
                log::page(&mut self.store.read(), own.id(), from..=u64::MAX, EVENTS_IN_A_READ).await?;
            let Some(last) = events.last() else { break };
            from = last.seq + 1;
            for event in events {
                if event.turn != reading.id && query.seq.is_some_and(|wanted| event.seq > wanted) {
                    break 'log;
                }
                reading.add(event);
            }
        }
        if reading.id.is_empty() || query.seq.is_some_and(|wanted| wanted >= from) {
            return Err(Error::NotFound("turn"));
        }
        if reading.turn.prompt.trim().is_empty() {
            return Err(refusal("That turn has no message with text.", "Choose one that has."));
        }
        let text = aside(move || reading.turn.as_case()).await?.map_err(Error::BadSuite)?;
        Ok(CaseDraft { text, agent })
    }
}

/// The latest turn of the events so far.
#[derive(Default)]
struct Reading {
    id: String,
    turn: PastTurn,
    /// Of `turn.calls`.
    call_ids: Vec<String>,
}

impl Reading {
    fn add(&mut self, event: Event) {
        if event.turn != self.id {
            let PastTurn { mut earlier, prompt, .. } = std::mem::take(&mut self.turn);
            earlier.extend(Some(prompt).filter(|prompt| !prompt.trim().is_empty()));
            earlier.drain(..earlier.len().saturating_sub(EARLIER));
            *self = Self {
                id: event.turn,
                turn: PastTurn { earlier, ..PastTurn::default() },
                call_ids: Vec::new(),
            };
        }
        match event.body {
            EventBody::User { text, .. } if self.turn.prompt.is_empty() => self.turn.prompt = text,
            // It steered the turn, and a case cannot do that at the same moment.
            EventBody::User { text, .. } => self.turn.prompt += &format!("\n\n{text}"),
            EventBody::Assistant { text, tool_calls, .. } => {
                self.turn.answer = text;
                for call in tool_calls.into_iter().take(CALLS - self.call_ids.len()) {
                    let arguments = json::from_str(&call.arguments).unwrap_or_default();
                    let tool = tool_name(&call.name);
                    self.turn.calls.push(PastCall { tool, arguments, output: None, is_error: false });
                    self.call_ids.push(call.id);
                }
            }
            EventBody::ToolResult { call_id, output, is_error, attachments } => {
                let Some(at) = self.call_ids.iter().rposition(|id| *id == call_id) else { return };
                let call = &mut self.turn.calls[at];
                let is_whole = attachments.is_empty()
                    && !output.contains(LEFT_OUT)
                    && (call.tool != "read" || is_whole_file(&call.arguments, &output));
                call.output = (is_whole && output.len() <= OUTPUT_BYTES).then_some(output);
                call.is_error = is_error;
            }
            _ => {}
        }
    }
}

/// `read` ends with a note in brackets when it gives less than the file, or something else.
fn is_whole_file(arguments: &Value, output: &str) -> bool {
    let has_note = output.ends_with(".]") && output.lines().last().is_some_and(|line| line.starts_with('['));
    arguments["offset"].as_u64().is_none_or(|first| first <= 1) && !has_note
}
