//! What a box has, the commands and files that pass into it, its checkpoints and its previews.

use std::time::Duration;

use futures::{SinkExt, StreamExt};

use super::wire::{Call, WEBSOCKET, at_once};
use super::*;
use crate::hostile::python;
use crate::limits::{cgroup_of, guests};
use crate::previews::{Visitor, server};
use crate::ssh::terminals::{LIVE, expect, keep};

#[tokio::test]
async fn boxes_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
           what_the_kernel_allows, commands, uploads_and_exports, checkpoints, kept_terminals, stubborn_programs,
    a_workbench_has_its_limits, bulk_actions,
       );
}

#[tokio::test]
async fn previews_keep_to_their_bounds() {
    in_turn!(Scene::set().await; fields_of_previews, visits_to_previews, servers_of_a_box, views_of_a_screen);
}

async fn what_the_kernel_allows(scene: &Scene) {
    let program = "import os, shutil
def until_refused(make):
    made = []
    try:
        while len(made) < 20000: made.append(make())
    except OSError:
        return made
terminals = until_refused(os.openpty)
print(len(terminals), max(until_refused(lambda: os.dup(0))) + 1)
print(*(shutil.disk_usage(folder).total >> 20 for folder in ['/tmp', '/dev/shm']))";
    assert_eq!(python(&scene.me, program, &[]).await, ["64 16384", "1024 512"]);
}

async fn commands(scene: &Scene) {
    let form = Form::new(&scene.me, "POST agents/assistant/exec", json!({ "command": ["true"] }));
    form.range("timeout_s", 1, 3600).await;
    // Each word counts with one byte more, and the kernel takes no word of more than 128 KiB.
    let words = |size: usize| {
        [vec!["true".into(), letters(size - 6 - 15 * 64 * KIB)], vec![letters(64 * KIB - 1); 15]].concat()
    };
    form.up_to(MIB, 413, "1 MiB", |size| json!({ "command": words(size) })).await;
    for (count, words) in [(64, "exit"), (65, "64 characters")] {
        let mut socket = scene.me.socket("/api/v1/agents/assistant/attach").await.unwrap();
        let start =
            json!({ "command": ["true"], "terminal": { "cols": 80, "rows": 24, "term": letters(count) } });
        socket.send(start.to_string().into()).await.unwrap();
        says(crate::ssh::terminals::ending(socket).await, words);
    }
    let list =
        async |query: String| send(&scene.me, &format!("GET agents/assistant/files?{query}"), "").await;
    up_to(4095, 422, "4096 bytes", async |size| list(format!("path={}", "/".repeat(size))).await).await;
    up_to(765, 413, "765 bytes", async |size| list(format!("cursor={}", letters(size))).await).await;

    let late = json!({ "command": ["sleep", "999"], "timeout_s": 1 });
    let ended = ask(&scene.me, "POST agents/assistant/exec", late).await.ok();
    assert!(ended["exit_code"] == 124 && ended["note"].is_string(), "{ended}");

    for (stream, descriptor) in [("stdout", 1), ("stderr", 2)] {
        for size in [MIB, MIB + 1] {
            let command = json!({ "command": ["sh", "-c", format!("yes | head -c {size} >&{descriptor}")] });
            let ran = ask(&scene.me, "POST agents/assistant/exec", command).await.ok();
            assert_eq!((text(&ran[stream]).len(), &ran["truncated"]), (MIB, &json!(size > MIB)));
        }
    }
    let captured = async |size: usize| {
        let mut command = scene.me.command();
        command.args(["exec", "--json", "--", "sh", "-c"]);
        crate::cli::run_with_input(command, "sh", format!("yes | head -c {size}").as_bytes()).await
    };
    captured(16 * MIB + 1).await.fails_with("too large for JSON");
}

async fn uploads_and_exports(scene: &Scene) {
    let ada = scene.member().await;
    ada.sh("echo old > kept").await;
    for (size, status) in [(4096 * MIB + 1, 413), (4096 * MIB, 100)] {
        let announced = format!("content-length: {size}\r\nexpect: 100-continue\r\n");
        let mut upload = Call::begin(&ada, "PUT agents/assistant/file?path=kept", &announced).await;
        // A body that is refused is read for a while, so it too may be asked for.
        let mut told = upload.status().await;
        if told != status {
            told = upload.status().await;
        }
        assert_eq!(told, status);
    }
    assert_eq!(ada.sh("cat kept").await, "old");

    // More than the queues and the kernel's buffers hold, so that an export which is not read goes on.
    ada.sh("head -c 32M /dev/urandom > large").await;
    at_once(&ada, 2, "GET me/export", "", "2 running exports").await;
}

