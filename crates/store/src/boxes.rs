//! Whose each box is, and which homes are still to be deleted.

use rowhouse_contract::ids::{AgentId, BoxId, ConnectorId, MemberId, OrgId, TeamId};

use crate::values::{Number, Param, record};
use crate::{AgentRow, Holder, MemberRow, Reader, Result, Writer};

record! {
    /// A box with an agent, that of a local connector which runs for one, a workbench, or a tree.
    pub struct BoxRow {
        id: BoxId,
        org_id: OrgId,
        team_id: TeamId,
        agent_id: Option<AgentId>,
        /// The agent's name, or else the purpose in brackets.
        agent: String,
        holder: Holder,
        /// The holder's name: a member's, `(team NAME)` or `(room SLUG)`.
        member: String,
        /// `home`, `connector:ID`, `scratch`, `workbench` or `rooms`.
        purpose: String,
        /// That connector's name.
        connector: Option<String>,
        /// Its own id if it is a scratch box, or that of the one for which its connector runs.
        scratch_id: Option<BoxId>,
    }
}

impl BoxRow {
    pub const HOME: &str = "home";
    pub const WORKBENCH: &str = "workbench";
    pub const TREE: &str = "rooms";

    pub fn is_workbench(&self) -> bool {
        self.purpose == Self::WORKBENCH
    }

    /// It never runs. Its home is what its holder's other boxes have at `/rooms`.
    pub fn is_tree(&self) -> bool {
        self.purpose == Self::TREE
    }

    pub fn is_scratch(&self) -> bool {
        self.scratch_id.as_ref() == Some(&self.id)
    }

    /// A connector's or a scratch box. Nobody works in it, and it is in no list.
    pub fn is_backstage(&self) -> bool {
        self.connector_id().is_some() || self.is_scratch()
    }

    pub fn connector_id(&self) -> Option<&str> {
        self.purpose.strip_prefix("connector:")
    }
}

/// The key of a box that a team or an isolated room holds.
#[derive(Clone, Copy)]
pub struct SharedBox<'a> {
    pub org: &'a OrgId,
    pub team: &'a TeamId,
    pub holder: &'a Holder,
    pub agent: Option<&'a AgentId>,
    pub purpose: &'static str,
}

impl SharedBox<'_> {
    pub fn id(&self) -> BoxId {
        BoxId::shared(self.org, self.team, self.agent, self.holder.room(), self.purpose)
    }
}

record! {
    pub struct DiscardedBox {
        id: BoxId,
        discarded_at: i64,
    }
}

macro_rules! select_boxes {
    ($rest:literal) => {
        concat!(
            "SELECT b.*, COALESCE(a.name, '(' || b.purpose || ')') AS agent, c.name AS connector FROM boxes b
             LEFT JOIN agents a ON a.id = b.agent_id
             LEFT JOIN connectors c ON c.id = REPLACE(b.purpose, 'connector:', '') ",
            $rest
        )
    };
}
pub(crate) use select_boxes;

impl Reader {
    pub async fn find_box(&mut self, id: &BoxId) -> Result<Option<BoxRow>> {
        self.first(select_boxes!("WHERE b.id = $1"), &[id]).await
    }

    /// Those of them that exist, in no order.
    pub async fn find_boxes(&mut self, ids: &[&BoxId]) -> Result<Vec<BoxRow>> {
        const AT_ONCE: usize = 16;
        let sql = select_boxes!(
            "WHERE b.id IN ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)"
        );
        let mut rows = Vec::new();
        for some in ids.chunks(AT_ONCE) {
            let params: [&dyn Param; AT_ONCE] = std::array::from_fn(|at| some[at % some.len()] as &dyn Param);
            rows.extend(self.all::<BoxRow>(sql, &params).await?);
        }
        Ok(rows)
    }

    /// Whether storage must have its home.
    pub async fn has_home(&mut self, id: &BoxId) -> Result<bool> {
        let found = self.first("SELECT has_home AS number FROM boxes WHERE id = $1", &[id]).await?;
        Ok(found.is_some_and(|Number { number }| number > 0))
    }

