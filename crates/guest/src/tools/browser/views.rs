//! What the agent was last shown of each tab: it gives references their meaning, and tells what is new.

use std::collections::HashMap;

use reqwest::Url;

use super::element::Element;
use super::outline::{self, Outline};
use super::page::Page;
use super::tree;
use super::trouble::{Outcome, Trouble};

/// Of one document. Beyond this many, those of elements that are not shown are forgotten.
const KEPT_REFERENCES: usize = 20_000;

#[derive(Default)]
pub(super) struct Views {
    by_tab: HashMap<u32, View>,
    /// No number is given twice, so an old reference never leads to a new element.
    last_reference: u64,
}

struct View {
    document: u64,
    /// The conversation that was shown it.
    reader: String,
    outline: Outline,
}

pub(super) struct Sight {
    pub(super) heading: String,
    pub(super) lines: Vec<String>,
    /// What the same reader saw last, if that was of the same document.
    pub(super) before: Option<Vec<String>>,
}

impl Views {
    pub(super) async fn look(&mut self, page: &Page<'_>, reader: &str) -> Outcome<Sight> {
        // Read first, so that references are stale at once if another document comes meanwhile.
        let document = page.state(|tab| tab.document);
        let trees = tree::read(page).await?;
        let (url, heading) = page.heading().await?;
        let origin = Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or(url);

        let old = self.by_tab.remove(&page.number).filter(|old| old.document == document);
        let mut outline = outline::write(&trees, &origin, |element| {
            let kept = old.as_ref().and_then(|old| old.outline.references.get(&element).copied());
            kept.unwrap_or_else(|| {
                self.last_reference += 1;
                self.last_reference
            })
        });
        // What a modal dialog hides has the same references when it comes back.
        if let Some(old) = old.as_ref().filter(|old| old.outline.references.len() < KEPT_REFERENCES) {
            outline.references.extend(&old.outline.references);
        }
        let lines = outline.lines.clone();
        self.by_tab.retain(|tab, _| page.chromium.seen.borrow().tab(*tab).is_some());
        self.by_tab.insert(page.number, View { document, reader: reader.to_owned(), outline });
        let before = old.filter(|old| old.reader == reader).map(|old| old.outline.lines);
        Ok(Sight { heading, lines, before })
    }

    /// A line that says what a reference stands for, for whoever reads the conversation.
    pub(super) fn explain(&self, page: &Page<'_>, reference: &str) -> Option<String> {
        let (node, view) = (self.find(page, reference).ok()?.node, self.by_tab.get(&page.number)?);
        let (name, _) = view.outline.controls.iter().find(|(_, control)| *control == node)?;
        let says_more = !name.is_empty() && name != reference;
        says_more.then(|| format!("[{reference} is {}.]\n", outline::named(name).trim_start()))
    }

    /// `name` is a reference, or else the whole name of one control, or else one whole piece of text.
    pub(super) fn find<'a>(&self, page: &'a Page<'a>, name: &'a str) -> Outcome<Element<'a>> {
        let unknown = || {
            let cause = format!("The page has no `{name}`, or has changed since you saw it.");
            Trouble::new(cause, "Take a `snapshot`, and give as `ref` a reference from it, such as e12.")
        };
        let view =
            self.by_tab.get(&page.number).filter(|view| view.document == page.state(|tab| tab.document));
        let Outline { references, controls, texts, .. } = &view.ok_or_else(unknown)?.outline;
        let called = |all: &[(String, u64)]| -> Vec<u64> {
            all.iter().filter(|(text, _)| text == name).map(|(_, node)| *node).collect()
        };
        let found: Vec<u64> = match name.strip_prefix('e').and_then(|number| number.parse::<u64>().ok()) {
            Some(number) => {
                references.iter().filter(|(_, it)| **it == number).map(|(node, _)| *node).collect()
            }
            None => Some(called(controls)).filter(|found| !found.is_empty()).unwrap_or_else(|| called(texts)),
        };
        match found[..] {
            [] => Err(unknown()),
            [node] => Ok(Element { page, node, name }),
            _ => Err(Trouble::new(
                format!("{} parts of the page are called `{name}`.", found.len()),
                "Give as `ref` a reference, such as e12.",
            )),
        }
    }
}

/// The lines of `now` that `before` lacks, and how many of `before` are no longer there.
pub(super) fn changes<'a>(before: &[String], now: &'a [String]) -> (Vec<&'a str>, usize) {
    let mut unmatched = HashMap::<&str, usize>::new();
    for line in before {
        *unmatched.entry(line).or_default() += 1;
    }
    let mut new = Vec::new();
    for line in now {
        match unmatched.get_mut(line.as_str()) {
            Some(count) if *count > 0 => *count -= 1,
            _ => new.push(line.as_str()),
        }
    }
    (new, unmatched.into_values().sum())
}
