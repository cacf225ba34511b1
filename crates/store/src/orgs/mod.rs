//! Orgs, their teams, and who is in them.

mod agent_access;
mod removal;
mod roll;
mod teams;

use rowhouse_contract::ids::OrgId;

pub use self::agent_access::AgentAccessRow;
pub use self::roll::Roll;
pub use self::teams::TeamRow;
use crate::values::{Column, Record, Row, record};
use crate::{Reader, Result, Writer};

record! {
    pub struct OrgRow {
        id: OrgId,
        name: String,
        display_name: String,
        logo_revision: Option<String>,
        created_at: i64,
    }
}

record! {
    pub struct OrgSize {
        teams: u64,
        members: u64,
    }
}

record! {
    pub struct LogoRow {
        media_type: String,
        revision: String,
        base64: String,
    }
}

/// The result of a query for the column `id`.
pub(crate) struct Id<T> {
    pub(crate) id: T,
}

impl<T: Column> Record for Id<T> {
    fn read(row: &Row) -> sqlx::Result<Self> {
        Ok(Self { id: Column::read(row, "id")? })
    }
}

/// An org's name as someone typed it to sign in. A field that was left empty names none.
pub(crate) fn folded(org: Option<&str>) -> Option<String> {
    org.map(|name| name.trim().to_ascii_lowercase()).filter(|name| !name.is_empty())
}

macro_rules! select_orgs {
    ($rest:literal) => {
        concat!(
            "SELECT o.*, l.revision AS logo_revision FROM orgs o LEFT JOIN org_logos l ON l.org_id = o.id ",
            $rest
        )
    };
}

impl Reader {
    /// Oldest first.
    pub async fn org_ids(&mut self) -> Result<Vec<OrgId>> {
        let orgs: Vec<Id<OrgId>> = self.all("SELECT id FROM orgs ORDER BY created_at, id", &[]).await?;
        Ok(orgs.into_iter().map(|org| org.id).collect())
    }

    /// Without `name`, the oldest.
    pub async fn org_by_name(&mut self, name: Option<&str>) -> Result<Option<OrgId>> {
        let sql = "SELECT id FROM orgs WHERE name = COALESCE($1, name) ORDER BY created_at, id LIMIT 1";
        Ok(self.first(sql, &[&folded(name)]).await?.map(|Id { id }| id))
    }

    pub async fn org(&mut self, name_or_id: &str) -> Result<Option<OrgRow>> {
        self.first(select_orgs!("WHERE o.id = $1 OR o.name = $1"), &[&name_or_id]).await
    }

    pub async fn orgs(&mut self, after_name: &str, limit: usize) -> Result<Vec<OrgRow>> {
        self.all(select_orgs!("WHERE o.name > $1 ORDER BY o.name LIMIT $2"), &[&after_name, &limit]).await
    }

    pub async fn org_size(&mut self, org: &OrgId) -> Result<OrgSize> {
        let sql = "SELECT (SELECT COUNT(*) FROM teams WHERE org_id = $1) AS teams,
                       (SELECT COUNT(*) FROM members WHERE org_id = $1) AS members";
        Ok(self.first(sql, &[org]).await?.unwrap_or(OrgSize { teams: 0, members: 0 }))
    }

    pub async fn logo(&mut self, org: &OrgId) -> Result<Option<LogoRow>> {
        self.first("SELECT * FROM org_logos WHERE org_id = $1", &[org]).await
    }

    /// Those whose removal the audit log records. The broker still knows where their own logs ended, and unlike a
    /// row of a table, a signed record cannot be made up to excuse a log that has been wiped.
    pub async fn removed_orgs(&mut self) -> Result<Vec<OrgId>> {
        let sql = "SELECT detail AS id FROM audit WHERE action = 'org.remove'";
        let orgs: Vec<Id<String>> = self.all(sql, &[]).await?;
        Ok(orgs.into_iter().filter_map(|org| org.id.parse().ok()).collect())
    }
}

impl Writer {
    pub async fn add_org(&mut self, id: &OrgId, name: &str, now: i64) -> Result<()> {
        self.run("INSERT INTO orgs (id, name, created_at) VALUES ($1, $2, $3)", &[id, &name, &now]).await
    }

    pub async fn set_display_name(&mut self, org: &OrgId, display_name: &str) -> Result<()> {
        self.run("UPDATE orgs SET display_name = $2 WHERE id = $1", &[org, &display_name]).await
    }

    pub async fn set_logo(&mut self, org: &OrgId, logo: Option<&LogoRow>) -> Result<()> {
        self.run("DELETE FROM org_logos WHERE org_id = $1", &[org]).await?;
        let Some(LogoRow { media_type, revision, base64 }) = logo else { return Ok(()) };
        let sql = "INSERT INTO org_logos (org_id, media_type, revision, base64) VALUES ($1, $2, $3, $4)";
        self.run(sql, &[org, media_type, revision, base64]).await
    }
}
