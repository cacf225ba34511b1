//! What a process knows of itself. Each measures its own, so the watcher needs no sight of another.

use std::fs;
use std::sync::OnceLock;
use std::time::SystemTime;

use super::{PROCESS_CPU_SECONDS, PROCESS_MEMORY, PROCESS_START_TIME};
use crate::proto::Series;

/// The unit of times in `/proc`, on every architecture that Rowhouse runs on.
const TICKS_PER_SECOND: f64 = 100.0;

/// In seconds since 1970. A service asks as it starts, which fixes the answer.
pub fn started_at() -> u64 {
    static STARTED: OnceLock<u64> = OnceLock::new();
    *STARTED.get_or_init(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())
}

/// What cannot be read is left out.
pub fn of_this_process() -> Vec<Series> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let values = [
        (PROCESS_START_TIME, Some(started_at() as f64)),
        (PROCESS_CPU_SECONDS, cpu_seconds(&read("/proc/self/stat"))),
        (PROCESS_MEMORY, resident_bytes(&read("/proc/self/status"))),
    ];
    values.into_iter().filter_map(|(metric, value)| Some(metric.reading("", value?))).collect()
}

/// The 14th and 15th fields. The second is the program's name in brackets, which may hold anything.
fn cpu_seconds(stat: &str) -> Option<f64> {
    let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(str::parse::<f64>);
    Some((ticks.next()?.ok()? + ticks.next()?.ok()?) / TICKS_PER_SECOND)
}

fn resident_bytes(status: &str) -> Option<f64> {
    let kib = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"))?;
    Some(kib.trim().parse::<f64>().ok()? * 1024.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_figures_become_seconds_and_bytes() {
        assert_eq!(cpu_seconds("7 (a) b) S 1 7 7 0 -1 4194304 90 0 0 0 125 25 9 9 20 0 1"), Some(1.5));
        assert_eq!(resident_bytes("VmHWM:\t  9 kB\nVmRSS:\t    2048 kB\n"), Some(2_097_152.0));
        assert_eq!((cpu_seconds(""), resident_bytes("")), (None, None));
    }
}
