//! The real harnesses, each in a box of a private internet that has no site. `cargo xtask test` fetches them.

use rowhouse_testkit::{Reply, World};

use super::*;
use crate::grants::{attend, decide, held_approval};
use crate::programs::{fetched, showing};

const SHOWN: &str = "/srv";
const COMMAND: &str = "echo $((6 * 7)) | tee answer";

struct Preset {
    name: &'static str,
    wire: Wire,
    /// Its tool that runs a command, and that tool's parameter.
    shell: (&'static str, &'static str),
    /// What it calls our tool `memory`, if the scripted model can call that.
    memory: Option<&'static str>,
    /// It heeds a policy on `shell`.
    asks: bool,
}

impl Preset {
    async fn runs_a_tool_and_goes_on_after_a_stop(self) {
        let (Some(world), Some(node), Some(packages)) =
            (World::enter(), fetched("node"), fetched("harnesses"))
        else {
            return;
        };
        let stack = showing(&world, &node).mount(packages, SHOWN).args(["--show", SHOWN]).start().await;
        let model = ScriptedModel::start().await;
        stack.add_model(&model, self.wire).await;
        stack.set_agent(json!({"harness": self.name, "persona": "Your name is Marigold."})).await;
        let ada = stack.add_member("ada").await;
        let folder = format!(".rowhouse/harnesses/{}", self.name);
        ada.sh(&format!("mkdir -p {folder} && ln -s {SHOWN} {folder}/packages")).await;

        model.push(Reply::tool(self.shell.0, json!({self.shell.1: COMMAND, "description": "Multiply"})));
        model.push(Reply::text("It is 42."));
        let turn = if self.asks {
            stack.operator().post(POLICIES, on_shell("ask")).await.ok();
            let _attending = attend(&ada).await;
            let approve = async {
                let approval = held_approval(&ada, 1).await;
                assert!(text(&approval["arguments"]).contains(COMMAND), "{approval}");
                ada.sh("test ! -e answer").await;
                decide(&ada, &approval, "once").await
            };
            tokio::join!(ada.chat("What is six times seven?"), approve).0
        } else {
            ada.chat("What is six times seven?").await
        };
        assert_eq!(turn.answer(), "It is 42.");
        let call = format!("shell {}", json!({"command": COMMAND}));
        assert_eq!(story(&turn), [&call, "result 42", "say It is 42."]);
        assert_eq!(ada.sh("cat answer").await, "42");

        ada.stop_box().await;
        let note = json!({"action": "save", "title": "The answer", "text": "It is 42."});
        if let Some(memory) = self.memory {
            model.push(Reply::tool(memory, note.clone()));
        }
        model.push(Reply::text("Noted."));
        let turn = ada.chat_in(&turn.conversation, "Remember that.").await;
        assert_eq!(turn.answer(), "Noted.");
        if self.memory.is_some() {
            let story = story(&turn);
            assert!(story[0] == format!("memory {note}") && story[1].starts_with("result "), "{story:#?}");
        }

        let steps = 3 + usize::from(self.memory.is_some());
        assert_eq!(model.requests().len(), steps, "it makes calls of its own, such as for a title");
        // The first turn is there as the harness's own history, and not as a transcript.
        let last = model.last_request();
        assert!(last.transcript().contains(&format!("call: {}", self.shell.0)), "{:#?}", last.transcript());
        let sent = last.body.to_string();
        assert!(sent.contains("Marigold") && sent.contains("rowhouse") && !sent.contains("<transcript>"));
    }
}

#[tokio::test]
async fn claude_code_runs_a_tool_and_goes_on_after_its_box_was_stopped() {
    let (shell, memory) = (("Bash", "command"), Some("mcp__rowhouse__memory"));
    let preset = Preset { name: "claude-code", wire: Wire::Anthropic, shell, memory, asks: true };
    preset.runs_a_tool_and_goes_on_after_a_stop().await;
}

#[tokio::test]
async fn codex_runs_a_tool_and_goes_on_after_its_box_was_stopped() {
    let preset = Preset {
        name: "codex",
        wire: Wire::Responses,
        shell: ("exec_command", "cmd"),
        memory: None,
        asks: false,
    };
    preset.runs_a_tool_and_goes_on_after_a_stop().await;
}

#[tokio::test]
async fn pi_runs_a_tool_and_goes_on_after_its_box_was_stopped() {
    let (shell, memory) = (("bash", "command"), Some("mcp__rowhouse__memory"));
    Preset { name: "pi", wire: Wire::OpenAi, shell, memory, asks: false }
        .runs_a_tool_and_goes_on_after_a_stop()
        .await;
}

#[tokio::test]
async fn opencode_runs_a_tool_and_goes_on_after_its_box_was_stopped() {
    let (shell, memory) = (("bash", "command"), Some("rowhouse_memory"));
    let preset = Preset { name: "opencode", wire: Wire::OpenAi, shell, memory, asks: true };
    preset.runs_a_tool_and_goes_on_after_a_stop().await;
}
