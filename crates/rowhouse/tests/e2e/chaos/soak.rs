//! Whether a process that keeps at the same work keeps its size.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use rowhouse_testkit::processes;

use super::disk::Disk;
use super::leftovers::role_of;

const SAMPLES: u32 = 120;

/// Each must have lived throughout.
const ROLES: [&str; 7] = ["up", "edge", "orchestrator", "spawner", "broker", "watcher", "guest"];

struct Gauge {
    name: &'static str,
    read: fn(u32) -> Option<u64>,
    /// What it may grow by, from the second quarter of the time to the last. The first is for caches to fill.
    slack: u64,
}

const GAUGES: [Gauge; 3] = [
    // What is mapped from files is left out: the kernel takes that back as it likes.
    Gauge {
        name: "KiB of memory",
        read: |pid| Some(number(pid, "RssAnon")? + number(pid, "VmSwap")?),
        slack: 1024,
    },
    Gauge {
        name: "descriptors",
        read: |pid| Some(fs::read_dir(format!("/proc/{pid}/fd")).ok()?.count() as u64),
        slack: 4,
    },
    Gauge { name: "threads", read: |pid| number(pid, "Threads"), slack: 2 },
];

fn number(pid: u32, name: &str) -> Option<u64> {
    processes::status(pid, name)?.split(' ').next()?.parse().ok()
}

/// Watches the processes for that long, prints how each has changed, and gives those that were not flat.
pub(super) async fn watch(disk: &Disk, time: Duration) -> Vec<String> {
    let ours = disk.users().into_iter().map(|pid| (role_of(pid), pid));
    let ours = ours.filter(|(role, _)| ROLES.contains(&role.as_str()));
    let mut series: BTreeMap<_, Vec<[u64; 3]>> = ours.map(|process| (process, Vec::new())).collect();
    for _ in 0..SAMPLES {
        tokio::time::sleep(time / SAMPLES).await;
        series.retain(|&(_, pid), samples| {
            let [Some(memory), Some(descriptors), Some(threads)] = GAUGES.map(|gauge| (gauge.read)(pid))
            else {
                return false;
            };
            samples.push([memory, descriptors, threads]);
            true
        });
    }

    let gone = ROLES.iter().filter(|role| !series.keys().any(|(other, _)| other == *role));
    let mut flaws: Vec<_> = gone.map(|role| format!("no {role} lived throughout")).collect();
    for ((role, _), samples) in &series {
        for (at, gauge) in GAUGES.iter().enumerate() {
            let floors = floors(&samples.iter().map(|sample| sample[at]).collect::<Vec<_>>());
            let line = format!("{role:12} {:13} {floors:?}", gauge.name);
            eprintln!("{line}");
            flaws.extend((!is_flat(&floors, gauge.slack)).then_some(line));
        }
    }
    flaws
}

/// The lowest figure in each quarter of the time. Work in progress raises single samples; a leak raises all.
fn floors(samples: &[u64]) -> Vec<u64> {
    samples.chunks(samples.len() / 4).map(|quarter| *quarter.iter().min().unwrap()).collect()
}

fn is_flat(floors: &[u64], slack: u64) -> bool {
    floors[3] <= floors[1] + slack
}

#[test]
fn a_leak_is_told_from_bursts_and_from_a_cache_that_fills() {
    let judge = |figure: fn(u64) -> u64| is_flat(&floors(&Vec::from_iter((0..120).map(figure))), 4);
    assert!(judge(|time| 20 + time % 7 * 30));
    assert!(judge(|time| time.min(30) * 50));
    assert!(!judge(|time| 20 + time % 7 * 30 + time / 10));
    assert!(GAUGES.iter().all(|gauge| (gauge.read)(std::process::id()) > Some(0)));
}
