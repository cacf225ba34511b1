//! Pushing to an OpenTelemetry receiver, as protobuf over HTTP.
//!
//! Every count is cumulative, so a push that fails is not kept: the next one makes up for it.

mod message;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use opentelemetry_proto::tonic::collector::metrics::v1::ExportMetricsServiceResponse;
use prost::Message;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, redirect};
use rowhouse_contract::metrics;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, MissedTickBehavior, interval_at};
use url::Url;

use crate::gathering::Gatherer;

const PATH: &str = "/v1/metrics";
const PUSH_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Serialize, Deserialize)]
pub struct Otlp {
    url: String,
    headers: Vec<String>,
    every: Duration,
}

/// None quotes what it was given, which may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum OtlpError {
    #[error(
        "`otlp_endpoint` is not a receiver's address. Give an http or https URL without a login, such as \
         http://collector:4318."
    )]
    Endpoint,
    #[error("Entry {0} of `otlp_headers` is not a header. Give it as NAME=VALUE.")]
    Header(usize),
    #[error("The watcher cannot call the OTLP receiver: {0}. Install the system's CA certificates.")]
    Client(reqwest::Error),
}

impl Otlp {
    /// `endpoint` may end in the path for metrics, or leave it out. Each header is `NAME=VALUE`.
    pub fn new(endpoint: &str, headers: Vec<String>, every: Duration) -> Result<Self, OtlpError> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let mut url = Url::parse(endpoint.trim()).ok().filter(is_plain).ok_or(OtlpError::Endpoint)?;
        let path = format!("{}{PATH}", url.path().trim_end_matches('/').trim_end_matches(PATH));
        url.set_path(&path);
        let otlp = Self { url: url.into(), headers, every };
        otlp.headers()?;
        Ok(otlp)
    }

    fn headers(&self) -> Result<HeaderMap, OtlpError> {
        let parse = |text: &str| {
            let (name, value) = text.split_once('=')?;
            Some((name.trim().parse::<HeaderName>().ok()?, value.trim().parse::<HeaderValue>().ok()?))
        };
        self.headers
            .iter()
            .zip(1..)
            .map(|(text, place)| parse(text).ok_or(OtlpError::Header(place)))
            .collect()
    }

    pub(crate) fn keep_pushing(
        self,
        gatherer: Arc<Gatherer>,
    ) -> Result<impl Future<Output = Infallible>, OtlpError> {
        // A redirect would take the headers to another host.
        let client = Client::builder().no_proxy().redirect(redirect::Policy::none()).timeout(PUSH_TIME);
        let client = if self.url.starts_with("https") { client } else { client.tls_certs_only([]) };
        let client = client.default_headers(self.headers()?).build().map_err(OtlpError::Client)?;
        metrics::OTLP_PUSHES.declare(&["accepted", "failed"]);
        Ok(async move {
            // The first waits too, as the services start when the watcher does.
            let (mut ticks, mut was_failing) = (interval_at(Instant::now() + self.every, self.every), false);
            ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                ticks.tick().await;
                let body = message::of(&*gatherer.snapshot().await).encode_to_vec();
                let pushed = push(&client, &self.url, body).await;
                metrics::OTLP_PUSHES.count(if pushed.is_ok() { "accepted" } else { "failed" });
                match &pushed {
                    Err(cause) if !was_failing => tracing::warn!(
                        "the OTLP receiver did not take the metrics: {cause}. Check `otlp_endpoint`, which must \
                         be its HTTP port, and `otlp_headers`"
                    ),
                    Ok(()) if was_failing => tracing::info!("the OTLP receiver takes the metrics again"),
                    _ => {}
                }
                was_failing = pushed.is_err();
            }
        })
    }
}

/// Fails with the cause.
async fn push(client: &Client, url: &str, body: Vec<u8>) -> Result<(), String> {
    let request = client.post(url).header(CONTENT_TYPE, "application/x-protobuf").body(body);
    let mut response = request.send().await.map_err(|error| deepest_cause(&error.without_url()))?;
    if !response.status().is_success() {
        return Err(format!("it answered {}", response.status()));
    }
    let start = response.chunk().await.ok().flatten().unwrap_or_default();
    let partial = ExportMetricsServiceResponse::decode(start).ok().and_then(|reply| reply.partial_success);
    match partial.map_or(0, |partial| partial.rejected_data_points) {
        0 => Ok(()),
        rejected => Err(format!("it rejected {rejected} points")),
    }
}

fn deepest_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), deepest_cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_is_taken_with_or_without_the_path_for_metrics() {
        let url = |endpoint| Otlp::new(endpoint, Vec::new(), PUSH_TIME).ok().map(|otlp| otlp.url);
        for given in ["http://c:4318/otlp", "http://c:4318/otlp/", " http://c:4318/otlp/v1/metrics"] {
            assert_eq!(url(given).unwrap(), "http://c:4318/otlp/v1/metrics");
        }
        for bad in ["c:4318", "grpc://c:4317", "https://me:key@c", ""] {
            assert_eq!(url(bad), None, "{bad}");
        }
    }
}
