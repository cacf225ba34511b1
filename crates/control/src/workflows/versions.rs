//! Activating a workflow, going back to an earlier version, and removing it.
//!
//! Only a person does these. No tool leads here, so an agent can write a definition and never make one run.

use std::sync::Arc;

use rowhouse_contract::ids::WorkflowId;
use rowhouse_store::{Reader, WorkflowRow, WorkflowRunRow, WorkflowVersionRow, Writer};
use rowhouse_workshop::workflow::Definition;
use serde::Deserialize;
use utoipa::ToSchema;

use super::ending::Remains;
use super::{VersionOrigin, Workflow, WorkflowCheck, WorkflowError, WorkflowPlan, WorkflowVersion};
use crate::access::{Caller, OwnBox, OwnWorkflow};
use crate::{Control, Error, Page, PageRequest, Result, audit, fields, scratch};

/// Of one member, in all their teams.
const WORKFLOWS: usize = 50;

/// Of one workflow, besides those that a remembered run has.
const KEPT_VERSIONS: u32 = 50;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewWorkflow {
    /// The definition, in TOML. At most 64 KiB.
    text: String,
}

/// A text that is a workflow, for an agent that its member may use.
pub struct CheckedWorkflow {
    own: OwnBox,
    definition: Definition,
    text: String,
}

impl CheckedWorkflow {
    pub(crate) fn own(&self) -> &OwnBox {
        &self.own
    }

    pub(crate) fn definition(&self) -> &Definition {
        &self.definition
    }

    async fn beyond(&self, reader: &mut Reader) -> Result<Vec<String>> {
        scratch::rights_beyond(reader, &self.own, &self.definition.grant).await
    }

    async fn require_within_rights(&self, reader: &mut Reader) -> Result<()> {
        let beyond = self.beyond(reader).await?;
        if beyond.is_empty() { Ok(()) } else { Err(WorkflowError::BeyondMember(beyond).into()) }
    }

    async fn namesake(&self, reader: &mut Reader) -> Result<Option<WorkflowRow>> {
        let me = self.own.caller().member();
        Ok(reader.workflow(&me.team_id, &me.id, &self.definition.name).await?)
    }
}

