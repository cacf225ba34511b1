//! How a conversation looks on a terminal.

use std::collections::HashMap;
use std::io::{self, IsTerminal};

use anyhow::Result;
use serde_json::Value;

use super::frames::{Content, Frame, ToolCall, TurnEnd};
use crate::client::output::{self, harmless, one_line};
use crate::client::terminal;

/// The lines of a tool's output that are shown.
const TOOL_LINES: usize = 8;

const BOLD: &str = "1";
const DIM: &str = "2";
const RED: &str = "31";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::client) enum Style {
    /// Replies on stdout as they are written, and the rest on stderr.
    Live,
    /// The work on stderr. The answer is left to the caller, so that stdout holds nothing else.
    Progress,
    /// Everything on stdout.
    Transcript,
}

pub(in crate::client) struct View {
    style: Style,
    /// The reply being written, as received on this connection, and the start of it that is on the screen.
    draft: String,
    printed: String,
    running: HashMap<String, RunningTool>,
    /// The call whose heading stands above the last line printed.
    last_call: String,
}

struct RunningTool {
    heading: String,
    draft: String,
    printed_lines: usize,
}

impl View {
    pub(in crate::client) fn new(style: Style) -> Self {
        let (draft, printed, running, last_call) = Default::default();
        Self { style, draft, printed, running, last_call }
    }

    pub(in crate::client) fn show(&mut self, frame: Frame) -> Result<()> {
        match frame.content {
            Content::Delta { kind, text, .. } if kind == "text" && self.style == Style::Live => {
                self.draft.push_str(&text);
                let unseen = self.draft.get(self.printed.len()..).unwrap_or_default();
                self.printed.push_str(unseen);
                output::print(&harmless(unseen))
            }
            Content::Delta { call_id: Some(id), text, .. } => self.tool_delta(&id, &text),
            Content::Assistant { text, tool_calls } => self.reply(&text, tool_calls),
            Content::ToolResult { call_id, output, is_error } => {
                self.tool_result(&call_id, &output, is_error)
            }
            // It may arrive in the middle of a reply, which goes on below it.
            Content::User { text, attachments } => {
                self.end_line()?;
                self.aside(BOLD, &format!("› {}", harmless(&text)))?;
                attachments
                    .iter()
                    .try_for_each(|file| self.aside(DIM, &fit(&format!("  + {} ({})", file.name, file.id))))
            }
            Content::Shared { file } => {
                self.aside(BOLD, &one_line(&format!("↓ {}: rowhouse attachment get {}", file.name, file.id)))
            }
            Content::Compaction { summary } => {
                self.end_draft()?;
                self.aside(
                    BOLD,
                    "● Compacted. The model goes on from this summary; the transcript stays whole.",
                )?;
                summary.lines().try_for_each(|line| self.aside(DIM, &format!("  │ {}", harmless(line))))
            }
            Content::SideCall { call } => self.aside(DIM, &fit(&format!("  │ {}", heading(&call)))),
            Content::SideResult { output, is_error: true } => {
                self.aside(DIM, &fit(&format!("  │   {}", output.lines().last().unwrap_or_default())))
            }
            Content::Notice { text } => {
                self.end_draft()?;
                self.aside(DIM, &harmless(&text))
            }
            Content::TurnEnded(end) => {
                self.end_draft()?;
                end.trouble().map_or(Ok(()), |trouble| self.aside(RED, &harmless(&trouble)))
            }
            Content::Reconnected => {
                self.draft.clear();
                self.running.values_mut().for_each(|tool| tool.draft.clear());
                Ok(())
            }
            Content::Delta { .. } | Content::SideResult { .. } | Content::Unknown => Ok(()),
        }
    }

    fn reply(&mut self, text: &str, calls: Vec<ToolCall>) -> Result<()> {
        if self.style != Style::Progress {
            if !text.starts_with(&self.printed) {
                self.end_draft()?;
            }
            output::print(&harmless(&text[self.printed.len()..]))?;
            self.printed = text.to_owned();
            self.end_draft()?;
        } else if !calls.is_empty() && !text.trim().is_empty() {
            self.aside(DIM, &harmless(text.trim()))?;
        }
        for call in calls {
            let heading = heading(&call);
            self.aside(BOLD, &heading)?;
            self.last_call.clone_from(&call.id);
            self.running.insert(call.id, RunningTool { heading, draft: String::new(), printed_lines: 0 });
        }
        Ok(())
    }

