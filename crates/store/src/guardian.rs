//! The marks of boxes that have taken in untrusted content, and what the Guardian lets pass.

use rowhouse_contract::ids::{BoxId, ConnectorId, ExemptionId, ModelId};

use crate::boxes::select_boxes;
use crate::values::{Number, record};
use crate::{BoxRow, MemberRow, Reader, Result, Writer};

record! {
    pub struct MarkSourceRow {
        kind: String,
        name: String,
        read_at: i64,
    }
}

record! {
    pub struct ExemptionRow {
        id: ExemptionId,
        /// Either this or `box_id` is set.
        scope_id: Option<String>,
        box_id: Option<BoxId>,
        kind: String,
        subject: String,
        /// Empty for any.
        host: String,
        expires_at: Option<i64>,
        created_by: String,
        created_at: i64,
    }
}

record! {
    struct WritingTool {
        tool: String,
    }
}

record! {
    struct Reviewer {
        model_id: ModelId,
    }
}

/// The condition that the member `$2`, with the membership `$3`, works in the box `b` of the team `$1`.
macro_rules! box_is_worked_in {
    () => {
        "b.team_id = $1 AND
         (b.holder IN ($1, $2) OR b.holder IN (SELECT room_id FROM room_members WHERE membership_id = $3))"
    };
}

impl Reader {
    /// Newest first.
    pub async fn mark_sources(&mut self, of_box: &BoxId) -> Result<Vec<MarkSourceRow>> {
        self.all("SELECT * FROM mark_sources WHERE box_id = $1 ORDER BY read_at DESC, name", &[of_box]).await
    }

    pub async fn mark_clearings(&mut self, of_box: &BoxId) -> Result<u64> {
        let found = self.first("SELECT number FROM mark_clearings WHERE box_id = $1", &[of_box]).await?;
        Ok(found.map_or(0, |Number { number }| number))
    }

    /// The member's own, their team's, and those of their isolated rooms.
    pub async fn marked_boxes(&mut self, me: &MemberRow) -> Result<Vec<BoxRow>> {
        let sql = concat!(
            select_boxes!("WHERE EXISTS (SELECT 1 FROM mark_sources m WHERE m.box_id = b.id) AND "),
            box_is_worked_in!()
        );
        self.all(sql, &[&me.team_id, &me.id, &me.membership_id]).await
    }

    /// Since the connector's settings last changed.
    pub async fn writing_tools(&mut self, connector: &ConnectorId) -> Result<Vec<String>> {
        let sql = "SELECT w.tool FROM writing_tools w JOIN connectors c ON c.id = w.connector_id
                   WHERE c.id = $1 AND w.revision = c.revision";
        let rows: Vec<WritingTool> = self.all(sql, &[connector]).await?;
        Ok(rows.into_iter().map(|row| row.tool).collect())
    }

    /// Those of a scope and those of a box, that have not expired.
    pub async fn exemptions_of(
        &mut self,
        scope_id: Option<&str>,
        of_box: Option<&BoxId>,
        now: i64,
    ) -> Result<Vec<ExemptionRow>> {
        let sql = "SELECT * FROM exemptions
                   WHERE (scope_id = $1 OR box_id = $2) AND (expires_at IS NULL OR expires_at > $3)";
        self.all(sql, &[&scope_id.map(str::to_owned), &of_box.cloned(), &now]).await
    }

    /// Those of the member's scope, and of the boxes of `marked_boxes` whether marked or not.
    pub async fn exemptions_around(&mut self, me: &MemberRow, now: i64) -> Result<Vec<ExemptionRow>> {
        let sql = concat!(
            "SELECT * FROM exemptions WHERE (expires_at IS NULL OR expires_at > $4)
                 AND (scope_id = $3 OR box_id IN (SELECT b.id FROM boxes b WHERE ",
            box_is_worked_in!(),
            "))"
        );
        self.all(sql, &[&me.team_id, &me.id, &me.membership_id, &now]).await
    }

    pub async fn reviewer(&mut self, scope_id: &str) -> Result<Option<ModelId>> {
        let found = self.first("SELECT model_id FROM reviewers WHERE scope_id = $1", &[&scope_id]).await?;
        Ok(found.map(|Reviewer { model_id }| model_id))
    }
}

impl Writer {
    /// Keeps the newest `most`. Adds nothing if the box is gone.
    pub async fn add_mark_source(
        &mut self,
        of_box: &BoxId,
        source: &MarkSourceRow,
        most: usize,
    ) -> Result<()> {
        let sql = "INSERT INTO mark_sources (box_id, kind, name, read_at)
                   SELECT id, $2, $3, $4 FROM boxes WHERE id = $1
                   ON CONFLICT (box_id, kind, name) DO UPDATE SET read_at = $4";
        self.run(sql, &[of_box, &source.kind, &source.name, &source.read_at]).await?;
        let sql = "DELETE FROM mark_sources WHERE box_id = $1 AND (kind, name) NOT IN
                   (SELECT kind, name FROM mark_sources WHERE box_id = $1 ORDER BY read_at DESC, name LIMIT $2)";
        self.run(sql, &[of_box, &most]).await
    }

    pub async fn clear_mark(&mut self, of_box: &BoxId) -> Result<()> {
        self.run("DELETE FROM mark_sources WHERE box_id = $1", &[of_box]).await?;
        let sql = "INSERT INTO mark_clearings (box_id, number) SELECT id, 1 FROM boxes WHERE id = $1
                   ON CONFLICT (box_id) DO UPDATE SET number = mark_clearings.number + 1";
        self.run(sql, &[of_box]).await
    }

    /// Forgets those of other revisions.
    pub async fn add_writing_tools(&mut self, connector: &ConnectorId, tools: &[String]) -> Result<()> {
        let sql = "DELETE FROM writing_tools
                   WHERE connector_id = $1 AND revision <> (SELECT revision FROM connectors WHERE id = $1)";
        self.run(sql, &[connector]).await?;
        for tool in tools {
            let sql = "INSERT INTO writing_tools (connector_id, revision, tool)
                       SELECT id, revision, $2 FROM connectors WHERE id = $1 ON CONFLICT DO NOTHING";
            self.run(sql, &[connector, tool]).await?;
        }
        Ok(())
    }

    pub async fn add_exemption(&mut self, exemption: &ExemptionRow) -> Result<()> {
        let ExemptionRow { id, scope_id, box_id, kind, subject, host, .. } = exemption;
        let ExemptionRow { expires_at, created_by, created_at, .. } = exemption;
        let sql = "INSERT INTO exemptions (id, scope_id, box_id, kind, subject, host, expires_at, created_by, created_at)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)";
        self.run(sql, &[id, scope_id, box_id, kind, subject, host, expires_at, created_by, created_at]).await
    }

    pub async fn remove_exemption(&mut self, id: &ExemptionId) -> Result<()> {
        self.run("DELETE FROM exemptions WHERE id = $1", &[id]).await
    }

    pub async fn remove_expired_exemptions(&mut self, now: i64) -> Result<()> {
        self.run("DELETE FROM exemptions WHERE expires_at <= $1", &[&now]).await
    }

    pub async fn set_reviewer(&mut self, scope_id: &str, model: Option<&ModelId>) -> Result<()> {
        self.run("DELETE FROM reviewers WHERE scope_id = $1", &[&scope_id]).await?;
        let Some(model) = model else { return Ok(()) };
        self.run("INSERT INTO reviewers (scope_id, model_id) VALUES ($1, $2)", &[&scope_id, model]).await
    }
}
