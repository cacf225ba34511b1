//! A commission as its member sees it.

use rowhouse_contract::text::head;
use rowhouse_store::{CommissionRow, DraftRow, Reader, Whose};
use rowhouse_workshop::workflow::Definition;
use rowhouse_workshop::{Report, Rights};
use serde::Serialize;
use utoipa::ToSchema;

use super::approving::proposed;
use super::draft::{Draft, DraftKind};
use super::tending::LastWords;
use super::{CommissionState, TRIES, state_of};
use crate::access::{OwnBox, OwnCommission};
use crate::evaluations::{SuiteOf, displaced_suite};
use crate::library::BundleKind;
use crate::schedules::Timetable;
use crate::{Control, Result, Timestamp};

const QUESTION_BYTES: usize = 8 << 10;

#[derive(Serialize, ToSchema)]
pub struct Commission {
    id: String,
    request: String,
    /// Your agent asked for it, so the request is in the agent's words.
    by_agent: bool,
    agent: String,
    state: CommissionState,
    /// The Builder's last words, while it waits for you. Answer with a message in `conversation`.
    #[schema(required)]
    question: Option<String>,
    /// Why it is stuck.
    #[schema(required)]
    cause: Option<String>,
    /// The id of the conversation that the Builder took over from.
    #[schema(required)]
    origin: Option<String>,
    /// The id of the conversation with the Builder. Null for its first moments.
    #[schema(required)]
    conversation: Option<String>,
    created_at: Timestamp,
    changed_at: Timestamp,
}

#[derive(Serialize, ToSchema)]
pub struct CommissionDetails {
    commission: Commission,
    /// A suite, as TOML. It is frozen while there is a draft.
    #[schema(required)]
    cases: Option<String>,
    /// How often the Builder has tried to change frozen cases, and was refused.
    rewrites: u32,
    /// The oldest first.
    drafts: Vec<CommissionDraft>,
    most_drafts: usize,
    /// Of the last draft, if that is proposed or approved.
    #[schema(required)]
    proposal: Option<CommissionProposal>,
}

#[derive(Serialize, ToSchema)]
struct CommissionDraft {
    number: u32,
    kind: DraftKind,
    name: String,
    text: String,
    /// The Builder's own account, which nothing has checked.
    summary: String,
    /// Null until it has been tested.
    #[schema(required)]
    report: Option<Report>,
}

/// Worked out from the draft's text, and so not the Builder's to word.
#[derive(Serialize, ToSchema)]
struct CommissionProposal {
    /// What an approval must name.
    digest: String,
    /// Sentences that say what it does, and when.
    outline: Vec<String>,
    /// All that a workflow may use. Null for a skill or an agent, which has no rights of its own.
    #[schema(required)]
    rights: Option<Rights>,
    /// What of yours has the same name, and would give way to it.
    #[schema(required)]
    replaces: Option<String>,
    /// Why it could not be approved now.
    #[schema(required)]
    obstacle: Option<String>,
}

impl Commission {
    pub(super) async fn read(reader: &mut Reader, row: CommissionRow) -> Result<Self> {
        let state = state_of(&row);
        let is_heard = row.heard_seq == row.last_seq && row.owed.is_none() && row.conversation_id.is_some();
        let question = if state == CommissionState::Working && is_heard {
            Some(head(&LastWords::read(reader, &row).await?.text, QUESTION_BYTES).to_owned())
        } else {
            None
        };
        Ok(Self {
            id: row.id.to_string(),
            request: row.request,
            by_agent: row.by_agent,
            agent: row.agent,
            state,
            question,
            cause: row.cause,
            origin: row.origin_id.map(|id| id.to_string()),
            conversation: row.conversation_id.map(|id| id.to_string()),
            created_at: Timestamp(row.created_at),
            changed_at: Timestamp(row.changed_at),
        })
    }
}

impl CommissionDetails {
    /// Without the proposal.
    pub(crate) async fn read(reader: &mut Reader, row: CommissionRow) -> Result<Self> {
        let mut drafts = Vec::new();
        for DraftRow { number, kind, name, text, summary, report, .. } in
            reader.commission_drafts(&row.id).await?
        {
            let report = report.as_deref().map(serde_json::from_str).transpose()?;
            drafts.push(CommissionDraft { number, kind: DraftKind::of(&kind), name, text, summary, report });
        }
        let (cases, rewrites) = (row.cases.clone(), row.rewrites);
        let commission = Commission::read(reader, row).await?;
        Ok(Self { commission, cases, rewrites, drafts, most_drafts: TRIES, proposal: None })
    }
}