    pub async fn boxes_of_agent(&mut self, agent: &AgentId) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.agent_id = $1"), &[agent]).await
    }

    pub async fn boxes_of_team(&mut self, team: &TeamId) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.team_id = $1"), &[team]).await
    }

    pub async fn boxes_of_member(&mut self, member: &MemberId) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.holder = $1"), &[member]).await
    }

    /// Of a team or an isolated room, also its tree.
    pub async fn boxes_of_holder(&mut self, holder: &Holder) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE b.holder = $1"), &[holder]).await
    }

    pub async fn boxes_of_connector(&mut self, connector: &ConnectorId) -> Result<Vec<BoxRow>> {
        self.all(select_boxes!("WHERE c.id = $1"), &[connector]).await
    }

    pub async fn discarded_boxes(&mut self) -> Result<Vec<DiscardedBox>> {
        self.all("SELECT * FROM discarded_boxes", &[]).await
    }
}

impl Writer {
    /// Adds nothing if the box is there, or if its holder or agent has been removed.
    pub async fn add_home_box(&mut self, id: &BoxId, holder: &MemberRow, agent: &AgentRow) -> Result<()> {
        let sql = "INSERT INTO boxes (id, org_id, team_id, agent_id, holder, member, purpose)
                   SELECT $1, m.org_id, a.team_id, a.id, m.id, m.name, 'home' FROM members m, agents a
                   WHERE m.id = (SELECT member_id FROM memberships WHERE id = $2) AND a.id = $3
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[id, &holder.membership_id, &agent.id]).await
    }

    /// Adds nothing if the box is there, if its team, room or agent has been removed, or for a member.
    pub async fn add_shared_box(&mut self, key: SharedBox<'_>) -> Result<()> {
        let sql = "INSERT INTO boxes (id, org_id, team_id, agent_id, holder, member, purpose)
                   SELECT $1, t.org_id, t.id, a.id, $3,
                       COALESCE('(room ' || r.slug || ')', '(team ' || t.name || ')'), $5
                   FROM teams t LEFT JOIN rooms r ON r.id = $3 AND r.team_id = t.id
                   LEFT JOIN agents a ON a.id = $4 AND a.team_id = t.id
                   WHERE t.id = $2 AND COALESCE(r.id, t.id) = $3 AND COALESCE(a.id, '') = COALESCE($4, '')
                   ON CONFLICT DO NOTHING";
        self.run(sql, &[&key.id(), key.team, key.holder, &key.agent.cloned(), &key.purpose]).await
    }

    /// For after a team or a room has got another name. `kind` is which of the two it is.
    pub(crate) async fn rename_shared_holder(&mut self, id: &str, kind: &str, name: &str) -> Result<()> {
        let sql = "UPDATE boxes SET member = $2 WHERE holder = $1";
        self.run(sql, &[&id, &format!("({kind} {name})")]).await
    }

    /// Adds nothing if the box is there, or if `home` or the connector has been removed.
    pub async fn add_connector_box(
        &mut self,
        id: &BoxId,
        home: &BoxId,
        connector: &ConnectorId,
    ) -> Result<()> {
        let sql = "INSERT INTO boxes (id, org_id, team_id, agent_id, holder, member, purpose, scratch_id)
                   SELECT $1, b.org_id, b.team_id, b.agent_id, b.holder, b.member, 'connector:' || c.id, b.scratch_id
                   FROM boxes b, connectors c WHERE b.id = $2 AND c.id = $3 ON CONFLICT DO NOTHING";
        self.run(sql, &[id, home, connector]).await
    }

    pub async fn set_has_home(&mut self, id: &BoxId, has_home: bool) -> Result<()> {
        self.run("UPDATE boxes SET has_home = $2 WHERE id = $1", &[id, &has_home]).await
    }

    pub async fn discard_boxes(&mut self, boxes: &[BoxRow], now: i64) -> Result<()> {
        for BoxRow { id, .. } in boxes {
            self.run("DELETE FROM boxes WHERE id = $1", &[id]).await?;
            self.ask_for_tidying(id, now).await?;
            self.run("INSERT INTO discarded_boxes (id, discarded_at) VALUES ($1, $2)", &[id, &now]).await?;
        }
        Ok(())
    }

    /// For one whose home has been deleted already, and whose id may be needed again at once.
    pub async fn forget_box(&mut self, id: &BoxId) -> Result<()> {
        self.run("DELETE FROM boxes WHERE id = $1", &[id]).await
    }

    pub async fn forget_discarded_box(&mut self, id: &BoxId) -> Result<()> {
        self.run("DELETE FROM discarded_boxes WHERE id = $1", &[id]).await
    }
}
