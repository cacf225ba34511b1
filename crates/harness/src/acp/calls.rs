//! One tool call of a harness, pieced together from its updates, and what our log says of it.
//!
//! Where a call does what a tool of ours does, it gets that tool's name, so that every client can show it.

use agent_client_protocol::v1::schema::{
    ContentBlock, Diff, ToolCallContent, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use rowhouse_contract::limits::TOOL_OUTPUT_BYTES;
use rowhouse_contract::text::{head, tail};
use serde_json::{Map, Value, json};

use super::SERVER_NAME;

/// A call's arguments in the log. Larger ones give way to its title.
pub(super) const ARGUMENTS_BYTES: usize = 256 << 10;

const TITLE_BYTES: usize = 1 << 10;

/// What providers take, should our own harness come to read this history.
const NAME_BYTES: usize = 64;

#[derive(Default)]
pub(super) struct Call {
    /// The newest value of each.
    fields: ToolCallUpdateFields,
    /// A harness that gives no name tends to put it in the first title, and to reword that later.
    first_title: Option<String>,
    /// The end of what its terminal has printed.
    printed: String,
    exit_code: i64,
    /// Why our side ended it.
    verdict: Option<String>,
    is_asked: bool,
}

impl Call {
    /// Returns what the tool has newly printed.
    pub(super) fn update(&mut self, update: ToolCallUpdate) -> String {
        let (new, before) = (update.fields, self.content());
        self.first_title = self.first_title.take().or_else(|| new.title.clone());
        let old = &mut self.fields;
        macro_rules! merge {
            ($($field:ident)*) => { $(old.$field = new.$field.or(old.$field.take());)* };
        }
        merge!(kind status title name content locations raw_input raw_output);

        // No part of the protocol, but the way in which Codex and Pi report a command's output.
        let meta = Value::Object(update.meta.unwrap_or_default());
        self.exit_code = meta["terminal_exit"]["exit_code"].as_i64().unwrap_or(self.exit_code);
        let data =
            ["terminal_output", "terminal_output_delta"].iter().find_map(|key| meta[key]["data"].as_str());
        if let Some(data) = data {
            self.printed = tail(&format!("{}{data}", self.printed), TOOL_OUTPUT_BYTES - 64).to_owned();
            return data.to_owned();
        }
        match self.fields.status {
            Some(ToolCallStatus::InProgress) => {
                self.content().strip_prefix(&before).unwrap_or_default().to_owned()
            }
            _ => String::new(),
        }
    }

    pub(super) fn mark_asked(&mut self) {
        self.is_asked = true;
    }

    pub(super) fn end(&mut self, why: String) {
        if !self.is_finished() {
            self.verdict = Some(why);
        }
    }

    /// Whether its arguments are whole. They are streamed, and an edit's diff may come only with its result.
    pub(super) fn is_ready(&self) -> bool {
        let is_running = self.fields.status == Some(ToolCallStatus::InProgress);
        self.is_asked
            || self.is_finished()
            || (is_running && self.kind() != ToolKind::Edit)
            // Claude Code reports no start.
            || (self.kind() == ToolKind::Execute && self.input()["command"].is_string())
    }

    pub(super) fn is_finished(&self) -> bool {
        self.verdict.is_some()
            || matches!(self.fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
    }

    /// Its name and its arguments for the log.
    pub(super) fn describe(&self) -> (String, String) {
        let (name, arguments) = self.whole();
        let arguments = Some(arguments.to_string()).filter(|json| json.len() <= ARGUMENTS_BYTES);
        let name = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
        (
            name.take(NAME_BYTES).collect(),
            arguments.unwrap_or_else(|| json!({"title": self.title()}).to_string()),
        )
    }

    /// The tool of ours whose policy holds for it, and what an approval is to show.
    ///
    /// There is none for a tool that we serve, which has its policy applied as it runs, nor for mere thought.
    pub(super) fn subject(&self) -> Option<(&'static str, Map<String, Value>)> {
        if self.served().is_some() {
            return None;
        }
        let (name, arguments) = self.whole();
        let tool = match self.kind() {
            ToolKind::Think | ToolKind::SwitchMode => return None,
            ToolKind::Read => "read",
            ToolKind::Search => "search",
            ToolKind::Fetch => "web_fetch",
            ToolKind::Edit if name.eq_ignore_ascii_case("write") => "write",
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => "edit",
            // What we know nothing of may do anything.
            _ => "shell",
        };
        let mut arguments = arguments.as_object().cloned().unwrap_or_default();
        if name != tool {
            arguments.insert("harness_tool".to_owned(), name.into());
        }
        Some((tool, arguments))
    }

    /// Its output, and whether that is an error.
    pub(super) fn result(&self) -> (String, bool) {
        let raw = self.fields.raw_output.as_ref().unwrap_or(&Value::Null);
        let of_mcp = raw["result"]["content"].as_array().into_iter().flatten();
        let candidates = [
            self.printed.clone(),
            // Claude Code's content is the same, but in a Markdown fence.
            raw.as_str().unwrap_or_default().to_owned(),
            self.content(),
            of_mcp.filter_map(|block| block["text"].as_str()).collect(),
            self.diffs().map(|diff| format!("Changed {}.\n", diff.path.display())).collect(),
            if raw.is_object() || raw.is_array() { raw.to_string() } else { String::new() },
        ];
        let output = candidates.into_iter().find(|text| !text.is_empty()).unwrap_or_default();
        let note =
            self.verdict.clone().or((self.exit_code != 0).then(|| format!("[exit code {}]", self.exit_code)));
        let is_error = note.is_some() || self.fields.status == Some(ToolCallStatus::Failed);
        let Some(note) = note else { return (head(&output, TOOL_OUTPUT_BYTES).to_owned(), is_error) };
        let note = head(&note, TOOL_OUTPUT_BYTES / 2);
        let output = head(&output, TOOL_OUTPUT_BYTES - note.len() - 1).trim_end();
        (format!("{output}{}{note}", if output.is_empty() { "" } else { "\n" }), is_error)
    }

    fn whole(&self) -> (String, Value) {
        if let Some((name, arguments)) = self.served() {
            return (name.to_owned(), if arguments.is_object() { arguments.clone() } else { json!({}) });
        }
        let (input, diffs) = (self.input(), self.diffs().collect::<Vec<_>>());
        let path = self.fields.locations.iter().flatten().next().map(|at| at.path.to_string_lossy());
        let (name, arguments) = match (self.kind(), &diffs[..], path) {
            (ToolKind::Execute, ..) if input["command"].is_string() => {
                ("shell", json!({"command": input["command"]}))
            }
            (ToolKind::Execute, ..) if input.is_null() => ("shell", json!({"command": self.title()})),
            (ToolKind::Edit, [Diff { path, old_text, new_text, .. }], _) => match old_text.as_deref() {
                None | Some("") => ("write", json!({"path": path.to_string_lossy(), "content": new_text})),
                Some(old) => ("edit", json!({"path": path.to_string_lossy(), "old": old, "new": new_text})),
            },
            (ToolKind::Read, _, Some(path)) => ("read", json!({"path": path})),
            _ if input.as_object().is_some_and(|fields| !fields.is_empty()) => {
                (self.own_name(), input.clone())
            }
            _ => (self.own_name(), json!({"title": self.title()})),
        };
        (name.to_owned(), arguments)
    }

    /// The name and the arguments, if it is a call of our MCP server.
    fn served(&self) -> Option<(&str, &Value)> {
        let input = self.input();
        // Codex says so in the input, where the arguments of another harness's tool could say anything.
        if let (Some(tool), Some(title)) = (input["tool"].as_str(), &self.first_title)
            && input["server"] == SERVER_NAME
            && *title == format!("{SERVER_NAME}: {tool}")
        {
            return Some((tool, &input["arguments"]));
        }
        let name = self.own_name();
        let tool = name.strip_prefix("mcp__").unwrap_or(name).strip_prefix(SERVER_NAME)?.strip_prefix('_')?;
        let tool = tool.trim_start_matches('_');
        (self.kind() == ToolKind::Other && !tool.is_empty()).then_some((tool, input))
    }

    fn own_name(&self) -> &str {
        let is_name = |name: &&str| {
            !name.is_empty()
                && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.'))
        };
        [&self.fields.name, &self.first_title]
            .into_iter()
            .filter_map(Option::as_deref)
            .find(is_name)
            .unwrap_or("tool")
    }

    fn kind(&self) -> ToolKind {
        self.fields.kind.unwrap_or_default()
    }

    fn title(&self) -> &str {
        head(self.fields.title.as_deref().unwrap_or_default(), TITLE_BYTES)
    }

    fn input(&self) -> &Value {
        self.fields.raw_input.as_ref().unwrap_or(&Value::Null)
    }

    fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.fields.content.iter().flatten().filter_map(|content| match content {
            ToolCallContent::Diff(diff) => Some(diff),
            _ => None,
        })
    }

    fn content(&self) -> String {
        let texts = self.fields.content.iter().flatten().filter_map(|content| match content {
            ToolCallContent::Content(content) => Some(readable(&content.content)),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// The log holds only text.
pub(super) fn readable(block: &ContentBlock) -> String {
    match block {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::ResourceLink(link) => link.uri.clone(),
        ContentBlock::Image(_) => "[a picture]".to_owned(),
        _ => "[content that is not text]".to_owned(),
    }
}
