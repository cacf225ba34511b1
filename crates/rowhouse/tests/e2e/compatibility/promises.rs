//! An interface as a set of lines, so that one rule compares commands, routes and contracts.

use std::collections::BTreeSet;

/// `THING: needs WHAT` is a demand on the caller, and any other line an offer. A later version may drop a demand and
/// add an offer, and may demand what it likes for a thing that is new.
#[derive(Default)]
pub(super) struct Promises(BTreeSet<String>);

const DEMAND: &str = ": needs ";

impl Promises {
    pub(super) fn offer(&mut self, line: impl Into<String>) {
        self.0.insert(line.into());
    }

    pub(super) fn demand(&mut self, thing: &str, what: &str) {
        self.0.insert(format!("{thing}{DEMAND}{what}"));
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn broken_by(&self, later: &Self) -> Vec<String> {
        let gone = self.0.difference(&later.0).filter(|line| !line.contains(DEMAND));
        let is_of_old = |line: &&String| line.split_once(DEMAND).is_some_and(|(it, _)| self.0.contains(it));
        let demanded = later.0.difference(&self.0).filter(is_of_old);
        gone.map(|line| format!("gone: {line}")).chain(demanded.map(|line| format!("new: {line}"))).collect()
    }
}

impl<'a> FromIterator<&'a str> for Promises {
    fn from_iter<Lines: IntoIterator<Item = &'a str>>(lines: Lines) -> Self {
        Self(lines.into_iter().map(str::to_owned).collect())
    }
}

#[test]
fn only_a_lost_offer_and_a_new_demand_on_something_old_are_breaks() {
    let before: Promises = ["cp", "cp: -r", "cp: --old", "cp: needs <1>"].into_iter().collect();
    let after: Promises =
        ["cp", "cp: -r", "cp: --new", "cp: needs --new", "mv", "mv: needs <1>"].into_iter().collect();
    assert_eq!(before.broken_by(&after), ["gone: cp: --old", "new: cp: needs --new"]);
}
