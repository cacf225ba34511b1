//! A case made of a turn that has happened.

use std::collections::{BTreeMap, BTreeSet};

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde_json::Value;

use super::case::{EARLIER, is_in_home};
use super::{Case, NAME_CHARS, SentCheck, Suite};
use crate::{Rights, StandIn};

/// Of what tools returned, all that goes into one case.
const RECORDED_BYTES: usize = 64 << 10;
const RECORDED_CALLS: usize = 12;

/// Of the answer, in the rubric.
const ANSWER_BYTES: usize = 2 << 10;

#[derive(Default)]
pub struct PastTurn {
    /// The member's messages before it, oldest first.
    pub earlier: Vec<String>,
    pub prompt: String,
    pub answer: String,
    pub calls: Vec<PastCall>,
}

pub struct PastCall {
    /// A connector's is `CONNECTOR/TOOL`.
    pub tool: String,
    pub arguments: Value,
    /// For `read`, the file's text if all of it was read.
    pub output: Option<String>,
    pub is_error: bool,
}

impl PastTurn {
    /// A `[[case]]` that expects the same again. What connectors and pages answered becomes stand-ins, and the files
    /// that the turn found are there at the start.
    pub fn as_case(&self) -> Result<String, Fault> {
        let words =
            self.prompt.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
        let name: String = words.take(8).collect::<Vec<_>>().join(" ").chars().take(NAME_CHARS / 2).collect();
        let rubric = match head(self.answer.trim(), ANSWER_BYTES).replace('\0', "") {
            answer if answer.is_empty() => "The answer does what was asked.".to_owned(),
            answer => format!("The answer agrees in substance with this earlier one:\n{answer}"),
        };
        let mut case = Case {
            name,
            earlier: self.earlier[self.earlier.len().saturating_sub(EARLIER)..].to_vec(),
            prompt: self.prompt.clone(),
            rubric: Some(rubric),
            ..Case::default()
        };
        self.record_calls(&mut case);
        let text =
            written(&case).map_err(|error| Fault::new(error.to_string(), "Write this case yourself."))?;
        Suite::parse(&text).map(|_| text)
    }

    fn record_calls(&self, case: &mut Case) {
        let (offered, mut touched, mut room) = (Rights::of_agent_alone(), BTreeSet::new(), RECORDED_BYTES);
        for call in &self.calls {
            if !call.is_error && offered.has_tool(&call.tool) && !case.tools_used.contains(&call.tool) {
                case.tools_used.push(call.tool.clone());
            }
            let argument = |name: &str| call.arguments[name].as_str().map(str::to_owned);
            // A file that the turn wrote before it read it was not there at the start.
            let found = argument("path").filter(|path| touched.insert(path.clone()) && is_in_home(path));
            let has_room = case.files.len() + case.stand_ins.len() < RECORDED_CALLS;
            let Some(output) = call.output.clone().filter(|output| has_room && output.len() <= room) else {
                continue;
            };
            let (bytes, reply) = (output.len(), Some(Value::from(output.as_str())));
            match (call.tool.as_str(), found) {
                ("read", Some(path)) if !call.is_error => drop(case.files.insert(path, output)),
                ("web_fetch", _) if !call.is_error => {
                    let page = StandIn { url: argument("url"), reply, ..StandIn::default() };
                    case.stand_ins.extend(page.target().map(|_| page));
                }
                (tool, _) if tool.contains('/') => {
                    // Its arguments are left open, as a model seldom words them the same way twice.
                    match case.stand_ins.iter_mut().rfind(|it| it.tool.as_deref() == Some(tool)) {
                        Some(earlier) => earlier.times = Some(1),
                        None => case.sent.push(SentCheck { to: tool.to_owned(), ..SentCheck::default() }),
                    }
                    let tool = Some(tool.to_owned());
                    case.stand_ins.push(StandIn { tool, reply, error: call.is_error, ..StandIn::default() });
                }
                _ => continue,
            }
            room -= bytes;
        }
    }
}

/// Only the keys that say something, in the order in which a person would write them.
fn written(case: &Case) -> Result<String, toml::ser::Error> {
    #[derive(serde::Serialize)]
    struct Written<'a> {
        name: &'a str,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        earlier: &'a [String],
        prompt: &'a str,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        tools_used: &'a [String],
        rubric: Option<&'a str>,
        files: Option<&'a BTreeMap<String, String>>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        sent: &'a [SentCheck],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        stand_in: &'a [StandIn],
    }
    let Case { name, earlier, prompt, tools_used, rubric, files, sent, stand_ins, .. } = case;
    let (rubric, files) = (rubric.as_deref(), Some(files).filter(|files| !files.is_empty()));
    let case = Written { name, earlier, prompt, tools_used, rubric, files, sent, stand_in: stand_ins };
    toml::to_string(&BTreeMap::from([("case", [case])]))
}
