//! A step's `when`.

use std::fmt;

use serde::Deserialize;
use serde_json::Value;

use super::lookup::{Lookup, as_text};
use super::{Flaw, Values};

/// In one `when`. Each may read through a whole output.
const TESTS: usize = 16;

const FORMS: &str = "Write `{ value = \"steps.NAME.output\", empty = false }`, with one of `empty`, `equals`, \
                     `contains`, `above` and `below`. Join several with `all`, `any` or `not`.";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { value = \"steps.NAME.output\", empty = false }")]
pub(super) struct Written {
    value: Option<String>,
    empty: Option<bool>,
    equals: Option<Value>,
    contains: Option<String>,
    above: Option<f64>,
    below: Option<f64>,
    all: Option<Vec<Written>>,
    any: Option<Vec<Written>>,
    not: Option<Box<Written>>,
}

#[derive(Clone, Debug)]
pub struct Condition(Node);

#[derive(Clone, Debug)]
enum Node {
    Is(Lookup, Test),
    All(Vec<Node>),
    Any(Vec<Node>),
    Not(Box<Node>),
}

#[derive(Clone, Debug)]
enum Test {
    Empty(bool),
    Equals(Value),
    Contains(String),
    Above(f64),
    Below(f64),
}

impl Condition {
    pub(super) fn parse(written: Written) -> Result<Self, Flaw> {
        let condition = Self(Node::parse(written)?);
        if condition.lookups().len() > TESTS {
            return Err(Flaw::new(format!("A `when` has more than {TESTS} tests."), "Have a script decide."));
        }
        Ok(condition)
    }

    pub(super) fn lookups(&self) -> Vec<&Lookup> {
        self.0.lookups()
    }

    /// What is missing counts as empty, so that a condition can ask whether it is there.
    pub fn holds(&self, values: &Values) -> bool {
        self.0.holds(values)
    }
}

impl Node {
    fn parse(written: Written) -> Result<Self, Flaw> {
        let Written { value, empty, equals, contains, above, below, all, any, not } = written;
        let tests = [
            empty.map(Test::Empty),
            equals.map(Test::Equals),
            contains.map(Test::Contains),
            above.map(Test::Above),
            below.map(Test::Below),
        ];
        let tests: Vec<Test> = tests.into_iter().flatten().collect();
        let each = |parts: Vec<Written>| parts.into_iter().map(Self::parse).collect::<Result<Vec<_>, _>>();
        match (value, tests.as_slice(), all, any, not) {
            (Some(value), [test], None, None, None) => {
                let bare = value.trim().trim_start_matches("{{").trim_end_matches("}}");
                Ok(Self::Is(Lookup::parse(bare)?, test.clone()))
            }
            (None, [], Some(all), None, None) if !all.is_empty() => each(all).map(Self::All),
            (None, [], None, Some(any), None) if !any.is_empty() => each(any).map(Self::Any),
            (None, [], None, None, Some(not)) => Ok(Self::Not(Box::new(Self::parse(*not)?))),
            _ => Err(Flaw::new("This `when` is not one value with one test.", FORMS)),
        }
    }

    fn lookups(&self) -> Vec<&Lookup> {
        match self {
            Self::Is(lookup, _) => vec![lookup],
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::lookups).collect(),
            Self::Not(inner) => inner.lookups(),
        }
    }

    fn holds(&self, values: &Values) -> bool {
        match self {
            Self::Is(lookup, test) => test.passes(as_text(lookup.value(values).unwrap_or_default()).trim()),
            Self::All(parts) => parts.iter().all(|part| part.holds(values)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(values)),
            Self::Not(inner) => !inner.holds(values),
        }
    }
}

impl Test {
    /// A script prints only text, so all is compared as text, or as the number that it spells.
    fn passes(&self, text: &str) -> bool {
        let number = text.parse::<f64>().ok();
        match self {
            Self::Empty(wanted) => matches!(text, "" | "[]" | "{}" | "null") == *wanted,
            Self::Equals(Value::Number(wanted)) => number.is_some() && number == wanted.as_f64(),
            Self::Equals(wanted) => text == as_text(wanted.clone()),
            Self::Contains(part) => text.contains(part.as_str()),
            Self::Above(bound) => number.is_some_and(|number| number > *bound),
            Self::Below(bound) => number.is_some_and(|number| number < *bound),
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |parts: &[Self], word| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(word);
        match self {
            Self::Is(lookup, Test::Empty(true)) => write!(f, "{lookup} is empty"),
            Self::Is(lookup, Test::Empty(false)) => write!(f, "{lookup} is not empty"),
            Self::Is(lookup, Test::Equals(value)) => write!(f, "{lookup} is {value}"),
            Self::Is(lookup, Test::Contains(part)) => write!(f, "{lookup} contains {part:?}"),
            Self::Is(lookup, Test::Above(bound)) => write!(f, "{lookup} is above {bound}"),
            Self::Is(lookup, Test::Below(bound)) => write!(f, "{lookup} is below {bound}"),
            Self::All(parts) => write!(f, "({})", joined(parts, " and ")),
            Self::Any(parts) => write!(f, "({})", joined(parts, " or ")),
            Self::Not(inner) => write!(f, "not ({inner})"),
        }
    }
}
