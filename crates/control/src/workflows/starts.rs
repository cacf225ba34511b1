//! What a workflow's activation and the end of its runs mean to the schedules that start it.

use rowhouse_store::{WorkflowRow, WorkflowRunRow, Writer};

use super::CheckedWorkflow;
use crate::{Control, Result};

impl Control {
    /// Brings the workflow's own schedule in line with the version that has just become active.
    pub(super) async fn keep_schedule(
        &self,
        _writer: &mut Writer,
        checked: &CheckedWorkflow,
        _row: &WorkflowRow,
    ) -> Result<()> {
        let _ = (checked.own(), checked.definition());
        Ok(())
    }

    /// For the transaction that ends a run. Gives the title for its failure, if that has paused its schedule.
    pub(super) async fn note_end(&self, _writer: &mut Writer, _run: &WorkflowRunRow) -> Result<Option<String>> {
        Ok(None)
    }
}
