//! Recording a generation. The store calls this as it commits, and nothing else writes one.

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::AuditRecord;
use rowhouse_store::Writer;
use rowhouse_store::generations::{Chronicling, GenerationRow, VersionRow};

use super::item::Item;
use super::snapshot::snapshot;
use crate::time::now;

/// The generations that an org keeps.
const KEPT: u64 = 1000;

/// The skills and shared folders, unpacked, that an org keeps only for its generations. Past that the oldest go.
const KEPT_ARCHIVE_BYTES: u64 = 1 << 30;

/// The audit records of a rollback and of applied files start so, and their subject is the generation's note.
const NOTED: &str = "config.";

pub(crate) fn chronicle(writer: &mut Writer, org: OrgId, cause: Option<AuditRecord>) -> Chronicling<'_> {
    Box::pin(async move {
        let mut items = snapshot(writer, &org).await?;
        let mut ended = writer.marks_in_force(&org).await?;
        ended.retain(|mark| {
            let stays = items.get(&mark.item).is_some_and(|item| item.fingerprint() == mark.fingerprint);
            if stays {
                items.remove(&mark.item);
            }
            !stays
        });
        let number = writer.newest_generation(&org, "").await? + 1;
        if items.is_empty() && ended.is_empty() && number > 1 {
            return Ok(());
        }

        let (author, action, note) = match cause.filter(|_| number > 1) {
            Some(AuditRecord { actor, action, subject, .. }) if action.starts_with(NOTED) => {
                (actor, action, subject)
            }
            Some(AuditRecord { actor, action, .. }) => (actor, action, String::new()),
            None => ("(rowhouse)".into(), "org.add".into(), String::new()),
        };
        writer.add_generation(&org, &GenerationRow { number, at: now(), author, action, note }).await?;
        for mark in &ended {
            writer.end_version(&org, mark, number).await?;
        }
        for item in items.values() {
            writer.add_version(&org, &version(item, number)).await?;
        }
        forget_oldest(writer, &org, number).await
    })
}

fn version(item: &Item, since: u64) -> VersionRow {
    let archive = item.facts.archive.clone().map(|archive| (archive.owner, archive.hash, archive.size));
    let (archive_owner, archive_hash, archive_size) = archive.unwrap_or_default();
    VersionRow {
        item: item.key(),
        since,
        team_id: item.place.team_id().to_owned(),
        title: item.title(),
        fingerprint: item.fingerprint(),
        body: serde_json::json!(item).to_string(),
        archive_owner,
        archive_hash,
        archive_size,
    }
}

async fn forget_oldest(writer: &mut Writer, org: &OrgId, newest: u64) -> rowhouse_store::Result<()> {
    let mut bytes = 0;
    let too_much = writer.marks_of_old_archives(org).await?.into_iter().find(|mark| {
        bytes += mark.archive_size;
        bytes > KEPT_ARCHIVE_BYTES
    });
    let by_size = too_much.and_then(|mark| mark.ended).map_or(0, |ended| newest.min(ended + 1));
    match by_size.max((newest + 1).saturating_sub(KEPT)) {
        0 | 1 => Ok(()),
        oldest => writer.forget_generations(org, oldest).await,
    }
}
