//! Hibernation on the native backend. The conformance suite has what all backends do.

use std::path::Path;
use std::process::Command;

use futures::future::join_all;
use reqwest::Method;
use rowhouse_contract::ids::RunId;
use rowhouse_testkit::{
    Answer, Client, ScriptedModel, Stack, Wire, eventually, needs, needs_program, processes,
};
use serde_json::{Value, json};

use crate::cli::run;
use crate::lifecycle::{RUN_NAME, attach, state_of, until_state};
use crate::limits::cgroup_of;
use crate::ssh::terminals::{LIST, LIVE, expect, keep};
use crate::watcher::Metrics;

const HIBERNATE: &str = "/api/v1/agents/assistant/hibernate";

/// A background process that is never at rest for long, as the kernel sees it from outside its box.
pub(crate) struct Ticker(u32);

impl Ticker {
    pub(crate) async fn start(member: &Client) -> Self {
        let mark = RunId::random().to_string();
        let script = "while busybox usleep 5000; do :; done";
        member.sh(&format!("busybox sh -c '{script}' {mark} >/dev/null 2>&1 &")).await;
        let is_marked = |pid| processes::arguments(pid).last() == Some(&mark);
        // Each child has the mark too until it has started its own program.
        let is_orphan = |pid| {
            let parent = processes::status(pid, "PPid").and_then(|parent| parent.parse().ok());
            parent.and_then(|parent| processes::status(parent, "NSpid")).is_some_and(|it| it.ends_with("\t1"))
        };
        let found = eventually("the process shows on the host", async || {
            let all = Path::new("/proc").read_dir().unwrap().flatten();
            let mut all = all.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
            all.find(|&pid| is_marked(pid) && is_orphan(pid))
        });
        let ticker = Self(found.await);
        ticker.goes_on().await;
        ticker
    }

    /// How often it has waited.
    pub(crate) fn ticks(&self) -> u64 {
        processes::status(self.0, "voluntary_ctxt_switches").unwrap().parse().unwrap()
    }

    /// The kernel calls a process frozen just before that waits for the last time.
    pub(crate) fn has_halted_at(&self, ticks: u64) -> bool {
        self.ticks() <= ticks + 1
    }

    pub(crate) async fn goes_on(&self) {
        let before = self.ticks();
        eventually("the process goes on", async || (self.ticks() > before + 2).then_some(())).await;
    }

    pub(crate) fn is_alive(&self) -> bool {
        processes::is_alive(self.0)
    }
}

/// Where Rowhouse can limit boxes it can freeze them too.
pub(crate) fn needs_freezer(has_limits: bool) -> bool {
    needs("cgroups that it may divide", has_limits) && needs_program("busybox")
}

fn can_freeze(stack: &Stack) -> bool {
    needs_freezer(!stack.log().contains("limit is not enforced"))
}

async fn memory_mib(member: &Client) -> u64 {
    member.get("/api/v1/boxes").await.ok()["items"][0]["memory_bytes"].as_u64().unwrap() >> 20
}

async fn hibernation_in_doctor(command: Command) -> Value {
    let report = run(command, "doctor --json").await.json();
    report["checks"].as_array().unwrap().iter().find(|check| check["name"] == "hibernation").unwrap().clone()
}

async fn freezes_gives_back_memory_and_stops(mut stack: Stack) {
    let ada = stack.add_member("ada").await;
    let ticker = Ticker::start(&ada).await;
    ada.sh("busybox dd if=/dev/zero of=cached bs=1M count=48 conv=fsync 2>&1").await;
    assert!(memory_mib(&ada).await >= 48);
    ada.hibernate_box().await;
    let halted_at = ticker.ticks();

    let kind = Command::new("stat").args(["-f", "-c", "%T"]).arg(stack.data()).output().unwrap().stdout;
    if needs("a temporary folder that is not in memory", kind != b"tmpfs\n") {
        assert!(memory_mib(&ada).await < 24);
    }
    stack.operator().sh("busybox usleep 50000").await;
    assert!(ticker.has_halted_at(halted_at));
    assert_eq!(ada.sh("busybox cat cached | busybox wc -c").await, (48 << 20).to_string());
    ticker.goes_on().await;

    ada.hibernate_box().await;
    assert!(stack.stop().success());
    assert!(!ticker.is_alive());
}

