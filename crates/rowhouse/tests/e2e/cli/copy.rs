use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::process::Command;

use axum::Json;
use axum::routing::get;
use rowhouse_testkit::{Stack, binary};
use serde_json::json;

use super::{run, run_with_input};

#[tokio::test]
async fn a_tree_goes_into_the_box_and_comes_back_the_same() {
    let stack = Stack::start().await;
    let (here, member) = (stack.scratch(), stack.operator());
    let content: Vec<u8> = (0..=250).cycle().take(1 << 20).collect();
    fs::create_dir_all(here.join("tree/private/empty")).unwrap();
    fs::write(here.join("tree/private/取 & co"), &content).unwrap();
    fs::write(here.join("tree/run"), "").unwrap();
    symlink("run", here.join("tree/link")).unwrap();
    let modes = [("", 0o750), ("private", 0o700), ("private/empty", 0o755), ("run", 0o751)];
    for (path, mode) in modes {
        fs::set_permissions(here.join("tree").join(path), Permissions::from_mode(mode)).unwrap();
    }

    run(stack.command(), "cp tree box:").await.fails_with("Add -r");
    let up = run(stack.command(), "cp --json -r tree box:").await;
    assert_eq!(up.json(), json!({"files": 2, "bytes": content.len(), "skipped": 1}));
    assert!(up.stderr.contains("Skipped tree/link"));
    member
        .sh("cd tree && chmod u+s run && mkdir many && touch $(seq -f many/%g 210) \"$(printf 'x\\377')\"")
        .await;

    let down = run(stack.command(), "cp --json -r box:tree back").await.json();
    assert_eq!((&down["files"], &down["skipped"]), (&json!(212), &json!(1)));
    assert!(fs::read(here.join("back/private/取 & co")).unwrap() == content);
    for (path, mode) in modes {
        assert_eq!(here.join("back").join(path).metadata().unwrap().mode() & 0o7777, mode, "{path}");
    }

    run_with_input(stack.command(), "cp /dev/stdin box:new/name", b"piped").await.ok();
    assert_eq!(run(stack.command(), "cp box:~/new/name /dev/stdout").await.ok(), "piped");
    run(stack.command(), "cp box:missing .").await.fails_with("Cannot read box:missing");
    run(stack.command(), "cp missing box:").await.fails_with("Cannot read missing");
    run(stack.command(), "cp tree/run other").await.fails_with("box:PATH");
}

#[tokio::test]
async fn a_download_follows_no_link_inside_its_target() {
    let stack = Stack::start().await;
    let here = stack.scratch();
    stack.operator().sh("mkdir -p tree/sub && echo new | tee tree/file tree/sub/file").await;
    fs::create_dir_all(here.join("outside")).unwrap();
    fs::write(here.join("outside/file"), "old").unwrap();
    fs::create_dir(here.join("tree")).unwrap();
    symlink("../outside/file", here.join("tree/file")).unwrap();
    symlink("../outside", here.join("tree/sub")).unwrap();

    run(stack.command(), "cp -r box:tree .").await.fails_with("in the way");
    assert_eq!(fs::read_to_string(here.join("tree/file")).unwrap(), "new\n");
    assert_eq!(fs::read_to_string(here.join("outside/file")).unwrap(), "old");
}

/// A kernel lists no such names, but a guest that was taken over can. A small server stands in for it.
#[tokio::test]
async fn a_listed_name_cannot_lead_out_of_the_target() {
    let here = tempfile::tempdir().unwrap();
    let outside = here.path().join("outside");
    for name in ["../outside", outside.to_str().unwrap(), "..", ""] {
        let page =
            Json(json!({"items": [{"name": name, "kind": "file", "mode": 0o644}], "next_cursor": null}));
        let routes = axum::Router::new()
            .route("/api/v1/agents/a/files", get(page))
            .route("/api/v1/agents/a/file", get("planted"));
        let port = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut command = Command::new(binary());
        command.env_clear().current_dir(here.path()).env("ROWHOUSE_TOKEN", "rh_any");
        command.env("ROWHOUSE_URL", format!("http://{}", port.local_addr().unwrap()));
        tokio::spawn(axum::serve(port, routes).into_future());

        run(command, "cp --agent a -r box:. target").await.fails_with("no file name");
        assert!(!outside.exists());
    }
}
