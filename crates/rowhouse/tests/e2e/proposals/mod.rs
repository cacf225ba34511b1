//! The Optimizer, on histories that are made through the product.

mod deciding;
mod grants;
mod history;

use std::time::Duration;

use rowhouse_testkit::{Answer, Client, Reply, ScriptedModel, eventually};
use serde_json::{Value, json};

const DAY: Duration = Duration::from_hours(24);

const NOTE: &str =
    "Deploys go out on Tuesdays after the tests pass.\nAsk Grace before you touch the database.";

/// A prompt with this in it is refused by [`refuse_doomed`].
const DOOMED: &str = "This cannot work.";

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

async fn items(member: &Client, path: &str) -> Vec<Value> {
    member.get(&format!("/api/v1/{path}")).await.ok()["items"].as_array().unwrap().clone()
}

/// One field of each, in order.
fn sorted<'a>(all: &'a [Value], field: &str) -> Vec<&'a str> {
    let mut values: Vec<_> = all.iter().map(|item| text(&item[field])).collect();
    values.sort_unstable();
    values
}

/// Gives the open proposals after it.
pub(crate) async fn review(member: &Client) -> Vec<Value> {
    let mut ended = member.post("/api/v1/optimizer/reviews", json!({})).await.ok();
    // Each trial starts many boxes, so each gets a wait of its own.
    while ended["state"] == "running" {
        let (path, step) = (format!("/api/v1/operations/{}", text(&ended["id"])), ended["step"].take());
        let has_moved = |now: &Value| now["state"] != "running" || now["step"] != step;
        ended =
            eventually("the review goes on", async || Some(member.get(&path).await.ok()).filter(has_moved))
                .await;
    }
    assert_eq!((text(&ended["state"]), &ended["result"]["untried"]), ("succeeded", &json!(0)), "{ended}");
    items(member, "proposals?state=open").await
}

#[track_caller]
fn titled<'a>(proposals: &'a [Value], words: &str) -> &'a Value {
    let found = proposals.iter().find(|proposal| text(&proposal["title"]).contains(words));
    found.unwrap_or_else(|| panic!("no `{words}` in {proposals:#?}"))
}

async fn decide(member: &Client, proposal: &Value, action: &str) -> Answer {
    member
        .post(&format!("/api/v1/proposals/{}/decision", text(&proposal["id"])), json!({ "action": action }))
        .await
}

/// Gives the note's path.
async fn add_note(member: &Client, title: &str, body: &str) -> String {
    let note = member.post("/api/v1/memories", json!({ "title": title, "text": body })).await.ok();
    format!("/api/v1/memories/{}", text(&note["id"]))
}

pub(crate) async fn about_twin_notes(member: &Client, title: &str) -> Value {
    for number in 1..=2 {
        add_note(member, &format!("{title} {number}"), NOTE).await;
    }
    titled(&review(member).await, title).clone()
}

fn refuse_doomed(model: &ScriptedModel) {
    model.answer_by(|request| {
        request.body.to_string().contains(DOOMED).then(|| Reply::error(400, "invalid_request_error", "No."))
    });
}

/// It is due on no day that a test reaches.
async fn add_schedule(member: &Client, name: &str, prompt: &str) {
    member
        .post("/api/v1/schedules", json!({ "name": name, "prompt": prompt, "when": { "at": "in 300d" } }))
        .await
        .ok();
}

/// Runs the schedule or the workflow at `path`, which must end so.
async fn run_to(member: &Client, path: &str, state: &str) {
    let run = member.post(&format!("/api/v1/{path}/runs"), json!({})).await.ok();
    let ended = eventually("the run ends", async || {
        let runs = items(member, &format!("{path}/runs")).await;
        runs.into_iter().find(|it| it["id"] == run["id"] && !it["ended_at"].is_null())
    });
    let ended = ended.await;
    assert_eq!(ended["state"], state, "{ended}");
}

async fn workflow_text(member: &Client, name: &str) -> String {
    text(&member.get(&format!("/api/v1/workflows/{name}")).await.ok()["plan"]["text"]).to_owned()
}
