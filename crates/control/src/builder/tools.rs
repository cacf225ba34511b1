//! The Builder's tools: `hand_in` and `look_up`. Its box has no other way to change or learn anything.

use rowhouse_contract::ids::CommissionId;
use rowhouse_store::{CommissionRow, DraftRow};
use serde::Deserialize;
use serde_json::Value;

use super::draft::{self, Draft, DraftKind};
use super::{BuilderError, CommissionState, TRIES, present, state_of};
use crate::memory::name_key;
use crate::{Control, Error, Result, fields};

pub(crate) const TOOLS: [&str; 2] = ["hand_in", "look_up"];

const SUMMARY_BYTES: usize = 2 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Arguments {
    kind: String,
    text: String,
    summary: String,
    name: String,
}

impl Control {
    /// `id` comes from the calling box's own row, and never from what it sends.
    pub(crate) async fn builder_tool(
        &self,
        id: &CommissionId,
        tool: &str,
        arguments: Value,
    ) -> Result<String> {
        let call: Arguments =
            serde_json::from_value(arguments).map_err(|_| Error::invalid("arguments", "must be texts"))?;
        let row = present(&mut self.store.read(), id).await?;
        match (tool, name_key(&call.kind).as_str()) {
            ("look_up", "connector") => self.describe_connector(&row, &call.name).await,
            ("look_up", "workflow") => self.describe_workflow(&row, &call.name).await,
            ("look_up", _) => Err(Error::invalid("kind", "must be connector or workflow")),
            ("hand_in", "cases") => self.take_cases(id, call.text).await,
            ("hand_in", kind @ ("workflow" | "skill" | "agent")) => {
                self.take_draft(&row, DraftKind::of(kind), call).await
            }
            _ => Err(Error::invalid("kind", "must be cases, workflow, skill or agent")),
        }
    }

    async fn take_cases(&self, id: &CommissionId, text: String) -> Result<String> {
        let suite = draft::read_cases(&text).await;
        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, id).await?;
        if !writer.commission_drafts(id).await?.is_empty() {
            row.rewrites = row.rewrites.saturating_add(u32::from(row.cases.as_ref() != Some(&text)));
            writer.put_commission(&row).await?;
            writer.commit().await?;
            return Err(BuilderError::CasesFrozen.into());
        }
        require_working(&row)?;
        let count = suite?.cases.len();
        row.cases = Some(text);
        self.move_commission(&mut writer, &mut row, CommissionState::Working).await?;
        writer.commit().await?;
        Ok(format!("Stored the cases: {count}. They are frozen once you hand in a draft."))
    }

    /// The test starts once the turn has ended, so that the Builder's box holds no place that a case waits for.
    async fn take_draft(&self, seen: &CommissionRow, kind: DraftKind, call: Arguments) -> Result<String> {
        require_working(seen)?;
        let cases = seen.cases.as_deref().ok_or(BuilderError::NoCases)?;
        let Arguments { text, summary, .. } = call;
        if summary.trim().is_empty() {
            return Err(Error::invalid("summary", "must tell your member what the draft does"));
        }
        fields::at_most("summary", summary.len(), SUMMARY_BYTES)?;
        let draft = Draft::read(kind, &text)?;
        let own = self.admit_draft(&self.box_of_commission(seen).await?, &draft).await?;
        draft.check_against(&draft::read_cases(cases).await?)?;
        self.require_real_tools(&own, &draft).await?;
        self.rehearse_draft(&own, &draft, &text).await?;

        let mut writer = self.store.write().await?;
        let mut row = present(&mut writer, &seen.id).await?;
        require_working(&row)?;
        if row.cases != seen.cases {
            return Err(BuilderError::unfit(
                "The cases have changed during this call.",
                "Hand the draft in again.",
            ));
        }
        let earlier = writer.commission_drafts(&row.id).await?;
        let digest = draft::digest(kind, &text, cases);
        // A model's answers vary, so the same draft might pass by luck on another try.
        if earlier.iter().any(|it| it.digest == digest) {
            return Err(BuilderError::unfit("This very draft has failed already.", "Change it."));
        }
        let (number, name) = (earlier.len() as u32 + 1, draft.name().to_owned());
        let (commission_id, kind) = (row.id.clone(), kind.to_string());
        let stored = DraftRow { commission_id, number, kind, name, text, summary, digest, report: None };
        writer.put_commission_draft(&stored).await?;
        self.move_commission(&mut writer, &mut row, CommissionState::Testing).await?;
        writer.commit().await?;
        Ok(format!(
            "This is try {number} of {TRIES}. End your turn now, with one short sentence: the Evaluator then runs \
             the cases. It writes to you if one fails, and otherwise your member is asked to approve."
        ))
    }

    async fn describe_connector(&self, row: &CommissionRow, name: &str) -> Result<String> {
        let own = self.box_of_commission(row).await?;
        let connector = self.usable_connector(own.caller(), name).await?;
        Ok(self.connector_tools(&connector, Some(&row.agent)).await?.for_builder(&connector.row().name))
    }

    /// With its stored cases, which a new version should pass too.
    async fn describe_workflow(&self, row: &CommissionRow, name: &str) -> Result<String> {
        let mut reader = self.store.read();
        let workflow = reader.workflow(&row.team_id, &row.member_id, &fields::folded(name)).await?;
        let workflow = workflow.ok_or(Error::NotFound("workflow"))?;
        let suites = reader.suites(&row.team_id, &row.member_id).await?;
        let its_own = suites.iter().filter(|suite| suite.workflow_id.as_ref() == Some(&workflow.id));
        Ok(its_own.fold(workflow.text.clone(), |text, suite| text + "\n\n# Its cases:\n" + &suite.body))
    }
}

fn require_working(row: &CommissionRow) -> Result<()> {
    if state_of(row) == CommissionState::Working { Ok(()) } else { Err(BuilderError::NotWorking.into()) }
}
