//! Approvals: a box's request waits while a person is shown what it really is.

mod ask;
mod asking;
mod deciding;
mod desk;
mod items;
mod refusals;
mod reviewing;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::BoxStream;
use rowhouse_store::{ApprovalRow, Holder, Inbox, MemberRow};
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};
use utoipa::{IntoParams, ToSchema};

pub(crate) use ask::Ask;
pub use ask::{ApprovalKind, BodyStart};
pub use deciding::DecisionRequest;
use desk::Tally;
pub(crate) use desk::{Attended, Desk, DeskNews};
pub(crate) use items::visible;
pub(crate) use refusals::Refusals;
pub use reviewing::{Review, ReviewRequest, ReviewVerdict};

use crate::access::{Caller, Decider, OwnConversation};
use crate::egress::Approver;
use crate::grants::{Ruling, Standing};
use crate::guardian::Hold;
use crate::policies::PolicyEffect;
use crate::scopes::{Origin, Scope};
use crate::slots::APPROVAL_STREAMS;
use crate::time::{millis, now};
use crate::words::words;
use crate::{Control, Error, Page, PageRequest, Result, Timestamp};

/// How long an approval stays pending, and how long one that is not is remembered.
const PENDING_LIFETIME: Duration = Duration::from_hours(7 * 24);

/// How long an approval for one use waits for that use.
const ONE_USE_LIFETIME: Duration = Duration::from_hours(24);

/// A stream shows the newest so many.
const STREAMED_APPROVALS: u32 = 100;

/// The least time between two readings of a stream's list, however fast a box asks.
const STREAM_PAUSE: Duration = Duration::from_millis(200);

/// The most time between them, as nothing announces that an approval has expired.
const STREAM_REFRESH: Duration = Duration::from_secs(600);

