//! A member's export of their own data.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;

use rowhouse_testkit::{Client, PLANTED, ScriptedModel, Stack, Wire};
use serde_json::json;

use crate::attachments::upload;
use crate::cli::run;
use crate::library;

async fn fill(member: &Client, word: &str) {
    let conversation = member.chat(&format!("said-{word}")).await.conversation;
    member
        .patch(&format!("/api/v1/conversations/{conversation}"), json!({ "title": format!("shown-{word}") }))
        .await
        .ok();
    member.post("/api/v1/shares", json!({ "conversation": conversation, "people": ["ada"] })).await.ok();
    member.sh(&format!("echo wrote-{word} >closed; chmod 000 closed")).await;
    upload(member, "note.txt", format!("attached-{word}").as_bytes()).await;
    member.post("/api/v1/memories", json!({ "title": format!("remembered-{word}") })).await.ok();
    member.post("/api/v1/projects", json!({ "name": format!("planned-{word}") })).await.ok();
    member.post("/api/v1/reminders", json!({ "text": format!("reminded-{word}"), "at": "in 1h" })).await.ok();
    member
        .put("/api/v1/briefing", json!({ "at": "07:30", "instructions": format!("briefed-{word}") }))
        .await
        .ok();
    crate::builder::Commission::begin(member, &format!("wished-{word}")).await;
    member.post("/api/v1/triggers", json!({ "name": format!("hooked-{word}"), "prompt": "Hi" })).await.ok();
    let workflow = format!("name = 'flow'\n[[step]]\nname = 'a'\nscript = 'echo flowed-{word}'");
    crate::workflows::Run::of(member, &workflow).await.is(member, "succeeded: done").await;
    let cases = crate::evaluations::SIMPLE.replace("Hello", &format!("expected-{word}"));
    member.put("/api/v1/suites/greets", json!({ "text": cases })).await.ok();
    let evaluation = member.post("/api/v1/evaluations", json!({ "suite": "greets" })).await.ok();
    member.await_operation(&json!({ "id": evaluation["operation"] })).await;
    let schedule = json!({ "name": "daily", "prompt": format!("timed-{word}"), "when": { "at": "in 9d" } });
    member.post("/api/v1/schedules", schedule).await.ok();
    member.put("/api/v1/instructions", json!({ "text": format!("told-{word}") })).await.ok();
    let skill = library::zip(&[("SKILL.md", &library::skill_file(&format!("skill-{word}"), "Greets."))]);
    library::upload(member, "kind=skill", skill).await.ok();
    let secret = json!({ "value": format!("{PLANTED}-{word}"), "hosts": ["example.com"] });
    member.put("/api/v1/secrets/TOKEN", secret).await.ok();
}

async fn exported(stack: &Stack, member: &Client) -> BTreeMap<String, String> {
    let file = stack.scratch().join("export.zip");
    run(member.command(), &format!("export {}", file.display())).await.ok();
    let mut zip = zip::ZipArchive::new(File::open(file).unwrap()).unwrap();
    let indexes = 0..zip.len();
    let entry = |index| {
        let (mut entry, mut bytes) = (zip.by_index(index).unwrap(), Vec::new());
        entry.read_to_end(&mut bytes).unwrap();
        (entry.name().to_owned(), String::from_utf8_lossy(&bytes).into_owned())
    };
    indexes.map(entry).collect()
}

#[tokio::test]
async fn an_export_has_all_that_is_ones_own_and_no_secret_or_anothers() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    fill(&ada, "quince").await;
    fill(&bob, "medlar").await;
    // Someone who may no longer start a box still gets what is in theirs.
    stack.operator().patch("/api/v1/members/ada", json!({ "role": "viewer" })).await.ok();

    let files = exported(&stack, &ada).await;
    for (start, end, text) in [
        ("conversations/", ".md", "said-quince"),
        ("conversations/", ".json", "said-quince"),
        ("homes/assistant-", ".tar", "wrote-quince"),
        ("attachments/", "/note.txt", "attached-quince"),
        ("memory.jsonl", "", "remembered-quince"),
        ("inbox.jsonl", "", "reminded-quince"),
        ("briefing.json", "", "briefed-quince"),
        ("commissions.jsonl", "", "wished-quince"),
        ("projects.jsonl", "", "planned-quince"),
        ("schedules.jsonl", "", "timed-quince"),
        ("shares.jsonl", "", "shown-quince"),
        ("suites.jsonl", "", "expected-quince"),
        ("evaluations.jsonl", "", "expected-quince"),
        ("triggers.jsonl", "", "hooked-quince"),
        ("teams/default/workflows/flow/1-active.toml", "", "echo flowed-quince"),
        ("teams/default/workflows/flow/runs.jsonl", "", r#""output":"flowed-quince""#),
        ("teams/default/instructions.md", "", "told-quince"),
        ("teams/default/skills/skill-quince.zip", "", "SKILL.md"),
    ] {
        let is_it = |(name, body): (&String, &String)| {
            name.starts_with(start) && name.ends_with(end) && body.contains(text)
        };
        assert!(files.iter().any(is_it), "no {text} in {start}*{end} among {:?}", files.keys());
    }
    let all = format!("{files:?}");
    assert!(!all.contains("medlar") && !all.contains(PLANTED) && !all.contains("INCOMPLETE"));
    let operators = format!("{:?}", exported(&stack, &stack.operator()).await);
    assert!(!operators.contains("quince") && !operators.contains("medlar"));

    let narrow = bob.post("/api/v1/tokens", json!({ "scopes": ["read"] })).await.ok();
    Client::new(stack.url(), narrow["token"].as_str()).get("/api/v1/me/export").await.problem(403);
}
