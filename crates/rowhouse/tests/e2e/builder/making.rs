//! From a request to a skill, an agent or a new version, and what cuts that short.

use rowhouse_testkit::{Reply, ScriptedModel, eventually, processes};
use serde_json::json;

use super::{COMMISSIONS, Commission, ONE_CASE, assert_says, listed, script, start};
use crate::cli::run;

const ASKED: &str = r#"case = [{ name = "polite", prompt = "Greet me.", contains = ["Good day"] }]"#;

/// The model is polite only if its system prompt has these words.
fn be_polite_if_told(model: &ScriptedModel, words: &'static str) {
    model.answer_by(move |request| {
        let is_told = request.body["messages"][0].to_string().contains(words);
        (is_told && request.transcript().last()? == "user: Greet me.").then(|| Reply::text("Good day."))
    });
}

#[tokio::test]
async fn a_skill_is_built_at_the_command_line_and_an_agent_by_an_admin() {
    let (stack, model, ada) = start().await;
    be_polite_if_told(&model, "when greeting");
    let cli = async |line: &str| run(ada.command(), line).await;
    assert_eq!(cli("build -- say: How formal?").await.ok(), "How formal?\n");
    let id = listed(&ada, "commissions", "id").await.remove(0);
    let id = id.as_str().unwrap();
    let skill = "---\nname: manners\ndescription: Use when greeting.\n---\nSay good day.\u{200b}";
    let mut shown = String::new();
    for (kind, text) in [("cases", ASKED), ("skill", skill)] {
        let call = json!({ "kind": kind, "text": text, "summary": "Manners." });
        shown = cli(&format!("commission answer {id} -- call: hand_in {call}")).await.ok().to_owned();
    }
    assert_says(&shown, "passed: polite");
    assert_says(&shown, "Say good day.\\u{200b}");
    assert_eq!(listed(&ada, "inbox", "page").await, [format!("/workshop/builder/{id}")]);
    cli(&format!("commission approve {id}")).await.fails_with("add --yes");
    assert_eq!(ada.chat("Greet me.").await.answer(), "You said: Greet me.");
    cli(&format!("commission approve {id} --yes")).await.ok();
    assert_eq!(ada.chat("Greet me.").await.answer(), "Good day.");
    assert!(listed(&ada, "inbox", "page").await.is_empty());

    let admin = stack.add_member_as("root", "admin").await;
    let it = Commission::begin(&admin, "What for?").await;
    it.hand_in("cases", ASKED).await;
    let agent =
        |more: &str| format!("description = ''\npersona = 'Bow when greeting.'\ntools = ['read']\n{more}");
    assert_says(it.hand_in("agent", &agent("name = 'butler'\nroot = true")).await, "unknown field `root`");
    assert_says(it.hand_in("agent", &agent("name = 'assistant'")).await, "belongs to another agent");
    it.hand_in("agent", &agent("name = 'butler'")).await;
    assert_eq!(it.state().await, "proposed");
    assert_eq!(listed(&admin, "agents", "name").await, ["assistant"]);
    it.approve().await.ok();
    assert_eq!(ada.get("/api/v1/agents/butler").await.ok()["tools"], json!(["read"]));
    let audit = stack.operator().get("/api/v1/audit?limit=200").await.ok().to_string();
    assert!(audit.contains("commission.approve") && !audit.contains("manners"), "{audit}");
}

#[tokio::test]
async fn a_commission_takes_over_a_conversation_outlasts_a_crash_and_changes_a_workflow() {
    let (mut stack, model, ada) = start().await;
    ada.post("/api/v1/workflows", json!({ "text": script("echo old", "") })).await.ok();
    let kept = "workflow = 'made'\ncase = [{ name = 'old', contains = ['old'] }]";
    ada.put("/api/v1/suites/made", json!({ "text": kept })).await.ok();
    let origin = ada.chat("I like quinces.").await.conversation;
    let handed = ada.chat_in(&origin, r#"call: workshop {"action": "build", "text": "say: Which?"}"#).await;
    assert_says(handed.answer(), "The Builder has taken over");
    let made = ada.get(&format!("{COMMISSIONS}?conversation={origin}")).await.ok()["items"][0].take();
    let it = Commission::of(&ada, &made);
    assert_eq!(it.settled().await["commission"]["by_agent"], true);
    assert_eq!(listed(&ada, "inbox", "body").await, ["Which?"]);
    assert_says(it.tell(r#"call: look_up {"kind": "workflow", "name": "made"}"#).await, "echo old");
    assert_says(&model.last_request().body["messages"][0], "I like quinces.");

    // The crash comes while the draft's one case waits for the model.
    let (held, _gate) = Reply::text("Never finished.").pause_after(1);
    let mut held = Some(held);
    let is_the_drafts = |last: &String| last.starts_with("user: Say hello");
    model.answer_by(move |request| held.take_if(|_| request.transcript().last().is_some_and(is_the_drafts)));
    it.hand_in("cases", ONE_CASE).await;
    it.hand_in("workflow", &script("true", "[[step]]\nname = 'ask'\nprompt = 'Say hello'")).await;
    eventually("the case runs", async || model.last_request().transcript().pop().filter(is_the_drafts)).await;
    processes::signal(stack.pid(), rustix::process::Signal::STOP);
    processes::kill(stack.service("edge").unwrap());
    stack.kill();
    stack.restart().await;

    let ada = ada.on(&stack);
    let it = Commission::of(&ada, &made);
    let details = it.settled().await;
    assert_eq!(details["drafts"].as_array().unwrap().len(), 1);
    assert_says(&details["proposal"]["replaces"], "version 1 of your workflow made");
    assert_says(&details["proposal"]["replaces"], "your suite made, which has other cases and is not kept");
    assert_says(&details["proposal"]["outline"], "box of the agent assistant");
    it.approve().await.ok();
    assert_eq!(listed(&ada, "workflows", "version").await, [2]);

    let declined = Commission::begin(&ada, "What for?").await;
    declined.propose().await;
    let conversation = declined.post("cancel", json!({})).await.ok()["conversation"].take();
    let conversation = format!("/api/v1/conversations/{}", conversation.as_str().unwrap());
    assert_eq!(declined.approve().await.body["code"], "commission_ended");
    assert!(ada.post(&format!("{conversation}/messages"), json!({ "text": "Go on." })).await.status >= 400);
    assert_eq!(listed(&ada, "workflows", "version").await, [2]);
    assert!(listed(&ada, "inbox", "title").await.is_empty());
    ada.get(&conversation).await.ok();
    ada.delete(&format!("{COMMISSIONS}/{}", declined.id)).await.ok();
    ada.get(&conversation).await.problem(404);
}