#[derive(Clone, PartialEq, Serialize, ToSchema)]
pub struct Approval {
    id: String,
    /// Whose box asks: a member's name, `(team NAME)` or `(room SLUG)`.
    member: String,
    /// The box is a team's or an isolated room's. `hour` and `always` then make a rule for its agent, or from a
    /// workbench for the team, which holds in members' own boxes too.
    shared: bool,
    /// `(workbench)` for a workbench.
    agent: String,
    /// If it is the box of a local connector, that connector's name.
    #[schema(required)]
    connector: Option<String>,
    /// If it is the box of a run of one of your own workflows, that workflow's name.
    #[schema(required)]
    workflow: Option<String>,
    kind: ApprovalKind,
    /// The host, the secret's name, `CONNECTOR/TOOL`, the tool or the gateway's feature.
    subject: String,
    #[schema(required)]
    host: Option<String>,
    #[schema(required)]
    port: Option<u16>,
    /// Like `path`, null for a tunnel, which the broker does not read.
    #[schema(required)]
    method: Option<String>,
    #[schema(required)]
    path: Option<String>,
    /// JSON text, whole.
    #[schema(required)]
    arguments: Option<String>,
    /// Set if the Guardian holds it. `hour` and `always` then exempt its destination.
    #[schema(required)]
    guardian: Option<Hold>,
    /// Only where the Guardian holds a request that has a body.
    #[schema(required)]
    body: Option<BodyStart>,
    /// A second model's opinion. Only the box's own member is shown it.
    #[schema(required)]
    review: Option<Review>,
    /// The names of the other secrets that the request carries.
    other_secrets: Vec<String>,
    /// The asks that were merged into it.
    count: u32,
    /// A request is held for it right now.
    waiting: bool,
    approver: Approver,
    can_decide: bool,
    /// The ways in which it may be approved. It may always be denied.
    choices: Vec<Decision>,
    /// `any_host` may be chosen.
    can_widen: bool,
    created_at: Timestamp,
    /// The latest ask.
    asked_at: Timestamp,
    state: ApprovalState,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Attendance {
    /// An agent's name. While this is open, requests of your box with it wait for a decision.
    #[param(nullable = false)]
    attend: Option<String>,
    /// A room's slug. The same for the boxes that have that room, and only their requests are listed.
    #[param(nullable = false)]
    room: Option<String>,
    /// The same for the team's own workbench and boxes, which have all rooms that are not isolated.
    #[serde(default)]
    shared: bool,
}

/// All that is pending, newest first.
#[derive(Serialize, ToSchema)]
pub struct ApprovalList {
    items: Vec<Approval>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalState {
    Pending,
    Approved,
    Denied,
    Expired,
}

/// `hour` and `always` make a rule or a policy in the scope of the member whose box asks. For a shared box they
/// are for admins, and for hosts.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Once,
    Hour,
    Always,
    Deny,
}

impl Decision {
    /// An hour's exemption stays in the box, and so is for all who share that.
    fn is_open_to(self, me: &MemberRow, approval: &ApprovalRow, is_held: bool) -> bool {
        self == Self::Hour && is_held || Decider::may_make_it_last(me, approval)
    }
}

words! {
    /// An approval's state as it is stored.
    enum Stage {
        Pending = "pending",
        /// Approved for one use, which has yet to come.
        Unused = "unused",
        Approved = "approved",
        Denied = "denied",
        /// Also when a change of rules has answered it.
        Expired = "expired",
    }
}

impl Stage {
    fn given_to(self, approval: &ApprovalRow) -> ApprovalRow {
        ApprovalRow { state: self.to_string(), changed_at: now(), ..approval.clone() }
    }
}

/// Who may decide an ask, and how far they may go.
struct Offer {
    approver: Approver,
    can_last: bool,
    can_widen: bool,
}

impl Offer {
    /// A choice is offered only if the rule or policy that it makes would count.
    fn of(standing: &Standing, ask: &Ask) -> Self {
        // All who could forbid it have allowed it. Whether it was meant is known to those who work in the box.
        if ask.held.is_some() && matches!(standing.rule_on(ask), Ruling::Allow(_)) {
            return Self { approver: Approver::Member, can_last: true, can_widen: false };
        }
        let approver = standing.terms.in_force.approver;
        if standing.member.is_none() {
            // A policy made here would take the place of the very one by which an admin has every box ask.
            let scope = if standing.agent.is_some() { Scope::Agent } else { Scope::Team };
            let hosts = ask.only_its_host().filter(|_| ask.kind == ApprovalKind::Host);
            let counts = |hosts| standing.terms.may_allow(scope, &hosts, Origin::AdminApproval).is_ok();
            return Self { approver, can_last: hosts.is_some_and(counts), can_widen: false };
        }
        let (scope, origin) = (Scope::Member, origin(approver));
        let (can_last, can_widen) = match ask.kind.policy() {
            Some(kind) => (
                standing.policies().may_set(scope, kind, &ask.subject, PolicyEffect::Allow, origin).is_ok(),
                false,
            ),
            None => (true, standing.terms.may_allow_all(scope, origin).is_ok()),
        };
        Self { approver, can_last, can_widen }
    }
}

impl Control {
    /// Those that are pending in the boxes that the caller works in and, for an admin, those that an admin decides.
    /// Newest first.
    pub async fn approvals(&self, caller: &Caller, page: &PageRequest) -> Result<Page<Approval>> {
        self.approvals_of(caller, None, page).await
    }

    async fn approvals_of(
        &self,
        caller: &Caller,
        holder: Option<&Holder>,
        page: &PageRequest,
    ) -> Result<Page<Approval>> {
        let cursor = page.after().split_once('.').and_then(|(at, id)| Some((at.parse().ok()?, id)));
        let before = cursor.or(page.after().is_empty().then_some((i64::MAX, "")));
        let before =
            before.ok_or_else(|| Error::invalid("cursor", "must be a `next_cursor` of this list"))?;
        let me = caller.member();
        let inbox = Inbox { team: &me.team_id, member: &me.id, holder, since: oldest_pending() };
        let rows = self.store.read().inbox(inbox, before, page.rows()).await?;
        let Page { items, next_cursor } = page.cut(rows, |row| format!("{}.{}", row.created_at, row.id));
        let tallies = self.desk.tallies(items.iter().map(|row| row.id.clone()).collect()).await;
        let items = items.into_iter().zip(tallies).map(|(row, tally)| view(row, tally, me));
        Ok(Page { items: items.collect::<Result<_>>()?, next_cursor })
    }

