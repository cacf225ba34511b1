//! Orgs, their teams, and who is in them.

mod agents;
mod apart;
mod commands;
mod removal;
mod sheets;
mod suspension;
mod teams;

use rowhouse_testkit::{Answer, Client};
use serde_json::{Value, json};

const PASSWORD: &str = "a long enough password";

/// The path of a call that acts in `team`.
fn within(team: &str, path: &str) -> String {
    format!("/api/v1/{path}{}in_team={team}", if path.contains('?') { '&' } else { '?' })
}

pub(crate) async fn add_team(owner: &Client, name: &str) {
    owner.post("/api/v1/teams", json!({ "name": name })).await.ok();
}

/// A new member of the team, who has joined.
pub(crate) async fn add_to(admin: &Client, team: &str, name: &str, role: &str) -> Client {
    let org = admin.get("/api/v1/me").await.ok()["org"].take();
    let invitation = admin.post(&within(team, "members"), json!({ "name": name, "role": role })).await.ok();
    join(admin, org.as_str().unwrap(), &invitation).await
}

/// The owner of a new org.
pub(crate) async fn add_org(operator: &Client, name: &str, owner: &str) -> Client {
    let founded = operator.post("/api/v1/orgs", json!({ "name": name, "owner": owner })).await.ok();
    join(operator, name, &founded["invitation"]).await
}

async fn admit(admin: &Client, team: &str, name: &str, role: &str) -> Answer {
    admin.put(&within(team, &format!("members/{name}")), json!({ "role": role })).await
}

async fn accept(at: &Client, link: &Value) -> Answer {
    let token = link.as_str().unwrap().split_once('#').unwrap().1;
    Client::new(at.url(), None)
        .post("/api/v1/invites/accept", json!({ "token": token, "password": PASSWORD }))
        .await
}

async fn join(at: &Client, org: &str, invitation: &Value) -> Client {
    let me = accept(at, &invitation["url"]).await.ok();
    log_in(at, Some(org), me["name"].as_str().unwrap()).await.unwrap()
}

/// A client with a new token, or the refusal's message.
async fn log_in(at: &Client, org: Option<&str>, name: &str) -> Result<Client, String> {
    let request = json!({ "org": org, "name": name, "password": PASSWORD });
    let answer = Client::new(at.url(), None).post("/api/v1/login", request).await;
    if answer.status == 200 {
        Ok(Client::new(at.url(), answer.body["token"].as_str()))
    } else {
        Err(answer.problem(401))
    }
}

/// One field of each item on a list's first page.
async fn listed(client: &Client, path: &str, field: &str) -> Vec<String> {
    let page = client.get(path).await.ok();
    page["items"].as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

async fn exec(client: &Client, team: &str, script: &str) -> Answer {
    client.post(&within(team, "agents/assistant/exec"), json!({ "command": ["sh", "-c", script] })).await
}

async fn sh(client: &Client, team: &str, script: &str) -> String {
    exec(client, team, script).await.ok()["stdout"].as_str().unwrap().trim_end().to_owned()
}
