//! Who is looking at approvals right now, and which requests are held for one.
//!
//! A box can repeat an ask as fast as it likes, so repeats are counted here and never reach the disk.
//! Each edge knows only its own followers and the asks that came to it, and asks the others for theirs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use rowhouse_contract::ids::{AgentId, ApprovalId, MemberId, TeamId};
use rowhouse_store::{ApprovalRow, Holder};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

use super::oldest_pending;
use crate::access::Caller;
use crate::edges::{Edges, Notice, Question};
use crate::egress::Approver;
use crate::lock;
use crate::time::now;

/// The requests that wait for one approval at one edge. More are refused at once.
const HELD_PER_APPROVAL: usize = 128;

#[derive(Clone)]
pub(crate) struct Desk {
    state: Arc<Mutex<State>>,
    edges: Edges,
}

/// An approval has changed, so the lists that show it may have.
#[derive(Serialize, Deserialize)]
pub(crate) struct DeskNews {
    approval: ApprovalId,
    team: TeamId,
    holder: Holder,
    to_admins: bool,
    /// Set if it is no longer pending.
    outcome: Option<Outcome>,
}

/// The boxes whose requests wait while someone is looking.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Attended {
    Own(MemberId, AgentId),
    /// All of a team's or an isolated room's.
    Shared(Holder),
}

impl Attended {
    pub(super) fn of(approval: &ApprovalRow) -> Self {
        match (&approval.holder, &approval.agent_id) {
            (Holder::Member(member), Some(agent)) => Self::Own(member.clone(), agent.clone()),
            (holder, _) => Self::Shared(holder.clone()),
        }
    }
}

#[derive(Default)]
struct State {
    cards: HashMap<ApprovalId, Card>,
    followers: Vec<Arc<Follower>>,
}

#[derive(Default)]
struct Card {
    tally: Tally,
    closed: watch::Sender<Option<Outcome>>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    /// The asks after the first.
    pub(super) repeats: u32,
    /// Zero if none is remembered.
    pub(super) asked_at: i64,
    pub(super) held: usize,
    /// Those of the held requests that the card shows. The others were only merged into it.
    pub(super) held_as_shown: usize,
}

/// What becomes of the requests that were held for an approval.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Outcome {
    Released,
    /// They are ruled on again, and so meet the rule, the policy or the denial that closed it.
    Again,
}

struct Follower {
    member: MemberId,
    team: TeamId,
    is_admin: bool,
    attends: Option<Attended>,
    wake: Notify,
}

/// A client's interest in its list, and its attendance, until this is dropped.
pub(super) struct Following(Desk, Arc<Follower>);

/// A request that waits for an approval, until this is dropped.
pub(super) struct Held {
    desk: Desk,
    is_shown: bool,
    pub(super) approval: Arc<ApprovalRow>,
    closed: watch::Receiver<Option<Outcome>>,
}

impl Desk {
    pub(crate) fn new(edges: Edges) -> Self {
        Self { state: Arc::default(), edges }
    }

    pub(super) fn follow(&self, caller: &Caller, attends: Option<Attended>) -> Following {
        let (member, team) = (caller.member().id.clone(), caller.member().team_id.clone());
        let is_admin = caller.admin().is_ok();
        let follower = Arc::new(Follower { member, team, is_admin, attends, wake: Notify::new() });
        lock(&self.state).followers.push(follower.clone());
        Following(self.clone(), follower)
    }

    /// At any edge.
    pub(super) async fn is_attended(&self, boxes: Attended) -> bool {
        let answers = self.edges.ask(Question::Attends(boxes.clone()));
        self.is_attended_here(&boxes) || answers.any(std::future::ready).await
    }

    pub(crate) fn is_attended_here(&self, boxes: &Attended) -> bool {
        lock(&self.state).followers.iter().any(|follower| follower.attends.as_ref() == Some(boxes))
    }

