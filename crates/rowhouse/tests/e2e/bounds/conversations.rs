//! Turns, conversations, attachments and shares.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::wire::{BODY_TO_COME, at_once};
use super::*;
use crate::attachments::upload;

#[tokio::test]
async fn turns_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        messages, openai_requests, running_turns, long_conversations, searching_conversations,
    );
}

#[tokio::test]
async fn titles_keep_to_their_bounds() {
    in_turn!(Scene::on(rowhouse_testkit::Stack::plan().env("ROWHOUSE_MODEL_TITLES", "true")).await; titles);
}

#[tokio::test]
async fn attachments_and_shares_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        attachments_of_a_message, attachments_of_a_member, shared_files, downloads_from_a_share, shares,
    );
}

/// A new conversation in which the model never finishes, and its path.
async fn held_conversation(scene: &Scene, member: &Client) -> String {
    let conversation = member.new_conversation().await;
    member.send(&conversation, HOLD).await;
    scene.until_held(1).await;
    format!("conversations/{conversation}")
}

async fn messages(scene: &Scene) {
    let ada = scene.member().await;
    let path = held_conversation(scene, &ada).await;
    let line = format!("POST {path}/messages");
    Form::new(&ada, &line, json!({})).bytes("text", 256 * KIB, 413, "256 KiB").await;
    for _ in 1..64 {
        ask(&ada, &line, json!({ "text": "And this." })).await.ok();
    }
    refused(ask(&ada, &line, json!({ "text": "One more." })).await, 429, "64");
    ask(&ada, &format!("POST {path}/cancel"), json!({})).await.ok();
    scene.release();
    let events = ada.events(path.trim_start_matches("conversations/")).await;
    assert_eq!(events.iter().filter(|event| event["type"] == "user").count(), 1 + 64);

    let line = format!("POST conversations/{}/compact", ada.chat("Hi.").await.conversation);
    Form::new(&ada, &line, json!({})).bytes("focus", KIB, 413, "1 KiB").await;
    Form::new(&ada, &format!("PATCH {path}"), json!({})).characters("title", 200).await;
    at_once(&ada, 64, &format!("GET {path}/stream"), "", "64 open conversation streams").await;
}

async fn openai_requests(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST /v1/chat/completions", json!({ "model": "assistant" }));
    let said = |role: &str, content: Value| json!({ "role": role, "content": content });
    let then_hi = |mut earlier: Vec<Value>| {
        earlier.push(said("user", "say: Hi.".into()));
        json!({ "messages": earlier })
    };
    let earlier =
        |count: usize| (0..count).rev().map(|at| said(["assistant", "user"][at % 2], "a".into())).collect();
    form.up_to(2000, 400, "2000", |count| then_hi(earlier(count))).await;
    form.up_to(256 * KIB, 413, "256 KiB", |size| then_hi(vec![said("system", letters(size).into())])).await;

    let data = format!("data:text/plain;base64,{}", BASE64_STANDARD.encode("Tea."));
    let file = json!({ "type": "file", "file": { "filename": "a.txt", "file_data": data } });
    let exchange = |files: &[Value]| [said("user", json!(files)), said("assistant", "Read.".into())];
    let files = |count| vec![file.clone(); count].chunks(20).flat_map(exchange).collect();
    form.up_to(100, 400, "100 files", |count| then_hi(files(count))).await;
}

async fn running_turns(scene: &Scene) {
    let ada = scene.member().await;
    for _ in 0..16 {
        held_conversation(scene, &ada).await;
    }
    let waiting = ada.new_conversation().await;
    let line = format!("POST conversations/{waiting}/messages");
    refused(ask(&ada, &line, json!({ "text": "Hi." })).await, 429, "16 running turns");
    assert!(ada.events(&waiting).await.is_empty());
    scene.until_held(16).await;
    scene.release();
    eventually("there is room", async || {
        (ask(&ada, &line, json!({ "text": "Hi." })).await.status < 300).then_some(())
    })
    .await;
}

