//! Rooms, their threads and their chats.

use super::wire::at_once;
use super::*;
use crate::rooms::sh;

const NEW_CHAT: &str = "chat_id = substr(chat_id, 1, length(chat_id) - 8) || (10000000 + n)";

#[tokio::test]
async fn rooms_keep_to_their_bounds() {
    let scene = Scene::set().await;
    ask(&scene.me, "POST rooms", json!({ "slug": "site" })).await.ok();
    in_turn!(scene;
        names_in_rooms, diffs, chat_messages, what_an_agent_is_told, waiting_turns, unread_messages,
        isolating, isolated_rooms, counts_of_rooms,
    );
}

async fn names_in_rooms(scene: &Scene) {
    let room = Form::new(&scene.me, "POST rooms", json!({ "slug": "room#" }));
    room.bytes("slug", 40, 422, "1 to 40").await;
    room.bytes("instructions", 16 * KIB, 413, "16 KiB").await;
    Form::new(&scene.me, "POST rooms/site/threads", json!({})).bytes("name", 40, 422, "1 to 40").await;
    let line = format!("POST rooms/{}/repositories", letters(40));
    let clone = Form::new(&scene.me, &line, json!({ "clone": "/rooms/site" }));
    clone.bytes("folder", 100, 422, "1 to 100").await;

    // No box of this stack may reach that host, so an address that is taken fails later, and otherwise.
    for (size, is_taken) in [(2 * KIB, true), (2 * KIB + 1, false)] {
        let clone = json!({ "clone": padded("https://localhost:1/", size, 'a'), "folder": "far" });
        let said = ask(&scene.me, &line, clone).await.body;
        assert_eq!(!said.to_string().contains("`clone` must"), is_taken, "{said}");
    }
}

async fn diffs(scene: &Scene) {
    ask(&scene.me, "POST rooms/site/threads", json!({ "name": "wide" })).await.ok();
    for (script, files, is_cut) in [
        ("seq 1000 | xargs touch", 1000, false),
        ("touch one-more", 1000, true),
        ("rm *; yes | head -c 690000 > long", 1, false),
        ("yes | head -c 700000 > long", 1, true),
    ] {
        sh(&scene.me, "site/wide", script).await;
        let diff = get(&scene.me, "rooms/site/threads/wide/diff").await;
        assert_eq!((length(&diff["files"]), &diff["truncated"]), (files, &json!(is_cut)), "{script}");
    }
}

async fn chat_messages(scene: &Scene) {
    let me = &scene.me;
    let agents = Form::new(me, "PATCH rooms/site/agents", json!({}));
    agents.range("relay_turns", 0, 30).await;
    agents.range("relay_tokens", 1, 1_000_000_000).await;
    Form::new(me, "POST rooms/site/messages", json!({})).bytes("text", 32 * KIB, 413, "32 KiB").await;
    at_once(&*scene.member().await, 64, "GET rooms/site/stream", "", "64 open streams of rooms").await;

    let ada = scene.member().await;
    for (others, items) in [(20, 0), (19, 1)] {
        let names = format!("{} @{}", numbered("@nobody#", others).join(" "), ada.name);
        ask(me, "POST rooms/site/messages", json!({ "text": names })).await.ok();
        assert_eq!(length(&get(&ada, "inbox").await["items"]), items, "after {others} other names");
    }

    ask(me, "POST rooms/site/messages", json!({ "text": format!("@assistant long: {}", 32 * KIB + 1) }))
        .await
        .ok();
    let said = until(me, "rooms/site/messages", |said| said["items"][0]["author"] == "assistant").await;
    let answer = text(&said["items"][0]["text"]);
    assert!(answer.starts_with(&letters(32 * KIB)) && !answer.starts_with(&letters(32 * KIB + 1)));
    assert!(answer.len() > 32 * KIB, "it does not say that it is cut");

    Form::new(me, "POST rooms/site/threads/wide/inform", json!({})).characters("remark", 1000).await;
}

async fn what_an_agent_is_told(scene: &Scene) {
    let me = &scene.me;
    ask(me, "POST rooms", json!({ "slug": "long" })).await.ok();
    ask(me, "POST rooms/long/messages", json!({ "text": "Oolong." })).await.ok();
    let chat = "(SELECT chat_id FROM rooms WHERE slug = 'long')";
    scene.rows("chat_messages", &format!("chat_id = {chat}")).grow_to(200, &["seq = seq + n"]).await;
    scene.rows("chats", &format!("id = {chat}")).set("last_seq = 200").await;
    let notes = (1..=16).map(|at| format!("INSERT INTO chat_notes VALUES ({chat}, {at}, 'Note {at}.')"));
    crate::ledger::run_sql(&scene.stack, &notes.collect::<Vec<_>>().join(";")).await;
    scene.rows("chats", &format!("id = {chat}")).set("last_note = 16").await;
    ask(me, "POST rooms/long/threads", json!({ "name": "side" })).await.ok();
    ask(me, "POST rooms/long/threads/side/inform", json!({ "remark": "Sencha." })).await.ok();

    ask(me, "POST rooms/long/messages", json!({ "text": "@assistant say: Hi." })).await.ok();
    until(me, "rooms/long/messages?limit=1", |said| said["items"][0]["author"] == "assistant").await;
    let told = scene.model.last_request().transcript().concat();
    assert!((197..200).contains(&told.matches("Oolong.").count()) && told.contains("left out"), "{told}");
    assert!(!told.contains("Note 1.") && told.contains("Note 2.") && told.contains("Sencha."), "{told}");
}

