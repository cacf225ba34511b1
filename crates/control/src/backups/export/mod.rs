//! All that is one member's own, as a zip that is written while it is downloaded.

mod archive;
mod contents;

use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_contract::ids::MemberId;
use rowhouse_store::backups::LastExportRow;
use serde::Serialize;
use utoipa::ToSchema;
use zip::ZipWriter;
use zip::write::StreamWriter;

use super::making::internal;
use super::outlet::{Outlet, Tap};
use crate::access::Caller;
use crate::slots::EXPORTS;
use crate::time::now;
use crate::{Control, Result, Timestamp};

/// Only an export that lacks something has it.
pub const EXPORT_GAPS_FILE: &str = "INCOMPLETE.txt";

/// Such an export's last bytes, which tell a reader that has kept nothing else.
pub const EXPORT_GAPS_COMMENT: &str =
    "Some of your data could not be read. INCOMPLETE.txt says what, and why.";

#[derive(Serialize, ToSchema)]
pub struct LastExport {
    /// Null if none has come to its end.
    #[schema(required)]
    ended_at: Option<Timestamp>,
    /// The files and homes that it lacks, in whole or in part. `INCOMPLETE.txt` in the zip names them.
    not_whole_count: usize,
}

struct Export<'a> {
    control: &'a Arc<Control>,
    member: &'a MemberId,
    zip: ZipWriter<StreamWriter<Tap>>,
    outlet: &'a Outlet,
    /// What is not in it though it should be, a line each.
    gaps: Vec<String>,
}

impl Control {
    /// No role exports another member's. If it is cut short it ends with an error.
    pub fn export_own_data(self: &Arc<Self>, caller: &Caller) -> Result<BoxStream<'static, Result<Bytes>>> {
        let (control, member) = (self.clone(), caller.member().id.clone());
        let (slot, (outlet, pieces)) = (self.slots.take(&member, EXPORTS)?, Outlet::new());
        self.spawn_until_shutdown(async move {
            let zip = ZipWriter::new_stream(outlet.tap());
            let written =
                Export { control: &control, member: &member, zip, outlet: &outlet, gaps: Vec::new() }
                    .write()
                    .await;
            drop(slot);
            match written {
                Ok(()) => outlet.end().await,
                Err(error) => {
                    error.log();
                    tracing::warn!(%error, "an export broke off");
                }
            }
        });
        Ok(caller.whole_unless_revoked(pieces.map(Ok).boxed()))
    }

    pub async fn last_export(&self, caller: &Caller) -> Result<LastExport> {
        let row = self.store.read().last_export(&caller.member().id).await?;
        Ok(LastExport {
            ended_at: row.as_ref().map(|row| Timestamp(row.ended_at)),
            not_whole_count: row.map_or(0, |row| row.gap_count),
        })
    }

    async fn note_export(&self, member: &MemberId, gap_count: usize) -> Result<()> {
        let mut writer = self.store.write().await?;
        writer.set_last_export(member, &LastExportRow { ended_at: now(), gap_count }).await?;
        Ok(writer.commit().await?)
    }
}

impl Export<'_> {
    async fn write(mut self) -> Result<()> {
        self.contents().await?;
        if !self.gaps.is_empty() {
            let gaps = self.gaps.join("\n") + "\n";
            self.begin(EXPORT_GAPS_FILE)?;
            self.append(gaps.as_bytes()).await?;
            self.zip.set_comment(EXPORT_GAPS_COMMENT).map_err(internal)?;
        }
        // A database that takes no more must not keep a member from their data.
        self.control.note_export(self.member, self.gaps.len()).await.unwrap_or_else(|error| error.log());
        self.zip.finish().map_err(internal)?;
        self.outlet.pass_on().await
    }
}
