//! The desktop, with a real TigerVNC, Openbox and xterm: the agent's tool, watching, and taking over.

mod docker;
mod takeover;
mod tool;

use std::io::Cursor;

use reqwest::Method;
use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, eventually, needs_program};
use serde_json::{Value, json};

const SCREEN: &str = "/api/v1/agents/assistant/screen";

/// Fills the screen with red. What is typed on it goes to `typed`.
const TYPEWRITER: &str = "xterm -maximized -bg '#ff0000' -e sh -c 'cat > typed'";
const RED: [u8; 3] = [255, 0, 0];

pub(crate) fn needs_desktop() -> bool {
    ["Xtigervnc", "openbox", "xterm"].into_iter().all(needs_program)
}

async fn with_model(stack: &Stack) -> (ScriptedModel, Client) {
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    (model, stack.add_member("ada").await)
}

/// Has the agent call `screen`, and gives the result.
async fn act(member: &Client, arguments: Value) -> Value {
    member.chat(&format!("call: screen {arguments}")).await.of_type("tool_result")[0].clone()
}

async fn succeed(member: &Client, arguments: Value) -> Value {
    let result = act(member, arguments).await;
    assert_eq!(result["is_error"], false, "{result}");
    result
}

/// The colour at one place of a PNG of the whole screen, where the pointer never is.
fn colour(png: &[u8]) -> [u8; 3] {
    let mut reader = png::Decoder::new(Cursor::new(png)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut pixels).unwrap();
    assert_eq!((frame.width, frame.height), (1280, 800));
    pixels.as_chunks().0[500 * 1280 + 320]
}

async fn colour_of(member: &Client, path: &str) -> [u8; 3] {
    colour(&member.request(Method::GET, path).send().await.unwrap().bytes().await.unwrap())
}

async fn open_typewriter(member: &Client) {
    succeed(member, json!({ "action": "run", "text": TYPEWRITER })).await;
    let picture = format!("{SCREEN}/picture");
    eventually("the window shows", async || (colour_of(member, &picture).await == RED).then_some(())).await;
    succeed(member, json!({ "action": "click", "x": 100, "y": 100 })).await;
}

async fn await_file(member: &Client, name: &str, expected: &str) {
    let script = format!("cat {name} || true");
    eventually(&format!("{name} holds {expected:?}"), async || {
        let found = member.sh(&script).await;
        assert!(expected.starts_with(&found), "{name} holds {found:?}, and not {expected:?}");
        (found == expected).then_some(())
    })
    .await;
}

async fn await_screen(member: &Client, field: &str, value: Value) {
    let is_so = async || (member.get(SCREEN).await.ok()[field] == value).then_some(());
    eventually(&format!("the screen's {field} is {value}"), is_so).await;
}
