//! Cheaper models for a workflow or an agent, which are proposed only once they have passed its stored cases.

use rowhouse_contract::ids::{AgentId, ModelId};
use rowhouse_store::{AgentRow, ModelRow, SuiteRow};
use rowhouse_workshop::findings::{GrantEdit, without_grant};
use rowhouse_workshop::{DEFAULT_MODEL, Suite};
use serde::{Deserialize, Serialize};

use super::deciding::Deciding;
use super::finding::{Deed, Finding, digest};
use super::reviewing::Review;
use super::trials::{Allowance, Trial};
use super::workflows::Active;
use super::{ProposalError, ProposalState};
use crate::access::OwnBox;
use crate::evaluations::Subject;
use crate::models::{Registry, reference};
use crate::money::Price;
use crate::scopes::Scope;
use crate::{Control, Error, Result};

/// For one workflow or agent, the cheapest first.
const CANDIDATES: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ModelSwitch {
    agent: AgentId,
    before: Option<ModelId>,
    after: ModelId,
}

/// What calls a model.
#[derive(Clone, Copy)]
enum User<'a> {
    Workflow(&'a Active),
    Agent(&'a AgentRow),
}

impl Review<'_> {
    pub(super) async fn cheaper_models(&mut self, workflows: &[Active]) -> Result<Vec<Finding>> {
        let (me, mut reader) = (self.caller.member(), self.control.store.read());
        let suites = reader.suites(&me.team_id, &me.id).await?;
        if suites.is_empty() {
            return Ok(Vec::new());
        }
        let (registry, mut users) = (Registry::load(&mut reader, me).await?, Vec::new());
        for workflow in workflows {
            if workflow.definition.has_prompts()
                && reader.count_good_workflow_runs(&workflow.row.id, workflow.row.version).await? > 0
            {
                users.push(User::Workflow(workflow));
            }
        }
        // An agent is its whole team's, and only an admin may change it.
        let agents = if self.caller.admin().is_ok() { reader.agents(&me.team_id).await? } else { Vec::new() };
        users.extend(agents.iter().map(User::Agent));

        let (mut findings, mut allowance) = (Vec::new(), Allowance::default());
        for user in users {
            let suites: Vec<_> = suites.iter().filter(|suite| user.has(suite)).collect();
            if suites.is_empty() {
                continue;
            }
            match self.try_models(user, &suites, &registry, &mut allowance, &mut findings).await {
                Err(error) if self.control.is_due_to_shutdown(&error) => return Err(error),
                Err(error) => self.note_gap(user, &error.explain().cause),
                Ok(()) => {}
            }
        }
        Ok(findings)
    }

    /// Up to the first that can be proposed.
    async fn try_models(
        &mut self,
        user: User<'_>,
        rows: &[&SuiteRow],
        registry: &Registry,
        allowance: &mut Allowance,
        findings: &mut Vec<Finding>,
    ) -> Result<()> {
        let own = self.control.own_box(self.caller, Some(user.agent().as_str())).await?;
        let Some(current) = user.model(registry, &own) else { return Ok(()) };
        let candidates = cheaper_than(current, registry, &user.scopes(self.caller.admin().is_ok()));
        let suites: Vec<_> =
            rows.iter().filter_map(|row| Some((*row, Suite::parse(&row.body).ok()?))).collect();
        let cases: Vec<_> = suites.iter().flat_map(|(_, suite)| &suite.cases).collect();
        if candidates.is_empty() {
            return Ok(());
        } else if cases.iter().any(|case| case.grant.is_some()) {
            self.note_gap(user, "A case of it has real rights, and is run only when you ask for that.");
            return Ok(());
        } else if cases.iter().all(|case| case.passes_idly()) {
            self.note_gap(user, "Doing nothing could pass each of its cases.");
            return Ok(());
        }
        let texts: String = rows.iter().map(|row| row.body.as_str()).collect();
        for model in candidates {
            let about = digest(["model", user.id(), model.id.as_str()]);
            let prices =
                format!("{:?}", [current, model].map(|it| (&it.id, it.input_price, it.output_price)));
            let basis = digest([&user.definition(), &texts, &prices]);
            let earlier = self.earlier.iter().find(|row| row.about == about);
            if earlier.is_some_and(|row| ProposalState::of(&row.state).is_decided()) {
                break;
            }
            let finding = match earlier.and_then(|row| Finding::of(row).ok()).filter(|it| it.basis == basis) {
                Some(finding) => finding,
                None => {
                    let Some(offer) = user.offer(model) else { continue };
                    self.reporter.step(format!("Trying {} for {}", reference(model), user.name()));
                    let trial = Trial { own: &own, subject: user.subject(), suites: &suites, current, model };
                    match self.control.run_trial(trial, &user.name(), offer, allowance).await? {
                        Ok(finding) => Finding { about, basis, ..finding },
                        Err(why) => {
                            self.note_gap(user, &format!("With {}: {why}", reference(model)));
                            continue;
                        }
                    }
                }
            };
            let is_proposed = finding.deed.is_some();
            findings.push(finding);
            if is_proposed {
                break;
            }
        }
        Ok(())
    }

    fn note_gap(&mut self, user: User<'_>, why: &str) {
        self.reporter.log(format!("A cheaper model was not tried to the end for {}. {why}", user.name()));
        self.gaps += 1;
    }
}

