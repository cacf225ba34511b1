//! Evaluations, and the result of each run of a case.

use rowhouse_contract::ids::{AgentId, EvaluationId, MemberId, OperationId, TeamId};

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct EvaluationRow {
        id: EvaluationId,
        team: String,
        member_id: MemberId,
        agent: String,
        name: String,
        skill: Option<String>,
        workflow: Option<String>,
        labels: String,
        total: u32,
        done: u32,
        passed: u32,
        operation_id: Option<OperationId>,
        operation_state: Option<String>,
        created_at: i64,
    }
}

record! {
    pub struct EvaluationResultRow {
        variant: u32,
        body: String,
    }
}

pub struct NewEvaluationRow<'a> {
    pub id: &'a EvaluationId,
    pub team: &'a TeamId,
    pub member: &'a MemberId,
    pub agent: &'a AgentId,
    pub name: &'a str,
    pub skill: Option<String>,
    pub workflow: Option<String>,
    pub labels: &'a str,
    pub total: usize,
    pub operation: Option<OperationId>,
    pub at: i64,
}

macro_rules! select_evaluations {
    ($rest:literal) => {
        concat!(
            "SELECT e.*, t.name AS team, a.name AS agent, o.state AS operation_state,
                 (SELECT COUNT(*) FROM evaluation_results r WHERE r.evaluation_id = e.id) AS done,
                 (SELECT COUNT(*) FROM evaluation_results r WHERE r.evaluation_id = e.id AND r.passed = 1) AS passed
             FROM evaluations e JOIN teams t ON t.id = e.team_id JOIN agents a ON a.id = e.agent_id
             LEFT JOIN operations o ON o.id = e.operation_id ",
            $rest
        )
    };
}

impl Reader {
    /// The latest first.
    pub async fn evaluations(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        (before, before_id): (i64, &str),
        limit: usize,
    ) -> Result<Vec<EvaluationRow>> {
        let sql = select_evaluations!(
            "WHERE e.team_id = $1 AND e.member_id = $2 AND (e.created_at, e.id) < ($3, $4)
             ORDER BY e.created_at DESC, e.id DESC LIMIT $5"
        );
        self.all(sql, &[team, member, &before, &before_id, &limit]).await
    }

    pub async fn evaluations_in_all_teams(&mut self, member: &MemberId) -> Result<Vec<EvaluationRow>> {
        self.all(select_evaluations!("WHERE e.member_id = $1 ORDER BY e.created_at"), &[member]).await
    }

    /// Of all the team's members.
    pub async fn evaluations_before(&mut self, team: &TeamId, before: i64) -> Result<Vec<EvaluationRow>> {
        self.all(select_evaluations!("WHERE e.team_id = $1 AND e.created_at < $2"), &[team, &before]).await
    }

    pub async fn evaluation(
        &mut self,
        team: &TeamId,
        member: &MemberId,
        id: &str,
    ) -> Result<Option<EvaluationRow>> {
        let sql = select_evaluations!("WHERE e.team_id = $1 AND e.member_id = $2 AND e.id = $3");
        self.first(sql, &[team, member, &id]).await
    }

    pub async fn evaluation_results(&mut self, id: &EvaluationId) -> Result<Vec<EvaluationResultRow>> {
        let sql = "SELECT variant, body FROM evaluation_results WHERE evaluation_id = $1 ORDER BY place";
        self.all(sql, &[id]).await
    }
}

impl Writer {
    /// Of the member's others in that team, those that run stay, and the latest, up to `kept` with this one.
    pub async fn add_evaluation(&mut self, new: NewEvaluationRow<'_>, kept: usize) -> Result<()> {
        let NewEvaluationRow { id, team, member, agent, name, skill, workflow, labels, total, operation, at } =
            new;
        let sql = "INSERT INTO evaluations
                       (id, team_id, member_id, agent_id, name, skill, workflow, labels, total, operation_id, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)";
        self.run(sql, &[id, team, member, agent, &name, &skill, &workflow, &labels, &total, &operation, &at])
            .await?;
        let sql = "DELETE FROM evaluations WHERE team_id = $1 AND member_id = $2
                   AND NOT EXISTS (SELECT 1 FROM operations o WHERE o.id = evaluations.operation_id AND o.ended_at IS NULL)
                   AND id NOT IN (SELECT id FROM evaluations WHERE team_id = $1 AND member_id = $2
                                  ORDER BY created_at DESC, id DESC LIMIT $3)";
        self.run(sql, &[team, member, &kept]).await
    }

    pub async fn add_evaluation_result(
        &mut self,
        id: &EvaluationId,
        place: usize,
        variant: usize,
        passed: bool,
        body: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO evaluation_results (evaluation_id, place, variant, passed, body)
                   VALUES ($1, $2, $3, $4, $5)";
        self.run(sql, &[id, &place, &variant, &passed, &body]).await
    }

    pub async fn remove_evaluation(&mut self, id: &EvaluationId) -> Result<()> {
        self.run("DELETE FROM evaluations WHERE id = $1", &[id]).await
    }
}
