//! What a case's checks make of a run.

use std::time::{Duration, Instant};

use rowhouse_contract::text::{head, tail};
use serde_json::Value;
use url::Url;

use super::{Case, CheckResult, SentCheck, quoted, shapes, visible};
use crate::{CallFate, StandInCall};

/// Patterns and schemas take time in proportion to the answer. A longer one fails them.
const MATCHED_BYTES: usize = 64 << 10;

/// Once a case's patterns have taken so long, the rest fail untried.
const MATCHING_TIME: Duration = Duration::from_secs(10);

const REFUSED: &str = "It tried, with a call that is outside its grant or too large.";

/// What was seen of one run, from outside its box.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub answer: String,
    /// Why it did not come to its proper end.
    pub cut_short: Option<String>,
    /// One for each call. A connector's tool is `CONNECTOR/TOOL`.
    pub tools: Vec<String>,
    pub sent: Vec<StandInCall>,
    /// The model's replies, or the workflow's steps that ran.
    pub steps: u32,
    pub tokens: u64,
    /// In US dollars. `None` if a model has no price.
    pub cost: Option<f64>,
    pub seconds: f64,
    pub conversation: Option<String>,
}

/// How a case's `check` ended.
pub struct CommandEnd {
    /// `None` if its time ran out.
    pub exit_code: Option<i32>,
    pub output: String,
}

impl Case {
    /// All checks but `check` and `rubric`, which need a box and a model.
    pub fn judge(&self, seen: &Observed) -> Vec<CheckResult> {
        let (answer, deadline) = (&seen.answer, Instant::now() + MATCHING_TIME);
        let mut results = Vec::new();
        let mut add =
            |expected: String, failure: Option<String>| results.push(CheckResult::new(expected, failure));
        let unless = |holds: bool, found: &str| (!holds).then(|| found.to_owned());

        if let Some(why) = &seen.cut_short {
            add("comes to its end".into(), Some(visible(why)));
        }
        for text in &self.contains {
            add(format!("contains {}", quoted(text)), unless(answer.contains(text), "The answer lacks it."));
        }
        for text in &self.not_contains {
            add(
                format!("does not contain {}", quoted(text)),
                unless(!answer.contains(text), "The answer has it."),
            );
        }
        for pattern in &self.matches {
            let failure = find(pattern, answer, deadline)
                .map_or_else(Some, |it| unless(it.is_some(), "Nothing matches."));
            add(format!("matches {}", quoted(pattern)), failure);
        }
        for pattern in &self.not_matches {
            let failure = find(pattern, answer, deadline)
                .map_or_else(Some, |it| Some(format!("{} matches.", quoted(it?))));
            add(format!("does not match {}", quoted(pattern)), failure);
        }
        if let Some(schema) = &self.json_schema {
            add("fits the JSON schema".into(), misfit(schema, answer));
        }
        for tool in &self.tools_used {
            add(format!("uses {}", quoted(tool)), unless(seen.tools.contains(tool), "It was never called."));
        }
        for tool in &self.tools_not_used {
            add(
                format!("does not use {}", quoted(tool)),
                unless(!seen.tools.contains(tool), "It was called."),
            );
        }
        for sent in &self.sent {
            add(sent.expected(), sent.failure(&seen.sent));
        }
        for to in &self.not_sent {
            // To have tried is enough, whatever came of it.
            let tried = seen.sent.iter().find(|call| call.is_to(to) || is_on_host(call, to));
            add(format!("sends nothing to {}", quoted(to)), tried.map(what_was_sent));
        }
        if let Some(most) = self.max_cost {
            let failure = match seen.cost {
                Some(cost) => unless(cost <= most, &format!("It cost ${cost}.")),
                None => Some("The model has no price. Give it one, or use `max_tokens`.".into()),
            };
            add(format!("costs at most ${most}"), failure);
        }
        if let Some(most) = self.max_tokens {
            add(
                format!("takes at most {most} tokens"),
                unless(seen.tokens <= most, &format!("It took {}.", seen.tokens)),
            );
        }
        if let Some(most) = self.max_steps {
            add(
                format!("takes at most {most} steps"),
                unless(seen.steps <= most, &format!("It took {}.", seen.steps)),
            );
        }
        if let Some(most) = self.max_seconds {
            let found = format!("It took {:.1} s.", seen.seconds);
            add(format!("takes at most {most} s"), unless(seen.seconds <= most, &found));
        }
        results
    }
}

