//! Schedules and triggers that start workflows.

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, eventually};
use serde_json::json;

use super::{HOUR, SCHEDULES, Scene, add, get, inbox, items, runs_are, text};
use crate::cli::run;

const WORKFLOWS: &str = "/api/v1/workflows";

const GREETING: &str = r#"
[inputs.who]
default = "world"

[[step]]
name = "greet"
script = 'test "$WHO" != nobody && echo "Hello, $WHO."'
env = { WHO = "{{ inputs.who }}" }
"#;

async fn activate(member: &Client, name: &str, rest: &str) -> Answer {
    member.post(WORKFLOWS, json!({ "text": format!("name = \"{name}\"\n{rest}") })).await
}

fn greeting_at(cron: &str) -> String {
    format!("[schedule]\ncron = \"{cron}\"\n{GREETING}")
}

#[tokio::test]
async fn a_workflows_own_schedule_runs_it_and_follows_its_versions() {
    let Scene { ada, stack, model } = Scene::set().await;
    add(&ada, "greet", "Hello.", json!({ "when": { "cron": "0 0 1 1 *" } })).await;
    let never = json!({ "text": format!("name = \"greet\"\n{}", greeting_at("0 9 31 2 *")) });
    ada.post("/api/v1/workflow-checks", never).await.problem(422);
    activate(&ada, "greet", &greeting_at("0 9 * * 1")).await.ok();
    let schedule = get(&ada, "greet 2").await;
    assert_eq!([&schedule["workflow"], &schedule["next_at"]], ["greet", "2026-10-26T08:00:00.000Z"]);

    stack.clock().set("2026-11-03T09:00:00+01:00");
    let late = runs_are(&ada, "greet 2", &["delivered"]).await.remove(0);
    let detail = ada.get(&format!("/api/v1/workflow-runs/{}", text(&late["id"]))).await.ok();
    assert!(late["late"] == true && detail["source"] == "schedule", "{late} {detail}");
    assert_eq!(inbox(&ada).await[0].trim(), "result: greet: Hello, world.");
    assert!(model.requests().is_empty());

    // What its member has set outlasts a version with the same timing, and a pause outlasts any.
    let path = format!("{SCHEDULES}/greet 2");
    ada.patch(&path, json!({ "paused": true, "when": { "cron": "0 7 * * 1" } })).await.ok();
    activate(&ada, "greet", &format!("# Again.\n{}", greeting_at("0 9 * * 1"))).await.ok();
    assert_eq!(get(&ada, "greet 2").await["when"]["cron"], "0 7 * * 1");
    stack.operator().post("/api/v1/agents", json!({ "name": "other" })).await.ok();
    activate(&ada, "greet", &format!("agent = \"other\"\n{}", greeting_at("0 9 * * 2"))).await.ok();
    let moved = get(&ada, "greet 2").await;
    assert_eq!([&moved["when"]["cron"], &moved["state"], &moved["agent"]], ["0 9 * * 2", "paused", "other"]);

    activate(&ada, "greet", GREETING).await.ok();
    ada.get(&path).await.problem(404);
    ada.post(&format!("{WORKFLOWS}/greet/versions/1/activate"), json!({})).await.ok();
    assert_eq!(get(&ada, "greet 2").await["state"], "active");
    ada.delete(&format!("{WORKFLOWS}/greet")).await.ok();
    assert_eq!(items(&ada, SCHEDULES).await.len(), 1);
}

