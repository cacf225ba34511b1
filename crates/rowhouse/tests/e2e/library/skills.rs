use rowhouse_testkit::Reply;
use serde_json::json;

use super::{
    audit_log, bundles, call_tool, path_of, prompt, skill_file, stack_with_model, stored, upload, zip, zip_of,
};

#[tokio::test]
async fn the_narrowest_skill_of_a_name_is_in_the_index_and_the_box_and_goes_with_its_scope() {
    let (stack, model) = stack_with_model().await;
    let (owner, ada) = (stack.operator(), stack.add_member("ada").await);
    owner.post("/api/v1/agents", json!({ "name": "other" })).await.ok();
    let mut added = Vec::new();
    for (who, scope, whose) in [
        (&ada, "member", "ada"),
        (&owner, "agent&agent=assistant", "assistant"),
        (&owner, "team", "team"),
        (&owner, "org", "org"),
        (&owner, "agent&agent=other", "other"),
    ] {
        let archive = zip(&[
            ("Report\\skill.md", &skill_file("report", &format!("Use when: {whose}")).replace('\n', "\r\n")),
            ("Report\\scripts\\run", &format!("#!/bin/sh\r\necho {whose}\r\n")),
            ("__MACOSX/Report/._skill.md", ""),
        ]);
        added.push((who, whose, upload(who, &format!("kind=skill&scope={scope}"), archive).await.ok()));
    }
    assert_eq!(stored(&stack, "edge/objects"), 5);
    assert_eq!(added[2].2["overridden_by"], json!(["agent"]));
    assert_eq!(bundles(&ada).await[4]["overrides"], json!(["org", "team", "agent"]));
    assert!(prompt(&model, &owner).await.contains("- report: Use when: assistant"));
    assert!(ada.delete(&path_of(&added[2].2)).await.problem(403).contains("admin"));

    ada.sh("touch /tmp/never-restarted").await;
    for (who, whose, skill) in &added[..4] {
        let command = "ls /tmp; cd /library/skills/report; tail -1 SKILL.md; scripts/run";
        model.push(Reply::tool("shell", json!({ "command": command })));
        let turn = ada.chat("Report.").await;
        let output = turn.of_type("tool_result")[0]["output"].as_str().unwrap();
        assert_eq!(output.trim_end(), format!("never-restarted\nThe steps of report.\n{whose}"));
        let prompt = super::last_prompt(&model);
        assert!(prompt.contains(&format!("- report: Use when: {whose}")), "{prompt}");
        assert!(prompt.matches("- report").count() == 1 && !prompt.contains("The steps"), "{prompt}");
        who.delete(&path_of(skill)).await.ok();
    }
    assert!(!prompt(&model, &ada).await.contains("# Skills"));
    for member in [&ada, &owner] {
        assert_eq!(member.sh("ls -A /library/skills").await, "");
    }
    let log = audit_log(&stack).await;
    assert_eq!([log.matches("skill.add report").count(), log.matches("skill.remove report").count()], [4, 3]);
    assert!(!log.contains("for member"), "{log}");

    for text in ["Old.", "New."] {
        upload(&ada, "kind=skill", skill_file("own", text)).await.ok();
    }
    assert!(ada.sh("cat /library/skills/own/SKILL.md").await.contains("New."));
    // Generations keep the four that were not a member's own.
    assert_eq!([stored(&stack, "edge/objects"), stored(&stack, "boxes/libraries")], [4 + 1, 1]);
    owner.delete("/api/v1/members/ada").await.ok();
    owner.delete("/api/v1/agents/other").await.ok();
    assert_eq!([stored(&stack, "edge/objects"), stored(&stack, "boxes/libraries")], [4, 0]);
}

#[tokio::test]
async fn a_zip_that_climbs_links_or_swells_is_refused_and_a_full_scope_keeps_a_short_index() {
    let (stack, model) = stack_with_model().await;
    let ada = stack.add_member("ada").await;
    let with = |entry| zip_of(json!([["a/SKILL.md", skill_file("a", "Fine."), 0o644, 1], entry]));
    for (entry, status, reason) in [
        (json!(["a/../../out", "x", 0o644, 1]), 422, "leads out of its folder"),
        (json!(["..\\out", "x", 0o644, 1]), 422, "leads out of its folder"),
        (json!(["/tmp/out", "x", 0o644, 1]), 422, "leads out of its folder"),
        (json!(["a/link", "../../out", 0o120_777, 1]), 422, "is a link"),
        (json!(["a/large", "0", 0o644, 33 << 20]), 413, "more than 32 MiB"),
    ] {
        let answer = upload(&ada, "kind=skill", with(entry.clone())).await;
        assert!(answer.problem(status).contains(reason), "{entry}");
    }
    let climbing = upload(&ada, "kind=shared&file_name=a.zip", zip(&[("../out", "")])).await;
    assert!(climbing.problem(422).contains("leads out of its folder"));
    assert!(upload(&ada, "kind=skill", "# Steps").await.problem(422).contains("`---`"));
    assert!(upload(&ada, "kind=skill", vec![b'a'; 35 << 20]).await.problem(413).contains("32 MiB"));
    assert_eq!((bundles(&ada).await.len(), stored(&stack, "edge/objects")), (0, 0));

    // A document is a zip too, and stays whole.
    let shared = upload(&ada, "kind=shared&file_name=Price%20List.xlsx", zip(&[("sheet", "")])).await.ok();
    assert_eq!(shared["path"], "/library/shared/price-list");
    let bare = prompt(&model, &ada).await;
    assert!(bare.contains("/library/shared:\n- price-list/"), "{bare}");
    let long = |number: usize| {
        skill_file(&format!("{}-{number}", "n".repeat(60)), &format!("{number}x ").repeat(200))
    };
    for number in 1..100 {
        upload(&ada, "kind=skill", long(number)).await.ok();
    }
    assert!(upload(&ada, "kind=skill", long(100)).await.problem(409).contains("can hold 100"));
    upload(&ada, "kind=skill", long(99)).await.ok();
    assert_eq!(stored(&stack, "edge/objects"), 100);

    let full = prompt(&model, &ada).await;
    assert!(full.len() - bare.len() < 4400 && full.contains("more: search them"), "{full}");
    assert!(!full.contains("n-99"));
    let found = call_tool(&model, &ada, json!({ "action": "list", "text": "99X" })).await.unwrap();
    assert!(found.contains("n-99: 99x 99x") && !found.contains("n-98"), "{found}");
    assert_eq!(ada.sh("ls /library/skills | wc -l; ls /library/shared/*").await, "99\nPrice List.xlsx");
}
