//! Whose a project is.

use rowhouse_contract::ids::ProjectId;
use rowhouse_store::ProjectRow;

use super::Caller;
use crate::memory::name_key;
use crate::{Control, Error, Result};

/// One of the caller's projects, as it was when access was checked.
pub struct OwnProject {
    caller: Caller,
    row: ProjectRow,
}

impl OwnProject {
    pub(crate) fn id(&self) -> &ProjectId {
        &self.row.id
    }

    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &ProjectRow {
        &self.row
    }
}

impl Control {
    /// By id or name. No role opens another member's project.
    pub async fn own_project(&self, caller: &Caller, project: &str) -> Result<OwnProject> {
        let me = caller.member();
        let row = self.store.read().project(&me.team_id, &me.id, &name_key(project)).await?;
        Ok(OwnProject { caller: caller.clone(), row: row.ok_or(Error::NotFound("project"))? })
    }
}
