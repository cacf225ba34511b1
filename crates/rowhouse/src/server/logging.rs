//! Every process logs to standard error, as text or as JSON. A line that is logged for a turn has its `trace_id`.

use std::fmt;
use std::io::IsTerminal;

use rowhouse_contract::trace;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::field::RecordFields;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use crate::client::revealed;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Log {
    pub(super) level: LogLevel,
    pub(super) format: LogFormat,
}

#[derive(Clone, Copy, Default, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum LogFormat {
    #[default]
    Text,
    Json,
}

/// `process` is a service's name, or `up`.
pub(super) fn start(log: Log, process: &'static str) {
    let ours = match log.level {
        LogLevel::Error => Level::ERROR,
        LogLevel::Warn => Level::WARN,
        LogLevel::Info => Level::INFO,
        LogLevel::Debug => Level::DEBUG,
    };
    // Libraries stay at warnings whatever the setting: below that they log headers and bodies.
    let targets = Targets::new().with_default(ours.min(Level::WARN)).with_target("rowhouse", ours);
    // The MCP client's warnings quote what connectors send, which may be a token or a flood.
    let targets = targets.with_target("rmcp", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .log_internal_errors(false);
    let lines = match log.format {
        LogFormat::Text => lines.fmt_fields(TracedFields).boxed(),
        LogFormat::Json => lines.event_format(JsonLines { process }).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(targets).init();
}

struct TracedFields;

impl<'writer> FormatFields<'writer> for TracedFields {
    fn format_fields<R: RecordFields>(&self, mut writer: Writer<'writer>, fields: R) -> fmt::Result {
        let mut text = String::new();
        DefaultFields::new().format_fields(Writer::new(&mut text), fields)?;
        // A field may quote a box or a server, which must neither write a line of its own nor steer a terminal.
        writer.write_str(&revealed(&text).replace('\n', "\\n"))?;
        trace::current().map_or(Ok(()), |id| write!(writer, " trace_id={id}"))
    }
}

/// One flat object on each line.
struct JsonLines {
    process: &'static str,
}

impl<S, N> FormatEvent<S, N> for JsonLines
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut line = Line(Map::new());
        event.record(&mut line);
        line.put("time", format!("{:.3}", jiff::Timestamp::now()));
        line.put("level", event.metadata().level().as_str().to_lowercase());
        line.put("process", self.process);
        line.put("target", event.metadata().target());
        if let Some(id) = trace::current() {
            line.put("trace_id", id.to_string());
        }
        writeln!(writer, "{}", Value::Object(line.0))
    }
}

struct Line(Map<String, Value>);

impl Line {
    fn put(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.to_owned(), value.into());
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.put(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.put(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.put(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.put(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.put(field.name(), value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_field_starts_a_line_of_the_log_or_steers_a_terminal() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let lines = || tracing_subscriber::fmt::layer().with_ansi(false).with_writer(log.reopen().unwrap());
        let logged = |layer| {
            tracing::subscriber::with_default(tracing_subscriber::registry().with(layer), || {
                let said = "no\r\n ERROR forged\x1b[2J\u{202e}";
                tracing::warn!(error = %said, "a box said {said}");
            });
            let text = std::fs::read_to_string(log.path()).unwrap();
            log.as_file().set_len(0).unwrap();
            text
        };
        let text = logged(lines().fmt_fields(TracedFields).boxed());
        assert!(text.ends_with(" error=no\\n ERROR forged\\u{1b}[2J\\u{202e}\n"), "{text:?}");
        let json = logged(lines().event_format(JsonLines { process: "edge" }).boxed());
        for line in [text, json] {
            assert!(
                line.matches("forged").count() == 2 && !line.trim_end().contains(char::is_control),
                "{line:?}"
            );
        }
    }
}
