//! Puts what a harness reports into the order of our log. It does no I/O.
//!
//! A harness talks while its tools run, and starts one tool before another has ended. The edge takes a reply with
//! its calls, then a result for each, and only then the next reply. So whatever comes early waits here.

use std::collections::{HashMap, HashSet, VecDeque};
use std::mem;

use agent_client_protocol::v1::schema::{
    ContentChunk, NoticeSeverity, Plan, PlanEntryStatus, SessionUpdate, ToolCallUpdate,
};
use rowhouse_contract::limits::{REPLY_BYTES, TOOL_CALLS_PER_REPLY};
use rowhouse_contract::proto::turn_output::Kind as Output;
use rowhouse_contract::proto::{AssistantMessage, Delta, DeltaKind, ToolCall, ToolResult};
use rowhouse_contract::text::head;
use serde_json::{Map, Value};

use super::calls::{self, ARGUMENTS_BYTES, Call};

/// The text and reasoning of one reply. A longer one goes on in the next.
const TEXT_BYTES: usize = REPLY_BYTES / 2;

/// What may wait behind a running call. Beyond it the harness has moved on, as it does from a server that it started.
const WAITING_PIECES: usize = 32;

/// A harness's notices in one turn. Any more are dropped.
const NOTICES: usize = 100;
const NOTICE_BYTES: usize = 2 << 10;

enum Piece {
    Text(DeltaKind, String),
    /// By the harness's id for it.
    Call(String),
}

#[derive(Default)]
pub(super) struct Narrator {
    /// The calls that have no result in the log yet.
    calls: HashMap<String, Call>,
    /// Those whose arguments are not whole yet, oldest first.
    unready: Vec<String>,
    waiting: VecDeque<Piece>,
    /// Those that are in the log, each with the id that it has there.
    open: Vec<(String, String)>,
    /// Calls that the log has closed while the harness had not.
    given_up: HashSet<String>,
    draft: AssistantMessage,
    /// The newest message that the harness has been sent.
    through: u64,
    logged_calls: usize,
    has_replied: bool,
    notices: HashSet<String>,
    outputs: Vec<Output>,
}

impl Narrator {
    pub(super) fn begin(&mut self, through: u64) {
        (self.through, self.has_replied) = (through, false);
    }

    pub(super) fn outputs(&mut self) -> Vec<Output> {
        mem::take(&mut self.outputs)
    }

    /// Whether the harness is neither running a tool nor writing, as far as it has said.
    pub(super) fn is_between_steps(&self) -> bool {
        self.calls.is_empty() && self.waiting.is_empty() && self.draft.text.is_empty()
    }

