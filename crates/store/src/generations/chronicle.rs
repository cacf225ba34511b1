//! Noticing that a transaction may have changed the configuration, so that its commit records a generation.
//!
//! It goes by the tables that are written and by the audit records, so no feature has to ask for a generation.

use std::pin::Pin;

use rowhouse_contract::ids::OrgId;
use rowhouse_contract::proto::AuditRecord;

use crate::values::record;
use crate::{Result, Store, Writer};

/// Those that [`Configured`](super::Configured) is read from.
const TABLES: [&str; 14] = [
    "agent_access",
    "agents",
    "bundles",
    "connectors",
    "default_models",
    "egress_rules",
    "model_rules",
    "models",
    "policies",
    "providers",
    "scope_instructions",
    "scopes",
    "share_rules",
    "teams",
];

pub type Chronicling<'a> = Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;

/// Records a generation if the org's configuration differs from its last one. It is given the transaction's first
/// audit record in that org, which a new org may lack.
pub type Chronicler = for<'a> fn(&'a mut Writer, OrgId, Option<AuditRecord>) -> Chronicling<'a>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Chronicle {
    chronicler: Option<Chronicler>,
    is_due: bool,
}

record! {
    struct Org {
        id: OrgId,
    }
}

impl Chronicle {
    pub(crate) fn notice(&mut self, sql: &str) {
        // `UPDATE x`, `INSERT INTO x` or `DELETE FROM x`.
        self.is_due = self.is_due || sql.split_whitespace().take(3).any(|word| TABLES.contains(&word));
    }
}

impl Store {
    pub fn chronicled_by(mut self, chronicler: Chronicler) -> Self {
        self.chronicle.chronicler = Some(chronicler);
        self
    }
}

impl Writer {
    pub(crate) async fn record_generations(&mut self) -> Result<()> {
        let Chronicle { chronicler: Some(chronicler), is_due: true } = self.chronicle else { return Ok(()) };
        for (org, drafts) in self.drafts.clone() {
            chronicler(self, org, drafts.into_iter().next()).await?;
        }
        let sql =
            "SELECT id FROM orgs o WHERE NOT EXISTS (SELECT 1 FROM generations g WHERE g.org_id = o.id)";
        for Org { id } in self.all::<Org>(sql, &[]).await? {
            chronicler(self, id, None).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    record! {
        struct Table {
            name: String,
        }
    }

    #[tokio::test]
    async fn whatever_has_a_scope_is_watched_but_secrets_quotas_and_what_is_the_guardians() {
        let folder = tempfile::tempdir().unwrap();
        let mut reader = Store::open(folder.path(), None).await.unwrap().read();
        let sql = "SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND c.name = 'scope_id'";
        let mut scoped = reader.all::<Table>(sql, &[]).await.unwrap();
        scoped.retain(|table| !TABLES.contains(&table.name.as_str()));
        assert_eq!(
            scoped.iter().map(|table| table.name.as_str()).collect::<Vec<_>>(),
            ["secrets", "quotas", "exemptions", "reviewers"]
        );
    }
}
