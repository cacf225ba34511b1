//! Instructions, skills and shared files.

use rowhouse_contract::ids::BundleId;

use crate::scopes::{scope_applies, select_scoped};
use crate::values::record;
use crate::{Reader, Result, Whose, Writer};

record! {
    pub struct InstructionsRow {
        scope: String,
        body: String,
    }
}

record! {
    pub struct BundleRow {
        id: BundleId,
        scope_id: String,
        scope: String,
        agent: Option<String>,
        kind: String,
        name: String,
        description: String,
        draft: bool,
        owner: String,
        hash: String,
        digest: String,
        size: usize,
        file_count: usize,
        created_by: String,
        created_at: i64,
    }
}

impl Reader {
    pub async fn scope_instructions(&mut self, whose: &Whose<'_>) -> Result<Vec<InstructionsRow>> {
        let sql = concat!(
            "SELECT s.kind AS scope, x.body FROM scope_instructions x JOIN scopes s ON s.id = x.scope_id WHERE ",
            scope_applies!()
        );
        self.all(sql, &whose.params()).await
    }

    /// With drafts.
    pub async fn bundles(&mut self, whose: &Whose<'_>) -> Result<Vec<BundleRow>> {
        self.all(select_scoped!("bundles"), &whose.params()).await
    }
}

impl Writer {
    pub async fn set_scope_instructions(&mut self, scope_id: &str, body: &str) -> Result<()> {
        let sql = "INSERT INTO scope_instructions (scope_id, body) VALUES ($1, $2)
                   ON CONFLICT (scope_id) DO UPDATE SET body = $2";
        self.run(sql, &[&scope_id, &body]).await
    }

    pub async fn add_bundle(&mut self, bundle: &BundleRow) -> Result<()> {
        let BundleRow { id, scope_id, kind, name, description, draft, owner, hash, size, .. } = bundle;
        let BundleRow { file_count, created_by, created_at, digest, .. } = bundle;
        let sql = "INSERT INTO bundles (id, scope_id, kind, name, description, draft, owner, hash, size,
                       file_count, created_by, created_at, digest)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";
        self.run(
            sql,
            &[
                id,
                scope_id,
                kind,
                name,
                description,
                draft,
                owner,
                hash,
                size,
                file_count,
                created_by,
                created_at,
                digest,
            ],
        )
        .await
    }

    pub async fn remove_bundle(&mut self, id: &BundleId) -> Result<()> {
        self.run("DELETE FROM bundles WHERE id = $1", &[id]).await
    }
}
