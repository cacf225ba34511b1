//! An evaluation's results, for people.

use anyhow::{Context, Result};
use rowhouse_contract::text::head;
use rowhouse_workshop::{CaseResult, CaseVerdict, Comparison, Report};
use serde::Deserialize;
use serde_json::Value;

use crate::client::output::{align, one_line};

/// Of the answer of a run that did not pass.
const ANSWER_BYTES: usize = 300;

#[derive(Deserialize)]
struct Results {
    state: String,
    done: u32,
    total: u32,
    reports: Vec<Report>,
    comparison: Option<Comparison>,
}

/// A table of the cases, why those that failed did, and the sums.
pub(super) fn text(evaluation: &Value) -> Result<String> {
    let Results { state, done, total, reports, comparison } = Results::deserialize(evaluation)
        .context("The server's results cannot be read. Check that it is of this version.")?;
    let mut sums: Vec<String> = reports.iter().map(sum).collect();
    if done < total {
        sums.push(format!("Only {done} of {total} runs have ended. The evaluation is {state}."));
    }
    sums.extend(comparison.map(|comparison| comparison.summary));
    let mut parts = vec![table(&reports)];
    for report in &reports {
        let label = (reports.len() > 1).then_some(report.label.as_str());
        parts.extend(report.by_case().into_iter().filter_map(|(name, runs)| reasons(name, label, &runs)));
    }
    parts.push(sums.join("\n"));
    Ok(parts.join("\n\n"))
}

/// A case's variants are on lines next to each other.
fn table(reports: &[Report]) -> String {
    let mut rows = Vec::new();
    for report in reports {
        for (place, (name, runs)) in report.by_case().into_iter().enumerate() {
            let mean = |sum: f64| sum / runs.len() as f64;
            let cost = runs.iter().map(|run| run.cost).sum::<Option<f64>>().map(mean);
            let row = [
                one_line(name),
                one_line(&report.label),
                verdict(&runs),
                format!("{:.0}", mean(runs.iter().map(|run| run.tokens as f64).sum())),
                cost.map_or_else(|| "-".to_owned(), dollars),
                format!("{:.1} s", mean(runs.iter().map(|run| run.seconds).sum())),
            ];
            rows.push((place, row.to_vec()));
        }
    }
    rows.sort_by_key(|(place, _)| *place);
    let headings = ["CASE", "WITH", "RESULT", "TOKENS", "COST", "TIME"].map(str::to_owned).to_vec();
    align([headings].into_iter().chain(rows.into_iter().map(|(_, row)| row)).collect())
}

fn verdict(runs: &[&CaseResult]) -> String {
    let count = |verdict| runs.iter().filter(|run| run.verdict == verdict).count();
    let (passed, not_run) = (count(CaseVerdict::Passed), count(CaseVerdict::NotRun));
    let word = match runs.len() {
        all if passed == all => "passed",
        all if passed + not_run == all => "NOT RUN",
        _ => "FAILED",
    };
    let share = if runs.len() > 1 { format!(" {passed}/{}", runs.len()) } else { String::new() };
    let judged = if runs.iter().any(|run| run.is_model_judged()) { " (model-judged)" } else { "" };
    format!("{word}{share}{judged}")
}

/// Each reason once, however many runs had it.
fn reasons(name: &str, label: Option<&str>, runs: &[&CaseResult]) -> Option<String> {
    let first = runs.iter().find(|run| run.verdict != CaseVerdict::Passed)?;
    let mut lines = vec![label.map_or_else(|| format!("{name}:"), |label| format!("{name}, with {label}:"))];
    for line in runs.iter().flat_map(|run| run.failures()).map(|failure| format!("  {}", one_line(&failure)))
    {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    if !first.answer.is_empty() {
        let more = if first.answer.len() > ANSWER_BYTES { "…" } else { "" };
        lines.push(format!("  Answer: {}{more}", one_line(head(&first.answer, ANSWER_BYTES))));
    }
    lines.extend(first.conversation.iter().map(|id| format!("  Conversation: {id}")));
    Some(lines.join("\n"))
}

fn sum(report: &Report) -> String {
    let (passed, all) = (report.count(CaseVerdict::Passed), report.results.len());
    let mut line = format!("{}: {passed} of {all} passed", report.label);
    if let not_run @ 1.. = report.count(CaseVerdict::NotRun) {
        line += &format!(", {not_run} could not run");
    }
    line += &format!(", in {:.1} s", report.seconds());
    line.extend(report.cost().map(|cost| format!(", for {}", dollars(cost))));
    let judging: f64 = report.results.iter().filter_map(|result| result.judge_cost).sum();
    if judging > 0.0 {
        line += &format!(", and {} for the judge", dollars(judging));
    }
    line + "."
}

fn dollars(amount: f64) -> String {
    format!("${amount:.4}")
}
