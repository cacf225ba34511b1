//! Memory and projects.

use super::*;

const NEW_KEY: &str = "name_key = 'copy' || n";

#[tokio::test]
async fn memory_keeps_to_its_bounds() {
    in_turn!(Scene::set().await;
        notes_and_facts, links_and_the_graph, searching_memory, projects, counts_of_memories,
    );
}

async fn notes_and_facts(scene: &Scene) {
    let ada = scene.member().await;
    let note = Form::new(&ada, "POST memories", json!({ "title": "Note #", "text": "Tea." }));
    note.bytes("text", 16 * KIB, 413, "16").await;
    note.characters("title", 200).await;
    note.up_to(1500, 413, "1500", |size| json!({ "title": "Profile", "text": letters(size) })).await;
    for part in ["subject", "relation", "object"] {
        let fact = |count| {
            let mut fact = json!({ "subject": "Ada", "relation": "likes", "object": "tea" });
            fact[part] = "é".repeat(count).into();
            json!({ "fact": fact })
        };
        Form::new(&ada, "POST memories", json!({})).up_to(200, 422, "200 characters", fact).await;
    }
}

async fn links_and_the_graph(scene: &Scene) {
    let ada = scene.member().await;
    let links = numbered("[[link#]]", 101).join(" ");
    assert_eq!(
        ask(&ada, "POST memories", json!({ "title": "Index", "text": links })).await.ok()["text"],
        links
    );
    for (name, backlinks) in [("link99", 1), ("link100", 0)] {
        assert_eq!(length(&get(&ada, &format!("memories?about={name}")).await["items"]), backlinks, "{name}");
    }

    // All of these facts join the same two names.
    let bob = scene.member().await;
    let add = async |relation: &str| {
        let fact = json!({ "subject": "Bob", "relation": relation, "object": "tea" });
        ask(&bob, "POST memories", json!({ "fact": fact })).await.ok();
        get(&bob, "memories/graph").await["truncated"].take()
    };
    add("likes").await;
    scene.rows_of("memories", &bob).grow_to(299, &[NEW_ID, NEW_KEY]).await;
    assert_eq!([add("brews").await, add("spills").await], [false, true]);
}

async fn searching_memory(scene: &Scene) {
    let ada = scene.member().await;
    let search = async |size| send(&ada, &format!("GET memories?query={}", letters(size)), "").await;
    up_to(KIB, 413, "1 KiB", search).await;
    for title in numbered("Oolong #", 9) {
        ask(&ada, "POST memories", json!({ "title": title, "text": "tea ".repeat(200) })).await.ok();
    }
    let found = tool(&ada, "memory", json!({ "action": "search", "query": "tea" })).await.unwrap();
    assert_eq!(found.matches("Oolong").count(), 8, "{found}");
    assert!((8 * 80..=8 * 100).contains(&found.matches("tea").count()), "{found}");
}

async fn projects(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST projects", json!({ "name": "Project #" }));
    form.characters("name", 60).await;
    form.bytes("folder", 255, 422, "255 bytes").await;
    form.bytes("instructions", 16 * KIB, 413, "16 KiB").await;
    let add = async |number| ask(&ada, "POST projects", json!({ "name": format!("New {number}") })).await;
    scene.rows_of("projects", &ada).hold(100, &[NEW_ID, NEW_NAME, NEW_KEY], add).await;
}

async fn counts_of_memories(scene: &Scene) {
    let ada = scene.member().await;
    ask(&ada, "POST rooms", json!({ "slug": "site" })).await.ok();
    for (whose, condition, bound) in [
        (json!({}), format!("member_id = '{}'", ada.id), 10_000),
        (json!({ "scope": "team" }), "member_id IS NULL AND room_id IS NULL".into(), 10_000),
        (json!({ "scope": "room", "room": "site" }), "room_id IS NOT NULL".into(), 1000),
    ] {
        let add = async |number| {
            let mut note = whose.clone();
            (note["title"], note["text"]) = (format!("Note {number}").into(), "Tea.".into());
            ask(&ada, "POST memories", note).await
        };
        scene.rows("memories", &condition).hold(bound, &[NEW_ID, NEW_KEY], add).await;
    }
}
