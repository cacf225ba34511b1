//! The tools as a model is told of them. The words are few, so that a very small model manages them too.

use futures::future::BoxFuture;
use rowhouse_contract::proto::Fault;
use rowhouse_harness::{ToolOutput, ToolSpec};
use serde_json::{Map, Value, json};

use super::{Call, edit, read, search, shell, write};

pub(super) struct Tool {
    pub(super) name: &'static str,
    description: &'static str,
    pub(super) parameters: &'static [Parameter],
    /// The arguments of a good call, shown after a bad one.
    pub(super) example: &'static str,
    pub(super) run: fn(Call) -> BoxFuture<'static, Result<ToolOutput, Fault>>,
}

pub(super) struct Parameter {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) required: bool,
    description: &'static str,
}

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Text,
    Count,
    Flag,
}

const fn required(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, kind: Kind::Text, required: true, description }
}

const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Parameter {
    Parameter { name, kind, required: false, description }
}

static TOOLS: [Tool; 5] = [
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
        description: "Read a text file.",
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
];

pub(super) fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

impl Tool {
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
        for tool in &TOOLS {
            assert!(Arguments::check(tool, serde_json::from_str(tool.example).unwrap()).is_ok());
        }
    }
}
