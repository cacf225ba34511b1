//! What Rowhouse measures. A service counts in its own memory, and the watcher reads that through [`serve`].
//!
//! A series is a number and at most one short label, so there is no room in it for content.

mod catalog;
mod process;
mod service;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use self::catalog::*;
pub use self::process::{of_this_process, started_at};
pub use self::service::{Watched, serve};
use crate::proto::Series;
use crate::text::head;

/// The values that one label takes in one process. Further ones are counted together, as [`OTHER`].
const LABEL_VALUES: usize = 200;
const LABEL_BYTES: usize = 100;
pub const OTHER: &str = "other";

#[derive(Debug)]
pub struct Metric {
    /// As Prometheus has it.
    pub name: &'static str,
    pub kind: Kind,
    pub label: Option<&'static str>,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Counter,
    Gauge,
    /// With the upper bounds of its buckets, in seconds.
    Histogram(&'static [f64]),
}

/// By metric, and then by the label's value.
struct Tallies(BTreeMap<&'static str, BTreeMap<String, Series>>);

static TALLIES: Mutex<Tallies> = Mutex::new(Tallies(BTreeMap::new()));

impl Metric {
    /// `label` is empty for a metric that has none. It must never be a box's or a member's own words.
    pub fn add(&self, label: &str, amount: f64) {
        tallies().series(self, label).value += amount;
    }

    pub fn count(&self, label: &str) {
        self.add(label, 1.0);
    }

    /// Has the series start at zero, as a rate cannot see the step from nothing to one.
    pub fn declare(&self, labels: &[&str]) {
        labels.iter().for_each(|label| self.add(label, 0.0));
    }

    pub fn observe(&self, time: Duration) {
        tallies().observe(self, time.as_secs_f64());
    }

    /// A value that is read when it is asked for, and not kept.
    pub fn reading(&self, label: &str, value: f64) -> Series {
        let buckets = match self.kind {
            Kind::Histogram(bounds) => vec![0; bounds.len() + 1],
            Kind::Counter | Kind::Gauge => Vec::new(),
        };
        Series { metric: self.name.to_owned(), label: tidy(label), value, buckets, since: started_at() }
    }
}

impl Tallies {
    fn series(&mut self, metric: &Metric, label: &str) -> &mut Series {
        let (known, mut label) = (self.0.entry(metric.name).or_default(), tidy(label));
        if known.len() >= LABEL_VALUES && !known.contains_key(&label) {
            label = OTHER.to_owned();
        }
        known.entry(label).or_insert_with_key(|label| metric.reading(label, 0.0))
    }

    fn observe(&mut self, metric: &Metric, seconds: f64) {
        let Kind::Histogram(bounds) = metric.kind else { return };
        let series = self.series(metric, "");
        series.value += seconds;
        series.buckets[bounds.partition_point(|&bound| bound < seconds)] += 1;
    }
}

/// All that this process has counted.
pub fn counted() -> Vec<Series> {
    tallies().0.values().flat_map(BTreeMap::values).cloned().collect()
}

/// A label's value as it may leave: short, and on one line.
pub fn tidy(label: &str) -> String {
    head(label, LABEL_BYTES).replace(char::is_control, " ")
}

fn tallies() -> MutexGuard<'static, Tallies> {
    TALLIES.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_labels_is_counted_in_a_bounded_number_of_series() {
        let mut tallies = Tallies(BTreeMap::new());
        for number in (0..1000).chain([0]) {
            tallies.series(&MODEL_CALLS, &format!("{number}\n{}", "é".repeat(500))).value += 1.0;
        }
        let all = &tallies.0[MODEL_CALLS.name];
        assert_eq!((all.len(), all[OTHER].value), (LABEL_VALUES + 1, 800.0));
        assert_eq!(all.values().map(|series| series.value).sum::<f64>(), 1001.0);
        assert!(all.values().all(|series| series.label.len() <= LABEL_BYTES && !series.label.contains('\n')));
    }

    #[test]
    fn a_bucket_includes_its_upper_bound() {
        let metric = Metric { kind: Kind::Histogram(&[1.0, 2.0]), ..TURN_SECONDS };
        let mut tallies = Tallies(BTreeMap::new());
        [0.0, 1.0, 1.5, 9.0].into_iter().for_each(|seconds| tallies.observe(&metric, seconds));
        let series = tallies.series(&metric, "");
        assert_eq!((series.value, &series.buckets[..]), (11.5, &[2, 1, 1][..]));
    }
}
