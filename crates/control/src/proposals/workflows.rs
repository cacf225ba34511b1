//! The rights that a workflow has never used, and making a new version of it with a narrower grant or another model.

use std::collections::HashSet;

use rowhouse_contract::ids::WorkflowId;
use rowhouse_store::{MemberRow, Reader, WorkflowRow};
use rowhouse_workshop::HostRight;
use rowhouse_workshop::findings::{GrantEdit, without_grant};
use rowhouse_workshop::workflow::Definition;
use serde::{Deserialize, Serialize};

use super::deciding::Deciding;
use super::finding::{Deed, Finding, digest};
use super::grants::UNUSED_DAYS;
use super::uses::{right_name, rights_of};
use super::{ProposalError, ProposalLink, ProposalText, Way};
use crate::time::DAY;
use crate::workflows::VersionOrigin;
use crate::{Control, Error, Result};

/// The good runs of one version after which a right that none has used is taken to be spare.
const RUNS: u64 = 5;

pub(super) struct Active {
    pub(super) row: WorkflowRow,
    pub(super) definition: Definition,
}

/// It holds for any version that does the same, so that two proposals for one workflow can both be accepted.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Revision {
    workflow: WorkflowId,
    /// A digest of all but its grant.
    work: String,
    edits: Vec<GrantEdit>,
}

/// Those in the member's team.
pub(super) async fn active(reader: &mut Reader, me: &MemberRow) -> Result<Vec<Active>> {
    let rows = reader.workflows(&me.id).await?.into_iter().filter(|row| row.team_id == me.team_id);
    Ok(rows.filter_map(|row| Some(Active { definition: Definition::parse(&row.text).ok()?, row })).collect())
}

pub(super) async fn unused_rights(
    reader: &mut Reader,
    workflows: &[Active],
    used: &HashSet<String>,
    now: i64,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for workflow in workflows {
        let (row, days) = (&workflow.row, (now - workflow.row.activated_at) / DAY);
        let runs = reader.count_good_workflow_runs(&row.id, row.version).await?;
        if days >= UNUSED_DAYS && runs >= RUNS {
            findings.extend(workflow.narrowed(used, &format!("{runs} good runs in {days} days")));
        }
    }
    Ok(findings)
}

impl Active {
    /// A right that a step spells out stays: its turn may be yet to come.
    fn narrowed(&self, used: &HashSet<String>, record: &str) -> Option<Finding> {
        let (row, work, mut spare) = (&self.row, without_grant(&self.row.text), Vec::new());
        let mut narrow = |field: &str| {
            GrantEdit::of(&row.text, field, |entries| {
                entries.retain(|entry| {
                    let host = entry.parse::<HostRight>().ok().filter(|_| field == "hosts");
                    let normal = host.as_ref().map_or(entry.clone(), HostRight::to_string);
                    let place = host.map_or(entry.clone(), |right| right.host.to_string());
                    let word = place.trim_start_matches("*.").split(':').next().unwrap_or_default();
                    let stays = used.contains(&right_name(row, field, &normal))
                        || word != "*" && work.contains(word)
                        || self.definition.grant.sends.iter().any(|send| send.secret == *entry);
                    spare.extend((!stays).then_some(normal));
                    stays
                });
            })
        };
        let edits: Vec<_> = ["hosts", "secrets", "connectors"].into_iter().filter_map(&mut narrow).collect();
        let (name, spare) = (&row.name, spare.join(", "));
        Some(Finding {
            about: digest(["rights", row.id.as_str(), &spare]),
            title: format!("Narrow the grant of the workflow {name}"),
            evidence: vec![
                format!("Version {} has had {record}, and none has used: {spare}.", row.version),
                "No step names any of these, but a hijacked run could use them.".into(),
            ],
            change: format!("Activates a new version of {name} without these rights."),
            ..self.revised(edits)?
        })
    }

    /// The parts of a finding that say and do just this. `None` if no valid new version comes of it.
    pub(super) fn revised(&self, edits: Vec<GrantEdit>) -> Option<Finding> {
        let WorkflowRow { id, name, text, .. } = &self.row;
        let revision = Revision { workflow: id.clone(), work: digest([&without_grant(text)]), edits };
        Definition::parse(&revision.applied_to(text, Way::Forth).filter(|new| new != text)?).ok()?;
        let shown = |edit: &GrantEdit| ProposalText {
            label: edit.field.clone(),
            before: edit.before.clone(),
            after: edit.after.clone(),
        };
        Some(Finding {
            texts: revision.edits.iter().map(shown).collect(),
            links: vec![ProposalLink { label: name.clone(), page: format!("/workshop/workflows/{id}") }],
            deed: Some(Deed::Revise(revision)),
            ..Finding::default()
        })
    }
}

impl Revision {
    fn applied_to(&self, text: &str, way: Way) -> Option<String> {
        let start = (digest([&without_grant(text)]) == self.work).then(|| text.to_owned())?;
        self.edits
            .iter()
            .try_fold(start, |text, edit| way.order(edit.clone(), edit.reversed()).0.apply(&text))
    }
}

impl Control {
    /// An undo is a further version, and so is refused if it asks for what the member no longer has.
    pub(super) async fn revise_workflow(&self, deciding: &Deciding<'_>, revision: Revision) -> Result<()> {
        let changed = || Error::from(ProposalError::Changed("workflow"));
        let row = self.store.read().find_workflow(&revision.workflow).await?.ok_or_else(changed)?;
        let text = revision.applied_to(&row.text, deciding.way).ok_or_else(changed)?;
        let checked = self.check_workflow(deciding.caller, &text).await?;
        let mut writer = deciding.begin().await?;
        writer.find_workflow(&row.id).await?.filter(|now| now.version == row.version).ok_or_else(changed)?;
        if deciding.way == Way::Forth {
            let kept: HashSet<_> =
                rights_of(&WorkflowRow { text, ..row.clone() }).into_iter().map(|it| it.name).collect();
            let used = writer.used_grants(deciding.caller.member()).await?;
            if rights_of(&row).iter().any(|it| !kept.contains(&it.name) && used.contains(&it.name)) {
                return Err(ProposalError::UsedSince.into());
            }
        }
        self.activate_workflow(&mut writer, &checked, VersionOrigin::Optimizer).await?;
        Ok(writer.commit().await?)
    }
}
