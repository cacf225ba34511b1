//! The one place where text is cut to a size.

/// In every note with which the harness replaces the middle of a text that is too long for the model.
pub const LEFT_OUT: &str = "left out for lack of room";

/// The longest start of `text` that fits in `max_bytes`.
pub fn head(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// The longest end of `text` that fits in `max_bytes`.
pub fn tail(text: &str, max_bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max_bytes))..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_cut_inside_a_character_moves_to_its_border() {
        let text = format!("{}取消", "a".repeat(299));
        assert_eq!(head(&text, 300), "a".repeat(299));
        assert_eq!(tail(&text, 4), "消");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_cut_fits_and_wastes_less_than_a_character(text in ".{0,40}", max in 0..200_usize) {
            let (head, tail) = (head(&text, max), tail(&text, max));
            prop_assert!(text.starts_with(head) && text.ends_with(tail));
            for part in [head, tail] {
                prop_assert!(part.len() <= max && part.len() + 4 > max.min(text.len()));
            }
        }
    }
}
