//! The fields at the top of a `SKILL.md`.
//!
//! They are meant to be YAML, and often are not: `description: Use when: x` is an error there, and `Fixes #12` is
//! cut short. So each field is read by itself. A plain value is taken as it is written, and only one in quotes or in a
//! block goes to the YAML parser.

use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::ScanError;

use crate::Refusal;

/// The lines between the two `---`.
pub(crate) struct FrontMatter<'a>(Vec<&'a str>);

impl<'a> FrontMatter<'a> {
    pub(crate) fn of(text: &'a str) -> Result<Self, Refusal> {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let mut lines = text.trim_start().lines();
        lines.next().filter(is_fence).ok_or(Refusal::NoFrontMatter)?;
        let end = lines.clone().position(|line| is_fence(&line)).ok_or(Refusal::UnclosedFrontMatter)?;
        Ok(Self(lines.take(end).collect()))
    }

    /// On one line. `None` if it is missing or empty.
    pub(crate) fn field(&self, name: &'static str) -> Result<Option<String>, Refusal> {
        let margin = self.0.iter().filter(|line| !is_blank(line)).map(|line| indent(line)).min().unwrap_or(0);
        let starts = self.0.iter().enumerate().filter(|(_, line)| indent(line) == margin);
        let mut found = starts.filter_map(|(index, line)| {
            let (key, value) = line.split_once(':')?;
            key.trim().trim_matches(['"', '\'']).eq_ignore_ascii_case(name).then_some((index, value.trim()))
        });
        let Some((index, first)) = found.next() else { return Ok(None) };
        if found.next().is_some() {
            return Err(Refusal::Repeated(name));
        }
        let goes_on = |line: &&str| indent(line) > margin || !starts_a_field(line);
        let rest = self.0[index + 1..].iter().copied().take_while(goes_on);
        let rest = rest.filter(|line| indent(line) > margin || !is_blank(line));
        // White space is folded anyway, and so a block may be indented with tabs, or unevenly.
        let lines: Vec<&str> = [first].into_iter().chain(rest.map(str::trim)).collect();
        let value = scalar(lines.join("\n  ").trim())
            .map_err(|error| Refusal::BadYaml(name, error.info().to_owned()))?;
        let words =
            value.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
        Ok(Some(words.collect::<Vec<_>>().join(" ")).filter(|value| !value.is_empty()))
    }
}

fn scalar(written: &str) -> Result<String, ScanError> {
    match written.chars().next() {
        Some('>' | '|') => parsed(written),
        // `"Deploy" or "release"` only starts like a string in quotes.
        Some('"' | '\'') => parsed(written).or_else(|_| Ok(written.to_owned())),
        _ => Ok(written.to_owned()),
    }
}

fn parsed(written: &str) -> Result<String, ScanError> {
    let document = format!("field: {written}\n");
    let (mut parser, mut last) = (Parser::new_from_str(&document), String::new());
    loop {
        match parser.next_token()?.0 {
            Event::Scalar(value, ..) => last = value,
            Event::StreamEnd => return Ok(last),
            _ => {}
        }
    }
}

/// Any other line at the margin is the rest of a value that an editor has wrapped.
fn starts_a_field(line: &str) -> bool {
    let is_key = |key: &str| key.trim().chars().all(|c| c.is_alphanumeric() || "-_.\"'".contains(c));
    line.split_once(':').is_some_and(|(key, value)| is_key(key) && !value.starts_with("//"))
}

/// Or a comment.
fn is_blank(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|first| first == '#')
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
