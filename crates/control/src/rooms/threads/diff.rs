//! What a thread has changed, committed or not.

use std::sync::Arc;

use rowhouse_contract::text::head;
use serde::Serialize;
use utoipa::ToSchema;

use super::worktree::is_commit;
use crate::access::SeenThread;
use crate::rooms::bench::DIFF;
use crate::slots::BOX_CALLS;
use crate::{Control, Error, Result};

const FILES: usize = 1000;

/// Linux's own bound.
const PATH_BYTES: usize = 4096;

#[derive(Serialize, ToSchema)]
pub struct ThreadDiff {
    /// The commit that it is compared with: where it left its repository's branch, or last met it.
    base: String,
    /// How many it has made since.
    commits: u32,
    files: Vec<ChangedFile>,
    /// There is more than the 1,000 files or 1 MiB here.
    truncated: bool,
}

#[derive(Debug, PartialEq, Serialize, ToSchema)]
pub struct ChangedFile {
    path: String,
    /// Its path before a rename.
    #[schema(required)]
    renamed_from: Option<String>,
    /// Lines. Null for a binary file.
    #[schema(required)]
    added: Option<u32>,
    #[schema(required)]
    removed: Option<u32>,
    /// As `git diff` prints it. Empty if the diff was cut off before it.
    patch: String,
}

impl Control {
    pub async fn thread_diff(self: &Arc<Self>, seen: &SeenThread) -> Result<ThreadDiff> {
        let _slot = self.slots.take(&seen.room().caller().member().id, BOX_CALLS)?;
        let (lock, bench, seen) = Box::pin(self.open_thread(seen)).await?;
        // Looking changes nothing, so a slow diff need hold nobody up.
        drop(lock);
        let base = seen.row().base.as_deref().unwrap_or_default();
        let printed = bench.run(DIFF, &[&seen.path(), base]).await?;
        let mut diff = parse(&printed.text).ok_or(Error::BoxMisbehaved("printed a diff that is none"))?;
        diff.truncated |= printed.truncated;
        Ok(diff)
    }
}

/// The base and the count, then what `git diff --numstat -z --patch` prints. It may end anywhere after the count.
pub(super) fn parse(mut rest: &str) -> Option<ThreadDiff> {
    let mut field = || {
        let (field, after) = rest.split_once('\0')?;
        rest = after;
        Some(field)
    };
    let base = field().filter(|base| is_commit(base))?.to_owned();
    let mut diff = ThreadDiff { base, commits: field()?.parse().ok()?, files: Vec::new(), truncated: false };
    let mut listed_all = false;
    while let Some(counts) = field() {
        if counts.is_empty() {
            listed_all = true;
            break;
        }
        let mut parts = counts.splitn(3, '\t');
        let (added, removed, path) = (parts.next()?.parse().ok(), parts.next()?.parse().ok(), parts.next()?);
        let paths = if path.is_empty() { field().map(Some).zip(field()) } else { Some((None, path)) };
        let Some((old, path)) = paths else { break };
        if diff.files.len() == FILES {
            diff.truncated = true;
            continue;
        }
        let (path, renamed_from) =
            (head(path, PATH_BYTES).into(), old.map(|old| head(old, PATH_BYTES).into()));
        diff.files.push(ChangedFile { path, renamed_from, added, removed, patch: String::new() });
    }
    if listed_all {
        share_out(rest, &mut diff.files);
    }
    Some(diff)
}

/// The patches come in the order of the list. No line of a file can pass for a heading, as each has a sign before it.
fn share_out(patches: &str, files: &mut [ChangedFile]) {
    let (mut files, mut file, mut heading) = (files.iter_mut(), None, "");
    for line in patches.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
        // A file that has become a link has two patches with one heading.
        if line.starts_with("diff --git ") && line != heading {
            (file, heading) = (files.next(), line);
        }
        if let Some(file) = &mut file {
            file.patch.push_str(line);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LIST: &str = "1\t1\ta\tb\0-\t-\tlogo\x000\t0\t\0old\0new\0\0";
    const PATCHES: [&str; 3] = [
        "diff --git a/a b/a\n@@ -1 +0,0 @@\n-diff --git x\ndiff --git a/a b/a\n@@ -0,0 +1 @@\n+target\n",
        "diff --git a/logo b/logo\nBinary files differ\n",
        "diff --git a/old b/new\nrename from old\nrename to new\n",
    ];

    fn printed(rest: &str) -> String {
        ["a".repeat(40).as_str(), "2", rest].join("\0")
    }

    #[test]
    fn each_file_gets_its_own_patch() {
        let file = |path: &str, old: Option<&str>, lines, patch: &str| ChangedFile {
            path: path.into(),
            renamed_from: old.map(Into::into),
            added: lines,
            removed: lines,
            patch: patch.into(),
        };
        let expected = [
            file("a\tb", None, Some(1), PATCHES[0]),
            file("logo", None, None, PATCHES[1]),
            file("new", Some("old"), Some(0), PATCHES[2]),
        ];
        assert_eq!(parse(&printed(&(LIST.to_owned() + &PATCHES.concat()))).unwrap().files, expected);
    }

    #[test]
    fn a_box_cannot_list_more_than_the_bound_or_name_an_option_as_the_base() {
        let diff = parse(&printed(&"1\t1\ta\0".repeat(FILES + 1))).unwrap();
        assert!(diff.truncated && diff.files.len() == FILES);
        assert!(parse(&["--output=x", "0", ""].join("\0")).is_none());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_diff_that_is_cut_anywhere_is_the_start_of_the_whole(cut in 0..250_usize) {
            let text = LIST.to_owned() + &PATCHES.concat();
            let (whole, part) = (parse(&printed(&text)).unwrap(), parse(&printed(head(&text, cut))).unwrap());
            for (part, whole) in part.files.iter().zip(&whole.files) {
                prop_assert_eq!(&part.path, &whole.path);
                prop_assert!(whole.patch.starts_with(&part.patch), "{:?}", part.patch);
            }
        }
    }
}
