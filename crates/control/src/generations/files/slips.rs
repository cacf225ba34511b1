//! What a person most likely meant by a line that cannot be read, as the remedy for it.

const OTHERWISE: &str = "Correct it and try again.";

/// Headings that may come several times, as they are written by mistake.
const LISTS: [&str; 5] = ["[provider]", "[model]", "[rule]", "[policy]", "[connector]"];

/// Where the first line starts that opens a text and does not close it.
pub(super) fn first_open_quote(text: &str) -> Option<usize> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if has_open_quote(line) {
            return Some(start);
        }
        start += line.len();
    }
    None
}

fn has_open_quote(line: &str) -> bool {
    line.split_once('=').is_some_and(|(key, value)| {
        !key.contains('#') && value.trim_start().starts_with('"') && line.matches('"').count() == 1
    })
}

/// For a line that is not TOML.
pub(super) fn in_syntax(line: &str) -> &'static str {
    let (line, value) = (line.trim(), line.split_once('=').map(|(_, value)| value.trim()));
    let is_number = |value: &str| value.chars().all(|it| it.is_ascii_digit() || ",. ".contains(it));
    match value {
        _ if line.contains(['“', '”', '‘', '’']) => "Use straight quotes, as in \"text\".",
        _ if line.contains('\u{a0}') => "Replace its no-break spaces with plain ones.",
        _ if line.starts_with("```") => "Take out the lines of the Markdown fence.",
        _ if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)) => {
            "Resolve the merge conflict."
        }
        _ if line.starts_with(';') || line.starts_with("//") => "Start a comment with `#`.",
        _ if has_open_quote(line) => {
            "Close it, or put a text of several lines between `\"\"\"` and `\"\"\"`."
        }
        _ if LISTS.iter().any(|heading| line.eq_ignore_ascii_case(heading)) => {
            "Give each of these headings double brackets, as in `[[rule]]`."
        }
        None if !line.starts_with(['[', '"']) => {
            "Write a setting as `key = value`, and put `#` before a title."
        }
        Some("") => "Give it a value, or take the line out.",
        Some(value) if value.ends_with([';', ',']) => "Take out the `;` or `,` at the end of the line.",
        Some(value) if is_number(value) => {
            "Write a number as 4096 or 0.5: no commas, spaces or leading zeros."
        }
        Some(value) if value.starts_with('"') && value.contains('\\') => {
            "Write each backslash twice, or put the text in single quotes."
        }
        Some(value) if !value.starts_with(['"', '\'', '[', '{']) => {
            "Put text in quotes, and write `true` and `false` in lower case."
        }
        _ => OTHERWISE,
    }
}

/// The cause and the remedy for what serde says of a table, without Rust's names for types.
pub(super) fn in_table(message: &str) -> (String, &'static str) {
    let Some((found, expected)) = message.rsplit_once(", expected ") else {
        return (message.to_owned(), OTHERWISE);
    };
    let (expected, remedy) = match expected {
        "u32" => ("a whole number from 0 to 4294967295", "Write it as digits alone, without quotes."),
        "f64" => ("a number", "Write it as 2 or 0.5, without quotes."),
        "a boolean" => ("`true` or `false`", "Write one of those, without quotes."),
        "a sequence" => ("a list", "Write it as [\"one\", \"two\"]."),
        "a string" => ("text", "Put it in quotes."),
        other => (other, OTHERWISE),
    };
    (format!("{found}, expected {expected}"), remedy)
}
