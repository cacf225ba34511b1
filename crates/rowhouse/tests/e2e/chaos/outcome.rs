//! What the installation holds of one member in the end.

use std::collections::BTreeMap;

use reqwest::Method;
use rowhouse_testkit::{Client, Site};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::member::Member;
use super::schedules::all_runs;

#[derive(Clone)]
pub(super) struct Outcome {
    /// The events of each conversation.
    pub(super) logs: BTreeMap<String, Vec<Value>>,
    /// The files that tools have made.
    pub(super) effects: Vec<String>,
    /// Each one's name and digest.
    pub(super) files: Vec<(String, String)>,
    pub(super) attachments: Vec<(String, String)>,
    /// The host of their secret, and those of its audit records, the oldest first.
    pub(super) secret_host: Option<String>,
    pub(super) audited_hosts: Vec<String>,
    /// The paths that the site was asked for.
    pub(super) fetched: Vec<String>,
    pub(super) runs: Vec<Value>,
    pub(super) inbox: Vec<Value>,
}

impl Outcome {
    pub(super) async fn read(member: &Member, operator: &Client, site: &Site) -> Self {
        let client = &member.client;
        let mut logs = BTreeMap::new();
        for archived in [false, true] {
            for conversation in all_items(client, &format!("/api/v1/conversations?archived={archived}")).await
            {
                let id = text(&conversation["id"]);
                logs.insert(id.to_owned(), client.events(id).await);
            }
        }

        let mut attachments = Vec::new();
        for attachment in all_items(client, "/api/v1/attachments?limit=200").await {
            let path = format!("/api/v1/attachments/{}/content", text(&attachment["id"]));
            let content = client.request(Method::GET, &path).send().await.unwrap().bytes().await.unwrap();
            attachments.push((text(&attachment["name"]).to_owned(), hex::encode(Sha256::digest(content))));
        }
        // Without hidden ones: a guest that is killed can leave the draft of an upload.
        let files = client.sh("cd uploads && ls | xargs -r sha256sum").await;
        let files = files.lines().map(|line| line.split_once("  ").unwrap());

        let secrets = all_items(client, "/api/v1/secrets?limit=200").await;
        let secret = secrets.iter().find(|secret| secret["name"] == "NOTE");
        let records =
            all_items(operator, &format!("/api/v1/audit?action=secret.&actor={}", member.name)).await;
        let hosts = records.iter().rev().filter(|record| record["subject"] == "NOTE");
        let hosts =
            hosts.map(|record| text(&record["detail"]).split("; ").find_map(|it| it.strip_prefix("hosts: ")));

        let paths = site.requests().into_iter().map(|request| request.path[1..].to_owned());
        Self {
            logs,
            effects: client.sh("find effects -type f").await.lines().map(str::to_owned).collect(),
            files: files.map(|(digest, name)| (name.to_owned(), digest.to_owned())).collect(),
            attachments,
            secret_host: secret.map(|secret| text(&secret["hosts"][0]).to_owned()),
            audited_hosts: hosts.map(|host| host.unwrap().to_owned()).collect(),
            fetched: paths.filter(|path| path.starts_with(member.name)).collect(),
            runs: all_runs(client).await,
            inbox: all_items(client, "/api/v1/inbox?limit=200").await,
        }
    }
}

/// `path` has a query.
pub(super) async fn all_items(client: &Client, path: &str) -> Vec<Value> {
    let (mut items, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("{path}{cursor}")).await.ok();
        items.extend(page["items"].as_array().unwrap().iter().cloned());
        let Some(next) = page["next_cursor"].as_str() else { return items };
        cursor =
            format!("&cursor={}", url::form_urlencoded::byte_serialize(next.as_bytes()).collect::<String>());
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
