//! What a run does next, which follows from its definition and the rows of its steps alone.

use std::time::Duration;

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text::head;
use rowhouse_store::WorkflowStepRow;
use rowhouse_workshop::workflow::{Action, Definition, Finished, Flaw, Step, Values};

use super::ending::Ending;
use super::performing::{Task, Tried, Verdict};
use super::questions::Question;
use super::run_view::SHOWN_BYTES;
use super::{QuestionKind, StepKind, StepState, WorkflowRunState};

/// How often a step that was cut off runs again unasked. It may be what brings the edge or the box down.
const REPEATS: u32 = 3;

/// Before a step's first retry. Each further one waits three times as long.
const FIRST_PAUSE: Duration = Duration::from_secs(5);

/// How long the question waits whether a step is to run again.
const CUT_OFF_WAIT: Duration = Duration::from_hours(24);

/// Each row is as it must be stored before anything else is done.
pub(super) enum Next<'a> {
    Record(WorkflowStepRow),
    Try(WorkflowStepRow, &'a Step, Task),
    Ask(WorkflowStepRow, Question, Duration),
    End(Ending),
}

/// `reached` has no step that is at work: one that is stored as running was cut off.
pub(super) fn next<'a>(
    definition: &'a Definition,
    reached: &[WorkflowStepRow],
    mut values: Values,
    now: i64,
) -> Next<'a> {
    let passed = reached.iter().take_while(|row| has_passed(definition, row));
    values.steps = passed.map(|row| (row.name.clone(), finished(row))).collect();
    let place = values.steps.len();
    let Some(step) = definition.steps.get(place) else {
        return Next::End(definition.result(&values).map_or_else(Ending::undeliverable, Ending::succeeded));
    };
    let mut row = reached.get(place).cloned().unwrap_or_else(|| unreached(place, step, now));
    match StepState::of(&row.state) {
        StepState::Pending if step.when.as_ref().is_some_and(|when| !when.holds(&values)) => {
            Next::Record(ended(row, StepState::Skipped, None, now))
        }
        StepState::Running => {
            let cause =
                "Rowhouse stopped or restarted during this step, which may have done a part of its work.";
            Next::Record(cut_off(row, Fault::new(cause, "")))
        }
        StepState::CutOff if row.cut_offs > REPEATS || !may_repeat(definition, step) => {
            let question = Question::of_cut_off(step, &row);
            Next::Ask(row, question, CUT_OFF_WAIT)
        }
        StepState::Pending | StepState::Waiting | StepState::Retrying | StepState::CutOff => {
            (row.tries, row.output) = (row.tries + 1, None);
            begin(row.clone(), step, &values).unwrap_or_else(|Flaw { cause, remedy, .. }| {
                Next::Record(ended(row, StepState::Failed, Some(Fault::new(cause, remedy)), now))
            })
        }
        StepState::Refused if matches!(step.action, Action::Approval(_)) => {
            Next::End(Ending::at_step(WorkflowRunState::Refused, &row))
        }
        _ => Next::End(Ending::at_step(WorkflowRunState::Failed, &row)),
    }
}

fn begin<'a>(mut row: WorkflowStepRow, step: &'a Step, values: &Values) -> Result<Next<'a>, Flaw> {
    let task = match &step.action {
        Action::Script { script, env, stdin } => Task::script(script, env, stdin.as_ref(), values)?,
        Action::Connector { tool, arguments } => Task::call(tool, arguments.value(values)?),
        Action::Prompt(prompt) => Task::Prompt(prompt.prompt(values)?),
        Action::Approval(question) => {
            let question = Question::of_approval(step, &question.text(values)?);
            (row.state, row.input) =
                (StepState::Waiting.to_string(), head(&question.text, SHOWN_BYTES).into());
            return Ok(Next::Ask(row, question, step.timeout));
        }
    };
    (row.state, row.input) = (StepState::Running.to_string(), head(&task.shown(), SHOWN_BYTES).into());
    Ok(Next::Try(row, step, task))
}

/// The row once a try has ended.
pub(super) fn settled(mut row: WorkflowStepRow, step: &Step, tried: Tried, now: i64) -> WorkflowStepRow {
    (row.log, row.tokens, row.cost) =
        (tried.log, row.tokens + tried.tokens, total_cost([row.cost, tried.cost]));
    match tried.verdict {
        Verdict::Done(output) => {
            WorkflowStepRow { output: Some(output), ..ended(row, StepState::Done, None, now) }
        }
        Verdict::Failed(fault) if failures(&row) <= step.retries => {
            explained(row, StepState::Retrying, Some(fault))
        }
        Verdict::Failed(fault) | Verdict::Unusable(fault) => ended(row, StepState::Failed, Some(fault), now),
        Verdict::Refused(fault) => ended(row, StepState::Refused, Some(fault), now),
        Verdict::Unsure(fault) => cut_off(row, fault),
    }
}