async fn long_conversations(scene: &Scene) {
    let ada = scene.member().await;
    let id = ada.chat("Hi.").await.conversation;
    let messages = scene.rows("events", &format!("conversation_id = '{id}' AND kind = 'user'"));
    // They start just below the bound, so that few are copied.
    messages.grow_to(3, &["seq = 19999 + n"]).await;
    scene.rows("conversations", &format!("id = '{id}'")).set("last_seq = 20001").await;
    let line = format!("POST conversations/{id}/branches");
    Form::new(&ada, &line, json!({})).up_to(20_000, 422, "1 to 20000", |seq| json!({ "seq": seq })).await;

    let id = ada.new_conversation().await;
    let turn = ada.chat_in(&id, &format!("long: {}", MIB + KIB)).await;
    assert_eq!(turn.answer().len(), MIB + KIB);
    let replies = scene.rows("events", &format!("conversation_id = '{id}' AND kind = 'assistant'"));
    replies.grow_to(65, &["seq = 10 + n"]).await;
    let question = scene.rows("events", &format!("conversation_id = '{id}' AND kind = 'user'"));
    question.grow_to(2, &["seq = 100"]).await;
    scene.rows("conversations", &format!("id = '{id}'")).set("last_seq = 100").await;
    let page = get(&ada, &format!("conversations/{id}/events?limit=200")).await;
    let is_reply = |event: &&Value| event["type"] == "assistant";
    assert_eq!(page["items"].as_array().unwrap().iter().filter(is_reply).count(), 4);
    assert!(page["next_cursor"].is_string());
    refused(
        ask(&ada, &format!("POST conversations/{id}/branches"), json!({ "seq": 100 })).await,
        413,
        "64 MiB",
    );
}

async fn searching_conversations(scene: &Scene) {
    let ada = scene.member().await;
    let (words, stem) = (numbered("word#x", 16), letters(63));
    ada.chat(&format!("say: {} {stem}bb", words.join(" "))).await;
    let finds = async |query: String| {
        length(&get(&ada, &format!("conversations/search?q={query}")).await["items"]) > 0
    };
    for (query, is_found) in [
        (format!("{}+zzz", words[..15].join("+")), false),
        (format!("{}+zzz", words.join("+")), true),
        (padded("word0x", KIB - 3, '.') + "zzz", false),
        (padded("word0x", KIB, '.') + "zzz", true),
        (format!("{stem}cb"), false),
        (format!("{stem}bc"), true),
    ] {
        assert_eq!(finds(query.clone()).await, is_found, "{query}");
    }

    for _ in 0..11 {
        ada.chat("say: oolong").await;
    }
    let found = tool(&ada, "history", json!({ "query": "oolong" })).await.unwrap();
    assert_eq!(found.matches("conv_").count(), 10, "{found}");
}

async fn titles(scene: &Scene) {
    // The model is asked for a title with the first answer, and so holds that reply.
    let answered = async |member: &Client| {
        scene.model.push(rowhouse_testkit::Reply::text(HOLD));
        member.chat("Hi.").await.answer();
    };
    let (ada, bob) = (scene.member().await, scene.member().await);
    for asked in 1..=16 {
        answered(&ada).await;
        scene.until_held(asked).await;
    }
    assert_eq!(scene.model.last_request().body["max_tokens"], 1024, "{}", scene.model.last_request().body);
    answered(&ada).await;
    answered(&bob).await;
    scene.until_held(17).await;
    assert_eq!(scene.model.requests().len(), 18 + 17);
}

async fn attachments_of_a_message(scene: &Scene) {
    let (ada, mut files) = (scene.member().await, Vec::new());
    for name in numbered("file#", 21) {
        files.push(upload(&ada, &name, b"Tea.").await["id"].take());
    }
    let line = format!("POST conversations/{}/messages", ada.new_conversation().await);
    let attached = |count: usize| json!({ "attachments": files[..count] });
    Form::new(&ada, &line, json!({ "text": "Hi." })).up_to(20, 409, "no more than 20", attached).await;

    let preview = async |size| {
        let file = upload(&ada, "long.txt", letters(size).as_bytes()).await;
        send(&ada, &format!("GET attachments/{}/preview", text(&file["id"])), "").await
    };
    up_to(4 * MIB, 409, "ownload", preview).await;
}

