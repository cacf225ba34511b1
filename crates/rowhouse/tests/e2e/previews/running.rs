//! Starting, stopping and waking previews.

use reqwest::Method;
use rowhouse_testkit::{Reply, ScriptedModel, Wire, eventually};
use serde_json::{Value, json};

use super::{PREVIEWS, Visitor, add_room, echoes, path_of, server, start, with_members};
use crate::cli::run;

#[tokio::test]
async fn a_rooms_server_is_found_served_stopped_and_started_by_whoever_opens_it() {
    let (stack, ada, bob) = &with_members().await;
    add_room(ada, json!({ "slug": "website" })).await;
    ada.post("/api/v1/rooms/website/threads", json!({ "name": "redesign" })).await.ok();
    let preview = start(ada, json!({ "room": "website", "thread": "redesign", "name": null })).await;
    let port = stack.url().rsplit(':').next().unwrap();
    let urls =
        ["website--redesign", "website"].map(|label| json!(format!("http://{label}.localhost:{port}/")));
    assert_eq!((&preview["state"], &preview["url"]), (&json!("running"), &urls[0]));

    let visitor = Visitor::with_pass(bob, &preview["addresses"][0]).await;
    let first = visitor.get("/a?b=c").await.ok();
    assert_eq!(
        (&first["path"], &first["folder"]),
        (&json!("/a?b=c"), &json!("/rooms/website/threads/redesign"))
    );
    assert_eq!(Visitor::with_token(bob, &urls[1]).get("/").await.ok()["pid"], first["pid"]);
    let large: Vec<u8> = (0..3_000_000u32).map(|at| (at % 251) as u8).collect();
    let sent_back = visitor.request(Method::POST, "/", &[]).body(large.clone()).send().await.unwrap();
    assert!(sent_back.bytes().await.unwrap() == large);
    let log = bob.get(&path_of(&preview, "/log")).await.ok();
    assert!(log["text"].as_str().unwrap().contains("\nready\n"), "{log}");

    let mut socket = visitor.socket().await;
    assert_eq!(bob.post(&path_of(&preview, "/stop"), json!({})).await.ok()["state"], "stopped");
    assert!(!echoes(&mut socket).await);
    assert_eq!(visitor.get("/").await.body["code"], "preview_stopped", "a page that retries starts nothing");
    assert_ne!(visitor.open("/").await.ok()["pid"], first["pid"]);
    assert_eq!(
        stack.operator().get("/api/v1/audit?action=preview.start").await.ok()["items"][0]["actor"],
        "bob"
    );

    // No thread's usual name is the room's, or is cut to another's.
    let mut names = std::collections::BTreeSet::from(["main".to_owned()]);
    for thread in ["main", "redesign-of-the-home-page-a", "redesign-of-the-home-page-b"] {
        ada.post("/api/v1/rooms/website/threads", json!({ "name": thread })).await.ok();
        let made =
            start(ada, json!({ "room": "website", "thread": thread, "name": null, "command": "true" })).await;
        assert!(names.insert(made["name"].as_str().unwrap().to_owned()), "{made}");
    }

    let boxes = stack.operator().get("/api/v1/boxes?all=true").await.ok();
    for it in boxes["items"].as_array().unwrap() {
        stack
            .operator()
            .post(&format!("/api/v1/boxes/{}/stop", it["id"].as_str().unwrap()), json!({}))
            .await
            .ok();
    }
    assert_eq!(bob.get(&path_of(&preview, "")).await.ok()["state"], "asleep");
    visitor.get("/").await.ok();

    // The workbench runs on, and the server must not.
    add_room(ada, json!({ "slug": "other" })).await;
    let other = json!({ "room": "other", "port": bob.get(&path_of(&preview, "")).await.ok()["port"] });
    ada.post(PREVIEWS, other.clone()).await.ok();
    ada.delete("/api/v1/rooms/website").await.ok();
    assert_eq!(ada.post(PREVIEWS, other).await.body["code"], "preview_not_started");
    visitor.get("/").await.problem(401);
}

#[tokio::test]
async fn traffic_keeps_a_box_awake_and_a_server_outlives_the_edge() {
    let (stack, ada, bob) = &with_members().await;
    let visitor = Visitor::with_token(ada, &start(ada, json!({})).await["url"]);
    let pid = visitor.get("/").await.ok()["pid"].take();
    let edge = stack.service("edge").unwrap();
    rowhouse_testkit::processes::kill(edge);
    eventually("another edge runs", async || stack.service("edge").filter(|now| *now != edge)).await;
    assert_eq!(visitor.get("/").await.ok()["pid"], pid);

    let mut socket = visitor.socket().await;
    stack.set_agent(json!({ "idle_seconds": 1 })).await;
    // His box falls idle later than hers would have.
    start(bob, json!({})).await;
    let sleeps = async |member: &rowhouse_testkit::Client| {
        (member.get(PREVIEWS).await.ok()["items"][0]["state"] == "asleep").then_some(())
    };
    eventually("an unvisited preview's box falls asleep", async || sleeps(bob).await).await;
    assert!(echoes(&mut socket).await);
    drop(socket);
    eventually("hers does too", async || sleeps(ada).await).await;
}

