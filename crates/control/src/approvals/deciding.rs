//! How an approval ends: a person decides it, or a change of rules does.

use std::time::Duration;

use rowhouse_contract::hosts::{HostPattern, Hosts};
use rowhouse_contract::ids::{ApprovalId, MemberId};
use rowhouse_store::{ApprovalRow, BoxRow, MemberRow, Reader, Writer};
use serde::Deserialize;
use utoipa::ToSchema;

use super::asking::is_held;
use super::desk::Outcome;
use super::items::awaited_until;
use super::{Approval, ApprovalKind, Ask, Decision, ONE_USE_LIFETIME, Offer, Stage, oldest_pending, origin};
use crate::access::{Caller, Decider, EditableScope};
use crate::egress::{Approver, RuleDraft};
use crate::grants::{GrantError, Ruling, Standing};
use crate::inbox::ItemState;
use crate::policies::PolicyDraft;
use crate::scopes::{Lifetime, Origin};
use crate::time::{millis, now};
use crate::{Control, Error, Result, audit, guardian};

const HOUR: Duration = Duration::from_hours(1);

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionRequest {
    decision: Decision,
    /// With `hour` or `always`, allows every public host and not only this one.
    #[serde(default)]
    any_host: bool,
}

impl From<Decision> for DecisionRequest {
    fn from(decision: Decision) -> Self {
        Self { decision, any_host: false }
    }
}

impl Control {
    pub async fn decide_approval(
        &self,
        caller: &Caller,
        id: &str,
        request: DecisionRequest,
    ) -> Result<Approval> {
        self.decide_as(caller.member(), id.parse().map_err(|_| Error::NotFound("approval"))?, request).await
    }

    /// `me` is a caller, in the approval's team.
    pub(crate) async fn decide_as(
        &self,
        me: &MemberRow,
        id: ApprovalId,
        request: DecisionRequest,
    ) -> Result<Approval> {
        // Before the transaction, as it can wait for other edges.
        let tally = self.desk.tallies(vec![id.clone()]).await.pop().unwrap_or_default();
        let mut writer = self.store.write().await?;
        let approval = writer.approval(&id).await?.ok_or(Error::NotFound("approval"))?;
        let decider = Decider::of(&mut writer, me, &approval).await?;
        if Stage::of(&approval.state) != Stage::Pending || approval.changed_at <= oldest_pending() {
            return Err(GrantError::AlreadyDecided.into());
        }
        let ask: Ask = serde_json::from_str(&approval.ask)?;
        request.check(me, &approval, &ask)?;

        let expiring = |after| Some(now() + millis(after));
        let (stage, outcome, lifetime) = match (request.decision, ask.kind) {
            (Decision::Deny, _) => (Stage::Denied, Outcome::Again, None),
            (Decision::Always, _) => (Stage::Approved, Outcome::Again, Some(Lifetime::default())),
            (Decision::Hour, _) => {
                (Stage::Approved, Outcome::Again, Some(Lifetime { expires_at: expiring(HOUR), uses: None }))
            }
            (Decision::Once, ApprovalKind::Host) if tally.held_as_shown > 0 => {
                (Stage::Approved, Outcome::Released, None)
            }
            // A shared box has no scope of its own for such a rule.
            (Decision::Once, ApprovalKind::Host) if ask.method.is_none() && !approval.holder.is_shared() => {
                let lifetime = Lifetime { expires_at: expiring(ONE_USE_LIFETIME), uses: Some(1) };
                (Stage::Approved, Outcome::Again, Some(lifetime))
            }
            // One request takes it, however many of the same are held: each could send or spend something.
            (Decision::Once, _) => (Stage::Unused, Outcome::Again, None),
        };
        let decided = stage.given_to(&approval);
        writer.put_approval(&decided).await?;
        let state = if stage == Stage::Denied { ItemState::Refused } else { ItemState::Approved };
        self.close_items(&mut writer, &approval, state).await?;
        request.audit(&mut writer, &decider, &approval, &ask).await?;
        match lifetime {
            Some(lifetime) => {
                if ask.held.is_some() {
                    guardian::exempt_by_approval(&mut writer, &decider, &approval, &ask, lifetime).await?;
                }
                if ask.held.is_none() || is_asked_by_policy(&mut writer, &approval, &ask).await? {
                    allow(&mut writer, &decider, &approval, &ask, request.any_host, lifetime).await?;
                }
                let reached = approval.holder.member().map_or(approval.team_id.as_str(), MemberId::as_str);
                self.commit_grant_change(writer, Some(reached)).await?;
            }
            None => writer.commit().await?,
        }
        self.desk.close(&approval, outcome);
        super::view(decided, super::desk::Tally { held: 0, ..tally }, me)
    }

