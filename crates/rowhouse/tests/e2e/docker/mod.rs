//! What only the Docker backend does. The conformance suite has what it shares with the others.

mod catalog;
mod compose;
mod confinement;
mod engines;
mod installations;
mod own_engine;
mod pulls;
mod registry;

use std::process::{Command, Output};

use rowhouse_testkit::{Answer, Client, Stack, eventually};
use serde_json::json;

async fn try_exec(member: &Client) -> Answer {
    member.post("/api/v1/agents/assistant/exec", json!({ "command": ["true"] })).await
}

async fn until_ready(stack: &Stack) {
    eventually("the stack is ready", async || {
        (stack.nobody().get("/readyz").await.status == 200).then_some(())
    })
    .await;
}

/// Runs a command without holding up the servers of the test.
async fn output(command: Command) -> Output {
    tokio::process::Command::from(command).output().await.unwrap()
}

/// What a command that must fail says.
async fn refusal(command: Command) -> String {
    let output = output(command).await;
    assert!(!output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

/// Another command with the settings of a stack's `up`.
fn beside_up(stack: &Stack, arguments: &[&str]) -> Command {
    let up = stack.as_planned().up_command();
    let mut command = stack.command();
    command.args(arguments).envs(up.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}
