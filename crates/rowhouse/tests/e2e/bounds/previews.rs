//! Previews and screens, and those who look at them.

use std::time::Duration;

use super::wire::{Call, WEBSOCKET};
use super::*;
use crate::previews::{Visitor, server};

#[tokio::test]
async fn previews_keep_to_their_bounds() {
    in_turn!(Scene::set().await; fields_of_previews, visits_to_previews, servers_of_a_box, views_of_a_screen);
}

async fn fields_of_previews(scene: &Scene) {
    let ada = scene.member().await;
    let served = ask(&ada, "POST previews", json!({ "name": "first", "command": server() })).await.ok();
    let form = Form::new(&ada, "POST previews", json!({ "name": "p#", "port": served["port"] }));
    form.bytes("name", 21, 422, "1 to 21").await;
    let started = Form::new(&ada, "POST previews", json!({ "name": "s#" }));
    started
        .up_to(4 * KIB, 413, "4 KiB", |size| json!({ "command": padded(&(server() + " #"), size, 'a') }))
        .await;
    let folder = |count| padded(&format!("{}/", letters(199)).repeat(5), count, 'b');
    ada.sh(&format!("mkdir -p {}", folder(1024))).await;
    let within = |count| json!({ "command": server(), "directory": folder(count) });
    started.up_to(1024, 422, "1024 characters", within).await;

    let add = async |number| {
        ask(&ada, "POST previews", json!({ "name": format!("n{number}"), "port": served["port"] })).await
    };
    scene.rows("previews", "TRUE").hold(16, &[NEW_ID, NEW_NAME, "public_port = NULL"], add).await;
}

async fn visits_to_previews(scene: &Scene) {
    let ada = scene.member().await;
    let preview = ask(&ada, "POST previews", json!({ "name": "site", "command": server() })).await.ok();
    let address = &preview["addresses"][0];
    let ticket = async || ask(&ada, "POST preview-tickets", json!({ "at": address["at"] })).await.ok();
    let admits = async |ticket: &Value| {
        Visitor::stranger(&address["url"]).get(text(&ticket["url"])).await.headers.contains_key("set-cookie")
    };
    let form = Form::new(&ada, "POST preview-tickets", json!({ "at": address["at"] }));
    form.up_to(8192, 422, "8192 characters", |count| json!({ "path": padded("/", count, 'a') })).await;
    let late = ticket().await;
    scene.rows("preview_passes", "TRUE").age("created_at", Duration::from_mins(1)).await;
    assert!(!admits(&late).await);
    let mut tickets = Vec::new();
    for _ in 0..65 {
        tickets.push(ticket().await);
    }
    assert_eq!([admits(&tickets[0]).await, admits(&tickets[64]).await], [false, true]);
    assert_eq!(scene.rows("preview_passes", "TRUE").count().await, 64);

    let visitor = Visitor::with_token(&ada, &address["url"]);
    for (size, status) in [(127 * KIB, 200), (128 * KIB, 502)] {
        assert_eq!(visitor.get(&format!("/?x-filler={size}")).await.status, status);
    }
    let mut sockets = Vec::new();
    while sockets.len() < 256 {
        // The connections of the requests above may not have ended yet.
        let upgraded = visitor.upgrade(&visitor.origin()).send().await.unwrap();
        sockets.extend(upgraded.upgrade().await.ok());
    }
    refused(visitor.get("/").await, 429, "256 connections to previews");
}

async fn servers_of_a_box(scene: &Scene) {
    if !rowhouse_testkit::needs_program("busybox") {
        return;
    }
    let ada = scene.member().await;
    let start = async |room: &str, number: usize| {
        let command = format!("exec busybox httpd -f -p 127.0.0.1:{}", 5000 + number);
        let server = json!({ "room": room, "name": format!("s{number}"), "command": command });
        ask(&ada, "POST previews", server).await
    };
    // The servers of all rooms run in one workbench.
    for (room, numbers) in [("first", 0..16), ("second", 16..32), ("third", 0..0)] {
        ask(&ada, "POST rooms", json!({ "slug": room })).await.ok();
        for number in numbers {
            start(room, number).await.ok();
        }
    }
    refused(start("third", 32).await, 409, "32 previews are running");
}

async fn views_of_a_screen(scene: &Scene) {
    if !crate::screen::needs_desktop() {
        return;
    }
    let ada = scene.member().await;
    ask(&ada, "PUT agents/assistant/screen", json!({})).await.ok();
    let mut views = Vec::new();
    for (count, greeting) in [(8, "RFB 003"), (1, "8 open views")] {
        for _ in 0..count {
            let mut view = Call::begin(&ada, "GET agents/assistant/screen/socket", WEBSOCKET).await;
            view.until(greeting.as_bytes()).await;
            views.push(view);
        }
    }

    let screen = async |action: &str, text: String| {
        tool(&ada, "screen", json!({ "action": action, "text": text, "x": 1, "y": 1 })).await
    };
    says(screen("type", letters(10_001)).await.unwrap_err(), "10000 characters");
    says(screen("key", "shift ".repeat(101)).await.unwrap_err(), "100 keys");
    says(screen("scroll", "down 51".into()).await.unwrap_err(), "50");

    ask(&scene.me, "PATCH share-rules", json!({ "screens": "named" })).await.ok();
    let made = ask(&ada, "POST shares", json!({ "screen": "assistant", "people": ["operator"] })).await.ok();
    let secret =
        format!("{WEBSOCKET}x-rowhouse-share: {}\r\n", text(&made["url"]).split_once('#').unwrap().1);
    let line = format!("GET shared/{}/screen", text(&made["share"]["id"]));
    for (count, greeting) in [(16, "RFB 003"), (1, "share_crowded")] {
        for _ in 0..count {
            let mut view = Call::begin(&scene.me, &line, &secret).await;
            view.until(greeting.as_bytes()).await;
            views.push(view);
        }
    }
}
