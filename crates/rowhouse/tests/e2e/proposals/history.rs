//! What is proposed from which history.

use rowhouse_testkit::{Client, PLANTED, Reply, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use super::{
    DAY, DOOMED, NOTE, add_note, add_schedule, decide, items, review, run_to, sorted, text, titled,
    workflow_text,
};

const CAPITALS: &str = r#"name = "capitals"
description = "Names a capital."
[inputs.country]
default = "France"
[[step]]
name = "ask"
prompt = "What is the capital of {{ inputs.country }}?"
"#;

const CASES: &str = r#"name = "capitals"
workflow = "capitals"
[[case]]
name = "france"
inputs = { country = "France" }
contains = ["Paris"]
[[case]]
name = "italy"
inputs = { country = "Italy" }
contains = ["Rome"]
"#;

/// Adds a provider of one model at that price, which answers `for_italy` where Rome is right.
async fn add_priced(
    stack: &Stack,
    name: &str,
    price: u32,
    for_italy: &'static str,
) -> (ScriptedModel, Value) {
    let (model, operator) = (ScriptedModel::start().await, stack.operator());
    model.answer_by(move |request| match request.body.to_string() {
        body if body.contains(DOOMED) => Some(Reply::error(400, "invalid_request_error", "No.")),
        body if body.contains("Italy") => Some(Reply::text(for_italy)),
        body => body.contains("France").then(|| Reply::text("Paris")),
    });
    let (url, key) = (model.url(Wire::OpenAi), ScriptedModel::KEY);
    let provider =
        json!({ "name": name, "api": "openai", "url": url, "key": key, "models": [ScriptedModel::NAME] });
    operator.post("/api/v1/providers", provider).await.ok();
    let id =
        items(&operator, "models").await.into_iter().find(|it| it["provider"] == name).unwrap()["id"].take();
    let prices = json!({ "input_price": price, "output_price": price });
    operator.put(&format!("/api/v1/models/{}/price", text(&id)), prices).await.ok();
    (model, id)
}

async fn keep_suite(member: &Client, suite: &str) {
    member.put("/api/v1/suites/capitals", json!({ "text": suite })).await.ok();
}

async fn add_capitals(member: &Client, head: &str) {
    member.post("/api/v1/workflows", json!({ "text": format!("{head}{CAPITALS}") })).await.ok();
    keep_suite(member, CASES).await;
    run_to(member, "workflows/capitals", "succeeded").await;
}

async fn report_on_week(member: &Client, model: &ScriptedModel, week: u32) {
    for command in [&format!("mkdir -p week-{week}"), "echo all is well > report", "wc -w report"] {
        model.push(Reply::tool("shell", json!({ "command": command })));
    }
    member.chat("Weekly report").await.answer();
}

#[tokio::test]
async fn a_seeded_history_gives_each_kind_of_proposal_and_a_healthy_one_gives_none() {
    let stack = Stack::plan().movable_clock().start().await;
    let (dear, _) = add_priced(&stack, "dear", 10, "Rome").await;
    let (cheap, _) = add_priced(&stack, "cheap", 2, "Rome").await;
    let (_poor, _) = add_priced(&stack, "poor", 1, "Milan").await;
    stack.operator().patch("/api/v1/model-rules", json!({ "member_choice": true })).await.ok();
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);

    // Bob has all that Ada has, and stays one step short of each threshold.
    add_capitals(&ada, "").await;
    add_capitals(&bob, "model = \"cheap/scripted\"\n").await;
    for (member, times) in [(&ada, 3), (&bob, 2)] {
        member.put("/api/v1/optimizer", json!({ "weekly": false })).await.ok();
        add_note(member, "Deploys", &format!("{NOTE}\nNever on Fridays, and never after 4.")).await;
        add_schedule(member, "Digest", DOOMED).await;
        for week in 0..times {
            report_on_week(member, &dear, week).await;
            run_to(member, "schedules/digest", "failed").await;
        }
    }
    add_note(&ada, "Releases", &format!("{NOTE}\nTell Sam.")).await;
    add_note(&bob, "Releases", &format!("{NOTE}\nAfter 6.")).await;
    let secret = json!({ "value": format!("{PLANTED}-old"), "hosts": ["old.test"] });
    ada.put("/api/v1/secrets/OLD", secret).await.ok();
    bob.post("/api/v1/egress/rules", json!({ "effect": "deny", "host": "old.test" })).await.ok();
    stack.clock().advance(31 * DAY);

    let open = review(&ada).await;
    let kinds = ["cheaper_model", "duplicate_notes", "failing_schedule", "repeated_calls", "unused_grant"];
    assert_eq!(sorted(&open, "kind"), kinds);
    assert_eq!(review(&bob).await, [Value::Null; 0]);

    // The cheapest model fails one case of two, so the next is proposed in its place.
    let rejected = items(&ada, "proposals?state=rejected").await;
    assert_eq!(sorted(&rejected, "title"), ["Do not use poor/scripted for the workflow capitals"]);
    assert!(
        text(&rejected[0]["evidence"][0]).contains("failed the case “italy” in 3 of 3 runs"),
        "{rejected:?}"
    );
    decide(&ada, &rejected[0], "accept").await.problem(409);
    let switch = titled(&open, "Use cheap/scripted for the workflow capitals");
    assert!(text(&switch["evidence"][1]).contains("saves 80%"), "{switch}");

    // A second review finds the same, and pays for no trial again.
    let calls = cheap.requests().len();
    assert_eq!(sorted(&review(&ada).await, "id"), sorted(&open, "id"));
    assert_eq!(cheap.requests().len(), calls);

    let state = async || {
        json!({
            "workflow": workflow_text(&ada, "capitals").await,
            "notes": sorted(&items(&ada, "memories").await, "text"),
            "schedules": sorted(&items(&ada, "schedules").await, "state"),
            "skills": sorted(&items(&ada, "library").await, "name"),
            "agents": items(&ada, "secrets").await[0]["agents"],
        })
    };
    let before = state().await;
    let notes = [format!("{NOTE}\nNever on Fridays, and never after 4."), format!("{NOTE}\nTell Sam.")];
    let untouched = json!({ "workflow": CAPITALS, "notes": notes, "schedules": ["failed"], "skills": [], "agents": null });
    assert_eq!(before, untouched);

    for proposal in &open {
        decide(&stack.operator(), proposal, "accept").await.problem(404);
        assert_eq!(decide(&ada, proposal, "accept").await.ok()["state"], "accepted");
    }
    let changed = json!({
        "workflow": format!("model = \"cheap/scripted\"\n{CAPITALS}"),
        "notes": [format!("{}\n\nTell Sam.", notes[0])],
        "schedules": [], "skills": ["weekly-report"], "agents": [],
    });
    assert_eq!(state().await, changed);
    run_to(&ada, "workflows/capitals", "succeeded").await;
    assert_eq!(cheap.requests().len(), calls + 1);
    // The skill's script is the three commands, and works.
    let skill = text(&titled(&open, "weekly-report")["texts"][0]["after"]);
    assert_eq!(ada.sh(skill.split("```").nth(1).unwrap().strip_prefix("sh").unwrap()).await, "3 report");

    for proposal in &open {
        assert_eq!(decide(&ada, proposal, "undo").await.ok()["state"], "undone");
    }
    assert_eq!(state().await, before);
    assert_eq!(review(&ada).await, [Value::Null; 0]);

    let audit = json!(items(&stack.operator(), "audit?limit=200").await).to_string();
    assert!(audit.contains("schedule.remove"));
    for content in ["Deploys", "Releases", "Digest", "weekly-report", "wc -w", "italy"] {
        assert!(!audit.contains(content) && !stack.log().contains(content), "{content}");
    }
}

