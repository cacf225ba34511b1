//! One TOML file as a person saved it. Names and words count in any letter case, and every refusal has a line.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::slips;
use crate::generations::GenerationError;
use crate::generations::item::{Place, Spec};
use crate::{Error, Result, fields, models};

/// Each table's name, and whether the org's, a team's and an agent's file may have it.
const TABLES: [(&str, [bool; 3]); 11] = [
    ("model_rules", [true, false, false]),
    ("share_rules", [true, false, false]),
    ("provider", [true, true, false]),
    ("model", [true, true, false]),
    ("agent", [false, false, true]),
    ("default_model", [true, true, false]),
    ("egress", [true, true, true]),
    ("rule", [true, true, true]),
    ("policy", [true, true, true]),
    ("connector", [true, true, false]),
    ("instructions", [true, true, false]),
];

/// Keys whose values are words or names of ours, which are all in lower case.
const WORDS: [&str; 14] = [
    "agents",
    "api",
    "approver",
    "auth",
    "conversations",
    "effect",
    "harness",
    "kind",
    "least_role",
    "mode",
    "provider",
    "reasoning_effort",
    "screens",
    "tools",
];

const CREDENTIALS: [&str; 4] = ["key", "api_key", "token", "client_secret"];

/// Where an item was written.
#[derive(Clone)]
pub(in crate::generations) struct Source {
    path: String,
    /// Of its heading. A folder has none.
    line: Option<usize>,
    key_lines: BTreeMap<String, usize>,
}

struct Text<'a> {
    path: &'a str,
    /// Where each line ends.
    ends: Vec<usize>,
}

impl Source {
    pub(super) fn folder(path: &str) -> Self {
        Self { path: path.to_owned(), line: None, key_lines: BTreeMap::new() }
    }

    pub(super) fn place(&self) -> String {
        self.at(self.line)
    }

    /// The line of the key that an error is about, if it is about one.
    pub(in crate::generations) fn of(&self, error: &Error) -> String {
        let line =
            if let Error::Invalid { field, .. } = error { self.key_lines.get(*field).copied() } else { None };
        self.at(line.or(self.line))
    }

    fn at(&self, line: Option<usize>) -> String {
        line.map_or_else(|| self.path.clone(), |line| format!("{}, line {line}", self.path))
    }
}