    /// Counts an ask, and holds it if its box is attended.
    pub(super) fn note(
        &self,
        approval: &Arc<ApprovalRow>,
        is_new: bool,
        is_shown: bool,
        is_attended: bool,
    ) -> Option<Held> {
        let mut state = lock(&self.state);
        if is_new {
            let oldest = oldest_pending();
            state.cards.retain(|_, card| card.tally.asked_at > oldest);
        }
        let Card { tally, closed } = state.cards.entry(approval.id.clone()).or_default();
        tally.add(Tally { repeats: (!is_new).into(), asked_at: now(), ..Tally::default() });
        let held = (is_attended && tally.held < HELD_PER_APPROVAL).then(|| {
            tally.add(Tally { held: 1, held_as_shown: is_shown.into(), ..Tally::default() });
            Held { desk: self.clone(), is_shown, approval: approval.clone(), closed: closed.subscribe() }
        });
        drop(state);
        self.announce(approval, None);
        held
    }

    /// One for each of the approvals, summed over all edges.
    pub(super) async fn tallies(&self, approvals: Vec<ApprovalId>) -> Vec<Tally> {
        if approvals.is_empty() {
            return Vec::new();
        }
        let others: Vec<Vec<Tally>> = self.edges.ask(Question::Tallies(approvals.clone())).collect().await;
        let mut sums = self.tallies_here(&approvals);
        for tallies in others {
            sums.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        }
        sums
    }

    pub(crate) fn tallies_here(&self, approvals: &[ApprovalId]) -> Vec<Tally> {
        let cards = &lock(&self.state).cards;
        approvals.iter().map(|id| cards.get(id).map(|card| card.tally).unwrap_or_default()).collect()
    }

    /// To be called after the commit by which an approval is no longer pending.
    pub(super) fn close(&self, approval: &ApprovalRow, outcome: Outcome) {
        self.announce(approval, Some(outcome));
    }

    /// Has every follower read its list again.
    pub(crate) fn announce_to_all(&self) {
        lock(&self.state).followers.iter().for_each(|follower| follower.wake.notify_one());
    }

    /// For when a decision may have been missed: each held request looks at its approval again.
    pub(crate) fn rule_again(&self) {
        lock(&self.state).cards.values_mut().for_each(|card| card.closed = watch::Sender::default());
    }

    pub(crate) fn heed(&self, news: &DeskNews) {
        let mut state = lock(&self.state);
        if let Some(card) = news.outcome.and_then(|_| state.cards.remove(&news.approval)) {
            card.closed.send_replace(news.outcome);
        }
        let concerned = state.followers.iter().filter(|follower| {
            follower.team == news.team
                && (news.holder.is(&follower.member)
                    || news.holder.is_shared()
                    || news.to_admins && follower.is_admin)
        });
        concerned.for_each(|follower| follower.wake.notify_one());
    }

    pub(super) fn announce(&self, approval: &ApprovalRow, outcome: Option<Outcome>) {
        let news = DeskNews {
            approval: approval.id.clone(),
            team: approval.team_id.clone(),
            holder: approval.holder.clone(),
            to_admins: Approver::of(&approval.approver) == Approver::Admin,
            outcome,
        };
        self.heed(&news);
        self.edges.tell(Notice::Desk(news));
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.repeats = self.repeats.saturating_add(other.repeats);
        self.asked_at = self.asked_at.max(other.asked_at);
        self.held += other.held;
        self.held_as_shown += other.held_as_shown;
    }
}

impl Following {
    /// Returns at once if the list may have changed since it last returned.
    pub(super) async fn changed(&self) {
        self.1.wake.notified().await;
    }
}

impl Drop for Following {
    fn drop(&mut self) {
        lock(&self.0.state).followers.retain(|follower| !Arc::ptr_eq(follower, &self.1));
    }
}

impl Held {
    pub(super) async fn outcome(&mut self) -> Outcome {
        let closed = self.closed.wait_for(Option::is_some).await;
        closed.ok().and_then(|outcome| *outcome).unwrap_or(Outcome::Again)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let mut state = lock(&self.desk.state);
        if let Some(card) = state.cards.get_mut(&self.approval.id) {
            card.tally.held = card.tally.held.saturating_sub(1);
            card.tally.held_as_shown = card.tally.held_as_shown.saturating_sub(self.is_shown.into());
            drop(state);
            self.desk.announce(&self.approval, None);
        }
    }
}
