//! Taking the words of removed entries out of SQLite's file.
//!
//! FTS5 only marks them as removed until it next merges that part of its index. Its `secure-delete` would erase
//! them at once, but makes a removal a hundred times slower, and everyone's writes wait for that.

use crate::values::Number;
use crate::{Result, Store, Writer};

/// What one transaction writes of the merged index, in pages of 4 KiB.
const STEP_PAGES: i64 = 256;

impl Store {
    /// Merges the whole index, in steps between which others can write. PostgreSQL's vacuum does the like.
    pub async fn purge_search_index(&self) -> Result<()> {
        // A negative number starts a merge of everything, and a positive one goes on with it.
        let mut pages = -STEP_PAGES;
        while self.postgres().is_none() {
            let mut writer = self.write().await?;
            let before = changes(&mut writer).await?;
            writer
                .run("INSERT INTO search_index (search_index, rank) VALUES ('merge', $1)", &[&pages])
                .await?;
            // The command itself counts as one.
            let is_done = changes(&mut writer).await? - before < 2;
            writer.commit().await?;
            if is_done {
                break;
            }
            pages = STEP_PAGES;
        }
        Ok(())
    }
}

async fn changes(writer: &mut Writer) -> Result<u64> {
    Ok(writer.first("SELECT total_changes() AS number", &[]).await?.map_or(0, |Number { number }| number))
}