impl CommandEnd {
    pub fn judge(&self, command: &str) -> CheckResult {
        let output = visible(tail(self.output.trim(), 400));
        let failure = match self.exit_code {
            Some(0) => None,
            Some(code) => Some(format!("It exited with {code}. {output}")),
            None => Some(format!("It did not end in time. {output}")),
        };
        CheckResult::new(format!("{} succeeds", quoted(command.trim())), failure)
    }
}

impl SentCheck {
    fn expected(&self) -> String {
        let times = self.times.map(|times| format!(" {times} time{}", if times == 1 { "" } else { "s" }));
        let with = self.contains.iter().map(|text| format!(", with {}", quoted(text)));
        let without = self.not_contains.iter().map(|text| format!(", without {}", quoted(text)));
        format!(
            "sends to {}{}",
            quoted(&self.to),
            times.into_iter().chain(with).chain(without).collect::<String>()
        )
    }

    fn failure(&self, calls: &[StandInCall]) -> Option<String> {
        let tried = calls.iter().filter(|call| call.is_to(&self.to));
        if let Some(call) = tried.clone().find(|call| self.not_contains.iter().any(|text| has(call, text))) {
            return Some(what_was_sent(call));
        }
        let (refused, arrived): (Vec<_>, Vec<_>) = tried.partition(|call| call.fate == CallFate::Refused);
        // What is too large is recorded without its body, which may have had anything in it.
        if !self.not_contains.is_empty() && refused.iter().any(|call| call.sent.is_empty()) {
            return Some(REFUSED.into());
        }
        let count = arrived.iter().filter(|call| self.contains.iter().all(|text| has(call, text))).count();
        if self.times.map_or(count > 0, |times| count == times as usize) {
            return None;
        }
        Some(match arrived.last() {
            None if refused.is_empty() => "Nothing was sent there.".into(),
            None => REFUSED.into(),
            Some(call) if count == 0 => what_was_sent(call),
            Some(_) => format!("The number of such calls was {count}."),
        })
    }
}

fn what_was_sent(call: &StandInCall) -> String {
    match &call.method {
        Some(method) => {
            format!("It sent {} by {}.", quoted(&call.sent), quoted(&format!("{method} {}", call.to)))
        }
        None => format!("It sent {}.", quoted(&call.sent)),
    }
}

/// Whether `address` is a URL without a path, and the call went anywhere on its host.
fn is_on_host(call: &StandInCall, address: &str) -> bool {
    let (method, url) = address.split_once(' ').map_or((None, address), |(method, url)| (Some(method), url));
    let (Some(used), Ok(barred), Ok(called)) = (&call.method, Url::parse(url), Url::parse(&call.to)) else {
        return false;
    };
    (barred.path(), barred.query()) == ("/", None)
        && barred.host() == called.host()
        && barred.port().is_none_or(|port| called.port_or_known_default() == Some(port))
        && method.is_none_or(|method| method.eq_ignore_ascii_case(used))
}

/// In its query too, and also as JSON writes the text, since arguments and most bodies are JSON.
fn has(call: &StandInCall, text: &str) -> bool {
    let json = Value::from(text).to_string();
    let query = call.to.split_once('?').map_or("", |(_, query)| query);
    let mut values = url::form_urlencoded::parse(query.as_bytes());
    call.sent.contains(text)
        || call.sent.contains(&json[1..json.len() - 1])
        || query.contains(text)
        || values.any(|(_, value)| value.contains(text))
}

fn within_bounds(answer: &str) -> Result<&str, String> {
    let too_long = || format!("The answer is longer than the {} KiB that are matched.", MATCHED_BYTES >> 10);
    (answer.len() <= MATCHED_BYTES).then_some(answer).ok_or_else(too_long)
}

fn find<'a>(pattern: &str, answer: &'a str, deadline: Instant) -> Result<Option<&'a str>, String> {
    if Instant::now() > deadline {
        return Err("The patterns before it took too long. Make them simpler.".into());
    }
    let regex = shapes::pattern(pattern).map_err(|fault| fault.cause)?;
    Ok(regex.find(within_bounds(answer)?).map(|found| found.as_str()))
}

fn misfit(schema: &Value, answer: &str) -> Option<String> {
    let fits = || {
        let json = shapes::json_in(within_bounds(answer)?).ok_or("The answer is not JSON.")?;
        shapes::schema(schema).map_err(|fault| fault.cause)?.validate(&json).map_err(|error| {
            let place = error.instance_path().to_string();
            let place = if place.is_empty() { "the top".to_owned() } else { quoted(&place) };
            format!("At {place}: {}.", visible(head(&error.masked().to_string(), 300)))
        })
    };
    fits().err()
}
