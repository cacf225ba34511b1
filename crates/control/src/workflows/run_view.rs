//! A run and its steps, as the API shows them.

use rowhouse_contract::text::head;
use rowhouse_store::{Reader, WorkflowRunRow, WorkflowStepRow};
use rowhouse_workshop::workflow::{Definition, Step};
use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::progress::{total_cost, unreached};
use super::questions::Question;
use super::versions::definition_of;
use super::{QuestionKind, StepKind, StepState, WorkflowRunState, WorkflowSource};
use crate::access::{OwnWorkflow, OwnWorkflowRun};
use crate::money::dollars;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp};

/// Of a step's input and output, as a run is sent whole after each change.
pub(super) const SHOWN_BYTES: usize = 16 << 10;

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct WorkflowRun {
    pub(crate) id: String,
    /// Its name.
    workflow: String,
    version: u32,
    source: WorkflowSource,
    pub(crate) state: WorkflowRunState,
    due_at: Timestamp,
    #[schema(required)]
    started_at: Option<Timestamp>,
    #[schema(required)]
    pub(crate) ended_at: Option<Timestamp>,
    /// Why it did not succeed.
    #[schema(required)]
    cause: Option<String>,
    #[schema(required)]
    remedy: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct WorkflowRunDetail {
    #[serde(flatten)]
    pub(crate) run: WorkflowRun,
    #[schema(value_type = HashMap<String, Value>)]
    inputs: Map<String, Value>,
    /// What was sent to the webhook that started it.
    #[schema(required)]
    payload: Option<String>,
    /// All of its version's, in order.
    steps: Vec<StepRun>,
    /// What it waits for.
    #[schema(required)]
    question: Option<WorkflowQuestion>,
    /// What it delivered, as Markdown.
    #[schema(required)]
    result: Option<String>,
    tokens: u64,
    /// In US dollars. Null if a model has no price.
    #[schema(required)]
    cost: Option<f64>,
}

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct WorkflowQuestion {
    id: String,
    kind: QuestionKind,
    /// The step that it is about.
    #[schema(required)]
    step: Option<String>,
    /// Plain text, whole, with characters that cannot be seen written as escapes.
    text: String,
    /// From then on it counts as refused.
    expires_at: Timestamp,
}

/// All of its texts are plain, and as hostile as the box or the connector that they came from.
#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct StepRun {
    pub(crate) name: String,
    pub(crate) kind: StepKind,
    outline: String,
    pub(crate) state: StepState,
    tries: u32,
    /// Of those tries, the ones whose end is unknown.
    cut_offs: u32,
    /// What it was given: a script's variables and input, a call's arguments, the prompt or the question. At most
    /// the first 16 KiB.
    input: String,
    #[schema(required)]
    output: Option<String>,
    /// `output` is only the first 16 KiB.
    output_is_cut: bool,
    /// The end of a script's standard error.
    log: String,
    /// Why it, or its last try, did not succeed.
    #[schema(required)]
    cause: Option<String>,
    #[schema(required)]
    remedy: Option<String>,
    /// The id of a prompt's conversation.
    #[schema(required)]
    conversation: Option<String>,
    tokens: u64,
    /// In US dollars. Null if a model has no price.
    #[schema(required)]
    cost: Option<f64>,
    #[schema(required)]
    started_at: Option<Timestamp>,
    #[schema(required)]
    ended_at: Option<Timestamp>,
}

impl Control {
    /// The latest first.
    pub async fn workflow_runs(&self, own: &OwnWorkflow, page: &PageRequest) -> Result<Page<WorkflowRun>> {
        let rows = self.store.read().workflow_runs(&own.row().id, page.before()?, page.rows()).await?;
        Ok(page.cut(rows, |row| format!("{}.{}", row.due_at, row.id)).map(WorkflowRun::from))
    }

    pub async fn workflow_run(&self, own: &OwnWorkflowRun) -> Result<WorkflowRunDetail> {
        let mut reader = self.store.read();
        let row = own.as_it_is_now(&mut reader).await?;
        WorkflowRunDetail::read(&mut reader, row).await
    }

    /// Whole.
    pub async fn step_output(&self, own: &OwnWorkflowRun, step: &str) -> Result<String> {
        let steps = self.store.read().workflow_steps(&own.row().id).await?;
        steps
            .into_iter()
            .find(|row| row.name == step)
            .and_then(|row| row.output)
            .ok_or(Error::NotFound("output"))
    }
}

impl From<WorkflowRunRow> for WorkflowRun {
    fn from(row: WorkflowRunRow) -> Self {
        Self {
            id: row.id.to_string(),
            workflow: row.workflow,
            version: row.version,
            source: WorkflowSource::of(&row.source),
            state: WorkflowRunState::of(&row.state),
            due_at: Timestamp(row.due_at),
            started_at: row.started_at.map(Timestamp),
            ended_at: row.ended_at.map(Timestamp),
            cause: row.cause,
            remedy: row.remedy,
        }
    }
}

impl WorkflowRunDetail {
    /// The steps are read after the run, so one that has ended comes with all of them.
    pub(crate) async fn read(reader: &mut Reader, mut row: WorkflowRunRow) -> Result<Self> {
        let (definition, steps) = (definition_of(reader, &row).await?, reader.workflow_steps(&row.id).await?);
        let question =
            Question::of(&row)?.zip(row.wake_at).map(|(Question { id, kind, step, text }, expiry)| {
                WorkflowQuestion { id: id.to_string(), kind, step, text, expires_at: Timestamp(expiry) }
            });
        Ok(Self {
            inputs: serde_json::from_str(&row.inputs)?,
            payload: row.payload.take(),
            question,
            result: row.result.take(),
            tokens: steps.iter().map(|step| step.tokens).sum(),
            cost: total_cost(steps.iter().map(|step| step.cost)).map(dollars),
            steps: StepRun::all(&definition, steps),
            run: row.into(),
        })
    }

    /// With no output cut, for an export.
    pub(crate) async fn whole(reader: &mut Reader, row: WorkflowRunRow) -> Result<Self> {
        let id = row.id.clone();
        let mut detail = Self::read(reader, row).await?;
        for (step, stored) in detail.steps.iter_mut().zip(reader.workflow_steps(&id).await?) {
            (step.output, step.output_is_cut) = (stored.output, false);
        }
        Ok(detail)
    }
}

impl StepRun {
    /// `reached` are the first of the definition's.
    pub(super) fn all(definition: &Definition, reached: Vec<WorkflowStepRow>) -> Vec<Self> {
        let mut reached = reached.into_iter();
        let view =
            |(place, step)| Self::of(step, reached.next().unwrap_or_else(|| unreached(place, step, 0)));
        definition.steps.iter().enumerate().map(view).collect()
    }

    fn of(step: &Step, row: WorkflowStepRow) -> Self {
        let state = StepState::of(&row.state);
        Self {
            name: row.name,
            kind: StepKind::of(&row.kind),
            outline: step.outline(),
            state,
            tries: row.tries,
            cut_offs: row.cut_offs,
            input: row.input,
            output_is_cut: row.output.as_ref().is_some_and(|output| output.len() > SHOWN_BYTES),
            output: row.output.map(|output| head(&output, SHOWN_BYTES).to_owned()),
            log: row.log,
            cause: row.cause,
            remedy: row.remedy,
            conversation: row.conversation_id.map(|id| id.to_string()),
            tokens: row.tokens,
            cost: row.cost.map(dollars),
            started_at: (state != StepState::Pending).then_some(Timestamp(row.started_at)),
            ended_at: row.ended_at.map(Timestamp),
        }
    }
}
