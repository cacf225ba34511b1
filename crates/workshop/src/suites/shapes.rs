//! Patterns and JSON schemas. Anyone may have written them and the edge runs them, so none can backtrack or recur.

use jsonschema::{Draft, PatternOptions, Validator};
use regex::{Regex, RegexBuilder};
use rowhouse_contract::json;
use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde_json::Value;

use super::{quoted, visible};

const PATTERN_BYTES: usize = 1000;
const COMPILED_BYTES: usize = 1 << 20;

const SCHEMA_BYTES: usize = 8 << 10;
const SCHEMA_DEPTH: usize = 16;

/// With these, a small schema can take exponential time.
const REFUSED_KEYWORDS: [&str; 5] =
    ["$ref", "$dynamicRef", "$recursiveRef", "unevaluatedProperties", "unevaluatedItems"];

pub(super) fn pattern(text: &str) -> Result<Regex, Fault> {
    let refusal = |why: &str| {
        Fault::new(
            format!("The pattern {} cannot be used: {}.", quoted(text), visible(why)),
            "Correct it. There is no look-around, and there are no back-references.",
        )
    };
    if text.len() > PATTERN_BYTES {
        return Err(refusal(&format!("it has more than {PATTERN_BYTES} bytes")));
    }
    RegexBuilder::new(text).size_limit(COMPILED_BYTES).build().map_err(|error| match error {
        // The lines before the last draw the pattern.
        regex::Error::Syntax(why) => {
            refusal(why.lines().last().unwrap_or_default().trim_start_matches("error: "))
        }
        _ => refusal("it repeats too much"),
    })
}

pub(super) fn schema(given: &Value) -> Result<Validator, Fault> {
    let refusal = |why: &str| {
        Fault::new(
            format!("Its `json_schema` cannot be used: {}.", visible(head(why, 300))),
            "Write a JSON Schema of 2020-12 without references, as a table or as JSON text.",
        )
    };
    let schema = read(given).map_err(|error| refusal(&error.to_string()))?;
    if schema.as_object().is_none_or(|keywords| keywords.is_empty()) {
        return Err(refusal("it demands nothing"));
    }
    if schema.to_string().len() > SCHEMA_BYTES || depth(&schema) > SCHEMA_DEPTH {
        return Err(refusal(&format!(
            "it has more than {} KiB or {SCHEMA_DEPTH} levels",
            SCHEMA_BYTES >> 10
        )));
    }
    if let Some(keyword) = REFUSED_KEYWORDS.into_iter().find(|it| !values_of(&schema, it).is_empty()) {
        return Err(refusal(&format!("it has `{keyword}`")));
    }
    jsonschema::options()
        .with_draft(Draft::Draft202012)
        .offline()
        .with_pattern_options(PatternOptions::regex().size_limit(COMPILED_BYTES))
        .build(&schema)
        .map_err(|error| refusal(&error.to_string()))
}

pub(super) fn patterns_in(given: &Value) -> usize {
    let schema = read(given).unwrap_or_default();
    let of_names = values_of(&schema, "patternProperties").into_iter().filter_map(Value::as_object);
    values_of(&schema, "pattern").len() + of_names.map(|it| it.len()).sum::<usize>()
}

/// The whole answer, or else its first fenced block, in which models like to put JSON.
pub(super) fn json_in(answer: &str) -> Option<Value> {
    json::from_str(answer).ok().or_else(|| {
        let (_language, rest) = answer.split_once("```")?.1.split_once('\n')?;
        json::from_str(rest.split_once("\n```")?.0).ok()
    })
}

fn read(given: &Value) -> serde_json::Result<Value> {
    given.as_str().map_or_else(|| Ok(given.clone()), json::from_str)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()))
}

fn depth(value: &Value) -> usize {
    children(value).map(|child| 1 + depth(child)).max().unwrap_or_default()
}

/// Under `key`, at any depth.
fn values_of<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    value.get(key).into_iter().chain(children(value).flat_map(|child| values_of(child, key))).collect()
}
