//! Every column that holds what the broker sealed, for the sake of replacing the master key.

use crate::values::record;
use crate::{Reader, Result, Writer};

/// Each of its values is NULL or one sealed text.
pub struct SealedColumn {
    /// As `table.column`.
    pub name: &'static str,
    select: &'static str,
    update: &'static str,
}

macro_rules! column {
    ($table:literal, $column:literal) => {
        SealedColumn {
            name: concat!($table, ".", $column),
            select: concat!(
                "SELECT DISTINCT ",
                $column,
                " AS text FROM ",
                $table,
                " WHERE ",
                $column,
                " > $1 AND SUBSTR(",
                $column,
                ", 1, LENGTH($2)) <> $2 ORDER BY 1 LIMIT $3"
            ),
            update: concat!("UPDATE ", $table, " SET ", $column, " = $2 WHERE ", $column, " = $1"),
        }
    };
}

/// What is missing here is lost when the key is rotated. A test compares it with the schema.
pub const SEALED_COLUMNS: &[SealedColumn] = &[
    column!("providers", "sealed_key"),
    column!("secrets", "sealed_value"),
    column!("connectors", "sealed_credential"),
    column!("connector_attempts", "sealed_attempt"),
    column!("connector_authorizations", "sealed_tokens"),
    column!("web_search", "sealed_key"),
    column!("telegram_bots", "sealed_token"),
    column!("push_devices", "sealed_key"),
    column!("push_devices", "sealed_subscription"),
    column!("depots", "sealed_key"),
    column!("second_factors", "sealed_seed"),
    column!("identity_providers", "sealed_secret"),
    column!("identities", "sealed_refresh_token"),
];

record! {
    struct Sealed {
        text: String,
    }
}

impl Reader {
    /// In their order as text, those that follow `after` and do not start with `prefix`.
    pub async fn sealed_otherwise(
        &mut self,
        column: &SealedColumn,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        let rows = self.all(column.select, &[&after, &prefix, &limit]).await?;
        Ok(rows.into_iter().map(|Sealed { text }| text).collect())
    }
}

impl Writer {
    pub async fn replace_sealed(&mut self, column: &SealedColumn, old: &str, new: &str) -> Result<()> {
        self.run(column.update, &[&old, &new]).await
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::Store;

    #[tokio::test]
    async fn every_sealed_column_is_listed() {
        let folder = tempfile::tempdir().unwrap();
        let mut reader = Store::open(folder.path(), None).await.unwrap().read();
        let sql = "SELECT t.name || '.' || c.name AS text FROM sqlite_schema t, pragma_table_info(t.name) c
                   WHERE t.type = 'table' AND c.name LIKE '%sealed%'";
        let in_schema = reader.all::<Sealed>(sql, &[]).await.unwrap();
        assert_eq!(
            in_schema.iter().map(|column| column.text.as_str()).collect::<BTreeSet<_>>(),
            SEALED_COLUMNS.iter().map(|column| column.name).collect()
        );
    }
}
