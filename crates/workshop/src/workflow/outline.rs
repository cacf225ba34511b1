//! What a workflow does, in words that are made from its steps and not by its author.

use rowhouse_contract::text::head;

use super::{Action, Definition, Step};

const QUOTED_BYTES: usize = 160;

impl Definition {
    /// A sentence for each step.
    pub fn outline(&self) -> Vec<String> {
        self.steps.iter().map(Step::outline).collect()
    }
}

impl Step {
    pub fn outline(&self) -> String {
        let deed = match &self.action {
            Action::Script { script, .. } => format!("Runs the script {}", quoted(script)),
            Action::Connector { tool, arguments } => match arguments.spelled().as_str() {
                "{}" => format!("Calls {tool}"),
                arguments => format!("Calls {tool} with {}", quoted(arguments)),
            },
            Action::Prompt(prompt) => format!("Asks the agent {}", quoted(&prompt.spelled())),
            // Before the question, whose author could otherwise make it look like a part of that.
            Action::Approval(question) if self.optional => {
                format!(
                    "Asks you, and goes on even if you refuse or do not answer, {}",
                    quoted(&question.spelled())
                )
            }
            Action::Approval(question) => format!("Waits for you to approve {}", quoted(&question.spelled())),
        };
        match &self.when {
            Some(when) => format!("{deed}, if {when}"),
            None => deed,
        }
    }
}

/// Its start on one line, with what would not show as itself written as an escape.
fn quoted(text: &str) -> String {
    let line = text.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    let show = |c: char| if c.is_ascii_graphic() { c.to_string() } else { c.escape_debug().to_string() };
    let start: String = head(&line, QUOTED_BYTES).chars().map(show).collect();
    format!("“{start}{}”", if line.len() > QUOTED_BYTES { "…" } else { "" })
}
