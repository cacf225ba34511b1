//! The tools as a model is told of them. The words are few, so that a very small model manages them too.

use futures::future::BoxFuture;
use rowhouse_contract::proto::Fault;
use rowhouse_harness::{ToolOutput, ToolSpec};
use serde_json::{Map, Value, json};

use super::{
    Call, Dispatcher, background, browser, builder, edit, platform, preview, read, screen, search, share,
    shell, skill, subagent, todo, web_fetch, write,
};

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The arguments of a good call, shown after a bad one.
    pub(super) example: &'static str,
    pub(super) run: fn(Call) -> BoxFuture<'static, Result<ToolOutput, Fault>>,
}

pub(super) struct Parameter {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) required: bool,
    pub(super) description: &'static str,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Count,
    Flag,
}

pub(super) const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, kind: Kind::Text, required: true, description }
}

pub(super) const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: false, description }
}

static TOOLS: [Tool; 20] = [
    Tool {
        name: "shell",
        description: "Run a shell command and return its output. Each call starts in the working folder.",
        parameters: &[
            required("command", "The command to run."),
            optional("timeout_s", Kind::Count, "Seconds to wait (default 120)."),
        ],
        example: r#"{"command": "ls -l"}"#,
        run: |call| Box::pin(shell::run(call)),
    },
    Tool {
        name: "read",
        description: "Read a text file, or look at a picture or PDF.",
        parameters: &[
            required("path", "The file."),
            optional("offset", Kind::Count, "The first line to read, counting from 1."),
            optional("limit", Kind::Count, "The most lines to read."),
        ],
        example: r#"{"path": "notes.txt"}"#,
        run: |call| Box::pin(read::run(call)),
    },
    Tool {
        name: "write",
        description: "Create or overwrite a file. Missing folders are made.",
        parameters: &[required("path", "The file."), required("content", "All that the file will hold.")],
        example: r#"{"path": "notes.txt", "content": "hello\n"}"#,
        run: |call| Box::pin(write::run(call)),
    },
    Tool {
        name: "edit",
        description: "Replace a piece of text in a file.",
        parameters: &[
            required("path", "The file."),
            required("old", "The exact text to replace. It must occur once, unless `all` is set."),
            required("new", "The text to put in its place."),
            optional("all", Kind::Flag, "Replace every occurrence."),
        ],
        example: r#"{"path": "notes.txt", "old": "hello", "new": "goodbye"}"#,
        run: |call| Box::pin(edit::run(call)),
    },
    Tool {
        name: "search",
        description: "Find lines in files by a regular expression, or, without one, list files. \
                      Skips what .gitignore names.",
        parameters: &[
            optional("pattern", Kind::Text, "A regular expression. Start it with (?i) to ignore case."),
            optional("path", Kind::Text, "The folder or file to search (default: the working folder)."),
            optional("glob", Kind::Text, "Only files that match it, such as *.py."),
        ],
        example: r#"{"pattern": "def main", "glob": "*.py"}"#,
        run: |call| Box::pin(search::run(call)),
    },
    Tool {
        name: "process",
        description: "Run a server or long job in the background. `output` gives what is new.",
        parameters: &[
            required("action", "start, output, list or stop"),
            optional("command", Kind::Text, "For start."),
            optional("id", Kind::Text, "For output and stop."),
            optional("wait_s", Kind::Count, "Seconds to wait for its end."),
        ],
        example: r#"{"action": "start", "command": "python3 -m http.server"}"#,
        run: |call| Box::pin(background::run(call)),
    },
    Tool {
        name: "web_fetch",
        description: "Read a web page as Markdown.",
        parameters: &[
            required("url", "Its address."),
            optional("offset", Kind::Count, "To go on in a long page."),
        ],
        example: r#"{"url": "https://example.com/page"}"#,
        run: |call| Box::pin(web_fetch::run(call)),
    },
    Tool {
        name: "web_search",
        description: "Search the web. Gives titles, URLs and excerpts.",
        parameters: &[required("query", "A few words.")],
        example: r#"{"query": "sourdough starter ratio"}"#,
        run: |call| Box::pin(platform::run(call, "web_search")),
    },
    Tool {
        name: "share",
        description: "Hand a finished file to the user, to preview or download. A preview of HTML runs no scripts.",
        parameters: &[required("path", "The file.")],
        example: r#"{"path": "report.pdf"}"#,
        run: |call| Box::pin(share::run(call)),
    },
    Tool {
        name: "todo",
        description: "Keep a to-do list that the user sees, for work of several steps. Send the whole list each time.",
        parameters: &[required(
            "list",
            "One item a line, starting with [ ] to do, [>] in progress or [x] done.",
        )],
        example: r#"{"list": "[x] Read the code\n[>] Fix the bug\n[ ] Run the tests"}"#,
        run: |call| Box::pin(todo::run(call)),
    },
    Tool {
        name: "subagent",
        description: "Have a sub-agent with your tools and a fresh context do a large side task, and get its report. \
                      Several can work at once.",
        parameters: &[required("task", "All that it needs to know: it sees nothing of this conversation.")],
        example: r#"{"task": "Find where ~/app reads its settings, and list the files."}"#,
        run: |call| Box::pin(subagent::run(call)),
    },
    Tool {
        name: "memory",
        description: "Memory across conversations. Save what will matter later; search it before asking. \
                      The note Profile, about the user, is always shown to you.",
        parameters: &[
            required("action", "search, read, save (adds), replace or forget"),
            optional("title", Kind::Text, "Of a note."),
            optional("text", Kind::Text, "Markdown; [[Title]] links."),
            optional("query", Kind::Text, "To search for."),
            optional("subject", Kind::Text, "Of a fact."),
            optional("relation", Kind::Text, "Of a fact."),
            optional("object", Kind::Text, "Of a fact."),
            optional("everywhere", Kind::Flag, "Beyond this project."),
        ],
        example: r#"{"action": "save", "title": "Garden", "text": "The roses need water on Mondays."}"#,
        run: |call| Box::pin(platform::run(call, "memory")),
    },
    Tool {
        name: "history",
        description: "Search or read earlier conversations with this user.",
        parameters: &[
            optional("query", Kind::Text, "Words to find."),
            optional("conversation", Kind::Text, "An id, to read it."),
            optional("from", Kind::Count, "Where to start."),
        ],
        example: r#"{"query": "tax deadline"}"#,
        run: |call| Box::pin(platform::run(call, "history")),
    },
    Tool {
        name: "schedule",
        description: "Have yourself do a task later or regularly, in the user's time zone.",
        parameters: &[
            required("action", "add, list or remove"),
            optional("name", Kind::Text, "A short one."),
            optional("prompt", Kind::Text, "The whole task: a run sees nothing of this conversation."),
            optional("cron", Kind::Text, "Five fields."),
            optional("every_minutes", Kind::Count, "Instead of cron."),
            optional("at", Kind::Text, "To run once: 2027-01-08T09:00, friday 09:00 or in 20m."),
        ],
        example: r#"{"action": "add", "name": "News", "prompt": "Sum up the news.", "cron": "0 9 * * 1-5"}"#,
        run: |call| Box::pin(platform::run(call, "schedule")),
    },
    Tool {
        name: "skill",
        description: "List skills, or draft one for the user to accept.",
        parameters: &[
            required("action", "list or draft"),
            optional(
                "text",
                Kind::Text,
                "list: search words. draft: a whole SKILL.md, with name and description in front matter.",
            ),
            optional("path", Kind::Text, "draft: a skill's folder, instead of text."),
        ],
        example: r#"{"action": "draft", "text": "---\nname: invoices\ndescription: Use when…\n---\n1. …"}"#,
        run: |call| Box::pin(skill::run(call)),
    },
    Tool {
        name: "remind",
        description: "Remind the user of something, once. Without arguments, lists reminders.",
        parameters: &[
            optional("text", Kind::Text, "One line."),
            optional("at", Kind::Text, "The user's local time: in 20m, friday 09:00 or 2027-01-08T09:00."),
            optional("cancel", Kind::Text, "A reminder's id."),
        ],
        example: r#"{"text": "Call the dentist", "at": "friday 09:00"}"#,
        run: |call| Box::pin(platform::run(call, "remind")),
    },
    Tool {
        name: "preview",
        description: "Run a web dev server and get a link that people can open.",
        parameters: &[
            required("action", "start, list, logs or stop"),
            optional("name", Kind::Text, "A short name for it."),
            optional("command", Kind::Text, "start: runs the server, on $PORT or any port."),
            optional("directory", Kind::Text, "start: where."),
            optional("port", Kind::Count, "start: instead of command, a port that is listening."),
        ],
        example: r#"{"action": "start", "name": "site", "command": "npm run dev"}"#,
        run: |call| Box::pin(preview::run(call)),
    },
    Tool {
        name: "workshop",
        description: "List or run the user's workflows, or have a tested automation built for them to approve.",
        parameters: &[
            required("action", "list, run or build"),
            optional("name", Kind::Text, "run: the workflow."),
            optional("text", Kind::Text, "run: its inputs, as JSON. build: what the user wants."),
        ],
        example: r#"{"action": "build", "text": "Every Monday, sum up the new issues in our tracker."}"#,
        run: |call| Box::pin(platform::run(call, "workshop")),
    },
    browser::TOOL,
    screen::TOOL,
];