async fn waiting_turns(scene: &Scene) {
    // One person's messages in a row wait for the same turn, so two take turns.
    let people = [scene.member().await, scene.member().await];
    ask(&people[0], "POST rooms", json!({ "slug": "busy" })).await.ok();
    let last_after = async |number: usize| {
        let message = json!({ "text": format!("@assistant {HOLD}") });
        ask(&people[number % 2], "POST rooms/busy/messages", message).await.ok();
        get(&scene.me, "rooms/busy/messages?limit=1").await["items"][0].take()
    };
    for number in 0..32 {
        assert_eq!(last_after(number).await["kind"], "person");
    }
    says(&last_after(32).await["text"], "assistant was not woken");
    ask(&scene.me, "POST rooms/busy/stop", json!({})).await.ok();
}

async fn unread_messages(scene: &Scene) {
    let (ada, bob) = (scene.member().await, scene.member().await);
    ask(&ada, "POST rooms", json!({ "slug": "loud" })).await.ok();
    ask(&ada, "POST rooms/loud/messages", json!({ "text": "Hi." })).await.ok();
    let chat = "(SELECT chat_id FROM rooms WHERE slug = 'loud')";
    scene.rows("chat_messages", &format!("chat_id = {chat}")).grow_to(101, &["seq = seq + n"]).await;
    scene.rows("chats", &format!("id = {chat}")).set("last_seq = 101").await;
    let unread = get(&bob, "unread").await;
    let loud = unread["items"].as_array().unwrap().iter().find(|it| it["room"] == "loud");
    assert_eq!(loud.map(|it| &it["unread"]), Some(&json!(100)), "{unread}");
}

async fn isolating(scene: &Scene) {
    let ada = scene.member().await;
    let isolate = async |slug: &String| {
        ask(&ada, "POST rooms", json!({ "slug": slug })).await.ok();
        ask(&ada, &format!("POST rooms/{slug}/isolate"), json!({})).await
    };
    let slugs = numbered("own#", 7);
    for slug in &slugs[..6] {
        isolate(slug).await.ok();
    }
    let seventh = isolate(&slugs[6]).await;
    assert!(seventh.headers.contains_key("retry-after"));
    refused(seventh, 429, "6");
    assert_eq!(get(&ada, "rooms/own6").await["isolated"], false);
}

async fn isolated_rooms(scene: &Scene) {
    let me = &scene.me;
    let room = ask(me, "POST rooms", json!({ "slug": "crowd", "isolated": true })).await.ok();
    send(me, "POST members.csv", format!("name\n{}", numbered("p#", 200).join("\n"))).await.ok();
    let (room, people) = (text(&room["id"]), "FROM memberships WHERE member_name LIKE 'p%'");
    let seats =
        format!("INSERT INTO room_members SELECT '{room}', id {people} AND member_name NOT IN ('p0', 'p1')");
    crate::ledger::run_sql(&scene.stack, &seats).await;
    send(me, "PUT rooms/crowd/members/p0", "").await.ok();
    refused(send(me, "PUT rooms/crowd/members/p1", "").await, 409, "no more than 200");

    let add = async |number| {
        ask(me, "POST rooms", json!({ "slug": format!("apart{number}"), "isolated": true })).await
    };
    scene.rows("rooms", "isolated").hold(100, &[NEW_ID, NEW_CHAT, "slug = 'copy' || n"], add).await;
}

async fn counts_of_rooms(scene: &Scene) {
    let me = &scene.me;
    let room = ask(me, "POST rooms", json!({ "slug": "tangled" })).await.ok();
    let add =
        async |number| ask(me, "POST rooms/tangled/threads", json!({ "name": format!("new{number}") })).await;
    let threads = scene.rows("threads", &format!("room_id = '{}'", text(&room["id"])));
    threads.hold(200, &[NEW_ID, NEW_NAME, NEW_CHAT], add).await;
    ask(me, "POST rooms/site/threads", json!({ "name": "mover" })).await.ok();
    let moved = ask(me, "POST rooms/site/threads/mover/move", json!({ "to": "tangled" })).await;
    refused(moved, 409, "no more than 200");

    let add = async |number| ask(me, "POST rooms", json!({ "slug": format!("new{number}") })).await;
    // The isolated copies have the usual numbers already.
    let [id, chat] = [NEW_ID, NEW_CHAT].map(|change| change.replace("10000000", "20000000"));
    scene.rows("rooms", "TRUE").hold(5000, &[&id, &chat, "slug = 'more' || n"], add).await;
}
