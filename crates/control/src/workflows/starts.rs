//! What a workflow is to the schedules and triggers that start it.

use rowhouse_contract::ids::{BoxId, WorkflowId};
use rowhouse_store::{ProjectRow, Reader, WorkflowRow, WorkflowRunRow, Writer};
use rowhouse_workshop::workflow::Definition;
use serde_json::{Map, Value};

use super::{CheckedWorkflow, WorkflowSource};
use crate::access::{Caller, OwnBox};
use crate::guardian::{Source, SourceKind};
use crate::inbox::{ItemKind, Post};
use crate::runs::RunState;
use crate::{Control, Error, Result, schedules};

/// Where the runs of a new schedule or trigger take place.
pub(crate) struct Venue {
    pub(crate) own: OwnBox,
    pub(crate) project: Option<ProjectRow>,
    pub(crate) workflow: Option<WorkflowRow>,
}

impl Control {
    pub(crate) async fn venue(
        &self,
        caller: &Caller,
        agent: Option<&str>,
        project: Option<&str>,
        workflow: Option<&str>,
    ) -> Result<Venue> {
        let Some(workflow) = workflow else {
            let (own, project) = self.own_box_and_project(caller, agent, project).await?;
            return Ok(Venue { own, project, workflow: None });
        };
        if agent.is_some() || project.is_some() {
            return Err(Error::invalid(
                "workflow",
                "has a box of its own, so it takes no agent and no project",
            ));
        }
        let row = self.own_workflow(caller, workflow).await?.row().clone();
        let own = self.own_box(caller, Some(row.agent_id.as_str())).await?;
        Ok(Venue { own, project: None, workflow: Some(row) })
    }

    /// So that a timing that could never run is refused with the rest of a definition, and not when it is approved.
    pub(super) fn check_timing(&self, own: &OwnBox, definition: &Definition) -> Result<()> {
        definition.schedule.iter().try_for_each(|timing| self.schedule_from(own, timing).map(drop))
    }

    /// Brings what starts the workflow in line with the version that has just become active. `earlier` is the text
    /// that was active before: a timing that has not changed leaves the schedule as its member has it, or deleted.
    pub(super) async fn keep_starts(
        &self,
        writer: &mut Writer,
        checked: &CheckedWorkflow,
        row: &WorkflowRow,
        earlier: &str,
    ) -> Result<()> {
        let (me, definition) = (checked.own().caller().member(), checked.definition());
        writer.move_starts(&row.id, &row.agent_id).await?;
        if Definition::parse(earlier).ok().and_then(|it| it.schedule) != definition.schedule {
            self.declare_schedule(writer, checked.own(), row, definition.schedule.as_ref()).await?;
        }

        let schedules = writer.schedules(&me.id).await?.into_iter();
        let schedules = schedules.map(|it| ("schedule", it.name, it.workflow_id, it.inputs));
        let triggers = writer.triggers(&me.id).await?.into_iter();
        let triggers = triggers.map(|it| ("trigger", it.name, it.workflow_id, it.inputs));
        let mut misfits = Vec::new();
        for (what, name, _, inputs) in schedules.chain(triggers).filter(|it| it.2.as_ref() == Some(&row.id)) {
            if let Err(flaw) = definition.bind(serde_json::from_str(&inputs)?) {
                misfits.push(format!("The {what} \"{name}\": {}", flaw.cause));
            }
        }
        let subject = format!("/workshop/workflows/{}", row.name);
        if misfits.is_empty() {
            return self.withdraw_items(writer, &me.id, &subject).await;
        }
        let title = format!("Not all that starts {} fits its version {}", row.name, row.version);
        let body = format!("{}\nChange those inputs, or no run will start that way.", misfits.join("\n"));
        let post = Post { subject: Some(&subject), ..Post::new(me, ItemKind::Warning, &title, &body) };
        self.post(writer, post).await.map(drop)
    }

    /// For before a run's first step.
    pub(super) async fn note_box(&self, run: &WorkflowRunRow, own: &OwnBox, id: &BoxId) -> Result<()> {
        if WorkflowSource::of(&run.source) == WorkflowSource::Conversation
            && run.inputs != "{}"
            && let Some(starter) = self.store.read().find_box(own.id()).await?
        {
            self.carry_mark(&starter, id).await?;
        }
        if run.payload.as_deref().is_none_or(str::is_empty) {
            return Ok(());
        }
        self.mark_box(id, Source::new(SourceKind::Webhook, &run.workflow)).await
    }

    /// For the transaction that ends a run. Gives the title for its failure, if that has paused its schedule.
    pub(super) async fn count_run_end(
        &self,
        writer: &mut Writer,
        run: &WorkflowRunRow,
    ) -> Result<Option<String>> {
        let is_scheduled = WorkflowSource::of(&run.source) == WorkflowSource::Schedule;
        let Some(schedule) = run.source_id.as_deref().filter(|_| is_scheduled) else { return Ok(None) };
        let has_paused = schedules::count_failure(writer, schedule, RunState::of_workflow(run)).await?;
        Ok(has_paused.then(|| schedules::paused_notice(&run.workflow)))
    }
}

/// The inputs for a schedule or a trigger, as they are stored: without the defaults, so that those stay the active
/// version's.
pub(crate) async fn kept_inputs(
    reader: &mut Reader,
    workflow: Option<&WorkflowId>,
    inputs: Map<String, Value>,
) -> Result<String> {
    let stored = serde_json::to_string(&inputs)?;
    match workflow {
        Some(id) => drop(Definition::parse(&started_by(reader, id).await?.text)?.bind(inputs)?),
        None if inputs.is_empty() => {}
        None => return Err(Error::invalid("inputs", "are only for a workflow")),
    }
    Ok(stored)
}

/// The workflow that a schedule or a trigger names.
pub(crate) async fn started_by(reader: &mut Reader, id: &WorkflowId) -> Result<WorkflowRow> {
    reader.find_workflow(id).await?.ok_or(Error::NotFound("workflow"))
}
