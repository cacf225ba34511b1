//! One run of one case: its box, its subject's work there, and what is seen of that from outside.

use std::sync::Arc;

use rowhouse_contract::CONNECTOR_TOOL_SEPARATOR;
use rowhouse_contract::proto::Fault;
use rowhouse_workshop::workflow::{Action, Definition};
use rowhouse_workshop::{Case, CaseResult, DEFAULT_MODEL, Observed, Suite};
use tokio::time::{Instant, timeout};

use super::{Subject, Variant, refusal};
use crate::access::OwnBox;
use crate::conversations::Outcome;
use crate::models::Registry;
use crate::money::dollars;
use crate::scratch::{NewScratch, Purpose, Scratch, TurnReport};
use crate::workflows::StepState;
use crate::{Control, Error, Explanation, Result};

/// Beyond these the broker shortens the name under which a model knows a tool, and the connector's part of it.
const TOOL_NAME_BYTES: usize = 64;
const CONNECTOR_NAME_BYTES: usize = 24;

#[derive(Clone, Copy)]
pub(super) struct Trial<'a> {
    pub(super) control: &'a Arc<Control>,
    pub(super) own: &'a OwnBox,
    pub(super) suite: &'a Suite,
    pub(super) subject: &'a Subject,
    pub(super) variant: &'a Variant,
}

impl Trial<'_> {
    /// Refuses what would keep every case from running, before anything is spent. No box starts for this.
    pub(super) async fn check(self) -> Result<()> {
        let Self { control, own, suite, subject, variant } = self;
        suite.check_fit(matches!(subject, Subject::Workflow(_))).map_err(Error::BadSuite)?;
        control.open_scratch(own, self.scratch_for(&Case::default())).await?.discard().await?;
        if suite.judge.is_some() {
            control.open_for_asking(own, suite.judge.as_deref()).await?.discard().await?;
        }
        for case in &suite.cases {
            let Some(grant) = case.grant.as_ref().filter(|_| variant.with_real_rights) else { continue };
            let beyond = control.rights_beyond(own, grant).await?;
            if !beyond.is_empty() {
                let cause = format!("The `grant` of the case {:?} asks for more than you have.", case.name);
                return Err(refusal(
                    format!("{cause} {}", beyond.join(" ")),
                    "Take that out, or use stand-ins.",
                ));
            }
        }
        Ok(())
    }

    /// Of the model that the subject has in this variant, if it has one.
    pub(super) async fn model_name(self) -> Result<Option<String>> {
        let registry = Registry::of(&mut self.control.store.read(), &self.own.whose()).await?;
        let NewScratch { model, agent, rights, .. } = self.scratch_for(&Case::default());
        let named =
            model.or_else(|| agent.as_ref()?.model.clone()).or_else(|| rights.models.first().cloned());
        Ok(named.and_then(|name| match name.as_str() {
            DEFAULT_MODEL => {
                let deciding = agent.is_none().then(|| self.own.agent());
                registry.in_effect(deciding).map(|model| model.name.clone())
            }
            _ => Some(registry.find(&name).map_or_else(|_| name.clone(), |model| model.name.clone())),
        }))
    }

    /// `spent` is by the runs before it. Only a shutdown is an error: any other trouble is the result's.
    pub(super) async fn run(self, case: &Case, run: u32, spent: f64) -> Result<CaseResult> {
        let mut seen = Observed { cost: Some(0.0), ..Observed::default() };
        let fault = if self.variant.max_cost.is_some_and(|most| spent >= most) {
            Fault::new("The evaluation has spent all that it may.", "Let it spend more, or run fewer cases.")
        } else if case.grant.is_some() && !self.variant.with_real_rights {
            Fault::new(
                "The case has a `grant`, and reaches real services only when its member runs it.",
                "Give it stand-ins instead.",
            )
        } else {
            match self.attempt(case, run, &mut seen).await {
                Ok(result) => return Ok(result),
                Err(error) if self.control.is_due_to_shutdown(&error) => return Err(Error::ShuttingDown),
                Err(error) => fault_of(&error),
            }
        };
        Ok(CaseResult::new(case, run, seen, Vec::new()).not_run(&fault))
    }

    async fn attempt(self, case: &Case, run: u32, seen: &mut Observed) -> Result<CaseResult> {
        let scratch = self.control.open_scratch(self.own, self.scratch_for(case)).await?;
        let held = scratch.hold().await?;
        let began = Instant::now();
        let worked = match self.subject {
            Subject::Workflow(definition) => self.work_through(&scratch, definition, case, seen).await,
            Subject::Agent(_) | Subject::Skill(_) => converse(&scratch, case, seen).await,
        };
        seen.seconds = began.elapsed().as_secs_f64();
        drop(held);

        // From here nothing of the subject's runs, so it can neither spend, nor send, nor meddle with the check.
        scratch.restart().await?;
        let spent = scratch.cost().await?;
        (seen.tokens, seen.cost) = (spent.input_tokens + spent.output_tokens, spent.cost.map(dollars));
        match self.control.stand_in_calls(scratch.id()).await {
            Ok(sent) => {
                let calls = sent.iter().filter(|call| call.method.is_none() && has_alias(&call.to));
                seen.tools.extend(calls.map(|call| call.to.clone()));
                seen.sent = sent;
            }
            Err(Error::TooMany { limit, .. }) => {
                seen.cut_short = Some(format!("It sent more than {limit} calls."))
            }
            Err(error) => return Err(error),
        }
        worked?;
        self.judge(scratch, case, run, seen).await
    }

    fn scratch_for(self, case: &Case) -> NewScratch {
        let mut new = NewScratch::new(Purpose::Case, case.rights());
        new.model = self.variant.model.clone();
        new.stand_ins = case.grant.is_none().then(|| case.stand_ins.clone());
        new.files = case.files.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes())).collect();
        match self.subject {
            Subject::Agent(definition) => new.agent = definition.clone(),
            Subject::Skill(skill) => new.skill = Some(skill.clone()),
            Subject::Workflow(definition) => {
                new.rights = definition.grant.clone();
                // A workflow that is granted no model is not given one by being compared.
                new.model = new.model.filter(|_| !new.rights.models.is_empty());
            }
        }
        new
    }

    async fn work_through(
        self,
        scratch: &Scratch,
        definition: &Definition,
        case: &Case,
        seen: &mut Observed,
    ) -> Result<()> {
        let inputs = case.json_inputs();
        if let Err(flaw) = definition.bind(inputs.clone()) {
            seen.cut_short = Some(format!("{} {}", flaw.cause, flaw.remedy));
            return Ok(());
        }
        let run = self.control.try_workflow(scratch, definition, inputs, case.payload.as_deref());
        let Ok(tried) = timeout(case.time(), run).await else {
            seen.cut_short = Some(out_of_time(case));
            return Ok(());
        };
        let tried = tried?;
        for (step, ran) in definition.steps.iter().zip(&tried.steps) {
            if !matches!(ran.state, StepState::Pending | StepState::Skipped) {
                seen.steps += 1;
                if let Action::Connector { tool, .. } = &step.action {
                    seen.tools.push(tool.clone());
                }
            }
        }
        seen.tools.extend(tried.turns.iter().flat_map(tools_of));
        seen.answer = tried.result;
        let last_turn = tried.turns.last();
        seen.conversation = last_turn.map(|turn| turn.conversation.to_string());
        let has_broken =
            last_turn.is_some_and(|it| matches!(it.outcome, Outcome::Failed | Outcome::Interrupted));
        match tried.failure {
            // As for an agent, a provider that is down says nothing of the subject.
            Some(fault) if has_broken => return Err(Error::HarnessFailed(fault)),
            failure => seen.cut_short = failure.map(|fault| fault.to_string()),
        }
        Ok(())
    }
}

