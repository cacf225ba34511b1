//! The suites of cases that members keep.

use rowhouse_contract::ids::{AgentId, MemberId, SuiteId, TeamId, WorkflowId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct SuiteRow {
        id: SuiteId,
        team_id: TeamId,
        team: String,
        member_id: MemberId,
        agent_id: AgentId,
        agent: String,
        skill: Option<String>,
        workflow_id: Option<WorkflowId>,
        workflow: Option<String>,
        name: String,
        body: String,
        cases: u32,
        updated_at: i64,
    }
}

pub struct NewSuiteRow<'a> {
    pub id: &'a SuiteId,
    pub team: &'a TeamId,
    pub member: &'a MemberId,
    pub agent: &'a AgentId,
    pub skill: Option<String>,
    pub workflow: Option<WorkflowId>,
    pub name: &'a str,
    pub body: &'a str,
    pub cases: usize,
    pub at: i64,
}

macro_rules! select_suites {
    ($rest:literal) => {
        concat!(
            "SELECT s.*, t.name AS team, a.name AS agent, w.name AS workflow FROM suites s
             JOIN teams t ON t.id = s.team_id JOIN agents a ON a.id = s.agent_id
             LEFT JOIN workflows w ON w.id = s.workflow_id ",
            $rest
        )
    };
}

impl Reader {
    pub async fn suites(&mut self, team: &TeamId, member: &MemberId) -> Result<Vec<SuiteRow>> {
        let sql = select_suites!("WHERE s.team_id = $1 AND s.member_id = $2 ORDER BY s.name");
        self.all(sql, &[team, member]).await
    }

    pub async fn suites_in_all_teams(&mut self, member: &MemberId) -> Result<Vec<SuiteRow>> {
        self.all(select_suites!("WHERE s.member_id = $1 ORDER BY t.name, s.name"), &[member]).await
    }

    pub async fn suite(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        name_or_id: &str,
    ) -> Result<Option<SuiteRow>> {
        let sql = select_suites!("WHERE s.team_id = $1 AND s.member_id = $2 AND $3 IN (s.id, s.name)");
        self.first(sql, &[team, member, &name_or_id]).await
    }
}

impl Writer {
    /// Adds it, or changes its text and what it is for.
    pub async fn put_suite(&mut self, suite: NewSuiteRow<'_>) -> Result<()> {
        let NewSuiteRow { id, team, member, agent, skill, workflow, name, body, cases, at } = suite;
        let sql = "INSERT INTO suites (id, team_id, member_id, name, agent_id, skill, workflow_id, body, cases, updated_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
                   ON CONFLICT (id) DO UPDATE
                   SET agent_id = $5, skill = $6, workflow_id = $7, body = $8, cases = $9, updated_at = $10";
        self.run(sql, &[id, team, member, &name, agent, &skill, &workflow, &body, &cases, &at]).await
    }

    pub async fn remove_suite(&mut self, id: &SuiteId) -> Result<()> {
        self.run("DELETE FROM suites WHERE id = $1", &[id]).await
    }
}
