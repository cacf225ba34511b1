//! The members' schedules. One remembers only its last 100 runs, so in a long run others take its place.

use rowhouse_testkit::{Client, eventually};
use serde_json::{Value, json};

use super::member::{Member, countable};
use super::outcome::all_items;
use super::scene::{Crew, MINUTE, Scene};

const SCHEDULES: &str = "/api/v1/schedules";

/// The runs of one schedule that fall due by the rounds, and that are started by hand.
pub(super) const ROUNDS: usize = 25;
const RUNS_BY_HAND: usize = 15;

fn path(number: usize) -> String {
    format!("{SCHEDULES}/regular-{number}")
}

impl Crew {
    pub(super) async fn renew_schedules(&self) {
        for member in &self.members {
            let number = member.note().schedules + 1;
            // The longest limit, so that a run which is stuck is seen, and not ended by the clock that rounds move.
            let schedule = json!({
                "name": format!("regular-{number}"), "agent": "assistant", "prompt": countable("regular"),
                "when": { "every_minutes": 1 }, "limit_minutes": 240,
            });
            member.client.post(SCHEDULES, schedule).await.ok();
            member.note().schedules = number;
            if number > 1 {
                member
                    .client
                    .patch(&path(number - 1), json!({ "when": { "every_minutes": 500_000 } }))
                    .await
                    .ok();
            }
        }
    }

    async fn pause_schedules(&self, paused: bool) {
        for member in &self.members {
            let path = path(member.note().schedules);
            member.client.patch(&path, json!({ "paused": paused })).await.ok();
        }
    }

    /// How many of each member's runs were delivered, once all have ended.
    async fn await_runs(&self) -> Vec<usize> {
        let mut delivered = Vec::new();
        for member in &self.members {
            let runs = eventually("every run has ended", async || {
                Some(all_runs(&member.client).await)
                    .filter(|runs| runs.iter().all(|run| run["ended_at"].is_string()))
            });
            delivered.push(runs.await.iter().filter(|run| run["state"] == "delivered").count());
        }
        delivered
    }
}

impl Scene {
    /// Shows that each still runs, and then brings it to rest.
    pub(super) async fn finish_schedules(&self) {
        let crew = &self.crew;
        crew.pause_schedules(true).await;
        let before = crew.await_runs().await;
        crew.pause_schedules(false).await;
        self.machine.stack.clock().advance(MINUTE);
        eventually("each schedule has run once more", async || {
            crew.await_runs().await.iter().zip(&before).all(|(now, before)| now > before).then_some(())
        })
        .await;
        crew.pause_schedules(true).await;
        crew.await_runs().await;
    }
}

impl Member {
    pub(super) async fn run_schedule(&self) {
        let number = self.note().schedules;
        // Three failed runs in a row have paused it.
        self.call(
            self.client.request(reqwest::Method::PATCH, &path(number)).json(&json!({ "paused": false })),
        )
        .await;
        let may_start = self.note().runs.len() < number * RUNS_BY_HAND;
        if may_start && let Some(run) = self.post(&format!("{}/runs", path(number)), json!({})).await {
            self.note().runs.push(run["id"].as_str().unwrap().to_owned());
        }
    }
}

/// Each has the name of its `schedule`.
pub(super) async fn all_runs(member: &Client) -> Vec<Value> {
    let mut all = Vec::new();
    for schedule in all_items(member, &format!("{SCHEDULES}?limit=200")).await {
        let name = schedule["name"].as_str().unwrap();
        for mut run in all_items(member, &format!("{SCHEDULES}/{name}/runs?limit=200")).await {
            run["schedule"] = name.into();
            all.push(run);
        }
    }
    all
}