impl<'a> User<'a> {
    fn id(self) -> &'a str {
        match self {
            Self::Workflow(it) => it.row.id.as_str(),
            Self::Agent(it) => it.id.as_str(),
        }
    }

    fn name(self) -> String {
        match self {
            Self::Workflow(it) => format!("the workflow {}", it.row.name),
            Self::Agent(it) => format!("the agent {}", it.name),
        }
    }

    fn agent(self) -> &'a AgentId {
        match self {
            Self::Workflow(it) => &it.row.agent_id,
            Self::Agent(it) => &it.id,
        }
    }

    /// Those for which the member could choose its model.
    fn scopes(self, is_admin: bool) -> Vec<Scope> {
        let own = matches!(self, Self::Workflow(_)).then_some(Scope::Member);
        own.into_iter().chain(is_admin.then_some(Scope::Team)).collect()
    }

    fn has(self, suite: &SuiteRow) -> bool {
        match self {
            Self::Workflow(it) => suite.workflow_id.as_ref() == Some(&it.row.id),
            Self::Agent(it) => {
                suite.agent_id == it.id && suite.skill.is_none() && suite.workflow_id.is_none()
            }
        }
    }

    /// `None` for an agent whose model the member's own choice overrides, as a trial would compare with the wrong one.
    fn model<'r>(self, registry: &'r Registry, own: &OwnBox) -> Option<&'r ModelRow> {
        let (scope, with_agent) = registry.choice_in_effect(Some(own.agent()))?;
        match self {
            Self::Agent(_) => (scope != Scope::Member).then_some(with_agent),
            Self::Workflow(it) => match it.definition.grant.models.first()?.as_str() {
                DEFAULT_MODEL => Some(with_agent),
                name => {
                    registry.find(name).ok().or_else(|| registry.models().find(|it| reference(it) == name))
                }
            },
        }
    }

    /// All of it that bears on how a case comes out.
    fn definition(self) -> String {
        match self {
            Self::Workflow(it) => format!("{:?} {}", it.definition.model, without_grant(&it.row.text)),
            Self::Agent(it) => {
                format!("{:?}", (&it.persona, &it.tools, &it.harness, it.step_limit, &it.model_id))
            }
        }
    }

    fn subject(self) -> Subject {
        match self {
            Self::Workflow(it) => Subject::Workflow(it.definition.clone()),
            Self::Agent(_) => Subject::Agent(None),
        }
    }

    /// The parts of a finding that make the switch.
    fn offer(self, model: &ModelRow) -> Option<Finding> {
        let name = reference(model);
        Some(match self {
            Self::Workflow(it) => {
                let edit = GrantEdit::of_model(&it.row.text, &name);
                let change = format!("Activates a new version of {} that calls {name}.", it.row.name);
                Finding { change, ..it.revised(vec![edit])? }
            }
            Self::Agent(it) => {
                let switch = ModelSwitch {
                    agent: it.id.clone(),
                    before: it.model_id.clone(),
                    after: model.id.clone(),
                };
                let change = format!(
                    "Makes {name} the model of {}, for everyone in the team. Only your own cases were tried.",
                    it.name
                );
                Finding { change, deed: Some(Deed::SwitchModel(switch)), ..Finding::default() }
            }
        })
    }
}

/// Those that cost no more for input or output, and less for one. A model without a price is none of them.
fn cheaper_than<'a>(current: &ModelRow, registry: &'a Registry, scopes: &[Scope]) -> Vec<&'a ModelRow> {
    let price = |model: &ModelRow| {
        Price::stored(model.input_price, model.output_price).map(|it| (it.input, it.output))
    };
    let is_cheaper = |model: &ModelRow| {
        price(model)
            .zip(price(current))
            .is_some_and(|(new, old)| new.0 <= old.0 && new.1 <= old.1 && new != old)
    };
    let mut models: Vec<_> = registry
        .models()
        .filter(|it| is_cheaper(it) && scopes.iter().any(|scope| registry.may_choose(*scope, it)))
        .collect();
    models.sort_by_key(|model| price(model).map(|(input, output)| input + output));
    models.truncate(CANDIDATES);
    models
}

impl Control {
    pub(super) async fn switch_model(&self, deciding: &Deciding<'_>, switch: ModelSwitch) -> Result<()> {
        let (admin, mut writer) = (deciding.caller.admin()?, deciding.begin().await?);
        let (from, to) = deciding.way.order(switch.before, Some(switch.after));
        let agent = writer.agent(&admin.member().team_id, switch.agent.as_str()).await?;
        let agent = agent.filter(|agent| agent.model_id == from);
        let agent = agent.ok_or(Error::from(ProposalError::Changed("agent's model")))?;
        crate::agents::set_model(&mut writer, &admin, agent, to).await?;
        writer.commit().await?;
        self.grants_changed().await;
        Ok(())
    }
}