    fn tool_delta(&mut self, id: &str, text: &str) -> Result<()> {
        let Some(tool) = self.running.get_mut(id).filter(|tool| tool.printed_lines < TOOL_LINES) else {
            return Ok(());
        };
        tool.draft.push_str(text);
        let whole_lines = tool.draft[..tool.draft.rfind('\n').map_or(0, |end| end + 1)].to_owned();
        self.tool_lines(id, &whole_lines)
    }

    /// A result begins as its live output did, so only the lines beyond that are new.
    fn tool_result(&mut self, id: &str, output: &str, is_error: bool) -> Result<()> {
        self.tool_lines(id, output)?;
        let hidden: Vec<_> = output.lines().skip(TOOL_LINES).collect();
        match hidden[..] {
            [] => {}
            [last] => self.tool_line(id, last)?,
            [.., last] => {
                self.tool_line(id, &format!("… {} more", hidden.len() - usize::from(is_error)))?;
                // The last line of a failure says why.
                if is_error {
                    self.tool_line(id, last)?;
                }
            }
        }
        self.running.remove(id);
        Ok(())
    }

    fn tool_lines(&mut self, id: &str, output: &str) -> Result<()> {
        let Some(tool) = self.running.get_mut(id) else { return Ok(()) };
        let unseen: Vec<_> = output.lines().take(TOOL_LINES).skip(tool.printed_lines).collect();
        tool.printed_lines += unseen.len();
        unseen.into_iter().try_for_each(|line| self.tool_line(id, line))
    }

    fn tool_line(&mut self, id: &str, line: &str) -> Result<()> {
        // Calls run side by side, so say whose output this is when that changes.
        if let Some(tool) = self.running.get(id).filter(|_| self.last_call != id) {
            self.aside(DIM, &tool.heading)?;
            id.clone_into(&mut self.last_call);
        }
        // A progress bar redraws its line: the last drawing counts.
        let line = line.trim_end().rsplit('\r').next().unwrap_or_default();
        self.aside(DIM, &fit(&format!("  │ {line}")))
    }

    fn end_line(&self) -> Result<()> {
        if self.printed.is_empty() || self.printed.ends_with('\n') { Ok(()) } else { output::print("\n") }
    }

    fn end_draft(&mut self) -> Result<()> {
        self.end_line()?;
        self.draft.clear();
        self.printed.clear();
        Ok(())
    }

    /// Prints harmless text that is not the agent's reply.
    fn aside(&self, look: &str, text: &str) -> Result<()> {
        let dressed = |is_terminal: bool| {
            let is_plain =
                !is_terminal || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
            if is_plain { format!("{text}\n") } else { format!("\x1b[{look}m{text}\x1b[0m\n") }
        };
        match self.style {
            Style::Transcript => output::print(&dressed(io::stdout().is_terminal())),
            Style::Live | Style::Progress => {
                output::write(io::stderr(), dressed(io::stderr().is_terminal()).as_bytes())
            }
        }
    }
}

impl TurnEnd {
    /// Why the turn did not complete, and what to do about it.
    pub(super) fn trouble(&self) -> Option<String> {
        let summary = match self.outcome.as_str() {
            "completed" => return None,
            "cancelled" => "The turn was cancelled.",
            "step_limit" => "The turn reached its step limit.",
            "interrupted" => "The turn was interrupted.",
            _ => "The turn failed.",
        };
        let cause = self.cause.as_deref().unwrap_or(summary);
        Some(self.remedy.as_ref().map_or_else(|| cause.to_owned(), |remedy| format!("{cause} {remedy}")))
    }
}

/// The tool, and the argument that says most about the call.
fn heading(call: &ToolCall) -> String {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let main = ["command", "pattern", "glob", "path", "url", "query", "task", "list"]
        .into_iter()
        .find_map(|name| arguments[name].as_str());
    fit(&format!("● {}: {}", call.name, main.unwrap_or(&call.arguments)))
}

/// One harmless line, no wider than the terminal.
fn fit(text: &str) -> String {
    const LOG_COLUMNS: usize = 200;
    let columns = if io::stderr().is_terminal() { terminal::size().0.into() } else { LOG_COLUMNS };
    let line = one_line(text);
    if line.chars().count() <= columns {
        return line;
    }
    line.chars().take(columns - 1).chain(['…']).collect()
}
