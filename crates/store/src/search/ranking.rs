//! BM25, with every statistic taken from the entries that are searched.
//!
//! A database's own ranking counts all entries, so the order of one member's results would tell which words
//! are in another's.

/// The usual constants: how soon a repeated word stops counting, and how much length counts against a text.
const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;

/// A term of a query.
pub(super) struct Wanted {
    pub(super) term: String,
    /// It stands for every term that starts so.
    pub(super) is_start: bool,
    /// How many entries have it.
    pub(super) entries: u64,
}

/// What the ranking needs of an entry.
pub(super) struct Tally {
    /// Of each wanted term.
    counts: Vec<usize>,
    length: u64,
}

impl Tally {
    pub(super) fn new(terms: &str, length: u64, wanted: &[Wanted]) -> Self {
        let mut counts = vec![0; wanted.len()];
        for term in terms.split(' ') {
            for (count, wanted) in counts.iter_mut().zip(wanted) {
                *count +=
                    usize::from(term == wanted.term || wanted.is_start && term.starts_with(&wanted.term));
            }
        }
        Self { counts, length }
    }
}

/// Best first. Equals keep their order.
pub(super) fn rank<T>(found: Vec<(T, Tally)>, wanted: &[Wanted], all_entries: u64) -> Vec<T> {
    let usual_length = found.iter().map(|(_, tally)| tally.length as f64).sum::<f64>() / found.len() as f64;
    let score = |tally: &Tally| -> f64 {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * tally.length as f64 / usual_length);
        let of_term = |(&count, wanted): (&usize, &Wanted)| {
            let without = all_entries.saturating_sub(wanted.entries) as f64;
            let rarity = ((without + 0.5) / (wanted.entries as f64 + 0.5)).ln_1p();
            rarity * count as f64 / (count as f64 + damping)
        };
        tally.counts.iter().zip(wanted).map(of_term).sum()
    };
    let mut scored: Vec<_> = found.into_iter().map(|(item, tally)| (score(&tally), item)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, item)| item).collect()
}