#[tokio::test]
async fn a_hibernated_box_gives_back_its_memory_and_ends_with_the_server() {
    let stack = Stack::start().await;
    if can_freeze(&stack) {
        assert_eq!(hibernation_in_doctor(stack.as_planned().bare_command()).await["state"], "works");
        freezes_gives_back_memory_and_stops(stack).await;
    }
}

/// On a machine with only v2, every other test uses its freezer.
#[tokio::test]
async fn the_freezer_of_v2_serves_where_that_of_v1_is_not_mounted() {
    let has_both = ["freezer/tasks", "unified/cgroup.procs"].map(|it| Path::new("/sys/fs/cgroup").join(it));
    if !has_both.iter().all(|file| file.exists()) || !needs_freezer(processes::is_root()) {
        return;
    }
    let plan = Stack::plan();
    let (up, mut without_v1) = (plan.up_command(), Command::new("unshare"));
    without_v1.args(["--mount", "sh", "-c", r#"umount /sys/fs/cgroup/freezer && exec "$@""#, "sh"]);
    without_v1.arg(up.get_program()).args(up.get_args()).env_clear();
    without_v1.envs(up.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let stack = plan.start_with(without_v1).await;

    let Ticker(pid) = Ticker::start(&stack.operator()).await;
    assert_eq!(cgroup_of(pid, "freezer"), cgroup_of(std::process::id(), "freezer"));
    stack.operator().stop_box().await;
    freezes_gives_back_memory_and_stops(stack).await;
}

#[tokio::test]
async fn without_a_freezer_a_box_stops_instead_and_the_command_says_so() {
    if !needs("root, to start it as a user without cgroups", processes::is_root()) {
        return;
    }
    let stack = Stack::plan().unprivileged().start().await;
    assert_eq!(hibernation_in_doctor(stack.as_planned().bare_command()).await["state"], "unavailable");
    let me = stack.operator();
    for line in ["box hibernate", "box hibernate --all"] {
        me.sh("echo kept >> note").await;
        let ran = run(stack.command(), line).await;
        assert!(ran.ok().is_empty() && ran.stderr.contains("cannot be frozen"), "{ran:?}");
        assert_eq!(state_of(&me).await, "stopped");
    }
    assert_eq!(me.sh("cat note").await, "kept\nkept");
    stack.set_agent(json!({ "idle_seconds": 1 })).await;
    until_state(&me, "stopped").await;
}

#[tokio::test]
async fn a_turn_a_visit_and_a_terminal_wake_a_box_and_a_look_does_not() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    if !can_freeze(&stack) {
        return;
    }
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    let command = "echo started >> index.html; exec busybox httpd -f -p 127.0.0.1:8123";
    let preview = ada.post("/api/v1/previews", json!({ "command": command })).await.ok();
    let host = format!("{}.localhost", preview["addresses"][0]["at"].as_str().unwrap());
    let path = format!("/api/v1/previews/{}", preview["id"].as_str().unwrap());
    expect(&mut keep(&ada, "one").await, "n=$((6*7)); echo set-$n", LIVE, "set-42").await;

    run(stack.command(), "box hibernate --all").await.ok();
    let listed = run(stack.command(), "box list --all").await;
    assert_eq!(listed.ok().matches("hibernated").count(), 2, "{listed:?}");
    assert_eq!(ada.get("/api/v1/previews").await.ok()["items"][0]["state"], "asleep");
    assert_eq!(ada.get(&format!("{path}/log?after=7")).await.ok(), json!({ "text": "", "end": 7 }));
    let metrics = Metrics(run(stack.command(), "metrics").await.ok().to_owned());
    assert_eq!(["boxes_hibernated", "box_hibernated"].map(|series| metrics.sum(series)), [Some(2.0); 2]);
    let hibernated = async || {
        let boxes = stack.operator().get("/api/v1/boxes?all=true&state=hibernated").await.ok();
        boxes["items"].as_array().unwrap().len()
    };
    assert_eq!(hibernated().await, 2);
    assert!(run(stack.command(), "audit list --action box.hibernate").await.ok().contains("box.hibernate"));

    assert_eq!(ada.get(LIST).await.ok()["items"][0]["name"], "one");
    expect(&mut keep(&ada, "one").await, "echo kept-$n", LIVE, "kept-42").await;
    assert!(ada.chat("run: echo $((6 * 7))").await.answer().contains("42"));
    assert_eq!(hibernated().await, 0);

    ada.hibernate_box().await;
    let served = Answer::to(ada.request(Method::GET, "/").header("host", &host)).await.ok();
    assert_eq!(served, "started\n", "and only once");

    // `--all` takes in the boxes that hibernate.
    stack.operator().sh("true").await;
    assert!(run(stack.command(), "box hibernate").await.stderr.contains("hibernates"));
    run(stack.command(), "box stop --all").await.ok();
    assert_eq!(hibernated().await, 0);
}

#[tokio::test]
async fn a_box_in_use_does_not_hibernate_and_no_request_is_lost_to_one_that_is_falling_asleep() {
    let stack = Stack::start().await;
    if !can_freeze(&stack) {
        return;
    }
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    let _command = attach(&ada, false).await;
    let refused = async {
        assert!(ada.post(HIBERNATE, json!({})).await.problem(409).contains("is using it"));
        assert_eq!(state_of(&ada).await, "running");
    };
    let raced = async {
        let run = bob.sh(RUN_NAME).await;
        for _ in 0..30 {
            let (answer, again) = tokio::join!(bob.post(HIBERNATE, json!({})), bob.sh(RUN_NAME));
            assert!(answer.status == 409 || answer.ok()["state"] == "hibernated");
            assert_eq!(again, run);
        }
    };
    tokio::join!(refused, raced);
}

#[tokio::test]
async fn a_hibernated_box_makes_way_first_and_wakes_when_it_is_set_to_stay_on() {
    let stack = Stack::plan().args(["--max-boxes", "2"]).start().await;
    if !can_freeze(&stack) {
        return;
    }
    let members = join_all(["ann", "bob", "cyd"].map(|name| stack.add_member(name))).await;
    let [ann, bob, cyd] = &members[..] else { unreachable!() };
    ann.sh("true").await;
    let ticker = Ticker::start(bob).await;
    bob.hibernate_box().await;
    let staying = Ticker::start(cyd).await;
    assert_eq!(join_all(members.iter().map(state_of)).await, ["running", "stopped", "running"]);
    assert!(!ticker.is_alive());

    cyd.hibernate_box().await;
    run(stack.command(), "agent set --stay-on --idle-mode stop --hibernate-seconds 60").await.ok();
    staying.goes_on().await;
    let agent = run(stack.command(), "agent show --json").await.json();
    assert_eq!((&agent["idle_mode"], &agent["hibernate_seconds"]), (&json!("stop"), &json!(60)));
    run(stack.command(), "agent set --hibernate-seconds 0").await.fails_with("hibernate_seconds");

    run(stack.command(), "agent set --idle-seconds 900 --idle-mode hibernate --hibernate-seconds 900")
        .await
        .ok();
    ann.hibernate_box().await;
    run(stack.command(), "agent set --idle-mode stop").await.ok();
    eventually("it stops", async || (state_of(ann).await == "stopped").then_some(())).await;

    cyd.hibernate_box().await;
    stack.operator().delete("/api/v1/members/cyd").await.ok();
    eventually("a removed member's process ends", async || (!staying.is_alive()).then_some(())).await;
}
