//! Instructions, skills, and the files of a configuration.

use std::io::{Cursor, Write};

use zip::write::SimpleFileOptions;

use super::*;
use crate::library::skill_file;

#[tokio::test]
async fn the_library_keeps_to_its_bounds() {
    in_turn!(Scene::set().await;
        instructions, one_skill, skills_of_a_scope, shared_folders_in_a_prompt, diffs_of_skills,
        applying_files,
    );
}

/// The skill `name` with further files, each a path and a size.
fn skill(name: &str, files: &[(String, usize)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("SKILL.md", stored).unwrap();
    zip.write_all(padded(&skill_file(name, "Tea."), 100, '.').as_bytes()).unwrap();
    for (path, size) in files {
        zip.start_file(path, stored).unwrap();
        zip.write_all(letters(*size).as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

async fn instructions(scene: &Scene) {
    let ada = scene.member().await;
    Form::new(&ada, "PUT instructions", json!({})).bytes("text", 64 * KIB, 413, "64 KiB").await;
    let bob = scene.member().await;
    for (size, notice) in
        [(32 * KIB, ""), (32 * KIB + 1, "first 32 KiB"), (MIB, "first 32 KiB"), (MIB + 1, "1 MiB")]
    {
        bob.sh(&format!("yes | head -c {size} | tr '\\n' y > AGENTS.md")).await;
        let turn = bob.chat("Hi.").await;
        let notices: String = turn.of_type("notice").iter().map(|it| text(&it["text"])).collect();
        assert!(notices.contains(notice) && notices.is_empty() == notice.is_empty(), "{size}: {notices}");
    }
}

async fn one_skill(scene: &Scene) {
    let ada = scene.member().await;
    let upload =
        async |files: Vec<(String, usize)>| send(&ada, "POST library?kind=skill", skill("one", &files)).await;
    up_to(32 * MIB, 413, "32 MiB", async |size| upload(vec![("large".into(), size - 100)]).await).await;
    let empty = |count| numbered("f#", count - 1).into_iter().map(|path| (path, 0)).collect();
    up_to(1000, 422, "1000 files", async |count| upload(empty(count)).await).await;
    up_to(255, 422, "255", async |size| upload(vec![(letters(size), 0)]).await).await;
    up_to(16, 422, "16", async |levels| upload(vec![(vec!["d"; levels].join("/"), 0)]).await).await;
    let alone = async |size| {
        send(
            &ada,
            "POST library?kind=skill&file_name=SKILL.md",
            padded(&skill_file("one", "Tea."), size, '.'),
        )
        .await
    };
    up_to(256 * KIB, 422, "256 KiB", alone).await;
    wire::at_once(&ada, 4, "POST library?kind=skill", wire::BODY_TO_COME, "4 transfers").await;
}

async fn skills_of_a_scope(scene: &Scene) {
    for (column, bound, files_with) in [
        (
            "file_count",
            5000,
            (|count| numbered("f#", count - 1).into_iter().map(|path| (path, 0)).collect()) as Files,
        ),
        ("size", 128 * MIB, |size| vec![("f".into(), size - 100)]),
    ] {
        let ada = scene.member().await;
        let first = send(&ada, "POST library?kind=skill", skill("first", &[])).await.ok();
        let row = scene.rows("bundles", &format!("id = '{}'", text(&first["id"])));
        row.set(&format!("{column} = {}", bound - 200)).await;
        let upload =
            async |amount| send(&ada, "POST library?kind=skill", skill("last", &files_with(amount))).await;
        up_to(200, 409, "128 MiB", upload).await;
    }
}

type Files = fn(usize) -> Vec<(String, usize)>;

async fn shared_folders_in_a_prompt(scene: &Scene) {
    let ada = scene.member().await;
    // Each takes 64 bytes of the prompt, with its dash, its slash and its line's end.
    for name in numbered(&format!("#{}", "f".repeat(59)), 9) {
        send(&ada, &format!("POST library?kind=shared&name={name}&file_name=a"), "Tea.").await.ok();
    }
    ada.chat("Hi.").await;
    let prompt = scene.model.last_request().body["messages"][0].to_string();
    assert_eq!((prompt.matches("fff/").count(), prompt.contains("- and more")), (8, true));
}

async fn diffs_of_skills(scene: &Scene) {
    let diff_of = async |name: &str, files: Vec<(String, usize)>| {
        send(&scene.me, "POST library?kind=skill&scope=team", skill(name, &files)).await.ok();
        let newest = get(&scene.me, "generations").await["items"][0]["number"].take();
        text(&get(&scene.me, &format!("generations/{newest}")).await["changes"][0]["diff"]).len()
    };
    assert!(diff_of("shown", vec![("f".into(), 256 * KIB)]).await > 256 * KIB);
    assert!(diff_of("named", vec![("f".into(), 256 * KIB + 1)]).await < KIB);
    let large = numbered("f#", 9).into_iter().map(|path| (path, 256 * KIB)).collect();
    assert!((7 * 256 * KIB..=2 * MIB + KIB).contains(&diff_of("large", large).await));
}

async fn applying_files(scene: &Scene) {
    let form = Form::new(&scene.me, "POST config", json!({}));
    let comment = |size| json!([{ "path": "org.toml", "text": "#".repeat(size) }]);
    form.up_to(200, 422, "200 characters", |count| json!({ "files": comment(1), "note": "é".repeat(count) }))
        .await;
    form.up_to(MIB, 413, "1 MiB", |size| json!({ "files": comment(size) })).await;
    let body = padded(r#"{"preview": true}"#, 64 * MIB + 1, ' ');
    refused(send(&scene.me, "POST config", body).await, 413, "64 MiB");
}
