//! Suspending someone, and taking that back.

use futures::{SinkExt, StreamExt};
use reqwest::Method;
use rowhouse_testkit::{Client, PATIENCE, Reply, ScriptedModel, Socket, Stack, Wire, eventually};
use serde_json::json;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::{PASSWORD, add_team, add_to, admit, listed, log_in, sh, within};
use crate::edges::Pair;

/// A command that has started, and ends only with its socket.
pub(super) async fn open_terminal(client: &Client, path: &str) -> Socket {
    let mut terminal = client.socket(path).await.unwrap();
    terminal.send(Message::text(json!({ "command": ["cat"] }).to_string())).await.unwrap();
    terminal.send(Message::binary("hi")).await.unwrap();
    while !terminal.next().await.unwrap().unwrap().is_binary() {}
    terminal
}

pub(super) async fn assert_ends(terminal: Socket) {
    timeout(PATIENCE, terminal.take_while(|it| std::future::ready(it.is_ok())).count())
        .await
        .expect("it ends");
}

/// Ada works through `at`, and is suspended through the operator's edge, which may be another.
async fn all_ends_at_once(operator: &Client, at: &Client, model: &ScriptedModel) {
    add_team(operator, "lab").await;
    add_to(operator, "default", "ada", "member").await;
    admit(operator, "lab", "ada", "member").await.ok();
    let (ada, nobody) = (log_in(at, None, "ada").await.unwrap(), Client::new(at.url(), None));
    sh(&ada, "lab", "echo kept > note").await;

    let session = nobody.post("/api/v1/session", json!({ "name": "ada", "password": PASSWORD })).await;
    let cookie = session.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let mcp = Client::new(at.url(), ada.post("/api/v1/mcp-clients", json!({})).await.ok()["token"].as_str());
    let ways_in = async || {
        let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
        let requests = [
            ada.request(Method::GET, "/api/v1/me"),
            nobody.request(Method::GET, "/api/v1/me").header("cookie", cookie),
            mcp.request(Method::POST, "/mcp/assistant")
                .header("accept", "application/json, text/event-stream")
                .json(&list),
        ];
        let replies = futures::future::join_all(requests.map(reqwest::RequestBuilder::send)).await;
        replies.into_iter().map(|reply| reply.unwrap().status().as_u16()).collect::<Vec<_>>()
    };
    let boxes = async || {
        let of = async |team| listed(operator, &within(team, "boxes?all=true"), "state").await;
        [of("default").await, of("lab").await].concat()
    };

    let (reply, gate) = Reply::text("never ends").pause_after(1);
    model.push(reply);
    let conversation = ada.new_conversation().await;
    ada.send(&conversation, "go").await;
    eventually("the model is called", async || (!model.requests().is_empty()).then_some(())).await;
    let stream = ada
        .request(Method::GET, &format!("/api/v1/conversations/{conversation}/stream"))
        .send()
        .await
        .unwrap();
    let terminal = open_terminal(&ada, &within("lab", "agents/assistant/attach")).await;
    assert_eq!((ways_in().await, boxes().await), (vec![200; 3], vec!["running".to_owned(); 2]));

    assert_eq!(operator.put("/api/v1/members/ada/suspension", json!({})).await.ok()["status"], "suspended");
    assert_eq!((ways_in().await, boxes().await), (vec![401; 3], vec!["stopped".to_owned(); 2]));
    timeout(PATIENCE, stream.text()).await.expect("the stream ends").unwrap();
    assert_ends(terminal).await;
    eventually("the call to the model is given up", async || gate.is_over().then_some(())).await;
    assert!(log_in(at, None, "ada").await.is_err());
    operator.post("/api/v1/tokens", json!({ "member": "ada" })).await.problem(409);
    operator.post("/api/v1/members", json!({ "name": "ada" })).await.problem(409);

    assert_eq!(operator.delete("/api/v1/members/ada/suspension").await.ok()["status"], "active");
    assert_eq!(ways_in().await, [401; 3]);
    let ada = log_in(at, None, "ada").await.unwrap();
    assert_eq!(sh(&ada, "lab", "cat note").await, "kept");
    assert_eq!(ada.events(&conversation).await.last().unwrap()["outcome"], "cancelled");
    let actions = listed(operator, "/api/v1/audit?action=member.", "action").await;
    assert_eq!(actions[..2], ["member.resume", "member.suspend"]);
}

#[tokio::test]
async fn a_suspension_ends_everything_and_keeps_the_data() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    all_ends_at_once(&stack.operator(), &stack.operator(), &model).await;

    let admin = stack.add_member_as("admin", "admin").await;
    admin.put("/api/v1/members/admin/suspension", json!({})).await.problem(409);
    admin.put("/api/v1/members/operator/suspension", json!({})).await.problem(403);
}

#[tokio::test]
async fn a_suspension_reaches_another_edge() {
    let Some(pair) = Pair::start().await else { return };
    let [_, at_second] = pair.member("bob").await;
    all_ends_at_once(&pair.first.operator(), &at_second, &pair.model).await;
}
