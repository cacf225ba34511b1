//! The machine that the watcher runs on, from two files of `/proc`.

use rowhouse_contract::metrics;
use rowhouse_contract::proto::Series;

/// The first columns of `/proc/stat`, which count hundredths of a second. The later ones repeat part of these.
const MODES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];

pub(crate) fn readings() -> Vec<Series> {
    let read = |path| std::fs::read_to_string(path).unwrap_or_default();
    [processors(&read("/proc/stat")), memory(&read("/proc/meminfo"))].concat()
}

fn processors(stat: &str) -> Vec<Series> {
    let Some(all) = field(stat, "cpu ") else { return Vec::new() };
    let since = field(stat, "btime ").and_then(|time| time.parse().ok()).unwrap_or(0);
    let times = MODES.iter().zip(all.split_whitespace()).filter_map(|(mode, ticks)| {
        let seconds = ticks.parse::<f64>().ok()? / 100.0;
        Some(Series { since, ..metrics::HOST_CPU_SECONDS.reading(mode, seconds) })
    });
    let count = stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu ")).count();
    times.chain([metrics::HOST_CPUS.reading("", count as f64)]).collect()
}

fn memory(meminfo: &str) -> Vec<Series> {
    let wanted = [(metrics::HOST_MEMORY, "MemTotal:"), (metrics::HOST_MEMORY_AVAILABLE, "MemAvailable:")];
    let found = wanted.into_iter().filter_map(|(metric, name)| {
        let kib: f64 = field(meminfo, name)?.strip_suffix(" kB")?.parse().ok()?;
        Some(metric.reading("", kib * 1024.0))
    });
    found.collect()
}

fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_figures_become_seconds_and_bytes() {
        let values = |all: Vec<Series>| all.iter().map(|series| series.value).collect::<Vec<_>>();
        let stat = "cpu  150 0 25 900 0 0 0 100 50 0\ncpu0 1 2\ncpu1 1 2\nintr 5\nbtime 1700000000\n";
        assert_eq!(values(processors(stat)), [1.5, 0.0, 0.25, 9.0, 0.0, 0.0, 0.0, 1.0, 2.0]);
        assert_eq!(processors(stat)[0].since, 1_700_000_000);
        assert_eq!(
            values(memory("MemTotal:   4 kB\nMemFree: 1 kB\nMemAvailable:  2 kB\n")),
            [4096.0, 2048.0]
        );
        assert!(processors("").is_empty() && memory("").is_empty());
    }
}
