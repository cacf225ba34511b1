//! What the world answers a box on trial, and the record of what that box sent.

use std::collections::BTreeMap;

use rowhouse_contract::hosts::Target;
use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use url::Url;
use utoipa::ToSchema;

/// The stand-ins of one box, and all of their text.
const STAND_INS: usize = 64;
const STAND_INS_BYTES: usize = 1 << 20;

/// The broker writes these itself.
const FRAMING_HEADERS: [&str; 4] = ["connection", "content-length", "transfer-encoding", "upgrade"];

/// A canned answer to a connector's `tool`, or to requests for a `url`. The first that matches answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StandIn {
    /// `CONNECTOR/TOOL`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// It answers only calls that have these arguments, among others.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "plain_json")]
    #[schema(value_type = Option<Object>)]
    pub arguments: Option<Value>,
    /// The tool fails, with `reply` as its words.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub error: bool,
    /// A `*` stands for one segment of the path. A request may have more in its query than this has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// `GET` by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// It answers only requests that carry this secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// 200 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Text is sent as it is, and anything else as JSON.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "plain_json")]
    pub reply: Option<Value>,
    /// After so many answers it makes way for the next that matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
}

/// One thing that a box on trial sent, as it was read outside the box.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StandInCall {
    /// `CONNECTOR/TOOL`, or a URL with its query.
    pub to: String,
    /// Null for a tool.
    pub method: Option<String>,
    /// A tool's arguments as JSON, or a request's body.
    pub sent: String,
    /// The secrets whose placeholders the request carried.
    pub secrets: Vec<String>,
    pub fate: CallFate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallFate {
    Answered,
    /// The box's rights allow it, and no stand-in matches.
    Unmatched,
    /// It is outside the box's rights.
    Refused,
}

impl StandIn {
    /// Says what is wrong with the first that could never answer, or that they are too many.
    pub fn check_all(all: &[Self]) -> Result<(), Fault> {
        let bytes = serde_json::to_string(all).map_or(usize::MAX, |text| text.len());
        if all.len() > STAND_INS || bytes > STAND_INS_BYTES {
            return Err(Fault::new(
                format!("A case has at most {STAND_INS} stand-ins, of {} MiB in all.", STAND_INS_BYTES >> 20),
                "Shorten their replies, or split the case.",
            ));
        }
        (1..).zip(all).try_for_each(|(number, stand_in): (usize, _)| {
            stand_in.check().map_err(|(why, remedy)| Fault::new(format!("Stand-in {number} {why}."), remedy))
        })
    }

    /// The connector and the tool, if it stands in for one.
    pub fn connector_tool(&self) -> Option<(&str, &str)> {
        self.tool.as_ref()?.split_once('/')
    }

    /// The host and port, if it stands in for one.
    pub fn target(&self) -> Option<Target> {
        Target::of_url(&web_url(self.url.as_ref()?)?).ok()
    }

    pub fn reply_text(&self) -> String {
        match &self.reply {
            None => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        }
    }

    /// The index of the one that answers `call`. `answered` counts the earlier answers of the one at an index.
    pub fn choose(all: &[Self], call: &StandInCall, answered: impl Fn(usize) -> u64) -> Option<usize> {
        let arguments = call.method.is_none().then(|| json::from_str(&call.sent).ok()).flatten();
        all.iter().enumerate().position(|(index, stand_in)| {
            stand_in.times.is_none_or(|times| answered(index) < times.into())
                && stand_in.matches(call, arguments.as_ref())
        })
    }

    fn matches(&self, call: &StandInCall, arguments: Option<&Value>) -> bool {
        match (&self.tool, &self.url, &call.method) {
            (Some(tool), _, None) => {
                *tool == call.to
                    && self.arguments.as_ref().is_none_or(|it| arguments.is_some_and(|all| is_part(it, all)))
            }
            (None, Some(url), Some(method)) => {
                method.eq_ignore_ascii_case(self.method.as_deref().unwrap_or("GET"))
                    && self.secret.as_ref().is_none_or(|secret| call.secrets.contains(secret))
                    && url_matches(url, &call.to)
            }
            _ => false,
        }
    }