    pub(super) fn take(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => self.write(DeltaKind::Text, &chunk),
            SessionUpdate::AgentThoughtChunk(chunk) => self.write(DeltaKind::Reasoning, &chunk),
            SessionUpdate::ToolCall(call) => self.update_call(call.into()),
            // An update for a call that has its result, or never began, has nothing to add to the log.
            SessionUpdate::ToolCallUpdate(update) if self.calls.contains_key(&*update.tool_call_id.0) => {
                self.update_call(update);
            }
            SessionUpdate::Plan(plan) if !plan.entries.is_empty() => self.notice(outline(&plan)),
            SessionUpdate::Notice(notice) if notice.severity != NoticeSeverity::Info => {
                self.notice(format!("{} {}", notice.title, notice.description.unwrap_or_default()));
            }
            _ => {}
        }
        self.advance(false);
    }

    /// Logs a call that the harness asks permission for, and gives its `Call::subject`.
    pub(super) fn question(&mut self, update: ToolCallUpdate) -> Option<(&'static str, Map<String, Value>)> {
        let id = update.tool_call_id.to_string();
        self.given_up.remove(&id);
        self.update_call(update);
        let call = self.calls.get_mut(&id)?;
        call.mark_asked();
        let subject = call.subject();
        self.enqueue_if_ready(&id);
        self.advance(false);
        subject
    }

    /// The protocol carries no reason, so the call's result is where the member reads it.
    pub(super) fn refuse(&mut self, id: &str, refusal: String) {
        if let Some(call) = self.calls.get_mut(id) {
            call.end(refusal);
            self.given_up.insert(id.to_owned());
        }
        self.advance(false);
    }

    pub(super) fn notice(&mut self, text: String) {
        let text = head(text.trim(), NOTICE_BYTES).to_owned();
        if self.notices.len() < NOTICES && self.notices.insert(text.clone()) {
            self.outputs.push(Output::Notice(text));
            // A notice voids what has been shown of a reply.
            self.show(DeltaKind::Reasoning, String::new(), self.draft.reasoning.clone());
            self.show(DeltaKind::Text, String::new(), self.draft.text.clone());
        }
    }

    /// Gives every call a result. Text that follows the last stays a draft, which the edge keeps as unfinished.
    pub(super) fn settle(&mut self) {
        self.waiting.extend(self.unready.drain(..).map(Piece::Call));
        for call in self.calls.values_mut() {
            call.end("[The harness stopped without a result for this call.]".to_owned());
        }
        self.advance(true);
    }

    /// Ends the answer to a prompt, and says whether there was none. The last needs a reply even then.
    pub(super) fn finish(&mut self, is_last: bool) -> bool {
        self.settle();
        let was_silent = !self.has_replied && self.draft.text.trim().is_empty();
        if self.draft_bytes() > 0 || (is_last && !self.has_replied) {
            self.reply(Vec::new());
        }
        was_silent
    }

    fn write(&mut self, kind: DeltaKind, chunk: &ContentChunk) {
        let text = calls::readable(&chunk.content);
        match self.waiting.back_mut() {
            Some(Piece::Text(last, earlier)) if *last == kind && earlier.len() < TEXT_BYTES => {
                earlier.push_str(&text)
            }
            _ => self.waiting.push_back(Piece::Text(kind, text)),
        }
    }

    fn update_call(&mut self, update: ToolCallUpdate) {
        let id = update.tool_call_id.to_string();
        if self.given_up.contains(&id) {
            return;
        }
        if !self.calls.contains_key(&id) {
            self.unready.push(id.clone());
        }
        let printed = self.calls.entry(id.clone()).or_default().update(update);
        if let Some((_, logged)) = self.open.iter().find(|(open, _)| *open == id) {
            self.show(DeltaKind::ToolOutput, logged.clone(), printed);
        }
        self.enqueue_if_ready(&id);
    }

    fn enqueue_if_ready(&mut self, id: &str) {
        if self.calls.get(id).is_some_and(Call::is_ready) {
            let ready = self.unready.extract_if(.., |unready| unready == id);
            self.waiting.extend(ready.map(Piece::Call));
        }
    }

    /// Logs all that can be logged. With `force` it waits for no running call.
    fn advance(&mut self, force: bool) {
        loop {
            self.log_results(force || self.waiting.len() > WAITING_PIECES);
            if !self.open.is_empty() {
                return;
            }
            match self.waiting.pop_front() {
                Some(Piece::Text(kind, text)) => self.log_text(kind, &text),
                Some(Piece::Call(id)) => self.log_calls(id),
                None => return,
            }
        }
    }

    fn log_results(&mut self, force: bool) {
        for (id, logged) in mem::take(&mut self.open) {
            let Some(mut call) = self.calls.remove(&id) else { continue };
            let is_running = !call.is_finished();
            if is_running && !force {
                self.calls.insert(id.clone(), call);
                self.open.push((id, logged));
                continue;
            }
            if is_running {
                call.end("[It was still running when the harness went on.]".to_owned());
                self.given_up.insert(id);
            }
            let (output, is_error) = call.result();
            let is_error = is_error && !is_running;
            self.outputs.push(Output::ToolResult(ToolResult {
                call_id: logged,
                output,
                is_error,
                ..Default::default()
            }));
        }
    }

    fn log_text(&mut self, kind: DeltaKind, mut text: &str) {
        while !text.is_empty() {
            let piece = head(text, TEXT_BYTES - self.draft_bytes());
            text = &text[piece.len()..];
            let draft =
                if kind == DeltaKind::Text { &mut self.draft.text } else { &mut self.draft.reasoning };
            draft.push_str(piece);
            self.show(kind, String::new(), piece.to_owned());
            if !text.is_empty() {
                self.reply(Vec::new());
            }
        }
    }

    /// Ends the draft with this call and those that wait right behind it.
    fn log_calls(&mut self, first: String) {
        let (mut next, mut logged, mut bytes) = (Some(first), Vec::new(), self.draft_bytes());
        while let Some(id) = next.take() {
            if let Some((name, arguments)) = self.calls.get(&id).map(Call::describe) {
                // A harness's own ids may be of any length, and need not differ from one of its runs to the next.
                self.logged_calls += 1;
                let call =
                    ToolCall { id: format!("acp_{}_{}", self.through, self.logged_calls), name, arguments };
                bytes += call.id.len() + call.name.len() + call.arguments.len();
                self.open.push((id, call.id.clone()));
                logged.push(call);
            }
            let has_room = logged.len() < TOOL_CALLS_PER_REPLY && bytes + 2 * ARGUMENTS_BYTES <= REPLY_BYTES;
            let is_call = |piece: &mut Piece| has_room && matches!(piece, Piece::Call(_));
            if let Some(Piece::Call(id)) = self.waiting.pop_front_if(is_call) {
                next = Some(id);
            }
        }
        self.reply(logged);
    }

    fn reply(&mut self, tool_calls: Vec<ToolCall>) {
        let reply = AssistantMessage { tool_calls, seen_through: self.through, ..mem::take(&mut self.draft) };
        self.outputs.push(Output::Assistant(reply));
        self.has_replied = true;
    }

    fn show(&mut self, kind: DeltaKind, call_id: String, text: String) {
        if !text.is_empty() {
            self.outputs.push(Output::Delta(Delta { kind: kind.into(), text, call_id }));
        }
    }

    fn draft_bytes(&self) -> usize {
        self.draft.text.len() + self.draft.reasoning.len()
    }
}

fn outline(plan: &Plan) -> String {
    let steps = plan.entries.iter().map(|entry| match entry.status {
        PlanEntryStatus::Completed => format!("{} (done)", entry.content),
        PlanEntryStatus::InProgress => format!("{} (now)", entry.content),
        _ => entry.content.clone(),
    });
    format!("Plan: {}", steps.collect::<Vec<_>>().join("; "))
}
