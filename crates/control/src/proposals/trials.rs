//! Having the Evaluator run stored cases on a cheaper model, and what follows from how they came out.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::{ModelRow, SuiteRow};
use rowhouse_workshop::{CaseResult, CaseVerdict, Report, Suite};

use tokio::time::{Instant, timeout};

use super::ProposalLink;
use super::finding::Finding;
use crate::access::OwnBox;
use crate::evaluations::{Subject, Variant, record_evaluation};
use crate::models::reference;
use crate::{Control, Result};

/// How often each case must pass in a row.
const REPEAT: u32 = 3;

/// What a model must save on the cases. A low price for each token is no saving if it takes more of them.
const LEAST_SAVING_PERCENT: f64 = 20.0;

/// Of one review.
const TRIALS: usize = 6;
const DOLLARS: f64 = 1.0;
/// Other members' weekly reviews wait meanwhile.
const MINUTES: u64 = 30;

/// The failures that a rejection quotes.
const FAILURES: usize = 3;

/// What a review has used up.
#[derive(Default)]
pub(super) struct Allowance {
    trials: usize,
    dollars: f64,
    time: Duration,
}

pub(super) struct Trial<'a> {
    pub(super) own: &'a OwnBox,
    pub(super) subject: Subject,
    pub(super) suites: &'a [(&'a SuiteRow, Suite)],
    pub(super) current: &'a ModelRow,
    pub(super) model: &'a ModelRow,
}

impl Control {
    /// Gives `offer` with its evidence, or a rejection. The inner error says why there is no verdict.
    pub(super) async fn run_trial(
        self: &Arc<Self>,
        trial: Trial<'_>,
        user: &str,
        offer: Finding,
        allowance: &mut Allowance,
    ) -> Result<Result<Finding, String>> {
        let bounds = format!("A review has {TRIALS} trials, ${DOLLARS} and {MINUTES} minutes for models.");
        let (start, time) = (Instant::now(), Duration::from_mins(MINUTES).saturating_sub(allowance.time));
        if allowance.trials >= TRIALS || allowance.dollars >= DOLLARS || time.is_zero() {
            return Ok(Err(bounds));
        }
        allowance.trials += 1;
        let (had_it_all, name) = (allowance.trials == 1, reference(trial.model));
        let outcome = timeout(time, self.compare_models(trial, user, offer, allowance)).await;
        allowance.time += start.elapsed();
        match outcome {
            Ok(verdict) if allowance.dollars < DOLLARS || !matches!(verdict, Ok(Err(_))) => verdict,
            // No later review would get further, and each would pay for it again.
            _ if had_it_all => Ok(Ok(Finding {
                title: format!("It takes too much to try {name} for {user}"),
                evidence: vec![
                    format!("{bounds} These cases need more."),
                    "Compare the models yourself, with `rowhouse eval` and two of `--model`.".into(),
                ],
                ..Finding::default()
            })),
            _ => Ok(Err(bounds)),
        }
    }

    async fn compare_models(
        self: &Arc<Self>,
        trial: Trial<'_>,
        user: &str,
        offer: Finding,
        allowance: &mut Allowance,
    ) -> Result<Result<Finding, String>> {
        let (mut old, mut new, mut links) = (Report::default(), Report::default(), Vec::new());
        for (row, suite) in trial.suites {
            let mut reports = vec![self.run_cases(&trial, suite, trial.model, allowance).await?];
            let has_passed = reports[0].passed();
            new.results.extend(reports[0].results.clone());
            // Only what could be proposed is worth the dearer run.
            if has_passed {
                reports.insert(0, self.run_cases(&trial, suite, trial.current, allowance).await?);
                old.results.extend(reports[0].results.clone());
            }
            let mut writer = self.store.write().await?;
            let id = record_evaluation(&mut writer, trial.own, row, &reports).await?;
            writer.commit().await?;
            links.push(ProposalLink {
                label: format!("Results of {}", row.name),
                page: format!("/workshop/evaluations/{id}"),
            });
            if !has_passed {
                break;
            }
        }
        Ok(trial.judge(&old, &new).map(|(is_better, evidence)| {
            let name = reference(trial.model);
            if is_better {
                links.extend(offer.links);
                Finding { title: format!("Use {name} for {user}"), evidence, links, ..offer }
            } else {
                Finding {
                    title: format!("Do not use {name} for {user}"),
                    evidence,
                    links,
                    ..Finding::default()
                }
            }
        }))
    }

    async fn run_cases(
        self: &Arc<Self>,
        trial: &Trial<'_>,
        suite: &Suite,
        model: &ModelRow,
        allowance: &mut Allowance,
    ) -> Result<Report> {
        let is_new = model.id != trial.current.id;
        let variant = Variant {
            model: is_new.then(|| model.id.to_string()),
            repeat: if is_new { REPEAT } else { 1 },
            max_cost: Some((DOLLARS - allowance.dollars).max(0.0)),
            ..Variant::default()
        };
        let report = self.evaluate(trial.own, suite, &trial.subject, &variant).await?;
        allowance.dollars += report.spent();
        Ok(Report { label: reference(model), ..report })
    }
}

impl Trial<'_> {
    /// Whether the model is to be proposed, and the evidence either way.
    fn judge(&self, old: &Report, new: &Report) -> Result<(bool, Vec<String>), String> {
        let (current, model) = (self.current, self.model);
        let failed_runs =
            |runs: &[&CaseResult]| runs.iter().filter(|run| run.verdict == CaseVerdict::Failed).count();
        let failure = |(case, runs): (&str, Vec<&CaseResult>)| {
            let why = runs.iter().find(|run| run.verdict == CaseVerdict::Failed)?.failures().join(" ");
            let (failed, all) = (failed_runs(&runs), runs.len());
            Some(format!("{} failed the case “{case}” in {failed} of {all} runs. {why}", reference(model)))
        };
        let failures: Vec<_> = new.by_case().into_iter().filter_map(failure).take(FAILURES).collect();
        if !failures.is_empty() {
            return Ok((false, failures));
        }
        if let Some(fault) = new.results.iter().chain(&old.results).find_map(|run| run.fault.clone()) {
            return Err(fault);
        }
        let costs = old.cost().zip(new.cost()).filter(|(old, _)| new.passed() && *old > 0.0);
        let (before, after) = costs.ok_or_else(|| "What its cases cost is not known.".to_owned())?;
        let after = after / f64::from(REPEAT);
        let saving = 100.0 * (1.0 - after / before);

        let (cases, passed) = (old.results.len(), old.count(CaseVerdict::Passed));
        let mut evidence = vec![
            format!(
                "{} passed every case {REPEAT} times out of {REPEAT}. In one run, {} passed {passed} of {cases}.",
                reference(model),
                reference(current)
            ),
            format!(
                "One run of the cases cost ${after:.6} in place of ${before:.6}, which saves {saving:.0}%."
            ),
        ];
        if saving < LEAST_SAVING_PERCENT {
            evidence.push(format!("A change of model is proposed from a saving of {LEAST_SAVING_PERCENT}%."));
            return Ok((false, evidence));
        }
        if new.results.iter().any(CaseResult::is_model_judged) {
            evidence.push("Some of those passes are a model's judgement of a rubric.".into());
        }
        if model.provider_id != current.provider_id {
            evidence.push(format!(
                "Prompts would go to the provider {}, not to {}.",
                model.provider, current.provider
            ));
        }
        if model.context_tokens.zip(current.context_tokens).is_some_and(|(new, old)| new < old) {
            evidence.push("Its context window is smaller, which short cases do not show.".into());
        }
        Ok((true, evidence))
    }
}
