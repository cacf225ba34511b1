//! Notes that say the same.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

/// Shorter notes are alike by chance, and their titles tell them apart.
const LEAST_WORDS: usize = 8;

/// The share of one note's pairs of neighbouring words that the other must have.
const LEAST_PERCENT: usize = 80;

/// From here on come the scripts that put no space between words.
const FIRST_IDEOGRAPH: char = '\u{2e80}';

pub struct Note<'a> {
    /// Notes are compared only with those of the same memory.
    pub space: &'a str,
    pub text: &'a str,
    /// It may take another in, but never goes itself.
    pub stays: bool,
}

#[derive(Debug, PartialEq)]
pub struct Duplicate {
    /// Places in the list of notes.
    pub kept: usize,
    pub dropped: usize,
    pub percent: usize,
    /// The kept note's text, and then each line of the other's that it lacks. So nothing is lost.
    pub merged: String,
}

struct Print {
    words: usize,
    pairs: HashSet<u64>,
    numbers: HashSet<String>,
}

/// At most `most`, and no note is in two of them. Of two that are equally long, the earlier is kept.
pub fn duplicates(notes: &[Note<'_>], most: usize) -> Vec<Duplicate> {
    let prints: Vec<_> = notes.iter().map(|note| Print::of(note.text)).collect();
    let mut free: Vec<_> = (0..notes.len()).filter(|&at| prints[at].words >= LEAST_WORDS).collect();
    free.sort_by_key(|&at| (notes[at].stays, prints[at].words, std::cmp::Reverse(at)));
    free.reverse();

    let mut found = Vec::new();
    while found.len() < most
        && let Some(dropped) = free.pop().filter(|&at| !notes[at].stays)
    {
        let twin = free.iter().enumerate().find_map(|(place, &kept)| {
            let is_near = notes[kept].space == notes[dropped].space;
            Some((place, is_near.then(|| prints[dropped].share_in(&prints[kept]))??))
        });
        if let Some((place, percent)) = twin {
            let kept = free.remove(place);
            let merged = merge(notes[kept].text, notes[dropped].text);
            found.push(Duplicate { kept, dropped, percent, merged });
        }
    }
    found
}

impl Print {
    fn of(text: &str) -> Self {
        let words = words(text);
        let hash = |pair: &[String]| {
            let mut hasher = DefaultHasher::new();
            pair.hash(&mut hasher);
            hasher.finish()
        };
        Self {
            words: words.len(),
            pairs: words.windows(2).map(hash).collect(),
            numbers: words.into_iter().filter(|word| word.contains(char::is_numeric)).collect(),
        }
    }

    /// `None` if it is too little. Notes from one template, such as a report for each month, differ in their numbers.
    fn share_in(&self, other: &Self) -> Option<usize> {
        let spare = self.pairs.len() * (100 - LEAST_PERCENT) / 100;
        let lacking = self.pairs.difference(&other.pairs).take(spare + 1).count();
        (lacking <= spare && self.numbers.is_subset(&other.numbers))
            .then(|| 100 * (self.pairs.len() - lacking) / self.pairs.len())
    }
}

fn words(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let runs = lower.split(|c: char| !c.is_alphanumeric());
    runs.flat_map(|run| run.split_inclusive(|c| c >= FIRST_IDEOGRAPH)).map(str::to_owned).collect()
}

fn merge(kept: &str, dropped: &str) -> String {
    let known: HashSet<_> = kept.lines().map(str::trim).chain([""]).collect();
    let lacking: Vec<_> = dropped.lines().filter(|line| !known.contains(line.trim())).collect();
    if lacking.is_empty() { kept.to_owned() } else { format!("{kept}\n\n{}", lacking.join("\n")) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const DEPLOY: &str =
        "Deploys go out on Tuesdays after the tests pass.\nAsk Grace before you touch the database.";

    fn note(text: &str) -> Note<'_> {
        Note { space: "own", text, stays: false }
    }

    fn pairs(notes: &[Note<'_>]) -> Vec<(usize, usize)> {
        duplicates(notes, 10).iter().map(|it| (it.kept, it.dropped)).collect()
    }

    #[test]
    fn the_shorter_note_goes_unless_it_must_stay() {
        let longer = format!("{DEPLOY}\nNever on Fridays.");
        assert_eq!(pairs(&[note(DEPLOY), note(&longer)]), [(1, 0)]);
        let found = duplicates(&[Note { stays: true, ..note(DEPLOY) }, note(&longer)], 10);
        let merged = format!("{DEPLOY}\n\nNever on Fridays.");
        assert_eq!(found, [Duplicate { kept: 0, dropped: 1, percent: 83, merged }]);
        assert_eq!(pairs(&[note("周二测试通过之后再部署"), note("周二测试通过之后再部署。")]), [(0, 1)]);
    }

    #[test]
    fn notes_that_only_look_alike_are_no_duplicates() {
        let [march, april] = [120, 135].map(|sum| format!("{DEPLOY} The bill came to {sum}"));
        assert_eq!(pairs(&[note(&march), note(&april)]), []);
        assert_eq!(pairs(&[note("Likes green tea."), note("Likes green tea.")]), []);
        assert_eq!(pairs(&[note(DEPLOY), Note { space: "project", ..note(DEPLOY) }]), []);
        assert_eq!(pairs(&[true, true].map(|stays| Note { stays, ..note(DEPLOY) })), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_line_is_lost_and_no_note_is_named_twice(texts in prop::collection::vec("([ab取][ \n]){0,20}", 0..8)) {
            let notes: Vec<_> = texts.iter().map(|text| note(text)).collect();
            let mut named = HashSet::new();
            for Duplicate { kept, dropped, merged, .. } in duplicates(&notes, 10) {
                prop_assert!(named.insert(kept) && named.insert(dropped));
                for line in texts[kept].lines().chain(texts[dropped].lines()).map(str::trim) {
                    prop_assert!(line.is_empty() || merged.lines().any(|it| it.trim() == line));
                }
            }
        }
    }
}