    /// Commits a change to what the boxes of a scope, or all boxes, may use. It has reached them on return.
    pub(crate) async fn commit_grant_change(&self, mut writer: Writer, scope_id: Option<&str>) -> Result<()> {
        let settled = review(self, &mut writer, scope_id).await?;
        writer.commit().await?;
        self.grants_changed().await;
        settled.iter().for_each(|approval| self.desk.close(approval, Outcome::Again));
        Ok(())
    }

    /// Denies all that the Guardian holds of these boxes. Give the result to `refuse_held` after the commit.
    pub(crate) async fn drop_held_approvals(
        &self,
        writer: &mut Writer,
        boxes: &[BoxRow],
    ) -> Result<Vec<ApprovalRow>> {
        let Some(any) = boxes.first() else { return Ok(Vec::new()) };
        let mut held = writer.pending_approvals(Some(any.holder.as_str()), oldest_pending()).await?;
        held.retain(|approval| is_held(approval) && boxes.iter().any(|row| row.id == approval.box_id));
        for approval in &held {
            writer.put_approval(&Stage::Denied.given_to(approval)).await?;
            self.close_items(writer, approval, ItemState::Refused).await?;
        }
        Ok(held)
    }

    pub(crate) fn refuse_held(&self, dropped: &[ApprovalRow]) {
        dropped.iter().for_each(|approval| self.desk.close(approval, Outcome::Again));
    }
}

impl DecisionRequest {
    fn check(&self, me: &MemberRow, approval: &ApprovalRow, ask: &Ask) -> Result<()> {
        let lasts = matches!(self.decision, Decision::Hour | Decision::Always);
        if lasts
            && approval.holder.is_shared()
            && !(approval.can_last && self.decision.is_open_to(me, approval, ask.held.is_some()))
        {
            let rule = if ask.held.is_some() && approval.can_last {
                "must be `once`, `hour` or `deny` for a shared box. Only an admin can exempt something for good"
            } else {
                "must be `once` or `deny` for a shared box. Only an admin can allow more, and only a host that no \
                 wider scope has locked"
            };
            return Err(Error::invalid("decision", rule));
        }
        if lasts && !approval.can_last {
            return Err(Error::invalid(
                "decision",
                "must be `once` or `deny`, as a wider scope has locked this",
            ));
        }
        if self.any_host && !(lasts && approval.can_widen) {
            let rule =
                "goes only with `hour` or `always`, for a host, and where no wider scope has locked egress";
            return Err(Error::invalid("any_host", rule));
        }
        Ok(())
    }

    /// An owner reads the audit log, so it gets neither the path nor the arguments.
    async fn audit(
        &self,
        writer: &mut Writer,
        decider: &Decider,
        approval: &ApprovalRow,
        ask: &Ask,
    ) -> Result<()> {
        let (action, extent) = match self.decision {
            Decision::Deny => ("approval.deny", ""),
            Decision::Once => ("approval.approve", ", once"),
            Decision::Hour => ("approval.approve", ", for an hour"),
            Decision::Always => ("approval.approve", ", always"),
        };
        let any_host = if self.any_host { ", any host" } else { "" };
        let detail =
            format!("{} for {} with {}{extent}{any_host}", ask.what(), approval.member, approval.agent);
        audit::record(writer, decider.member(), action, &ask.subject, &detail).await
    }
}

