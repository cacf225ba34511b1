//! What a member does with an item.

use rowhouse_contract::ids::ItemId;
use rowhouse_store::ItemRow;
use serde::Deserialize;
use utoipa::ToSchema;

use super::due::require_room_to_wait;
use super::{InboxError, Item, ItemKind, ItemState};
use crate::access::{Caller, OwnItem};
use crate::approvals::Decision;
use crate::{Control, Error, Result, zones};

/// The items that one request marks as read, which is the most that a page holds.
const READ_AT_ONCE: usize = 200;

/// An approval is approved or refused. Anything else is done or snoozed.
#[derive(Clone, Deserialize, ToSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum ItemAction {
    Done,
    Snooze {
        /// In the member's time zone, as `2027-01-08T09:00` or `in 20m`.
        until: String,
    },
    /// For one use.
    Approve,
    Refuse,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadItems {
    /// Their ids. They are named, so that one which has just come is not taken for read.
    #[schema(max_items = 200)]
    items: Vec<String>,
}

impl Control {
    /// The item may be of any of the caller's teams. Another's is `NotFound`, and one that is handled a conflict.
    pub async fn act_on_item(&self, caller: &Caller, id: &str, action: ItemAction) -> Result<Item> {
        match action {
            ItemAction::Done => self.put_away(caller, id, None).await,
            ItemAction::Snooze { until } => {
                let until =
                    zones::future_time("until", &until, &zones::of(caller.member()), self.clock.now())?;
                self.put_away(caller, id, Some(until)).await
            }
            ItemAction::Approve => self.decide_item(caller, id, Decision::Once).await,
            ItemAction::Refuse => self.decide_item(caller, id, Decision::Deny).await,
        }
    }

    pub async fn mark_items_read(&self, caller: &Caller, ReadItems { items }: ReadItems) -> Result<()> {
        if items.len() > READ_AT_ONCE {
            return Err(Error::invalid("items", format!("must be at most {READ_AT_ONCE} ids")));
        }
        let ids: Vec<ItemId> = items.iter().filter_map(|id| id.parse().ok()).collect();
        let (me, mut writer) = (&caller.member().id, self.store.write().await?);
        for id in &ids {
            writer.mark_item_read(me, id).await?;
        }
        self.inboxes.wake_after_commit(&mut writer, me);
        Ok(writer.commit().await?)
    }

    /// For good, or `until` a time.
    async fn put_away(&self, caller: &Caller, id: &str, until: Option<i64>) -> Result<Item> {
        let mut writer = self.store.write().await?;
        let item = unhandled(&caller.own_item(&mut writer, id).await?)?.clone();
        if needs_decision(&item) {
            return Err(InboxError::NeedsDecision.into());
        }
        if until.is_some() && ItemState::of(&item.state) == ItemState::Open {
            require_room_to_wait(&mut writer, &item.member_id).await?;
        }
        let state = if until.is_some() { ItemState::Waiting } else { ItemState::Done };
        let item = self.move_item(&mut writer, item, state, until).await?;
        writer.commit().await?;
        Ok(item.into())
    }

    /// The approval is decided as on its own card, and that is what closes the item.
    async fn decide_item(&self, caller: &Caller, id: &str, decision: Decision) -> Result<Item> {
        let own = caller.own_item(&mut self.store.read(), id).await?;
        let item = unhandled(&own)?;
        if let Some(run) = item.workflow_run_id.as_ref().filter(|_| needs_decision(item)) {
            self.decide_workflow_item(own.member(), item, run, decision != Decision::Deny).await?;
            return self.inbox_item(caller, id).await;
        }
        let approval = item.approval_id.as_ref().ok_or(InboxError::NoApproval)?;
        if item.is_cut && decision != Decision::Deny {
            return Err(InboxError::NotShownWhole(approval.clone()).into());
        }
        self.decide_as(own.member(), approval.clone(), decision.into()).await?;
        self.inbox_item(caller, id).await
    }
}

/// A box's request, or the question of a workflow's run.
pub(crate) fn needs_decision(item: &ItemRow) -> bool {
    item.approval_id.is_some()
        || item.workflow_run_id.is_some() && ItemKind::of(&item.kind) == ItemKind::Approval
}

fn unhandled(own: &OwnItem) -> Result<&ItemRow> {
    match ItemState::of(&own.row().state) {
        ItemState::Open | ItemState::Waiting => Ok(own.row()),
        state => Err(InboxError::Handled(state).into()),
    }
}