async fn bulk_actions(scene: &Scene) {
    let id = get(&scene.me, "boxes").await["items"][0]["id"].take();
    let form = Form::new(&scene.me, "POST box-actions", json!({ "action": "stop" }));
    // A box that is named twice counts once.
    let agents = scene.rows("agents", "TRUE");
    agents.grow_to(202, &[NEW_ID, NEW_NAME]).await;
    let of_its_own = "agent_id = substr(agent_id, 1, length(agent_id) - 8) || (10000000 + n)";
    let start = &text(&id)[..text(&id).len() - 8];
    scene.rows("boxes", &format!("id LIKE '{start}%'")).grow_to(202, &[NEW_ID, of_its_own]).await;
    let ids = |count| (1..=count).map(|number| format!("{start}{}", 10_000_000 + number)).collect::<Vec<_>>();
    form.up_to(200, 422, "1 to 200", |count| json!({ "boxes": ids(count) })).await;
}

async fn checkpoints(scene: &Scene) {
    let ada = scene.member().await;
    ada.sh("true").await;
    let timer = Form::new(&ada, "PUT checkpoints/timer", json!({ "every_hours": 24, "keep": 7 }));
    timer.range("every_hours", 1, 720).await;
    timer.range("keep", 1, 100).await;
    ada.delete("/api/v1/checkpoints/timer").await.ok();

    let save = async |name: String| {
        let begun = ask(&ada, "POST checkpoints", json!({ "name": name })).await;
        if begun.status < 300 {
            assert_eq!(ada.await_operation(&begun.body).await["state"], "succeeded");
        }
        begun
    };
    up_to(64, 422, "64 characters", async |count| save("é".repeat(count)).await).await;
    let first = get(&ada, "checkpoints").await["items"][0]["id"].take();
    for restore in 1..=6 {
        ada.sh(&format!("echo {restore} > changed")).await;
        let begun = ask(&ada, &format!("POST checkpoints/{}/restore", text(&first)), json!({})).await.ok();
        assert_eq!(ada.await_operation(&begun).await["state"], "succeeded");
    }
    let operations = scene.rows("operations", "TRUE");
    operations.grow_to(100, &[NEW_ID, "claim = NULL"]).await;
    assert_eq!(scene.rows("checkpoints", "kind = 'before_restore'").count().await, 5);
    let add = async |number| save(format!("new{number}")).await;
    scene.rows("checkpoints", "kind = 'manual'").hold(100, &[NEW_ID, NEW_NAME], add).await;
    // The oldest go when the next begins.
    assert_eq!(operations.count().await, 100 + 1);
}

async fn kept_terminals(scene: &Scene) {
    let ada = scene.member().await;
    for name in numbered("t#", 16) {
        expect(&mut keep(&ada, &name).await, "echo $((6*7))", LIVE, "42").await;
    }
    let told = keep(&ada, "more").await.filter_map(async |message| Some(message.ok()?.into_data()));
    says(String::from_utf8_lossy(&told.collect::<Vec<_>>().await.concat()), "16 terminals");
    expect(&mut keep(&ada, "t0").await, "echo $((6*7))", LIVE, "42").await;
}

async fn stubborn_programs(scene: &Scene) {
    let ada = scene.member().await;
    let mut terminal = keep(&ada, "deaf").await;
    expect(
        &mut terminal,
        "trap '' HUP TERM; echo $$ > /rooms/pid; echo $((6*7)); exec sleep 999",
        LIVE,
        "42",
    )
    .await;
    ada.delete("/api/v1/workbench/terminals/deaf").await.ok();
    let mut looking = keep(&ada, "looking").await;
    expect(&mut looking, "while kill -0 $(cat /rooms/pid); do sleep 0.1; done; echo $((6*7))", LIVE, "42")
        .await;

    let command = format!("trap '' HUP TERM; echo $$ > pid; exec {}", server());
    let preview = ask(&ada, "POST previews", json!({ "command": command })).await.ok();
    ada.sh("kill -0 $(cat pid)").await;
    ask(&ada, &format!("POST previews/{}/stop", text(&preview["id"])), json!({})).await.ok();
    ada.sh("while kill -0 $(cat pid); do sleep 0.1; done").await;
}

async fn a_workbench_has_its_limits(scene: &Scene) {
    if !rowhouse_testkit::needs(
        "cgroups that it may divide",
        !scene.stack.log().contains("limit is not enforced"),
    ) {
        return;
    }
    ask(&scene.me, "POST rooms", json!({ "slug": "site" })).await.ok();
    let read = |controller: &str, files: [&str; 2]| {
        let of = |guest| {
            files.iter().find_map(|it| std::fs::read_to_string(cgroup_of(guest, controller).join(it)).ok())
        };
        guests(&scene.stack).into_iter().filter_map(of).collect::<String>()
    };
    says(read("memory", ["memory.max", "memory.limit_in_bytes"]), &(4096 * MIB).to_string());
    says(read("pids", ["pids.max"; 2]), "1024\n");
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
    let ada = scene.member().await;
    let start = async |room: &str, number: usize| {
        let server = json!({ "room": room, "name": format!("s{number}"), "command": format!("exec busybox httpd -f -p 127.0.0.1:{}", 5000 + number) });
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
