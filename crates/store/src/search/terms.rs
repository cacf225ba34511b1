//! How a text becomes terms. It is done here and not by a database, so that both find the same things.

use std::borrow::Cow;
use std::ops::Range;

use rowhouse_contract::text::head;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word is known by its start. A SHA-256 in hex just fits.
const TERM_BYTES: usize = 64;

/// What is read of a query: its start, and of that the first terms.
const QUERY_BYTES: usize = 1 << 10;
const QUERY_TERMS: usize = 16;

/// Letters, digits and marks only, so it is never part of a database's query syntax.
#[derive(Debug)]
pub(super) struct Term {
    pub(super) text: String,
    /// Where it stands in the original.
    pub(super) place: Range<usize>,
}

/// A word, or one character of a script that is written without spaces.
struct Unit {
    term: Term,
    is_character: bool,
}

/// Where nothing shows the end of a word, each character is a term, and so is each pair of neighbours.
pub(super) fn of_text(text: &str) -> impl Iterator<Item = Term> {
    let mut units = units(text).peekable();
    let with_pairs = std::iter::from_fn(move || {
        let unit = units.next()?;
        let pair = units.peek().and_then(|next| pair(&unit, next));
        Some([Some(unit.term), pair])
    });
    with_pairs.flatten().flatten()
}

/// Each once. A character is asked for alone only if it has no neighbour.
pub(super) fn of_query(query: &str) -> Vec<String> {
    let units: Vec<Unit> = units(head(query, QUERY_BYTES)).collect();
    let (mut terms, mut was_paired) = (Vec::new(), false);
    for (index, unit) in units.iter().enumerate() {
        let pair = units.get(index + 1).and_then(|next| pair(unit, next));
        let alone = (!was_paired).then(|| unit.term.text.clone());
        was_paired = pair.is_some();
        if let Some(term) = pair.map(|pair| pair.text).or(alone).filter(|term| !terms.contains(term)) {
            terms.push(term);
        }
    }
    terms.truncate(QUERY_TERMS);
    terms
}

/// Whether a term of a query is long enough to be taken for the start of a word.
pub(super) fn can_be_a_start(term: &str) -> bool {
    term.chars().count() >= 3
}

fn pair(first: &Unit, second: &Unit) -> Option<Term> {
    let (start, end) = (&first.term, &second.term);
    (first.is_character && second.is_character && start.place.end == end.place.start).then(|| Term {
        text: format!("{}{}", start.text, end.text),
        place: start.place.start..end.place.end,
    })
}

fn units(text: &str) -> impl Iterator<Item = Unit> {
    let (mut chars, stemmer) = (text.char_indices().peekable(), Stemmer::create(Algorithm::English));
    let units = std::iter::from_fn(move || {
        let (start, first) = chars.find(|&(_, c)| c.is_alphanumeric())?;
        let is_character = is_unspaced(first);
        let goes_on = |c: char| is_mark(c) || !is_character && c.is_alphanumeric() && !is_unspaced(c);
        while chars.next_if(|&(_, c)| goes_on(c)).is_some() {}
        let place = start..chars.peek().map_or(text.len(), |&(end, _)| end);
        // Folding can make a word shorter, as it does the four-byte letters of mathematics.
        let folded = fold(head(&text[place.clone()], 4 * TERM_BYTES));
        let word = head(&folded, TERM_BYTES);
        let is_english = word.bytes().all(|byte| byte.is_ascii_lowercase());
        let stem = if is_english { stemmer.stem(word) } else { Cow::Borrowed(word) };
        Some(Unit { term: Term { text: stem.into_owned(), place }, is_character })
    });
    units.filter(|unit| !unit.term.text.is_empty())
}

/// Takes away case, width, ligatures and the accents that people leave out when they type a query.
fn fold(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    let mut folded = String::new();
    for c in word.nfkd().flat_map(char::to_lowercase).filter(|&c| !is_optional_mark(c)).nfc() {
        // No decomposition takes these apart.
        match c {
            'ß' => folded.push_str("ss"),
            'æ' => folded.push_str("ae"),
            'œ' => folded.push_str("oe"),
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'ς' => folded.push('σ'),
            _ if c.is_alphanumeric() || is_mark(c) => folded.push(c),
            _ => {}
        }
    }
    folded
}

/// With the voicing marks of half-width kana, which Unicode counts as letters.
fn is_mark(c: char) -> bool {
    !c.is_ascii() && (is_combining_mark(c) || matches!(c, '\u{ff9e}' | '\u{ff9f}'))
}

/// Accents, the vowel points of Hebrew and Arabic, and variation selectors. In other scripts a mark makes
/// another word.
fn is_optional_mark(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{fe00}'..='\u{fe0f}')
}

/// Korean has spaces, but its endings are joined to the word.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{30ff}' // Kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul
        | '\u{ff66}'..='\u{ff9d}' // Half-width kana
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_text_has_the_terms_of_itself_as_a_query_and_none_is_syntax(text in "(.|[a-cé取消ｶﾞ½\u{301}\0 '\"*:]){0,40}") {
            let terms: Vec<Term> = of_text(&text).collect();
            for Term { text: term, place } in &terms {
                prop_assert!(text.get(place.clone()).is_some() && !term.is_empty());
                prop_assert!(term.chars().all(|c| c.is_alphanumeric() || is_mark(c)));
            }
            prop_assert!(of_query(&text).iter().all(|asked| terms.iter().any(|term| term.text == *asked)));
        }
    }
}
