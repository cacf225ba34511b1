//! What came of each step of a workflow's run.

use rowhouse_contract::ids::{ConversationId, WorkflowRunId};

use crate::values::{Param, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct WorkflowStepRow {
        /// Counted from 0.
        place: usize,
        name: String,
        kind: String,
        state: String,
        tries: u32,
        /// Of those tries.
        cut_offs: u32,
        input: String,
        output: Option<String>,
        log: String,
        cause: Option<String>,
        remedy: Option<String>,
        /// Of its last try, if it is a prompt.
        conversation_id: Option<ConversationId>,
        tokens: u64,
        /// In billionths of a dollar. `None` if a model has no price.
        cost: Option<u64>,
        started_at: i64,
        ended_at: Option<i64>,
    }
}

impl Reader {
    /// Those that the run has reached, in order.
    pub async fn workflow_steps(&mut self, run: &WorkflowRunId) -> Result<Vec<WorkflowStepRow>> {
        self.all("SELECT * FROM workflow_steps WHERE run_id = $1 ORDER BY place", &[run]).await
    }
}

impl Writer {
    /// A conversation that has been deleted meanwhile is left out.
    pub async fn put_workflow_step(&mut self, run: &WorkflowRunId, step: &WorkflowStepRow) -> Result<()> {
        let sql = "INSERT INTO workflow_steps (run_id, place, name, kind, state, tries, cut_offs, input, output, log,
                       cause, remedy, conversation_id, tokens, cost, started_at, ended_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
                       (SELECT id FROM conversations WHERE id = $13), $14, $15, $16, $17)
                   ON CONFLICT (run_id, place) DO UPDATE SET state = $5, tries = $6, cut_offs = $7, input = $8,
                       output = $9, log = $10, cause = $11, remedy = $12, conversation_id = excluded.conversation_id,
                       tokens = $14, cost = $15, ended_at = $17";
        #[rustfmt::skip]
        let values: [&dyn Param; 17] = [
            run, &step.place, &step.name, &step.kind, &step.state, &step.tries, &step.cut_offs, &step.input,
            &step.output, &step.log, &step.cause, &step.remedy, &step.conversation_id, &step.tokens, &step.cost,
            &step.started_at, &step.ended_at,
        ];
        self.run(sql, &values).await
    }
}
