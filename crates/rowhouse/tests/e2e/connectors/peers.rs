//! The reference MCP server, as a local and as a remote connector, and how tests run npm's programs.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rowhouse_testkit::{Client, ScriptedModel, Stack, World, eventually, needs, needs_program};
use serde_json::json;

use super::{CONNECTORS, call, model_for, offered, tools_of};
use crate::guardian::exempt_all;

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

/// `xtask/peers`, if its packages are installed.
pub(crate) fn folder() -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../xtask/peers").canonicalize().unwrap();
    (needs_program("node") && needs("`npm ci` in xtask/peers", folder.join(EVERYTHING).exists()))
        .then_some(folder)
}

/// Dropping it ends the program.
pub(crate) struct Running(pub(crate) Child);

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

async fn use_everything(member: &Client, model: &ScriptedModel) {
    let call =
        async |tool: &str, arguments| call(member, model, &format!("everything__{tool}"), arguments).await;
    assert_eq!(call("echo", json!({ "message": "取消" })).await.unwrap(), "Echo: 取消");
    assert_eq!(offered(model)[0]["name"], "everything__echo");
    assert!(call("get-sum", json!({ "a": 2, "b": 3 })).await.unwrap().contains("is 5"));
    assert!(call("get-sum", json!({ "a": "two" })).await.is_err());
    assert!(call("get-tiny-image", json!({})).await.unwrap().contains("image/png is left out"));
    assert!(
        call("get-structured-content", json!({ "location": "Chicago" }))
            .await
            .unwrap()
            .contains("temperature")
    );
    let slowly = json!({ "duration": 0.2, "steps": 4 });
    assert!(call("trigger-long-running-operation", slowly).await.unwrap().contains("completed"));
}

#[tokio::test]
async fn the_reference_server_works_as_a_local_connector() {
    let Some(peers) = folder() else { return };
    // A copy, as `show` takes no folder beneath /tmp, where the checkout may be.
    let shown = tempfile::tempdir_in(std::env::home_dir().unwrap()).unwrap();
    let copy = format!("cp -r '{}/node_modules' . && chmod -R a+rX .", peers.display());
    assert!(Command::new("sh").args(["-c", &copy]).current_dir(&shown).status().unwrap().success());
    let stack = Stack::plan().env("ROWHOUSE_SHOW", shown.path()).start().await;
    let (model, ada) = (model_for(&stack).await, stack.add_member("ada").await);
    exempt_all(&ada).await;
    let command = json!(["node", shown.path().join(EVERYTHING), "stdio"]);
    ada.post(CONNECTORS, json!({ "name": "everything", "command": command, "env": { "COLOUR": "teal" } }))
        .await
        .ok();
    ada.get(&tools_of("everything")).await.ok();
    use_everything(&ada, &model).await;
    assert!(call(&ada, &model, "everything__get-env", json!({})).await.unwrap().contains("teal"));
}

/// It listens on every interface, so it runs only in the world's namespace.
#[tokio::test]
async fn the_reference_server_works_as_a_remote_connector_and_across_its_restart() {
    let Some((world, peers)) = World::enter().zip(folder()) else { return };
    let address = (world.public_address("everything.example.com"), 3001);
    let start = async || {
        let mut node = world.command("node");
        node.arg(peers.join(EVERYTHING)).arg("streamableHttp").env("PORT", "3001");
        let running = Running::start(node.stdout(Stdio::null()).stderr(Stdio::null()));
        eventually("it listens", async || tokio::net::TcpStream::connect(address).await.ok()).await;
        running
    };
    let (first, stack) = (start().await, world.stack().await);
    let (model, ada) = (model_for(&stack).await, stack.add_member("ada").await);
    exempt_all(&ada).await;
    ada.post(CONNECTORS, json!({ "name": "everything", "url": "http://everything.example.com:3001/mcp" }))
        .await
        .ok();
    use_everything(&ada, &model).await;

    drop(first);
    assert!(ada.get(&tools_of("everything")).await.problem(422).contains("cannot be reached"));
    let _second = start().await;
    assert_eq!(
        call(&ada, &model, "everything__echo", json!({ "message": "back" })).await.unwrap(),
        "Echo: back"
    );
}
