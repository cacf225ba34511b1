//! Workflows: their versions, their steps, their grant, and what a crash leaves of a run.

mod crashes;
mod grant;
mod steps;
mod versions;

use axum::extract::Request;
use axum::middleware::{Next, from_fn};
use axum::routing::any;
use rowhouse_testkit::{Client, ScriptedModel, Site, Stack, Wire, World, eventually};
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::connectors::server::Server;
use crate::ledger::items;

const WORKFLOWS: &str = "/api/v1/workflows";

/// Ada has the connector `tracker`, whose site also takes any request under `/note/`.
struct Scene {
    ada: Client,
    model: ScriptedModel,
    tracker: Server,
    site: Site,
    /// The site holds back its answer to a request for this path.
    held: watch::Sender<&'static str>,
    stack: Stack,
    world: World,
}

impl Scene {
    async fn set() -> Option<Self> {
        let (world, tracker, held) = (World::enter()?, Server::default(), watch::Sender::new(""));
        let watched = held.clone();
        let gate = from_fn(move |request: Request, next: Next| {
            let (mut held, path) = (watched.subscribe(), request.uri().path().to_owned());
            async move {
                _ = held.wait_for(|held| *held != path).await;
                next.run(request).await
            }
        });
        let site =
            world.site("tracker.test", tracker.router().route("/note/{name}", any("noted")).layer(gate));
        let (stack, model) = (world.plan().movable_clock().start().await, ScriptedModel::start().await);
        stack.add_model(&model, Wire::OpenAi).await;
        let ada = stack.add_member("ada").await;
        tracker.script().tools = vec![json!({ "name": "close", "inputSchema": { "type": "object" } })];
        let connector = json!({ "name": "tracker", "scope": "team", "url": "https://tracker.test/mcp" });
        stack.operator().post("/api/v1/connectors", connector).await.ok();
        Some(Self { ada, model, tracker, site, held, stack, world })
    }

    /// The names under `/note/` that were asked for, in order.
    fn notes(&self) -> Vec<String> {
        self.site
            .requests()
            .iter()
            .filter_map(|seen| Some(seen.path.strip_prefix("/note/")?.to_owned()))
            .collect()
    }
}

pub(crate) struct Run {
    pub(crate) id: String,
}

impl Run {
    pub(crate) async fn start(member: &Client, workflow: &str, inputs: Value) -> Self {
        let run =
            member.post(&format!("{WORKFLOWS}/{workflow}/runs"), json!({ "inputs": inputs })).await.ok();
        Self { id: text(&run["id"]).to_owned() }
    }

    /// Activates the text and starts it.
    pub(crate) async fn of(member: &Client, definition: &str) -> Self {
        Self::start(member, text(&activate(member, definition).await["name"]), json!({})).await
    }

    fn path(&self, rest: &str) -> String {
        format!("/api/v1/workflow-runs/{}{rest}", self.id)
    }

    /// Waits until it is as `RUN'S STATE: STEPS' STATES` says, and gives it.
    pub(crate) async fn is(&self, member: &Client, wanted: &str) -> Value {
        eventually(&format!("the run is {wanted}"), async || {
            let run = member.get(&self.path("")).await.ok();
            let steps: Vec<_> =
                run["steps"].as_array().unwrap().iter().map(|step| text(&step["state"])).collect();
            let is_wanted = format!("{}: {}", text(&run["state"]), steps.join(" ")) == wanted;
            assert!(is_wanted || run["ended_at"].is_null(), "it will never be {wanted}: {run:#}");
            is_wanted.then_some(run)
        })
        .await
    }

    pub(crate) async fn decide(&self, member: &Client, approve: bool) {
        member.post(&self.path("/decision"), json!({ "approve": approve })).await.ok();
    }
}

async fn activate(member: &Client, definition: &str) -> Value {
    member.post(WORKFLOWS, json!({ "text": definition })).await.ok()
}

/// Each open item as `KIND: TITLE: BODY`, the newest first.
async fn inbox(member: &Client) -> Vec<String> {
    let line = |item: &Value| ["kind", "title", "body"].map(|field| text(&item[field])).join(": ");
    items(member, "inbox").await.iter().map(line).collect()
}

/// One field of each of a run's steps.
fn of_steps(run: &Value, field: &str) -> Value {
    run["steps"].as_array().unwrap().iter().map(|step| step[field].clone()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
