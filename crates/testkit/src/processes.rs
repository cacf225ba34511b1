//! Looking at processes through `/proc`.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal};

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The value of a line in `/proc/PID/status`.
pub fn status(pid: u32, name: &str) -> Option<String> {
    field(&fs::read_to_string(format!("/proc/{pid}/status")).ok()?, name)
}

/// A process's fair share of the memory that it maps: its PSS.
pub struct Memory {
    pub all_kib: u64,
    /// The part that no file backs, and that the kernel therefore cannot take back.
    pub anonymous_kib: u64,
}

pub fn memory(pid: u32) -> Option<Memory> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    let kib = |name| field(&rollup, name)?.strip_suffix(" kB")?.parse().ok();
    Some(Memory { all_kib: kib("Pss")?, anonymous_kib: kib("Pss_Anon")? })
}

pub fn pss_kib(pid: u32) -> Option<u64> {
    memory(pid).map(|memory| memory.all_kib)
}

/// It is exact until one of the process's threads has ended, and from then on at most two ticks short.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    const TICK: Duration = Duration::from_millis(10);
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let of_all_threads =
        TICK * user_and_system.map(|ticks| ticks.parse::<u32>().ok()).sum::<Option<u32>>()?;
    let of_living_threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten().filter_map(|thread| {
        let times = fs::read_to_string(thread.path().join("schedstat")).ok()?;
        times.split(' ').next()?.parse().ok().map(Duration::from_nanos)
    });
    Some(of_all_threads.max(of_living_threads.sum()))
}

fn field(text: &str, name: &str) -> Option<String> {
    text.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().to_owned()))
}

pub fn is_alive(pid: u32) -> bool {
    status(pid, "State").is_some_and(|state| !state.starts_with(['Z', 'X']))
}

pub fn arguments(pid: u32) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(str::to_owned).collect()
}

pub fn children(parent: u32) -> Vec<u32> {
    families().remove(&parent).unwrap_or_default()
}

pub fn descendants(ancestor: u32) -> Vec<u32> {
    fn below(parent: u32, families: &mut HashMap<u32, Vec<u32>>) -> Vec<u32> {
        let children = families.remove(&parent).unwrap_or_default();
        children.into_iter().flat_map(|child| [vec![child], below(child, families)]).flatten().collect()
    }
    below(ancestor, &mut families())
}

/// The living children of each process.
fn families() -> HashMap<u32, Vec<u32>> {
    let parent_of = |pid: u32| {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let mut fields = str::from_utf8(stat.rsplit(|&byte| byte == b')').next()?).ok()?.split_whitespace();
        fields.next().filter(|state| !["Z", "X"].contains(state))?;
        fields.next()?.parse().ok()
    };
    let all = fs::read_dir("/proc").expect("/proc is mounted").flatten();
    let mut families = HashMap::<u32, Vec<u32>>::new();
    for pid in all.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
        if let Some(parent) = parent_of(pid) {
            families.entry(parent).or_default().push(pid);
        }
    }
    families
}

/// `kill -9`, for a process that the test started.
pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
}

pub fn signal(pid: u32, signal: Signal) {
    let pid = pid.try_into().ok().and_then(Pid::from_raw).expect("a process id");
    rustix::process::kill_process(pid, signal).expect("the process is there");
}
