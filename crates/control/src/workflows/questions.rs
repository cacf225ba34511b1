//! What a run asks its member. The question is in the run's row, so waiting takes no task and outlasts any restart.

use std::time::Duration;

use rowhouse_contract::ids::{ItemId, WorkflowRunId};
use rowhouse_contract::proto::Fault;
use rowhouse_store::{ItemRow, MemberRow, WorkflowRunRow, WorkflowStepRow, Writer};
use rowhouse_workshop::workflow::Step;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::ending::Ending;
use super::progress::answered;
use super::{QuestionKind, WorkflowError, WorkflowRunDetail, WorkflowRunState};
use crate::access::{OwnWorkflowRun, Role};
use crate::approvals::visible;
use crate::guardian::Hold;
use crate::inbox::{ItemKind, ItemState};
use crate::time::millis;
use crate::{Control, Error, Result, audit};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkflowDecision {
    approve: bool,
    /// The id of the question that you have read. With it, the answer cannot go to one that the run has asked since.
    question: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Question {
    /// That of its item in the inbox.
    pub(super) id: ItemId,
    pub(super) kind: QuestionKind,
    pub(super) step: Option<String>,
    pub(super) text: String,
}

impl Question {
    pub(super) fn of(run: &WorkflowRunRow) -> Result<Option<Self>> {
        Ok(run.question.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub(super) fn of_start(hold: &Hold, inputs: &Map<String, Value>) -> Self {
        let why = format!(
            "An agent wants to start this workflow. The Guardian holds that, as its box has read {}.",
            visible(&hold.to_string())
        );
        Self::with_inputs(why, inputs)
    }

    pub(super) fn of_retried_start(inputs: &Map<String, Value>) -> Self {
        Self::with_inputs("An agent wanted to start this workflow, and the run never began.".into(), inputs)
    }

    fn with_inputs(why: String, inputs: &Map<String, Value>) -> Self {
        let lines = inputs.iter().map(|(name, value)| format!("\n{name} = {value}"));
        Self::new(QuestionKind::Start, None, &[why].into_iter().chain(lines).collect::<String>())
    }

    pub(super) fn of_approval(step: &Step, text: &str) -> Self {
        Self::new(QuestionKind::Approval, Some(step), text)
    }

    pub(super) fn of_cut_off(step: &Step, row: &WorkflowStepRow) -> Self {
        let text = format!(
            "{}\n\nThe step: {}.\nCheck whether it has had its effect. Approve to run it again from its start, or \
             refuse to have it count as failed.",
            row.cause.as_deref().unwrap_or_default(),
            step.outline(),
        );
        Self::new(QuestionKind::CutOff, Some(step), &text)
    }

    /// Its text may hold a stranger's, who gains from its being misread.
    fn new(kind: QuestionKind, step: Option<&Step>, text: &str) -> Self {
        let text = text.lines().map(visible).collect::<Vec<_>>().join("\n");
        Self { id: ItemId::random(), kind, step: step.map(|step| step.name.clone()), text }
    }

    /// It holds only names, as it may be shown on a locked screen.
    fn title(&self, workflow: &str) -> String {
        match (self.kind, self.step.as_deref().unwrap_or_default()) {
            (QuestionKind::Start, _) => format!("The workflow {workflow} needs approval to start"),
            (QuestionKind::Approval, step) => format!("The workflow {workflow} needs approval: {step}"),
            (QuestionKind::CutOff, step) => {
                format!("The workflow {workflow} was cut off in {step}. Run that again?")
            }
        }
    }
}

impl Control {
    /// The run waits from now on, and no edge has it.
    pub(super) async fn ask_member(
        &self,
        writer: &mut Writer,
        run: &mut WorkflowRunRow,
        question: Question,
        wait: Duration,
    ) -> Result<()> {
        let expiry = Some(self.clock.now() + millis(wait));
        (run.state, run.wake_at) = (WorkflowRunState::Waiting.to_string(), expiry);
        (run.question, run.edge_id, run.deadline) = (Some(serde_json::to_string(&question)?), None, None);
        self.save_workflow_run(writer, run).await?;
        let title = question.title(&run.workflow);
        let item = self.item_of(writer, run, ItemKind::Approval, &title, &question.text).await?;
        let Some(item) = item else { return Ok(()) };
        let subject = Some(run.id.to_string());
        self.add_item(writer, &ItemRow { id: question.id, subject, due_at: expiry, ..item }).await
    }

    pub async fn decide_workflow_run(
        &self,
        own: &OwnWorkflowRun,
        WorkflowDecision { approve, question }: WorkflowDecision,
    ) -> Result<WorkflowRunDetail> {
        self.decide_question(own.caller().member(), &own.row().id, question.as_deref(), approve).await?;
        self.workflow_run(own).await
    }

    /// For the item that shows a run's question. `member` is its owner, in the run's team.
    pub(crate) async fn decide_workflow_item(
        &self,
        member: &MemberRow,
        item: &ItemRow,
        run: &WorkflowRunId,
        approve: bool,
    ) -> Result<()> {
        if item.is_cut && approve {
            return Err(WorkflowError::NotShownWhole(run.clone()).into());
        }
        self.decide_question(member, run, Some(item.id.as_str()), approve).await
    }

    async fn decide_question(
        &self,
        member: &MemberRow,
        run: &WorkflowRunId,
        meant: Option<&str>,
        approve: bool,
    ) -> Result<()> {
        Role::of(member).require_work()?;
        let mut writer = self.store.write().await?;
        let run = writer.workflow_run(run).await?.ok_or(Error::NotFound("run"))?;
        let is_open = |question: &Question| {
            meant.is_none_or(|id| id == question.id.as_str()) && run.wake_at > Some(self.clock.now())
        };
        let question = Question::of(&run)?.filter(is_open).ok_or(WorkflowError::NoQuestion)?;
        let (action, state) = if approve {
            ("workflow.approve", ItemState::Approved)
        } else {
            ("workflow.refuse", ItemState::Refused)
        };
        audit::record(&mut writer, member, action, run.workflow_id.as_str(), run.id.as_str()).await?;
        self.answer_question(&mut writer, run, question.kind, state).await?;
        Ok(writer.commit().await?)
    }

    /// `answer` is what becomes of its item. Anything but `Approved` is a refusal.
    pub(super) async fn answer_question(
        &self,
        writer: &mut Writer,
        run: WorkflowRunRow,
        kind: QuestionKind,
        answer: ItemState,
    ) -> Result<()> {
        for item in writer.unhandled_items_about(&run.member_id, run.id.as_str()).await? {
            self.move_item(writer, item, answer, None).await?;
        }
        let cause = match (answer, kind) {
            (ItemState::Approved, _) => None,
            (ItemState::Refused, QuestionKind::CutOff) => {
                Some("It was cut off, and you chose not to run it again.")
            }
            (ItemState::Refused, _) => Some("You refused it."),
            (_, QuestionKind::CutOff) => {
                Some("It was cut off, and nobody said in time whether to run it again.")
            }
            _ => Some("Nobody answered in time, which counts as a refusal."),
        };
        let (refusal, now) =
            (cause.map(|cause| Fault::new(cause, "Retry the run to go on from here.")), self.clock.now());
        match (writer.workflow_steps(&run.id).await?.pop(), refusal) {
            (Some(step), refusal) => {
                writer.put_workflow_step(&run.id, &answered(step, kind, refusal, now)).await?
            }
            (None, Some(refusal)) => {
                let ending = Ending::because(WorkflowRunState::Refused, refusal);
                return self.close_workflow_run(writer, run, ending).await.map(drop);
            }
            (None, None) => {}
        }
        self.requeue_workflow_run(writer, run, now).await
    }
}