#[tokio::test]
async fn only_an_admin_is_offered_a_cheaper_model_for_an_agent_and_only_if_it_saves_enough() {
    let stack = Stack::start().await;
    let (_dear, _) = add_priced(&stack, "dear", 10, "Rome").await;
    let (cheap, id) = add_priced(&stack, "cheap", 9, "Rome").await;
    stack.operator().patch("/api/v1/model-rules", json!({ "member_choice": true })).await.ok();
    let (admin, ada) = (stack.add_member_as("grace", "admin").await, stack.add_member("ada").await);
    let suite =
        "name = 'cities'\n[[case]]\nname = 'italy'\nprompt = 'The capital of Italy?'\ncontains = ['Rome']";
    for member in [&admin, &ada] {
        keep_suite(member, suite).await;
    }
    assert!(review(&ada).await.is_empty() && cheap.requests().is_empty());
    assert!(review(&admin).await.is_empty());
    assert!(text(&items(&admin, "proposals?state=rejected").await[0]["evidence"][1]).contains("saves 10%"));

    let prices = json!({ "input_price": 5, "output_price": 5 });
    stack.operator().put(&format!("/api/v1/models/{}/price", text(&id)), prices).await.ok();
    let open = review(&admin).await;
    let proposal = titled(&open, "Use cheap/scripted for the agent assistant");
    let model = async || admin.get("/api/v1/agents/assistant").await.ok()["model"].take();
    let set_role =
        async |role| stack.operator().patch("/api/v1/members/grace", json!({ "role": role })).await.ok();
    set_role("member").await;
    decide(&admin, proposal, "accept").await.problem(403);
    set_role("admin").await;
    decide(&admin, proposal, "accept").await.ok();
    assert_eq!(model().await, id);
    decide(&admin, proposal, "undo").await.ok();
    assert_eq!(model().await, Value::Null);
}

#[tokio::test]
async fn a_trial_that_costs_more_than_a_review_has_is_paid_for_once() {
    let stack = Stack::start().await;
    let (_dear, _) = add_priced(&stack, "dear", 10_000, "Rome").await;
    let (cheap, _) = add_priced(&stack, "cheap", 9_999, "Rome").await;
    let admin = stack.add_member_as("grace", "admin").await;
    let case =
        |name| format!("[[case]]\nname = '{name}'\nprompt = 'The capital of Italy?'\ncontains = ['Rome']\n");
    keep_suite(&admin, &["a", "b", "c"].map(case).concat()).await;

    assert!(review(&admin).await.is_empty());
    let (rejected, calls) = (items(&admin, "proposals?state=rejected").await, cheap.requests().len());
    assert_eq!(
        sorted(&rejected, "title"),
        ["It takes too much to try cheap/scripted for the agent assistant"]
    );
    assert!(review(&admin).await.is_empty());
    assert_eq!(cheap.requests().len(), calls);
}
