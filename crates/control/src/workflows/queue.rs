//! Putting a run in the queue, and taking it out or putting it back by hand.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::WorkflowRunId;
use rowhouse_store::{WorkflowRow, WorkflowRunRow, Writer};
use rowhouse_workshop::workflow::Definition;
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::ending::{Ending, Remains};
use super::progress::has_passed;
use super::questions::Question;
use super::versions::definition_of;
use super::{StepState, WorkflowError, WorkflowRunDetail, WorkflowRunState, WorkflowSource};
use crate::access::{OwnWorkflow, OwnWorkflowRun};
use crate::channels::Channel;
use crate::guardian::Hold;
use crate::runs::{PUNCTUALITY, write_channels};
use crate::time::millis;
use crate::{Control, Error, Result, audit};

/// Of one member, the runs that have not ended. Each may have a box on disk.
const OPEN_RUNS: usize = 50;

/// Of one workflow. Many pile up behind a run that waits, and would push those that did something out of its history.
const KEPT_SKIPS: usize = 10;

/// How long the question waits whether a run may start.
const START_WAIT: Duration = Duration::from_hours(24);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowStart {
    /// By name. Text that spells a number, a boolean or JSON is taken for it where the input has that type.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    inputs: Map<String, Value>,
}

pub(crate) struct NewWorkflowRun<'a> {
    pub(crate) source: WorkflowSource,
    /// Of the schedule, trigger or conversation.
    pub(crate) source_id: Option<&'a str>,
    pub(crate) inputs: Map<String, Value>,
    pub(crate) payload: Option<&'a str>,
    /// Where else its items are announced. `None` for wherever the member can be reached.
    pub(crate) channels: Option<&'a [Channel]>,
    /// By the clock, and not in the future.
    pub(crate) due_at: i64,
    /// If the Guardian holds it, it starts only once the member has seen its inputs and approved.
    pub(crate) held: Option<Hold>,
}

impl Control {
    /// The run is on disk when this returns.
    pub async fn start_workflow(&self, own: &OwnWorkflow, start: WorkflowStart) -> Result<WorkflowRunDetail> {
        self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
        let mut writer = self.store.write().await?;
        let workflow = own.as_it_is_now(&mut writer).await?;
        let new = NewWorkflowRun {
            source: WorkflowSource::Hand,
            source_id: None,
            inputs: start.inputs,
            payload: None,
            channels: None,
            due_at: self.clock.now(),
            held: None,
        };
        let run = self.queue_workflow_run(&mut writer, &workflow, new).await?;
        audit::record(
            &mut writer,
            own.caller().member(),
            "workflow.start",
            workflow.id.as_str(),
            run.id.as_str(),
        )
        .await?;
        let detail = WorkflowRunDetail::read(&mut writer, run).await?;
        writer.commit().await?;
        Ok(detail)
    }

    /// The caller has only to commit. Whether the member may use the agent is asked at each step.
    ///
    /// Nobody is there to hear that a schedule's run cannot be queued, so that is recorded as one that has ended.
    pub(crate) async fn queue_workflow_run(
        &self,
        writer: &mut Writer,
        workflow: &WorkflowRow,
        new: NewWorkflowRun<'_>,
    ) -> Result<WorkflowRunRow> {
        let now = self.clock.now();
        let mut run = WorkflowRunRow {
            id: WorkflowRunId::random(),
            workflow_id: workflow.id.clone(),
            workflow: workflow.name.clone(),
            version: workflow.version,
            team_id: workflow.team_id.clone(),
            member_id: workflow.member_id.clone(),
            agent_id: workflow.agent_id.clone(),
            source: new.source.to_string(),
            source_id: new.source_id.map(str::to_owned),
            inputs: "{}".into(),
            payload: new.payload.map(str::to_owned),
            channels: new.channels.map(write_channels),
            due_at: new.due_at,
            late: now - new.due_at > millis(PUNCTUALITY),
            queued_at: now,
            state: WorkflowRunState::Queued.to_string(),
            wake_at: Some(now),
            edge_id: None,
            claims: 0,
            box_id: None,
            started_at: None,
            previous_at: None,
            deadline: None,
            question: None,
            ended_at: None,
            result: None,
            cause: None,
            remedy: None,
        };
        let open = writer.open_workflow_runs(&run.member_id).await?;
        let is_scheduled = new.source == WorkflowSource::Schedule;
        if is_scheduled && open.iter().any(|other| other.source_id == run.source_id) {
            writer.forget_skipped_runs(&workflow.id, KEPT_SKIPS - 1).await?;
            return self.close_workflow_run(writer, run, Ending::behind_another()).await;
        }
        let inputs = match admit(workflow, new.inputs.clone(), open.len()) {
            Ok(inputs) => inputs,
            Err(error) if is_scheduled => {
                // For a retry, which gets the defaults too, and is refused if the inputs do not fit.
                let bound = Definition::parse(&workflow.text)?.bind(new.inputs.clone());
                run.inputs = serde_json::to_string(&bound.unwrap_or(new.inputs))?;
                return self.close_workflow_run(writer, run, Ending::failed(&error)).await;
            }
            Err(error) => return Err(error),
        };
        run.inputs = serde_json::to_string(&inputs)?;
        if let Some(hold) = &new.held {
            self.ask_member(writer, &mut run, Question::of_start(hold, &inputs), START_WAIT).await?;
        } else {
            self.save_workflow_run(writer, &run).await?;
        }
        Ok(run)
    }

