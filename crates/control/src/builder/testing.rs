//! Having the Evaluator run the stored cases on the stored draft, and acting on its report.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_store::{CommissionRow, DraftRow, Reader, Writer};
use rowhouse_workshop::{CaseVerdict, Report};
use tokio::time::{sleep, timeout};

use super::draft::{self, Draft};
use super::{BuilderError, CommissionState, TRIES, briefing, present, running_conversation, state_of};
use crate::evaluations::{Subject, Variant};
use crate::inbox::ItemKind;
use crate::scratch::ExtraSkill;
use crate::{Control, Error, Result};

/// What the cases of one try may take together, in US dollars and in time.
const TRY_COST: f64 = 1.0;
const TRY_TIME: Duration = Duration::from_mins(30);

/// How soon a test ends that has been cancelled or revised, at whichever edge.
const WITHDRAWAL_POLL: Duration = Duration::from_secs(1);

impl Control {
    pub(super) async fn test_draft(self: &Arc<Self>, row: &CommissionRow) -> Result<()> {
        let Some(stored) = on_test(&mut self.store.read(), row).await? else { return Ok(()) };
        self.cancel_turns(running_conversation(&mut self.store.read(), row).await?.as_slice()).await;
        let (draft, suite) =
            (Draft::of(&stored)?, draft::read_cases(row.cases.as_deref().unwrap_or_default()).await?);
        let own = self.admit_draft(&self.box_of_commission(row).await?, &draft).await?;
        let subject = match draft {
            Draft::Workflow(definition) => Subject::Workflow(*definition),
            Draft::Skill(skill) => Subject::Skill(ExtraSkill::Draft(skill)),
            Draft::Agent(spec, _) => Subject::Agent(Some(*spec)),
        };
        let variant = Variant { max_cost: Some(TRY_COST), ..Variant::default() };
        let withdrawn = async {
            while self.is_on_test(row, &stored).await.unwrap_or(true) {
                sleep(WITHDRAWAL_POLL).await;
            }
        };
        let report = tokio::select! {
            report = timeout(TRY_TIME, self.evaluate(&own, &suite, &subject, &variant)) => report,
            () = withdrawn => return Ok(()),
        };
        let too_long = format!("The cases took longer than {} minutes.", TRY_TIME.as_secs() / 60);
        let report =
            report.map_err(|_| BuilderError::unfit(too_long, "Ask for fewer or shorter cases."))??;
        // Cases that a shutdown has cut off say nothing of the draft.
        if self.shutdown.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        self.conclude_test(row, stored, &report).await
    }

    async fn is_on_test(&self, row: &CommissionRow, draft: &DraftRow) -> Result<bool> {
        let now = on_test(&mut self.store.read(), row).await?;
        Ok(now.is_some_and(|now| now.digest == draft.digest))
    }

    async fn conclude_test(&self, seen: &CommissionRow, tested: DraftRow, report: &Report) -> Result<()> {
        let mut writer = self.store.write().await?;
        let Some(draft) = on_test(&mut writer, seen).await?.filter(|it| it.digest == tested.digest) else {
            return Ok(());
        };
        let draft = DraftRow { report: Some(serde_json::to_string(report)?), ..draft };
        writer.put_commission_draft(&draft).await?;
        let mut row = present(&mut writer, &seen.id).await?;
        let tries_left = TRIES.saturating_sub(draft.number as usize);
        if report.passed() {
            self.move_commission(&mut writer, &mut row, CommissionState::Proposed).await?;
            let title = format!("The Builder proposes the {} {}", draft.kind, draft.name);
            self.tell_of_commission(&mut writer, &row, ItemKind::Proposal, &title, &draft.summary).await?;
        } else if report.count(CaseVerdict::Failed) == 0 {
            let why = report.results.iter().find_map(|result| result.fault.as_deref()).unwrap_or_default();
            self.get_stuck(&mut writer, row, format!("The draft could not be tested. {why}")).await?;
        } else if tries_left == 0 {
            let cause = format!("None of {TRIES} drafts passed every case, so nothing is proposed.");
            self.get_stuck(&mut writer, row, cause).await?;
        } else {
            row.owed = Some(briefing::failures(report, tries_left));
            self.move_commission(&mut writer, &mut row, CommissionState::Working).await?;
        }
        Ok(writer.commit().await?)
    }

    pub(super) async fn get_stuck(
        &self,
        writer: &mut Writer,
        mut row: CommissionRow,
        cause: String,
    ) -> Result<()> {
        (row.owed, row.cause) = (None, Some(cause.clone()));
        self.move_commission(writer, &mut row, CommissionState::Stuck).await?;
        self.tell_of_commission(writer, &row, ItemKind::Failure, "The Builder is stuck", &cause).await
    }
}

/// The draft that waits for its report, if the commission still has the cases that `seen` had.
async fn on_test(reader: &mut Reader, seen: &CommissionRow) -> Result<Option<DraftRow>> {
    let is_testing =
        |row: &CommissionRow| state_of(row) == CommissionState::Testing && row.cases == seen.cases;
    match reader.commission(&seen.id).await?.filter(is_testing) {
        Some(row) => Ok(reader.commission_drafts(&row.id).await?.pop()),
        None => Ok(None),
    }
}
