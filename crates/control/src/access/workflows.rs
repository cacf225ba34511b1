//! Whose a workflow and its runs are, and for whom a run acts.

use rowhouse_store::{Reader, WorkflowRow, WorkflowRunRow};

use super::{Caller, OwnBox};
use crate::fields::folded;
use crate::{Control, Error, Result};

/// One of the caller's workflows, as it was when access was checked.
pub struct OwnWorkflow {
    caller: Caller,
    row: WorkflowRow,
}

impl OwnWorkflow {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &WorkflowRow {
        &self.row
    }

    pub(crate) async fn as_it_is_now(&self, reader: &mut Reader) -> Result<WorkflowRow> {
        reader.find_workflow(&self.row.id).await?.ok_or(Error::NotFound("workflow"))
    }
}

/// A run of one of the caller's workflows, as it was when access was checked.
pub struct OwnWorkflowRun {
    caller: Caller,
    row: WorkflowRunRow,
}

impl OwnWorkflowRun {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &WorkflowRunRow {
        &self.row
    }

    pub(crate) async fn as_it_is_now(&self, reader: &mut Reader) -> Result<WorkflowRunRow> {
        reader.workflow_run(&self.row.id).await?.ok_or(Error::NotFound("run"))
    }
}

impl Control {
    /// By id or name. No role opens another member's workflow.
    pub async fn own_workflow(&self, caller: &Caller, workflow: &str) -> Result<OwnWorkflow> {
        let me = caller.member();
        let row = self.store.read().workflow(&me.team_id, &me.id, &folded(workflow)).await?;
        Ok(OwnWorkflow { caller: caller.clone(), row: row.ok_or(Error::NotFound("workflow"))? })
    }

    pub async fn own_workflow_run(&self, caller: &Caller, id: &str) -> Result<OwnWorkflowRun> {
        let (me, id) = (caller.member(), id.parse().map_err(|_| Error::NotFound("run"))?);
        let row = self.store.read().workflow_run(&id).await?;
        let row = row.filter(|row| row.member_id == me.id && row.team_id == me.team_id);
        Ok(OwnWorkflowRun { caller: caller.clone(), row: row.ok_or(Error::NotFound("run"))? })
    }

    /// Each step has the rights that the member has as it starts. `None` if they are suspended or have left.
    pub(crate) async fn box_of_workflow_run(&self, run: &WorkflowRunRow) -> Result<Option<OwnBox>> {
        let Some(caller) = self.caller_for(&run.team_id, &run.member_id).await? else { return Ok(None) };
        self.own_box(&caller, Some(run.agent_id.as_str())).await.map(Some)
    }
}
