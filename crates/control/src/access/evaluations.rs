//! Whose a suite or an evaluation is. No role opens another member's.

use rowhouse_store::{EvaluationRow, SuiteRow};

use super::Caller;
use crate::fields::folded;
use crate::{Control, Error, Result};

/// One of the caller's suites, as it was when access was checked.
pub struct OwnSuite {
    caller: Caller,
    row: SuiteRow,
}

impl OwnSuite {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &SuiteRow {
        &self.row
    }
}

/// The same for an evaluation.
pub struct OwnEvaluation {
    caller: Caller,
    row: EvaluationRow,
}

impl OwnEvaluation {
    pub(crate) fn caller(&self) -> &Caller {
        &self.caller
    }

    pub(crate) fn row(&self) -> &EvaluationRow {
        &self.row
    }
}

impl Control {
    /// By id or name.
    pub async fn own_suite(&self, caller: &Caller, suite: &str) -> Result<OwnSuite> {
        let me = caller.member();
        let row = self.store.read().suite(&me.team_id, &me.id, &folded(suite)).await?;
        Ok(OwnSuite { caller: caller.clone(), row: row.ok_or(Error::NotFound("suite"))? })
    }

    pub async fn own_evaluation(&self, caller: &Caller, id: &str) -> Result<OwnEvaluation> {
        let me = caller.member();
        let row = self.store.read().evaluation(&me.team_id, &me.id, id).await?;
        Ok(OwnEvaluation { caller: caller.clone(), row: row.ok_or(Error::NotFound("evaluation"))? })
    }
}
