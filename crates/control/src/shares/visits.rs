//! What a viewer is told of a share, and what is recorded of a viewer.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::Reader;
use serde::Serialize;
use utoipa::ToSchema;

use super::{ShareError, ShareKind};
use crate::access::Viewing;
use crate::audit::{self, Actor};
use crate::slots::{Allowance, Slot};
use crate::time::millis;
use crate::{Control, Error, Result, Timestamp};

/// One record stands for this long, so that a link cannot flood the audit log.
const VISIT: Duration = Duration::from_hours(1);

/// Through all the shares of one member in one team, at one edge. They do not count against that member's own.
const REQUESTS_PER_HOUR: u32 = 36_000;

#[derive(Serialize, ToSchema)]
pub struct SharedView {
    pub id: String,
    kind: ShareKind,
    /// Who shares.
    member: String,
    agent: String,
    /// Of the conversation.
    #[schema(required)]
    title: Option<String>,
    /// It shows what happens after it was made.
    live: bool,
    created_at: Timestamp,
    expires_at: Timestamp,
}

impl From<&Viewing> for SharedView {
    fn from(viewing: &Viewing) -> Self {
        let row = viewing.row().clone();
        Self {
            id: row.id.to_string(),
            kind: ShareKind::of_share(&row),
            member: row.member,
            agent: row.agent,
            title: row.title,
            live: row.through_seq.is_none(),
            created_at: Timestamp(row.created_at),
            expires_at: Timestamp(row.expires_at),
        }
    }
}

impl Control {
    /// Counts a request, and audits the first of each hour by each named person, or by any stranger.
    pub(crate) async fn note_viewing(self: &Arc<Self>, viewing: &Viewing) -> Result<()> {
        self.count_per_hour(
            viewing.sharer().member(),
            REQUESTS_PER_HOUR,
            "requests an hour to one member's shares",
        )?;
        if !is_new(&mut self.store.read(), viewing, self.clock.now()).await? {
            return Ok(());
        }
        // A request that only reads is dropped when its client leaves, and a commit must be polled to its end.
        let (control, viewing) = (self.clone(), viewing.clone());
        let recorded = self.tasks.spawn(async move { control.record_viewing(&viewing).await });
        recorded.await.map_err(|error| Error::Internal(error.to_string()))?
    }

    /// Viewers have allowances of their own, so they cannot use up those of the member who shares.
    pub(super) fn viewers_slot(&self, viewing: &Viewing, allowance: Allowance) -> Result<Slot> {
        self.slots.take(&viewing.row().member_id, allowance).map_err(|_| ShareError::Crowded.into())
    }

    async fn record_viewing(&self, viewing: &Viewing) -> Result<()> {
        let (mut writer, now) = (self.store.write().await?, self.clock.now());
        if !is_new(&mut writer, viewing, now).await? {
            return Ok(());
        }
        let (row, person) = (viewing.row(), viewing.viewer().map(|viewer| viewer.member()));
        writer.note_share_opened(&row.id, person.map(|person| &person.id), now).await?;
        let actor = person.map_or(Actor::stranger(&viewing.sharer().member().org_id), Actor::from);
        audit::record(&mut writer, actor, "share.open", row.id.as_str(), &format!("by {}", row.member))
            .await?;
        Ok(writer.commit().await?)
    }
}

/// A member who looks at their own share, and is not named in it, pays it no visit.
async fn is_new(reader: &mut Reader, viewing: &Viewing, now: i64) -> Result<bool> {
    let id = &viewing.row().id;
    let last = match viewing.viewer() {
        Some(viewer) => {
            let people = reader.share_people(id).await?;
            people.into_iter().find(|person| person.id == viewer.member().id).map(|person| person.opened_at)
        }
        None => reader.share(id.as_str(), now).await?.map(|row| row.opened_at),
    };
    Ok(last.is_some_and(|last| last.is_none_or(|at| now - at >= millis(VISIT))))
}
