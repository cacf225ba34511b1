//! A workflow and its versions, as the API shows them.

use std::collections::BTreeMap;

use rowhouse_store::{Reader, WorkflowRow, WorkflowVersionRow};
use rowhouse_workshop::Rights;
use rowhouse_workshop::workflow::{Action, Definition, Input, Step, Timing};
use serde::Serialize;
use utoipa::ToSchema;

use super::{StepKind, VersionOrigin, WorkflowRun};
use crate::{Result, Timestamp};

#[derive(Serialize, ToSchema)]
pub struct Workflow {
    id: String,
    name: String,
    agent: String,
    /// The active one.
    version: u32,
    /// Of that version.
    plan: WorkflowPlan,
    #[schema(required)]
    last_run: Option<WorkflowRun>,
    activated_at: Timestamp,
    created_at: Timestamp,
}

/// A definition, and what it does and may do.
#[derive(Serialize, ToSchema)]
pub struct WorkflowPlan {
    name: String,
    /// Its author's words.
    description: String,
    inputs: BTreeMap<String, Input>,
    steps: Vec<WorkflowStep>,
    #[schema(required)]
    schedule: Option<Timing>,
    /// All that its box gets.
    rights: Rights,
    /// The TOML. An agent may have written it, so show characters that cannot be seen as escapes.
    text: String,
}

#[derive(Serialize, ToSchema)]
pub struct WorkflowStep {
    name: String,
    kind: StepKind,
    /// What it does, in a sentence that Rowhouse has made from it.
    outline: String,
}

#[derive(Serialize, ToSchema)]
pub struct WorkflowVersion {
    number: u32,
    active: bool,
    origin: VersionOrigin,
    plan: WorkflowPlan,
    created_at: Timestamp,
}

/// What activating a text would do.
#[derive(Serialize, ToSchema)]
pub struct WorkflowCheck {
    pub(super) plan: WorkflowPlan,
    pub(super) agent: String,
    /// The active version of your workflow of that name, if you have one.
    #[schema(required)]
    pub(super) replaces: Option<u32>,
    /// What it asks for that you do not have. It can be activated only if this is empty.
    pub(super) beyond: Vec<String>,
}

impl Workflow {
    pub(crate) async fn read(reader: &mut Reader, row: WorkflowRow) -> Result<Self> {
        let last_run = reader.workflow_runs(&row.id, (i64::MAX, ""), 1).await?.pop();
        Ok(Self {
            id: row.id.to_string(),
            name: row.name,
            agent: row.agent,
            version: row.version,
            plan: WorkflowPlan::of(Definition::parse(&row.text)?, row.text),
            last_run: last_run.map(WorkflowRun::from),
            activated_at: Timestamp(row.activated_at),
            created_at: Timestamp(row.created_at),
        })
    }
}

impl WorkflowPlan {
    pub(crate) fn of(definition: Definition, text: String) -> Self {
        let Definition { name, description, inputs, steps, schedule, grant: rights, .. } = definition;
        let steps = steps.iter().map(WorkflowStep::of).collect();
        Self { name, description, inputs, steps, schedule, rights, text }
    }
}

impl WorkflowStep {
    fn of(step: &Step) -> Self {
        Self { name: step.name.clone(), kind: StepKind::of_step(step), outline: step.outline() }
    }
}

impl WorkflowVersion {
    pub(crate) fn of(row: WorkflowVersionRow, active: u32) -> Result<Self> {
        Ok(Self {
            number: row.number,
            active: row.number == active,
            origin: VersionOrigin::of(&row.origin),
            plan: WorkflowPlan::of(Definition::parse(&row.text)?, row.text),
            created_at: Timestamp(row.created_at),
        })
    }
}

impl StepKind {
    pub(super) fn of_step(step: &Step) -> Self {
        match step.action {
            Action::Script { .. } => Self::Script,
            Action::Connector { .. } => Self::Connector,
            Action::Prompt(_) => Self::Prompt,
            Action::Approval(_) => Self::Approval,
        }
    }
}
