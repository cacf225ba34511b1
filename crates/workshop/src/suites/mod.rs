//! Suites of cases: their format, what their checks make of a run, and the reports that come of it.

mod case;
mod checks;
mod comparison;
mod drafting;
mod junit;
mod report;
mod rubric;
mod shapes;
#[cfg(test)]
mod tests;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde::Deserialize;
use toml::Spanned;

pub use self::case::{Case, SentCheck};
pub use self::checks::{CommandEnd, Observed};
pub use self::comparison::Comparison;
pub use self::drafting::{PastCall, PastTurn};
pub use self::junit::junit;
pub use self::report::{CaseResult, CaseVerdict, CheckResult, Report};
pub use self::rubric::JUDGE_INSTRUCTIONS;

pub const SUITE_BYTES: usize = 256 << 10;
const CASES: usize = 50;

/// In all cases and their schemas. Each is compiled when the suite is read.
const PATTERNS: usize = 64;

const NAME_CHARS: usize = 100;

/// Of what TOML's reader says, which may quote the file.
const COMPLAINT_BYTES: usize = 600;

/// The format, for a model that is to write a suite.
pub const SUITE_MANUAL: &str = r#"A suite is TOML with one [[case]] for each case. Each runs in a new, empty box.
[[case]]
name = "unique"
prompt = "…"                 # for an agent or a skill
inputs = { key = "value" }   # for a workflow, instead
files = { "data.csv" = "…" } # there at the start
# Checks, at least one. The answer is the agent's last message, or the workflow's result.
contains = ["…"]             # also not_contains
matches = ['\d+ issues']     # regular expressions; also not_matches
json_schema = { type = "array" }
tools_used = ["shell"]       # also tools_not_used
sent = [{ to = "tracker/add_comment", contains = ["…"], times = 1 }] # or to = "POST https://host/path"
not_sent = ["tracker/close"]
check = "grep -q x out.txt"  # run afterwards in the box; must exit 0
rubric = "…"                 # judged by a model: only where nothing else can tell
[[case.stand_in]]            # nothing real is reached: say what each connector tool or URL answers
tool = "tracker/list_issues" # or url = "https://host/path", with method, status, secret
reply = [{ title = "…" }]
"#;

#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub name: Option<String>,
    pub agent: Option<String>,
    pub skill: Option<String>,
    pub workflow: Option<String>,
    /// The model that judges rubrics.
    pub judge: Option<String>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    name: Option<String>,
    agent: Option<String>,
    skill: Option<String>,
    workflow: Option<String>,
    judge: Option<String>,
    #[serde(default)]
    case: Vec<Spanned<Case>>,
}

impl Suite {
    /// A fault names the line.
    pub fn parse(text: &str) -> Result<Self, Fault> {
        if text.len() > SUITE_BYTES {
            let cause = format!("The suite is larger than {} KiB.", SUITE_BYTES >> 10);
            return Err(Fault::new(cause, "Split it into several."));
        }
        let line = |at: usize| text.bytes().take(at).filter(|byte| *byte == b'\n').count() + 1;
        let file: File = crate::toml_text::read(text).map_err(|error| {
            let place = error.span().map(|span| format!(" at line {}", line(span.start))).unwrap_or_default();
            let complaint = visible(head(error.message().trim().trim_end_matches('.'), COMPLAINT_BYTES));
            let cause = format!("The suite cannot be read{place}: {complaint}.");
            Fault::new(cause, "Correct it. docs/evaluations.md lists the keys.")
        })?;
        file.check()?;
        let (mut cases, mut patterns) = (Vec::<Case>::new(), 0);
        for case in file.case {
            let (line, case) = (line(case.span().start), case.into_inner());
            patterns += case.pattern_count();
            let checked = if patterns > PATTERNS {
                Err(Fault::new(
                    format!("The suite has more than {PATTERNS} patterns."),
                    "Use `contains` for plain text, or split the suite.",
                ))
            } else if cases.iter().any(|earlier| earlier.name == case.name) {
                Err(Fault::new("An earlier case has the same name.", "Give each its own."))
            } else {
                case.check()
            };
            checked.map_err(|Fault { cause, remedy }| {
                Fault::new(
                    format!("The case {} at line {line} cannot be used. {cause}", quoted(&case.name)),
                    remedy,
                )
            })?;
            cases.push(case);
        }
        let File { name, agent, skill, workflow, judge, .. } = file;
        Ok(Self { name, agent, skill, workflow, judge, cases })
    }

    /// Whether each case has what its subject starts from: a workflow takes inputs, and the others a prompt.
    pub fn check_fit(&self, is_for_workflow: bool) -> Result<(), Fault> {
        for case in &self.cases {
            let has_inputs = !case.inputs.is_empty() || case.payload.is_some();
            let (why, remedy) = if !is_for_workflow && case.prompt.trim().is_empty() {
                ("has no `prompt`", "Say what the agent is asked, or name a `workflow` at the top.")
            } else if !is_for_workflow && has_inputs {
                ("has `inputs` or a `payload`, which only a workflow takes", "Put that in its `prompt`.")
            } else if is_for_workflow && !(case.prompt.is_empty() && case.earlier.is_empty()) {
                ("has a prompt, which a workflow does not take", "Give it `inputs` instead.")
            } else if is_for_workflow && case.grant.is_some() {
                ("has a `grant`, and a workflow has its own", "Take it out, and add stand-ins.")
            } else {
                continue;
            };
            return Err(Fault::new(format!("The case {} {why}.", quoted(&case.name)), remedy));
        }
        Ok(())
    }
}

impl File {
    fn check(&self) -> Result<(), Fault> {
        let names = [&self.name, &self.agent, &self.skill, &self.workflow, &self.judge];
        let (cause, remedy) = if self.case.is_empty() {
            ("The suite has no case.".to_owned(), "Add a `[[case]]` with a `name`, a `prompt` and a check.")
        } else if self.case.len() > CASES {
            (format!("The suite has more than {CASES} cases."), "Split it into several.")
        } else if self.skill.is_some() && self.workflow.is_some() {
            ("The suite names both a `skill` and a `workflow`.".to_owned(), "Give each a suite of its own.")
        } else if !names.into_iter().flatten().all(|name| is_name(name)) {
            (
                format!("A name at the top of the suite is not one line of 1 to {NAME_CHARS} characters."),
                "Correct it.",
            )
        } else {
            return Ok(());
        };
        Err(Fault::new(cause, remedy))
    }
}

fn is_name(name: &str) -> bool {
    !name.trim().is_empty() && name.chars().count() <= NAME_CHARS && !name.contains(char::is_control)
}

/// With an escape for each character that cannot be seen.
fn visible(text: &str) -> String {
    // Alone, a combining mark would be escaped too. After a letter it is not.
    let is_seen = |c: char| "\"'\\".contains(c) || format!("a{c}").escape_debug().count() == 2;
    text.chars().map(|c| if is_seen(c) { c.to_string() } else { c.escape_debug().to_string() }).collect()
}

/// For a sentence: on one line, and cut short.
fn quoted(text: &str) -> String {
    let start = head(text, 200);
    format!("“{}{}”", visible(start), if start.len() < text.len() { "…" } else { "" })
}
