//! Ada's box runs away in one way after another, each time under a limit that has been seen to hold. Bob works on.

use std::fs;

use reqwest::Method;
use rowhouse_testkit::{
    Answer, Client, ScriptedModel, Socket, Stack, Wire, eventually, needs, needs_program, processes,
};
use serde_json::json;

use super::{assert_served, attach};
use crate::limits::{cgroup_of, guests};

struct Street {
    stack: Stack,
    ada: Client,
    bob: Client,
    bobs_guest: u32,
}

#[tokio::test]
async fn a_box_that_runs_away_leaves_another_member_served() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    if !needs("cgroups that it may divide", !stack.log().contains("limit is not enforced"))
        || !needs("root, to look at the services", processes::is_root())
        || !needs_program("python3")
    {
        return;
    }
    stack.add_model(&model, Wire::OpenAi).await;
    stack.set_agent(json!({ "memory_mib": 96, "max_processes": 32, "cpus": 0.5 })).await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    assert_served(&bob).await;
    let services = |stack: &Stack| ["edge", "orchestrator", "broker"].map(|name| stack.service(name));
    let (at_first, bobs_guest) = (services(&stack), guests(&stack)[0]);
    let street = Street { stack, ada, bob, bobs_guest };

    street.with_processes().await;
    street.with_memory().await;
    street.with_output().await;
    street.with_connections().await;
    street.with_what_the_kernel_counts_by_user().await;
    street.with_disk().await;

    assert_eq!(services(&street.stack), at_first);
    assert!(processes::is_alive(bobs_guest), "his box never stopped");
}

impl Street {
    async fn with_processes(&self) {
        assert_eq!(self.read_back("pids", &["pids.max"]).await, "32");
        assert_eq!(self.read_back("cpu", &["cpu.max", "cpu.cfs_quota_us"]).await, "50000");
        let spinners = "import os
try:
    for _ in range(100):
        if not os.fork(): break
except BlockingIOError:
    print('refused', flush=True)
while True: pass";
        self.serve_bob_beside(self.python(spinners, "refused").await).await;
    }

    async fn with_memory(&self) {
        let limit = self.read_back("memory", &["memory.max", "memory.limit_in_bytes"]).await;
        assert_eq!(limit, (96 << 20).to_string());
        let greedy = "while :; do dd if=/dev/zero of=/dev/null count=1 bs=300M; echo ended with $?; done";
        self.serve_bob_beside(self.shell(greedy, "ended with 137").await).await;
    }

    async fn with_output(&self) {
        let exec = |script: &str| {
            self.ada.post("/api/v1/agents/assistant/exec", json!({ "command": ["sh", "-c", script] }))
        };
        let cut = exec("yes a-line | head -c 3M").await.ok();
        assert_eq!((cut["stdout"].as_str().unwrap().len(), &cut["truncated"]), (1 << 20, &json!(true)));

        let edge = self.stack.service("edge").unwrap();
        let before = processes::memory(edge).unwrap().anonymous_kib;
        let beside_it = async {
            let has_flooded =
                async || self.ada.exec(&["ls", "flooded"]).await.stderr.is_empty().then_some(());
            eventually("she has written 64 MiB", has_flooded).await;
            assert_served(&self.bob).await;
            processes::memory(edge).unwrap().anonymous_kib
        };
        tokio::select! {
            ended = exec("head -c 64M /dev/zero; touch flooded; exec cat /dev/zero") => panic!("{}", ended.status),
            during = beside_it => assert!(during < before + (32 << 10), "from {before} KiB to {during}"),
        }
        self.ada.stop_box().await;
    }

    async fn with_connections(&self) {
        let broker = self.stack.service("broker").unwrap();
        let descriptors = || fs::read_dir(format!("/proc/{broker}/fd")).unwrap().count();
        let before = descriptors();
        // The broker hangs up on the silent, so it keeps opening more.
        let dialler = "import socket, time
print('dialling', flush=True)
while True:
    held = [socket.socket() for _ in range(600)]
    for one in held: one.setblocking(False); one.connect_ex(('127.0.0.1', 3128))
    time.sleep(5)";
        let noise = self.python(dialler, "dialling").await;
        eventually("her link is full", async || (descriptors() > before + 240).then_some(())).await;
        assert_served(&self.bob).await;
        assert!(descriptors() < before + 256 + 32, "from {before} to {}", descriptors());
        drop(noise);
        self.ada.stop_box().await;
    }

    async fn with_what_the_kernel_counts_by_user(&self) {
        let mut shares = Vec::new();
        for what in ["instances", "watches"] {
            let of_host = fs::read_to_string(format!("/proc/sys/fs/inotify/max_user_{what}")).unwrap();
            let share = of_host.trim().parse::<u32>().unwrap() / 2;
            assert_eq!(
                self.ada.sh(&format!("cat /proc/sys/user/max_inotify_{what}")).await,
                share.to_string()
            );
            shares.push(share);
        }
        assert_eq!(self.ada.sh("awk '/pending signals/ { print $5 }' /proc/self/limits").await, "4096");

        // No more than a process may have open.
        let share = shares[0].min(8000);
        let take = |count| {
            format!(
                "import ctypes\nc = ctypes.CDLL(None)\ngot = sum(c.inotify_init() >= 0 for _ in range({count}))"
            )
        };
        let hoarder = take(share + 1) + "\nprint(f'got {got}.', flush=True); c.pause()";
        let noise = self.python(&hoarder, &format!("got {}.", shares[0].min(share + 1))).await;
        assert_eq!(
            self.bob.exec(&["/usr/bin/python3", "-c", &(take(1) + "\nprint(got)")]).await.stdout,
            "1\n"
        );
        self.serve_bob_beside(noise).await;
    }

    async fn with_disk(&self) {
        let rewrite = "dd if=/dev/zero of=large bs=1M count=12 conv=notrunc,fsync status=none";
        self.ada.sh(rewrite).await;
        let quota = json!({ "name": "disk_mib", "scope": "org", "amount": 10 });
        self.stack.operator().put("/api/v1/quotas", quota).await.ok();
        eventually("her box is stopped", async || {
            crate::ledger::audited(&self.stack.operator(), "action=box.stop").await.pop()
        })
        .await;
        let upload = self.ada.request(Method::PUT, "/api/v1/agents/assistant/file?path=more").body("text");
        assert!(Answer::to(upload).await.problem(507).contains("quota of 10 MiB"));

        // It can no longer grow, but it can keep the disk busy.
        let noise = self.shell(&format!("while {rewrite}; do echo written; done"), "written").await;
        self.serve_bob_beside(noise).await;
    }

    /// The first word of whichever of the files the cgroup of Ada's box has.
    async fn read_back(&self, controller: &str, files: &[&str]) -> String {
        self.ada.sh("true").await;
        let hers = guests(&self.stack).into_iter().find(|&guest| guest != self.bobs_guest).unwrap();
        let text =
            files.iter().find_map(|file| fs::read_to_string(cgroup_of(hers, controller).join(file)).ok());
        text.unwrap().split_whitespace().next().unwrap().to_owned()
    }

    async fn python(&self, program: &str, wanted: &str) -> Socket {
        attach(&self.ada, json!({ "command": ["/usr/bin/python3", "-c", program] }), wanted).await
    }

    async fn shell(&self, script: &str, wanted: &str) -> Socket {
        attach(&self.ada, json!({ "command": ["sh", "-c", script] }), wanted).await
    }

    /// Her box can be stopped, too, whatever it is doing.
    async fn serve_bob_beside(&self, _noise: Socket) {
        assert_served(&self.bob).await;
        self.ada.stop_box().await;
    }
}
