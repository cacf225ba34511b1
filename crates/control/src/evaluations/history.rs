//! Stored evaluations, as the API shows them.

use rowhouse_contract::ids::{EvaluationId, OperationId};
use rowhouse_store::{EvaluationRow, NewEvaluationRow, Reader, SuiteRow, Writer};
use rowhouse_workshop::{CaseResult, CaseVerdict, Comparison, Report, junit};
use serde::Serialize;
use utoipa::ToSchema;

use crate::access::{Caller, OwnBox, OwnEvaluation};
use crate::edges::Change;
use crate::operations::OperationState;
use crate::time::now;
use crate::{Control, Page, PageRequest, Result, Timestamp, audit};

/// Of one member in one team.
const KEPT: usize = 50;

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EvaluationState {
    Running,
    /// Every run of every case passed.
    Passed,
    Failed,
    Cancelled,
    /// It was cut off, as by a restart. It has the results up to then.
    Interrupted,
}

#[derive(Serialize, ToSchema)]
pub struct Evaluation {
    id: String,
    /// The suite's.
    name: String,
    agent: String,
    #[schema(required)]
    skill: Option<String>,
    #[schema(required)]
    workflow: Option<String>,
    /// One for each variant.
    labels: Vec<String>,
    state: EvaluationState,
    /// Cases, times runs, times variants.
    total: u32,
    done: u32,
    passed: u32,
    /// The id by which it is followed and cancelled. Null for one of the Optimizer's, and for an old one.
    #[schema(required)]
    operation: Option<String>,
    created_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct EvaluationResults {
    #[serde(flatten)]
    evaluation: Evaluation,
    /// One for each variant, with the runs that have ended.
    reports: Vec<Report>,
    /// Null unless it has two variants and is complete.
    #[schema(required)]
    comparison: Option<Comparison>,
}

/// All that is stored of an evaluation before its first result.
pub(super) struct Heading {
    pub(super) name: String,
    pub(super) skill: Option<String>,
    pub(super) workflow: Option<String>,
    pub(super) labels: Vec<String>,
    pub(super) total: usize,
}

impl Control {
    /// The latest first.
    pub async fn evaluations(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Evaluation>> {
        let me = caller.member();
        let rows = self.store.read().evaluations(&me.team_id, &me.id, page.before()?, page.rows()).await?;
        Ok(page.cut(rows, |row| format!("{}.{}", row.created_at, row.id)).map(Evaluation::from))
    }

    pub async fn evaluation_results(&self, own: &OwnEvaluation) -> Result<EvaluationResults> {
        EvaluationResults::read(&mut self.store.read(), own.row().clone()).await
    }

    pub async fn evaluation_junit(&self, own: &OwnEvaluation) -> Result<String> {
        let EvaluationResults { evaluation, reports, .. } = self.evaluation_results(own).await?;
        let missing = (evaluation.total - evaluation.done) as usize;
        Ok(junit(&evaluation.name, &reports, missing))
    }

    /// One that runs is stopped.
    pub async fn remove_evaluation(&self, own: &OwnEvaluation) -> Result<()> {
        let (row, mut writer) = (own.row(), self.store.write().await?);
        let running = row.operation_id.as_ref().filter(|_| state_of(row) == EvaluationState::Running);
        if let Some(operation) = running {
            writer.ask_to_cancel_operation(operation).await?;
        }
        writer.remove_evaluation(&row.id).await?;
        audit::record(&mut writer, own.caller().member(), "evaluation.remove", row.id.as_str(), "").await?;
        writer.commit().await?;
        if let Some(operation) = running {
            self.announce(Change::Operation(operation.clone()));
        }
        Ok(())
    }
}

/// Stores one that [`Control::evaluate`] has run, so that it has a page.
pub(crate) async fn record_evaluation(
    writer: &mut Writer,
    own: &OwnBox,
    suite: &SuiteRow,
    reports: &[Report],
) -> Result<EvaluationId> {
    let heading = Heading {
        name: suite.name.clone(),
        skill: suite.skill.clone(),
        workflow: suite.workflow.clone(),
        labels: reports.iter().map(|report| report.label.clone()).collect(),
        total: reports.iter().map(|report| report.results.len()).sum(),
    };
    let (id, mut place) = (EvaluationId::random(), 0);
    heading.store(writer, own, &id, None).await?;
    for (variant, report) in reports.iter().enumerate() {
        for result in &report.results {
            store_result(writer, &id, place, variant, result).await?;
            place += 1;
        }
    }
    Ok(id)
}

pub(super) async fn store_result(
    writer: &mut Writer,
    id: &EvaluationId,
    place: usize,
    variant: usize,
    result: &CaseResult,
) -> Result<()> {
    let (passed, body) = (result.verdict == CaseVerdict::Passed, serde_json::to_string(result)?);
    Ok(writer.add_evaluation_result(id, place, variant, passed, &body).await?)
}

impl Heading {
    pub(super) async fn store(
        self,
        writer: &mut Writer,
        own: &OwnBox,
        id: &EvaluationId,
        operation: Option<OperationId>,
    ) -> Result<()> {
        let (me, Self { name, skill, workflow, labels, total }) = (own.caller().member(), self);
        let (name, labels) = (&name, &serde_json::to_string(&labels)?);
        let (team, member, agent, at) = (&me.team_id, &me.id, &own.agent().id, now());
        let row =
            NewEvaluationRow { id, team, member, agent, name, skill, workflow, labels, total, operation, at };
        Ok(writer.add_evaluation(row, KEPT).await?)
    }
}

impl EvaluationResults {
    pub(crate) async fn read(reader: &mut Reader, row: EvaluationRow) -> Result<Self> {
        let results = reader.evaluation_results(&row.id).await?;
        let evaluation = Evaluation::from(row);
        let empty = |label: &String| Report { label: label.clone(), results: Vec::new() };
        let mut reports: Vec<Report> = evaluation.labels.iter().map(empty).collect();
        for result in results {
            if let Some(report) = reports.get_mut(result.variant as usize) {
                report.results.push(serde_json::from_str(&result.body)?);
            }
        }
        let comparison = match &reports[..] {
            [first, second] if evaluation.done == evaluation.total => Some(Comparison::of(first, second)),
            _ => None,
        };
        Ok(Self { evaluation, reports, comparison })
    }
}

fn state_of(row: &EvaluationRow) -> EvaluationState {
    match row.operation_state.as_deref().map(OperationState::of) {
        _ if row.passed == row.total => EvaluationState::Passed,
        _ if row.done == row.total => EvaluationState::Failed,
        Some(OperationState::Running) => EvaluationState::Running,
        Some(OperationState::Cancelled) => EvaluationState::Cancelled,
        _ => EvaluationState::Interrupted,
    }
}

impl From<EvaluationRow> for Evaluation {
    fn from(row: EvaluationRow) -> Self {
        Self {
            id: row.id.to_string(),
            state: state_of(&row),
            name: row.name,
            agent: row.agent,
            skill: row.skill,
            workflow: row.workflow,
            labels: serde_json::from_str(&row.labels).unwrap_or_default(),
            total: row.total,
            done: row.done,
            passed: row.passed,
            operation: row.operation_id.map(|id| id.to_string()),
            created_at: Timestamp(row.created_at),
        }
    }
}
