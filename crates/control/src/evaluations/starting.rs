//! An evaluation that a member starts: an operation that stores each result as it comes.

use std::sync::{Arc, Mutex};

use futures::{StreamExt, stream};
use rowhouse_contract::ids::EvaluationId;
use rowhouse_workshop::workflow::Definition;
use rowhouse_workshop::{Case, CaseResult, CaseVerdict, Suite};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;
use utoipa::ToSchema;

use super::history::{Heading, store_result};
use super::trial::Trial;
use super::{Evaluation, Subject, SuiteOf, Variant, parsed};
use crate::access::{Caller, OwnBox};
use crate::operations::{NewOperation, OperationError, OperationKind, Outcome, Reporter};
use crate::scratch::ExtraSkill;
use crate::{Control, Error, Result, audit, fields, lock, money};

const REPEATS: u32 = 20;
const JOBS: u32 = 4;
const NAME_CHARS: usize = 100;

/// Cases, times runs, times variants.
const RUNS: usize = 400;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewEvaluation {
    /// A suite in TOML, of at most 256 KiB.
    text: Option<String>,
    /// Instead, the name or id of one that you keep.
    suite: Option<String>,
    /// For a `text` that has none.
    name: Option<String>,
    /// For a suite that names none.
    agent: Option<String>,
    /// With two, they are compared. By default, the subject as it is.
    #[serde(default)]
    variants: Vec<VariantRequest>,
    /// How often each case is run: once by default, and at most 20 times.
    repeat: Option<u32>,
    /// The cases that run at once: 1 by default, and at most 4.
    jobs: Option<u32>,
    /// Only the cases of these names.
    #[serde(default)]
    cases: Vec<String>,
    /// In US dollars. Once so much has been spent, no further case starts.
    max_cost: Option<f64>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct VariantRequest {
    /// The name or id of one that you may choose.
    model: Option<String>,
    /// The agent as it was defined in this generation. For admins.
    generation: Option<u64>,
    /// Of the workflow.
    version: Option<u32>,
}

struct Plan {
    control: Arc<Control>,
    id: EvaluationId,
    own: OwnBox,
    suite: Suite,
    arms: Vec<Arm>,
    repeat: u32,
    jobs: usize,
    spent: Mutex<f64>,
}

/// One side of a comparison.
struct Arm {
    label: String,
    subject: Subject,
    variant: Variant,
}

impl Control {
    pub async fn start_evaluation(
        self: &Arc<Self>,
        caller: &Caller,
        new: NewEvaluation,
    ) -> Result<Evaluation> {
        let (plan, heading) = self.plan(caller, new).await?;
        let (id, own, me) = (plan.id.clone(), plan.own.clone(), caller.member());
        self.register(&own).await?;
        let operation = NewOperation::for_box(OperationKind::Evaluation, &heading.name, own.id()).by(caller);
        // Its row names the operation, and has to be there before the first result.
        let (stored, is_stored) = oneshot::channel::<()>();
        let work = move |reporter| async move {
            is_stored.await.map_err(|_| OperationError::Interrupted)?;
            plan.own.caller().unless_revoked(plan.carry_out(&reporter)).await
        };
        let operation = self.operate(operation, work).await?;

        let mut writer = self.store.write().await?;
        heading.store(&mut writer, &own, &id, Some(operation.id)).await?;
        audit::record(&mut writer, me, "evaluation.start", id.as_str(), &own.agent().name).await?;
        let row = writer.evaluation(&me.team_id, &me.id, id.as_str()).await?;
        writer.commit().await?;
        _ = stored.send(());
        Ok(row.ok_or(Error::NotFound("evaluation"))?.into())
    }

    async fn plan(self: &Arc<Self>, caller: &Caller, mut new: NewEvaluation) -> Result<(Plan, Heading)> {
        caller.role().require_work()?;
        let (text, stored) = match (new.text, &new.suite) {
            (Some(text), None) => (text, None),
            (None, Some(name)) => {
                let row = self.own_suite(caller, name).await?.row().clone();
                (row.body.clone(), Some(row))
            }
            _ => return Err(Error::invalid("text", "or `suite` must be given, and not both")),
        };
        let mut suite = parsed(&text).await?;
        if let Some(name) = new.cases.iter().find(|name| suite.cases.iter().all(|case| case.name != **name)) {
            return Err(Error::invalid("cases", format!("must be among the suite's, and {name:?} is not")));
        }
        suite.cases.retain(|case| new.cases.is_empty() || new.cases.contains(&case.name));
        let repeat = fields::within("repeat", new.repeat.unwrap_or(1), 1..=REPEATS)?;
        let jobs = fields::within("jobs", new.jobs.unwrap_or(1), 1..=JOBS)? as usize;
        new.max_cost.map(|most| money::checked_cap("max_cost", most)).transpose()?;
        match new.variants.len() {
            0 => new.variants.push(VariantRequest::default()),
            1 | 2 => {}
            _ => return Err(Error::invalid("variants", "must be one, or two to compare")),
        }
        let total = suite.cases.len() * repeat as usize * new.variants.len();
        if total > RUNS {
            return Err(Error::invalid(
                "repeat",
                format!("must leave at most {RUNS} runs in all, not {total}"),
            ));
        }

        let (own, of) = self.subject_of(caller, &suite, new.agent.as_deref(), stored.as_ref()).await?;
        let mut arms: Vec<Arm> = Vec::new();
        for request in new.variants {
            let (subject, which) = self.subject_for(&own, &of, &request).await?;
            let variant =
                Variant { model: request.model, repeat, max_cost: new.max_cost, with_real_rights: true };
            let trial =
                Trial { control: self, own: &own, suite: &suite, subject: &subject, variant: &variant };
            trial.check().await?;
            let mut label = match (which, trial.model_name().await?) {
                (Some(which), Some(model)) => format!("{which} with {model}"),
                (which, model) => which.or(model).unwrap_or_else(|| "no model".to_owned()),
            };
            if arms.iter().any(|arm| arm.label == label) {
                label.push_str(" (second)");
            }
            arms.push(Arm { label, subject, variant });
        }
        let name = stored.map(|row| row.name).or_else(|| suite.name.clone()).or(new.name);
        let heading = Heading {
            name: fields::line("name", name.as_deref().unwrap_or("suite"), NAME_CHARS)?,
            skill: if let SuiteOf::Skill(name) = of { Some(name) } else { None },
            workflow: arms.iter().find_map(|arm| match &arm.subject {
                Subject::Workflow(definition) => Some(definition.name.clone()),
                _ => None,
            }),
            labels: arms.iter().map(|arm| arm.label.clone()).collect(),
            total,
        };
        let (control, id) = (self.clone(), EvaluationId::random());
        Ok((Plan { control, id, own, suite, arms, repeat, jobs, spent: Mutex::default() }, heading))
    }

    /// With the words for its generation or version.
    async fn subject_for(
        &self,
        own: &OwnBox,
        of: &SuiteOf,
        request: &VariantRequest,
    ) -> Result<(Subject, Option<String>)> {
        Ok(match (of, request.generation, request.version) {
            (SuiteOf::Agent, None, None) => (Subject::Agent(None), None),
            (SuiteOf::Agent, Some(number), None) => {
                let definition =
                    self.agent_in_generation(&own.caller().admin()?, own.agent(), number).await?;
                (Subject::Agent(Some(definition)), Some(format!("generation {number}")))
            }
            (SuiteOf::Skill(name), None, None) => (Subject::Skill(ExtraSkill::Own(name.clone())), None),
            (SuiteOf::Workflow(id), None, version) => {
                let active = self.own_workflow(own.caller(), id.as_str()).await?.row().version;
                let number = version.unwrap_or(active);
                let version = self.store.read().workflow_version(id, number).await?;
                let text = version.ok_or(Error::NotFound("version"))?.text;
                (Subject::Workflow(Definition::parse(&text)?), Some(format!("version {number}")))
            }
            (SuiteOf::Agent | SuiteOf::Skill(_), _, Some(_)) => {
                return Err(Error::invalid("version", "is only for a workflow's suite"));
            }
            (_, Some(_), _) => return Err(Error::invalid("generation", "is only for an agent's suite")),
        })
    }
}

impl Plan {
    async fn carry_out(&self, reporter: &Reporter) -> Result<Outcome> {
        // The sides take turns, so that a provider's bad quarter of an hour falls on both.
        let mut runs = Vec::new();
        for run in 1..=self.repeat {
            for case in &self.suite.cases {
                for side in 0..self.arms.len() {
                    runs.push(self.run(runs.len(), side, case, run));
                }
            }
        }
        let (total, mut done, mut passed) = (runs.len(), 0, 0);
        let mut results = stream::iter(runs).buffer_unordered(self.jobs);
        reporter.step(format!("0 of {total} done"));
        while let Some(ended) = results.next().await {
            let (result, side) = ended?;
            done += 1;
            passed += usize::from(result.verdict == CaseVerdict::Passed);
            let verdict = match result.verdict {
                CaseVerdict::Passed => "passed",
                CaseVerdict::Failed => "failed",
                CaseVerdict::NotRun => "could not run",
            };
            let label =
                if self.arms.len() > 1 { format!(" ({})", self.arms[side].label) } else { String::new() };
            reporter.step(format!("{done} of {total} done: {}{label} {verdict}", result.name));
        }
        Ok(Outcome::new(format!("{passed} of {total} passed."))
            .with(json!({ "evaluation": self.id.as_str() })))
    }

    /// Gives the result once it is stored, and `side`.
    async fn run(&self, place: usize, side: usize, case: &Case, run: u32) -> Result<(CaseResult, usize)> {
        let (Self { control, id, own, suite, .. }, Arm { subject, variant, .. }) = (self, &self.arms[side]);
        let spent = *lock(&self.spent);
        let result = Trial { control, own, suite, subject, variant }.run(case, run, spent).await?;
        *lock(&self.spent) += result.cost.unwrap_or_default() + result.judge_cost.unwrap_or_default();

        let (me, mut writer) = (own.caller().member(), control.store.write().await?);
        writer.evaluation(&me.team_id, &me.id, id.as_str()).await?.ok_or(OperationError::Cancelled)?;
        store_result(&mut writer, id, place, side, &result).await?;
        writer.commit().await?;
        Ok((result, side))
    }
}