#[tokio::test]
async fn a_schedules_runs_of_a_workflow_never_overlap_and_pause_it_by_failing() {
    let Scene { ada, stack, model: _model } = Scene::set().await;
    let rowhouse = async |line: &str| run(ada.command(), line).await;
    activate(&ada, "greet", GREETING).await.ok();
    activate(&ada, "ask", "[[step]]\nname = \"ask\"\napproval = \"May I?\"").await.ok();
    rowhouse("schedule add x --workflow greet --every 1h -i whom=x").await.fails_with("It takes `who`");
    rowhouse("schedule add x --workflow greet --every 1h --limit 5m").await.fails_with("no time limit");
    rowhouse("schedule add x Hello --every 1h -i who=x").await.fails_with("only for a workflow");
    let bob = stack.add_member("bob").await;
    run(bob.command(), "schedule add x --workflow greet --every 1h").await.fails_with("no such workflow");
    rowhouse("schedule add failing --workflow greet --every 1h -i who=nobody").await.ok();
    rowhouse("schedule add slow --workflow ask --every 1h").await.ok();

    let (failing, slow) = (["failed"; 3], ["waiting", "skipped", "skipped"]);
    for hours in 1..=3 {
        stack.clock().advance(HOUR);
        runs_are(&ada, "failing", &failing[..hours]).await;
        runs_are(&ada, "slow", &slow[..hours]).await;
    }
    rowhouse("schedule run slow").await.fails_with("never overlap");
    assert_eq!(get(&ada, "failing").await["state"], "failed");
    let told = inbox(&ada).await;
    assert!(told.len() == 2 && told[0].starts_with("failure: greet failed 3 times in a row"), "{told:?}");

    rowhouse("schedule set failing -i who=Ada").await.ok();
    rowhouse("schedule run failing").await.ok();
    runs_are(&ada, "failing", &["failed", "failed", "failed", "delivered"]).await;
    assert_eq!(inbox(&ada).await[0].trim(), "result: greet: Hello, Ada.");

    // Skipped runs do not pile up behind the one that waits.
    let runs = async || items(&ada, &format!("{SCHEDULES}/slow/runs")).await;
    for _ in 0..9 {
        let latest = runs().await[0]["id"].clone();
        stack.clock().advance(HOUR);
        eventually("another is skipped", async || (runs().await[0]["id"] != latest).then_some(())).await;
    }
    assert_eq!(runs().await.len(), 1 + 10);

    // A run that failed for its schedule's inputs is not retried without them.
    let renamed = GREETING.replace("inputs.who", "inputs.whom");
    activate(&ada, "greet", &renamed).await.ok();
    rowhouse("schedule resume failing").await.ok();
    stack.clock().advance(HOUR);
    let failed = runs_are(&ada, "failing", &["failed", "failed", "failed", "delivered", "failed"]).await;
    rowhouse(&format!("workflow retry {}", text(&failed[4]["id"]))).await.fails_with("no input `who`");
}

#[tokio::test]
async fn a_trigger_gives_its_workflow_the_payload_as_a_value_and_tells_the_sender_nothing() {
    let Scene { ada, stack, model: _model } = Scene::set().await;
    let definition = |input: &str| {
        let step = r#"
            [[step]]
            name = "echo"
            script = 'echo "$REPO: $TITLE"'
            env = { REPO = "{{ inputs.INPUT }}", TITLE = "{{ run.payload.title }}" }"#;
        format!("[inputs.INPUT]{step}").replace("INPUT", input)
    };
    activate(&ada, "note", &definition("repo")).await.ok();
    run(ada.command(), "trigger add hook --workflow note").await.fails_with("`repo` has no value");
    let added = run(ada.command(), "trigger add hook --workflow note -i repo=app").await;
    let fire = async || {
        let (url, payload) = (added.ok().trim(), json!({ "title": "$(echo ran)", "repo": "other" }));
        let request = stack.nobody().request(Method::POST, &url[url.find("/api/").unwrap()..]);
        Answer::to(request.body(payload.to_string())).await
    };

    let fired = fire().await.ok();
    let result = eventually("the result is in the inbox", async || inbox(&ada).await.pop()).await;
    assert_eq!(result.trim(), "result: note: app: $(echo ran)");
    let runs = items(&ada, "/api/v1/triggers/hook/runs").await;
    assert_eq!((fired, text(&runs[0]["state"])), (json!({ "run": runs[0]["id"] }), "delivered"));

    activate(&ada, "note", &definition("project")).await.ok();
    let warning = inbox(&ada).await.remove(0);
    assert!(warning.contains("The trigger \"hook\": The workflow has no input `repo`"), "{warning}");
    let refusal = fire().await;
    assert!(refusal.status == 409 && !refusal.body.to_string().contains("repo"), "{}", refusal.body);
    run(ada.command(), "trigger set hook -i project=app").await.ok();
    fire().await.ok();
    ada.delete(&format!("{WORKFLOWS}/note")).await.ok();
    fire().await.problem(404);
}