    /// A step that is at work is stopped with the run's box.
    pub async fn cancel_workflow_run(self: &Arc<Self>, own: &OwnWorkflowRun) -> Result<WorkflowRunDetail> {
        let mut writer = self.store.write().await?;
        let run = own.as_it_is_now(&mut writer).await?;
        if run.ended_at.is_some() {
            return Err(WorkflowError::Ended(WorkflowRunState::of(&run.state)).into());
        }
        let (me, mut remains) = (own.caller().member(), Remains::default());
        audit::record(&mut writer, me, "workflow.cancel", run.workflow_id.as_str(), run.id.as_str()).await?;
        self.end_workflow_run(&mut writer, run, Ending::bare(WorkflowRunState::Cancelled), &mut remains)
            .await?;
        self.commit_with_remains(writer, remains).await?;
        self.workflow_run(own).await
    }

    /// Goes on at the step that ended the run, in a new box. The results of the steps before it stand.
    pub async fn retry_workflow_run(&self, own: &OwnWorkflowRun) -> Result<WorkflowRunDetail> {
        use WorkflowRunState::{Cancelled, Failed, Refused};
        self.own_box(own.caller(), Some(own.row().agent_id.as_str())).await?;
        let (mut writer, now) = (self.store.write().await?, self.clock.now());
        let mut run = own.as_it_is_now(&mut writer).await?;
        let state = WorkflowRunState::of(&run.state);
        if !matches!(state, Failed | Refused | Cancelled) {
            return Err(WorkflowError::NotRetryable(state).into());
        }
        // Its version may have rights that the member has since taken away.
        let workflow = writer.find_workflow(&run.workflow_id).await?.ok_or(Error::NotFound("workflow"))?;
        if workflow.version != run.version {
            return Err(WorkflowError::VersionNotActive(run.version).into());
        }
        let open = writer.open_workflow_runs(&run.member_id).await?.len();
        let inputs: Map<String, Value> = serde_json::from_str(&run.inputs)?;
        admit(&workflow, inputs.clone(), open)?;

        let (definition, last) =
            (definition_of(&mut writer, &run).await?, writer.workflow_steps(&run.id).await?.pop());
        if let Some(mut step) = last.filter(|row| !has_passed(&definition, row)) {
            (step.state, step.ended_at) = (StepState::Retrying.to_string(), None);
            writer.put_workflow_step(&run.id, &step).await?;
        }
        (run.queued_at, run.box_id, run.ended_at, run.cause, run.remedy) = (now, None, None, None, None);
        // The Guardian may have held its start, and a retry is no answer to that.
        if run.started_at.is_none() && WorkflowSource::of(&run.source) == WorkflowSource::Conversation {
            self.ask_member(&mut writer, &mut run, Question::of_retried_start(&inputs), START_WAIT).await?;
        } else {
            self.requeue_workflow_run(&mut writer, run.clone(), now).await?;
        }
        self.withdraw_items(&mut writer, &run.member_id, run.workflow_id.as_str()).await?;
        let me = own.caller().member();
        audit::record(&mut writer, me, "workflow.retry", run.workflow_id.as_str(), run.id.as_str()).await?;
        writer.commit().await?;
        self.workflow_run(own).await
    }

    /// Any edge may take it from `at` on.
    pub(super) async fn requeue_workflow_run(
        &self,
        writer: &mut Writer,
        run: WorkflowRunRow,
        at: i64,
    ) -> Result<()> {
        let state = WorkflowRunState::Queued.to_string();
        let run =
            WorkflowRunRow { state, wake_at: Some(at), edge_id: None, deadline: None, question: None, ..run };
        self.save_workflow_run(writer, &run).await
    }
}

/// The inputs with their defaults, if they fit and the member has room for another run.
fn admit(workflow: &WorkflowRow, inputs: Map<String, Value>, open: usize) -> Result<Map<String, Value>> {
    if open >= OPEN_RUNS {
        return Err(Error::TooManyAtOnce { what: "runs of workflows", limit: OPEN_RUNS });
    }
    Ok(Definition::parse(&workflow.text)?.bind(inputs)?)
}