impl Control {
    pub async fn commission(&self, own: &OwnCommission) -> Result<CommissionDetails> {
        let (row, mut reader) = (own.row(), self.store.read());
        let mut details = CommissionDetails::read(&mut reader, row.clone()).await?;
        if matches!(state_of(row), CommissionState::Proposed | CommissionState::Approved)
            && let Some(draft) = proposed(&mut reader, row).await?
            // A revision may have come between the two reads, and a digest must be of the text beside it.
            && details.drafts.last().is_some_and(|shown| shown.text == draft.text)
            // Someone who may no longer work can still read the rest.
            && let Ok(own_box) = self.own_box(own.caller(), Some(row.agent_id.as_str())).await
        {
            details.proposal = Some(self.proposal_of_commission(own, &own_box, draft).await?);
        }
        Ok(details)
    }

    async fn proposal_of_commission(
        &self,
        own: &OwnCommission,
        own_box: &OwnBox,
        stored: DraftRow,
    ) -> Result<CommissionProposal> {
        let draft = Draft::of(&stored)?;
        let (mut replaces, mut obstacle) = (None, None);
        if state_of(own.row()) == CommissionState::Proposed {
            replaces = self.namesake_of_draft(own, &draft).await?;
            obstacle = self.admit_draft(own_box, &draft).await.err().map(|error| error.to_string());
        }
        let (outline, rights) = match draft {
            Draft::Workflow(definition) => {
                let start = format!("Starts: {}", self.start_of_draft(own_box, &definition)?);
                let agent = self.own_box(own.caller(), definition.agent.as_deref()).await;
                let place =
                    agent.map(|own| format!("Works in a fresh box of the agent {}", own.agent().name));
                let end = "Sends what comes of it to your inbox".to_owned();
                (
                    [start].into_iter().chain(place.ok()).chain(definition.outline()).chain([end]).collect(),
                    Some(definition.grant),
                )
            }
            Draft::Skill(_) => (
                vec![
                    "Your agents in this team can read it and follow it, with the rights that they have"
                        .to_owned(),
                ],
                None,
            ),
            Draft::Agent(_, file) => {
                let tools = if file.tools.is_empty() { "none".to_owned() } else { file.tools.join(", ") };
                let outline = vec![
                    "Everyone in this team can use it, each in a box of their own".to_owned(),
                    "It has the hosts, secrets and connectors that are set for all agents".to_owned(),
                    format!("Its tools: {tools}"),
                ];
                (outline, None)
            }
        };
        Ok(CommissionProposal { digest: stored.digest, outline, rights, replaces, obstacle })
    }

    fn start_of_draft(&self, own: &OwnBox, definition: &Definition) -> Result<String> {
        let Some(timing) = &definition.schedule else {
            return Ok("when you, your agent or a trigger of yours starts it".to_owned());
        };
        let schedule = self.schedule_from(own, timing)?;
        Ok(format!("{} ({})", Timetable::of(&schedule).describe(), schedule.time_zone))
    }

    async fn namesake_of_draft(&self, own: &OwnCommission, draft: &Draft) -> Result<Option<String>> {
        let (me, name, mut reader) = (own.caller().member(), draft.name(), self.store.read());
        let (namesake, subject) = match draft {
            Draft::Workflow(_) => {
                let Some(it) = reader.workflow(&me.team_id, &me.id, name).await? else { return Ok(None) };
                let version =
                    format!("version {} of your workflow {name}, which you can go back to", it.version);
                (Some(version), SuiteOf::Workflow(it.id))
            }
            Draft::Skill(_) => {
                let all = reader.bundles(&Whose::with_every_agent(me)).await?;
                let is_there =
                    all.iter().any(|it| !it.draft && it.kind == BundleKind::Skill.name() && it.name == name);
                (is_there.then(|| format!("the skill {name}")), SuiteOf::Skill(name.to_owned()))
            }
            Draft::Agent(..) => return Ok(None),
        };
        // The Builder's cases may ask for less than those that the member has kept.
        let (row, suites) = (own.row(), reader.suites(&me.team_id, &me.id).await?);
        let suite = displaced_suite(&suites, &row.agent_id, &subject, name)
            .filter(|suite| Some(&suite.body) != row.cases.as_ref())
            .map(|suite| format!("your suite {}, which has other cases and is not kept", suite.name));
        Ok(namesake.into_iter().chain(suite).reduce(|first, second| format!("{first}, and {second}")))
    }
}