/// Only the last turn's answer and calls are checked. Time and cost are those of all.
async fn converse(scratch: &Scratch, case: &Case, seen: &mut Observed) -> Result<()> {
    let conversation = scratch.converse(&case.name, "").await?;
    seen.conversation = Some(conversation.id().to_string());
    let deadline = Instant::now() + case.time();
    for prompt in case.earlier.iter().chain([&case.prompt]) {
        let left = deadline.saturating_duration_since(Instant::now());
        let turn = scratch.turn_in(&conversation, prompt.clone(), left).await?;
        seen.tools = tools_of(&turn);
        (seen.answer, seen.steps) = (turn.answer, turn.steps);
        let fault = turn.fault.unwrap_or_else(|| Fault::new("The turn was stopped.", "Run the case again."));
        seen.cut_short = Some(match turn.outcome {
            Outcome::Completed => continue,
            _ if turn.timed_out => out_of_time(case),
            Outcome::StepLimit => fault.cause,
            Outcome::Failed | Outcome::Cancelled | Outcome::Interrupted => {
                return Err(Error::HarnessFailed(fault));
            }
        });
        break;
    }
    Ok(())
}

fn out_of_time(case: &Case) -> String {
    format!("It was stopped after the {} s that the case has.", case.time().as_secs())
}

fn tools_of(turn: &TurnReport) -> Vec<String> {
    turn.tool_calls.iter().map(|call| tool_name(&call.name)).collect()
}

/// A model knows a connector's tool by another name than grants and cases do.
pub(super) fn tool_name(called: &str) -> String {
    called.replacen(CONNECTOR_TOOL_SEPARATOR, "/", 1)
}

/// Whether a model has to call this `CONNECTOR/TOOL` by a name from which [`tool_name`] cannot tell it.
fn has_alias(tool: &str) -> bool {
    let called = tool.replacen('/', CONNECTOR_TOOL_SEPARATOR, 1);
    let is_plain = called.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
    let is_long = called.len() > TOOL_NAME_BYTES || tool.find('/') > Some(CONNECTOR_NAME_BYTES);
    !is_plain || is_long || tool_name(&called) != tool
}

fn fault_of(error: &Error) -> Fault {
    error.log();
    let Explanation { cause, remedy, .. } = error.explain();
    Fault::new(cause, remedy)
}
