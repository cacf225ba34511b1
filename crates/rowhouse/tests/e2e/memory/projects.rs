//! Projects.

use rowhouse_testkit::Reply;
use serde_json::{Value, json};

use super::{Talk, start, titles};

const PROJECTS: &str = "/api/v1/projects";

#[tokio::test]
async fn a_project_has_its_own_folder_instructions_and_memory_and_restarts_nothing() {
    let (_stack, model, ada) = start().await;
    let started = async || ada.sh("cut -d' ' -f22 /proc/1/stat").await;
    let first_start = started().await;
    let kitchen = json!({"name": "New Kitchen", "instructions": "\u{feff}Answer in\rcentimetres.\r\n"});
    assert_eq!(ada.post(PROJECTS, kitchen).await.ok()["folder"], "projects/new-kitchen");
    ada.post(PROJECTS, json!({"name": "App", "folder": "~/code//app/"})).await.ok();

    let (kitchen, app) = (Talk::new(&ada, Some("new kitchen")).await, Talk::new(&ada, Some("App")).await);
    let outside = Talk::new(&ada, None).await;
    let folder = async |talk: &Talk<'_>| talk.call("shell", json!({"command": "pwd"})).await.unwrap();
    kitchen.call("search", json!({"glob": "*"})).await.unwrap();
    kitchen.call("write", json!({"path": "plan.txt", "content": "An island."})).await.unwrap();
    assert_eq!(folder(&app).await.trim(), "/home/agent/code/app");
    assert!(kitchen.prompt(&model).await.contains("Answer in\ncentimetres."));
    assert!(!outside.prompt(&model).await.contains("centimetres"));

    assert!(kitchen.save("Worktop", "Oak, we decided.").await.contains("in this project"));
    kitchen.save("Profile", "Ada is tall.").await;
    let everywhere = json!({"action": "save", "title": "Allergy", "text": "Oak pollen.", "everywhere": true});
    kitchen.memory(everywhere).await.unwrap();
    assert!(kitchen.search("oak").await.contains("Worktop"));
    for elsewhere in [&app, &outside] {
        let found = elsewhere.search("oak").await;
        assert!(found.contains("Allergy") && !found.contains("Worktop"), "{found}");
    }
    assert!(app.prompt(&model).await.contains("Ada is tall."));
    assert_eq!(titles(&ada, "project=New+Kitchen").await, ["Worktop"]);

    let move_path = format!("/api/v1/conversations/{}/project", outside.id);
    ada.put(&move_path, json!({"project": "New Kitchen"})).await.ok();
    assert_eq!(outside.call("read", json!({"path": "plan.txt"})).await.unwrap().trim(), "An island.");
    assert!(outside.search("oak").await.contains("Worktop"));

    let removal = ada.delete(&format!("{PROJECTS}/New%20Kitchen")).await.ok();
    let kept = json!({"kept_folder": "projects/new-kitchen", "kept_conversations": 2, "deleted_memories": 1});
    assert_eq!(removal, kept);
    assert_eq!(ada.sh("cat projects/new-kitchen/plan.txt").await, "An island.");
    assert_eq!(folder(&kitchen).await.trim(), "/home/agent");
    assert_eq!(ada.get(&format!("/api/v1/conversations/{}", kitchen.id)).await.ok()["project"], Value::Null);
    assert_eq!(titles(&ada, "query=oak").await, ["Allergy"]);
    assert_eq!(started().await, first_start);
}

#[tokio::test]
async fn a_project_stays_in_one_agents_home_and_goes_with_that_agent() {
    let (stack, model, ada) = start().await;
    for folder in ["../other", "/etc", "a/../..", "~", ""] {
        let problem = ada.post(PROJECTS, json!({"name": "Out", "folder": folder})).await.problem(422);
        assert!(problem.contains("`folder`"), "{problem}");
    }
    ada.post(PROJECTS, json!({"name": ".."})).await.problem(422);
    ada.post(PROJECTS, json!({"name": "C++"})).await.ok();
    ada.post(PROJECTS, json!({"name": "c++ "})).await.problem(409);
    assert_eq!(ada.post(PROJECTS, json!({"name": "C#"})).await.ok()["folder"], "projects/c-2");

    stack.operator().post("/api/v1/agents", json!({"name": "writer"})).await.ok();
    ada.post(PROJECTS, json!({"name": "Novel", "agent": "writer"})).await.ok();
    let started = ada.post("/api/v1/conversations", json!({"project": "Novel"})).await.ok();
    assert_eq!(started["agent"], "writer");
    ada.post("/api/v1/conversations", json!({"project": "Novel", "agent": "assistant"})).await.problem(409);

    let conversation = ada.new_conversation().await;
    let path = format!("/api/v1/conversations/{conversation}/project");
    assert!(ada.put(&path, json!({"project": "Novel"})).await.problem(409).contains("`writer`"));
    let (reply, gate) = Reply::text("One moment.").pause_after(1);
    model.push(reply);
    let receipt = ada.send(&conversation, "hi").await;
    assert!(ada.put(&path, json!({"project": "C#"})).await.problem(409).contains("running"));
    gate.open();
    ada.finish(&conversation, &receipt).await;
    ada.put(&path, json!({"project": "C#"})).await.ok();
    assert_eq!(ada.put(&path, json!({"project": null})).await.ok()["project"], Value::Null);

    ada.post(super::MEMORIES, json!({"title": "Plot", "project": "Novel"})).await.ok();
    assert_eq!(titles(&ada, "query=plot").await, ["Plot"]);
    stack.operator().delete("/api/v1/agents/writer").await.ok();
    ada.get(&format!("{PROJECTS}/Novel")).await.problem(404);
    assert!(titles(&ada, "").await.is_empty());
}
