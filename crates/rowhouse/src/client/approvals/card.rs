//! What a person is shown of a request, and what they may answer.
//!
//! A box wrote the path and the arguments, and gains from their being misread. So every character of them
//! is visible, and none can start a line.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

/// The characters of a request that a one-line summary has room for.
const SUMMARY_CHARACTERS: usize = 100;

/// The width of a card's left edge and labels.
const MARGIN: usize = 13;

/// In a narrower terminal, lines overflow.
const LEAST_COLUMNS: usize = 30;

/// What the server has in the place of an agent's name for a workbench.
pub(super) const WORKBENCH: &str = "(workbench)";

#[derive(Clone, Default, Deserialize)]
pub(super) struct Approval {
    pub(super) id: String,
    pub(super) member: String,
    pub(super) agent: String,
    /// The box is a team's or an isolated room's.
    pub(super) shared: bool,
    connector: Option<String>,
    workflow: Option<String>,
    kind: String,
    subject: String,
    host: Option<String>,
    port: Option<u16>,
    method: Option<String>,
    path: Option<String>,
    arguments: Option<String>,
    other_secrets: Vec<String>,
    body: Option<Body>,
    guardian: Option<Hold>,
    review: Option<Review>,
    pub(super) count: u64,
    /// A request is held right now.
    pub(super) waiting: bool,
    pub(super) can_decide: bool,
    choices: Vec<String>,
    can_widen: bool,
}

#[derive(Clone, Deserialize)]
struct Body {
    text: String,
    whole: bool,
}

#[derive(Clone, Deserialize)]
struct Hold {
    read: Vec<Value>,
    more: usize,
}

#[derive(Clone, Deserialize)]
struct Review {
    model: Option<String>,
    verdict: String,
    reason: String,
}

pub(super) struct Card {
    pub(super) lines: Vec<String>,
    /// A part of the request is left out, which a line says.
    pub(super) is_cut: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Decision {
    /// As the API names it.
    pub(super) choice: &'static str,
    pub(super) any_host: bool,
}

pub(super) struct Key {
    pub(super) byte: u8,
    pub(super) label: &'static str,
    pub(super) decision: Decision,
}

/// Digits approve, as they are less likely than letters to be a stray part of what someone is typing.
static KEYS: [Key; 6] = [
    Key { byte: b'1', label: "once", decision: Decision::plain("once") },
    Key { byte: b'2', label: "for an hour", decision: Decision::plain("hour") },
    Key { byte: b'3', label: "always", decision: Decision::plain("always") },
    Key {
        byte: b'4',
        label: "any public host for an hour",
        decision: Decision { choice: "hour", any_host: true },
    },
    Key {
        byte: b'5',
        label: "any public host always",
        decision: Decision { choice: "always", any_host: true },
    },
    Key { byte: b'd', label: "deny", decision: Decision::plain("deny") },
];

impl Decision {
    pub(super) const fn plain(choice: &'static str) -> Self {
        Self { choice, any_host: false }
    }

    pub(super) fn outcome(self) -> &'static str {
        match (self.choice, self.any_host) {
            ("once", _) => "Allowed once.",
            ("hour", false) => "Allowed for an hour.",
            ("hour", true) => "Allowed any public host for an hour.",
            ("always", false) => "Allowed from now on.",
            ("always", true) => "Allowed any public host from now on.",
            _ => "Denied.",
        }
    }
}

impl Approval {
    pub(super) fn read(item: &Value) -> Result<Self> {
        Self::deserialize(item).ok().context("The server sent an unknown kind of request. Update `rowhouse`.")
    }

