//! Looking at processes through `/proc`.

use std::fs;

use rustix::process::{Pid, Signal};

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// The value of a line in `/proc/PID/status`.
pub fn status(pid: u32, name: &str) -> Option<String> {
    field(&fs::read_to_string(format!("/proc/{pid}/status")).ok()?, name)
}

/// A process's fair share of the memory that it maps, in KiB.
pub fn pss_kib(pid: u32) -> Option<u64> {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
    field(&rollup, "Pss")?.strip_suffix(" kB")?.parse().ok()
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
    let all = fs::read_dir("/proc").expect("/proc is mounted").flatten();
    let all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(|&pid| status(pid, "PPid") == Some(parent.to_string()) && is_alive(pid)).collect()
}

pub fn descendants(ancestor: u32) -> Vec<u32> {
    children(ancestor).into_iter().flat_map(|child| [vec![child], descendants(child)]).flatten().collect()
}

/// `kill -9`, for a process that the test started.
pub fn kill(pid: u32) {
    signal(pid, Signal::KILL);
}

pub fn signal(pid: u32, signal: Signal) {
    let pid = pid.try_into().ok().and_then(Pid::from_raw).expect("a process id");
    rustix::process::kill_process(pid, signal).expect("the process is there");
}
