//! Hibernating, stopping, restarting and resetting boxes, singly or in bulk.

use std::sync::Arc;

use futures::{StreamExt, stream};
use rowhouse_contract::proto::HibernateOutcome;
use rowhouse_store::BoxRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::{Caller, Role};
use crate::boxes::{Progress, idle_of};
use crate::{Control, Error, Result, audit};

const BOXES_IN_A_REQUEST: usize = 200;
const BOXES_AT_ONCE: usize = 8;

/// `hibernate` and `restart` leave a stopped box as it is. `reset` deletes the home and the overlay; conversations, memory and rooms
/// stay. `reset_system` deletes only the overlay, which takes a box with root back to its image.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BoxAction {
    Hibernate,
    Stop,
    Restart,
    Reset,
    ResetSystem,
}

impl BoxAction {
    fn in_audit(self) -> &'static str {
        match self {
            Self::Hibernate => "box.hibernate",
            Self::Stop => "box.stop",
            Self::Restart => "box.restart",
            Self::Reset => "box.reset",
            Self::ResetSystem => "box.reset_system",
        }
    }

    fn deletes_files(self) -> bool {
        matches!(self, Self::Reset | Self::ResetSystem)
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BoxActions {
    action: BoxAction,
    /// The ids of 1 to 200 boxes. If one is not yours to manage, nothing is done.
    boxes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct BoxOutcome {
    id: String,
    /// It was to be restarted or to hibernate, and was stopped.
    skipped: bool,
    /// It was to hibernate, and stopped as it cannot be frozen.
    stopped_instead: bool,
    /// The cause and the remedy. Null if it was done.
    #[schema(required)]
    failure: Option<String>,
}

enum Effect {
    Done,
    Skipped,
    StoppedInstead,
}

impl Control {
    /// What is asked for is audited before it is done, as it cannot be part of the transaction.
    pub async fn act_on_boxes(
        self: &Arc<Self>,
        caller: &Caller,
        request: BoxActions,
    ) -> Result<Vec<BoxOutcome>> {
        let BoxActions { action, boxes: mut ids } = request;
        ids.sort();
        ids.dedup();
        if !(1..=BOXES_IN_A_REQUEST).contains(&ids.len()) {
            return Err(Error::invalid("boxes", format!("must hold 1 to {BOXES_IN_A_REQUEST} ids")));
        }
        let mut rows = Vec::new();
        for id in &ids {
            rows.push(self.managed_box(caller, id).await?);
        }
        if !matches!(action, BoxAction::Hibernate | BoxAction::Stop) {
            caller.role().require_work()?;
        }
        if action.deletes_files() {
            self.may_reset(caller, &rows).await?;
        }
        self.record_action(caller, action, &rows).await?;

        let act = |row: BoxRow| async move {
            let outcome = self.act_on(&row, action).await.inspect_err(Error::log);
            BoxOutcome {
                id: row.id.to_string(),
                skipped: matches!(outcome, Ok(Effect::Skipped)),
                stopped_instead: matches!(outcome, Ok(Effect::StoppedInstead)),
                failure: outcome.err().map(|error| error.to_string()),
            }
        };
        Ok(stream::iter(rows).map(act).buffered(BOXES_AT_ONCE).collect().await)
    }

    pub async fn stop_box_by_id(&self, caller: &Caller, id: &str) -> Result<()> {
        let row = self.managed_box(caller, id).await?;
        self.record_action(caller, BoxAction::Stop, std::slice::from_ref(&row)).await?;
        self.stop(&row.id).await
    }

    async fn managed_box(&self, caller: &Caller, id: &str) -> Result<BoxRow> {
        let proof = self.stoppable_box(caller, id).await?;
        self.store.read().find_box(proof.id()).await?.ok_or(Error::NotFound("box"))
    }

    /// Whoever may not remove a member may not delete their files either.
    async fn may_reset(&self, caller: &Caller, rows: &[BoxRow]) -> Result<()> {
        for row in rows.iter().filter(|row| !row.holder.is(&caller.member().id)) {
            if row.is_tree() {
                let rule = "has the files of rooms, which go only when a room is deleted, so leave that out";
                return Err(Error::invalid("boxes", rule));
            }
            let Some(holder) = row.holder.member() else {
                caller.admin()?;
                continue;
            };
            // Single sign-on may have taken them out of the team, and left their box. Only an owner is above an
            // admin, and is that in every team.
            let holder = self.store.read().account(&row.org_id, holder.as_str()).await?;
            let holder = holder.ok_or(Error::NotFound("box"))?;
            if holder.is_operator || Role::of(&holder) > caller.role() {
                return Err(Error::invalid(
                    "boxes",
                    format!("has one of {}, whose role is above yours, so leave it out", holder.name),
                ));
            }
        }
        Ok(())
    }

    async fn record_action(&self, caller: &Caller, action: BoxAction, rows: &[BoxRow]) -> Result<()> {
        let me = caller.member();
        let rows: Vec<_> =
            rows.iter().filter(|row| !row.holder.is(&me.id) || action.deletes_files()).collect();
        if rows.is_empty() {
            return Ok(());
        }
        let mut writer = self.store.write().await?;
        for row in rows {
            let subject = format!("{}/{}", row.member, row.agent);
            audit::record(&mut writer, me, action.in_audit(), &subject, "").await?;
        }
        Ok(writer.commit().await?)
    }

    async fn act_on(self: &Arc<Self>, row: &BoxRow, action: BoxAction) -> Result<Effect> {
        match action {
            BoxAction::Hibernate => match self.hibernate(&row.id).await? {
                HibernateOutcome::NotRunning => return Ok(Effect::Skipped),
                HibernateOutcome::StoppedInstead => return Ok(Effect::StoppedInstead),
                _ => {}
            },
            BoxAction::Stop => self.stop(&row.id).await?,
            BoxAction::Reset => {
                let _lease = self.keep_from_running_restores(&row.id).await?;
                self.delete_home(&row.id).await?;
                self.clear_mark_of_reset(row).await?
            }
            BoxAction::ResetSystem => {
                let _lease = self.keep_from_running_restores(&row.id).await?;
                self.reset_system(&row.id).await?
            }
            // A connector's or a scratch box is started by its next use, and a shared one by whoever next works in it.
            BoxAction::Restart if row.is_backstage() || row.holder.is_shared() => self.stop(&row.id).await?,
            BoxAction::Restart if self.inspect(vec![row.id.to_string()]).await?.is_empty() => {
                return Ok(Effect::Skipped);
            }
            BoxAction::Restart => {
                self.stop(&row.id).await?;
                let agent = row.agent_id.as_ref().ok_or(Error::NotFound("agent"))?;
                let agent = self.store.read().agent(&row.team_id, agent.as_str()).await?;
                let agent = agent.ok_or(Error::NotFound("agent"))?;
                self.hold_box(&row.id, &agent, idle_of(&agent), Progress::default()).await?;
            }
        }
        Ok(Effect::Done)
    }
}
