//! The suites that a member keeps, and what a suite is for.

use rowhouse_contract::ids::{AgentId, SuiteId, WorkflowId};
use rowhouse_store::{MemberRow, NewSuiteRow, SuiteRow, Writer};
use rowhouse_workshop::Suite;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{parsed, refusal};
use crate::access::{Caller, OwnBox, OwnSuite};
use crate::time::now;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp, audit, fields};

/// Of one member in one team.
const SUITES: usize = 100;

#[derive(Clone, PartialEq)]
pub(crate) enum SuiteOf {
    Agent,
    Skill(String),
    Workflow(WorkflowId),
}

#[derive(Serialize, ToSchema)]
pub struct SuiteSummary {
    id: String,
    name: String,
    agent: String,
    #[schema(required)]
    skill: Option<String>,
    #[schema(required)]
    workflow: Option<String>,
    cases: u32,
    updated_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct StoredSuite {
    #[serde(flatten)]
    summary: SuiteSummary,
    /// TOML.
    text: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SuiteText {
    /// TOML, of at most 256 KiB.
    text: String,
    /// For a suite that names none. By default the one that it had, or else the team's oldest.
    agent: Option<String>,
    /// Put `text` after the cases that the suite has, and not in their place.
    #[serde(default)]
    append: bool,
}

impl Control {
    /// By name.
    pub async fn suites(&self, caller: &Caller, page: &PageRequest) -> Result<Page<SuiteSummary>> {
        let me = caller.member();
        let all = self.store.read().suites(&me.team_id, &me.id).await?;
        Ok(page.slice(all, |row| row.name.clone()).map(|row| StoredSuite::from(row).summary))
    }

    /// Adds it, or changes the caller's own of that name.
    pub async fn put_suite(&self, caller: &Caller, name: &str, new: SuiteText) -> Result<StoredSuite> {
        caller.role().require_work()?;
        let (me, name) = (caller.member(), fields::name(name)?);
        let before = self.store.read().suite(&me.team_id, &me.id, &name).await?;
        let text = match before.as_ref().filter(|_| new.append) {
            Some(before) => format!("{}\n\n{}", before.body.trim_end(), new.text),
            None => new.text,
        };
        let suite = parsed(&text).await?;
        // One more case does not make it another agent's.
        let agent = new.agent.as_deref().filter(|_| !new.append || before.is_none());
        let (own, of) = self.subject_of(caller, &suite, agent, before.as_ref()).await?;
        suite.check_fit(matches!(of, SuiteOf::Workflow(_))).map_err(Error::BadSuite)?;

        let mut writer = self.store.write().await?;
        let present = writer.suite(&me.team_id, &me.id, &name).await?;
        if new.append && present.map(|row| row.body) != before.map(|row| row.body) {
            return Err(refusal("The suite was changed meanwhile.", "Add the case again."));
        }
        put(&mut writer, me, &own.agent().id, of, &name, (&text, &suite)).await?;
        let row = writer.suite(&me.team_id, &me.id, &name).await?.ok_or(Error::NotFound("suite"))?;
        writer.commit().await?;
        Ok(row.into())
    }

    /// Its evaluations stay.
    pub async fn remove_suite(&self, own: &OwnSuite) -> Result<()> {
        let (id, mut writer) = (&own.row().id, self.store.write().await?);
        writer.remove_suite(id).await?;
        audit::record(&mut writer, own.caller().member(), "suite.remove", id.as_str(), "").await?;
        Ok(writer.commit().await?)
    }

    /// What the text names. Where it is silent, `agent` and then the stored suite say.
    pub(super) async fn subject_of(
        &self,
        caller: &Caller,
        suite: &Suite,
        agent: Option<&str>,
        stored: Option<&SuiteRow>,
    ) -> Result<(OwnBox, SuiteOf)> {
        let inherited = stored.filter(|_| suite.skill.is_none() && suite.workflow.is_none());
        let workflow = suite.workflow.as_deref().or_else(|| inherited?.workflow.as_deref());
        if let Some(workflow) = workflow {
            let workflow = self.own_workflow(caller, workflow).await?;
            let own = self.own_box(caller, Some(workflow.row().agent_id.as_str())).await?;
            return Ok((own, SuiteOf::Workflow(workflow.row().id.clone())));
        }
        let agent = suite.agent.as_deref().or(agent).or_else(|| Some(stored?.agent_id.as_str()));
        let own = self.own_box(caller, agent).await?;
        match suite.skill.as_deref().or_else(|| inherited?.skill.as_deref()) {
            Some(skill) => {
                let of = SuiteOf::Skill(self.skill_of(&own, skill).await?.name);
                Ok((own, of))
            }
            None => Ok((own, SuiteOf::Agent)),
        }
    }
}

/// Replaces a suite of that name only if it is for the same thing. Otherwise the new one gets a number.
pub(crate) async fn save_suite(
    writer: &mut Writer,
    me: &MemberRow,
    agent: &AgentId,
    of: SuiteOf,
    name: &str,
    text: &str,
) -> Result<SuiteId> {
    let (suite, all) = (parsed(text).await?, writer.suites(&me.team_id, &me.id).await?);
    let name = name_among(&all, agent, &of, name);
    put(writer, me, agent, of, &name, (text, &suite)).await
}

/// The one of `all` that `save_suite` would replace.
pub(crate) fn displaced_suite<'a>(
    all: &'a [SuiteRow],
    agent: &AgentId,
    of: &SuiteOf,
    name: &str,
) -> Option<&'a SuiteRow> {
    let name = name_among(all, agent, of, name);
    all.iter().find(|row| row.name == name)
}