pub(super) fn read(path: &str, text: &str, place: &Place) -> Result<Vec<(Spec, Source)>> {
    let text = rowhouse_library::text::tidy(text);
    let file = Text { path, ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    // A failed copy leaves such a file, and pruning by it would delete keys for good.
    if text.trim().is_empty() {
        let remedy = "Export it again. If nothing is to be set here, say so in a comment.";
        return Err(file.refusal(0, "The file is empty.".into(), remedy));
    }
    let document = DeTable::parse(&text).map_err(|error| {
        // The parser reads on past an open quote, and blames a later line.
        let open = slips::first_open_quote(&text).filter(|start| DeTable::parse(&text[..*start]).is_ok());
        let at = open.unwrap_or_else(|| error.span().map_or(0, |span| span.start));
        let cause = if open.is_some() { "the quote is not closed on its line" } else { error.message() };
        let line = text.lines().nth(file.line(at) - 1).unwrap_or_default();
        file.refusal(at, format!("This is not valid TOML: {cause}."), slips::in_syntax(line))
    })?;

    let depth = usize::from(place.team.is_some()) + usize::from(place.agent.is_some());
    let mut items = Vec::new();
    for (key, value) in document.into_inner() {
        let name = folded(key.get_ref());
        let known: Vec<_> =
            TABLES.iter().filter(|(_, depths)| depths[depth]).map(|(name, _)| *name).collect();
        if !known.contains(&name.as_str()) {
            let remedy = format!("Put each setting under the heading of one of these: {}.", known.join(", "));
            return Err(file.refusal(
                key.span().start,
                format!("`{name}` is no table of this file."),
                &remedy,
            ));
        }
        let tables = match value.get_ref() {
            DeValue::Array(tables) => tables.to_vec(),
            _ => vec![value],
        };
        for table in tables {
            items.push(file.item(&name, table, place)?);
        }
    }
    if place.agent.is_some() && !items.iter().any(|(spec, _)| matches!(spec, Spec::Agent(_))) {
        return Err(file.refusal(0, "The file has no table `[agent]`.".into(), "Add one. It may be empty."));
    }
    items.sort_by_key(|(_, source)| source.line);
    Ok(items)
}

impl Text<'_> {
    fn line(&self, at: usize) -> usize {
        self.ends.partition_point(|end| *end < at) + 1
    }

    fn refusal(&self, at: usize, cause: String, remedy: &str) -> Error {
        let place = format!("{}, line {}", self.path, self.line(at));
        GenerationError::at(place, GenerationError::unreadable(cause, remedy))
    }

    fn item(&self, name: &str, table: Spanned<DeValue<'_>>, place: &Place) -> Result<(Spec, Source)> {
        let span = table.span();
        let DeValue::Table(written) = table.into_inner() else {
            let remedy = format!("Write it as a heading, `[{name}]`, with its settings on the lines below.");
            return Err(self.refusal(span.start, format!("`{name}` is not a table."), &remedy));
        };
        let (mut table, mut key_lines) = (DeTable::new(), BTreeMap::new());
        for (key, mut value) in written {
            let (at, word) = (key.span(), folded(key.get_ref()));
            if CREDENTIALS.contains(&word.as_str()) {
                let remedy =
                    "Take it out, and enter it with `rowhouse provider set` or `rowhouse connector set`.";
                return Err(self.refusal(
                    at.start,
                    format!("`{word}` is a secret, and no file may hold one."),
                    remedy,
                ));
            }
            if key_lines.insert(word.clone(), self.line(at.start)).is_some() {
                return Err(self.refusal(
                    at.start,
                    format!("`{word}` is given twice."),
                    "Remove one of the two.",
                ));
            }
            if WORDS.contains(&word.as_str()) {
                lower(value.get_mut());
            }
            table.insert(Spanned::new(at, word.into()), value);
        }
        let source = Source { path: self.path.to_owned(), line: Some(self.line(span.start)), key_lines };
        let table = Spanned::new(span, DeValue::Table(table));
        let spec = match name {
            "model_rules" => Spec::ModelRules(self.typed(table)?),
            "share_rules" => Spec::ShareRules(self.typed(table)?),
            "provider" => Spec::Provider(self.typed(table)?),
            "model" => Spec::Model(self.typed(table)?),
            "agent" => Spec::Agent(self.typed(table)?),
            "default_model" => Spec::DefaultModel(self.typed(table)?),
            "egress" => Spec::Egress(self.typed(table)?),
            "rule" => Spec::Rule(self.typed(table)?),
            "policy" => Spec::Policy(self.typed(table)?),
            "connector" => Spec::Connector(self.typed(table)?),
            _ => Spec::Instructions(self.typed(table)?),
        };
        let spec = normal(spec, place).map_err(|error| GenerationError::at(source.of(&error), error))?;
        Ok((spec, source))
    }

    fn typed<T: DeserializeOwned>(&self, table: Spanned<DeValue<'_>>) -> Result<T> {
        let heading = table.span();
        T::deserialize(table.into_deserializer()).map_err(|error| {
            let (cause, remedy) = slips::in_table(error.message());
            self.refusal(
                error.span().unwrap_or(heading).start,
                format!("This cannot be read: {cause}."),
                remedy,
            )
        })
    }
}

/// With what tells it from other items spelled as the server has it.
fn normal(mut spec: Spec, place: &Place) -> Result<Spec> {
    match &mut spec {
        Spec::Provider(it) => it.name = fields::name(&it.name)?,
        Spec::Model(it) => it.name = models::checked_names(std::slice::from_ref(&it.name))?.concat(),
        Spec::Agent(it) => {
            let folder = place.agent.as_ref().map_or("", |agent| &agent.name);
            if !["", folder].contains(&fields::folded(&it.name).as_str()) {
                let rule =
                    format!("must be `{folder}`, as its folder is. `rowhouse agent set` renames an agent");
                return Err(Error::invalid("name", rule));
            }
            it.name = fields::name(folder)?;
        }
        Spec::Rule(it) => *it = it.normal()?,
        Spec::Policy(it) => *it = it.normal()?,
        Spec::Connector(it) => {
            it.name = fields::name(&it.name)?;
            if let Some(agents) = &mut it.agents {
                agents.sort();
                agents.dedup();
            }
        }
        _ => {}
    }
    Ok(spec)
}

fn folded(key: &str) -> String {
    fields::folded(key).replace('-', "_")
}

fn lower(value: &mut DeValue<'_>) {
    match value {
        DeValue::String(word) => *word = fields::folded(word).into(),
        DeValue::Array(words) => words.iter_mut().for_each(|word| lower(word.get_mut())),
        _ => {}
    }
}
