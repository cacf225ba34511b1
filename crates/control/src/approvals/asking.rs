//! Permitting one use: by a rule or a policy, or else by asking a person.

use std::sync::Arc;
use std::time::Duration;

use rowhouse_contract::ids::ApprovalId;
use rowhouse_contract::limits::CONNECTION_TIME;
use rowhouse_contract::metrics;
use rowhouse_contract::proto::Fault;
use rowhouse_store::{ApprovalRow, BoxRow, Reader, Writer};
use tokio::time::{Instant, sleep_until};

use super::ask::SHOWN_BYTES;
use super::desk::{Attended, Held, Outcome};
use super::{ApprovalKind, Ask, ONE_USE_LIFETIME, Offer, Stage, oldest_pending};
use crate::egress::Approver;
use crate::grants::{Cost, Ruling, Standing};
use crate::proposals::{Use, note_use};
use crate::time::{millis, now};
use crate::{Control, Result, audit, guardian, watching};

/// How long a request of an attended box is held. Its approval stays after that.
const DECISION_WAIT: Duration = Duration::from_secs(120);

/// More asks are refused without a card, so that a box cannot bury its member in them.
const PENDING_PER_BOX: u64 = 20;

/// How long a denial answers the same ask, so that a program that retries does not ask again at once.
const DENIAL_MEMORY: Duration = Duration::from_secs(60);

/// What to do with an ask, as things stand.
enum Plan {
    Refuse(Fault),
    /// With the approval for one use that this takes, if it does.
    Permit(Cost, Option<ApprovalRow>),
    Join(ApprovalRow),
    Raise(ApprovalRow),
}

enum Step {
    /// With the refusal, unless it is permitted.
    Done(Option<Fault>),
    /// With the time until which an unattended run waits, if one does.
    Wait(Held, Option<i64>),
    Again,
}

impl Control {
    /// Gives the refusal, or `None` if the use is permitted. The future may be dropped at any time.
    pub(crate) async fn permit(self: &Arc<Self>, asker: BoxRow, ask: Ask) -> Result<Option<Fault>> {
        let (mut request, deadline) = (Arc::new((asker, ask)), Instant::now() + DECISION_WAIT);
        let mut released = false;
        loop {
            let shared = request.clone();
            let step = self
                .to_the_end(move |control| async move { control.step(&shared.0, &shared.1, released).await });
            let (mut held, run_waits_until) = match step.await? {
                Step::Done(refusal) => return Ok(refusal),
                Step::Wait(held, until) => (held, until),
                Step::Again => continue,
            };
            let shown: Ask = serde_json::from_str(&held.approval.ask)?;
            if shown.held.is_some() {
                request = Arc::new((request.0.clone(), Ask { held: shown.held, ..request.1.clone() }));
            }
            let time_is_up = async {
                match run_waits_until {
                    Some(until) => self.clock.sleep_until(until).await,
                    None => sleep_until(deadline).await,
                }
            };
            let outcome = tokio::select! {
                biased;
                outcome = self.shutdown.run_until_cancelled(held.outcome()) => outcome,
                () = time_is_up => None,
            };
            match outcome {
                Some(outcome) => {
                    released = outcome == Outcome::Released && request.1.is_shown_by(&held.approval);
                }
                None => {
                    let shared = request.clone();
                    self.to_the_end(move |control| async move {
                        control.audit_refusal(&shared.0, &shared.1).await
                    })
                    .await?;
                    return Ok(Some(left_pending(&request.1, &held.approval, "nobody has given it in time")));
                }
            }
        }
    }

    async fn audit_refusal(&self, asker: &BoxRow, ask: &Ask) -> Result<()> {
        watching::count_refusal(ask.kind);
        let Some([_, action]) = ask.kind.audited_as() else { return Ok(()) };
        if self.refusals.is_news(&asker.id, &ask.subject) {
            let mut writer = self.store.write().await?;
            audit::record(&mut writer, asker, action, &ask.subject, "").await?;
            writer.commit().await?;
        }
        Ok(())
    }

