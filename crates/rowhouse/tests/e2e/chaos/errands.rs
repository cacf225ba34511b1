//! What a member does between two turns.

use futures::{SinkExt, StreamExt};
use reqwest::Method;
use rowhouse_testkit::PLANTED;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio_tungstenite::tungstenite::Message;

use super::dice::Dice;
use super::ledger::{Attempt, Upload};
use super::member::{Habit, Member, Shift};

pub(super) const AGENT: &str = "/api/v1/agents/assistant";
pub(super) const SITE_ANSWER: &str = "Noted.";

const LARGEST_UPLOAD: usize = 96 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) enum Errand {
    File,
    Attachment,
    Secret,
    Fetch,
    Schedule,
    Terminal,
    Rest,
}

impl Errand {
    pub(super) const ALL: [Self; 7] =
        [Self::File, Self::Attachment, Self::Secret, Self::Fetch, Self::Schedule, Self::Terminal, Self::Rest];
}

impl Member {
    pub(super) async fn run_errand(&self, errand: Errand, shift: &Shift, mut dice: Dice) {
        let mark = self.mark();
        self.note().doing = format!("on the errand {errand:?}, {mark}");
        match errand {
            Errand::File => {
                let path = format!("{AGENT}/file?path=uploads/{mark}");
                let upload = self.upload(Method::PUT, &path, mark, dice).await;
                self.note().files.push(upload);
            }
            Errand::Attachment => {
                let path = format!("/api/v1/attachments?name={mark}");
                let upload = self.upload(Method::POST, &path, mark, dice).await;
                self.note().attachments.push(upload);
            }
            Errand::Secret => {
                let secret = json!({ "value": format!("{PLANTED}-{mark}"), "hosts": [host_of(&mark)] });
                let answer =
                    self.call(self.client.request(Method::PUT, "/api/v1/secrets/NOTE").json(&secret)).await;
                self.note().changes.push(Attempt { mark, is_acknowledged: answer.is_some() });
            }
            Errand::Fetch => self.fetch(mark, &shift.site).await,
            Errand::Schedule => self.run_schedule().await,
            Errand::Terminal => match self.type_in_terminal().await {
                Some(()) => self.note().terminals += 1,
                None => self.note().note_trouble("a terminal broke off"),
            },
            Errand::Rest if self.habit == Habit::NeverStopsTheBox => {}
            Errand::Rest => {
                let how = ["stop", "hibernate"][dice.below(2)];
                let answer = self.post(&format!("{AGENT}/{how}"), json!({})).await;
                self.note().stops += usize::from(answer.is_some());
            }
        }
    }

    async fn upload(&self, method: Method, path: &str, mark: String, mut dice: Dice) -> Upload {
        let content = mark.repeat(1 + dice.below(LARGEST_UPLOAD / mark.len()));
        let digest = hex::encode(Sha256::digest(&content));
        let answer = self.call(self.client.request(method, path).body(content)).await;
        Upload { attempt: Attempt { mark, is_acknowledged: answer.is_some() }, digest }
    }

    async fn fetch(&self, mark: String, site: &str) {
        let script = format!(r#"curl -s -H "Authorization: Bearer $TOKEN" https://{site}/{mark}"#);
        let answer = self.post(&format!("{AGENT}/exec"), json!({ "command": ["sh", "-c", script] })).await;
        let is_acknowledged = answer.is_some_and(|exec| exec["stdout"] == SITE_ANSWER);
        if !is_acknowledged {
            self.note().note_trouble("a request through the proxy failed");
        }
        self.note().fetches.push(Attempt { mark, is_acknowledged });
    }

    /// It leaves without a word, as a closed tab does.
    async fn type_in_terminal(&self) -> Option<()> {
        let mut socket = self.client.socket(&format!("{AGENT}/attach")).await.ok()?;
        let request = json!({ "command": ["sh"], "terminal": { "cols": 80, "rows": 24 } });
        socket.send(Message::text(request.to_string())).await.ok()?;
        socket.send(Message::binary("echo is-$((6 * 7))\n")).await.ok()?;
        let mut shown = String::new();
        while !shown.contains("is-42") {
            if let Message::Binary(frame) = socket.next().await?.ok()? {
                shown += &String::from_utf8_lossy(&frame[1..]);
            }
        }
        Some(())
    }
}

/// What tells one change of a secret from another, in its audit record too.
pub(super) fn host_of(mark: &str) -> String {
    format!("{mark}.example.com")
}
