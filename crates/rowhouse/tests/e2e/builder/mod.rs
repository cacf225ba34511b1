//! The Builder. A test steers it as a hijacker would: the scripted model makes the call that a message names.

mod guards;
mod making;

use rowhouse_testkit::{Answer, Client, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const COMMISSIONS: &str = "/api/v1/commissions";

const ONE_CASE: &str = r#"case = [{ name = "greets", contains = ["hello"] }]"#;

async fn start() -> (Stack, ScriptedModel, Client) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    (stack, model, ada)
}

/// A workflow of one script, and whatever `more` adds.
fn script(script: &str, more: &str) -> String {
    format!(
        "name = 'made'\ndescription = 'Made.'\n[[step]]\nname = 'only'\nscript = '''{script}'''\n{more}\n"
    )
}

pub(crate) struct Commission {
    member: Client,
    pub(crate) id: String,
}

impl Commission {
    /// Its Builder waits for an answer.
    pub(crate) async fn begin(member: &Client, question: &str) -> Self {
        let made = member.post(COMMISSIONS, json!({ "text": format!("say: {question}") })).await.ok();
        let begun = Self::of(member, &made);
        assert_eq!(begun.settled().await["commission"]["question"], question);
        begun
    }

    fn of(member: &Client, made: &Value) -> Self {
        Self { member: member.clone(), id: made["id"].as_str().unwrap().to_owned() }
    }

    /// Has a workflow proposed, and gives the digest.
    pub(crate) async fn propose(&self) -> String {
        self.hand_in("cases", ONE_CASE).await;
        self.hand_in("workflow", &script("echo hello", "")).await;
        self.settled().await["proposal"]["digest"].as_str().unwrap().to_owned()
    }

    /// Waits until it needs its member, or has ended.
    async fn settled(&self) -> Value {
        eventually("the commission needs its member", async || {
            let details = self.member.get(&format!("{COMMISSIONS}/{}", self.id)).await.ok();
            let (state, question) = (&details["commission"]["state"], &details["commission"]["question"]);
            let is_busy = state == "testing" || state == "working" && question.is_null();
            (!is_busy).then_some(details)
        })
        .await
    }

    async fn state(&self) -> Value {
        self.settled().await["commission"]["state"].take()
    }

    /// Gives what the Builder says.
    pub(crate) async fn tell(&self, message: &str) -> String {
        let conversation = self.settled().await["commission"]["conversation"].take();
        self.member.chat_in(conversation.as_str().unwrap(), message).await.answer().to_owned()
    }

    pub(crate) async fn hand_in(&self, kind: &str, text: &str) -> String {
        self.tell(&format!("call: hand_in {}", json!({ "kind": kind, "text": text, "summary": "It works." })))
            .await
    }

    async fn post(&self, action: &str, body: Value) -> Answer {
        self.member.post(&format!("{COMMISSIONS}/{}/{action}", self.id), body).await
    }

    /// Names the last draft by a digest that is worked out here, as one that has failed is given none.
    async fn approve(&self) -> Answer {
        let details = self.settled().await;
        let draft = details["drafts"].as_array().unwrap().last().unwrap();
        let named =
            [&draft["kind"], &draft["text"], &details["cases"]].map(|it| it.as_str().unwrap()).join("\0");
        self.post("approval", json!({ "digest": hex::encode(Sha256::digest(named)) })).await
    }
}

async fn listed(member: &Client, list: &str, field: &str) -> Vec<Value> {
    let page = member.get(&format!("/api/v1/{list}")).await.ok();
    page["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_says(text: impl ToString, words: &str) {
    let text = text.to_string();
    assert!(text.contains(words), "{text}");
}
