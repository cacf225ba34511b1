//! Making the configuration what a generation or a set of files says, in one transaction.
//!
//! Each step is the one that the API takes, with its checks and its audit record. A preview takes them all, and
//! then drops the transaction, so it cannot differ from the real thing.

mod agents;
mod notices;
mod plan;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use rowhouse_contract::ids::AgentId;
use rowhouse_store::generations::TeamName;
use rowhouse_store::{AgentRow, BoxRow, Writer};
use serde::Serialize;
use utoipa::ToSchema;

use self::notices::Notices;
use self::plan::Plan;
use super::diff::{ConfigChange, Zips, differ};
use super::files::Source;
use super::item::{Item, Items};
use super::snapshot::snapshot;
use super::{GenerationError, Part};
use crate::edges::Change;
use crate::{Control, Result, audit};

/// Every other change in the installation waits for the transaction, and gives up after half a minute.
const TRANSACTION_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// Passes over what cannot come back, and says so.
    Rollback,
    /// Is refused whole if anything is.
    Apply,
}

pub(super) struct Wanted {
    pub(super) item: Item,
    pub(super) source: Option<Source>,
}

pub(super) struct Goal {
    pub(super) purpose: Purpose,
    pub(super) note: String,
    pub(super) wanted: Vec<Wanted>,
    /// The ids of the teams of which `wanted` is all, and an empty one for the org.
    pub(super) covered: BTreeSet<String>,
    pub(super) zips: Zips,
    pub(super) prune: bool,
    pub(super) delete_used_agents: bool,
    pub(super) accept_losses: bool,
    pub(super) expect: Option<u64>,
    pub(super) preview: bool,
}

#[derive(Serialize, ToSchema)]
pub struct ConfigOutcome {
    /// The newest generation of your part: the one that this made, if it made one.
    generation: u64,
    /// False for a preview, and if there was nothing to change.
    applied: bool,
    changes: Vec<ConfigChange>,
    /// What the server has and the files lack. Only `prune` removes it.
    only_on_server: Vec<String>,
    notices: Vec<notices::ConfigNotice>,
}

struct Run<'a> {
    control: &'a Control,
    part: &'a Part<'a>,
    purpose: Purpose,
    writer: Writer,
    deadline: Instant,
    teams: Vec<TeamName>,
    /// The ids that new agents got, by those that they are wanted under.
    new_agents: BTreeMap<String, AgentId>,
    notices: Notices,
    aftermath: Aftermath,
}

/// What is left to do after the commit.
#[derive(Default)]
struct Aftermath {
    removed_agents: Vec<AgentId>,
    boxes: Vec<BoxRow>,
    with_new_idle_time: Vec<AgentRow>,
    /// Those whose holders may have lost their agent.
    reserved_boxes: Vec<BoxRow>,
    has_ended_shares: bool,
}

impl Control {
    pub(super) async fn reconcile(
        &self,
        part: &Part<'_>,
        mut writer: Writer,
        mut goal: Goal,
    ) -> Result<ConfigOutcome> {
        let mut generation = writer.newest_generation(part.org(), part.team()).await?;
        if let Some(expected) = goal.expect.filter(|expected| *expected != generation) {
            return Err(GenerationError::ChangedMeanwhile { expected, newest: generation }.into());
        }
        let action = if goal.purpose == Purpose::Rollback { "config.rollback" } else { "config.apply" };
        let me = part.admin.member();
        let whose = if part.is_whole { "for the org".to_owned() } else { format!("for team {}", me.team) };
        audit::record(&mut writer, me, action, &goal.note, &whose).await?;

        let (teams, before) = (writer.team_names(part.org()).await?, items(&mut writer, part).await?);
        let mut run = Run {
            control: self,
            part,
            purpose: goal.purpose,
            writer,
            deadline: Instant::now() + TRANSACTION_TIME,
            teams,
            new_agents: BTreeMap::new(),
            notices: Notices::default(),
            aftermath: Aftermath::default(),
        };
        let plan = Plan::new(&mut run, &before, &mut goal).await?;
        run.take_steps(&plan, &before).await?;

        let Run { mut writer, mut notices, aftermath, .. } = run;
        let after = items(&mut writer, part).await?;
        notices.compare(goal.purpose, &plan.wanted, &before, &after);
        let applied = !goal.preview && differ(&before, &after);
        if applied {
            if !goal.accept_losses {
                notices.require_no_loss()?;
            }
            generation = writer.newest_generation(part.org(), "").await? + 1;
            self.commit_grant_change(writer, None).await?;
            self.follow_up(aftermath).await;
        } else {
            drop(writer);
        }
        let changes = self.config_changes(before, after, &goal.zips).await?;
        Ok(ConfigOutcome {
            generation,
            applied,
            changes,
            only_on_server: plan.only_on_server,
            notices: notices.0,
        })
    }

    async fn follow_up(&self, aftermath: Aftermath) {
        if aftermath.has_ended_shares {
            self.announce(Change::AccessOfMany);
        }
        for agent in aftermath.removed_agents {
            self.announce(Change::Removed(agent.to_string()));
        }
        self.delete_homes(&aftermath.boxes).await;
        for agent in &aftermath.with_new_idle_time {
            self.idle_time_changed(agent).await;
        }
        if let Err(error) = self.halt_what_is_barred(aftermath.reserved_boxes).await {
            tracing::warn!(%error, "a box whose holder has lost its agent was not stopped");
        }
        self.delete_discarded_archives().await;
    }
}

/// Those of the part, as the transaction has them.
pub(super) async fn items(writer: &mut Writer, part: &Part<'_>) -> Result<Items> {
    let mut items = snapshot(writer, part.org()).await?;
    items.retain(|_, item| part.has(&item.place));
    Ok(items)
}