#[tokio::test]
async fn the_command_says_what_went_wrong_and_a_failed_start_leaves_nothing() {
    let (_stack, ada, _) = &with_members().await;
    let start_with = async |line: &str, command: &str| {
        let mut rowhouse = ada.command();
        rowhouse.args(line.split(' ')).arg("--").arg(command);
        let ran = tokio::process::Command::from(rowhouse).output().await.unwrap();
        (ran.status.success(), String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap())
    };
    let (worked, said) = start_with("preview start broken", "echo no-$((6*7)); exit 3").await;
    assert!(!worked && said.contains("no-42") && said.contains("exit code 3"), "{said}");
    let (worked, url) = start_with("preview start site --port 8000", &format!("{} $PORT", server())).await;
    assert!(worked && url.starts_with("http://ada-assistant--site.localhost:"), "{url}");
    let shown = run(ada.command(), "preview start shown --port 8000").await;
    Visitor::with_token(ada, &json!(shown.ok().trim())).get("/").await.ok();
    assert!(run(ada.command(), "preview logs site").await.ok().contains("\nready\n"));

    for (body, status, cause) in [
        (json!({ "port": 8001 }), 409, "listens on port 8001"),
        (json!({ "port": 8000, "command": "true" }), 409, "Another program"),
        (json!({ "command": "true", "directory": "gone" }), 409, "is not there"),
        (json!({ "command": "true", "name": "a--b" }), 422, "single `-`"),
        (json!({ "port": 3128 }), 422, "proxy"),
        (json!({ "port": 70000 }), 422, "65535"),
        (json!({}), 422, "`port` must be given"),
    ] {
        let refusal = ada.post(PREVIEWS, body).await.problem(status);
        assert!(refusal.contains(cause), "{refusal}");
    }
    run(ada.command(), "preview remove shown").await.ok();
    run(ada.command(), "preview stop site").await.ok();
    let listed = run(ada.command(), "preview list --json").await.json();
    let states: Vec<_> =
        listed.as_array().unwrap().iter().map(|it| json!([it["name"], it["state"]])).collect();
    assert_eq!(states, [json!(["broken", "ended"]), json!(["site", "stopped"])]);

    let broken = Visitor::with_pass(ada, &listed[0]["addresses"][0]).await.open("/").await;
    assert!(broken.status == 502 && broken.body.as_str().unwrap().contains("exit code 3"));
}

#[tokio::test]
async fn an_agent_starts_a_server_in_the_workbench_or_in_its_members_own_box() {
    let ((stack, ada, bob), model) = (&with_members().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let script = |calls: &[Value]| {
        calls.iter().for_each(|call| model.push(Reply::tool("preview", call.clone())));
        model.push(Reply::text("Done."));
    };
    let begin = json!({ "action": "start", "command": server() });
    script(&[begin.clone(), json!({ "action": "list" })]);
    ada.chat("Show me.").await;
    let own = ada.get(PREVIEWS).await.ok()["items"][0].take();
    assert!(model.last_request().transcript().last().unwrap().contains(own["url"].as_str().unwrap()));
    Visitor::with_token(ada, &own["url"]).get("/").await.ok();

    add_room(ada, json!({ "slug": "website" })).await;
    let elsewhere = json!({ "action": "start", "command": "true", "directory": "/rooms/other" });
    script(&[json!({ "action": "start", "port": 8000 }), elsewhere, begin]);
    bob.post("/api/v1/rooms/website/messages", json!({ "text": "@assistant show us." })).await.ok();
    let told = eventually("the agent is told of its preview", async || {
        Some(model.last_request().transcript().join("\n")).filter(|told| told.contains("website--main"))
    })
    .await;
    assert!(told.contains("run in the workbench") && told.contains("must be in /rooms/website"), "{told}");
    let shared = ada.get(&format!("{PREVIEWS}?room=website")).await.ok()["items"][0].take();
    assert_eq!(shared["started_by"], "assistant");
    assert_eq!(Visitor::with_token(ada, &shared["url"]).get("/").await.ok()["folder"], "/rooms/website");
    let audit = stack.operator().get("/api/v1/audit?action=preview.start").await.ok();
    assert_eq!(audit["items"][0]["actor"], "bob/assistant");

    // The workbench is no way around a rule that is the agent's alone.
    let rule = json!({ "scope": "agent", "agent": "assistant", "effect": "deny", "host": "*" });
    stack.operator().post("/api/v1/egress/rules", rule).await.ok();
    script(&[json!({ "action": "start", "name": "escape", "command": "true" })]);
    bob.post("/api/v1/rooms/website/messages", json!({ "text": "@assistant once more." })).await.ok();
    eventually("the agent is refused", async || {
        model.last_request().transcript().join("\n").contains("would not hold in the workbench").then_some(())
    })
    .await;
}
