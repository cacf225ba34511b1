//! Whether two reports differ by more than chance.
//!
//! Runs of one case are alike and runs of different cases are not, so this is Fisher's exact test with one table
//! for each case. It needs no least number of runs: with few, it just cannot give a small figure.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CaseResult, CaseVerdict, Report};

/// A difference that chance gives more often than this is not called one.
const LEVEL: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SuiteComparison)]
pub struct Comparison {
    /// How often two equally good subjects would differ in passes by this much or more, from 0 to 1.
    pub chance: f64,
    /// The label of the report that passes more often. Null if chance could well explain the difference.
    #[schema(required)]
    pub better: Option<String>,
    /// The same for people.
    pub summary: String,
}

impl Comparison {
    /// Runs that have no verdict are left out.
    pub fn of(first: &Report, second: &Report) -> Self {
        // The probability of each number of passes for `first`, were each case's passes dealt out at random.
        let (mut odds, mut passes, mut is_comparable) = (vec![1.0], 0, false);
        for (name, runs) in first.by_case() {
            let (own_passes, own_runs) = tally(runs);
            let (other_passes, other_runs) = tally(second.results.iter().filter(|it| it.name == name));
            odds =
                convolve(&odds, &hypergeometric(own_runs + other_runs, own_passes + other_passes, own_runs));
            passes += own_passes;
            is_comparable |= own_runs > 0 && other_runs > 0;
        }
        let mean: f64 = odds.iter().enumerate().map(|(count, odds)| count as f64 * odds).sum();
        let lead = passes as f64 - mean;
        let is_as_far = |count: usize| (count as f64 - mean).abs() >= lead.abs() - 1e-6;
        let chance: f64 = odds.iter().enumerate().filter(|(count, _)| is_as_far(*count)).map(|it| it.1).sum();
        let (chance, leader) = (chance.min(1.0), if lead > 0.0 { &first.label } else { &second.label });
        let often = match chance * 100.0 {
            percent if percent < 1.0 => "less than 1%".to_owned(),
            percent => format!("{percent:.0}%"),
        };
        let by_chance = format!("Chance alone gives such a difference {often} of the time");
        let summary = if !is_comparable {
            "No case has a verdict for both, so there is nothing to compare.".to_owned()
        } else if lead.abs() < 1e-6 {
            "Both passed equally often. That does not show that they are equally good at anything else."
                .to_owned()
        } else if chance <= LEVEL {
            format!("{leader} passes these cases more often. {by_chance}.")
        } else {
            format!(
                "{leader} passed more often, but these runs are too few to tell. {by_chance}: repeat them more."
            )
        };
        Self { chance, better: (chance <= LEVEL).then(|| leader.clone()), summary }
    }
}

/// The passes, and the runs that have a verdict.
fn tally<'a>(runs: impl IntoIterator<Item = &'a CaseResult>) -> (usize, usize) {
    let judged = runs.into_iter().filter(|run| run.verdict != CaseVerdict::NotRun);
    judged.fold((0, 0), |(passes, all), run| {
        (passes + usize::from(run.verdict == CaseVerdict::Passed), all + 1)
    })
}

/// The probability of each number of passes among `drawn` of `all` runs.
fn hypergeometric(all: usize, passes: usize, drawn: usize) -> Vec<f64> {
    (0..=drawn).map(|k| choose(passes, k) * choose(all - passes, drawn - k) / choose(all, drawn)).collect()
}

fn choose(n: usize, k: usize) -> f64 {
    if k > n { 0.0 } else { (0..k).map(|at| (n - at) as f64 / (at + 1) as f64).product() }
}

fn convolve(left: &[f64], right: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; left.len() + right.len() - 1];
    for (i, left) in left.iter().enumerate() {
        for (j, right) in right.iter().enumerate() {
            sums[i + j] += left * right;
        }
    }
    sums
}
