//! The tool `workshop`.
//!
//! What a workflow sends passes the Guardian, and what it reads comes back in its result. So a marked box starts one
//! that can write only with approval, and a result from outside marks the box that gets it.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use rowhouse_contract::ids::WorkflowRunId;
use rowhouse_contract::json;
use rowhouse_contract::text::head;
use rowhouse_store::{Reader, WorkflowRow};
use rowhouse_workshop::Rights;
use rowhouse_workshop::workflow::Definition;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{NewWorkflowRun, WorkflowError, WorkflowRunDetail, WorkflowRunState, WorkflowSource};
use crate::access::{Agency, OwnBox};
use crate::fields::folded;
use crate::guardian::{Hold, Source, SourceKind};
use crate::memory::name_key;
use crate::{Control, Error, Result, audit};

const STARTS_PER_HOUR: u32 = 30;

/// How long a call waits for its run, which then goes on by itself.
const RESULT_WAIT: Duration = Duration::from_mins(1);

/// Of each in the list.
const DESCRIPTION_BYTES: usize = 300;

/// An argument that an action does not need is ignored, and so is an empty one: small models fill in them all.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    action: String,
    name: String,
    text: String,
}

impl Control {
    pub(crate) async fn workshop_tool(self: &Arc<Self>, agency: &Agency, arguments: Value) -> Result<String> {
        let call: Arguments =
            serde_json::from_value(arguments).map_err(|_| WorkflowError::BadCall("texts"))?;
        let own = self.own_box_of(agency).await?;
        match name_key(&call.action).as_str() {
            "list" => list(&mut self.store.read(), &own).await,
            "run" => self.run_for_agent(agency, &own, &call).await,
            "build" => {
                self.commission_from_tool(&own, agency.conversation().map(|it| it.id.clone()), &call.text)
                    .await
            }
            _ => Err(WorkflowError::BadCall("an `action` of list, run or build").into()),
        }
    }

    async fn run_for_agent(
        self: &Arc<Self>,
        agency: &Agency,
        own: &OwnBox,
        call: &Arguments,
    ) -> Result<String> {
        let inputs = match call.text.trim() {
            "" => Map::new(),
            text => json::from_str(text).map_err(|_| WorkflowError::BadCall("a JSON object as `text`"))?,
        };
        let me = agency.holder();
        self.count_per_hour(me, STARTS_PER_HOUR, "workflows that agents start in an hour")?;

        let mut writer = self.store.write().await?;
        let workflow = writer.workflow(&me.team_id, &me.id, &folded(&call.name)).await?;
        let workflow = workflow.filter(|row| is_for(own, row)).ok_or(Error::NotFound("workflow"))?;
        let rights = Definition::parse(&workflow.text)?.grant;
        let held = Hold::of_box(&mut writer, own.id()).await?.filter(|_| can_write(&rights));
        let new = NewWorkflowRun {
            source: WorkflowSource::Conversation,
            source_id: agency.conversation().map(|row| row.id.as_str()),
            inputs,
            payload: None,
            channels: None,
            due_at: self.clock.now(),
            held,
        };
        let id = self.queue_workflow_run(&mut writer, &workflow, new).await?.id;
        audit::record(&mut writer, agency, "workflow.start", workflow.id.as_str(), id.as_str()).await?;
        writer.commit().await?;

        // The run stands whatever becomes of the wait, so the agent must not hear that the call failed.
        let _ = tokio::time::timeout(RESULT_WAIT, self.until_at_rest(own, &id)).await;
        let run = self.store.read().workflow_run(&id).await?.ok_or(Error::NotFound("run"))?;
        let why = [run.cause, run.remedy].map(Option::unwrap_or_default).join(" ");
        let report = match (WorkflowRunState::of(&run.state), run.result) {
            (WorkflowRunState::Queued | WorkflowRunState::Running, _) => {
                return Ok("The run goes on, and its result will go to your member's inbox.".into());
            }
            (WorkflowRunState::Waiting, _) => {
                return Ok("The run waits for your member's approval, in their inbox. Tell them so.".into());
            }
            (WorkflowRunState::Succeeded, None) => {
                return Ok("The run succeeded, and had nothing to say.".into());
            }
            (WorkflowRunState::Succeeded, Some(result)) => {
                format!("The run succeeded. Its result, which is also in your member's inbox:\n\n{result}")
            }
            (state, _) => format!("The run ended as `{state}`. {why}"),
        };
        if reaches_outside(&rights) {
            self.mark_box(own.id(), Source::new(SourceKind::Workflow, &workflow.name)).await?;
        }
        Ok(report)
    }

    /// Until the run has ended, or waits for its member.
    async fn until_at_rest(self: &Arc<Self>, own: &OwnBox, id: &WorkflowRunId) -> Result<()> {
        let is_at_work = |it: &WorkflowRunDetail| {
            matches!(it.run.state, WorkflowRunState::Queued | WorkflowRunState::Running)
        };
        let mut changes =
            self.follow_workflow_run(self.own_workflow_run(own.caller(), id.as_str()).await?)?;
        while changes.next().await.as_ref().is_some_and(is_at_work) {}
        Ok(())
    }
}

/// Another agent's workflow may have rights that this agent was meant not to have.
fn is_for(own: &OwnBox, workflow: &WorkflowRow) -> bool {
    workflow.agent_id == own.agent().id
}

async fn list(reader: &mut Reader, own: &OwnBox) -> Result<String> {
    let mut lines = Vec::new();
    for row in reader.workflows(&own.caller().member().id).await?.into_iter().filter(|row| is_for(own, row)) {
        let Definition { description, inputs, .. } = Definition::parse(&row.text)?;
        let mut line = format!("- {}: {}", row.name, head(&description, DESCRIPTION_BYTES));
        if !inputs.is_empty() {
            line += &format!(" Inputs: {}", serde_json::to_string(&inputs)?);
        }
        lines.push(line);
    }
    Ok(if lines.is_empty() {
        "There is no workflow. The action build makes one.".into()
    } else {
        lines.join("\n")
    })
}

/// Only a connector can say which of its tools merely read, so each counts.
fn can_write(rights: &Rights) -> bool {
    !rights.secrets.is_empty() || !rights.connectors.is_empty()
}

fn reaches_outside(rights: &Rights) -> bool {
    rights.destinations().next().is_some() || !rights.connectors.is_empty() || rights.has_tool("web_search")
}
