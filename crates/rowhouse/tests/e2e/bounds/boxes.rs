//! What a box has, the commands and files that pass into it, and its checkpoints.

use futures::{SinkExt, StreamExt};

use super::wire::{Call, at_once};
use super::*;
use crate::hostile::python;
use crate::limits::{cgroup_of, guests};
use crate::previews::server;
use crate::ssh::terminals::{LIVE, expect, keep};

#[tokio::test]
async fn boxes_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        what_the_kernel_allows, commands, uploads_and_exports, checkpoints, kept_terminals, stubborn_programs,
        a_workbench_has_its_limits, bulk_actions,
    );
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
