//! What a model is told of a box's library: names and descriptions. It reads the rest when it needs it.

use std::cmp::Reverse;

use rowhouse_library::text::abridged;
use rowhouse_library::{PLACE, SHARED, SKILL_FILE, SKILLS};
use rowhouse_store::BundleRow;

use super::BundleKind;
use crate::access::OpenBox;
use crate::scopes::Scope;
use crate::{Control, Result};

/// The lines about skills in a prompt, however many skills there are.
const INDEX_BYTES: usize = 4 << 10;

/// The same for the names of shared folders.
const SHARED_BYTES: usize = 512;

/// Descriptions are abridged to the first of these lengths at which all skills fit.
const DESCRIPTION_CHARS: [usize; 5] = [usize::MAX, 300, 150, 60, 0];

impl Control {
    /// A part of the system prompt. It is empty if the library is.
    pub(crate) async fn library_prompt(&self, open: &OpenBox) -> Result<String> {
        let library = self.library_in(open).await?;
        let (skills, shared): (Vec<_>, Vec<_>) =
            library.into_values().partition(|row| row.kind == BundleKind::Skill.name());
        let mut parts = Vec::new();
        if !skills.is_empty() {
            parts.push(format!("# Skills\n{}", skill_index(skills, INDEX_BYTES)));
        }
        if !shared.is_empty() {
            let names = lines_within(shared.iter().map(|row| format!("- {}/", row.name)), SHARED_BYTES);
            let more = if names.len() < shared.len() { "\n- and more" } else { "" };
            parts
                .push(format!("# Shared files\nRead-only, in {PLACE}/{SHARED}:\n{}{more}", names.join("\n")));
        }
        Ok(parts.join("\n\n"))
    }
}

/// If not even the names fit in `bytes`, those of the widest scope are left out first.
pub(super) fn skill_index(mut skills: Vec<BundleRow>, bytes: usize) -> String {
    skills.sort_by_key(|row| Reverse(Scope::of(&row.scope)));
    let mut lines = Vec::new();
    for chars in DESCRIPTION_CHARS {
        let line = |row: &BundleRow| match chars {
            0 => format!("- {}", row.name),
            _ => format!("- {}: {}", row.name, abridged(&row.description, chars)),
        };
        lines = lines_within(skills.iter().map(line), bytes);
        if lines.len() == skills.len() {
            break;
        }
    }
    if lines.len() < skills.len() {
        lines.push(format!("- and {} more: search them with the `skill` tool", skills.len() - lines.len()));
    }
    format!(
        "When a skill fits the task, first read {PLACE}/{SKILLS}/NAME/{SKILL_FILE} and follow it. \
         Its paths start in that folder, which is read-only.\n{}",
        lines.join("\n")
    )
}

fn lines_within(lines: impl Iterator<Item = String>, bytes: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |line: &String| {
        used += line.len() + 1;
        used <= bytes
    };
    lines.take_while(fits).collect()
}
