//! What a result says of a page.

use rowhouse_contract::proto::Fault;

use super::page::Page;
use super::views::{self, Sight};
use crate::tools::add_note;
use crate::tools::parts::{PART_BYTES, part};

/// The part that starts at `offset`: of all its lines, or of those that hold `only`.
pub(super) fn snapshot(
    page: &Page<'_>,
    sight: &Sight,
    only: &str,
    offset: Option<u64>,
) -> Result<String, Fault> {
    let body = match matching(sight, only).join("\n") {
        none if none.is_empty() && !only.is_empty() => "[No line has that text.]".to_owned(),
        none if none.is_empty() => "[The page has no text. A `screenshot` may show more.]".to_owned(),
        lines => part(&lines, offset, "Go on with action=snapshot and")?,
    };
    Ok(framed(page, sight, &body))
}

/// A form is filled in many steps, and to repeat its page after each would fill the model's window.
pub(super) fn changes(page: &Page<'_>, sight: &Sight) -> Result<String, Fault> {
    let Some(before) = &sight.before else { return snapshot(page, sight, "", None) };
    let (new, gone) = views::changes(before, &sight.lines);
    let mut body = match new.join("\n") {
        many if many.len() > PART_BYTES || new.len() == sight.lines.len() => {
            return snapshot(page, sight, "", None);
        }
        none if none.is_empty() && gone == 0 => "[The page's text is as it was.]".to_owned(),
        none if none.is_empty() => none,
        lines => format!("[New or changed lines:]\n{lines}"),
    };
    if gone > new.len() {
        add_note(&mut body, &format!("Lines that are gone: {}.", gone - new.len()));
    }
    Ok(framed(page, sight, &body))
}

/// In any case of letters.
pub(super) fn matching<'a>(sight: &'a Sight, text: &str) -> Vec<&'a str> {
    let text = text.to_lowercase();
    sight.lines.iter().map(String::as_str).filter(|line| line.to_lowercase().contains(&text)).collect()
}

fn framed(page: &Page<'_>, sight: &Sight, body: &str) -> String {
    let mut text = format!("{}\n{body}", sight.heading);
    if let status @ 400.. = page.state(|tab| tab.status) {
        add_note(&mut text, &format!("The server's status was {status}."));
    }
    if page.state(|tab| tab.is_loading) {
        add_note(
            &mut text,
            "It is still loading, perhaps from a host that awaits approval. `wait` waits for it.",
        );
    }
    text
}
