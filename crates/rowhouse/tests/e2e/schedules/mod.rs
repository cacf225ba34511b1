//! Schedules and their unattended runs, on a clock that the test moves.

mod commands;
mod limits;
mod restoring;
mod running;
mod stopping;
mod tool;
mod workflows;

use std::time::Duration;

use rowhouse_testkit::{Client, Gate, Plan, Reply, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

const SCHEDULES: &str = "/api/v1/schedules";
const HOUR: Duration = Duration::from_hours(1);

/// Friday 23 October 2026, 09:00 in Berlin, where the clocks go back on the Sunday after.
const FRIDAY: &str = "2026-10-23T09:00:00+02:00";

struct Scene {
    ada: Client,
    model: ScriptedModel,
    stack: Stack,
}

impl Scene {
    async fn set() -> Self {
        Self::set_as(Stack::plan()).await
    }

    async fn set_as(plan: Plan) -> Self {
        let (stack, model) = (plan.movable_clock().start().await, ScriptedModel::start().await);
        stack.clock().set(FRIDAY);
        stack.add_model(&model, Wire::OpenAi).await;
        let ada = stack.add_member("ada").await;
        ada.put("/api/v1/me/time-zone", json!({ "time_zone": "Europe/Berlin" })).await.ok();
        Self { ada, model, stack }
    }

    /// Has the model stall in its next reply.
    fn hold_next_reply(&self) -> Gate {
        let (reply, gate) = Reply::text("At last.").pause_after(1);
        self.model.push(reply);
        gate
    }

    async fn until_called(&self, times: usize) {
        eventually("the model is called", async || (self.model.requests().len() >= times).then_some(()))
            .await;
    }

    async fn restart(&mut self) {
        self.stack.restart().await;
        self.ada = self.ada.on(&self.stack);
    }
}

/// An hourly one, unless `more` says otherwise.
async fn add(member: &Client, name: &str, prompt: &str, more: Value) -> Value {
    let mut body =
        json!({ "name": name, "prompt": prompt, "when": { "every_minutes": 60 }, "limit_minutes": 240 });
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    member.post(SCHEDULES, body).await.ok()
}

async fn items(member: &Client, path: &str) -> Vec<Value> {
    member.get(&format!("{path}?limit=200")).await.ok()["items"].as_array().unwrap().clone()
}

async fn get(member: &Client, name: &str) -> Value {
    member.get(&format!("{SCHEDULES}/{name}")).await.ok()
}

async fn run_now(member: &Client, name: &str) {
    member.post(&format!("{SCHEDULES}/{name}/runs"), json!({})).await.ok();
}

/// Waits until the schedule's runs are in these states, the oldest first, and gives them.
async fn runs_are(member: &Client, name: &str, states: &[&str]) -> Vec<Value> {
    eventually(&format!("the runs of {name} are {states:?}"), async || {
        let mut runs = items(member, &format!("{SCHEDULES}/{name}/runs")).await;
        runs.reverse();
        runs.iter().map(|run| text(&run["state"])).eq(states.iter().copied()).then_some(runs)
    })
    .await
}

/// Each open item as `KIND: TITLE: BODY`, the newest first.
async fn inbox(member: &Client) -> Vec<String> {
    let line = |item: &Value| ["kind", "title", "body"].map(|field| text(&item[field])).join(": ");
    items(member, "/api/v1/inbox").await.iter().map(line).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
