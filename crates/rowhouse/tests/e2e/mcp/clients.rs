//! Other people's MCP clients, unchanged, and the bridge for those that speak only stdio.

use std::path::Path;
use std::process::Stdio;

use rowhouse_testkit::{PATIENCE, Stack, binary, needs};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use super::{endless, let_in, until_running};

/// What a program printed, which must succeed.
async fn printed(command: impl Into<Command>) -> String {
    let output = command.into().kill_on_drop(true).output().await.unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout.into_owned()
}

#[tokio::test]
async fn the_official_python_client_calls_tools_by_token_oauth_and_stdio_under_both_revisions() {
    let python = std::env::var_os("ROWHOUSE_TEST_PYTHON");
    if !needs(
        "a Python with `mcp` in $ROWHOUSE_TEST_PYTHON, as `cargo xtask test` gives it",
        python.is_some(),
    ) {
        return;
    }
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let mut client = Command::new(python.unwrap());
    client.args(["-X", "utf8", "-c", include_str!("client.py")]).env_clear().env("BINARY", binary());
    client.envs([
        ("URL", stack.url()),
        ("API_TOKEN", ada.token()),
        ("MCP_TOKEN", let_in(&ada).await.0.token()),
    ]);
    let lines = ["2026-07-28", "2025-11-25"].map(|revision| {
        ["token", "oauth", "stdio"].map(|way| format!("{revision} 取消 {way} True\n")).concat()
    });
    assert_eq!(printed(client).await, lines.concat());
}

/// `docs/mcp.md` says why the others are left out.
#[tokio::test]
async fn the_generic_scenarios_of_the_conformance_suite_pass() {
    let node = Path::new(env!("CARGO_TARGET_TMPDIR")).join("node/bin/node");
    let peers = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../xtask/peers");
    let is_fetched = node.exists() && peers.join("node_modules/@modelcontextprotocol/conformance").exists();
    if !needs("target/tmp/node and `npm ci` in xtask/peers, as `cargo xtask test` gives them", is_fetched) {
        return;
    }
    let stack = Stack::start().await;
    let (client, _) = let_in(&stack.add_member("ada").await).await;
    let mut suite = Command::new(node);
    suite.arg(peers.join("conformance.js")).current_dir(stack.scratch()).env_clear();
    suite.envs([("URL", stack.url()), ("TOKEN", client.token())]);
    println!("{}", printed(suite).await);
}

#[tokio::test]
async fn the_bridge_answers_every_request_and_outlasts_a_restart_of_the_edge() {
    let stack = Stack::start().await;
    let ada = stack.add_member("ada").await;
    let run = async |arguments: &[&str]| {
        let mut command = ada.command();
        command.arg("mcp").args(arguments);
        printed(command).await
    };
    let token = run(&["token", "--label", "laptop"]).await;
    let mut bridge = Command::from(ada.command());
    bridge.args(["mcp", "--agent", "assistant"]).env("ROWHOUSE_TOKEN", token.trim());
    let mut bridge = bridge.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut input, mut output) =
        (bridge.stdin.take().unwrap(), BufReader::new(bridge.stdout.take().unwrap()).lines());
    let mut send = async |line: String| input.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    let mut next = async || -> Option<Value> {
        Some(serde_json::from_str(&timeout(PATIENCE, output.next_line()).await.unwrap().unwrap()?).unwrap())
    };
    let shell = |id: &str, arguments: Value| {
        let params = json!({ "name": "shell", "arguments": arguments });
        json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }).to_string()
    };

    for line in ["{".to_owned(), "x".repeat(3 << 20)] {
        send(line).await;
        assert_eq!(next().await.unwrap()["error"]["code"], -32700);
    }
    send(shell("slow", endless("slow"))).await;
    until_running(&ada, "slow", true).await;
    send(shell("quick", json!({ "command": "printf 'a\\nb'" }))).await;
    assert_eq!(next().await.unwrap()["result"]["content"][0]["text"], "a\nb");
    let cancel =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "slow" } });
    send(cancel.to_string()).await;
    until_running(&ada, "slow", false).await;

    send(shell("cut", endless("cut"))).await;
    until_running(&ada, "cut", true).await;
    rowhouse_testkit::processes::signal(stack.service("edge").unwrap(), rustix::process::Signal::KILL);
    let cut = next().await.unwrap();
    assert!(cut["id"] == "cut" && cut["error"]["message"].is_string(), "{cut}");
    send(shell("again", json!({ "command": "echo back" }))).await;
    assert_eq!(next().await.unwrap()["result"]["content"][0]["text"], "back\n");

    let clients: Value = serde_json::from_str(&run(&["list", "--json"]).await).unwrap();
    assert_eq!([&clients[0]["label"], &clients[0]["agent"]], ["laptop", "assistant"]);
    run(&["revoke", clients[0]["id"].as_str().unwrap()]).await;
    send(shell("late", json!({ "command": "true" }))).await;
    drop(input);
    let late = next().await.unwrap();
    assert!(late["id"] == "late" && late["error"]["data"]["status"] == 401, "{late}");
    assert!(next().await.is_none() && bridge.wait().await.unwrap().success());
}