async fn is_asked_by_policy(reader: &mut Reader, approval: &ApprovalRow, ask: &Ask) -> Result<bool> {
    let row = reader.find_box(&approval.box_id).await?.ok_or(Error::NotFound("approval"))?;
    let standing = Standing::of_box(reader, &row).await?;
    Ok(approval.holder.member().is_some()
        && standing.is_some_and(|it| matches!(it.rule_on(ask), Ruling::Ask(_))))
}

/// Leaves a rule or a policy in the scope of the member whose box asked or, for a shared box, of its agent or team.
async fn allow(
    writer: &mut Writer,
    decider: &Decider,
    approval: &ApprovalRow,
    ask: &Ask,
    any_host: bool,
    lifetime: Lifetime,
) -> Result<()> {
    let gone = || Error::NotFound("approval");
    let (scope, origin) = match (approval.holder.member(), &approval.agent_id) {
        (Some(member), _) => {
            let holder = writer.member(&approval.team_id, member.as_str()).await?.ok_or_else(gone)?;
            (EditableScope::by_approval(decider, &holder), origin(Approver::of(&approval.approver)))
        }
        (None, Some(agent)) => {
            let agent = writer.agent(&approval.team_id, agent.as_str()).await?.ok_or_else(gone)?;
            (EditableScope::by_shared_approval(decider, Some(agent))?, Origin::AdminApproval)
        }
        (None, None) => (EditableScope::by_shared_approval(decider, None)?, Origin::AdminApproval),
    };
    if let Some(kind) = ask.kind.policy() {
        let policy = PolicyDraft::allowing(kind, ask.subject.clone(), lifetime, origin);
        return policy.store(writer, &scope).await.map(drop);
    }
    let hosts = if any_host {
        HostPattern { hosts: Hosts::Any, port: None }
    } else {
        ask.only_its_host().ok_or_else(gone)?
    };
    RuleDraft::allowing(hosts, lifetime, origin).store(writer, &scope).await.map(drop)
}

/// Brings pending approvals into line with a change, in its transaction, so that no card offers what its reader
/// may no longer decide. Returns those that the change has answered.
async fn review(control: &Control, writer: &mut Writer, scope_id: Option<&str>) -> Result<Vec<ApprovalRow>> {
    let (pending, mut settled) = (writer.pending_approvals(scope_id, oldest_pending()).await?, Vec::new());
    for of_box in pending.chunk_by(|one, next| one.box_id == next.box_id) {
        let Some(row) = writer.find_box(&of_box[0].box_id).await? else { continue };
        let standing =
            Standing::load(writer, &row.org_id, &row.team_id, &row.holder, row.agent_id.as_ref()).await?;
        for approval in of_box {
            let ask: Ask = serde_json::from_str(&approval.ask)?;
            let is_open = match standing.as_ref().map(|standing| (standing, standing.rule_on(&ask))) {
                Some((_, Ruling::Ask(_))) => true,
                Some((standing, Ruling::Allow(_))) => {
                    guardian::hold(writer, &row, standing, &ask).await?.is_some()
                }
                Some((_, Ruling::Refuse(_))) | None => false,
            };
            let Some(standing) = standing.as_ref().filter(|_| is_open) else {
                writer.put_approval(&Stage::Expired.given_to(approval)).await?;
                control.close_items(writer, approval, ItemState::Expired).await?;
                settled.push(approval.clone());
                continue;
            };
            let Offer { approver, can_last, can_widen } = Offer::of(standing, &ask);
            if (approver.name(), can_last, can_widen)
                != (&approval.approver, approval.can_last, approval.can_widen)
            {
                let changed =
                    ApprovalRow { approver: approver.to_string(), can_last, can_widen, ..approval.clone() };
                writer.put_approval(&changed).await?;
                if changed.approver != approval.approver {
                    let awaited_until = awaited_until(writer, approval).await?;
                    control.post_approval(writer, &changed, awaited_until).await?;
                }
            }
        }
    }
    Ok(settled)
}
