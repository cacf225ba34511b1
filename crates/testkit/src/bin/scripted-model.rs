//! The scripted model as a program, for tests that are not written in Rust.
//!
//! It prints how to reach it as one line of JSON, and runs until its stdin closes, so it never
//! outlives the test that started it.

use rowhouse_testkit::{ScriptedModel, Wire};
use serde_json::json;
use tokio::io;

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
    io::copy(&mut io::stdin(), &mut io::sink()).await.map(drop)
}
