//! Checks on single fields of a definition.

use std::ops::RangeInclusive;

use super::Flaw;
use super::lookup::Lookup;

const NAME_BYTES: usize = 48;
const DESCRIPTION_CHARS: usize = 500;

/// A shell would run a value in one of these, or choose by it what to run.
const STEERING_VARIABLES: [&str; 8] =
    ["PATH", "ENV", "BASH_ENV", "SHELLOPTS", "BASHOPTS", "PS4", "IFS", "HOME"];

/// Names stand in URLs, and between the dots of a lookup.
pub(super) fn checked_name(name: String) -> Result<String, Flaw> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    if name.len() <= NAME_BYTES
        && name.starts_with(is_plain)
        && name.chars().all(|c| is_plain(c) || "-_".contains(c))
    {
        return Ok(name);
    }
    let remedy = format!("Use up to {NAME_BYTES} of a-z, 0-9, `-` and `_`, as in `new-issues`.");
    Err(Flaw::new(format!("{name:?} cannot be a name."), remedy))
}

pub(super) fn checked_description(text: String) -> Result<String, Flaw> {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if line.chars().count() > DESCRIPTION_CHARS || line.contains(|c: char| c.is_control() || reorders(c)) {
        let cause = format!("A description is plain text of at most {DESCRIPTION_CHARS} characters.");
        return Err(Flaw::new(cause, "Shorten it, and take out control characters."));
    }
    Ok(line)
}

/// Whoever writes a lookup in a script expects a value there. Other braces, as in `jq` or `awk`, are left alone.
pub(super) fn checked_script(script: String) -> Result<String, Flaw> {
    let lookup = script.split("{{").skip(1).find_map(|rest| Lookup::parse(rest.split_once("}}")?.0).ok());
    if let Some(lookup) = lookup {
        return Err(Flaw::new(
            "No value is ever filled into a script, where it could be run as a command.",
            format!(
                "Write `env = {{ VALUE = \"{{{{ {lookup} }}}}\" }}` and use \"$VALUE\", or pass it as `stdin`."
            ),
        ));
    }
    if script.contains('\0') {
        return Err(Flaw::new("The script holds a NUL character.", "Take it out."));
    }
    if script.trim_start().starts_with("#!") && !script.starts_with("#!") {
        return Err(Flaw::new(
            "There is space before the script's `#!` line, so it would be run by `sh`.",
            "Start the script with `#!`.",
        ));
    }
    not_blank(script)
}

pub(super) fn checked_variable(name: String) -> Result<String, Flaw> {
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_name || name.starts_with("LD_") || STEERING_VARIABLES.contains(&name.as_str()) {
        let remedy = "Use letters, digits and `_`, and no name that the shell or the loader acts on.";
        return Err(Flaw::new(format!("{name:?} cannot be set in `env`."), remedy));
    }
    Ok(name)
}

pub(super) fn not_blank(text: String) -> Result<String, Flaw> {
    if text.trim().is_empty() { Err(Flaw::new("This step says nothing.", "Fill it in.")) } else { Ok(text) }
}

pub(super) fn at_most(what: &str, count: usize, limit: usize) -> Result<(), Flaw> {
    if count > limit {
        return Err(Flaw::new(
            format!("A workflow can have no more than {limit} {what}."),
            "Join some, or split it.",
        ));
    }
    Ok(())
}

pub(super) fn within(field: &str, value: u32, range: RangeInclusive<u32>) -> Result<u32, Flaw> {
    if !range.contains(&value) {
        let cause = format!("`{field}` must be from {} to {} here.", range.start(), range.end());
        return Err(Flaw::new(cause, "Correct it and try again."));
    }
    Ok(value)
}