    /// The list, at once and on every change. While the stream lives, the caller attends the boxes that they name.
    pub async fn follow_approvals(
        self: &Arc<Self>,
        caller: &Caller,
        Attendance { attend, room, shared }: Attendance,
    ) -> Result<BoxStream<'static, ApprovalList>> {
        let (attends, holder) = match (attend, room, shared) {
            (None, None, false) => (None, None),
            (Some(agent), None, false) => {
                let agent = self.own_box(caller, Some(&agent)).await?.agent().id.clone();
                (Some(Attended::Own(caller.member().id.clone(), agent)), None)
            }
            (None, room @ Some(_), false) | (None, room @ None, true) => {
                let holder = match room {
                    Some(room) => self.work_room(caller, &room).await?.holder(),
                    None => self.workbench(caller, None).await?.holder().clone(),
                };
                (Some(Attended::Shared(holder.clone())), Some(holder))
            }
            _ => return Err(Error::invalid("attend", "excludes `room` and `shared`, as they do each other")),
        };
        let slot = self.slots.take(&caller.member().id, APPROVAL_STREAMS)?;
        let (control, reader, following) = (self.clone(), caller.clone(), self.desk.follow(caller, attends));
        let lists = async_stream::stream! {
            let (_slot, mut shown) = (slot, None);
            while let Ok(items) = control.newest_approvals(&reader, holder.as_ref()).await.inspect_err(Error::log) {
                if shown.as_ref() != Some(&items) {
                    shown = Some(items.clone());
                    yield ApprovalList { items };
                }
                sleep(STREAM_PAUSE).await;
                let _ = timeout(STREAM_REFRESH, following.changed()).await;
            }
        };
        Ok(caller.until_revoked(lists.boxed()))
    }

    /// Until it is dropped, requests of the conversation's box wait for its member, who is shown them elsewhere.
    pub(crate) fn attend(&self, own: &OwnConversation) -> impl Send + use<> {
        let boxes = Attended::Own(own.caller().member().id.clone(), own.row().agent_id.clone());
        self.desk.follow(own.caller(), Some(boxes))
    }

    /// The same for the boxes of a holder that the caller works with.
    pub(crate) fn attend_shared(&self, caller: &Caller, holder: Holder) -> impl Send + use<> {
        self.desk.follow(caller, Some(Attended::Shared(holder)))
    }

    async fn newest_approvals(&self, caller: &Caller, holder: Option<&Holder>) -> Result<Vec<Approval>> {
        let newest = PageRequest { limit: Some(STREAMED_APPROVALS), cursor: None };
        let page = self.approvals_of(caller, holder, &newest).await?;
        // Someone who is no longer an admin must not go on seeing other members' requests.
        caller.confirm().await?;
        Ok(page.items)
    }
}

fn oldest_pending() -> i64 {
    now() - millis(PENDING_LIFETIME)
}

fn origin(approver: Approver) -> Origin {
    match approver {
        Approver::Member => Origin::OwnApproval,
        Approver::Admin => Origin::AdminApproval,
    }
}

/// `reader` sees it.
fn view(row: ApprovalRow, tally: Tally, reader: &MemberRow) -> Result<Approval> {
    let Ask {
        kind, subject, host, port, method, path, arguments, other_secrets, body, held, workflow, ..
    } = serde_json::from_str(&row.ask)?;
    let state = match Stage::of(&row.state) {
        Stage::Pending => ApprovalState::Pending,
        Stage::Unused | Stage::Approved => ApprovalState::Approved,
        Stage::Denied => ApprovalState::Denied,
        Stage::Expired => ApprovalState::Expired,
    };
    let review =
        row.review.as_deref().filter(|_| row.holder.is(&reader.id)).map(serde_json::from_str).transpose()?;
    let lasting = [Decision::Hour, Decision::Always].into_iter();
    let lasting = lasting.filter(|it| row.can_last && it.is_open_to(reader, &row, held.is_some()));
    Ok(Approval {
        id: row.id.to_string(),
        can_decide: state == ApprovalState::Pending && Decider::require_role(reader, &row).is_ok(),
        choices: [Decision::Once].into_iter().chain(lasting).collect(),
        shared: row.holder.is_shared(),
        workflow: workflow.filter(|_| row.holder.is(&reader.id)),
        member: row.member,
        agent: row.agent,
        connector: row.connector,
        kind,
        subject,
        host,
        port,
        method,
        path,
        arguments,
        guardian: held,
        body,
        review,
        other_secrets,
        count: tally.repeats.saturating_add(1),
        waiting: tally.held > 0,
        approver: Approver::of(&row.approver),
        can_widen: row.can_widen,
        created_at: Timestamp(row.created_at),
        asked_at: Timestamp(tally.asked_at.max(row.created_at)),
        state,
    })
}
