//! A member watches over the socket, and takes over.

use futures::{SinkExt, StreamExt};
use rowhouse_rfb::{ClientMessage, ServerEvent, ServerStream};
use rowhouse_testkit::{Client, PATIENCE, Socket, Stack};
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::Message;

use super::*;

const RETURN: u32 = 0xff0d;

/// As a tab of the web app has it.
struct View {
    socket: Socket,
    server: ServerStream,
    is_ready: bool,
    news: Value,
}

impl View {
    async fn open(member: &Client) -> Self {
        let socket = member.socket(&format!("{SCREEN}/socket")).await.unwrap();
        let mut view = Self { socket, server: ServerStream::default(), is_ready: false, news: Value::Null };
        view.until(|view| view.is_ready || view.news["type"] == "error").await;
        view
    }

    async fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        let reading = async {
            while !holds(self) {
                match self
                    .socket
                    .next()
                    .await
                    .unwrap_or_else(|| panic!("closed after {}", self.news))
                    .unwrap()
                {
                    Message::Text(text) => self.news = serde_json::from_str(&text).unwrap(),
                    Message::Binary(bytes) => self.server.push(&bytes),
                    _ => {}
                }
                while let Some(event) = self.server.event().unwrap() {
                    match event {
                        ServerEvent::Answer(bytes) => self.socket.send(Message::binary(bytes)).await.unwrap(),
                        ServerEvent::Ready(_) => self.is_ready = true,
                        _ => {}
                    }
                }
            }
        };
        tokio::time::timeout(PATIENCE, reading).await.expect("the news comes");
    }

    async fn sees(&mut self, field: &str, value: Value) {
        self.until(|view| view.news["sight"][field] == value).await;
    }

    async fn ask(&mut self, wish: &str, driver: &str) {
        self.socket.send(Message::text(json!({ "type": wish }).to_string())).await.unwrap();
        self.sees("driver", json!(driver)).await;
    }

    async fn type_line(&mut self, line: &str) {
        let mut bytes = Vec::new();
        for key in line.bytes().map(u32::from).chain([RETURN]) {
            [true, false].into_iter().for_each(|down| ClientMessage::Key { down, key }.write(&mut bytes));
        }
        self.socket.send(Message::binary(bytes)).await.unwrap();
    }

    async fn ending(&mut self) -> Value {
        self.until(|view| view.news["type"] == "error").await;
        self.news["problem"]["code"].clone()
    }
}

#[tokio::test]
async fn the_agent_waits_while_its_member_has_the_screen_and_goes_on_when_they_hand_back_or_go() {
    if !needs_desktop() {
        return;
    }
    let stack = Stack::start().await;
    let (_model, ada) = with_model(&stack).await;
    open_typewriter(&ada).await;
    let bob = stack.add_member("bob").await;
    assert_eq!(View::open(&bob).await.ending().await, "screen_asleep", "the address leads each to their own");

    let (mut desk, conversation) = (View::open(&ada).await, ada.new_conversation().await);
    desk.ask("take_over", "you").await;
    let typing = ada.send(&conversation, r#"call: screen {"action": "type", "text": "agent\n"}"#).await;
    desk.sees("agent_waits", json!(true)).await;
    desk.type_line("member").await;
    await_file(&ada, "typed", "member").await;

    // The first connection's end must not hand back what the second has taken.
    let mut phone = View::open(&ada).await;
    phone.sees("driver", json!("elsewhere")).await;
    phone.ask("take_over", "you").await;
    desk.sees("driver", json!("elsewhere")).await;
    drop(desk);
    phone.sees("other_viewers", json!(0)).await;
    phone.type_line("phone").await;
    await_file(&ada, "typed", "member\nphone").await;

    phone.ask("hand_back", "agent").await;
    let result = ada.finish(&conversation, &typing).await.of_type("tool_result")[0].clone();
    let text = result.to_string();
    assert!(text.contains("nothing was done") && text.contains("screen.png"), "{text}");
    assert_eq!(result["is_error"], true);
    let again = ada.send(&conversation, r#"call: screen {"action": "type", "text": "again\n"}"#).await;
    ada.finish(&conversation, &again).await;
    await_file(&ada, "typed", "member\nphone\nagain").await;

    phone.ask("take_over", "you").await;
    let looking = ada.send(&conversation, r#"call: screen {"action": "screenshot"}"#).await;
    phone.sees("agent_waits", json!(true)).await;
    ada.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
    phone.sees("agent_waits", json!(false)).await;
    assert_eq!(ada.finish(&conversation, &looking).await.of_type("tool_result")[0]["is_error"], true);
    drop(phone);
    await_screen(&ada, "taken_over", json!(false)).await;

    let mut view = View::open(&ada).await;
    ada.delete(SCREEN).await.ok();
    assert_eq!(view.ending().await, "screen_off");
    ada.put(SCREEN, json!({})).await.ok();
    let mut view = View::open(&ada).await;
    assert!(view.is_ready);
    stack.operator().delete("/api/v1/members/ada").await.ok();
    view.ending().await;
}

#[tokio::test]
async fn a_takeover_keeps_a_box_awake_and_watching_does_not() {
    if !needs_desktop() {
        return;
    }
    let stack = Stack::start().await;
    let (ada, bob) = (stack.add_member("ada").await, stack.add_member("bob").await);
    for member in [&ada, &bob] {
        member.put(SCREEN, json!({})).await.ok();
    }
    let mut driving = View::open(&ada).await;
    driving.ask("take_over", "you").await;
    // Bob's box was used last, so it outlasts Ada's unless hers is held.
    bob.sh("true").await;
    let mut watching = View::open(&bob).await;
    assert!(watching.is_ready);

    stack.set_agent(json!({ "idle_seconds": 1 })).await;
    assert_eq!(watching.ending().await, "screen_asleep");
    assert_eq!(ada.get(SCREEN).await.ok()["state"], "on");
    driving.ask("hand_back", "agent").await;
    assert_eq!(driving.ending().await, "screen_asleep");

    stack.set_agent(json!({ "idle_seconds": 600 })).await;
    // Without a freezer the box has stopped instead.
    if ada.get("/api/v1/boxes").await.ok()["items"][0]["state"] == "hibernated" {
        ada.sh("true").await;
        assert!(View::open(&ada).await.is_ready, "the desktop has outlasted the sleep");
    }
}
