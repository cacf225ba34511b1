//! The audit log as a file, read a batch at a time.

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_store::AUDIT_BATCH;
use serde::Deserialize;
use utoipa::ToSchema;

use super::{AuditEvent, AuditSearch};
use crate::access::Owner;
use crate::{Control, Error, Result};

const CSV_HEADER: &[u8] = b"id,at,actor,action,subject,detail\r\n";

#[derive(Clone, Copy, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[default]
    Csv,
    Jsonl,
}

impl Control {
    /// Newest first. A stream that is cut short ends with an error, so that its file cannot pass for a whole one.
    pub fn export_audit(
        &self,
        owner: &Owner,
        search: &AuditSearch,
        format: ExportFormat,
    ) -> Result<BoxStream<'static, Result<Bytes>>> {
        let (store, org, filter) = (self.store.clone(), owner.member().org_id.clone(), search.filter()?);
        let pieces = async_stream::try_stream! {
            if format == ExportFormat::Csv {
                yield Some(Bytes::from_static(CSV_HEADER));
            }
            let mut before = i64::MAX;
            loop {
                let records = store.read().search_audit(&org, &filter, before, AUDIT_BATCH).await?;
                let Some(oldest) = records.last() else { break };
                before = oldest.seq;
                let events: Vec<AuditEvent> = records.into_iter().map(AuditEvent::from).collect();
                let text = if format == ExportFormat::Csv { csv(&events) } else { json_lines(&events) };
                yield Some(Bytes::from(text.map_err(|error| Error::Internal(error.to_string()))?));
            }
            yield None;
        };
        Ok(owner.whole_unless_revoked(pieces.boxed()))
    }
}

fn json_lines(events: &[AuditEvent]) -> std::io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for event in events {
        serde_json::to_writer(&mut text, event)?;
        text.push(b'\n');
    }
    Ok(text)
}

fn csv(events: &[AuditEvent]) -> std::io::Result<Vec<u8>> {
    let mut format = csv::WriterBuilder::new();
    let mut text = format.has_headers(false).terminator(csv::Terminator::CRLF).from_writer(Vec::new());
    for AuditEvent { id, at, actor, action, subject, detail } in events {
        text.serialize((inert(id), at, inert(actor), inert(action), inert(subject), inert(detail)))?;
    }
    text.into_inner().map_err(csv::IntoInnerError::into_error)
}

/// Puts an apostrophe before whatever a spreadsheet could take for a formula. Where numbers have a decimal
/// comma, spreadsheets split at semicolons and heed no quotes that begin elsewhere, so each starts a cell too.
pub(crate) fn inert(text: &str) -> String {
    let cell = |cell: &str| {
        let start = cell.trim_start_matches(|c: char| c.is_whitespace() || c.is_control() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{cell}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive([';', '\t', '\r', '\n']).map(cell).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::Timestamp;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_cell_is_a_formula_and_no_text_is_lost(text in "[-=+@a;,\" \t\r\n]{0,12}") {
            let (id, actor, action) = ("1".into(), "ada".into(), "test".into());
            let event =
                AuditEvent { id, at: Timestamp(0), actor, action, subject: text.clone(), detail: text.clone() };
            let file = csv(&[event]).unwrap();
            for delimiter in *b",;\t" {
                let mut format = csv::ReaderBuilder::new();
                let reader = format.has_headers(false).flexible(true).delimiter(delimiter).from_reader(&*file);
                for row in reader.into_records().map(Result::unwrap) {
                    prop_assert!(row.iter().all(|cell| !cell.trim().starts_with(['=', '+', '-', '@'])), "{row:?}");
                    prop_assert!(delimiter != b',' || row[5].replace('\'', "") == text);
                }
            }
        }
    }
}
