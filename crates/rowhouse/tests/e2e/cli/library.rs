//! `instructions`, `skill` and `shared`.

use std::fs;

use rowhouse_testkit::{ScriptedModel, Stack, Wire};
use serde_json::json;

use super::{columns, run, run_with_input};
use crate::library::{draft, skill_file};

#[tokio::test]
async fn instructions_skills_and_shared_files_are_managed_by_name() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let (owner, folder) = (stack.operator(), tempfile::tempdir().unwrap());
    let command = || {
        let mut command = owner.command();
        command.current_dir(folder.path());
        command
    };

    let utf16: Vec<u8> =
        "\u{feff}Sei präzise.\r\nKurz.\r\n".encode_utf16().flat_map(u16::to_be_bytes).collect();
    run_with_input(command(), "instructions set - --scope team", &utf16).await.ok();
    run_with_input(command(), "instructions set - --agent assistant", b"You are Pip.").await.ok();
    run_with_input(command(), "instructions set - --team default", b"Only mine.").await.ok();
    assert_eq!(run(command(), "instructions show").await.ok(), "Only mine.\n");
    run(command(), "instructions clear").await.ok();
    let all = "[team]\nSei präzise.\nKurz.\n\n[agent assistant]\nYou are Pip.\n";
    assert_eq!(run(command(), "instructions list").await.ok(), all);
    run_with_input(command(), "instructions set -", b"caf\xe9").await.fails_with("not UTF-8");

    for (path, text) in [
        ("Notes/SKILL.md", "---\ndescription: Takes notes.\n---\n"),
        ("Notes/forms/a.txt", "A form."),
        ("Notes/.DS_Store", ""),
        ("broken/SKILL.md", "---\nname: broken\n---\n"),
    ] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let both = run(command(), "skill add broken Notes --scope team").await;
    both.fails_with("broken was not added: `SKILL.md` has no `description`");
    assert!(both.stderr.contains("Added notes for every box of the team"), "{both:?}");
    run(command(), "skill download notes").await.ok();
    assert!(
        run(command(), "skill add notes.zip").await.stderr.contains("takes the place of that of the team")
    );
    run(command(), "skill show notes").await.fails_with("Give --scope");
    let shown = run(command(), "skill show notes --scope member").await;
    assert!(shown.ok().ends_with("\n\nforms/a.txt (7 bytes)\n  | A form.\n"), "{shown:?}");
    run(command(), "skill remove notes --scope member").await.ok();

    for (name, decision) in [("kept", "accept"), ("dropped", "discard")] {
        draft(&model, &owner, &skill_file(name, "Drafted.")).await;
        run(command(), &format!("skill {decision} {name}")).await.ok();
    }
    run(command(), "skill discard kept").await.fails_with("was not found");
    let listed = columns(&run(command(), "skill list --json").await.json(), ["name", "scope", "draft"]);
    assert_eq!(listed, json!([["kept", "member", false], ["notes", "team", false]]));

    run(command(), "shared add Notes/forms --scope org").await.ok();
    assert!(run(command(), "shared list").await.ok().contains("/library/shared/forms"));
    assert_eq!(owner.sh("cat /library/shared/forms/a.txt").await, "A form.");
}
