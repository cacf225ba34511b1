//! A snapshot as OpenMetrics text.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;
use rowhouse_contract::metrics::Kind;
use rowhouse_contract::proto::Series;

use crate::gathering::Snapshot;

pub(crate) const MEDIA_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) fn text(snapshot: Arc<Snapshot>) -> Result<String, fmt::Error> {
    let (mut registry, mut written) = (Registry::default(), String::new());
    registry.register_collector(Box::new(snapshot));
    text::encode(&mut written, &registry).map(|()| written)
}

impl Collector for Snapshot {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (metric, family) in self.families() {
            let (name, kind) = match metric.kind {
                // The encoder puts it back on each series.
                Kind::Counter => (metric.name.trim_end_matches("_total"), MetricType::Counter),
                Kind::Gauge => (metric.name, MetricType::Gauge),
                Kind::Histogram(_) => (metric.name, MetricType::Histogram),
            };
            let mut encoder = encoder.encode_descriptor(name, metric.help, None, kind)?;
            for (labels, series) in family {
                if labels.is_empty() {
                    encode_series(&mut encoder, metric.kind, series)?;
                } else {
                    encode_series(&mut encoder.encode_family(labels)?, metric.kind, series)?;
                }
            }
        }
        Ok(())
    }
}

fn encode_series(encoder: &mut MetricEncoder<'_>, kind: Kind, series: &Series) -> fmt::Result {
    match kind {
        Kind::Counter => encoder.encode_counter::<NoLabelSet, f64, f64>(&series.value, None),
        Kind::Gauge => encoder.encode_gauge(&series.value),
        Kind::Histogram(bounds) => {
            let bounds = bounds.iter().copied().chain([f64::INFINITY]);
            let buckets: Vec<(f64, u64)> = bounds.zip(series.buckets.iter().copied()).collect();
            encoder.encode_histogram::<NoLabelSet>(series.value, series.buckets.iter().sum(), &buckets, None)
        }
    }
}

#[cfg(test)]
mod tests {
    use rowhouse_contract::metrics::{COST, TURN_SECONDS, TURNS, UP};

    use super::*;

    #[test]
    fn what_is_unknown_unsound_or_repeated_is_left_out_and_a_label_cannot_break_a_line() {
        let sent = [
            COST.reading("a\"} 1\\", 0.5),
            COST.reading("a\"} 1\\", 0.75),
            Series { label: "x\nrowhouse_up 1".into(), ..TURNS.reading("", 2.0) },
            Series { metric: "a secret".into(), ..UP.reading("", 1.0) },
            Series { buckets: vec![1], ..TURN_SECONDS.reading("", 1.0) },
            UP.reading("", f64::NAN),
        ];
        let mut snapshot = Snapshot::new();
        snapshot.add(&vec![("process", "edge".into())], sent);
        let written = text(snapshot.into()).unwrap();
        assert_eq!(
            written.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
            [
                r#"rowhouse_turns_total{process="edge",outcome="x rowhouse_up 1"} 2.0"#,
                r#"rowhouse_model_cost_dollars_total{process="edge",model="a\"} 1\\"} 0.5"#,
            ]
        );
    }
}