pub(super) fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().chain(&builder::TOOLS).find(|tool| tool.name == name)
}

impl Tool {
    /// Fails, with what to install, if the box lacks the tool's programs. It is asked each time, as a member can
    /// install them while the box runs.
    pub(super) fn check_programs(&self, dispatcher: &Dispatcher) -> Result<(), Fault> {
        match self.name {
            "browser" => browser::check_programs(dispatcher),
            "screen" => screen::check_programs(dispatcher),
            _ => Ok(()),
        }
    }

    pub(super) fn spec(&self) -> ToolSpec {
        let properties: Map<_, _> =
            self.parameters.iter().map(|parameter| (parameter.name.to_owned(), parameter.schema())).collect();
        let required = self.parameters.iter().filter(|parameter| parameter.required);
        let required: Vec<_> = required.map(|parameter| parameter.name).collect();
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: json!({"type": "object", "properties": properties, "required": required}),
        }
    }
}

impl Parameter {
    fn schema(&self) -> Value {
        let kind = match self.kind {
            Kind::Text => "string",
            Kind::Count => "integer",
            Kind::Flag => "boolean",
        };
        json!({"type": kind, "description": self.description})
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::Arguments;

    #[test]
    fn the_catalog_holds_the_core_tools_and_each_accepts_its_example() {
        assert_eq!(TOOLS.each_ref().map(|tool| tool.name).as_slice(), rowhouse_contract::CORE_TOOLS);
        for tool in TOOLS.iter().chain(&builder::TOOLS) {
            assert!(Arguments::check(tool, serde_json::from_str(tool.example).unwrap()).is_ok());
        }
    }
}
