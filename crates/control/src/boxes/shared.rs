//! The boxes of a team or an isolated room: a workbench and one for each agent, which all have its tree at `/rooms`.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::{BoxId, OrgId, TeamId};
use rowhouse_contract::proto::{BoxSpec, Fault, Idle, Limits};
use rowhouse_store::{AgentRow, BoxRow, Holder, SharedBox};
use tokio::time::timeout;

use super::{HIBERNATE_SECONDS, HeldBox, Progress, idle_of};
use crate::edges::Lease;
use crate::{Control, Error, Result};

/// With room for several people's shells and dev servers.
const WORKBENCH_LIMITS: Limits = Limits { memory_mib: 4096, cpu_millis: 2000, max_processes: 1024 };
const WORKBENCH_IDLE: Idle =
    Idle { seconds: Some(900), hibernates: true, hibernate_seconds: HIBERNATE_SECONDS };

/// How long a start waits while its holder's boxes are closed.
const CLOSURE_WAIT: Duration = Duration::from_mins(10);

pub(crate) fn tree_id(org: &OrgId, team: &TeamId, holder: &Holder) -> BoxId {
    tree(org, team, holder).id()
}

pub(crate) fn workbench_id(org: &OrgId, team: &TeamId, holder: &Holder) -> BoxId {
    SharedBox { purpose: BoxRow::WORKBENCH, ..tree(org, team, holder) }.id()
}

fn tree<'a>(org: &'a OrgId, team: &'a TeamId, holder: &'a Holder) -> SharedBox<'a> {
    SharedBox { org, team, holder, agent: None, purpose: BoxRow::TREE }
}

impl Control {
    /// For the product's own work, which needs no caller.
    pub(crate) async fn hold_workbench(
        self: &Arc<Self>,
        org: &OrgId,
        team: &TeamId,
        holder: &Holder,
        progress: Progress,
    ) -> Result<HeldBox> {
        self.hold_shared(org, team, holder, None, progress).await
    }

    /// Without `agent`, the workbench.
    pub(super) async fn hold_shared(
        self: &Arc<Self>,
        org: &OrgId,
        team: &TeamId,
        holder: &Holder,
        agent: Option<&AgentRow>,
        progress: Progress,
    ) -> Result<HeldBox> {
        // Kept until the box runs, so that whoever closes the boxes finds it and stops it.
        let _open = self.await_open(holder).await?;
        let purpose = if agent.is_some() { BoxRow::HOME } else { BoxRow::WORKBENCH };
        let key = SharedBox { org, team, holder, agent: agent.map(|agent| &agent.id), purpose };
        let (tree, id) = (self.register_tree(org, team, holder).await?, self.register_shared(key).await?);
        let spec = match agent {
            Some(agent) => super::hold::spec_of(agent, idle_of(agent)),
            None => BoxSpec {
                agent: BoxRow::WORKBENCH.to_owned(),
                limits: Some(WORKBENCH_LIMITS),
                idle: Some(WORKBENCH_IDLE),
                ..BoxSpec::default()
            },
        };
        self.hold_with_homes(&id, Some(&tree), self.with_image(spec, agent).await?, progress).await
    }

    /// A tree needs its row before any box may have it.
    pub(crate) async fn register_tree(&self, org: &OrgId, team: &TeamId, holder: &Holder) -> Result<BoxId> {
        self.register_shared(tree(org, team, holder)).await
    }

    pub(crate) async fn register_shared(&self, key: SharedBox<'_>) -> Result<BoxId> {
        let id = key.id();
        if !self.store.read().has_box(&id).await? {
            let mut writer = self.store.write().await?;
            writer.add_shared_box(key).await?;
            writer.find_box(&id).await?.ok_or(Error::NotFound("room or agent"))?;
            writer.commit().await?;
        }
        Ok(id)
    }

    /// Stops the holder's boxes. Until the lease is dropped none of them starts, at any edge and for anyone: so whoever
    /// has it reaches the tree only through a maintenance box.
    ///
    /// A turn, a terminal or a preview ends with its box, and is told `why`.
    pub(crate) async fn close_boxes_of(&self, holder: &Holder, why: Fault) -> Result<Lease> {
        let closed = self.edges.lease(&lease_name(holder)).await?;
        let (trees, boxes): (Vec<_>, Vec<_>) =
            self.store.read().boxes_of_holder(holder).await?.into_iter().partition(BoxRow::is_tree);
        // That stops all who have the tree. Those of local connectors are left.
        for tree in trees {
            self.stop_because(&tree.id, Some(why.clone())).await?;
        }
        self.stop_all(&boxes).await?;
        Ok(closed)
    }

    async fn await_open(&self, holder: &Holder) -> Result<Lease> {
        let name = lease_name(holder);
        timeout(CLOSURE_WAIT, self.edges.shared_lease(&name)).await.unwrap_or_else(|_| {
            Err(Error::BoxUnavailable(Fault::new(
                "The boxes of these rooms are stopped while a room is being isolated.",
                "Try again once that has ended.",
            )))
        })
    }
}

fn lease_name(holder: &Holder) -> String {
    format!("boxes of {holder}")
}
