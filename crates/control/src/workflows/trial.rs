//! A run for the Evaluator. It takes the same steps by the same rules as a real one, and stores nothing.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::WorkflowRunId;
use rowhouse_contract::proto::Fault;
use rowhouse_workshop::workflow::{Definition, Finished, Values};
use serde_json::{Map, Value};

use super::progress::{self, Next};
use super::{QuestionKind, StepRun};
use crate::scratch::{Scratch, TurnReport};
use crate::time::millis;
use crate::{Control, Result, Timestamp};

/// How long before a trial the run before it is said to have been.
const SINCE_PREVIOUS: Duration = Duration::from_hours(7 * 24);

pub(crate) struct Trial {
    /// What would have been delivered. Empty if nothing.
    pub(crate) result: String,
    /// Why it did not succeed.
    pub(crate) failure: Option<Fault>,
    pub(crate) steps: Vec<StepRun>,
    /// Of each try of a prompt, in order.
    pub(crate) turns: Vec<TurnReport>,
}

impl Control {
    /// The box has the definition's grant. Approvals are given at once, and a retry does not wait. Dropping the future
    /// stops it.
    pub(crate) async fn try_workflow(
        self: &Arc<Self>,
        scratch: &Scratch,
        definition: &Definition,
        inputs: Map<String, Value>,
        payload: Option<&str>,
    ) -> Result<Trial> {
        let (inputs, id, began) = (definition.bind(inputs)?, WorkflowRunId::random(), self.clock.now());
        let values = || Values {
            inputs: inputs.clone(),
            inputs_are_own: payload.is_none(),
            run_id: id.to_string(),
            started_at: format!("{:.0}", Timestamp(began).instant()),
            previous_at: format!("{:.0}", Timestamp(began - millis(SINCE_PREVIOUS)).instant()),
            payload: payload.map(|text| Finished::done(text.to_owned())),
            ..Values::default()
        };
        let (mut reached, mut turns) = (Vec::new(), Vec::new());
        let ending = loop {
            let row = match progress::next(definition, &reached, values(), self.clock.now()) {
                Next::Record(row) => row,
                Next::Try(mut row, step, task) => {
                    let conversation = self.conversation_for(scratch, &definition.name, step, &task).await?;
                    row.conversation_id = conversation.as_ref().map(|it| it.id().clone());
                    let mut tried =
                        self.perform_step(scratch, task, conversation.as_ref(), step.timeout).await?;
                    turns.extend(tried.turn.take());
                    progress::settled(row, step, tried, self.clock.now())
                }
                Next::Ask(row, question, _) => {
                    // As in a real run, so that a workflow that counts on a process across an approval fails here.
                    scratch.restart().await?;
                    let is_cut_off = question.kind == QuestionKind::CutOff;
                    let refusal = is_cut_off.then(|| Fault::new(row.cause.clone().unwrap_or_default(), ""));
                    progress::answered(row, question.kind, refusal, self.clock.now())
                }
                Next::End(ending) => break ending,
            };
            reached.truncate(row.place);
            reached.push(row);
        };
        let steps = StepRun::all(definition, reached);
        Ok(Trial { result: ending.result.unwrap_or_default(), failure: ending.fault, steps, turns })
    }
}
