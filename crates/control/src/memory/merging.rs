//! Making one note of two, and two of it again.

use rowhouse_contract::ids::MemoryId;
use rowhouse_store::{MemoryRow, Writer};
use serde::{Deserialize, Serialize};

use super::content::{Content, name_key};
use super::{MemoryScope, profile, to_change, writing};
use crate::access::Caller;
use crate::proposals::{ProposalError, Way};
use crate::{Control, Error, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct NoteMerge {
    space: String,
    kept: MemoryId,
    before: String,
    after: String,
    dropped_title: String,
    dropped_text: String,
}

impl NoteMerge {
    /// `None` if `merged` is more than the kept note may hold.
    pub(crate) fn of(kept: &MemoryRow, dropped: &MemoryRow, merged: &str) -> Option<Self> {
        let after = Content::note(&kept.title, merged).ok()?.text().to_owned();
        (!Self::is_profile(kept) || after.len() <= profile::BYTES).then(|| Self {
            space: kept.space.clone(),
            kept: kept.id.clone(),
            before: kept.body.clone(),
            after,
            dropped_title: dropped.title.clone(),
            dropped_text: dropped.body.clone(),
        })
    }

    pub(crate) fn is_profile(row: &MemoryRow) -> bool {
        row.scope == MemoryScope::Member.name() && row.name_key == profile::KEY
    }
}

impl Control {
    /// Commits `writer`, unless either note has changed.
    pub(crate) async fn merge_notes(
        &self,
        mut writer: Writer,
        caller: &Caller,
        merge: NoteMerge,
        way: Way,
    ) -> Result<()> {
        let changed = || Error::from(ProposalError::Changed("note"));
        let seen = match self.seen_memory(caller, merge.kept.as_str()).await {
            Err(Error::NotFound(_)) => return Err(changed()),
            seen => seen?,
        };
        let (kept, space) = to_change(&mut writer, &seen).await?;
        let (from, to) = way.order(&merge.before, &merge.after);
        if kept.space != merge.space || kept.body != *from {
            return Err(changed());
        }
        if from != to {
            writing::put(&mut writer, &space, &Content::note(&kept.title, to)?, Some(&kept), None).await?;
        }
        let other = writer.memory_by_key(space.sight(), space.id(), &name_key(&merge.dropped_title)).await?;
        match (way, other) {
            (Way::Forth, Some(other)) if other.body == merge.dropped_text => {
                writing::remove(&mut writer, &space, &other).await?;
            }
            (Way::Back, None) => {
                let content = Content::note(&merge.dropped_title, &merge.dropped_text)?;
                writing::put(&mut writer, &space, &content, None, None).await?;
            }
            _ => return Err(changed()),
        }
        Ok(writer.commit().await?)
    }
}