    /// The keys that this request may be decided with.
    pub(super) fn keys(&self) -> impl Iterator<Item = &'static Key> {
        KEYS.iter().filter(|Key { decision: Decision { choice, any_host }, .. }| {
            let is_offered = *choice == "deny" || self.choices.iter().any(|offered| offered == choice);
            is_offered && (self.can_widen || !any_host)
        })
    }

    /// How to approve it later, from a terminal or a script.
    pub(super) fn how_to_approve(&self) -> String {
        let who = if self.can_decide { "To allow it" } else { "An admin can allow it" };
        format!("{who}: rowhouse approval approve {} [--hour | --always]", visible(&self.id))
    }

    /// One line. The host comes whole, as it is its end that tells whose it is.
    pub(super) fn summary(&self) -> String {
        let part = |(label, text): (&str, String)| match text.char_indices().nth(SUMMARY_CHARACTERS) {
            Some((end, _)) if label != "host" => format!("{}…", &text[..end]),
            _ => text,
        };
        self.parts().map(part).collect::<Vec<_>>().join(" ")
    }

    /// With lines of at most `columns`, and at most `part_lines` of them for a path or for arguments.
    pub(super) fn card(&self, columns: usize, part_lines: usize) -> Card {
        let asker = match (&self.connector, &self.workflow) {
            (Some(connector), _) => format!("The connector {}", visible(connector)),
            (None, Some(workflow)) => format!("The workflow {}", visible(workflow)),
            (None, None) if self.agent == WORKBENCH => "The workbench".to_owned(),
            (None, None) => format!("The agent {}", visible(&self.agent)),
        };
        let wish = match self.kind.as_str() {
            "host" => "reach a host",
            "secret" => "send a secret",
            "connector" => "call a connector's tool",
            "tool" => "use a tool in its box",
            _ => "have the model's provider reach out",
        };
        let mut card = Card { lines: vec![format!("╭ {asker} asks to {wish}")], is_cut: false };
        if self.shared {
            card.lines.push(format!("│ {:<11}{}", "shared by", visible(&self.member)));
        }
        for (label, text) in self.parts().chain(self.remarks()) {
            let rows = wrap(&text, columns.max(LEAST_COLUMNS) - MARGIN);
            let shown = if label == "host" { rows.len() } else { part_lines.min(rows.len()) };
            let labels = [label].into_iter().chain(std::iter::repeat(""));
            card.lines.extend(labels.zip(&rows[..shown]).map(|(label, row)| format!("│ {label:<11}{row}")));
            if shown < rows.len() {
                card.lines.push(format!("│ NOT SHOWN  {} more lines", rows.len() - shown));
                card.is_cut = true;
            }
        }
        card
    }

    fn parts(&self) -> impl Iterator<Item = (&str, String)> {
        let host = self.host.as_ref().or((self.kind == "host").then_some(&self.subject));
        let host = host.map(|host| self.port.map_or_else(|| host.clone(), |port| format!("{host}:{port}")));
        let request = [&self.method, &self.path].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
        let parts = [
            (self.kind.as_str(), (self.kind != "host").then(|| self.subject.clone())),
            ("also", Some(self.other_secrets.join(", "))),
            ("host", host),
            ("request", Some(request)),
            ("arguments", self.arguments.clone()),
        ];
        let given =
            parts.into_iter().filter_map(|(label, text)| Some((label, visible(text?.trim_matches(' ')))));
        given.filter(|(_, text)| !text.is_empty())
    }

    /// What the Guardian adds to a card.
    fn remarks(&self) -> impl Iterator<Item = (&str, String)> {
        let body = self.body.as_ref().map(|Body { text, whole }| match whole {
            true => ("body", text.clone()),
            false if text.is_empty() => ("body", "(not text, or not sent yet)".to_owned()),
            false => ("begins", text.clone()),
        });
        let hold = self.guardian.as_ref().map(|Hold { read, more }| {
            let names: Vec<_> =
                read.iter().map(source_name).chain((*more > 0).then(|| format!("{more} more"))).collect();
            ("guardian", format!("held, as the box has read {}", names.join(", ")))
        });
        let review = self.review.as_ref().map(|Review { model, verdict, reason }| match model {
            Some(model) => ("opinion", format!("of the model {model}: {verdict}. {reason}")),
            None => ("opinion", format!("none. {reason}")),
        });
        [body, hold, review].into_iter().flatten().map(|(label, text)| (label, visible(&text)))
    }
}

/// Where untrusted content came from, to follow "has read".
pub(in crate::client) fn source_name(source: &Value) -> String {
    let name = source["name"].as_str().unwrap_or_default();
    match source["kind"].as_str().unwrap_or_default() {
        "web" => name.to_owned(),
        "search" => "a web search".to_owned(),
        "provider" => format!("the model provider's {name}"),
        "workflow" => format!("the result of the workflow {name}"),
        "agent" => format!("what the agent {name} had read"),
        kind => format!("the {kind} {name}"),
    }
}

/// Escapes every character that would not show as itself: controls, line ends, and marks of no width.
fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        match character {
            ' '..='~' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    shown
}

/// Counts two columns for all that is not ASCII: a line that the terminal wrapped would lack the card's edge.
fn wrap(text: &str, columns: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        let width = if character.is_ascii() { 1 } else { 2 };
        if used + width > columns {
            rows.push(std::mem::take(&mut row));
            used = 0;
        }
        row.push(character);
        used += width;
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn call(arguments: &str) -> Approval {
        let (agent, kind, subject) = ("ada".into(), "connector".into(), "mail/send".into());
        Approval { agent, kind, subject, arguments: Some(arguments.to_owned()), ..Approval::default() }
    }

    #[test]
    fn a_card_hides_nothing_without_saying_so() {
        let card = call("{\"to\": \"a\u{200b}\u{202e}\x1b[2J\r\n取\"}").card(36, 2);
        let expected = [
            "╭ The agent ada asks to call a connector's tool",
            "│ connector  mail/send",
            r#"│ arguments  {"to": "a\u{200b}\u{202"#,
            r#"│            e}\u{1b}[2J\r\n取"}"#,
        ];
        assert_eq!((card.lines, card.is_cut), (expected.map(String::from).to_vec(), false));

        let card = call(&"x".repeat(100)).card(33, 2);
        assert_eq!((card.lines[4].as_str(), card.is_cut), ("│ NOT SHOWN  3 more lines", true));
    }

    #[test]
    fn only_the_choices_that_the_server_offers_have_keys() {
        let keys = |choices: &[&str], can_widen| {
            let choices = choices.iter().map(|choice| choice.to_string()).collect();
            let approval = Approval { choices, can_widen, ..Approval::default() };
            approval.keys().map(|key| char::from(key.byte)).collect::<String>()
        };
        assert_eq!(keys(&["once", "hour", "always"], true), "12345d");
        assert_eq!(keys(&["once", "hour", "always"], false), "123d");
        assert_eq!(keys(&["once"], true), "1d");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_of_a_box_starts_a_line(text in "[\\x00-\\xff\u{2028}\u{202e}╰😀]{0,200}", columns in 30..120_usize) {
            for line in &call(&text).card(columns, usize::MAX).lines[1..] {
                prop_assert!(line.starts_with("│ ") && line.chars().count() <= columns);
                prop_assert!(!line.contains(char::is_control) && !line.contains(['\u{2028}', '\u{202e}']), "{:?}", line);
            }
        }
    }
}
