//! Naming the box's account among the image's own. Programs such as `ssh` find the home there, and not in `$HOME`.

use std::io;
use std::path::Path;

use super::additions::{self, Addition, Made};
use crate::jail::{self, HOME};
use crate::privileges::Account;

pub(super) fn name(account: Account) -> io::Result<()> {
    let (name, Account { uid, gid }) = (jail::name_of(account), account);
    amend("/etc/passwd", &format!("{name}:x:{uid}:{gid}:{name}:{HOME}:{}", jail::shell()))?;
    amend("/etc/group", &format!("{name}:x:{gid}:"))
}

fn amend(path: &str, ours: &str) -> io::Result<()> {
    let theirs = if Path::new(path).is_file() { additions::read(Path::new(path))? } else { String::new() };
    Addition::new(path, Made::File(with_line(&theirs, ours))).put_in_place()
}

/// In both files the name is the first field and the number the third. Ours takes the place of any that shares either.
fn with_line(theirs: &str, ours: &str) -> String {
    let clashes = |line: &str| [0, 2].iter().any(|&at| line.split(':').nth(at) == ours.split(':').nth(at));
    let others = theirs.split_terminator('\n').filter(|line| !clashes(line));
    [ours].into_iter().chain(others).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::with_line;

    const OURS: &str = "agent:x:1000:";

    #[test]
    fn our_account_takes_the_place_of_its_namesake_and_of_the_holder_of_its_number() {
        let theirs = "root:x:0:\nnode:x:1000:\nagent:x:7:\nstaff:x:50:1000";
        assert_eq!(with_line(theirs, OURS), "agent:x:1000:\nroot:x:0:\nstaff:x:50:1000\n");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_second_start_changes_nothing(theirs in "(agent|root|1000|0|:|:|\r|\n){0,24}") {
            let once = with_line(&theirs, OURS);
            prop_assert_eq!(once.lines().next(), Some(OURS));
            prop_assert_eq!(with_line(&once, OURS), once);
        }
    }
}
