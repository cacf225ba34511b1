//! The part of a text that shows why a search found it.

use std::ops::Range;

use super::terms;

/// The matches among which the best part is chosen.
const MATCHES: usize = 256;

/// A piece of a snippet. The pieces are plain text, so nothing in them can pass for a mark.
#[derive(Debug, PartialEq)]
pub struct Stretch {
    pub text: String,
    pub is_match: bool,
}

/// About `max_bytes` of `text` on one line, from where most of the query's terms are close together.
pub fn snippet(text: &str, query: &str, max_bytes: usize) -> Vec<Stretch> {
    let matches = matches(text, &terms::of_query(query));
    let shown = window(text, &matches, max_bytes);
    let mut stretches = Vec::new();
    add(&mut stretches, if shown.start > 0 { "…" } else { "" }, false);
    let mut done = shown.start;
    for (place, _) in matches.iter().filter(|(place, _)| place.start < shown.end) {
        // Pairs of characters overlap.
        let (start, end) = (place.start.max(done), place.end.min(shown.end).max(done));
        add(&mut stretches, &text[done..start], false);
        add(&mut stretches, &text[start..end], true);
        done = end;
    }
    add(&mut stretches, &text[done..shown.end], false);
    add(&mut stretches, if shown.end < text.len() { "…" } else { "" }, false);
    stretches
}

/// Each place, in order, with the index of the term that stands there. As in a search, a term is taken for the
/// start of a word only if it is nowhere a whole one.
fn matches(text: &str, asked: &[String]) -> Vec<(Range<usize>, usize)> {
    let (mut whole, mut begun) = (vec![Vec::new(); asked.len()], vec![Vec::new(); asked.len()]);
    for term in terms::of_text(text) {
        for (index, wanted) in asked.iter().enumerate().filter(|(_, wanted)| term.text.starts_with(*wanted)) {
            let places = if term.text == *wanted { &mut whole[index] } else { &mut begun[index] };
            if places.len() < MATCHES / asked.len() && (term.text == *wanted || terms::can_be_a_start(wanted))
            {
                places.push((term.place.clone(), index));
            }
        }
    }
    let of_each =
        whole.into_iter().zip(begun).map(|(whole, begun)| if whole.is_empty() { begun } else { whole });
    let mut matches: Vec<_> = of_each.flatten().collect();
    matches.sort_by_key(|(place, _)| place.start);
    matches
}

fn window(text: &str, matches: &[(Range<usize>, usize)], max_bytes: usize) -> Range<usize> {
    let lead = max_bytes / 4;
    let variety = |from: &usize| {
        let near =
            matches.iter().filter(|(place, _)| place.start >= *from && place.end <= from + max_bytes - lead);
        near.fold(0_u64, |seen, (_, term)| seen | 1 << term).count_ones()
    };
    // Of equals, `max_by_key` takes the last.
    let first = matches.iter().rev().map(|(place, _)| place.start).max_by_key(variety).unwrap_or_default();
    let mut start =
        text.ceil_char_boundary(first.saturating_sub(lead).min(text.len().saturating_sub(max_bytes)));
    let mut end = text.floor_char_boundary(start + max_bytes).max(first);
    if start > 0 {
        start += text[start..first].find([' ', '\n']).map_or(0, |space| space + 1);
    }
    if end < text.len() {
        let nearly = text.ceil_char_boundary(end.saturating_sub(lead)).max(first);
        end = text[nearly..end].rfind([' ', '\n']).map_or(end, |space| nearly + space);
    }
    start..end
}

fn add(stretches: &mut Vec<Stretch>, text: &str, is_match: bool) {
    for c in text.chars().map(|c| if c.is_whitespace() || c.is_control() { ' ' } else { c }) {
        match stretches.last_mut() {
            Some(last) if c == ' ' && last.text.ends_with(' ') => {}
            Some(last) if last.is_match == is_match => last.text.push(c),
            _ => stretches.push(Stretch { text: c.into(), is_match }),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn marked(text: &str, query: &str, max_bytes: usize) -> String {
        let mark = |Stretch { text, is_match }| if is_match { format!("[{text}]") } else { text };
        snippet(text, query, max_bytes).into_iter().map(mark).collect()
    }

    #[test]
    fn a_snippet_shows_the_words_as_they_were_written_where_most_of_them_meet() {
        assert_eq!(marked("Two\n\nCafés\0 opened", "cafe opening", 99), "Two [Cafés] [opened]");
        assert_eq!(marked("请取消订单吧", "取消订单", 99), "请[取消订单]吧");
        assert_eq!(marked("cat category kubectl", "cat kube", 99), "[cat] category [kubectl]");
        let long = format!("red {0}red fox {0}", "and so on ".repeat(50));
        assert_eq!(marked(&long, "red fox", 32), "…so on [red] [fox] and so on and…");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_snippet_is_one_short_line(text in "[abé取消 \n\0]{0,60}", query in "[abé取消 ]{0,8}", max in 0..50_usize) {
            let line: String = snippet(&text, &query, max).into_iter().map(|stretch| stretch.text).collect();
            prop_assert!(line.len() <= max + 2 * "…".len() && !line.contains(char::is_control));
        }
    }
}
