use serde_json::json;

use super::{audit_log, last_prompt, prompt, stack_with_model};

#[tokio::test]
async fn every_scopes_instructions_and_agents_md_reach_the_prompt_and_a_members_reach_nobody_else() {
    let (stack, model) = stack_with_model().await;
    let (owner, ada) = (stack.operator(), stack.add_member("ada").await);
    for (who, instructions) in [
        (&ada, json!({ "text": "Call me Countess." })),
        (&owner, json!({ "scope": "team", "text": "\u{feff}Use metres.\r\nAnd grams.\r\n" })),
        (&owner, json!({ "scope": "org", "text": "Cite sources." })),
        (&owner, json!({ "scope": "agent", "agent": "assistant", "text": "You are Pip." })),
    ] {
        who.put("/api/v1/instructions", instructions).await.ok();
    }
    assert_eq!(ada.get("/api/v1/agents/assistant").await.ok()["persona"], "You are Pip.");
    let persona =
        async |text: &str| owner.patch("/api/v1/agents/assistant", json!({ "persona": text })).await;
    assert_eq!(persona("\u{feff}You are Pip.\r\n").await.ok()["persona"], "You are Pip.");
    persona("Y\0o\0u\0").await.problem(422);
    let shared =
        "You are Pip.\n\n# From the organisation\nCite sources.\n\n# From the team\nUse metres.\nAnd grams.";
    let adas = prompt(&model, &ada).await;
    assert!(adas.starts_with(&format!("{shared}\n\n# From the user\nCall me Countess.")), "{adas}");
    assert_eq!(prompt(&model, &ada).await, adas);

    let (owners, log) = (prompt(&model, &owner).await, audit_log(&stack).await);
    assert!(owners.starts_with(shared) && !owners.contains("Countess"), "{owners}");
    assert_eq!(log.matches("instructions.set").count(), 3, "{log}");
    assert!(!log.contains("instructions.set member") && !log.contains("Cite"), "{log}");
    let too_long = ada.put("/api/v1/instructions", json!({ "text": "a".repeat(65 << 10) })).await;
    assert!(too_long.problem(413).contains("64 KiB"));

    // As Windows PowerShell saves it.
    ada.sh(r"printf '\377\376H\0\351\0\r\0\n\0!\0' > Agents.md").await;
    assert_eq!(
        prompt(&model, &ada).await,
        format!("{adas}\n\n# From AGENTS.md in the working folder\nHé\n!")
    );
    let project = ada.post("/api/v1/projects", json!({ "name": "Shed" })).await.ok();
    ada.sh("mkdir -p projects/shed; echo Use oak. > projects/shed/AGENTS.md").await;
    let inside = ada.post("/api/v1/conversations", json!({ "project": project["id"] })).await.ok();
    ada.chat_in(inside["id"].as_str().unwrap(), "Hello.").await.answer();
    assert!(last_prompt(&model).ends_with("working folder\nUse oak.") && !last_prompt(&model).contains("Hé"));

    for (script, notice, longest) in [
        ("yes 取 | head -c 40000 > AGENTS.md", "only the first 32 KiB", 33 << 10),
        (r"printf 'caf\351' > AGENTS.md", "not UTF-8", 0),
        ("rm A*.md; mkfifo AGENTS.md", "is a pipe", 0),
    ] {
        ada.sh(script).await;
        let turn = ada.chat("Hello.").await;
        turn.answer();
        assert!(turn.of_type("notice")[0]["text"].as_str().unwrap().contains(notice), "{turn:?}");
        assert!((longest / 2..=longest).contains(&(last_prompt(&model).len() - adas.len())), "{script}");
    }
}
