//! Who reaches whose memory.

use serde_json::{Value, json};

use super::{MEMORIES, Talk, listed, path_of, start, titles};

#[tokio::test]
async fn no_member_admin_or_box_reaches_anothers_memory() {
    let (stack, _model, ada) = start().await;
    let project = ada.post("/api/v1/projects", json!({"name": "Move"})).await.ok();
    let (project, talk) = (project["id"].as_str().unwrap(), Talk::new(&ada, Some("Move")).await);
    talk.save("Safe", "The code is quokka. [[Bank]]").await;
    ada.post(MEMORIES, json!({"title": "Bank", "text": "The password is quokka."})).await.ok();
    let hers = listed(&ada, "query=quokka").await;
    assert_eq!((hers.len(), talk.search("quokka").await.matches("quokka").count()), (2, 2));

    for other in [stack.add_member("bob").await, stack.add_member_as("root", "admin").await, stack.operator()]
    {
        for query in ["", "query=quokka", "about=Bank", "scope=team", "scope=member"] {
            assert!(listed(&other, query).await.is_empty(), "{query}");
        }
        assert_eq!(other.get(&format!("{MEMORIES}/graph?about=Bank")).await.ok()["nodes"], json!([]));
        for path in hers.iter().map(path_of) {
            other.get(&path).await.problem(404);
            other.patch(&path, json!({"scope": "team"})).await.problem(404);
            other.delete(&path).await.problem(404);
        }
        other.get(&format!("{MEMORIES}?project={project}")).await.problem(404);
        other.post(MEMORIES, json!({"title": "Planted", "project": project})).await.problem(404);
        other.post("/api/v1/conversations", json!({ "project": project })).await.problem(404);

        let theirs = Talk::new(&other, None).await;
        let into_hers = json!({ "project": project });
        other.put(&format!("/api/v1/conversations/{}/project", theirs.id), into_hers).await.problem(404);
        assert_eq!(theirs.search("quokka").await, "Nothing in memory matches.");
        for action in ["read", "forget"] {
            theirs.memory(json!({"action": action, "title": "Bank"})).await.unwrap_err();
        }
        theirs.memory(json!({"action": "replace", "title": "Bank", "text": "Mine."})).await.unwrap();
    }
    assert_eq!(listed(&ada, "query=quokka").await, hers);
}

#[tokio::test]
async fn only_a_person_shares_memory_and_its_conversation_stays_private() {
    let (stack, _model, ada) = start().await;
    let (bob, admin) = (stack.add_member("bob").await, stack.add_member_as("root", "admin").await);
    // An admin's box has no more say than anyone's.
    let (talk, admins) = (Talk::new(&ada, None).await, Talk::new(&admin, None).await);
    let shared_at_once = json!({"action": "save", "title": "Wifi", "text": "Upstairs.", "scope": "team"});
    admins.memory(shared_at_once).await.unwrap_err();
    talk.save("Wifi", "The router is in the attic.").await;
    assert!(titles(&bob, "").await.is_empty());

    let path = path_of(&listed(&ada, "").await[0]);
    let shared = ada.patch(&path, json!({"scope": "team"})).await.ok();
    assert_eq!(shared["source"]["conversation"], talk.id);
    let seen = bob.get(&path).await.ok();
    assert_eq!(
        (&seen["author"], &seen["source"], &seen["editable"]),
        (&json!("ada"), &Value::Null, &json!(false))
    );
    let recalled = admins.search("router").await;
    assert!(
        recalled.contains("attic") && recalled.contains("by ada") && !recalled.contains("conv_"),
        "{recalled}"
    );

    for talk in [&talk, &admins] {
        let refusal = talk.memory(json!({"action": "forget", "title": "Wifi"})).await.unwrap_err();
        assert!(refusal.contains("only people change"), "{refusal}");
        talk.memory(json!({"action": "replace", "title": "Wifi", "text": "Call me."})).await.unwrap();
    }
    assert_eq!(listed(&bob, "").await, [seen]);

    bob.patch(&path, json!({"text": "Mine."})).await.problem(403);
    bob.delete(&path).await.problem(403);
    admin.patch(&path, json!({"scope": "member"})).await.problem(403);
    let edited = admin.patch(&path, json!({"text": "The router is in the cellar."})).await.ok();
    assert_eq!((&edited["author"], &edited["source"]), (&json!("ada"), &Value::Null));
    assert_eq!(ada.get(&path).await.ok()["source"], shared["source"]);

    assert!(ada.patch(&path, json!({"scope": "member"})).await.problem(409).contains("already"));
    ada.patch(&path, json!({"scope": "member", "title": "Router"})).await.ok();
    assert!(titles(&bob, "query=router").await.is_empty());
    ada.patch(&path, json!({"scope": "team"})).await.ok();

    let audit = stack.operator().get("/api/v1/audit").await.ok().to_string();
    assert!(["memory.share", "memory.change", "memory.unshare"].iter().all(|action| audit.contains(action)));
    assert!(!audit.contains("Wifi") && !audit.contains("outer"), "{audit}");

    stack.operator().delete("/api/v1/members/ada").await.ok();
    assert_eq!(titles(&bob, "query=cellar").await, ["Router"]);
    assert_eq!(bob.get(&path).await.ok()["author"], Value::Null);
    admin.delete(&path).await.ok();
    assert!(titles(&bob, "").await.is_empty());
}
