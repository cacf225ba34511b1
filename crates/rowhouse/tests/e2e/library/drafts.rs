use serde_json::json;

use super::{audit_log, bundles, call_tool, draft, path_of, prompt, skill_file, stack_with_model, upload};

#[tokio::test]
async fn a_draft_does_nothing_until_its_member_accepts_the_very_one_that_they_read() {
    let (stack, model) = stack_with_model().await;
    let (owner, ada) = (stack.operator(), stack.add_member("ada").await);
    upload(&owner, "kind=skill&scope=team", skill_file("deploy", "The team's way.")).await.ok();
    let before = prompt(&model, &ada).await;

    let read = draft(&model, &ada, &skill_file("deploy", "A first try.")).await;
    assert_eq!((&read["overrides"], &read["created_by"]), (&json!(["team"]), &json!("assistant")));
    let text = skill_file("deploy", "A second try.");
    ada.sh(&format!("mkdir new; cd new; printf %s '{text}' > SKILL.md; printf '#!/bin/sh\\necho ran' > run"))
        .await;
    call_tool(&model, &ada, json!({ "action": "draft", "path": "new" })).await.unwrap();
    assert_eq!(prompt(&model, &ada).await, before);
    assert_eq!(ada.sh("ls /library/skills/deploy").await, "SKILL.md");
    assert!(!call_tool(&model, &ada, json!({ "action": "list" })).await.unwrap().contains("try"));
    assert_eq!(bundles(&owner).await.len(), 1);

    let accept = async |bundle| ada.post(&format!("{}/accept", path_of(bundle)), json!({})).await;
    assert_eq!(accept(&read).await.status, 404);
    let newer = bundles(&ada).await.remove(1);
    let files = ada.get(&path_of(&newer)).await.ok()["files"].clone();
    assert_eq!((&files[0]["text"], &files[1]["text"]), (&json!(text), &json!("#!/bin/sh\necho ran")));
    accept(&newer).await.ok();
    assert!(accept(&newer).await.problem(409).contains("in use already"));
    assert!(prompt(&model, &ada).await.contains("- deploy: A second try."));
    assert_eq!(ada.sh("/library/skills/deploy/run").await, "ran");
    assert_eq!(audit_log(&stack).await.matches("deploy").count(), 1);

    // Nor does a later draft touch what was accepted.
    draft(&model, &ada, &skill_file("deploy", "A third try.")).await;
    assert!(prompt(&model, &ada).await.contains("- deploy: A second try."));

    ada.sh(r"printf '\377' > new/picture").await;
    for (arguments, reason) in [
        (json!({ "action": "draft", "path": "new" }), "only text"),
        (json!({ "action": "draft", "path": "missing" }), "does not exist"),
        (json!({ "action": "draft", "text": "No front matter." }), "`---`"),
        (json!({ "action": "draft", "text": "a".repeat(257 << 10) }), "256 KiB"),
        (json!({ "action": "accept", "text": "deploy" }), "`action`"),
    ] {
        let refusal = call_tool(&model, &ada, arguments).await.unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
    let another = |number| json!({ "action": "draft", "text": skill_file(&format!("s{number}"), "More.") });
    let first = rowhouse_testkit::Reply::tool("skill", another(0));
    model.push((1..25).fold(first, |reply, number| reply.and_tool("skill", another(number))));
    ada.chat("Draft many.").await.answer();
    assert_eq!(bundles(&ada).await.iter().filter(|bundle| bundle["draft"] == true).count(), 20);
}
