//! Putting the services' answers together. Only what the catalog describes gets through.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures::future::join_all;
use rowhouse_contract::metrics::{self, Kind, Metric};
use rowhouse_contract::proto::Series;
use tokio::sync::Mutex;

use crate::host;
use crate::sources::{Answer, Source};

/// How long one round of questions answers every scrape, so that a flood of them does not reach the services.
const FRESH_TIME: Duration = Duration::from_secs(1);

pub(crate) type Labels = Vec<(&'static str, String)>;

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) at: SystemTime,
    /// In the catalog's order.
    families: Vec<BTreeMap<Labels, Series>>,
}

pub(crate) struct Gatherer {
    sources: Vec<Source>,
    last: Mutex<Last>,
}

#[derive(Default)]
struct Last {
    snapshot: Option<(Instant, Arc<Snapshot>)>,
    /// Those that did not answer, so that each is logged once.
    silent: HashSet<(&'static str, Option<String>)>,
}

impl Gatherer {
    pub(crate) fn new(sources: Vec<Source>) -> Self {
        Self { sources, last: Mutex::default() }
    }

    pub(crate) async fn snapshot(&self) -> Arc<Snapshot> {
        let mut last = self.last.lock().await;
        if let Some((_, snapshot)) = last.snapshot.as_ref().filter(|(at, _)| at.elapsed() < FRESH_TIME) {
            return snapshot.clone();
        }
        let answers = join_all(self.sources.iter().map(Source::ask)).await;
        let (mut snapshot, mut silent) = (Snapshot::new(), HashSet::new());
        for Answer { process, replica, series } in answers.into_iter().flatten() {
            let mut origin = vec![("process", process.to_owned())];
            origin.extend(replica.clone().map(|address| ("replica", address)));
            snapshot.add(&origin, [metrics::UP.reading("", u8::from(series.is_ok()).into())]);
            match series {
                Ok(series) => snapshot.add(&origin, series),
                Err(error) => {
                    if !last.silent.contains(&(process, replica.clone())) {
                        tracing::warn!(replica, "the {process} does not answer the watcher: {error}");
                    }
                    silent.insert((process, replica));
                }
            }
        }
        let own = metrics::of_this_process().into_iter().chain(metrics::counted());
        snapshot.add(&vec![("process", "watcher".to_owned())], own);
        snapshot.add(&Labels::new(), host::readings());

        let snapshot = Arc::new(snapshot);
        *last = Last { snapshot: Some((Instant::now(), snapshot.clone())), silent };
        snapshot
    }
}

impl Snapshot {
    pub(crate) fn new() -> Self {
        Self { at: SystemTime::now(), families: vec![BTreeMap::new(); metrics::ALL.len()] }
    }

    /// A service of another version may send what is unknown here. One bad or repeated series would have
    /// Prometheus refuse them all.
    pub(crate) fn add(&mut self, origin: &Labels, all: impl IntoIterator<Item = Series>) {
        for series in all {
            let Some(index) = metrics::ALL.iter().position(|metric| metric.name == series.metric) else {
                continue;
            };
            let metric = &metrics::ALL[index];
            if is_sound(metric, &series) {
                let own = metric.label.map(|name| (name, metrics::tidy(&series.label)));
                self.families[index].entry(origin.iter().cloned().chain(own).collect()).or_insert(series);
            }
        }
    }

    /// Those that have a series.
    pub(crate) fn families(&self) -> impl Iterator<Item = (&'static Metric, &BTreeMap<Labels, Series>)> {
        metrics::ALL.iter().zip(&self.families).filter(|(_, family)| !family.is_empty())
    }
}

fn is_sound(metric: &Metric, series: &Series) -> bool {
    let buckets = match metric.kind {
        Kind::Histogram(bounds) => bounds.len() + 1,
        Kind::Counter | Kind::Gauge => 0,
    };
    let total = series.buckets.iter().try_fold(0_u64, |sum, count| sum.checked_add(*count));
    series.buckets.len() == buckets && total.is_some() && (0.0..=f64::MAX).contains(&series.value)
}
