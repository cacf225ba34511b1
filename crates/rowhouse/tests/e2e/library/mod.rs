//! Instructions, skills and shared files, from their upload to the prompt and the box.

mod drafts;
mod instructions;
mod skills;

use std::io::Write;
use std::process::{Command, Stdio};

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Reply, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

/// Takes `[name, text, mode, times]` of each entry, and repeats the text so many times.
const ZIPPER: &str = "
import io, json, sys, zipfile
out = io.BytesIO()
with zipfile.ZipFile(out, 'w') as archive:
    for name, text, mode, times in json.load(sys.stdin):
        entry = zipfile.ZipInfo(name)
        entry.external_attr = mode << 16
        archive.writestr(entry, text * times, zipfile.ZIP_DEFLATED)
sys.stdout.buffer.write(out.getvalue())";

pub(crate) fn skill_file(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nThe steps of {name}.\n")
}

/// Made by another program than the one that reads it.
pub(crate) fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    zip_of(entries.iter().map(|(name, text)| json!([name, text, 0o644, 1])).collect())
}

fn zip_of(entries: Value) -> Vec<u8> {
    let mut python = Command::new("python3");
    let mut python =
        python.args(["-c", ZIPPER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(entries.to_string().as_bytes()).unwrap();
    python.wait_with_output().unwrap().stdout
}

pub(crate) async fn upload(member: &Client, query: &str, body: impl Into<reqwest::Body>) -> Answer {
    Answer::to(member.request(Method::POST, &format!("/api/v1/library?{query}")).body(body)).await
}

/// Has the member's agent draft a skill, and gives the draft.
pub(crate) async fn draft(model: &ScriptedModel, member: &Client, text: &str) -> Value {
    call_tool(model, member, json!({ "action": "draft", "text": text })).await.unwrap();
    bundles(member).await.into_iter().find(|bundle| bundle["draft"] == true).unwrap()
}

async fn call_tool(model: &ScriptedModel, member: &Client, arguments: Value) -> Result<String, String> {
    model.push(Reply::tool("skill", arguments));
    let turn = member.chat("Go on.").await;
    let result = turn.of_type("tool_result")[0];
    let output = result["output"].as_str().unwrap().to_owned();
    if result["is_error"] == true { Err(output) } else { Ok(output) }
}

async fn bundles(member: &Client) -> Vec<Value> {
    member.get("/api/v1/library?limit=200").await.ok()["items"].as_array().unwrap().clone()
}

pub(crate) fn path_of(bundle: &Value) -> String {
    format!("/api/v1/library/{}", bundle["id"].as_str().unwrap())
}

async fn stack_with_model() -> (Stack, ScriptedModel) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    (stack, model)
}

/// The system prompt of a new turn.
async fn prompt(model: &ScriptedModel, member: &Client) -> String {
    member.chat("Hello.").await.answer();
    last_prompt(model)
}

fn last_prompt(model: &ScriptedModel) -> String {
    model.last_request().body["messages"][0]["content"].as_str().unwrap().to_owned()
}

async fn audit_log(stack: &Stack) -> String {
    let events = stack.operator().get("/api/v1/audit?limit=200").await.ok();
    let line =
        |event: &Value| ["action", "subject", "detail"].map(|it| event[it].as_str().unwrap()).join(" ");
    events["items"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join("\n")
}

/// The files under a folder of the data folder.
pub(crate) fn stored(stack: &Stack, folder: &str) -> usize {
    let found = Command::new("find").arg(stack.data().join(folder)).args(["-type", "f"]).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().count()
}
