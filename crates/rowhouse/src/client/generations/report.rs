//! Generations, diffs and previews for people.

use anyhow::Result;
use serde_json::Value;

use crate::client::output::{Printer, cell, one_line, remark, revealed};

pub(super) fn log(mut generations: Vec<Value>, out: Printer) -> Result<()> {
    for generation in generations.iter_mut().filter(|_| !out.json) {
        let more = generation["change_count"].as_u64().unwrap_or_default().saturating_sub(1);
        let first = generation["summary"][0].as_str().unwrap_or_default();
        generation["changes"] =
            if more > 0 { format!("{first}, and {more} more") } else { first.to_owned() }.into();
    }
    out.table(generations, &["number", "created_at", "author", "action", "note", "changes"])
}

pub(super) fn generation(shown: &Value) -> String {
    let [number, author, at, action] =
        ["number", "author", "created_at", "action"].map(|it| cell(&shown["generation"], it));
    let note = shown["generation"]["note"].as_str().unwrap_or_default();
    let heading = format!("Generation {number} by {author}, {at}: {action} {note}");
    format!("{}\n\n{}", heading.trim_end(), changes(shown))
}

pub(super) fn has_differences(outcome: &Value) -> bool {
    let keeps_agent = list(outcome, "notices").any(|notice| notice["kind"] == "kept_agent");
    keeps_agent || list(outcome, "changes").chain(list(outcome, "only_on_server")).next().is_some()
}

pub(super) fn loses_something(outcome: &Value) -> bool {
    list(outcome, "notices").any(|notice| notice["kind"] == "lost")
}

pub(super) fn preview(outcome: &Value, out: Printer) -> Result<()> {
    let mut text = changes(outcome);
    if outcome["only_on_server"].get(0).is_some() {
        text += "\n\nOnly on the server, and removed only with --prune:";
        text.extend(
            list(outcome, "only_on_server").flat_map(|title| ["\n  ", title.as_str().unwrap_or_default()]),
        );
    }
    out.result(outcome, text.trim_start())?;
    notices(outcome);
    let generation = &outcome["generation"];
    remark(&match list(outcome, "changes").count() {
        0 => format!("Nothing to change in generation {generation}."),
        1 => format!("1 change to generation {generation}."),
        count => format!("{count} changes to generation {generation}."),
    });
    Ok(())
}

pub(super) fn notices(outcome: &Value) {
    for notice in list(outcome, "notices") {
        let way_out =
            if notice["kind"] == "kept_agent" { " --delete-used-agents deletes all of that." } else { "" };
        remark(&format!("Note: {}{way_out}", notice["text"].as_str().unwrap_or_default()));
    }
}

/// Each diff's lines are indented, so that none can pass for a heading.
fn changes(outcome: &Value) -> String {
    let change = |change: &Value| {
        let [kind, title, diff] =
            ["kind", "title", "diff"].map(|field| change[field].as_str().unwrap_or_default());
        let lines: String = revealed(diff).lines().flat_map(|line| ["\n  ", line]).collect();
        format!("{kind} {}{lines}", one_line(title))
    };
    list(outcome, "changes").map(change).collect::<Vec<_>>().join("\n\n")
}

fn list<'a>(value: &'a Value, field: &str) -> std::slice::Iter<'a, Value> {
    value[field].as_array().map_or(&[][..], Vec::as_slice).iter()
}
