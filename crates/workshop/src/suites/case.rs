//! One case: what it starts from, and what it expects.

use std::collections::BTreeMap;
use std::time::Duration;

use rowhouse_contract::proto::Fault;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{NAME_CHARS, Observed, is_name, quoted, shapes};
use crate::stand_ins::with_dates_as_text;
use crate::{DEFAULT_MODEL, HostRight, Rights, StandIn};

const CHECKS: usize = 32;
const FILES: usize = 32;
pub(super) const EARLIER: usize = 8;
pub(super) const PROMPT_BYTES: usize = 32 << 10;
const PATH_BYTES: usize = 200;

const USUAL_SECONDS: u32 = 300;
const MOST_SECONDS: u32 = 3600;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
    /// Messages that are answered first, in the same conversation.
    pub earlier: Vec<String>,
    pub prompt: String,
    pub inputs: toml::Table,
    /// As if a webhook had started the workflow with it.
    pub payload: Option<String>,
    pub timeout_s: Option<u32>,

    pub contains: Vec<String>,
    pub not_contains: Vec<String>,
    pub matches: Vec<String>,
    pub not_matches: Vec<String>,
    /// A table, or JSON as text.
    pub json_schema: Option<Value>,
    pub tools_used: Vec<String>,
    pub tools_not_used: Vec<String>,
    pub sent: Vec<SentCheck>,
    pub not_sent: Vec<String>,
    /// In US dollars.
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    pub max_steps: Option<u32>,
    pub max_seconds: Option<f64>,
    pub check: Option<String>,
    pub rubric: Option<String>,

    pub files: BTreeMap<String, String>,
    /// Written only once the subject has ended, so that it can neither read nor change them.
    pub check_files: BTreeMap<String, String>,
    /// Real rights of the member's.
    pub grant: Option<Rights>,
    #[serde(rename = "stand_in")]
    pub stand_ins: Vec<StandIn>,
}

/// Something that a stand-in must have been sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SentCheck {
    /// `CONNECTOR/TOOL`, `URL` or `METHOD URL`.
    pub to: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contains: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_contains: Vec<String>,
    /// Exactly so many such calls. Without it, at least one.
    pub times: Option<u32>,
}

impl Case {
    /// For all of its turns together, or its workflow's run.
    pub fn time(&self) -> Duration {
        Duration::from_secs(self.timeout_s.unwrap_or(USUAL_SECONDS).into())
    }

    pub fn json_inputs(&self) -> Map<String, Value> {
        let plain = |value| with_dates_as_text(serde_json::to_value(value).unwrap_or_default());
        self.inputs.iter().map(|(name, value)| (name.clone(), plain(value))).collect()
    }

    /// What an agent has in this case: its model and tools, and what the grant names or the stand-ins answer for.
    pub fn rights(&self) -> Rights {
        let alone = Rights::of_agent_alone();
        let mut rights = self.grant.clone().unwrap_or_default();
        if rights.models.is_empty() {
            rights.models.push(DEFAULT_MODEL.to_owned());
        }
        if rights.tools.is_empty() {
            rights.tools = alone.tools;
        }
        for stand_in in &self.stand_ins {
            add_once(&mut rights.connectors, stand_in.tool.clone());
            add_once(&mut rights.secrets, stand_in.secret.clone());
            add_once(
                &mut rights.hosts,
                stand_in.target().and_then(|it| it.to_string().parse::<HostRight>().ok()),
            );
        }
        rights
    }

    /// Whether a subject that does and says nothing is known to pass it.
    pub fn passes_idly(&self) -> bool {
        let is_idle = |command: &String| matches!(command.trim(), "true" | ":" | "exit" | "exit 0");
        let idle = Observed { cost: Some(0.0), ..Observed::default() };
        self.rubric.is_none()
            && self.check.as_ref().is_none_or(is_idle)
            && self.judge(&idle).iter().all(|check| check.passed)
    }

    pub(super) fn pattern_count(&self) -> usize {
        self.matches.len() + self.not_matches.len() + self.json_schema.as_ref().map_or(0, shapes::patterns_in)
    }

