//! The tools that run in a box.

use super::*;

#[tokio::test]
async fn tools_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        reading_and_editing, searching_files, processes, to_do_lists, logs_of_servers,
    );
}

async fn reading_and_editing(scene: &Scene) {
    let me = &scene.me;
    me.sh("seq 2000 > whole; seq 2001 > longer").await;
    assert!(tool(me, "read", json!({ "path": "whole" })).await.unwrap().ends_with("\n2000"));
    says(tool(me, "read", json!({ "path": "longer" })).await.unwrap(), "offset=2001");

    let edit = async |size: usize| {
        me.sh(&format!("(echo old; yes) | head -c {size} > large")).await;
        tool(me, "edit", json!({ "path": "large", "old": "old", "new": "new" })).await
    };
    says(edit(16 * MIB + 1).await.unwrap_err(), "sed");
    assert_eq!(me.sh("head -1 large").await, "old");
    edit(16 * MIB).await.unwrap();
    assert_eq!(me.sh("head -1 large").await, "new");
}

async fn searching_files(scene: &Scene) {
    let search = async |script: String| {
        scene.me.sh(&format!("({script}) > searched")).await;
        tool(&scene.me, "search", json!({ "pattern": "tea", "path": "searched" })).await.unwrap()
    };
    for lines in [200, 201] {
        let found = search(format!("yes tea | head -{lines}")).await;
        assert_eq!((found.matches(":tea").count(), found.ends_with(']')), (200, lines > 200), "{found}");
    }
    for (before, is_found) in [(MIB - 3, true), (MIB - 2, false)] {
        let found = search(format!("head -c {before} /dev/zero | tr '\\0' .; echo tea")).await;
        assert_eq!(found.contains(".tea"), is_found, "{found}");
    }
}

async fn processes(scene: &Scene) {
    let ada = scene.member().await;
    let start = async |command: &str| {
        tool(&ada, "process", json!({ "action": "start", "command": command, "wait_s": 60 })).await.unwrap()
    };
    for command in numbered("echo ended#x", 17) {
        start(&command).await;
    }
    let flood = start("echo first; yes | head -c 50000; echo last").await;
    assert!(flood.contains("first") && flood.contains("last") && flood.len() <= 48 * KIB);
    let listed = tool(&ada, "process", json!({ "action": "list" })).await.unwrap();
    assert!(!listed.contains("ended0x") && listed.contains("ended1x"), "{listed}");
}

async fn to_do_lists(scene: &Scene) {
    let is_taken = async |list: String| {
        let turn = scene.me.chat(&format!("call: todo {}", json!({ "list": list }))).await;
        turn.of_type("tool_result")[0]["is_error"] == false
    };
    for (bound, list) in [
        (50, (|count| numbered("- [ ] Step #", count).join("\n")) as fn(usize) -> String),
        (4 * KIB, |size| padded("- [ ] ", size, 'a')),
    ] {
        assert_eq!([is_taken(list(bound)).await, is_taken(list(bound + 1)).await], [true, false], "{bound}");
    }
}

async fn logs_of_servers(scene: &Scene) {
    let ada = scene.member().await;
    let command = format!("yes z | head -c 200000; {}", crate::previews::server());
    let preview = ask(&ada, "POST previews", json!({ "name": "loud", "command": command })).await.ok();
    let log = get(&ada, &format!("previews/{}/log", text(&preview["id"]))).await;
    assert!((127 * KIB..=128 * KIB).contains(&text(&log["text"]).len()), "{}", text(&log["text"]).len());
    let shown = tool(&ada, "preview", json!({ "action": "logs", "name": "loud" })).await.unwrap();
    assert!((8 * KIB - 100..=8 * KIB).contains(&(2 * shown.matches("z\n").count())), "{}", shown.len());
}
