//! `config export`, `diff` and `apply`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rowhouse_testkit::Stack;
use serde_json::json;

use super::{apply, configured, edit, expect_config, exported, items, newest, notices};

const CODER: &str = "git/teams/default/agents/coder/agent.toml";

#[tokio::test]
async fn an_export_makes_another_server_the_same() {
    let ((stack, _model), other) = tokio::join!(configured(), Stack::start());
    expect_config(&stack, "export git", 0, "Wrote generation 13");
    let script = stack.scratch().join("git/teams/default/skills/review/run.sh");
    fs::write(&script, "#!/bin/sh\necho reviewed\n").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    expect_config(&stack, "apply git", 0, "# run.sh: added");
    expect_config(&stack, "export git", 1, "--force");
    expect_config(&stack, "export git --force", 0, "Wrote generation 14");
    assert_eq!(fs::metadata(&script).unwrap().permissions().mode() & 0o100, 0o100);
    expect_config(&stack, "diff git", 0, "Nothing to change");

    fs::rename(stack.scratch().join("git"), other.scratch().join("git")).unwrap();
    expect_config(&other, "diff git", 3, "added provider openai of the org");
    assert_eq!(newest(&other.operator()).await, 1);
    expect_config(
        &other,
        "apply git -m abc123",
        0,
        "has no key. Enter it with `rowhouse provider set openai",
    );
    assert_eq!(exported(&other.operator()).await, exported(&stack.operator()).await);
    expect_config(&other, "log", 0, "abc123");
    expect_config(&other, "apply git --prune", 0, "Nothing to change in generation 2.");
}

#[tokio::test]
async fn apply_keeps_keys_removes_only_when_told_and_overwrites_nothing_unseen() {
    let (stack, _model) = configured().await;
    let owner = stack.operator();
    expect_config(&stack, "export git", 0, "");
    edit(&stack, CODER, "cpus = 0.5", "cpus = 1");
    edit(&stack, "git/org.toml", "api = \"openai\"", "api = \"openai\"\nconcurrency = 2");
    let rule = json!({ "scope": "org", "effect": "deny", "host": "ads.test" });
    owner.post("/api/v1/egress/rules", rule).await.ok();
    let passing = json!({ "scope": "org", "effect": "allow", "host": "today.test", "expires_in_s": 3600 });
    owner.post("/api/v1/egress/rules", passing).await.ok();

    expect_config(&stack, "apply git", 1, "has changed since you looked");
    expect_config(&stack, "diff git", 3, "removed only with --prune:\n  rule deny ads.test of the org\n");
    expect_config(&stack, "apply git", 0, "  -cpus = 0.5\n  +cpus = 1.0\n");
    assert_eq!(items(&owner, "egress/rules").await.len(), 3);
    expect_config(&stack, "apply git --prune", 0, "removed rule deny ads.test");
    assert_eq!(items(&owner, "egress/rules").await.len(), 2);
    expect_config(&stack, "diff git", 0, "Nothing to change");
    owner.chat("The key is still there.").await.answer();

    edit(&stack, "git/teams/default/team.toml", "/mcp", "/elsewhere");
    expect_config(&stack, "apply git", 1, "would delete the connector's token");
    edit(&stack, "git/org.toml", "/v1", "/v2");
    expect_config(&stack, "apply git", 1, "would delete the provider's key");
}

#[tokio::test]
async fn one_fault_keeps_all_of_the_files_out() {
    let (stack, _model) = configured().await;
    let owner = stack.operator();
    let before = (newest(&owner).await, exported(&owner).await);
    expect_config(&stack, "export git", 0, "");
    edit(&stack, "git/org.toml", "team_providers = true", "team_providers = false");
    edit(&stack, CODER, "openai/scripted", "openai/missing");
    expect_config(&stack, "apply git", 1, "coder/agent.toml, line 4: `model` names `openai/missing`");
    assert_eq!((newest(&owner).await, exported(&owner).await), before);

    for (path, text, expected) in [
        ("teams/lab/team.toml", "", "There is no team `lab`"),
        ("teams/default/teams.toml", "", "No file is expected here"),
        ("teams/default/agents/new/agent.toml", "[egress]", "has no table `[agent]`"),
        ("teams/default/agents/new/agent.toml", "[agent]\n\nmemory_mib = 1", "line 3: `memory_mib` must be"),
        (
            "org.toml",
            &"[[rule]]\neffect = \"deny\"\nhost = \"a.test\"\n".repeat(2),
            "already at org.toml, line 1",
        ),
    ] {
        let refusal = apply(&owner, path, text).await.problem(422);
        assert!(refusal.starts_with(path) && refusal.contains(expected), "{refusal}");
    }

    let root = stack.scratch().join("git");
    fs::write(root.join("teams/default/team.toml.txt"), "").unwrap();
    expect_config(&stack, "diff git", 1, "team.toml.txt is not read");
    symlink("../../../org.toml", root.join("teams/default/skills/linked")).unwrap();
    expect_config(&stack, "diff git", 1, "linked is a link");
    fs::create_dir(stack.scratch().join("empty")).unwrap();
    expect_config(&stack, "apply empty --prune", 1, "holds no configuration");
}

#[tokio::test]
async fn a_teams_folder_is_not_taken_for_the_orgs() {
    let (stack, _model) = configured().await;
    let before = newest(&stack.operator()).await;
    expect_config(&stack, "export git", 0, "");
    expect_config(&stack, "apply git/teams/default", 1, "holds team.toml");
    expect_config(&stack, "apply git/teams/default/agents/coder", 1, "holds agent.toml");
    expect_config(&stack, "export git/teams/default --force", 1, "holds team.toml");
    expect_config(&stack, "diff git/org.toml", 1, "is not a folder");
    assert_eq!(newest(&stack.operator()).await, before);
    expect_config(&stack, "diff git --prune", 0, "Nothing to change");
}

#[tokio::test]
async fn a_team_is_said_to_stay_as_it_is_only_if_no_file_is_for_it() {
    let stack = Stack::start().await;
    let owner = stack.operator();
    let told = notices(&apply(&owner, "org.toml", "# Nothing.").await.ok());
    assert_eq!(told, "The team default is not in the files, and stays as it is.");
    let told = notices(&apply(&owner, "teams/default/agents/new/agent.toml", "[agent]").await.ok());
    assert_eq!(told, "The team default has no team.toml, so it keeps all that the files lack.");
}