fn name_among(all: &[SuiteRow], agent: &AgentId, of: &SuiteOf, name: &str) -> String {
    let is_for_same =
        |row: &SuiteRow| SuiteOf::of(row) == *of && (row.workflow_id.is_some() || row.agent_id == *agent);
    let (wanted, mut number) = (fields::folded(name), 1);
    let mut name = wanted.clone();
    while all.iter().any(|row| row.name == name && !is_for_same(row)) {
        number += 1;
        name = format!("{wanted}-{number}");
    }
    name
}

async fn put(
    writer: &mut Writer,
    me: &MemberRow,
    agent: &AgentId,
    of: SuiteOf,
    name: &str,
    (body, suite): (&str, &Suite),
) -> Result<SuiteId> {
    let (team, member) = (&me.team_id, &me.id);
    let id = match writer.suite(team, member, name).await? {
        Some(row) => row.id,
        None if writer.suites(team, member).await?.len() < SUITES => SuiteId::random(),
        None => return Err(Error::TooMany { what: "suites for one member", limit: SUITES }),
    };
    let (skill, workflow) = match of {
        SuiteOf::Agent => (None, None),
        SuiteOf::Skill(name) => (Some(name), None),
        SuiteOf::Workflow(id) => (None, Some(id)),
    };
    let (cases, at) = (suite.cases.len(), now());
    writer
        .put_suite(NewSuiteRow { id: &id, team, member, agent, skill, workflow, name, body, cases, at })
        .await?;
    audit::record(writer, me, "suite.save", id.as_str(), "").await?;
    Ok(id)
}

impl SuiteOf {
    fn of(row: &SuiteRow) -> Self {
        match (&row.workflow_id, &row.skill) {
            (Some(id), _) => Self::Workflow(id.clone()),
            (None, Some(name)) => Self::Skill(name.clone()),
            (None, None) => Self::Agent,
        }
    }
}

impl From<SuiteRow> for StoredSuite {
    fn from(row: SuiteRow) -> Self {
        let SuiteRow { id, name, agent, skill, workflow, cases, updated_at, body, .. } = row;
        let (id, updated_at) = (id.to_string(), Timestamp(updated_at));
        Self { summary: SuiteSummary { id, name, agent, skill, workflow, cases, updated_at }, text: body }
    }
}

impl From<OwnSuite> for StoredSuite {
    fn from(own: OwnSuite) -> Self {
        own.row().clone().into()
    }
}