    async fn step(self: &Arc<Self>, asker: &BoxRow, ask: &Ask, released: bool) -> Result<Step> {
        // Most asks change nothing, and a flood of those must not queue for the one writer.
        let mut plan = Plan::make(&mut self.store.read(), asker, ask, released).await?;
        if plan.writes(ask) {
            let mut writer = self.store.write().await?;
            plan = Plan::make(&mut writer, asker, ask, released).await?;
            plan.store(&mut writer, asker, ask).await?;
            if let Plan::Raise(approval) = &plan {
                let awaited_until = self.wait_of_run(&mut writer, approval).await?;
                self.post_approval(&mut writer, approval, awaited_until).await?;
            }
            writer.commit().await?;
        }
        let (approval, is_new) = match plan {
            Plan::Refuse(fault) => {
                self.audit_refusal(asker, ask).await?;
                return Ok(Step::Done(Some(fault)));
            }
            Plan::Permit(..) => return Ok(Step::Done(None)),
            Plan::Join(approval) => (Arc::new(approval), false),
            Plan::Raise(approval) => (Arc::new(approval), true),
        };
        if is_new && is_held(&approval) {
            metrics::GUARDIAN_HOLDS.add("", 1.0);
            self.review_if_wanted(approval.clone());
        }
        let run_waits_until = self.stated_wait_of_run(&approval).await?;
        let is_attended = run_waits_until.is_some() || self.desk.is_attended(Attended::of(&approval)).await;
        let Some(held) = self.desk.note(&approval, is_new, ask.is_shown_by(&approval), is_attended) else {
            self.audit_refusal(asker, ask).await?;
            return Ok(Step::Done(Some(left_pending(ask, &approval, "nobody is there to give it now"))));
        };
        // A decision between the plan and the holding has woken nobody.
        let stored = self.store.read().approval(&approval.id).await?;
        let is_pending = stored.is_some_and(|stored| Stage::of(&stored.state) == Stage::Pending);
        Ok(if is_pending { Step::Wait(held, run_waits_until) } else { Step::Again })
    }
}

impl Plan {
    /// `released` is whether a person has just let this very request through.
    async fn make(reader: &mut Reader, asker: &BoxRow, ask: &Ask, released: bool) -> Result<Self> {
        let Some(standing) = Standing::of_box(reader, asker).await? else {
            return Ok(Self::Refuse(barred(asker)));
        };
        let ask = &ask.judged(guardian::hold(reader, asker, &standing, ask).await?);
        let cost = match standing.rule_on(ask) {
            Ruling::Refuse(fault) => return Ok(Self::Refuse(fault)),
            // Nobody waits on a trial, and what its tools do stays in its box.
            _ if ask.kind == ApprovalKind::Tool && standing.is_on_trial() => {
                return Ok(Self::Permit(Cost::default(), None));
            }
            Ruling::Allow(cost) if ask.held.is_some() => cost,
            Ruling::Ask(cost) if !released => cost,
            Ruling::Allow(cost) | Ruling::Ask(cost) => return Ok(Self::Permit(cost, None)),
        };

        let fingerprint = ask.fingerprint();
        let mut alike = reader.approvals_like(&asker.id, &fingerprint).await?;
        // What was approved goes before a newer card for another request to its host.
        alike.sort_by_key(|earlier| Stage::of(&earlier.state) != Stage::Unused);
        for earlier in alike {
            let age = now() - earlier.changed_at;
            match Stage::of(&earlier.state) {
                Stage::Pending if earlier.changed_at > oldest_pending() => return Ok(Self::Join(earlier)),
                Stage::Unused if age < millis(ONE_USE_LIFETIME) && ask.is_shown_by(&earlier) => {
                    return Ok(Self::Permit(cost, Some(earlier)));
                }
                Stage::Denied if age < millis(DENIAL_MEMORY) => return Ok(Self::Refuse(denied(ask))),
                _ => {}
            }
        }
        let Some(shown) = ask.shown() else { return Ok(Self::Refuse(too_large(ask))) };
        if reader.count_pending_approvals(&asker.id, oldest_pending()).await? >= PENDING_PER_BOX {
            return Ok(Self::Refuse(too_many(ask)));
        }
        let workflow = reader.workflow_run_in_box(&asker.id).await?.map(|run| run.workflow);
        let (Offer { approver, can_last, can_widen }, created_at) = (Offer::of(&standing, ask), now());
        Ok(Self::Raise(ApprovalRow {
            id: ApprovalId::random(),
            box_id: asker.id.clone(),
            team_id: asker.team_id.clone(),
            holder: asker.holder.clone(),
            member: asker.member.clone(),
            agent_id: asker.agent_id.clone(),
            agent: asker.agent.clone(),
            connector: asker.connector.clone(),
            fingerprint,
            ask: serde_json::to_string(&Ask { workflow, ..shown })?,
            approver: approver.to_string(),
            can_last,
            can_widen,
            review: None,
            state: Stage::Pending.to_string(),
            created_at,
            changed_at: created_at,
        }))
    }

