//! What the tool `browser` shows of a page that is too much of everything.

use super::*;

#[tokio::test]
async fn the_browser_keeps_to_its_bounds() {
    if rowhouse_testkit::needs_program("chromium") {
        in_turn!(Scene::set().await; snapshots, typing, uploads_to_a_page);
    }
}

async fn open(scene: &Scene, name: &str, page: String) -> String {
    send(&scene.me, &format!("PUT agents/assistant/file?path={name}.html"), page + "<p>The end</p>")
        .await
        .ok();
    let browser = async |arguments| tool(&scene.me, "browser", arguments).await.unwrap();
    browser(json!({ "action": "open", "url": format!("file:///home/agent/{name}.html") })).await;
    browser(json!({ "action": "wait", "text": "The end" })).await;
    browser(json!({ "action": "snapshot" })).await
}

async fn snapshots(scene: &Scene) {
    let links = [120, 121].map(|size| padded(&format!("https://a.test/{size}/"), size, 'l'));
    let page = [
        format!("<button>{}</button><input value={}>", "n".repeat(301), "v".repeat(1001)),
        links.iter().map(|link| format!("<a href={link}>Link</a>")).collect(),
        format!("<select>{}</select>", numbered("<option>Option#x</option>", 26).concat()),
        [("Shallow", 390), ("Buried", 410)]
            .map(|(word, depth)| {
                format!("{}{word}{}", "<div role=group>".repeat(depth), "</div>".repeat(depth))
            })
            .concat(),
        numbered("<iframe srcdoc=Frame#x></iframe>", 33).concat(),
    ];
    let shown = open(scene, "much", page.concat()).await;
    for (within, past) in [
        ("n".repeat(300), "n".repeat(301)),
        ("v".repeat(1000), "v".repeat(1001)),
        links.into(),
        ("Option24x".into(), "Option25x".into()),
        ("Shallow".into(), "Buried".into()),
    ] {
        assert!(shown.contains(&within) && !shown.contains(&past), "{past} in {shown}");
    }
    assert!(shown.matches("Frame").count() <= 32 && shown.contains("Frame"), "{shown}");
}

async fn typing(scene: &Scene) {
    for (characters, keys) in [(100, "Keys: 100."), (101, "Keys: 0.")] {
        let page = "<input aria-label=Field onkeypress='said.textContent = `Keys: ${++keys}.`'>\
                    <p id=said>Keys: 0.</p><script>keys = 0</script>";
        open(scene, &format!("typed{characters}"), page.into()).await;
        let typed = json!({ "action": "type", "ref": "Field", "text": letters(characters) });
        tool(&scene.me, "browser", typed).await.unwrap();
        let shown = tool(&scene.me, "browser", json!({ "action": "snapshot" })).await.unwrap();
        assert!(shown.contains(keys) && shown.contains(&letters(characters)), "{shown}");
    }
}

async fn uploads_to_a_page(scene: &Scene) {
    open(scene, "form", "<input type=file multiple aria-label=Files>".into()).await;
    scene.me.sh("seq 0 100 | xargs touch").await;
    let upload = async |count| {
        let arguments =
            json!({ "action": "upload", "ref": "Files", "path": numbered("#", count).join("\n") });
        tool(&scene.me, "browser", arguments).await
    };
    says(upload(101).await.unwrap_err(), "more than 100 files");
    upload(100).await.unwrap();
}
