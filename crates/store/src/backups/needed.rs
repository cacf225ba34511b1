//! The objects that rows speak of, and that storage must therefore have.

use crate::attachments::is_kept;
use crate::values::record;
use crate::{Reader, Result};

record! {
    pub struct NeededObject {
        /// Of its attachment, bundle or checkpoint, or the hash of its pack.
        id: String,
        owner: String,
        hash: String,
        /// What it is, for the operator.
        label: String,
    }
}

impl Reader {
    /// By id, starting with `from` itself.
    pub async fn needed_objects(&mut self, from: &str, limit: usize, now: i64) -> Result<Vec<NeededObject>> {
        let sql = concat!(
            "SELECT id, member_id AS owner, hash,
                    'an attachment of ' || (SELECT name FROM members WHERE id = a.member_id) AS label
             FROM attachments a WHERE id >= $2 AND ",
            is_kept!(),
            " UNION ALL SELECT id, owner, hash,
                    CASE kind WHEN 'skill' THEN 'the skill ' ELSE 'the shared folder ' END || name
             FROM bundles WHERE id >= $2
             UNION ALL SELECT c.id, d.id, c.manifest, 'a checkpoint of ' || b.member
             FROM checkpoints c JOIN depots d ON d.box_id = c.box_id JOIN boxes b ON b.id = c.box_id WHERE c.id >= $2
             UNION ALL SELECT p.hash, d.id, p.hash, 'a part of the checkpoints of ' || b.member
             FROM packs p JOIN depots d ON d.id = p.depot_id JOIN boxes b ON b.id = d.box_id WHERE p.hash >= $2
             ORDER BY 1 LIMIT $3"
        );
        self.all(sql, &[&now, &from, &limit]).await
    }
}