    fn writes(&self, ask: &Ask) -> bool {
        match self {
            Self::Refuse(_) | Self::Join(_) => false,
            Self::Permit(Cost { rule: None, policies }, None) if policies.is_empty() => {
                ask.kind.audited_as().is_some()
            }
            Self::Permit(..) | Self::Raise(_) => true,
        }
    }

    async fn store(&self, writer: &mut Writer, asker: &BoxRow, ask: &Ask) -> Result<()> {
        match self {
            Self::Refuse(_) | Self::Join(_) => {}
            Self::Raise(approval) => {
                writer.remove_approvals_before(oldest_pending()).await?;
                writer.put_approval(approval).await?;
            }
            Self::Permit(cost, approval) => {
                if let Some(rule) = &cost.rule {
                    writer.use_rule(rule, now() + millis(CONNECTION_TIME)).await?;
                }
                for policy in &cost.policies {
                    writer.use_policy(policy).await?;
                }
                if let Some(approval) = approval {
                    writer.put_approval(&Stage::Approved.given_to(approval)).await?;
                }
                if ask.kind == ApprovalKind::Connector {
                    note_use(writer, asker, Use::Call(&ask.subject)).await?;
                }
                if let Some([action, _]) = ask.kind.audited_as() {
                    audit::record(writer, asker, action, &ask.subject, "").await?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn is_held(approval: &ApprovalRow) -> bool {
    serde_json::from_str(&approval.ask).is_ok_and(|ask: Ask| ask.held.is_some())
}

fn barred(asker: &BoxRow) -> Fault {
    if asker.holder.is_shared() {
        Fault::new("This agent no longer works in rooms.", "An admin can open it to the role `member` again.")
    } else {
        Fault::new(
            "This box's member may no longer work with it.",
            "An admin can give them the role `member` again.",
        )
    }
}

fn left_pending(ask: &Ask, approval: &ApprovalRow, why: &str) -> Fault {
    let (who, or_allow) = match (Approver::of(&approval.approver), ask.kind) {
        (Approver::Admin, _) => ("an admin", String::new()),
        (Approver::Member, _) if approval.holder.is_shared() => ("anyone who works here", String::new()),
        (Approver::Member, ApprovalKind::Host) => {
            ("they", format!(", or run `rowhouse egress allow {}`", ask.subject))
        }
        (Approver::Member, _) => ("they", String::new()),
    };
    let because = if is_held(approval) { ", as this box has read untrusted content" } else { "" };
    let whom = if approval.holder.is_shared() { "the room" } else { "your member" };
    Fault::new(
        format!("{} needs approval{because}, and {why}.", ask.what()),
        format!(
            "A request has been left. Tell {whom} that {who} can approve it on the Approvals page or find it \
             with `rowhouse approval list`{or_allow}. Then try again."
        ),
    )
}

fn denied(ask: &Ask) -> Fault {
    Fault::new(
        format!("{} was put to a person, who denied it.", ask.what()),
        "Do without it, or tell your member why it is needed.",
    )
}

fn too_large(ask: &Ask) -> Fault {
    let pass = if ask.held.is_some() { "`rowhouse guardian exempt`" } else { "a policy that allows it" };
    Fault::new(
        format!(
            "{} needs approval, and a request over {} KiB cannot be shown for that.",
            ask.what(),
            SHOWN_BYTES >> 10
        ),
        format!("Do it in smaller steps, or ask your member for {pass}."),
    )
}

fn too_many(ask: &Ask) -> Fault {
    Fault::new(
        format!(
            "{} needs approval, and this box has {PENDING_PER_BOX} requests pending already.",
            ask.what()
        ),
        "Tell your member, who finds those on the Approvals page or with `rowhouse approval list`. Then try again.",
    )
}
