//! What a note or a fact says, and the names in it.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use rowhouse_store::MemoryRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::MemoryError;
use crate::{Error, Result};

/// Of a title, and of each part of a fact.
const NAME_CHARS: usize = 200;

/// A note is read whole, also by a model with a small window.
const NOTE_BYTES: usize = 16 << 10;

/// The links of one note that count. Further ones stay in its text.
const LINKS: usize = 100;

/// Two names, and how the first stands to the second.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Fact {
    #[schema(example = "Ada")]
    pub(super) subject: String,
    #[schema(example = "works at")]
    pub(super) relation: String,
    #[schema(example = "Acme")]
    pub(super) object: String,
}

/// It has been checked.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Note { title: String, text: String },
    Fact(Fact),
}

/// A name as it is compared: without regard to letter case, to how accents are encoded, or to how much space is
/// between its words.
pub(crate) fn name_key(name: &str) -> String {
    rowhouse_library::text::folded(&one_line(name))
}

impl Content {
    pub(super) fn note(title: &str, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').trim_start_matches(['\r', '\n']).trim_end();
        // A NUL is replaced here and not by the store, so that the size that is checked is the one that is kept.
        let text = text.replace("\r\n", "\n").replace('\0', "\u{fffd}");
        if text.len() > NOTE_BYTES {
            return Err(MemoryError::NoteTooLong { limit: NOTE_BYTES }.into());
        }
        Ok(Self::Note { title: name("title", title)?, text })
    }

    pub(super) fn fact(Fact { subject, relation, object }: &Fact) -> Result<Self> {
        Ok(Self::Fact(Fact {
            subject: name("subject", subject)?,
            relation: name("relation", relation)?,
            object: name("object", object)?,
        }))
    }

    pub(super) fn of(row: &MemoryRow) -> Self {
        match (row.subject.clone(), row.relation.clone(), row.object.clone()) {
            (Some(subject), Some(relation), Some(object)) => Self::Fact(Fact { subject, relation, object }),
            _ => Self::Note { title: row.title.clone(), text: row.body.clone() },
        }
    }

    pub(super) fn title(&self) -> String {
        match self {
            Self::Note { title, .. } => title.clone(),
            Self::Fact(Fact { subject, relation, object }) => format!("{subject} {relation} {object}"),
        }
    }

    pub(super) fn text(&self) -> &str {
        match self {
            Self::Note { text, .. } => text,
            Self::Fact(_) => "",
        }
    }

    pub(super) fn as_fact(&self) -> Option<&Fact> {
        match self {
            Self::Note { .. } => None,
            Self::Fact(fact) => Some(fact),
        }
    }

    /// No space holds two with one key. A name has no line end, so a fact's key is never a note's.
    pub(super) fn key(&self) -> String {
        match self {
            Self::Note { title, .. } => name_key(title),
            Self::Fact(fact) => {
                [&fact.subject, &fact.relation, &fact.object].map(|it| name_key(it)).join("\n")
            }
        }
    }

    /// The name that it starts from, and those that it leads to.
    pub(super) fn names(&self) -> (&str, Vec<String>) {
        match self {
            Self::Note { title, text } => (title, links(text)),
            Self::Fact(fact) => (&fact.subject, vec![fact.object.clone()]),
        }
    }
}

fn name(field: &'static str, text: &str) -> Result<String> {
    let name = one_line(text);
    if is_name(&name) {
        Ok(name)
    } else {
        Err(Error::invalid(field, format!("must have 1 to {NAME_CHARS} characters")))
    }
}

fn is_name(line: &str) -> bool {
    (1..=NAME_CHARS).contains(&line.chars().count())
}

pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// The names in `[[name]]` and `[[name|label]]`, each once, in order. Code holds no links.
fn links(text: &str) -> Vec<String> {
    let targets = Parser::new_ext(text, Options::ENABLE_WIKILINKS).filter_map(|event| match event {
        Event::Start(Tag::Link { link_type: LinkType::WikiLink { .. }, dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    let mut seen = std::collections::HashSet::new();
    let names = targets.map(|target| one_line(&target));
    names.filter(|name| is_name(name) && seen.insert(name_key(name))).take(LINKS).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn links_are_read_as_markdown_has_them() {
        let cases: [(&str, &[&str]); 5] = [
            ("See [[Ada  Lovelace]], [[C#|the language]] and [[ada lovelace]].", &["Ada Lovelace", "C#"]),
            ("- [[取消]]\n> [[Über]] [[U\u{308}ber]]", &["取消", "Über"]),
            ("`[[ -f x ]]`\n\n```sh\nif [[ -n $x ]]; then :; fi\n```", &[]),
            ("[[]] [[ ]] [[open [single] [a](b)", &[]),
            (r"\[\[escaped]]", &[]),
        ];
        for (text, expected) in cases {
            assert_eq!(links(text), expected, "{text}");
        }
        let many: String = (0..2 * LINKS).map(|number| format!("[[{number}]] ")).collect();
        assert_eq!(links(&many).len(), LINKS);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 2000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_link_could_be_a_title(text in r"(\[\[|\]\]|[\[\]|!`*()<>\\aAİ取 \n\x00]){0,40}") {
            for link in links(&text) {
                let note = Content::note(&link, "").unwrap();
                prop_assert_eq!(note.title(), link.as_str());
                prop_assert_eq!(name_key(&note.key()), note.key());
            }
        }
    }
}
