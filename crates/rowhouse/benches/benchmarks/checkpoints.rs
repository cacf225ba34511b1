//! Two checkpoints of a 1 GB home with 1 MB changed between them, beside restic's backups of the same folder.
//!
//! The bytes are random, so that nothing is saved by compressing them. What was stored is read from the disk, and
//! not taken from either program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use rowhouse_testkit::{Client, Stack};

use crate::report::{Target, percentile, target};

const ROUNDS: usize = 3;

/// 1,000,000,000 bytes: one file of 500 MB, 40 of 10 MB and 5,000 of 20 kB.
const FILL: &str = "set -e; mkdir medium small
    head -c 500000000 /dev/urandom > large
    head -c 400000000 /dev/urandom | split -b 10000000 - medium/
    head -c 100000000 /dev/urandom | split -b 20000 -a 3 - small/";

/// 1,000,000 new bytes: overwritten in the large file, put before a medium one so that all of that moves, and in ten
/// small files that are far apart.
const CHANGE: &str = "set -e
    head -c 400000 /dev/urandom | dd of=large bs=1000 seek=250000 conv=notrunc iflag=fullblock status=none
    head -c 400000 /dev/urandom | cat - medium/an > new; mv new medium/an
    for file in $(ls small | sed -n '1~500p'); do head -c 20000 /dev/urandom > small/$file; done";

const DIGEST: &str = "find large medium small -type f | sort | xargs cksum | cksum";

const ROWS: [&str; 6] = [
    "first checkpoint",
    "first restic backup",
    "second checkpoint",
    "second restic backup",
    "restore of the first checkpoint",
    "restic restore of the first backup",
];

#[derive(Clone, Copy)]
struct Sample {
    seconds: f64,
    stored_mb: f64,
}

pub(crate) async fn measure() -> Vec<Target> {
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push(round().await);
    }
    println!("{:<50}{:>8}{:>12}", format!("the median of {ROUNDS}"), "seconds", "MB stored");
    for (row, name) in ROWS.iter().enumerate() {
        let median = |figure: fn(&Sample) -> f64| {
            percentile(&rounds.iter().map(|round| figure(&round[row])).collect::<Vec<_>>(), 50)
        };
        println!("{name:<50}{:>8.2}{:>12.1}", median(|it| it.seconds), median(|it| it.stored_mb));
    }

    let most = rounds.iter().map(|[_, _, second, ..]| second.stored_mb).fold(0.0, f64::max);
    vec![target("the most that a second checkpoint stored, MB", most, |mb| mb < 10.0, "under 10")]
}

/// A sample for each of [`ROWS`], from a new installation and a new repository.
async fn round() -> [Sample; 6] {
    let stack = Stack::start().await;
    let member = stack.add_member("bench").await;
    member.sh(FILL).await;
    let digest = member.sh(DIGEST).await;

    let (restic, home) = (Restic::new(stack.scratch()), home_of(&stack, &member).await);
    let objects = stack.data().join("edge/objects");
    let rowhouse = |arguments: &[&str]| time(member.command().args(arguments), &objects);
    let backup = |tag| restic.measure(&["backup", "--tag", tag, "."], &home);

    let (first, first_backup) = (rowhouse(&["box", "checkpoint", "first"]), backup("first"));
    assert!(first.stored_mb >= 1000.0, "the folder that is measured does not hold the checkpoint");
    member.sh(CHANGE).await;
    assert_ne!(member.sh(DIGEST).await, digest);
    let (second, second_backup) = (rowhouse(&["box", "checkpoint", "second"]), backup("second"));
    assert!(second.stored_mb >= 1.0, "the second checkpoint does not hold the change");

    let restore = rowhouse(&["box", "restore", "first"]);
    assert_eq!(member.sh(DIGEST).await, digest);
    let restored =
        restic.measure(&["restore", "latest", "--tag", "first", "--target", "restored"], stack.scratch());
    [first, first_backup, second, second_backup, restore, restored]
}

async fn home_of(stack: &Stack, member: &Client) -> PathBuf {
    let boxes = member.get("/api/v1/boxes").await.ok();
    stack.data().join("boxes/homes").join(boxes["items"][0]["id"].as_str().expect("a box has an id"))
}

/// With its default settings, and a repository on the same disk as the object store.
struct Restic {
    repository: PathBuf,
    cache: PathBuf,
}

impl Restic {
    fn new(folder: &Path) -> Self {
        let restic = Self { repository: folder.join("restic"), cache: folder.join("restic-cache") };
        restic.measure(&["init"], folder);
        restic
    }

    fn measure(&self, arguments: &[&str], folder: &Path) -> Sample {
        let mut restic = Command::new("restic");
        restic.env("RESTIC_REPOSITORY", &self.repository).env("RESTIC_CACHE_DIR", &self.cache);
        restic.env("RESTIC_PASSWORD", "benchmark").current_dir(folder).args(arguments);
        time(&mut restic, &self.repository)
    }
}

/// How long a command takes, and what it adds to `store`.
fn time(command: &mut Command, store: &Path) -> Sample {
    // So that it does not wait for what the last one left unwritten.
    rustix::fs::sync();
    let (before, start) = (bytes_in(store), Instant::now());
    let output = command.stdin(Stdio::null()).output().expect("the program is installed");
    let seconds = start.elapsed().as_secs_f64();
    assert!(output.status.success(), "{:?}: {}", command.get_args(), String::from_utf8_lossy(&output.stderr));
    Sample { seconds, stored_mb: (bytes_in(store) as f64 - before as f64) / 1e6 }
}

fn bytes_in(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(found) if found.is_dir() => bytes_in(&entry.path()),
        found => found.map_or(0, |found| found.len()),
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
