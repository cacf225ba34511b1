//! A long web page, a part at a time.

use rowhouse_contract::proto::Fault;
use rowhouse_contract::text;

/// One part of a page: about 5,000 tokens.
pub(super) const PART_BYTES: usize = 20_000;

/// The part of `page` that starts at the byte `offset`. It ends with a line, unless that would halve it.
/// `advice` leads up to the next offset.
pub(super) fn part(page: &str, offset: Option<u64>, advice: &str) -> Result<String, Fault> {
    let offset = offset.map_or(0, |offset| usize::try_from(offset).unwrap_or(usize::MAX));
    if offset >= page.len() {
        return Err(Fault::new(
            format!("The page ends at {}.", page.len()),
            "Give a smaller offset, or none.",
        ));
    }
    let start = page.floor_char_boundary(offset);
    let mut part = text::head(&page[start..], PART_BYTES);
    if start + part.len() == page.len() {
        return Ok(part.to_owned());
    }
    if let Some(end) = part.rfind('\n').filter(|end| *end > PART_BYTES / 2) {
        part = &part[..=end];
    }
    let next = start + part.len();
    Ok(format!("{part}\n[Bytes {start} to {next} of {}. {advice} offset={next}.]", page.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_parts_of_a_page_add_up_to_it(line in "[a取\n]{1,9}", length in 1..30_000_usize) {
            let (page, mut joined) = (line.repeat(length), String::new());
            while joined.len() < page.len() {
                let part = part(&page, Some(joined.len() as u64), "Use").unwrap();
                let (content, note) = part.split_once("\n[Bytes").unwrap_or((&part, ""));
                joined.push_str(content);
                let next = format!("offset={}.]", joined.len());
                prop_assert!(content.len() <= PART_BYTES && (note.ends_with(&next) || joined == page));
            }
            prop_assert!(joined == page);
        }
    }
}
