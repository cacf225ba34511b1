//! Reports as the JUnit XML that CI servers read.

use quick_xml::escape::escape;
use rowhouse_contract::proto::Fault;

use super::{Case, CaseResult, CaseVerdict, CheckResult, Observed, Report};

/// One `testsuite` for each report, and one `testcase` for each run. `missing` runs have no result. They make an
/// error, or what was cut off early would look like a pass.
pub fn junit(suite: &str, reports: &[Report], missing: usize) -> String {
    let mut reports = reports.to_vec();
    if let Some(last) = reports.last_mut().filter(|_| missing > 0) {
        let case = Case { name: "the remaining runs".into(), ..Case::default() };
        let fault =
            Fault::new(format!("Runs without a result: {missing}."), "Let the evaluation run to its end.");
        last.results.push(CaseResult::new(&case, 1, Observed::default(), Vec::new()).not_run(&fault));
    }
    let all: Vec<&CaseResult> = reports.iter().flat_map(|report| &report.results).collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"{}\" {}>\n", text(suite), totals(&all));
    for report in &reports {
        let name =
            text(&if reports.len() > 1 { format!("{suite} ({})", report.label) } else { suite.to_owned() });
        let results: Vec<&CaseResult> = report.results.iter().collect();
        let is_repeated = results.iter().any(|result| result.run > 1);
        xml += &format!("  <testsuite name=\"{name}\" {}>\n", totals(&results));
        xml.extend(results.into_iter().map(|result| test_case(&name, result, is_repeated)));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn totals(results: &[&CaseResult]) -> String {
    let count = |verdict| results.iter().filter(|result| result.verdict == verdict).count();
    let (failures, errors) = (count(CaseVerdict::Failed), count(CaseVerdict::NotRun));
    let seconds = results.iter().fold(0.0, |sum, result| sum + result.seconds);
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" time=\"{seconds:.3}\"", results.len())
}

fn test_case(class: &str, result: &CaseResult, is_repeated: bool) -> String {
    let name =
        if is_repeated { format!("{} (run {})", result.name, result.run) } else { result.name.clone() };
    let mut xml = format!(
        "    <testcase name=\"{}\" classname=\"{class}\" time=\"{:.3}\">\n",
        text(&name),
        result.seconds
    );
    let failures = result.failures();
    if let Some(first) = failures.first() {
        let tag = if result.verdict == CaseVerdict::NotRun { "error" } else { "failure" };
        xml += &format!("      <{tag} message=\"{}\">{}</{tag}>\n", text(first), text(&failures.join("\n")));
    }
    let opinions = result.checks.iter().filter(|check| check.judged_by.is_some()).map(CheckResult::line);
    let output: Vec<String> = opinions.chain([result.answer.clone()]).collect();
    xml + &format!("      <system-out>{}</system-out>\n    </testcase>\n", text(&output.join("\n")))
}

/// XML has no way at all to write most control characters.
fn text(raw: &str) -> String {
    let is_barred =
        |c: char| c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    escape(raw.replace(is_barred, "\u{fffd}")).into_owned()
}
