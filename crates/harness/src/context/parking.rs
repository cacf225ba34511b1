//! Keeping a text that is too long out of the window: it goes to a file, and the model gets its ends and the path.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rowhouse_contract::text::LEFT_OUT;

use super::tokens;
use crate::Tools;

/// What the note about the file takes.
const NOTE_TOKENS: usize = 70;

/// A shorter text is never parked, as the note would save next to nothing.
const LEAST_TOKENS: usize = 150;

/// `text` within about `most` tokens.
pub(crate) async fn fit(text: String, most: usize, tools: &dyn Tools) -> String {
    let (whole, most) = (tokens::of_text(&text), most.max(LEAST_TOKENS));
    if whole <= most {
        return text;
    }
    let earlier_note = note_in(&text).map(|note| format!("{note}\n")).unwrap_or_default();
    let (head, tail) = tokens::ends(&text, most - NOTE_TOKENS - tokens::of_text(&earlier_note));
    let line_at = |byte: usize| text[..byte].matches('\n').count() + 1;
    let (first, last) = (line_at(head.len()), line_at(text.len() - tail.len()));
    let lines = if first == last {
        format!("Part of line {first} is")
    } else {
        format!("Lines {first} to {last} are")
    };
    let remedy = match tools.park(text.clone()).await {
        Ok(path) => format!("The whole text is in {path}. {}", how_to_read(&text, most)),
        Err(fault) => format!("It could not be saved. {}", fault.cause),
    };
    format!("{head}\n[{lines} {LEFT_OUT}. {remedy}]\n{earlier_note}{tail}")
}

/// In pieces that are not parked in their turn. `read` and `search` give whole lines.
fn how_to_read(text: &str, most: usize) -> String {
    let whole = tokens::of_text(text);
    let fitting = |count: usize| count * most / whole * 3 / 4;
    if text.lines().all(|line| tokens::of_text(line) <= most) {
        format!("Search it, or read at most {} lines at a time.", fitting(text.lines().count()).max(1))
    } else {
        format!(
            "A line is too long for `read`: use `grep -o`, or `cut -b 1-{}` and so on.",
            fitting(text.len())
        )
    }
}

/// Such a note outlasts further cuts.
pub(super) fn note_in(text: &str) -> Option<&str> {
    text.lines()
        .find(|line| line.starts_with('[') && line.contains(LEFT_OUT) && tokens::of_text(line) < NOTE_TOKENS)
}

/// The tokens that the results of one reply may take together. A result may use an even share of what is left, so
/// none waits for another, and the short ones, which tend to come first, leave more for the long.
pub(crate) struct Allowance {
    tokens: AtomicUsize,
    results: AtomicUsize,
}

impl Allowance {
    pub(crate) fn new(tokens: usize, results: usize) -> Self {
        Self { tokens: tokens.into(), results: results.into() }
    }

    pub(crate) async fn fit(&self, text: String, tools: &dyn Tools) -> String {
        // The calls of a reply share one task, so nothing comes between these steps.
        let share = self.tokens.load(Relaxed) / self.results.fetch_sub(1, Relaxed).max(1);
        self.tokens.fetch_sub(share.min(tokens::of_text(&text)), Relaxed);
        fit(text, share, tools).await
    }
}
