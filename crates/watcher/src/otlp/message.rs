//! A snapshot as an OTLP message. Names are those that Prometheus scrapes, and there is no unit for a receiver to
//! append, so one dashboard serves both ways.

use std::collections::BTreeMap;
use std::time::SystemTime;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceRequest;
use opentelemetry_proto::tonic::common::v1::{AnyValue, InstrumentationScope, KeyValue, any_value};
use opentelemetry_proto::tonic::metrics::v1::metric::Data;
use opentelemetry_proto::tonic::metrics::v1::number_data_point::Value;
use opentelemetry_proto::tonic::metrics::v1::{
    AggregationTemporality, Gauge, Histogram, HistogramDataPoint, Metric, NumberDataPoint, ResourceMetrics,
    ScopeMetrics, Sum,
};
use opentelemetry_proto::tonic::resource::v1::Resource;
use rowhouse_contract::metrics::Kind;
use rowhouse_contract::proto::Series;

use crate::gathering::{Labels, Snapshot};

const CUMULATIVE: i32 = AggregationTemporality::Cumulative as i32;

pub(super) fn of(snapshot: &Snapshot) -> ExportMetricsServiceRequest {
    let now = snapshot.at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64;
    let metrics = snapshot.families().map(|(metric, family)| Metric {
        name: metric.name.to_owned(),
        description: metric.help.to_owned(),
        data: Some(data(metric.kind, family, now)),
        ..Metric::default()
    });
    let scope = InstrumentationScope {
        name: "rowhouse".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        ..InstrumentationScope::default()
    };
    let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let attributes = vec![attribute("service.name", "rowhouse"), attribute("service.instance.id", &machine)];
    let all = ResourceMetrics {
        resource: Some(Resource { attributes, ..Resource::default() }),
        scope_metrics: vec![ScopeMetrics {
            scope: Some(scope),
            metrics: metrics.collect(),
            ..ScopeMetrics::default()
        }],
        ..ResourceMetrics::default()
    };
    ExportMetricsServiceRequest { resource_metrics: vec![all] }
}

fn data(kind: Kind, family: &BTreeMap<Labels, Series>, now: u64) -> Data {
    let since = |series: &Series| series.since.saturating_mul(1_000_000_000).min(now);
    let numbers = family.iter().map(|(labels, series)| NumberDataPoint {
        attributes: attributes(labels),
        start_time_unix_nano: since(series),
        time_unix_nano: now,
        value: Some(Value::AsDouble(series.value)),
        ..NumberDataPoint::default()
    });
    match kind {
        Kind::Gauge => Data::Gauge(Gauge { data_points: numbers.collect() }),
        Kind::Counter => Data::Sum(Sum {
            data_points: numbers.collect(),
            aggregation_temporality: CUMULATIVE,
            is_monotonic: true,
        }),
        Kind::Histogram(bounds) => {
            let points = family.iter().map(|(labels, series)| HistogramDataPoint {
                attributes: attributes(labels),
                start_time_unix_nano: since(series),
                time_unix_nano: now,
                count: series.buckets.iter().sum(),
                sum: Some(series.value),
                bucket_counts: series.buckets.clone(),
                explicit_bounds: bounds.to_vec(),
                ..HistogramDataPoint::default()
            });
            Data::Histogram(Histogram { data_points: points.collect(), aggregation_temporality: CUMULATIVE })
        }
    }
}

fn attributes(labels: &Labels) -> Vec<KeyValue> {
    labels.iter().map(|(key, value)| attribute(key, value)).collect()
}

fn attribute(key: &str, value: &str) -> KeyValue {
    let value = AnyValue { value: Some(any_value::Value::StringValue(value.to_owned())) };
    KeyValue { key: key.to_owned(), value: Some(value), ..KeyValue::default() }
}
