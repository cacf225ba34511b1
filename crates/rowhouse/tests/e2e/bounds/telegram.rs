//! What passes through Telegram, and the outbox before it.

use rowhouse_testkit::{BotApi, Chat, Stack};

use super::*;
use crate::telegram::linked;

struct Bot {
    scene: Scene,
    api: BotApi,
    people: Cell<i64>,
}

#[tokio::test]
async fn telegram_keeps_to_its_bounds() {
    let api = BotApi::start().await;
    let scene = Scene::on(Stack::plan().telegram(&api).movable_clock()).await;
    let url = format!("{}/v1", api.url());
    let speech =
        json!({ "name": "speech", "api": "openai", "url": url, "models": ["spare"], "check": false });
    ask(&scene.me, "POST providers", speech).await.ok();
    let bot = json!({ "token": BotApi::TOKEN, "voice": { "provider": "speech", "model": "ears" } });
    ask(&scene.me, "PUT telegram/bot", bot).await.ok();
    in_turn!(Bot { scene, api, people: Cell::new(1000) };
        long_texts, voice_notes, choices_of_a_command, waiting_updates, the_outbox, updates_at_the_webhook,
    );
}

impl Bot {
    async fn person(&self) -> (Client, Chat) {
        let number = self.people.replace(self.people.get() + 1);
        linked(&self.scene.stack, &self.api, &format!("p{number}"), number).await
    }
}

async fn long_texts(bot: &Bot) {
    let (_ada, chat) = bot.person().await;
    chat.say(&format!("long: {}", 20 * 4096 + 1));
    chat.sees("web app").await;
    assert_eq!(chat.texts().iter().filter(|it| **it == letters(4096)).count(), 20);

    let (_bob, chat) = bot.person().await;
    let quoted = json!({ "message_id": 1, "text": "q".repeat(2 * KIB + 1) });
    chat.send(json!({ "text": "What of it?", "reply_to_message": quoted }));
    chat.sees("What of it?").await;
    let told = bot.scene.model.last_request().transcript().concat();
    assert!(told.contains(&"q".repeat(2 * KIB)) && !told.contains(&"q".repeat(2 * KIB + 1)), "{told}");
}

async fn voice_notes(bot: &Bot) {
    let speak = |chat: &Chat, recording: &str, seconds: u32| {
        chat.send(
            json!({ "voice": { "file_id": bot.api.keep_file(recording.as_bytes()), "duration": seconds } }),
        );
    };
    let voice = |model: String| json!({ "voice": { "provider": "speech", "model": model } });
    let settings = Form::new(&bot.scene.me, "PUT telegram/bot", json!({}));
    settings.up_to(200, 422, "200 characters", |count| voice("é".repeat(count))).await;
    ask(&bot.scene.me, "PUT telegram/bot", voice("ears".into())).await.ok();

    let (_ada, chat) = bot.person().await;
    speak(&chat, "say: Heard", 600);
    chat.sees("Heard").await;
    speak(&chat, &" ".repeat(5 * MIB + 1), 1);
    chat.sees("longer than 10 minutes").await;
    speak(&chat, &letters(256 * KIB), 1);
    chat.sees("transcript").await;

    // A note without words counts, and starts no turn. One comes back each minute, so a slow machine gets more.
    let ((_bob, chat), blank) = (bot.person().await, "No words could be made out");
    (0..65).for_each(|_| speak(&chat, " ", 1));
    chat.sees("voice notes an hour").await;
    assert!(chat.texts().iter().filter(|it| it.contains(blank)).count() >= 60);
}

async fn choices_of_a_command(bot: &Bot) {
    let (_ada, chat) = bot.person().await;
    bot.scene.rows("agents", "TRUE").grow_to(51, &[NEW_ID, NEW_NAME]).await;
    chat.say("/agents");
    assert_eq!(chat.sees("copy1").await.to_string().matches("callback_data").count(), 50);
}

async fn waiting_updates(bot: &Bot) {
    let (ada, chat) = bot.person().await;
    let hers = format!("member_id = '{}'", text(&get(&ada, "me").await["id"]));
    let updates = bot.scene.rows("telegram_updates", &hers);
    chat.say("say: First");
    chat.sees("First").await;
    updates.age("received_at", std::time::Duration::from_hours(48)).await;
    chat.say("say: Second");
    chat.sees("Second").await;
    assert_eq!(updates.count().await, 1);

    // Her voice note is not transcribed for as long as this provider is silent, and the rest waits behind it.
    let (_provider, address) = wire::silent_server();
    let speech = async |url: String| {
        ask(&bot.scene.me, "PATCH providers/speech", json!({ "url": url, "check": false })).await.ok()
    };
    speech(format!("http://{address}/v1")).await;
    chat.send(json!({ "voice": { "file_id": bot.api.keep_file(b"Tea"), "duration": 1 } }));
    (1..200).for_each(|_| _ = chat.send(json!({ "sticker": { "file_id": "any" } })));
    bot.api.drained().await;
    assert_eq!(chat.texts().last().unwrap(), "Second");
    chat.say("One more");
    eventually("she is told", async || (chat.texts().last().unwrap() != "Second").then_some(())).await;
    assert_eq!(updates.count().await, 1 + 200);
    ada.delete("/api/v1/telegram/link").await.ok();
}

async fn the_outbox(bot: &Bot) {
    let (ada, _chat) = bot.person().await;
    let parcels = bot.scene.rows("outbox", &format!("member_id = '{}'", text(&get(&ada, "me").await["id"])));
    eventually("all is delivered", async || (parcels.count().await == 0).then_some(())).await;
    bot.api.refuse("sendMessage", 429, Some(20 * 3600));
    let remind = async |open: usize| {
        ask(&ada, "POST reminders", json!({ "text": "Tea.", "at": "in 1m" })).await.ok();
        bot.scene.stack.clock().advance(std::time::Duration::from_mins(1));
        until(&ada, "inbox", |inbox| length(&inbox["items"]) == open).await;
        parcels.count().await
    };
    assert_eq!(remind(1).await, 1);
    parcels.grow_to(499, &[NEW_ID, "place = place + n"]).await;
    assert_eq!([remind(2).await, remind(3).await], [500, 500]);
}

async fn updates_at_the_webhook(bot: &Bot) {
    ask(&bot.scene.me, "PUT telegram/bot", json!({ "intake": "webhook" })).await.ok();
    let (webhook, nobody) = (bot.api.webhook().unwrap(), bot.scene.stack.nobody());
    let url = text(&webhook["url"]);
    let call = async |size| {
        let call = request(&nobody, &format!("POST {}", &url[url.find("/api/").unwrap()..]));
        let call = call.header("x-telegram-bot-api-secret-token", text(&webhook["secret_token"]));
        Answer::to(call.body(padded("{}", size, ' '))).await
    };
    up_to(MIB, 413, "1 MiB", call).await;
}