/// The row once its question has been answered. `refusal` is `None` for a yes.
pub(super) fn answered(
    row: WorkflowStepRow,
    kind: QuestionKind,
    refusal: Option<Fault>,
    now: i64,
) -> WorkflowStepRow {
    match (kind, refusal) {
        (QuestionKind::CutOff, None) => explained(row, StepState::Retrying, None),
        (QuestionKind::CutOff, refusal) => ended(row, StepState::Failed, refusal, now),
        (_, None) => ended(row, StepState::Done, None, now),
        (_, refusal) => ended(row, StepState::Refused, refusal, now),
    }
}

/// How long a step that has just failed waits for its next try.
pub(super) fn pause_after(row: &WorkflowStepRow) -> Option<Duration> {
    let is_retrying = StepState::of(&row.state) == StepState::Retrying;
    is_retrying.then(|| FIRST_PAUSE * 3_u32.saturating_pow(failures(row).saturating_sub(1)))
}

/// Whether the run goes on after this step.
pub(super) fn has_passed(definition: &Definition, row: &WorkflowStepRow) -> bool {
    match StepState::of(&row.state) {
        StepState::Done | StepState::Skipped => true,
        StepState::Failed | StepState::Refused => {
            definition.steps.get(row.place).is_some_and(|step| step.optional)
        }
        _ => false,
    }
}

/// The grant is the whole box's, so a script or a turn can have sent something exactly if that has a way out.
fn may_repeat(definition: &Definition, step: &Step) -> bool {
    let grant = &definition.grant;
    step.repeatable || grant.destinations().next().is_none() && grant.connectors.is_empty()
}

fn failures(row: &WorkflowStepRow) -> u32 {
    row.tries.saturating_sub(row.cut_offs)
}

fn finished(row: &WorkflowStepRow) -> Finished {
    match &row.output {
        Some(output) => Finished::done(output.clone()),
        None => Finished::without_output(StepState::of(&row.state).name()),
    }
}

fn cut_off(row: WorkflowStepRow, fault: Fault) -> WorkflowStepRow {
    WorkflowStepRow { cut_offs: row.cut_offs + 1, ..explained(row, StepState::CutOff, Some(fault)) }
}

pub(super) fn ended(
    row: WorkflowStepRow,
    state: StepState,
    fault: Option<Fault>,
    now: i64,
) -> WorkflowStepRow {
    WorkflowStepRow { ended_at: Some(now), ..explained(row, state, fault) }
}

fn explained(row: WorkflowStepRow, state: StepState, fault: Option<Fault>) -> WorkflowStepRow {
    let (cause, remedy) = fault.map(|fault| (fault.cause, fault.remedy)).unzip();
    WorkflowStepRow { state: state.to_string(), cause, remedy: remedy.filter(|it| !it.is_empty()), ..row }
}

pub(super) fn unreached(place: usize, step: &Step, now: i64) -> WorkflowStepRow {
    WorkflowStepRow {
        place,
        name: step.name.clone(),
        kind: StepKind::of_step(step).to_string(),
        state: StepState::Pending.to_string(),
        tries: 0,
        cut_offs: 0,
        input: String::new(),
        output: None,
        log: String::new(),
        cause: None,
        remedy: None,
        conversation_id: None,
        tokens: 0,
        cost: Some(0),
        started_at: now,
        ended_at: None,
    }
}

/// Unknown if any part is.
pub(super) fn total_cost(costs: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    costs.into_iter().try_fold(0_u64, |sum, cost| Some(sum.saturating_add(cost?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a step comes to if each of its tries is cut off: how often it was tried when the member is asked.
    fn tries_before_asking(rest: &str) -> u32 {
        let definition =
            Definition::parse(&format!("name = 'w'\n[[step]]\nname = 'a'\nscript = 'true'\n{rest}")).unwrap();
        let mut reached = Vec::new();
        loop {
            match next(&definition, &reached, Values::default(), 0) {
                Next::Record(row) | Next::Try(row, ..) => reached = vec![row],
                Next::Ask(row, ..) => return row.tries,
                Next::End(_) => panic!("it ended unasked"),
            }
        }
    }

    #[test]
    fn a_step_that_was_cut_off_runs_again_unasked_only_if_that_is_harmless_and_never_for_ever() {
        assert_eq!(tries_before_asking(""), 1 + REPEATS);
        assert_eq!(tries_before_asking("repeatable = true\n[grant]\nhosts = ['a.test']"), 1 + REPEATS);
        assert_eq!(tries_before_asking("retries = 5\n[grant]\nhosts = ['a.test']"), 1);
        assert_eq!(tries_before_asking("[grant]\nconnectors = ['mail/send']"), 1);
    }
}
