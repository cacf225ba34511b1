//! Memory, process and CPU limits. Each test reads the limit back from the kernel before it pushes against it.

use std::fs;
use std::path::PathBuf;

use rowhouse_testkit::{ScriptedModel, Stack, Wire, needs, needs_program, processes};
use serde_json::{Value, json};

/// A stack with the operator's box running under these limits, if this machine can enforce any.
pub(crate) async fn limited(limits: Value) -> Option<Stack> {
    let stack = Stack::start().await;
    if !needs("cgroups that it may divide", !stack.log().contains("limit is not enforced"))
        || !needs_program("python3")
    {
        return None;
    }
    stack.set_agent(limits).await;
    stack.operator().sh("echo kept > note").await;
    Some(stack)
}

/// The folder of a process's cgroup for a controller, under v1 or v2.
pub(crate) fn cgroup_of(pid: u32, controller: &str) -> PathBuf {
    let memberships = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap();
    let fields = || memberships.lines().map(|line| line.splitn(3, ':').collect::<Vec<_>>());
    let v1 = fields().find(|fields| fields[1].split(',').any(|name| name == controller));
    let fields = v1.or_else(|| fields().find(|fields| fields[1].is_empty())).unwrap();
    format!("/sys/fs/cgroup/{}{}", fields[1], fields[2]).into()
}

pub(crate) fn guests(stack: &Stack) -> Vec<u32> {
    processes::children(processes::children(stack.service("orchestrator").unwrap())[0])
}

/// Reads whichever of the files the one running box's cgroup has.
fn read_back(stack: &Stack, controller: &str, files: &[&str]) -> String {
    let cgroup = cgroup_of(guests(stack)[0], controller);
    // Under v2, `up` has moved from the cgroup that it was given into the leaf `rowhouse-…/services`.
    let of_up = cgroup_of(stack.pid(), controller);
    let given = of_up.ancestors().nth(if of_up.ends_with("services") { 2 } else { 0 });
    assert_eq!(cgroup.ancestors().nth(2), given, "the box's cgroup is not beneath that of `up`");
    files.iter().find_map(|file| fs::read_to_string(cgroup.join(file)).ok()).unwrap().trim().to_owned()
}

#[tokio::test]
async fn a_box_out_of_memory_says_so_and_loses_nothing() {
    let Some(stack) = limited(json!({ "memory_mib": 128 })).await else { return };
    assert_eq!(
        read_back(&stack, "memory", &["memory.max", "memory.limit_in_bytes"]),
        (128 << 20).to_string()
    );
    let me = stack.operator();

    let greedy = "/usr/bin/python3 -c \"b'x' * (400 << 20)\"";
    // A running box keeps the limit that it started with.
    stack.set_agent(json!({ "memory_mib": 1024 })).await;
    let exec = me.exec(&["sh", "-c", &format!("exec {greedy}")]).await;
    assert_eq!(exec.exit_code, 137);
    assert!(exec.note.as_ref().unwrap().contains("out of memory (its limit is 128 MiB)"), "{exec:?}");
    assert_eq!(me.exec(&["sh", "-c", "kill -KILL $$"]).await.note, None);

    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    let turn = me.chat(&format!("run: {greedy}")).await;
    assert!(turn.of_type("notice")[0]["text"].as_str().unwrap().contains("memory"), "{turn:#?}");
    turn.answer();

    // Files in memory cannot be killed, so they are kept from filling it.
    let full =
        me.exec(&["sh", "-c", "head -c 200M /dev/zero > /tmp/a; head -c 200M /dev/zero > /dev/shm/a"]).await;
    assert_eq!(full.stderr.matches("No space left").count(), 2, "{full:?}");
    assert_eq!(me.sh("cat note").await, "kept");
}

#[tokio::test]
async fn a_box_gets_no_more_processes_than_its_limit() {
    let Some(stack) = limited(json!({ "max_processes": 32 })).await else { return };
    assert_eq!(read_back(&stack, "pids", &["pids.max"]), "32");
    let program = "import os, signal
children = []
try:
    while len(children) < 100:
        children.append(os.fork() or signal.pause())
except BlockingIOError:
    pass
for child in children: os.kill(child, 9); os.waitpid(child, 0)
print(len(children))";
    let me = stack.operator();
    let forked: u32 = me.exec(&["/usr/bin/python3", "-c", program]).await.stdout.trim().parse().unwrap();
    assert!((20..32).contains(&forked), "{forked}");
    assert_eq!(me.sh("cat note").await, "kept");
}

#[tokio::test]
async fn a_box_that_spins_is_throttled() {
    let Some(stack) = limited(json!({ "cpus": 0.1 })).await else { return };
    assert!(
        ["10000 100000", "10000"]
            .contains(&read_back(&stack, "cpu", &["cpu.max", "cpu.cfs_quota_us"]).as_str())
    );
    let spin = "import time\nwhile time.process_time() < 0.2: pass";
    assert_eq!(stack.operator().exec(&["/usr/bin/python3", "-c", spin]).await.exit_code, 0);
    let counters = read_back(&stack, "cpu", &["cpu.stat"]);
    assert_ne!(counters.lines().find_map(|line| line.strip_prefix("nr_throttled ")).unwrap(), "0");
}