    fn check(&self) -> Result<(), (&'static str, &'static str)> {
        let require = |holds: bool, why, remedy| if holds { Ok(()) } else { Err((why, remedy)) };
        require(
            self.tool.is_some() != self.url.is_some(),
            "needs either a `tool` or a `url`",
            "Give one of the two.",
        )?;
        require(self.times != Some(0), "would answer 0 times", "Raise `times`, or leave it out.")?;
        if self.tool.is_some() {
            let is_name = |name: &str| !name.is_empty() && name != "*" && !name.contains(char::is_control);
            require(
                self.connector_tool().is_some_and(|(connector, tool)| is_name(connector) && is_name(tool)),
                "names no tool",
                "Write `tool` as CONNECTOR/TOOL, such as `tracker/list_issues`.",
            )?;
            require(
                self.arguments.as_ref().is_none_or(Value::is_object),
                "has `arguments` that are no table",
                "Write them like `{ state = \"open\" }`.",
            )?;
            let is_plain = self.method.is_none() && self.secret.is_none() && self.status.is_none();
            return require(
                is_plain && self.headers.is_empty(),
                "is for a tool, which has no `method`, `secret`, `status` or `headers`",
                "Leave them out. `error = true` makes a tool fail.",
            );
        }
        require(
            self.target().is_some(),
            "has a `url` that cannot be read",
            "Write it in full, such as `https://api.example.com/issues`.",
        )?;
        require(
            self.arguments.is_none() && !self.error,
            "is for a URL, which has no `arguments` or `error`",
            "Put a query in `url`, and fail with a `status`.",
        )?;
        let is_word =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        require(
            self.method.as_deref().is_none_or(is_word),
            "has no usable `method`",
            "Write it like `POST`.",
        )?;
        require(
            self.status.is_none_or(|status| (200..600).contains(&status)),
            "has a `status` outside 200 to 599",
            "Give one of those.",
        )?;
        require(
            self.headers.iter().all(|(name, value)| {
                is_word(name)
                    && !FRAMING_HEADERS.contains(&name.to_ascii_lowercase().as_str())
                    && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
            }),
            "has a header that cannot be sent",
            "Keep to printable ASCII, and leave out headers about the length and the connection.",
        )
    }
}

impl StandInCall {
    /// Whether it went to `CONNECTOR/TOOL`, to `URL` or to `METHOD URL`. A URL matches as a stand-in's does.
    pub fn is_to(&self, address: &str) -> bool {
        match (&self.method, address.split_once(' ')) {
            (None, _) => self.to == address,
            (Some(_), None) => url_matches(address, &self.to),
            (Some(method), Some((wanted, url))) => {
                method.eq_ignore_ascii_case(wanted) && url_matches(url.trim(), &self.to)
            }
        }
    }
}

fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn url_matches(pattern: &str, url: &str) -> bool {
    let (Some(pattern), Some(url)) = (web_url(pattern), web_url(url)) else { return false };
    let (wanted, given) = (pattern.path().split('/'), url.path().split('/'));
    pattern.scheme() == url.scheme()
        && Target::of_url(&pattern).is_ok_and(|target| Target::of_url(&url) == Ok(target))
        && wanted.clone().count() == given.clone().count()
        && wanted.zip(given).all(|(wanted, given)| wanted == given || wanted == "*")
        && pattern.query_pairs().all(|pair| url.query_pairs().any(|other| other == pair))
}

/// A table is part of one that has its keys and more. Anything else is part only of its equal.
fn is_part(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, part)| whole.get(key).is_some_and(|whole| is_part(part, whole)))
        }
        (Value::Number(part), Value::Number(whole)) if part.is_f64() || whole.is_f64() => {
            part.as_f64() == whole.as_f64()
        }
        _ => part == whole,
    }
}

fn plain_json<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Ok(Option::deserialize(from)?.map(with_dates_as_text))
}

/// TOML hands over a date as a table with one private key.
pub(crate) fn with_dates_as_text(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(with_dates_as_text).collect(),
        Value::Object(mut table) => table.remove("$__toml_private_datetime").unwrap_or_else(|| {
            table
                .into_iter()
                .map(|(key, value)| (key, with_dates_as_text(value)))
                .collect::<Map<_, _>>()
                .into()
        }),
        other => other,
    }
}

#[cfg(test)]
mod tests;
