//! One team at a glance.

use rowhouse_store::{Spenders, TeamCounts};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::Admin;
use crate::boxes::Detail;
use crate::time::{DAY, now};
use crate::{Control, Result, money};

#[derive(Serialize, ToSchema)]
pub struct Overview {
    members: u64,
    /// Those who have not used their invite yet.
    invited: u64,
    agents: u64,
    boxes: u64,
    /// Null if the orchestrator does not answer.
    #[schema(required)]
    running_boxes: Option<u64>,
    #[schema(required)]
    hibernated_boxes: Option<u64>,
    /// Of the running and the hibernated boxes together.
    #[schema(required)]
    memory_bytes: Option<u64>,
    running_turns: u64,
    /// In UTC.
    today: Spending,
    last_30_days: Spending,
    /// Why no box can be started, and the remedy. Null if one can.
    #[schema(required)]
    trouble: Option<String>,
    /// For the operator, where the homes are on the edge's disk.
    #[schema(required)]
    disk: Option<DiskSpace>,
}

#[derive(Serialize, ToSchema)]
pub struct Spending {
    tokens: u64,
    /// In US dollars, of the models that have a price.
    cost: f64,
}

#[derive(Serialize, ToSchema)]
pub struct DiskSpace {
    free_bytes: u64,
    total_bytes: u64,
    /// Boxes are stopped when less than this is free.
    reserve_bytes: u64,
}

impl Control {
    pub async fn overview(&self, admin: &Admin) -> Result<Overview> {
        let me = admin.member();
        let TeamCounts { members, joined, agents, boxes, turns } =
            self.store.read().team_counts(&me.team_id).await?;
        let team = Spenders { org: me.org_id.clone(), team: Some(me.team_id.clone()), holder: None };
        let spent = async |days: i64| {
            let sums = self.store.read().spent(&team, (now() / DAY + 1 - days) * DAY).await?;
            Result::<_>::Ok(Spending { tokens: sums.tokens, cost: money::dollars(sums.cost) })
        };

        let (ready, running) = tokio::join!(self.ready(), self.running_boxes(Detail::WithUsage));
        let running = running.ok().map(|mut all| {
            all.retain(|(row, _)| row.team_id == me.team_id);
            all
        });
        let count = |hibernated: bool| {
            let listed = running.as_ref()?.iter().filter(|(row, _)| !row.is_backstage());
            Some(listed.filter(|(_, run)| run.hibernated == hibernated).count() as u64)
        };
        let disk = self.disk.as_ref().filter(|_| admin.operator().is_ok()).and_then(|disk| {
            let (free_bytes, total_bytes) = disk.bytes()?;
            Some(DiskSpace { free_bytes, total_bytes, reserve_bytes: disk.reserve_bytes() })
        });
        Ok(Overview {
            members,
            invited: members.saturating_sub(joined),
            agents,
            boxes,
            running_boxes: count(false),
            hibernated_boxes: count(true),
            memory_bytes: running
                .iter()
                .flatten()
                .filter_map(|(_, run)| run.memory_bytes)
                .reduce(u64::saturating_add),
            running_turns: turns,
            today: spent(1).await?,
            last_30_days: spent(30).await?,
            trouble: ready.and(self.check_reserve(0)).err().map(|error| error.to_string()),
            disk,
        })
    }
}
