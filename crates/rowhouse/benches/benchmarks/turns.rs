//! A turn without tools against a model that answers at once, beside what no turn can do without: the call to the
//! model, storing the message and the answer, and one round trip into the box.

use std::fs::File;
use std::io::Write;

use futures::StreamExt;
use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire};
use serde_json::json;

use crate::report::{Target, target};
use crate::rows::{Row, medians, rounds};

const PROMPT: &str = "say: The answer.";
const ANSWER: &str = "answer.";

pub(crate) async fn measure() -> Vec<Target> {
    let (stack, model) = (Stack::plan().sqlite().start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let member = stack.add_member("bench").await;
    let provider = Client::new(&model.url(Wire::OpenAi), Some(ScriptedModel::KEY));
    let call = async || {
        let messages = [json!({ "role": "user", "content": PROMPT })];
        let request = json!({ "model": ScriptedModel::NAME, "stream": true, "messages": messages });
        let reply = provider.post("/chat/completions", request).await.ok();
        assert!(reply.as_str().is_some_and(|reply| reply.contains("[DONE]")));
    };
    // On the database's file system.
    let mut log = File::create(stack.scratch().join("log")).expect("a scratch file");
    let mut store_two = async || {
        for _ in 0..2 {
            log.write_all(&[1; 4096]).and_then(|()| log.sync_all()).expect("the disk has room");
        }
    };
    let exec = async || assert_eq!(member.exec(&["true"]).await.exit_code, 0);

    let mut rows = [
        "a turn, from its message to its end",
        "a direct call to the model",
        "two appends of 4 KiB, each with an fsync",
        "exec over HTTP, running box",
    ]
    .map(Row::new);
    for _ in 0..rounds() {
        let conversation = member.new_conversation().await;
        let path = format!("/api/v1/conversations/{conversation}/socket");
        let mut socket = member.socket(&path).await.expect("a socket");
        let turn = async || {
            member.send(&conversation, PROMPT).await;
            let mut is_answered = false;
            loop {
                let frame = socket.next().await.expect("it stays open").expect("it can be read");
                let frame = frame.to_text().unwrap_or_default();
                is_answered |= frame.contains(r#""type":"assistant""#) && frame.contains(ANSWER);
                if frame.contains("turn_ended") {
                    break assert!(is_answered && frame.contains("completed"), "{frame}");
                }
            }
        };
        rows[0].sample(async || (), turn).await;
        rows[1].sample(async || (), call).await;
        rows[2].sample(async || (), &mut store_two).await;
        rows[3].sample(async || (), exec).await;
    }
    let [turn, call, fsyncs, exec] = medians(rows);
    let times = turn / (call + fsyncs + exec);
    vec![target("a turn, times a direct call, two fsyncs and an exec", times, |it| it <= 3.0, "at most 3")]
}
