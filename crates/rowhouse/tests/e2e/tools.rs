//! The tools, called by the scripted model in a real box, and what only a real PID 1 shows.

use futures::{SinkExt, StreamExt};
use rowhouse_testkit::{Client, PATIENCE, Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use crate::limits;

pub(crate) struct Agent {
    pub(crate) stack: Stack,
    pub(crate) member: Client,
    pub(crate) model: ScriptedModel,
}

impl Agent {
    pub(crate) async fn start() -> Self {
        Self::on(Stack::start().await).await
    }

    pub(crate) async fn on(stack: Stack) -> Self {
        let model = ScriptedModel::start().await;
        stack.add_model(&model, Wire::OpenAi).await;
        Self { member: stack.operator(), stack, model }
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Result<String, String> {
        self.model.push(Reply::tool(tool, arguments));
        let turn = self.member.chat("Go on.").await;
        turn.answer();
        let result = turn.of_type("tool_result")[0];
        let output = result["output"].as_str().unwrap().to_owned();
        if result["is_error"] == true { Err(output) } else { Ok(output) }
    }

    async fn shell(&self, command: &str) -> Result<String, String> {
        self.call("shell", json!({"command": command})).await
    }

    async fn runs(&self, name: &str) -> bool {
        self.member.sh("cat /proc/[0-9]*/comm || true").await.lines().any(|line| line == name)
    }
}

#[tokio::test]
async fn the_model_writes_finds_edits_and_reads_a_file() {
    let agent = Agent::start().await;
    let path = "notes/plan.txt";
    agent.call("write", json!({"path": path, "content": "alpha\r\nbeta\r\ngamma\r\n"})).await.unwrap();
    assert_eq!(agent.call("search", json!({"pattern": "^b"})).await.unwrap(), "notes/plan.txt:2:beta\n");

    let edit = |old: &str, new: &str| json!({"path": path, "old": old, "new": new});
    agent
        .model
        .push(Reply::tool("edit", edit("alpha\nbeta", "one\ntwo")).and_tool("edit", edit("gamma", "three")));
    agent.member.chat("Edit it.").await.answer();
    assert_eq!(agent.call("read", json!({"path": path})).await.unwrap(), "one\r\ntwo\r\nthree\r\n");
    assert_eq!(agent.member.sh("cat /home/agent/notes/plan.txt").await, "one\r\ntwo\r\nthree");

    agent.member.sh("chmod a-w notes/plan.txt").await;
    assert!(agent.call("edit", edit("one", "1")).await.unwrap_err().contains("chmod"));
    let refusal = agent.call("shell", json!({"cmd": "ls"})).await.unwrap_err();
    assert!(refusal.starts_with("`command` is missing."), "{refusal}");

    agent.stack.set_agent(json!({"tools": ["shell"]})).await;
    agent.member.chat("Hello.").await.answer();
    let offered = agent.model.requests().last().unwrap().body["tools"].clone();
    assert_eq!((offered.as_array().unwrap().len(), &offered[0]["function"]["name"]), (1, &json!("shell")));
}

#[tokio::test]
async fn shell_copes_with_commands_that_misbehave() {
    let agent = Agent::start().await;
    agent.shell("cd /tmp && sleep 999 &").await.unwrap();
    eventually("the background child runs on", async || agent.runs("sleep").await.then_some(())).await;

    assert_eq!(agent.shell("cat; echo ended").await.unwrap(), "ended\n");
    assert_eq!(agent.shell(r"printf 'a\377\376b'").await.unwrap(), "a\u{fffd}\u{fffd}b");

    let flood = agent.shell("echo first; yes | head -c 1000000000; echo last").await.unwrap();
    assert!(flood.starts_with("first\ny\n") && flood.ends_with("y\nlast\n") && flood.len() <= 48 << 10);
    let peak_kib: u64 =
        agent.member.sh("sed -n 's/VmHWM:\\(.*\\)kB/\\1/p' /proc/1/status").await.trim().parse().unwrap();
    assert!(peak_kib < 100 << 10, "the guest grew to {peak_kib} KiB");
}

#[tokio::test]
async fn a_background_process_outlives_its_turn_until_it_is_stopped() {
    let agent = Agent::start().await;
    let ask = async |action: &str, id: &str, wait_s: u32| {
        agent.call("process", json!({"action": action, "id": id, "wait_s": wait_s})).await
    };
    let start = async |command: &str| {
        let report = agent.call("process", json!({"action": "start", "command": command})).await.unwrap();
        report.rsplit_once("Process ").unwrap().1.split(' ').next().unwrap().to_owned()
    };

    agent.member.sh("mkfifo gate").await;
    let job = start("cat gate; yes | head -c 50000000; echo last; exit 3").await;
    assert_eq!(ask("output", &job, 0).await.unwrap(), format!("[No new output. Process {job} is running.]"));
    agent.member.sh("echo first > gate").await;
    let (output, ending) =
        (ask("output", &job, 600).await.unwrap(), format!("Process {job} ended with exit code 3.]"));
    assert!(output.starts_with("first\ny\n") && output.ends_with(&format!("y\nlast\n[{ending}")));
    assert_eq!(ask("output", &job, 0).await.unwrap(), format!("[No new output. {ending}"));

    let stubborn = start("trap '' TERM; tail -f /dev/null & wait").await;
    eventually("it runs", async || agent.runs("tail").await.then_some(())).await;
    assert!(
        ask("list", "", 0)
            .await
            .unwrap()
            .ends_with(&format!("{stubborn} is running: trap '' TERM; tail -f /dev/null & wait"))
    );
    assert!(ask("stop", &stubborn, 0).await.unwrap().contains("exit code 137"));
    eventually("its child is gone", async || (!agent.runs("tail").await).then_some(())).await;

    let sleeper = json!({"action": "start", "command": "sleep 999"});
    agent
        .model
        .push((0..16).fold(Reply::text("Many."), |reply, _| reply.and_tool("process", sleeper.clone())));
    agent.member.chat("Start many.").await.answer();
    assert!(agent.call("process", sleeper).await.unwrap_err().contains("the limit"));
    agent.member.stop_box().await;
    assert!(ask("output", &job, 0).await.unwrap_err().contains("when the box stops"));
}

#[tokio::test]
async fn output_is_live_and_a_cancel_kills_the_command() {
    let agent = Agent::start().await;
    let conversation = agent.member.new_conversation().await;
    let path = format!("/api/v1/conversations/{conversation}");
    let mut frames = agent.member.socket(&format!("{path}/socket")).await.unwrap();
    let receipt = agent.member.send(&conversation, "run: echo so far; tail -f /dev/null").await;
    loop {
        let frame = tokio::time::timeout(PATIENCE, frames.next()).await.unwrap().unwrap().unwrap();
        let frame: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
        if frame["kind"] == "tool_output" {
            assert_eq!(frame["text"], "so far\n");
            break;
        }
    }
    agent.member.post(&format!("{path}/cancel"), json!({})).await.ok();
    let turn = agent.member.finish(&conversation, &receipt).await;
    assert!(turn.of_type("tool_result")[0]["output"].as_str().unwrap().starts_with("so far\n"));
    eventually("the command is gone", async || (!agent.runs("tail").await).then_some(())).await;
}

#[tokio::test]
async fn the_guest_reaps_orphans_and_outlives_every_signal() {
    let stack = Stack::start().await;
    let member = stack.operator();
    assert_eq!(member.sh("echo $PPID").await, "1");
    let started = member.sh("cut -d ' ' -f 22 /proc/1/stat").await;
    member.sh("for signal in $(seq 1 64); do kill -$signal $PPID; kill -$signal $PPID; done; true").await;
    assert_eq!(member.sh("cut -d ' ' -f 22 /proc/1/stat").await, started);

    let orphan = member.sh("sleep 0.1 & echo $!").await;
    let is_reaped = async || {
        (member.exec(&["test", "-e", &format!("/proc/{orphan}")]).await.exit_code == 1).then_some(())
    };
    eventually("the orphan is reaped", is_reaped).await;

    // The score is set just after the spawn, so the program waits for it.
    member.sh("until grep -qx 500 /proc/$$/oom_score_adj; do sleep 0.01; done").await;
}

#[tokio::test]
async fn at_the_process_limit_the_guest_says_so_and_lives() {
    let Some(stack) = limits::limited(json!({"max_processes": 32})).await else { return };
    let member = stack.operator();
    let program = "import os, signal
try:
    for _ in range(100): os.fork() or signal.pause()
except BlockingIOError:
    print('full', flush=True)
    signal.pause()";
    let mut hog = member.socket("/api/v1/agents/assistant/attach").await.unwrap();
    hog.send(json!({"command": ["python3", "-c", program]}).to_string().into()).await.unwrap();
    tokio::time::timeout(PATIENCE, hog.by_ref().any(async |frame| frame.unwrap().is_binary())).await.unwrap();

    let refused = member.exec(&["true"]).await;
    assert!(refused.exit_code == 126 && refused.stderr.contains("limit of processes"), "{refused:?}");
    let read = async || member.get("/api/v1/agents/assistant/file?path=note").await;
    assert!(read().await.body.to_string().contains("limit of processes"));

    drop(hog);
    eventually("the box works again", async || (read().await.body == "kept\n").then_some(())).await;
}