async fn attachments_of_a_member(scene: &Scene) {
    let (ada, bob) = (scene.member().await, scene.member().await);
    let add = async |_| send(&ada, "POST attachments?name=a", "Tea.").await;
    scene.rows_of("attachments", &ada).hold_or(20_000, 507, "20000", &[NEW_ID], add).await;

    let (files, day) = (scene.rows_of("attachments", &bob), std::time::Duration::from_hours(24));
    files.made_for(day, "kept_until", upload(&bob, "a", b"Tea.")).await;
    files.set(&format!("size = {}", 5 * 1024 * MIB - 10)).await;
    up_to(10, 507, "5 GiB", async |size| send(&bob, "POST attachments?name=b", letters(size)).await).await;

    let cy = scene.member().await;
    at_once(&cy, 128, "POST attachments?name=a", BODY_TO_COME, "128 commands, terminals and file transfers")
        .await;
}

async fn shared_files(scene: &Scene) {
    let ada = scene.member().await;
    ada.sh("echo Tea. > note").await;
    let conversation = ada.new_conversation().await;
    let share = || rowhouse_testkit::Reply::tool("share", json!({ "path": "note" }));
    let (last, gate) = share().and_tool("share", json!({ "path": "note" })).pause_after(0);
    scene.model.push(share());
    scene.model.push(last);
    let receipt = ada.send(&conversation, "Go on.").await;
    let shared = scene.rows("events", &format!("conversation_id = '{conversation}' AND kind = 'shared'"));
    eventually("the first is shared", async || (shared.count().await == 1).then_some(())).await;
    shared.grow_to(99, &["seq = -n"]).await;
    gate.open();
    let turn = ada.finish(&conversation, &receipt).await;
    let errors: Vec<_> =
        turn.of_type("tool_result").into_iter().filter(|it| it["is_error"] == true).collect();
    assert_eq!((errors.len(), shared.count().await), (1, 100));
    says(errors[0], "no more than 100 files");
}

async fn downloads_from_a_share(scene: &Scene) {
    let ada = scene.member().await;
    // More than the kernel's buffers hold, so that a download which is not read goes on.
    let (file, id) =
        (upload(&ada, "large", &vec![0; 24 * MIB]).await["id"].take(), ada.new_conversation().await);
    let message = json!({ "text": "Hi.", "attachments": [file] });
    ada.finish(&id, &ask(&ada, &format!("POST conversations/{id}/messages"), message).await.ok()).await;
    let made = ask(&ada, "POST shares", json!({ "conversation": id, "people": ["operator"] })).await.ok();
    let link = text(&made["url"]).split_once('#').unwrap().1;
    let secret = format!("x-rowhouse-share: {link}\r\n");
    let shared = format!("GET shared/{}", text(&made["share"]["id"]));
    let events = request(&scene.me, &format!("{shared}/events")).header("x-rowhouse-share", link);
    let file = Answer::to(events).await.ok()["items"][0]["attachments"][0]["id"].take();
    let line = format!("{shared}/files/{}/content", text(&file));
    at_once(&scene.me, 32, &line, &secret, "Too many people").await;
    ada.delete(&format!("/api/v1/shares/{}", text(&made["share"]["id"]))).await.ok();
}

async fn shares(scene: &Scene) {
    let ada = scene.member().await;
    let conversation = ada.chat("Hi.").await.conversation;
    let (share, day) = (json!({ "conversation": conversation, "people": ["operator"] }), 86_400);
    let form = Form::new(&ada, "POST shares", share.clone());
    form.up_to(30 * day, 422, "30", |seconds| json!({ "expires_in_s": seconds })).await;
    Form::new(&scene.me, "PATCH share-rules", json!({})).range("max_days", 1, 365).await;
    send(&scene.me, "POST members.csv", format!("name\n{}", numbered("p#", 51).join("\n"))).await.ok();
    form.up_to(50, 409, "no more than 50", |count| json!({ "people": numbered("p#", count) })).await;
    let add = async |_| ask(&ada, "POST shares", share.clone()).await;
    scene.rows("shares", "TRUE").hold(100, &[NEW_ID, "hash = hash || n"], add).await;
}
