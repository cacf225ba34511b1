//! The steps for an agent: its definition, its model, and the roles that may use it.

use rowhouse_store::AgentRow;

use super::notices::NoticeKind;
use super::{Purpose, Run};
use crate::access::{EditableScope, Role, least_role};
use crate::agents::AgentSpec;
use crate::boxes::idle_of;
use crate::generations::item::{Item, Spec};
use crate::orgs::reserve_agent;
use crate::{Error, Result};

impl Run<'_> {
    pub(super) async fn put_agent(
        &mut self,
        item: &Item,
        target: &EditableScope,
        spec: &AgentSpec,
        present: Option<&Item>,
    ) -> Result<()> {
        let model = match present.map(|present| &present.spec) {
            Some(Spec::Agent(present)) if present.model == spec.model => None,
            _ => Some(self.models(item, target, "model", spec.model.as_slice()).await?.pop()),
        };
        let before = self.agent(&item.place).await?;
        let idle_before = before.as_ref().map(idle_of);
        let agent = spec.put(&mut self.writer, target.holder(), before.clone(), model).await?;
        self.control.check_image_change(&mut self.writer, before.as_ref(), &agent).await?;
        self.reserve(item, target, &agent, spec.least_role, idle_before.is_none()).await?;
        match (idle_before, &item.place.agent) {
            (None, Some(wanted)) => _ = self.new_agents.insert(wanted.id.clone(), agent.id),
            (Some(idle), _) if idle != idle_of(&agent) => self.aftermath.with_new_idle_time.push(agent),
            _ => {}
        }
        Ok(())
    }

    /// An admin neither opens what an owner has reserved, nor brings it back open.
    async fn reserve(
        &mut self,
        item: &Item,
        target: &EditableScope,
        agent: &AgentRow,
        wanted: Role,
        is_new: bool,
    ) -> Result<()> {
        let present = least_role(&mut self.writer, agent).await?;
        if present == wanted {
            return Ok(());
        }
        match (self.part.admin.may_grant(wanted.max(present)), self.purpose) {
            (Err(_), Purpose::Apply) => return Err(Error::NeedsRole("an owner")),
            (Err(_), Purpose::Rollback) if !is_new => {
                let text = format!(
                    "The roles that may use the {} stay, as only an owner may change them.",
                    item.title()
                );
                self.notices.add(NoticeKind::Skipped, text);
                return Ok(());
            }
            _ => {}
        }
        self.aftermath.reserved_boxes.extend(self.writer.boxes_of_agent(&agent.id).await?);
        reserve_agent(&mut self.writer, target.holder(), agent, wanted).await
    }

    /// An agent that stays only for its members' sake does not keep its model from going.
    pub(super) async fn release_model(&mut self, agent: &Item, going: &[&Item]) -> Result<()> {
        let Spec::Agent(spec) = &agent.spec else { return Ok(()) };
        let is_its_model = |item: &&Item| match (&item.spec, &item.place.team) {
            (Spec::Model(it), None) => spec.model == Some(format!("{}/{}", it.provider, it.name)),
            (Spec::Model(it), Some(team)) if team.id == agent.place.team_id() => {
                spec.model == Some(format!("team:{}/{}", it.provider, it.name))
            }
            _ => false,
        };
        if going.iter().any(is_its_model) {
            let (target, row) = (self.scope(&agent.place).await?, self.agent(&agent.place).await?);
            spec.put(&mut self.writer, target.holder(), row, Some(None)).await?;
        }
        Ok(())
    }
}
