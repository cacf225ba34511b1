//! What commands print: results on stdout, as JSON or for people, and remarks on stderr.

use std::fmt;
use std::io::{self, Write};

use anyhow::{Context, Result};
use serde_json::Value;

/// The reader of our output has gone, as `head` does. That is no error to report.
#[derive(Debug)]
pub(super) struct OutputClosed;

impl fmt::Display for OutputClosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the output was closed")
    }
}

impl std::error::Error for OutputClosed {}

#[derive(Clone, Copy)]
pub(super) struct Printer {
    pub(super) json: bool,
}

impl Printer {
    /// Prints `text`, which may be empty, or with `--json` the value.
    pub(super) fn result(self, value: &Value, text: &str) -> Result<()> {
        match (self.json, text) {
            (true, _) => print(&(harmless_json(value) + "\n")),
            (false, "") => Ok(()),
            (false, _) => print(&(harmless(text) + "\n")),
        }
    }

    /// Reports a change that has no result. With `--json`, stdout still holds a JSON value.
    pub(super) fn done(self, what: &str) -> Result<()> {
        remark(what);
        self.result(&serde_json::json!({}), "")
    }

    /// Prints one field, alone, for a script to capture.
    pub(super) fn field(self, value: &Value, name: &str) -> Result<()> {
        self.result(value, &cell(value, name))
    }

    /// Prints the named fields of one thing, a line each.
    pub(super) fn record(self, value: &Value, fields: &[&str]) -> Result<()> {
        self.result(value, &align(fields.iter().map(|name| vec![heading(name), cell(value, name)]).collect()))
    }

    /// For people, puts `word` where a null `field` means more than nothing. JSON stays as the API gives it.
    pub(super) fn spell_out(self, items: &mut [Value], field: &str, word: &str) {
        let values = items.iter_mut().filter_map(|item| item.get_mut(field));
        values.filter(|value| value.is_null() && !self.json).for_each(|value| *value = word.into());
    }

    pub(super) fn table(self, items: Vec<Value>, columns: &[&str]) -> Result<()> {
        let headings = columns.iter().map(|name| heading(name).to_uppercase()).collect();
        let rows = items.iter().map(|item| columns.iter().map(|name| cell(item, name)).collect());
        let text = align(std::iter::once(headings).chain(rows).collect());
        self.result(&items.into(), &text)
    }
}

pub(super) fn print(text: &str) -> Result<()> {
    write(io::stdout(), text.as_bytes())
}

pub(super) fn write(mut stream: impl Write, bytes: &[u8]) -> Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(OutputClosed.into()),
        result => result.context("Cannot write the output"),
    }
}

/// A line on stderr. A command goes on if nobody reads it.
pub(super) fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}

/// Text that a terminal will only show. Control characters could move the cursor, rewrite what was printed
/// or set the clipboard, so they become visible stand-ins. Line ends and tabs stay.
pub(crate) fn harmless(text: &str) -> String {
    const CONTROL_PICTURES: u32 = 0x2400;
    let stand_in = |character: char| match character {
        '\n' | '\t' => Some(character),
        '\r' => None,
        '\0'..' ' => char::from_u32(CONTROL_PICTURES + u32::from(character)),
        _ if is_hidden(character) => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(character),
    };
    text.chars().filter_map(stand_in).collect()
}

pub(super) fn one_line(text: &str) -> String {
    harmless(text).replace('\n', "↵").replace('\t', " ")
}

/// For text that a person is to read before agreeing to it. A model also reads what a terminal does not draw,
/// so that is spelled out. Line ends, tabs and accents stay.
pub(crate) fn revealed(text: &str) -> String {
    let mut shown = String::new();
    for character in text.replace("\r\n", "\n").chars() {
        if is_undrawn(character) {
            shown.extend(character.escape_unicode());
        } else {
            shown.push(character);
        }
    }
    shown
}

fn is_undrawn(character: char) -> bool {
    match character {
        '\n' | '\t' | ' '..='~' => false,
        // Variation selectors, and other marks that are drawn as nothing.
        '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' | '\u{180b}'..='\u{180f}' => true,
        '\u{34f}' | '\u{17b4}' | '\u{17b5}' => true,
        // Blank letters.
        '\u{115f}' | '\u{1160}' | '\u{2800}' | '\u{3164}' | '\u{ffa0}' => true,
        // After a letter, only what cannot be printed is escaped, and no accent.
        _ => format!("a{character}").escape_debug().count() > 2,
    }
}

/// The control characters that JSON lets through, and those that reorder text.
fn is_hidden(character: char) -> bool {
    matches!(character, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn harmless_json(value: &Value) -> String {
    let mut text = String::new();
    for character in format!("{value:#}").chars() {
        if is_hidden(character) {
            text.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            text.push(character);
        }
    }
    text
}

fn heading(field: &str) -> String {
    field.trim_end_matches("_at").trim_end_matches("_bytes").to_owned()
}

/// The API's names tell a field's unit: times end in `_at` and sizes in `_bytes`.
pub(super) fn cell(item: &Value, field: &str) -> String {
    let value = &item[field];
    let time = value.as_str().filter(|_| field == "at" || field.ends_with("_at"));
    if let Some(time) = time.and_then(|time| time.parse::<jiff::Timestamp>().ok()) {
        return time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string();
    }
    match value.as_u64().filter(|_| field.ends_with("_bytes")) {
        Some(bytes) => format!("{} MiB", bytes.div_ceil(1 << 20)),
        None => one_line(&plain(value)),
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Bool(true) => "yes".to_owned(),
        Value::Bool(false) => "no".to_owned(),
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) if !items.is_empty() => items.iter().map(plain).collect::<Vec<_>>().join(","),
        Value::Null | Value::String(_) | Value::Array(_) => "-".to_owned(),
        // Rust writes 5 and 0.000001 where JSON has 5.0 and 1e-6.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}

pub(super) fn align(rows: Vec<Vec<String>>) -> String {
    let width =
        |column| rows.iter().map(|row: &Vec<String>| String::as_str(&row[column]).chars().count()).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.chars().count()));
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn an_escape_sequence_is_shown_and_not_obeyed() {
        assert_eq!(harmless("a\x1b]52;c;eA==\x07\r\n\u{9b}2J\t取"), "a␛]52;c;eA==␇\n\u{fffd}2J\t取");
    }

    #[test]
    fn what_only_a_model_would_read_is_spelled_out() {
        let hidden = "a\u{e0041}\u{200b}\u{fe01}\u{3164}\rb\r\n";
        assert_eq!(revealed(hidden), "a\\u{e0041}\\u{200b}\\u{fe01}\\u{3164}\\u{d}b\n");
        let plain = "\t\"u\u{308}\" \\ 取 😀\n";
        assert_eq!(revealed(plain), plain);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_control_character_gets_through(text in "[\\x00-\\xff\u{202e}😀]{0,30}") {
            let value = Value::from(text.as_str());
            for printed in [one_line(&text), harmless_json(&value)] {
                prop_assert!(!printed.contains(char::is_control) && !printed.contains(is_hidden));
            }
            prop_assert_eq!(serde_json::from_str::<Value>(&harmless_json(&value)).unwrap(), value);
        }
    }
}
