//! The stand-ins of boxes on trial, and what those boxes sent.

use rowhouse_contract::ids::BoxId;

use crate::values::record;
use crate::{Reader, Result, Writer};

record! {
    struct Json {
        json: String,
    }
}

record! {
    struct Answer {
        answered_by: Option<u64>,
    }
}

impl Reader {
    /// `None` unless the box is on trial.
    pub async fn stand_ins(&mut self, id: &BoxId) -> Result<Option<String>> {
        let sql = "SELECT list AS json FROM stand_ins WHERE box_id = $1";
        Ok(self.first::<Json>(sql, &[id]).await?.map(|row| row.json))
    }

    /// Oldest first.
    pub async fn stand_in_calls(&mut self, id: &BoxId) -> Result<Vec<String>> {
        let sql = "SELECT record AS json FROM stand_in_calls WHERE box_id = $1 ORDER BY seq";
        Ok(self.all::<Json>(sql, &[id]).await?.into_iter().map(|row| row.json).collect())
    }

    /// For each call so far, the place of the stand-in that answered it.
    pub async fn stand_in_answers(&mut self, id: &BoxId) -> Result<Vec<Option<u64>>> {
        let sql = "SELECT answered_by FROM stand_in_calls WHERE box_id = $1";
        Ok(self.all::<Answer>(sql, &[id]).await?.into_iter().map(|row| row.answered_by).collect())
    }
}

impl Writer {
    pub async fn add_stand_ins(&mut self, id: &BoxId, list: &str) -> Result<()> {
        self.run("INSERT INTO stand_ins (box_id, list) VALUES ($1, $2)", &[id, &list]).await
    }

    /// Adds nothing if the box has been removed.
    pub async fn add_stand_in_call(
        &mut self,
        id: &BoxId,
        answered_by: Option<u64>,
        record: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO stand_in_calls (box_id, seq, answered_by, record)
                   SELECT box_id, (SELECT COUNT(*) FROM stand_in_calls WHERE box_id = $1), $2, $3
                   FROM stand_ins WHERE box_id = $1";
        self.run(sql, &[id, &answered_by, &record]).await
    }
}
