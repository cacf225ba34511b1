//! What boxes have asked people for, and what was decided.

use rowhouse_contract::ids::{AgentId, ApprovalId, BoxId, MemberId, TeamId};

use crate::values::{Number, record};
use crate::{Holder, Reader, Result, Writer};

record! {
    pub struct ApprovalRow {
        id: ApprovalId,
        box_id: BoxId,
        team_id: TeamId,
        /// This and the next three are those of its [`BoxRow`](crate::BoxRow).
        holder: Holder,
        member: String,
        agent_id: Option<AgentId>,
        agent: String,
        connector: Option<String>,
        fingerprint: String,
        /// JSON.
        ask: String,
        approver: String,
        can_last: bool,
        can_widen: bool,
        /// JSON.
        review: Option<String>,
        state: String,
        created_at: i64,
        /// When it was made or, once it is not pending, decided.
        changed_at: i64,
    }
}

macro_rules! select_approvals {
    ($($rest:expr),+) => {
        concat!(
            "SELECT x.*, b.team_id, b.holder, b.member, b.agent_id,
                 COALESCE(a.name, '(' || b.purpose || ')') AS agent
             FROM approvals x JOIN boxes b ON b.id = x.box_id LEFT JOIN agents a ON a.id = b.agent_id ",
            $($rest),+
        )
    };
}

/// The condition that the membership `ms` may see the approval `x` of the box `b`, which is of its team.
macro_rules! approval_is_seen {
    () => {
        "(b.holder = ms.member_id OR (x.approver = 'admin' AND ms.role = 'admin') OR (ms.role <> 'viewer' AND
             (b.holder = ms.team_id OR b.holder IN (SELECT room_id FROM room_members WHERE membership_id = ms.id))))"
    };
}
pub(crate) use approval_is_seen;

/// Whose pending approvals to list.
pub struct Inbox<'a> {
    pub team: &'a TeamId,
    pub member: &'a MemberId,
    /// Only those of this holder's boxes.
    pub holder: Option<&'a Holder>,
    /// Those made earlier have expired.
    pub since: i64,
}

impl Reader {
    pub async fn approval(&mut self, id: &ApprovalId) -> Result<Option<ApprovalRow>> {
        self.first(select_approvals!("WHERE x.id = $1"), &[id]).await
    }

    /// Newest first.
    pub async fn approvals_like(&mut self, of_box: &BoxId, fingerprint: &str) -> Result<Vec<ApprovalRow>> {
        let sql = select_approvals!(
            "WHERE x.box_id = $1 AND x.fingerprint = $2 AND x.state IN ('pending', 'unused', 'denied')
             ORDER BY x.changed_at DESC"
        );
        self.all(sql, &[of_box, &fingerprint]).await
    }

    /// Newest first, from before a time and an id.
    pub async fn inbox(
        &mut self,
        inbox: Inbox<'_>,
        before: (i64, &str),
        limit: usize,
    ) -> Result<Vec<ApprovalRow>> {
        let Inbox { team, member, holder, since } = inbox;
        let sql = select_approvals!(
            "JOIN memberships ms ON ms.team_id = b.team_id AND ms.member_id = $3
             WHERE x.state = 'pending' AND x.changed_at > $1 AND b.team_id = $2
                 AND b.holder = COALESCE($4, b.holder) AND (x.created_at, x.id) < ($5, $6) AND ",
            approval_is_seen!(),
            " ORDER BY x.created_at DESC, x.id DESC LIMIT $7"
        );
        self.all(sql, &[&since, team, member, &holder.cloned(), &before.0, &before.1, &limit]).await
    }

    /// Those of a scope's boxes or, without one, of all, with each box's together.
    pub async fn pending_approvals(
        &mut self,
        scope_id: Option<&str>,
        since: i64,
    ) -> Result<Vec<ApprovalRow>> {
        let sql = select_approvals!(
            "WHERE x.state = 'pending' AND x.changed_at > $1
                 AND COALESCE($2, b.org_id) IN (b.org_id, b.team_id, b.agent_id, b.holder,
                     (SELECT id FROM memberships WHERE member_id = b.holder AND team_id = b.team_id))
             ORDER BY x.box_id"
        );
        self.all(sql, &[&since, &scope_id.map(str::to_owned)]).await
    }

    pub async fn count_pending_approvals(&mut self, of_box: &BoxId, since: i64) -> Result<u64> {
        let sql = "SELECT COUNT(*) AS number FROM approvals
                   WHERE box_id = $1 AND state = 'pending' AND changed_at > $2";
        Ok(self.first::<Number>(sql, &[of_box, &since]).await?.map_or(0, |count| count.number))
    }
}

impl Writer {
    /// Adds the approval, or changes its state and what may be decided.
    pub async fn put_approval(&mut self, approval: &ApprovalRow) -> Result<()> {
        let ApprovalRow { id, box_id, connector, fingerprint, ask, created_at, .. } = approval;
        let ApprovalRow { approver, can_last, can_widen, state, changed_at, .. } = approval;
        let sql = "INSERT INTO approvals (id, box_id, connector, fingerprint, ask, created_at,
                       approver, can_last, can_widen, state, changed_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
                   ON CONFLICT (id) DO UPDATE
                   SET approver = $7, can_last = $8, can_widen = $9, state = $10, changed_at = $11";
        self.run(
            sql,
            &[
                id,
                box_id,
                connector,
                fingerprint,
                ask,
                created_at,
                approver,
                can_last,
                can_widen,
                state,
                changed_at,
            ],
        )
        .await
    }

    pub async fn set_review(&mut self, id: &ApprovalId, review: &str) -> Result<()> {
        self.run("UPDATE approvals SET review = $2 WHERE id = $1", &[id, &review]).await
    }

    pub async fn remove_approvals_before(&mut self, changed_at: i64) -> Result<()> {
        self.run("DELETE FROM approvals WHERE changed_at <= $1", &[&changed_at]).await
    }
}