impl Control {
    /// By name.
    pub async fn workflows(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Workflow>> {
        let mut reader = self.store.read();
        let mut all = reader.workflows(&caller.member().id).await?;
        all.retain(|row| row.team_id == caller.member().team_id);
        let (rows, mut items) = (page.slice(all, |row| row.name.clone()), Vec::new());
        for row in rows.items {
            items.push(Workflow::read(&mut reader, row).await?);
        }
        Ok(Page { items, next_cursor: rows.next_cursor })
    }

    pub async fn workflow(&self, own: &OwnWorkflow) -> Result<Workflow> {
        Workflow::read(&mut self.store.read(), own.row().clone()).await
    }

    /// The latest first.
    pub async fn workflow_versions(
        &self,
        own: &OwnWorkflow,
        page: &PageRequest,
    ) -> Result<Page<WorkflowVersion>> {
        let before = page.parsed_cursor()?.unwrap_or(u32::MAX);
        let rows = self.store.read().workflow_versions(&own.row().id, before, page.rows()).await?;
        let Page { items, next_cursor } = page.cut(rows, |row| row.number.to_string());
        let items = items.into_iter().map(|row| WorkflowVersion::of(row, own.row().version));
        Ok(Page { items: items.collect::<Result<_>>()?, next_cursor })
    }

    pub async fn workflow_version(&self, own: &OwnWorkflow, number: &str) -> Result<WorkflowVersion> {
        WorkflowVersion::of(self.version_of(own, number).await?, own.row().version)
    }

    /// Changes nothing.
    pub async fn preview_workflow(&self, caller: &Caller, new: NewWorkflow) -> Result<WorkflowCheck> {
        let (checked, mut reader) = (self.read_workflow(caller, &new.text).await?, self.store.read());
        Ok(WorkflowCheck {
            beyond: checked.beyond(&mut reader).await?,
            replaces: checked.namesake(&mut reader).await?.map(|row| row.version),
            agent: checked.own.agent().name.clone(),
            plan: WorkflowPlan::of(checked.definition, checked.text),
        })
    }

    /// Makes the workflow of that name, or its next version.
    pub async fn add_workflow(&self, caller: &Caller, new: NewWorkflow) -> Result<Workflow> {
        let checked = self.read_workflow(caller, &new.text).await?;
        let mut writer = self.store.write().await?;
        let row = self.activate_workflow(&mut writer, &checked, VersionOrigin::Member).await?;
        writer.commit().await?;
        Workflow::read(&mut self.store.read(), row).await
    }

    pub async fn activate_workflow_version(&self, own: &OwnWorkflow, number: &str) -> Result<Workflow> {
        let version = self.version_of(own, number).await?;
        let checked = self.read_workflow(own.caller(), &version.text).await?;
        let mut writer = self.store.write().await?;
        let row = own.as_it_is_now(&mut writer).await?;
        let row = self.switch_workflow(&mut writer, &checked, &row, version.number).await?;
        writer.commit().await?;
        Workflow::read(&mut self.store.read(), row).await
    }

    /// Its runs are stopped, and go with it. What they delivered stays in the inbox.
    pub async fn remove_workflow(self: &Arc<Self>, own: &OwnWorkflow) -> Result<()> {
        let (mut writer, mut remains) = (self.store.write().await?, Remains::default());
        let row = own.as_it_is_now(&mut writer).await?;
        loop {
            let Some(run) = writer.workflow_runs(&row.id, (i64::MAX, ""), 1).await?.pop() else { break };
            self.forget_workflow_run(&mut writer, &run, &mut remains).await?;
        }
        writer.remove_workflow(&row.id).await?;
        audit::record(&mut writer, own.caller().member(), "workflow.remove", row.id.as_str(), "").await?;
        self.clock.wake_on_commit(&mut writer);
        self.commit_with_remains(writer, remains).await
    }

    /// For before the transaction of `activate_workflow` or `switch_workflow`.
    pub(crate) async fn check_workflow(&self, caller: &Caller, text: &str) -> Result<CheckedWorkflow> {
        let checked = self.read_workflow(caller, text).await?;
        checked.require_within_rights(&mut self.store.read()).await?;
        Ok(checked)
    }

    /// The caller has only to commit. The text that is active already makes no new version.
    pub(crate) async fn activate_workflow(
        &self,
        writer: &mut Writer,
        checked: &CheckedWorkflow,
        origin: VersionOrigin,
    ) -> Result<WorkflowRow> {
        let row = match checked.namesake(writer).await? {
            Some(row) if row.text == checked.text => {
                return self.switch_workflow(writer, checked, &row, row.version).await;
            }
            Some(row) => row,
            None => self.new_workflow(writer, checked).await?,
        };
        let version = WorkflowVersionRow {
            workflow_id: row.id.clone(),
            number: writer.latest_workflow_version(&row.id).await? + 1,
            text: checked.text.clone(),
            origin: origin.to_string(),
            created_at: self.clock.now(),
        };
        writer.add_workflow_version(&version).await?;
        writer.forget_workflow_versions(&row.id, version.number.saturating_sub(KEPT_VERSIONS)).await?;
        self.switch_workflow(writer, checked, &row, version.number).await
    }

    /// Makes a stored version the active one, with its schedule. `checked` is its text. Runs keep the version that
    /// they were queued with.
    pub(crate) async fn switch_workflow(
        &self,
        writer: &mut Writer,
        checked: &CheckedWorkflow,
        row: &WorkflowRow,
        number: u32,
    ) -> Result<WorkflowRow> {
        let stored = writer.workflow_version(&row.id, number).await?;
        let text = stored
            .map(|it| it.text)
            .filter(|text| *text == checked.text)
            .ok_or(Error::NotFound("version"))?;
        checked.require_within_rights(writer).await?;
        let (agent, me) = (checked.own.agent(), checked.own.caller().member());
        let earlier = &row.text;
        let row = WorkflowRow {
            agent_id: agent.id.clone(),
            agent: agent.name.clone(),
            version: number,
            text,
            activated_at: if number == row.version { row.activated_at } else { self.clock.now() },
            ..row.clone()
        };
        writer.put_workflow(&row).await?;
        self.keep_starts(writer, checked, &row, earlier).await?;
        audit::record(writer, me, "workflow.activate", row.id.as_str(), &format!("version {number}")).await?;
        Ok(row)
    }

    async fn read_workflow(&self, caller: &Caller, text: &str) -> Result<CheckedWorkflow> {
        let definition = Definition::parse(text)?;
        fields::name(&definition.name)?;
        let own = self.own_box(caller, definition.agent.as_deref()).await?;
        self.check_timing(&own, &definition)?;
        Ok(CheckedWorkflow { own, definition, text: text.to_owned() })
    }

    /// It has no version yet.
    async fn new_workflow(&self, writer: &mut Writer, checked: &CheckedWorkflow) -> Result<WorkflowRow> {
        let (me, agent, now) = (checked.own.caller().member(), checked.own.agent(), self.clock.now());
        if writer.workflows(&me.id).await?.len() >= WORKFLOWS {
            return Err(Error::TooMany { what: "workflows for one member", limit: WORKFLOWS });
        }
        let row = WorkflowRow {
            id: WorkflowId::random(),
            team_id: me.team_id.clone(),
            team: me.team.clone(),
            member_id: me.id.clone(),
            agent_id: agent.id.clone(),
            agent: agent.name.clone(),
            name: checked.definition.name.clone(),
            version: 0,
            text: String::new(),
            activated_at: now,
            previous_at: now,
            created_at: now,
        };
        writer.put_workflow(&row).await?;
        Ok(row)
    }

    async fn version_of(&self, own: &OwnWorkflow, number: &str) -> Result<WorkflowVersionRow> {
        let number = number.parse().map_err(|_| Error::NotFound("version"))?;
        self.store.read().workflow_version(&own.row().id, number).await?.ok_or(Error::NotFound("version"))
    }
}

pub(super) async fn definition_of(reader: &mut Reader, run: &WorkflowRunRow) -> Result<Definition> {
    let version = reader.workflow_version(&run.workflow_id, run.version).await?;
    Ok(Definition::parse(&version.ok_or(Error::NotFound("version"))?.text)?)
}
