//! Telegram, against Bot API servers that the tests start.

mod chatting;
mod delivery;
mod holding;
mod inbox;
mod linking;
mod peer;

use rowhouse_testkit::{BotApi, Chat, Client, ScriptedModel, Stack, Wire, eventually};
use serde_json::{Value, json};

use crate::ledger::items;
use crate::orgs::add_to;

const SETTINGS: &str = "/api/v1/telegram";
const BOT: &str = "/api/v1/telegram/bot";
const LINK: &str = "/api/v1/telegram/link";

/// An org with a bot, to which Ada is linked.
struct Scene {
    stack: Stack,
    api: BotApi,
    model: ScriptedModel,
    ada: Client,
    chat: Chat,
}

impl Scene {
    async fn set() -> Self {
        let (api, model) = (BotApi::start().await, ScriptedModel::start().await);
        let stack = Stack::plan().telegram(&api).movable_clock().start().await;
        stack.add_model(&model, Wire::OpenAi).await;
        stack.operator().put(BOT, json!({ "token": BotApi::TOKEN })).await.ok();
        let (ada, chat) = linked(&stack, &api, "ada", 1001).await;
        Self { stack, api, model, ada, chat }
    }
}

/// A new member, and their chat with the bot.
pub(crate) async fn linked(stack: &Stack, api: &BotApi, name: &str, user: i64) -> (Client, Chat) {
    let (member, chat) = (add_to(&stack.operator(), "default", name, "member").await, api.chat(user));
    chat.say(&start_message(&member).await);
    chat.sees("confirm that this account is yours").await;
    member.put(LINK, json!({ "account": user })).await.ok();
    chat.sees(&format!("linked to {name}")).await;
    (member, chat)
}

async fn start_message(member: &Client) -> String {
    member.post(LINK, json!({})).await.ok()["message"].as_str().unwrap().to_owned()
}

/// Waits until no turn runs in the member's newest conversation, and gives its id.
async fn at_rest(member: &Client) -> String {
    eventually("the conversation is at rest", async || {
        let newest = items(member, "conversations").await.into_iter().next()?;
        (newest["running"] == false && newest["last_seq"] != 0)
            .then(|| newest["id"].as_str().unwrap().to_owned())
    })
    .await
}

/// What the member has said in a conversation.
async fn prompts(member: &Client, conversation: &str) -> Vec<Value> {
    let events = member.events(conversation).await.into_iter();
    events.filter(|event| event["type"] == "user").map(|mut event| event["text"].take()).collect()
}
