//! The Evaluator: runs each case of a suite in a scratch box of its own, and judges it from outside.
//!
//! [`Control::evaluate`] is for the Builder and the Optimizer. What a member starts is an operation, whose results
//! are stored as they come.

mod checking;
mod history;
mod past;
mod starting;
mod suites;
mod trial;

use std::sync::Arc;

use rowhouse_contract::proto::Fault;
use rowhouse_workshop::workflow::Definition;
use rowhouse_workshop::{Report, Suite};

pub(crate) use self::history::record_evaluation;
pub use self::history::{Evaluation, EvaluationResults, EvaluationState};
pub use self::past::{CaseDraft, CaseQuery};
pub use self::starting::{NewEvaluation, VariantRequest};
pub use self::suites::{StoredSuite, SuiteSummary, SuiteText};
pub(crate) use self::suites::{SuiteOf, displaced_suite, save_suite};
use self::trial::Trial;
use crate::access::OwnBox;
use crate::agents::AgentSpec;
use crate::scratch::ExtraSkill;
use crate::{Control, Error, Result};

/// What a suite is run on. Each may be a draft that is stored nowhere.
pub(crate) enum Subject {
    /// Without a definition, the agent as it is.
    Agent(Option<AgentSpec>),
    Skill(ExtraSkill),
    Workflow(Definition),
}

pub(crate) struct Variant {
    /// A name or an id, in the place of the subject's own.
    pub(crate) model: Option<String>,
    pub(crate) repeat: u32,
    /// In US dollars. Once so much has been spent, no further case starts.
    pub(crate) max_cost: Option<f64>,
    /// Whether a case that has a `grant` is run, and so reaches real services. Only a member asks for that.
    pub(crate) with_real_rights: bool,
}

impl Default for Variant {
    fn default() -> Self {
        Self { model: None, repeat: 1, max_cost: None, with_real_rights: false }
    }
}

impl Control {
    /// One case after another. Dropping the future ends the one that runs, and deletes its box.
    pub(crate) async fn evaluate(
        self: &Arc<Self>,
        own: &OwnBox,
        suite: &Suite,
        subject: &Subject,
        variant: &Variant,
    ) -> Result<Report> {
        let trial = Trial { control: self, own, suite, subject, variant };
        trial.check().await?;
        let mut report = Report { label: trial.model_name().await?.unwrap_or_default(), results: Vec::new() };
        for run in 1..=variant.repeat {
            for case in &suite.cases {
                let result = trial.run(case, run, report.spent()).await?;
                report.results.push(result);
            }
        }
        Ok(report)
    }
}

/// Compiling patterns and matching them can take a while, and other requests must not wait for that.
pub(crate) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Internal(error.to_string()))
}

async fn parsed(text: &str) -> Result<Suite> {
    let text = text.to_owned();
    aside(move || Suite::parse(&text)).await?.map_err(Error::BadSuite)
}

fn refusal(cause: impl Into<String>, remedy: &str) -> Error {
    Error::BadSuite(Fault::new(cause, remedy))
}
