//! What came of a suite.

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Case, Observed};
use crate::StandInCall;

/// What a result keeps. The checks saw all of it.
const ANSWER_BYTES: usize = 4 << 10;
const CALLS: usize = 16;
const CALL_BYTES: usize = 500;
const TOOL_BYTES: usize = 100;

/// The runs of a suite's cases with one model, generation or version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SuiteReport)]
pub struct Report {
    /// What tells it from a report that it is compared with.
    pub label: String,
    pub results: Vec<CaseResult>,
}

/// One run of one case.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CaseResult {
    pub name: String,
    /// From 1.
    pub run: u32,
    pub verdict: CaseVerdict,
    /// Why it is `not_run`: a cause and a remedy.
    #[schema(required)]
    pub fault: Option<String>,
    pub checks: Vec<CheckResult>,
    /// Its first 4 KiB.
    pub answer: String,
    /// The first 16 that were called, each once.
    pub tools: Vec<String>,
    /// The first 16 calls to stand-ins, each cut to 500 bytes.
    pub sent: Vec<StandInCall>,
    pub steps: u32,
    pub tokens: u64,
    /// In US dollars, without the judge's. Null if a model has no price.
    #[schema(required)]
    pub cost: Option<f64>,
    /// What judging its rubric cost.
    #[schema(required)]
    pub judge_cost: Option<f64>,
    /// Without the start of its box, and without its checks.
    pub seconds: f64,
    #[schema(required)]
    pub conversation: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum CaseVerdict {
    Passed,
    Failed,
    /// Something other than its subject kept it from a verdict, such as a provider that is down.
    NotRun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = CaseCheck)]
pub struct CheckResult {
    /// Such as `contains “5”`.
    pub expected: String,
    pub passed: bool,
    /// Why it failed, or the judge's reason.
    pub found: String,
    /// The model whose opinion this is. Null for a check that a program made.
    #[schema(required)]
    pub judged_by: Option<String>,
}

impl Report {
    pub fn passed(&self) -> bool {
        !self.results.is_empty() && self.count(CaseVerdict::Passed) == self.results.len()
    }

    pub fn count(&self, verdict: CaseVerdict) -> usize {
        self.results.iter().filter(|result| result.verdict == verdict).count()
    }

    /// Of the subject, in US dollars. `None` if a model has no price.
    pub fn cost(&self) -> Option<f64> {
        self.results.iter().try_fold(0.0, |sum, result| Some(sum + result.cost?))
    }

    /// All that is known to have been paid, for the judge too.
    pub fn spent(&self) -> f64 {
        self.results.iter().flat_map(|result| [result.cost, result.judge_cost]).flatten().sum()
    }

    pub fn seconds(&self) -> f64 {
        self.results.iter().fold(0.0, |sum, result| sum + result.seconds)
    }

    /// Each case's name with its runs, in the order of the suite.
    pub fn by_case(&self) -> Vec<(&str, Vec<&CaseResult>)> {
        let mut cases: Vec<(&str, Vec<&CaseResult>)> = Vec::new();
        for result in &self.results {
            match cases.iter_mut().find(|(name, _)| *name == result.name) {
                Some((_, runs)) => runs.push(result),
                None => cases.push((&result.name, vec![result])),
            }
        }
        cases
    }
}

impl CaseResult {
    pub fn new(case: &Case, run: u32, seen: Observed, checks: Vec<CheckResult>) -> Self {
        let mut tools: Vec<String> = Vec::new();
        for tool in seen.tools.iter().map(|tool| head(tool, TOOL_BYTES)) {
            if tools.len() < CALLS && tools.iter().all(|known| known != tool) {
                tools.push(tool.to_owned());
            }
        }
        let cut = |call: StandInCall| StandInCall {
            to: head(&call.to, CALL_BYTES).to_owned(),
            sent: head(&call.sent, CALL_BYTES).to_owned(),
            ..call
        };
        let passed = !checks.is_empty() && checks.iter().all(|check| check.passed);
        Self {
            name: case.name.clone(),
            run,
            verdict: if passed { CaseVerdict::Passed } else { CaseVerdict::Failed },
            fault: None,
            checks,
            answer: head(&seen.answer, ANSWER_BYTES).to_owned(),
            tools,
            sent: seen.sent.into_iter().take(CALLS).map(cut).collect(),
            steps: seen.steps,
            tokens: seen.tokens,
            cost: seen.cost,
            judge_cost: None,
            seconds: seen.seconds,
            conversation: seen.conversation,
        }
    }

    /// Takes its verdict away.
    pub fn not_run(self, fault: &Fault) -> Self {
        let fault = super::visible(head(&fault.to_string(), ANSWER_BYTES));
        Self { verdict: CaseVerdict::NotRun, fault: Some(fault), ..self }
    }

    pub fn is_model_judged(&self) -> bool {
        self.checks.iter().any(|check| check.judged_by.is_some())
    }

    /// A line for each reason why it did not pass.
    pub fn failures(&self) -> Vec<String> {
        let failed = self.checks.iter().filter(|check| !check.passed).map(CheckResult::line);
        self.fault.iter().cloned().chain(failed).collect()
    }
}

impl CheckResult {
    pub(super) fn new(expected: String, failure: Option<String>) -> Self {
        let passed = failure.is_none();
        Self { expected, passed, found: failure.unwrap_or_default().trim_end().to_owned(), judged_by: None }
    }

    pub fn line(&self) -> String {
        let judge = self.judged_by.as_ref().map(|model| format!(" (judged by the model {model})"));
        format!("Expected: {}{}. {}", self.expected, judge.unwrap_or_default(), self.found)
            .trim_end()
            .to_owned()
    }
}
