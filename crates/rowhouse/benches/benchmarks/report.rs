//! How the benchmarks sum up their samples, and judge them.

use serde::{Deserialize, Serialize};

/// A figure beside what it should be.
#[derive(Serialize, Deserialize)]
pub(crate) struct Target {
    name: String,
    figure: f64,
    wanted: String,
    pub(crate) is_met: bool,
}

pub(crate) fn target(name: &str, figure: f64, meets: fn(f64) -> bool, wanted: &str) -> Target {
    Target { name: name.to_owned(), figure, wanted: wanted.to_owned(), is_met: meets(figure) }
}

/// For a benchmark that runs on each database.
pub(crate) fn on(database: &str, targets: Vec<Target>) -> Vec<Target> {
    targets.into_iter().map(|it| Target { name: format!("{database}: {}", it.name), ..it }).collect()
}

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { name, figure, wanted, is_met } = self;
        write!(out, "{name:<64}{figure:>9.2}   {:<8}{wanted}", if *is_met { "met" } else { "MISSED" })
    }
}

pub(crate) fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() * percent / 100]
}
