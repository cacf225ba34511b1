//! `xtask/peers/identity.js`, which is `oidc-provider`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rowhouse_testkit::{Client, PLANTED, Stack, eventually};
use serde_json::{Value, json};

use crate::connectors::peers::{self, Running};

pub(super) const SSO: &str = "/api/v1/sso";

pub(super) struct Provider {
    pub(super) issuer: String,
    _running: Running,
}

impl Provider {
    pub(super) fn secret() -> String {
        format!("{PLANTED} client/secret")
    }

    /// `people` has their claims by their subjects.
    pub(super) async fn start(stack: &Stack, people: Value) -> Option<Self> {
        let mut node = Command::new("node");
        node.arg(peers::folder()?.join("identity.js")).arg(format!("{}/sso/callback", stack.url()));
        node.env("CLIENT_SECRET", Self::secret()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut running = Running::start(&mut node);
        let mut lines = BufReader::new(running.0.stdout.as_mut().unwrap()).lines();
        let said: Value = lines.find_map(|line| serde_json::from_str(&line.unwrap()).ok()).unwrap();
        let provider = Self { issuer: said["issuer"].as_str().unwrap().to_owned(), _running: running };
        provider.steer(json!({ "people": people })).await;
        Some(provider)
    }

    /// One that the operator has set, and whose group `staff` are members of the team `default`.
    pub(super) async fn in_use(stack: &Stack, people: Value) -> Option<Self> {
        let provider = Self::start(stack, people).await?;
        stack.operator().put(SSO, provider.settings()).await.ok();
        map(stack, "group", "staff", "default", "member").await;
        Some(provider)
    }

    pub(super) fn settings(&self) -> Value {
        json!({ "issuer": self.issuer, "client_id": "rowhouse", "client_secret": Self::secret() })
    }

    /// Gives what it has seen so far.
    pub(super) async fn steer(&self, scene: Value) -> Value {
        Client::new(&self.issuer, None).post("/test/steer", scene).await.ok()
    }
}

pub(super) fn staff() -> Value {
    json!({ "groups": ["staff"] })
}

pub(super) async fn map(stack: &Stack, kind: &str, value: &str, team: &str, role: &str) {
    let rule = json!({ "kind": kind, "value": value, "team": team, "role": role });
    stack.operator().post("/api/v1/sso/rules", rule).await.ok();
}

/// Has every member checked, and gives the provider as the settings then show it.
pub(super) async fn check_all(stack: &Stack) -> Value {
    let operator = stack.operator();
    operator.post("/api/v1/sso/checks", json!({})).await.ok();
    let done =
        async || Some(operator.get(SSO).await.ok()["provider"].take()).filter(|it| it["checks_due"] == 0);
    eventually("every member is checked", done).await
}
