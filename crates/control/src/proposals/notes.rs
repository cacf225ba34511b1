//! Notes of the member's own that say the same.

use rowhouse_store::{MemberRow, MemoryRow, Reader, Sight};
use rowhouse_workshop::findings::{self, Duplicate, Note};

use super::ProposalText;
use super::finding::{Deed, Finding, digest};
use super::reviewing::aside;
use crate::Result;
use crate::memory::NoteMerge;

/// The latest notes that are compared, each with each.
const NOTES: usize = 1000;
const NOTES_BYTES: usize = 1 << 20;

/// With those that were dismissed, and so take no place among the open ones.
const PAIRS: usize = 100;

pub(super) async fn duplicates(reader: &mut Reader, me: &MemberRow) -> Result<Vec<Finding>> {
    let sight = Sight { team: &me.team_id, member: Some(&me.id), spaces: None };
    let (mut rows, mut bytes) = (reader.own_notes(sight, NOTES).await?, 0);
    rows.retain(|row| {
        bytes += row.body.len();
        bytes <= NOTES_BYTES
    });
    // Of two that are the same, the older is the one that its member knows.
    rows.sort_by(|one, other| (one.created_at, &one.id).cmp(&(other.created_at, &other.id)));
    let linked = if rows.len() > 1 { reader.linked_notes(&me.team_id, &me.id).await? } else { Vec::new() };
    aside(move || {
        let stays = |row: &MemoryRow| NoteMerge::is_profile(row) || linked.contains(&row.id);
        let notes: Vec<_> =
            rows.iter().map(|row| Note { space: &row.space, text: &row.body, stays: stays(row) }).collect();
        findings::duplicates(&notes, PAIRS).into_iter().filter_map(|pair| finding(&rows, pair)).collect()
    })
    .await
}

fn finding(rows: &[MemoryRow], Duplicate { kept, dropped, percent, merged }: Duplicate) -> Option<Finding> {
    let (kept, dropped) = (&rows[kept], &rows[dropped]);
    let merge = NoteMerge::of(kept, dropped, &merged)?;
    let (stays, goes) = (&kept.title, &dropped.title);
    let mut pair = [&kept.name_key, &dropped.name_key];
    pair.sort();
    let text =
        |row: &MemoryRow, after| ProposalText { label: row.title.clone(), before: row.body.clone(), after };
    Some(Finding {
        about: digest(["notes", &kept.space, pair[0], pair[1]]),
        title: format!("Merge the note “{goes}” into “{stays}”"),
        evidence: vec![
            format!(
                "{percent}% of the wording of “{goes}” is also in “{stays}”, and so is every number in it."
            ),
            format!("No other note or fact of yours links to “{goes}”."),
        ],
        change: if merged == kept.body {
            format!("Deletes “{goes}”, each line of which is in “{stays}”.")
        } else {
            format!("Adds to “{stays}” the lines that only “{goes}” has, and deletes that.")
        },
        texts: vec![text(dropped, String::new()), text(kept, merged)],
        deed: Some(Deed::Merge(merge)),
        ..Finding::default()
    })
}