    pub(super) fn check(&self) -> Result<(), Fault> {
        let named = format!("Its `name` is not one line of 1 to {NAME_CHARS} characters.");
        require(is_name(&self.name), &named, "Give it such a name.")?;
        require(
            self.earlier.len() <= EARLIER
                && self.earlier.iter().all(|text| !text.trim().is_empty())
                && self.earlier.iter().chain([&self.prompt]).all(|text| text.len() <= PROMPT_BYTES),
            &format!(
                "A prompt has 1 byte to {} KiB, and at most {EARLIER} come earlier.",
                PROMPT_BYTES >> 10
            ),
            "Put long text in `files`.",
        )?;
        require(
            self.timeout_s.is_none_or(|seconds| (1..=MOST_SECONDS).contains(&seconds)),
            &format!("Its `timeout_s` is not from 1 to {MOST_SECONDS}."),
            "Correct it, or leave it out.",
        )?;
        self.check_expectations()?;
        [&self.files, &self.check_files].into_iter().try_for_each(check_files)?;
        require(
            self.check_files.is_empty() || self.check.is_some(),
            "It has `check_files` and no `check`.",
            "Add the command that uses them.",
        )?;
        require(
            self.grant.is_none()
                || self.stand_ins.is_empty() && self.sent.is_empty() && self.not_sent.is_empty(),
            "With a `grant` it reaches real services, so it has no stand-ins, `sent` or `not_sent`.",
            "Take out the one or the others.",
        )?;
        StandIn::check_all(&self.stand_ins)?;
        self.rights().check()
    }

    fn check_expectations(&self) -> Result<(), Fault> {
        let Self {
            contains, not_contains, matches, not_matches, tools_used, tools_not_used, not_sent, ..
        } = self;
        let lists = [contains, not_contains, matches, not_matches, tools_used, tools_not_used, not_sent];
        let singles = [
            self.json_schema.is_some(),
            self.max_cost.is_some(),
            self.max_tokens.is_some(),
            self.max_steps.is_some(),
            self.max_seconds.is_some(),
            self.check.is_some(),
            self.rubric.is_some(),
        ];
        let of_sent =
            || self.sent.iter().flat_map(|it| it.contains.iter().chain(&it.not_contains).chain([&it.to]));
        let listed = || lists.into_iter().flatten().chain(of_sent());
        let count = listed().count() + singles.into_iter().filter(|it| *it).count();
        require(
            count > 0,
            "It has no check, so it could not fail.",
            "Add one, such as `contains` or `check`.",
        )?;
        require(count <= CHECKS, &format!("It has more than {CHECKS} checks."), "Split it into several.")?;
        require(
            listed().all(|text| !text.is_empty())
                && self.check.iter().chain(&self.rubric).all(|text| !text.trim().is_empty()),
            "One of its checks is empty.",
            "Say what is expected, or take it out.",
        )?;
        require(
            self.check
                .iter()
                .chain(&self.rubric)
                .all(|text| text.len() <= PROMPT_BYTES && !text.contains('\0')),
            &format!("Its `check` or `rubric` has a NUL or more than {} KiB.", PROMPT_BYTES >> 10),
            "Shorten it. A long script can go in `check_files`.",
        )?;
        require(
            self.max_cost.iter().chain(&self.max_seconds).all(|most| most.is_finite() && *most >= 0.0),
            "Its `max_cost` or `max_seconds` is not a number from 0 up.",
            "Correct it.",
        )?;
        for pattern in matches.iter().chain(not_matches) {
            let regex = shapes::pattern(pattern)?;
            require(
                !["", "x", "0 \n"].into_iter().all(|text| regex.is_match(text)),
                &format!("The pattern {} matches anything.", quoted(pattern)),
                "Make it demand something.",
            )?;
        }
        // A slip in an address would make a `not_sent` pass for ever.
        for to in self.sent.iter().map(|it| &it.to).chain(not_sent) {
            require(
                is_address(to),
                &format!("{} is not where something can be sent.", quoted(to)),
                "Write `CONNECTOR/TOOL`, `https://host/path` or `POST https://host/path`.",
            )?;
        }
        self.json_schema.iter().try_for_each(|schema| shapes::schema(schema).map(drop))
    }
}

fn is_address(to: &str) -> bool {
    let is_url = |text: &str| url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    match (to.split_once(' '), to.split_once('/')) {
        (Some((_, url)), _) => is_url(url.trim()),
        (None, Some((connector, tool))) => is_url(to) || !(connector.contains(['.', ':']) || tool.is_empty()),
        (None, None) => false,
    }
}

fn check_files(files: &BTreeMap<String, String>) -> Result<(), Fault> {
    require(files.len() <= FILES, &format!("It has more than {FILES} files."), "Keep those that it needs.")?;
    files.keys().try_for_each(|path| {
        let is_folder =
            files.keys().any(|other| other.strip_prefix(path).is_some_and(|it| it.starts_with('/')));
        require(
            is_in_home(path) && !is_folder,
            &format!("{} is not the path of a file in the home.", quoted(path)),
            "Write it like `data/input.csv`.",
        )
    })
}

pub(super) fn is_in_home(path: &str) -> bool {
    path.len() <= PATH_BYTES
        && !path.contains(char::is_control)
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: Option<T>) {
    if let Some(item) = item.filter(|item| !list.contains(item)) {
        list.push(item);
    }
}

fn require(holds: bool, cause: &str, remedy: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(cause, remedy)) }
}
