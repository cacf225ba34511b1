//! The member's approval, which is the only way from a draft to something that runs.

use rowhouse_store::{BundleRow, CommissionRow, DraftRow, Reader, Writer};
use rowhouse_workshop::Report;
use serde::Deserialize;
use utoipa::ToSchema;

use super::draft::{self, Draft, DraftKind};
use super::{BuilderError, Commission, CommissionState, present, state_of};
use crate::access::{EditableScope, OwnBox, OwnCommission};
use crate::agents::AgentSpec;
use crate::evaluations::{SuiteOf, save_suite};
use crate::workflows::{CheckedWorkflow, VersionOrigin};
use crate::{Control, Result, audit, library};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CommissionApproval {
    /// That of the proposal which you have read.
    digest: String,
}

/// A draft with all done for it that cannot be done in a transaction.
enum Prepared {
    Workflow(Box<CheckedWorkflow>),
    Skill(Box<EditableScope>, Box<BundleRow>),
    Agent(Box<AgentSpec>),
}

impl Control {
    /// Activates the draft, with its schedule and its cases, in one transaction.
    pub async fn approve_commission(
        &self,
        own: &OwnCommission,
        approval: CommissionApproval,
    ) -> Result<Commission> {
        let (caller, id) = (own.caller(), &own.row().id);
        let (row, stored) = approved(&mut self.store.read(), own.row(), &approval).await?;
        let draft = Draft::of(&stored)?;
        let own_box =
            self.admit_draft(&self.own_box(caller, Some(row.agent_id.as_str())).await?, &draft).await?;
        let prepared = match draft {
            Draft::Workflow(_) => {
                Prepared::Workflow(Box::new(self.check_workflow(caller, &stored.text).await?))
            }
            Draft::Skill(skill) => {
                let target = self.editable_scope(caller, None, None).await?;
                let bundle = self.stage_skill(&target, skill).await?;
                Prepared::Skill(Box::new(target), Box::new(bundle))
            }
            Draft::Agent(spec, _) => Prepared::Agent(spec),
        };

        let activated = async {
            let mut writer = self.store.write().await?;
            let (mut row, stored) = approved(&mut writer, &row, &approval).await?;
            let replaced = self.activate_draft(&mut writer, &own_box, &prepared, &row, &stored).await?;
            // Admins read the log, and what a member has asked for is no business of theirs.
            audit::record(&mut writer, caller.member(), "commission.approve", id.as_str(), &stored.kind)
                .await?;
            self.move_commission(&mut writer, &mut row, CommissionState::Approved).await?;
            Result::<_>::Ok((writer, row, replaced))
        };
        let (writer, row, replaced) = match (activated.await, &prepared) {
            (Ok(activated), _) => activated,
            (Err(error), Prepared::Skill(_, bundle)) => {
                self.delete_archives(std::slice::from_ref(bundle)).await;
                return Err(error);
            }
            (Err(error), _) => return Err(error),
        };
        self.commit_without_builder(writer, id).await?;
        self.delete_archives(replaced.as_slice()).await;
        Commission::read(&mut self.store.read(), row).await
    }

    /// Gives the skill whose place it takes.
    async fn activate_draft(
        &self,
        writer: &mut Writer,
        own: &OwnBox,
        prepared: &Prepared,
        row: &CommissionRow,
        draft: &DraftRow,
    ) -> Result<Option<BundleRow>> {
        let (me, mut agent, mut replaced) = (own.caller().member(), own.agent().id.clone(), None);
        let subject = match prepared {
            Prepared::Workflow(checked) => {
                SuiteOf::Workflow(self.activate_workflow(writer, checked, VersionOrigin::Builder).await?.id)
            }
            Prepared::Skill(target, bundle) => {
                replaced = library::enter(writer, target, bundle).await?;
                SuiteOf::Skill(bundle.name.clone())
            }
            Prepared::Agent(spec) => {
                agent = spec.put(writer, me, None, None).await?.id;
                SuiteOf::Agent
            }
        };
        let (name, cases) = (draft.name.as_str(), row.cases.as_deref().unwrap_or_default());
        save_suite(writer, me, &agent, subject, name, cases).await?;
        Ok(replaced)
    }
}

/// The draft that is proposed. It does not rest on the state alone: the report must be of these very cases.
pub(super) async fn proposed(reader: &mut Reader, row: &CommissionRow) -> Result<Option<DraftRow>> {
    let (Some(cases), Some(draft)) = (&row.cases, reader.commission_drafts(&row.id).await?.pop()) else {
        return Ok(None);
    };
    let Some(report) = &draft.report else { return Ok(None) };
    let has_passed = draft.digest == draft::digest(DraftKind::of(&draft.kind), &draft.text, cases)
        && serde_json::from_str::<Report>(report)?.passed();
    Ok(has_passed.then_some(draft))
}

async fn approved(
    reader: &mut Reader,
    seen: &CommissionRow,
    approval: &CommissionApproval,
) -> Result<(CommissionRow, DraftRow)> {
    let row = present(reader, &seen.id).await?;
    let draft = match state_of(&row) {
        CommissionState::Proposed => proposed(reader, &row).await?,
        state if state.has_ended() => return Err(BuilderError::Ended.into()),
        _ => None,
    };
    let draft = draft.ok_or(BuilderError::NotProposed)?;
    if draft.digest == approval.digest { Ok((row, draft)) } else { Err(BuilderError::OtherDraft.into()) }
}
