//! Schedules whose every run fails.

use rowhouse_store::{MemberRow, Reader, ScheduleRow};

use super::ProposalLink;
use super::finding::{Deed, Finding, digest};
use crate::runs::RunState;
use crate::schedules::Mending;
use crate::workflows::WorkflowRunState;
use crate::{Result, Timestamp};

/// The failures in a row from which a schedule is taken to fail always, and the runs that are looked at.
const FAILURES: usize = 3;
const RUNS: usize = 50;

struct Failure {
    at: i64,
    cause: String,
    ran_out_of_time: bool,
    page: Option<String>,
}

pub(super) async fn failing(reader: &mut Reader, me: &MemberRow) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for row in reader.schedules(&me.id).await? {
        if row.team_id == me.team_id && row.failures > 0 {
            findings.extend(finding(&row, &latest_failures(reader, &row).await?));
        }
    }
    Ok(findings)
}

/// Those since its last good run, the latest first. A run that was skipped or cut off says nothing either way.
async fn latest_failures(reader: &mut Reader, row: &ScheduleRow) -> Result<Vec<Failure>> {
    let (id, newest) = (row.id.as_str(), (i64::MAX, ""));
    if row.workflow_id.is_some() {
        let runs = reader.workflow_runs_of_source(id, newest, RUNS).await?.into_iter();
        let since = runs.take_while(|run| WorkflowRunState::of(&run.state) != WorkflowRunState::Succeeded);
        let failed = since.filter(|run| WorkflowRunState::of(&run.state) == WorkflowRunState::Failed);
        return Ok(Vec::from_iter(failed.map(|run| Failure {
            at: run.due_at,
            cause: run.cause.unwrap_or_default(),
            // Its steps have limits of their own.
            ran_out_of_time: false,
            page: Some(format!("/workshop/runs/{}", run.id)),
        })));
    }
    let runs = reader.runs(id, newest, RUNS).await?.into_iter();
    let since =
        runs.take_while(|run| !matches!(RunState::of(&run.state), RunState::Delivered | RunState::Silent));
    let failed = since.filter(|run| RunState::of(&run.state) == RunState::Failed);
    Ok(Vec::from_iter(failed.map(|run| Failure {
        at: run.due_at,
        cause: run.cause.unwrap_or_default(),
        ran_out_of_time: run.deadline.is_some() && run.deadline <= run.ended_at,
        page: run.conversation_id.map(|id| format!("/c/{id}")),
    })))
}

fn finding(row: &ScheduleRow, failures: &[Failure]) -> Option<Finding> {
    let (latest, first) = (failures.get(..FAILURES)?, failures.last()?);
    let (mending, change) = Mending::of(row, latest.iter().all(|run| run.ran_out_of_time))?;
    let mut evidence =
        vec![format!("Its last {} runs have failed, from {} on.", failures.len(), Timestamp(first.at).day())];
    evidence.extend(latest.iter().map(|run| run.cause.clone()));
    evidence.dedup();
    let link =
        |(label, run): (&str, &Failure)| Some(ProposalLink { label: label.into(), page: run.page.clone()? });
    Some(Finding {
        // One that fails with more time too is a new finding.
        about: digest(["schedule", row.id.as_str(), &row.limit_minutes.to_string()]),
        title: format!("The schedule “{}” always fails", row.name),
        evidence,
        change,
        links: [("The last run", &latest[0]), ("The first that failed", first)]
            .into_iter()
            .filter_map(link)
            .collect(),
        deed: Some(Deed::Mend(Box::new(mending))),
        ..Finding::default()
    })
}
