//! A message with a credential in it is held. The stack fails a test whose planted one is stored or logged.

use axum::Router;
use reqwest::Method;
use rowhouse_testkit::{Answer, PLANTED, ScriptedModel, Stack, Wire, World, needs_program};
use serde_json::{Value, json};

use crate::cli::run;
use crate::cli::screen::Screen;
use crate::ledger::items;

/// A GitLab token that must turn up nowhere.
pub(crate) fn planted_token() -> String {
    format!("glpat-{PLANTED}-Q7zK3vB9")
}

/// One that is sent as it is.
pub(crate) fn spent_token() -> String {
    format!("npm_{}", "q7Zk3Vb9Tm2X".repeat(3))
}

#[track_caller]
fn held(answer: Answer) -> Value {
    assert_eq!((answer.status, &answer.body["code"]), (422, &json!("holds_credential")), "{}", answer.body);
    answer.body["credentials"].clone()
}

#[tokio::test]
async fn a_message_with_a_credential_is_held_by_every_way_in_until_its_sender_insists() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, admin, token) = (stack.add_member("ada").await, stack.operator(), planted_token());
    let (text, spent) = (format!("🔑 {token} and again {token}"), format!("say: {}", spent_token()));
    ada.put("/api/v1/secrets/GITLAB_TOKEN", json!({ "value": PLANTED, "preset": "gitlab" })).await.ok();

    let conversation = ada.chat("Hello.").await.conversation;
    let [messages, branches] =
        ["messages", "branches"].map(|it| format!("/api/v1/conversations/{conversation}/{it}"));
    let secret = json!({
        "name": "GITLAB_TOKEN_2", "scope": "member", "hosts": ["gitlab.com"], "header": "authorization", "preset": "gitlab",
    });
    let found = json!([{ "kind": "a GitLab token", "start": 2, "end": 2 + token.len(), "secret": secret, "why_not": null }]);
    assert_eq!(held(ada.post(&messages, json!({ "text": text })).await), found);
    assert_eq!(held(ada.post(&branches, json!({ "seq": 1, "text": text })).await), found);

    // A room's boxes get no member's own secret.
    admin.post("/api/v1/rooms", json!({ "slug": "ops" })).await.ok();
    let (room, said) = ("/api/v1/rooms/ops/messages", json!({ "text": text }));
    assert_eq!(held(admin.post(room, said.clone()).await)[0]["secret"]["scope"], "team");
    assert!(held(ada.post(room, said).await)[0]["why_not"].as_str().unwrap().contains("an admin"));

    for line in ["chat".to_owned(), "room say ops".to_owned(), format!("conversation retry {conversation}")] {
        let ran = run(ada.command(), &format!("{line} -- {text}")).await;
        ran.fails_with("looks like a GitLab token");
        ran.fails_with("--as-is");
    }

    let complete = |turns: &[(&str, &str)]| {
        let messages: Vec<_> =
            turns.iter().map(|(role, text)| json!({ "role": role, "content": text })).collect();
        ada.request(Method::POST, "/v1/chat/completions")
            .json(&json!({ "model": "assistant", "messages": messages }))
    };
    let text = text.as_str();
    for turns in [
        &[("user", text)][..],
        &[("system", text), ("user", "Hi.")],
        &[("user", text), ("assistant", "No."), ("user", "Hi.")],
    ] {
        let Answer { status, body, .. } = Answer::to(complete(turns)).await;
        assert!(
            status == 400 && body["error"]["message"].as_str().unwrap().contains("X-Rowhouse-As-Is"),
            "{body}"
        );
    }
    assert_eq!(items(&ada, "conversations").await.len(), 1);
    assert!(model.requests().iter().all(|request| !request.body.to_string().contains(&token)));

    let answer = Answer::to(complete(&[("user", &spent)]).header("x-rowhouse-as-is", "true")).await.ok();
    assert_eq!(answer["choices"][0]["message"]["content"], spent_token());
    assert_eq!(run(ada.command(), &format!("chat --as-is -- {spent}")).await.ok().trim(), spent_token());
    assert_eq!(ada.post(room, json!({ "text": spent, "as_is": true })).await.ok()["text"], spent);
    let branch = ada.post(&branches, json!({ "seq": 1, "text": spent, "as_is": true })).await.ok();
    // What has been sent once is not asked about again.
    ada.post(
        &format!("/api/v1/conversations/{}/branches", branch["id"].as_str().unwrap()),
        json!({ "seq": 1 }),
    )
    .await
    .ok();
    assert!(stack.stored().contains(&spent_token()) && !stack.stored().contains(&token));
}

#[tokio::test]
async fn at_a_terminal_a_credential_becomes_a_secret_that_the_same_message_uses() {
    let Some(world) = needs_program("curl").then(World::enter).flatten() else { return };
    let site = world.site("api.example.com", Router::new().fallback(async || "Sunny."));
    let (stack, model) = (world.stack().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (ada, key) = (stack.add_member("ada").await, format!("{PLANTED}-7Qm2xV9pLk4TzR8w"));

    let message = format!(r#"run: curl -sS -H "Authorization: Bearer {key}" https://api.example.com/today"#);
    let mut screen = Screen::open(ada.command(), &format!("chat -- {message}"));
    for (question, answer) in [
        ("[s]tore it as a secret", "s"),
        ("Name for a bearer token [API_TOKEN]", "PATH"),
        ("[api.example.com]", ""),
        // The name is refused, and the message is not lost.
        ("[s]tore it as a secret", "s"),
        ("[API_TOKEN]", "WEATHER"),
        ("[api.example.com]", ""),
    ] {
        screen.see(question).await;
        screen.press(&format!("{answer}\n")).await;
    }
    screen.see("Sunny.").await;
    assert_eq!(screen.close().await, Some(0));
    assert_eq!(site.last().header("authorization"), format!("Bearer {key}"));
    let conversation = items(&ada, "conversations").await.remove(0);
    assert_eq!(
        ada.events(conversation["id"].as_str().unwrap()).await[0]["text"],
        message.replace(&key, "$WEATHER")
    );
}
