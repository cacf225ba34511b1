//! `memory`, `project` and `chat --project`.

use rowhouse_testkit::{ScriptedModel, Stack, Wire};
use serde_json::json;

use super::screen::Screen;
use super::{columns, run, run_with_input};

#[tokio::test]
async fn notes_facts_and_projects_are_kept_from_the_command_line() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let rowhouse = async |line: &str| run(stack.command(), line).await;

    rowhouse("project create Trip --instructions Metric.").await.ok();
    rowhouse("project set Trip --instructions-file /dev/null").await.fails_with("is empty");
    rowhouse("agent set assistant --persona-file /dev/null").await.fails_with("is empty");
    let chat = rowhouse("chat --project trip --json -- run: pwd").await.json();
    assert!(chat["answer"].as_str().unwrap().contains("/home/agent/projects/trip"), "{chat}");
    rowhouse("chat --project nowhere hi").await.fails_with("no such project");

    let saved = b"\xef\xbb\xbfSleep in [[Oslo]].\r\nThen north.\r\n";
    run_with_input(stack.command(), "memory note Route --project Trip", saved).await.ok();
    assert_eq!(rowhouse("memory show route").await.ok(), "Sleep in [[Oslo]].\nThen north.\n");
    let fact = rowhouse("memory fact Oslo in Sweden").await.ok().trim().to_owned();
    rowhouse(&format!("memory edit {fact} --fact Oslo in Norway")).await.ok();
    let graph = rowhouse("memory graph --about oslo").await;
    assert_eq!(graph.ok(), "Oslo -[in]-> Norway\nRoute -[links to]-> Oslo\n");

    rowhouse("memory note Route Home.").await.ok();
    rowhouse("memory delete Route").await.fails_with("Several notes");
    rowhouse("memory delete Route --scope member").await.ok();
    rowhouse(&format!("memory move {fact} --scope team")).await.ok();
    let found = rowhouse("memory search norway --json").await.json();
    assert_eq!(columns(&found, ["title", "scope"]), json!([["Oslo in Norway", "team"]]));

    rowhouse("project set Trip --name Norway").await.ok();
    rowhouse(&format!("project move {}", chat["conversation"].as_str().unwrap())).await.ok();
    let projects = rowhouse("project list --json").await.json();
    assert_eq!(columns(&projects, ["name", "conversations", "memories"]), json!([["Norway", 0, 1]]));
    let deleted = rowhouse("project delete Norway").await;
    assert!(
        deleted.ok().is_empty() && deleted.stderr.contains("Kept: the folder ~/projects/trip"),
        "{deleted:?}"
    );
}

#[tokio::test]
async fn a_person_is_shown_all_of_a_note_before_it_is_shared() {
    let stack = Stack::start().await;
    let note = json!({"title": "Wifi", "text": "Upstairs.\nThe PIN is 1234.\u{e0041}"});
    stack.operator().post("/api/v1/memories", note).await.ok();

    let mut screen = Screen::open(stack.command(), "memory move Wifi --scope team");
    let shown = screen.see("[y/N] ").await;
    assert!(shown.contains(r"  | The PIN is 1234.\u{e0041}"), "{shown}");
    screen.press("n\r").await;
    assert_ne!(screen.close().await, Some(0));
    assert_eq!(run(stack.command(), "memory list --scope team --json").await.json(), json!([]));
}
