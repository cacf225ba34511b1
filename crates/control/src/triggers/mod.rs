//! Webhook triggers: a secret URL, a call to which starts an unattended run or a workflow.
//!
//! Only a person makes one. An agent has no tool for it, or a hijacked one could open a lasting way in.

mod error;
mod firing;

use std::ops::RangeInclusive;

use rowhouse_contract::ids::TriggerId;
use rowhouse_store::{TriggerRow, Writer};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

pub use self::error::TriggerError;
pub use self::firing::{Fired, PAYLOAD_BYTES};
pub(crate) use self::firing::{quotes_payload, without_payload};
use crate::access::{Caller, OwnTrigger};
use crate::accounts::{new_secret, secret_hash};
use crate::channels::Channel;
use crate::runs::{Run, read_channels, write_channels};
use crate::sign_in::require_not_shut_out;
use crate::time::now;
use crate::workflows::{Venue, kept_inputs};
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

/// Of one member, in all their teams.
const TRIGGERS: usize = 20;

const PROMPT_BYTES: usize = 16 << 10;

const PER_HOUR: RangeInclusive<u32> = 1..=600;
const USUAL_PER_HOUR: u32 = 30;

#[derive(Serialize, ToSchema)]
pub struct Trigger {
    id: String,
    name: String,
    agent: String,
    /// The name of the project in which it runs.
    #[schema(required)]
    project: Option<String>,
    /// Empty if it starts a workflow.
    prompt: String,
    /// The name of the workflow that it starts.
    #[schema(required)]
    workflow: Option<String>,
    /// For that workflow.
    #[schema(value_type = HashMap<String, Value>)]
    inputs: Map<String, Value>,
    /// Where a result is announced besides the inbox. Null for wherever you can be reached.
    #[schema(required)]
    channels: Option<Vec<Channel>>,
    per_hour: u32,
    paused: bool,
    /// False once its URL has ended, as it does when you are suspended. It then needs a new one.
    has_url: bool,
    /// When it last took a call.
    #[schema(required)]
    last_run_at: Option<Timestamp>,
    created_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct TriggerWithUrl {
    trigger: Trigger,
    /// Shown this once. Whoever has it can start runs.
    url: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewTrigger {
    name: String,
    /// What the agent is to do with each payload. At most 16 KiB.
    prompt: Option<String>,
    /// In the place of a prompt, the id or name of one of your workflows. It gets the payload as `run.payload`.
    workflow: Option<String>,
    /// For each run of that workflow. A sender cannot change them.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    inputs: Map<String, Value>,
    /// By default the project's, or else the team's oldest.
    agent: Option<String>,
    /// Its id or name.
    project: Option<String>,
    /// Where a result is announced besides the inbox. By default, wherever you can be reached.
    channels: Option<Vec<Channel>>,
    /// The calls that it takes in an hour: 30 by default, and at most 600.
    per_hour: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TriggerChange {
    name: Option<String>,
    prompt: Option<String>,
    /// For a workflow. They replace all that it has.
    #[schema(value_type = Option<HashMap<String, Value>>)]
    inputs: Option<Map<String, Value>>,
    /// Null for wherever you can be reached.
    #[serde(default, deserialize_with = "fields::nullable")]
    #[schema(value_type = Option<Vec<Channel>>)]
    channels: Option<Option<Vec<Channel>>>,
    per_hour: Option<u32>,
    /// While it is paused, calls are refused. Runs that it has queued go on.
    paused: Option<bool>,
}

impl Control {
    /// By name.
    pub async fn triggers(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Trigger>> {
        let mut all = self.store.read().triggers(&caller.member().id).await?;
        all.retain(|row| row.team_id == caller.member().team_id);
        Ok(page.slice(all, |row| row.name.clone()).map(Trigger::from))
    }

    pub async fn trigger_runs(&self, own: &OwnTrigger, page: &PageRequest) -> Result<Page<Run>> {
        self.runs_of(own.row().id.as_str(), page).await
    }

    pub async fn add_trigger(&self, caller: &Caller, new: NewTrigger) -> Result<TriggerWithUrl> {
        let Venue { own, project, workflow } =
            self.venue(caller, new.agent.as_deref(), new.project.as_deref(), new.workflow.as_deref()).await?;
        let (workflow_id, workflow) = workflow.map(|row| (row.id, row.name)).unzip();
        let (me, agent) = (caller.member(), own.agent());
        let mut writer = self.store.write().await?;
        if writer.triggers(&me.id).await?.len() >= TRIGGERS {
            return Err(Error::TooMany { what: "triggers for one member", limit: TRIGGERS });
        }
        let mut row = TriggerRow {
            id: TriggerId::random(),
            team_id: me.team_id.clone(),
            team: me.team.clone(),
            member_id: me.id.clone(),
            agent_id: agent.id.clone(),
            agent: agent.name.clone(),
            project_id: project.as_ref().map(|project| project.id.clone()),
            project: project.map(|project| project.name),
            name: String::new(),
            prompt: String::new(),
            workflow_id,
            workflow,
            inputs: String::new(),
            channels: None,
            per_hour: USUAL_PER_HOUR,
            paused: false,
            hash: None,
            rested_at: 0,
            last_run_at: None,
            created_at: now(),
        };
        let NewTrigger { name, prompt, inputs, channels, per_hour, .. } = new;
        let prompt = prompt.or_else(|| row.workflow.is_none().then(String::new));
        let (name, inputs, channels) = (Some(name), Some(inputs), Some(channels));
        apply(
            &mut writer,
            &mut row,
            TriggerChange { name, prompt, inputs, channels, per_hour, paused: None },
        )
        .await?;
        self.commit_with_new_url(writer, caller, row, "trigger.add").await
    }

    pub async fn change_trigger(&self, own: &OwnTrigger, change: TriggerChange) -> Result<Trigger> {
        own.caller().role().require_work()?;
        let mut writer = self.store.write().await?;
        let mut row = own.as_it_is_now(&mut writer).await?;
        apply(&mut writer, &mut row, change).await?;
        writer.put_trigger(&row).await?;
        audit::record(&mut writer, own.caller().member(), "trigger.change", row.id.as_str(), "").await?;
        writer.commit().await?;
        Ok(row.into())
    }

    /// The one before it ends at once.
    pub async fn renew_trigger_url(&self, own: &OwnTrigger) -> Result<TriggerWithUrl> {
        own.caller().role().require_work()?;
        let mut writer = self.store.write().await?;
        let row = own.as_it_is_now(&mut writer).await?;
        self.commit_with_new_url(writer, own.caller(), row, "trigger.renew").await
    }

    /// Its runs end with it. Their conversations stay, and so do a workflow's runs.
    pub async fn remove_trigger(&self, own: &OwnTrigger) -> Result<()> {
        let (id, mut writer) = (&own.row().id, self.store.write().await?);
        writer.remove_trigger(id).await?;
        audit::record(&mut writer, own.caller().member(), "trigger.remove", id.as_str(), "").await?;
        self.commit_without_runs(writer, id.as_str()).await
    }

    async fn commit_with_new_url(
        &self,
        mut writer: Writer,
        caller: &Caller,
        mut row: TriggerRow,
        action: &str,
    ) -> Result<TriggerWithUrl> {
        // A request that was let in just before its member was shut out must not leave a way in behind.
        require_not_shut_out(&mut writer, &row.member_id).await?;
        let secret = new_secret("rht");
        row.hash = Some(secret_hash(&secret));
        writer.put_trigger(&row).await?;
        audit::record(&mut writer, caller.member(), action, row.id.as_str(), &row.agent).await?;
        writer.commit().await?;
        let url = format!("{}/api/v1/hooks/{secret}", self.public_url.as_str().trim_end_matches('/'));
        Ok(TriggerWithUrl { trigger: row.into(), url })
    }
}

async fn apply(writer: &mut Writer, row: &mut TriggerRow, change: TriggerChange) -> Result<()> {
    if let Some(name) = change.name {
        row.name = fields::name(&name)?;
        let same = writer.trigger(&row.team_id, &row.member_id, &row.name).await?;
        if same.is_some_and(|same| same.id != row.id) {
            return Err(Error::NameTaken { what: "trigger", name: row.name.clone() });
        }
    }
    if let Some(inputs) = change.inputs {
        row.inputs = kept_inputs(writer, row.workflow_id.as_ref(), inputs).await?;
    }
    if let Some(prompt) = change.prompt {
        if row.workflow_id.is_some() {
            return Err(Error::invalid("workflow", "has steps of its own, so it takes no prompt"));
        }
        row.prompt = crate::instructions::checked("prompt", &prompt, PROMPT_BYTES)?;
        if row.prompt.is_empty() {
            return Err(Error::invalid("prompt", "must say what to do with a payload"));
        }
    }
    if let Some(channels) = change.channels {
        row.channels = channels.as_deref().map(write_channels);
    }
    if let Some(per_hour) = change.per_hour.filter(|per_hour| *per_hour != row.per_hour) {
        // What was used up at the old rate means nothing at the new one.
        (row.per_hour, row.rested_at) = (fields::within("per_hour", per_hour, PER_HOUR)?, 0);
    }
    row.paused = change.paused.unwrap_or(row.paused);
    Ok(())
}

impl From<TriggerRow> for Trigger {
    fn from(row: TriggerRow) -> Self {
        Self {
            id: row.id.to_string(),
            name: row.name,
            agent: row.agent,
            project: row.project,
            prompt: row.prompt,
            workflow: row.workflow,
            inputs: serde_json::from_str(&row.inputs).unwrap_or_default(),
            channels: row.channels.as_deref().map(read_channels),
            per_hour: row.per_hour,
            paused: row.paused,
            has_url: row.hash.is_some(),
            last_run_at: row.last_run_at.map(Timestamp),
            created_at: Timestamp(row.created_at),
        }
    }
}

impl From<OwnTrigger> for Trigger {
    fn from(own: OwnTrigger) -> Self {
        own.row().clone().into()
    }
}
