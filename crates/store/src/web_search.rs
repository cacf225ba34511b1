//! The search service of each org.

use rowhouse_contract::ids::OrgId;

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    pub struct WebSearchRow {
        org_id: OrgId,
        kind: String,
        url: String,
        may_be_private: bool,
        sealed_key: String,
        has_key: bool,
    }
}

impl Reader {
    pub async fn web_search(&mut self, org: &OrgId) -> Result<Option<WebSearchRow>> {
        self.first("SELECT * FROM web_search WHERE org_id = $1", &[org]).await
    }
}

impl Writer {
    pub async fn put_web_search(&mut self, row: &WebSearchRow) -> Result<()> {
        let WebSearchRow { org_id, kind, url, may_be_private, sealed_key, has_key } = row;
        self.remove_web_search(org_id).await?;
        let sql = "INSERT INTO web_search (org_id, kind, url, may_be_private, sealed_key, has_key)
                   VALUES ($1, $2, $3, $4, $5, $6)";
        self.run(sql, &[org_id, kind, url, may_be_private, sealed_key, has_key]).await
    }

    pub async fn remove_web_search(&mut self, org: &OrgId) -> Result<()> {
        self.run("DELETE FROM web_search WHERE org_id = $1", &[org]).await
    }
}
