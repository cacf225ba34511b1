//! The scripted model as a program, for tests that are not written in Rust.
//!
//! It prints how to reach it as one line of JSON, and runs until its stdin closes, so it never
//! outlives the test that started it. Each line on stdin is a script, which takes the place of the one before and
//! is acknowledged with a line: `[{"after": "words", "text": "…"}, {"after": "words", "tool": "…", "arguments": {}}]`.

use rowhouse_testkit::{Reply, ScriptedModel, Wire};
use serde_json::{Value, json};
use tokio::io::{self, AsyncBufReadExt, BufReader};

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let model = ScriptedModel::start().await;
    let access = json!({
        "openai_url": model.url(Wire::OpenAi),
        "anthropic_url": model.url(Wire::Anthropic),
        "key": ScriptedModel::KEY,
        "name": ScriptedModel::NAME,
    });
    println!("{access}");
    let mut lines = BufReader::new(io::stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        let script: Vec<Value> = serde_json::from_str(&line)?;
        model.answer_by(move |request| reply(&script, &request.transcript().pop()?));
        println!("ok");
    }
    Ok(())
}

/// That of the first cue whose words are in the last message or result.
fn reply(script: &[Value], last: &str) -> Option<Reply> {
    let cue = script.iter().find(|cue| cue["after"].as_str().is_some_and(|words| last.contains(words)))?;
    Some(match cue["tool"].as_str() {
        Some(tool) => Reply::tool(tool, cue["arguments"].clone()),
        None => Reply::text(cue["text"].as_str()?),
    })
}
