//! What a workflow does and may do, for a person who is to approve it.

use serde_json::Value;

use crate::client::output::{cell, one_line, revealed};

pub(super) fn describe(plan: &Value) -> String {
    let inputs = plan["inputs"].as_object().into_iter().flatten().map(|(name, input)| {
        let default = input.get("default").map(|value| format!(", by default {value}")).unwrap_or_default();
        format!(
            "{name} ({}{default}) {}",
            cell(input, "type"),
            input["description"].as_str().unwrap_or_default()
        )
    });
    let steps = items(&plan["steps"]).zip(1..);
    let steps =
        steps.map(|(step, place)| format!("{place}. {}: {}", cell(step, "name"), cell(step, "outline")));
    let title =
        [cell(plan, "name")].into_iter().chain(text(&plan["description"])).collect::<Vec<_>>().join(": ");
    [
        shown(&title),
        section("Runs by itself", timing(&plan["schedule"])),
        section("Inputs", inputs),
        section("Steps", steps),
        section("Rights", rights(&plan["rights"])),
    ]
    .concat()
}

/// A line for each, and one that says what is left.
pub(in crate::client) fn rights(rights: &Value) -> Vec<String> {
    let each =
        |list: &'static str, verb: &'static str| texts(&rights[list]).map(move |it| format!("{verb} {it}"));
    let sends = items(&rights["sends"]).map(|send| {
        let [method, host, path, secret] =
            ["method", "host", "path", "secret"].map(|field| cell(send, field));
        format!("send {method} {host}{path} with {secret}, without asking")
    });
    let budget = &rights["budget"];
    let caps = [
        budget.get("usd").map(|usd| format!("spend up to ${usd} in a run")),
        budget.get("tokens").map(|tokens| format!("spend up to {tokens} tokens in a run")),
    ];
    let mut lines: Vec<_> = each("connectors", "call")
        .chain(each("hosts", "reach"))
        .chain(each("secrets", "use the secret"))
        .chain(sends)
        .chain(each("models", "ask the model"))
        .chain(each("tools", "offer the agent the tool"))
        .chain(caps.into_iter().flatten())
        .collect();
    lines.push(
        if lines.is_empty() { "none: its box is empty, and has no way out" } else { "nothing else" }.into(),
    );
    lines
}

fn timing(schedule: &Value) -> Option<String> {
    let interval = schedule["every_minutes"].as_u64().map(|minutes| format!("every {minutes} min"));
    let when = schedule["cron"].as_str().map(|cron| format!("at `{cron}`")).or(interval)?;
    Some(format!("{when}, in {}", schedule["time_zone"].as_str().unwrap_or("your time zone")))
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) -> String {
    let lines: Vec<_> = lines.into_iter().map(|line| shown(line.trim_end())).collect();
    if lines.is_empty() { String::new() } else { format!("\n{heading}\n  {}", lines.join("\n  ")) }
}

/// An agent may have written it, so it can neither hide a character nor pass for another line.
fn shown(line: &str) -> String {
    one_line(&revealed(line))
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(super) fn texts(list: &Value) -> impl Iterator<Item = &str> {
    items(list).filter_map(Value::as_str)
}
