//! One review: looking for each kind of proposal, and bringing the stored ones up to date.

use std::sync::Arc;

use rowhouse_contract::ids::ProposalId;
use rowhouse_store::{ProposalRow, ReviewRow};
use serde_json::json;

use super::finding::Finding;
use super::{ProposalKind, ProposalState, grants, notes, routines, schedules, workflows};
use crate::access::Caller;
use crate::operations::{NewOperation, Operation, OperationKind, Outcome, Reporter};
use crate::{Control, Error, Result};

/// The open proposals of one kind. More follow once those are decided.
const OPEN_PER_KIND: usize = 10;

/// The decisions that are remembered for a member in a team.
const DECISIONS: usize = 1000;

pub(super) struct Review<'a> {
    pub(super) control: &'a Arc<Control>,
    pub(super) caller: &'a Caller,
    pub(super) reporter: &'a Reporter,
    /// The member's proposals in this team, as they were at its start.
    pub(super) earlier: Vec<ProposalRow>,
    /// The trials of models that came to no verdict. Its log says why.
    pub(super) gaps: usize,
    /// The proposals that it has made.
    pub(super) made: usize,
}

impl Control {
    /// The operation's result counts the `new` and the `open` proposals, and the models that are `untried`.
    pub async fn start_review(self: &Arc<Self>, caller: &Caller) -> Result<Operation> {
        let own = self.own_box(caller, None).await?;
        self.register(&own).await?;
        let new = NewOperation::for_box(OperationKind::Review, "history and grants", own.id());
        let new = new.by(caller).alone(lease_name(caller));
        let (control, caller) = (self.clone(), caller.clone());
        self.operate(new, |reporter| async move {
            let Review { gaps, made, .. } = control.review(&caller, &reporter).await?;
            let (state, mut reader) = (Some(ProposalState::Open.to_string()), control.store.read());
            let open = reader.proposals(caller.member(), state, (i64::MAX, ""), DECISIONS).await?.len();
            let summary = match (open, made) {
                (0, _) => "There is nothing to propose.".to_owned(),
                (open, new) => format!("Open proposals: {open}, of which new: {new}."),
            };
            let rest =
                format!(" Trials of cheaper models that came to no verdict: {gaps}. The log says why.");
            let summary = summary + if gaps > 0 { &rest } else { "" };
            Ok(Outcome::new(summary).with(json!({ "new": made, "open": open, "untried": gaps })))
        })
        .await
    }

    /// Each kind is stored as soon as it is done, and the one that costs money comes last.
    pub(super) async fn review<'a>(
        self: &'a Arc<Self>,
        caller: &'a Caller,
        reporter: &'a Reporter,
    ) -> Result<Review<'a>> {
        let _lease = self.edges.lease(&lease_name(caller)).await?;
        let (me, now, mut reader) = (caller.member(), self.clock.now(), self.store.read());
        let mut earlier = reader.all_proposals(&me.id).await?;
        earlier.retain(|row| row.team_id == me.team_id);
        let mut review = Review { control: self, caller, reporter, earlier, gaps: 0, made: 0 };

        reporter.step("Reading your history");
        let workflows = workflows::active(&mut reader, me).await?;
        let used = self.used_grants(me).await?;
        let mut unused = grants::unused(&mut reader, me, &workflows, &used, now).await?;
        unused.extend(workflows::unused_rights(&mut reader, &workflows, &used, now).await?);
        review.keep(ProposalKind::UnusedGrant, unused).await?;
        review.keep(ProposalKind::FailingSchedule, schedules::failing(&mut reader, me).await?).await?;
        review.keep(ProposalKind::DuplicateNotes, notes::duplicates(&mut reader, me).await?).await?;
        review.keep(ProposalKind::RepeatedCalls, routines::repeated(&mut reader, me).await?).await?;
        let models = review.cheaper_models(&workflows).await?;
        review.keep(ProposalKind::CheaperModel, models).await?;

        let mut writer = self.store.write().await?;
        writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        let row = self.review_row(&mut writer, me).await?;
        writer.put_review(&ReviewRow { last_at: Some(now), ..row }).await?;
        let decided = review.earlier.iter().rev().filter(|row| ProposalState::of(&row.state).is_decided());
        for row in Vec::from_iter(decided.skip(DECISIONS)) {
            writer.remove_proposal(&row.id).await?;
        }
        self.tidy_proposals_item(&mut writer, caller).await?;
        writer.commit().await?;
        Ok(review)
    }
}

impl Review<'_> {
    /// Makes these the undecided proposals of their kind. One whose change is another than before gets another id,
    /// so that nobody accepts what they have not read.
    async fn keep(&mut self, kind: ProposalKind, findings: Vec<Finding>) -> Result<()> {
        if findings.is_empty() && self.earlier.iter().all(|row| row.kind != kind.name()) {
            return Ok(());
        }
        let (me, now) = (self.caller.member(), self.control.clock.now());
        let mut writer = self.control.store.write().await?;
        // Whoever has just been taken out of the team must leave nothing behind in it.
        writer.member(&me.team_id, me.id.as_str()).await?.ok_or(Error::NotSignedIn)?;
        let mut stored = writer.all_proposals(&me.id).await?;
        stored.retain(|row| row.team_id == me.team_id && row.kind == kind.name());
        let (mut settled, undecided): (Vec<_>, Vec<_>) =
            stored.into_iter().partition(|row| ProposalState::of(&row.state).is_decided());
        for row in &undecided {
            writer.remove_proposal(&row.id).await?;
        }
        let mut open = 0;
        for finding in findings {
            let is_open = finding.deed.is_some();
            if is_open && open >= OPEN_PER_KIND || settled.iter().any(|row| row.about == finding.about) {
                continue;
            }
            let before = undecided.iter().find(|row| row.about == finding.about);
            let same = before.filter(|row| Finding::of(row).is_ok_and(|it| it.does_the_same_as(&finding)));
            let row = ProposalRow {
                id: same.map_or_else(ProposalId::random, |row| row.id.clone()),
                member_id: me.id.clone(),
                team_id: me.team_id.clone(),
                team: me.team.clone(),
                kind: kind.to_string(),
                about: finding.about.clone(),
                state: if is_open { ProposalState::Open } else { ProposalState::Rejected }.to_string(),
                finding: Some(serde_json::to_string(&finding)?),
                created_at: same.map_or(now, |row| row.created_at),
                changed_at: now,
            };
            writer.put_proposal(&row).await?;
            settled.push(row);
            open += usize::from(is_open);
            if is_open && before.is_none_or(|row| row.state != ProposalState::Open.name()) {
                self.made += 1;
            }
        }
        Ok(writer.commit().await?)
    }
}

fn lease_name(caller: &Caller) -> String {
    format!("review/{}", caller.member().membership_id)
}

/// For work on what a box may have written, which is bounded and still too long for a thread that serves requests.
pub(super) async fn aside<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(|error| Error::Internal(error.to_string()))
}
