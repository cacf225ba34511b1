//! Lists come in pages. A cursor is the sort key of the last item, so it survives changes to the list.

use std::str::FromStr;

use serde::Deserialize;
use utoipa::IntoParams;

use crate::{Error, Result};

const DEFAULT_ITEMS: usize = 50;

/// A request for more gets this many.
const MAX_ITEMS: usize = 200;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageRequest {
    /// The most items to return: 50 by default, and never more than 200.
    #[param(minimum = 1, nullable = false)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    #[param(nullable = false)]
    pub cursor: Option<String>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl PageRequest {
    pub(crate) fn limit(&self) -> usize {
        self.limit.map_or(DEFAULT_ITEMS, |limit| (limit as usize).clamp(1, MAX_ITEMS))
    }

    /// How many rows to fetch for `cut`: one more than the page holds shows whether another follows.
    pub(crate) fn rows(&self) -> usize {
        self.limit() + 1
    }

    pub(crate) fn after(&self) -> &str {
        self.cursor.as_deref().unwrap_or_default()
    }

    pub(crate) fn parsed_cursor<T: FromStr>(&self) -> Result<Option<T>> {
        let cursor = Some(self.after()).filter(|cursor| !cursor.is_empty());
        cursor
            .map(str::parse)
            .transpose()
            .map_err(|_| Error::invalid("cursor", "must be a `next_cursor` of this list"))
    }

    /// For a list that has the latest first: the time and id in a cursor `TIME.ID`, before which its page starts.
    pub(crate) fn before(&self) -> Result<(i64, &str)> {
        if self.after().is_empty() {
            return Ok((i64::MAX, ""));
        }
        let parsed = self.after().split_once('.').and_then(|(time, id)| Some((time.parse().ok()?, id)));
        parsed.ok_or_else(|| Error::invalid("cursor", "must be a `next_cursor` of this list"))
    }

    /// Makes a page of rows that were fetched from after the cursor.
    pub(crate) fn cut<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> String) -> Page<T> {
        let more = items.len() > self.limit();
        items.truncate(self.limit());
        Page { next_cursor: items.last().filter(|_| more).map(key), items }
    }

    /// Makes a page of a whole list, for those whose length has a small bound.
    pub(crate) fn slice<T>(&self, mut all: Vec<T>, key: impl Fn(&T) -> String) -> Page<T> {
        all.retain(|item| key(item).as_str() > self.after());
        all.sort_by_cached_key(&key);
        self.cut(all, key)
    }
}

impl<T> Page<T> {
    pub(crate) fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pages_hold_each_item_once(all in prop::collection::btree_set("[a-c]{1,4}", 0..20), limit in 0..8_u32) {
            let all: Vec<String> = all.into_iter().collect();
            let (mut request, mut seen) = (PageRequest { limit: Some(limit), cursor: None }, Vec::new());
            loop {
                let page = request.slice(all.iter().rev().cloned().collect(), String::clone);
                prop_assert!(page.items.len() <= request.limit());
                seen.extend(page.items);
                request.cursor = page.next_cursor;
                if request.cursor.is_none() {
                    break;
                }
            }
            prop_assert_eq!(seen, all);
        }
    }
}
