//! The review that each member gets once a week.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use rowhouse_store::{MemberRow, Reader, ReviewRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::PAGE;
use crate::access::Caller;
use crate::inbox::{ItemKind, Post};
use crate::operations::Reporter;
use crate::time::DAY;
use crate::{Control, Error, Result, Timestamp};

const WEEK: i64 = 7 * DAY;

/// How long a proposal keeps its evidence and its change once it is decided, and so how long it can be undone.
const KEPT: i64 = 30 * DAY;

#[derive(Serialize, ToSchema)]
pub struct OptimizerStatus {
    weekly: bool,
    /// Null while it is off, and for up to a day after you have joined.
    #[schema(required)]
    next_at: Option<Timestamp>,
    /// Of the last review that came to its end.
    #[schema(required)]
    last_at: Option<Timestamp>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OptimizerSettings {
    weekly: bool,
}

impl Control {
    pub async fn optimizer(&self, caller: &Caller) -> Result<OptimizerStatus> {
        let me = caller.member();
        let row = self.store.read().review(&me.team_id, &me.id).await?;
        Ok(OptimizerStatus {
            weekly: row.as_ref().is_none_or(|row| row.next_at.is_some()),
            next_at: row.as_ref().and_then(|row| row.next_at).map(Timestamp),
            last_at: row.and_then(|row| row.last_at).map(Timestamp),
        })
    }

    pub async fn set_optimizer(
        &self,
        caller: &Caller,
        settings: OptimizerSettings,
    ) -> Result<OptimizerStatus> {
        let (me, mut writer) = (caller.member(), self.store.write().await?);
        writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        let row = self.review_row(&mut writer, me).await?;
        let next_at = settings.weekly.then(|| row.next_at.unwrap_or(self.clock.now() + WEEK));
        writer.put_review(&ReviewRow { next_at, ..row }).await?;
        writer.commit().await?;
        self.optimizer(caller).await
    }

    /// As it is stored, or as it is to begin.
    pub(super) async fn review_row(&self, reader: &mut Reader, me: &MemberRow) -> Result<ReviewRow> {
        Ok(reader.review(&me.team_id, &me.id).await?.unwrap_or_else(|| ReviewRow {
            member_id: me.id.clone(),
            team_id: me.team_id.clone(),
            next_at: Some(self.clock.now() + WEEK),
            last_at: None,
        }))
    }

    /// One edge does them, one after the other, so however many are due they take the room of one member at work.
    pub(crate) async fn tend_reviews(self: Arc<Self>) {
        let sweep_at = AtomicI64::new(0);
        self.edges.do_alone("reviews", || self.clock.keep("reviews", || self.do_due_review(&sweep_at))).await;
    }

    /// Gives the next due time. A round comes at least daily, so nothing that plans a review has to wake it.
    async fn do_due_review(self: &Arc<Self>, sweep_at: &AtomicI64) -> Result<Option<i64>> {
        let now = self.clock.now();
        if sweep_at.load(Ordering::Relaxed) <= now {
            let mut writer = self.store.write().await?;
            writer.plan_first_reviews(now + WEEK).await?;
            writer.forget_findings_before(now - KEPT).await?;
            writer.commit().await?;
            sweep_at.store(now + DAY, Ordering::Relaxed);
        }
        let first = self.store.read().next_review().await?.and_then(|row| row.next_at).unwrap_or(i64::MAX);
        if first > now {
            return Ok(Some(first.min(sweep_at.load(Ordering::Relaxed))));
        }
        let mut writer = self.store.write().await?;
        let due = writer.next_review().await?.filter(|row| row.next_at <= Some(now));
        let Some(row) = due else { return Ok(Some(now)) };
        // First, so that a review which fails or is cut off neither holds up the others nor spends again.
        writer.put_review(&ReviewRow { next_at: Some(now + WEEK), ..row.clone() }).await?;
        writer.commit().await?;
        let caller = self.caller_for(&row.team_id, &row.member_id).await?;
        if let Some(caller) = caller.filter(|caller| caller.role().may_work()) {
            self.do_weekly_review(&caller).await.unwrap_or_else(|error| error.log());
        }
        Ok(Some(now))
    }

    async fn do_weekly_review(self: &Arc<Self>, caller: &Caller) -> Result<()> {
        let made = self.review(caller, &Reporter::default()).await?.made;
        let title = match made {
            0 => return Ok(()),
            1 => "The Optimizer has a new proposal".to_owned(),
            count => format!("The Optimizer has {count} new proposals"),
        };
        // An item goes on to other services, and outlasts the notes whose titles these would quote.
        let body = "Nothing has been changed. Look at the evidence in the Workshop, or with `rowhouse proposal list`.";
        let (me, mut writer) = (caller.member(), self.store.write().await?);
        writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        self.post(
            &mut writer,
            Post { subject: Some(PAGE), ..Post::new(me, ItemKind::Proposal, &title, body) },
        )
        .await?;
        Ok(writer.commit().await?)
    }
}
