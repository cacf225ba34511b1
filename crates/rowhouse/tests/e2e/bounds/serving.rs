//! What the edge and the watcher take from a client, whatever it asks for.

use futures::{SinkExt, StreamExt};
use rowhouse_testkit::Stack;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::Message;

use super::wire::Call;
use super::*;
use crate::cli::run_with_input;

#[tokio::test]
async fn the_server_keeps_to_its_bounds() {
    in_turn!(Scene::on(Stack::plan().args(["--metrics-listen", "127.0.0.1:0"])).await;
        heads, connections_to_the_watcher, bodies, messages_on_a_socket, pages, mcp_requests, oauth,
        input_of_the_command_line, files_of_a_certificate,
    );
}

pub(super) fn watchers_address(stack: &Stack) -> String {
    stack.log().split_once("metrics are at http://").unwrap().1.split_once('/').unwrap().0.to_owned()
}

async fn heads(scene: &Scene) {
    let watcher = watchers_address(&scene.stack);
    for (address, path, bound) in [(scene.address(), "/healthz", 128 * KIB), (&watcher, "/metrics", 16 * KIB)]
    {
        for (size, status) in [(bound, 200), (bound + 1, 431)] {
            let head =
                padded(&format!("GET {path} HTTP/1.1\r\nhost: {address}\r\nx: "), size - 4, 'a') + "\r\n\r\n";
            assert_eq!(
                Call::raw(address, head.as_bytes()).await.status().await,
                status,
                "{path}, {size} bytes"
            );
        }
    }
}

async fn connections_to_the_watcher(scene: &Scene) {
    let (address, mut silent) = (watchers_address(&scene.stack), Vec::new());
    let start = std::time::Instant::now();
    for _ in 0..32 {
        silent.push(Call::raw(&address, b"").await);
    }
    let mut scrape = Call::raw(&address, b"GET /metrics HTTP/1.1\r\nhost: localhost\r\n\r\n").await;
    scrape.status().await;
    assert!(start.elapsed().as_secs() >= 5, "it did not wait until a silent one had run out of time");
}

async fn bodies(scene: &Scene) {
    let completion = json!({ "model": "assistant", "messages": [{ "role": "user", "content": "Hi." }] });
    for (client, line, body, bound, words) in [
        (&scene.stack.nobody(), "POST device-requests", json!({}), 16 * KIB, "16 KiB"),
        (&scene.me, "POST conversations", json!({}), 2 * MIB, "2 MiB"),
        (&scene.me, "POST /v1/chat/completions", completion, 8 * MIB, "8 MiB"),
    ] {
        up_to(bound, 413, words, async |size| send(client, line, padded(&body.to_string(), size, ' ')).await)
            .await;
    }
}

async fn messages_on_a_socket(scene: &Scene) {
    for (size, is_taken) in [(2 * MIB, true), (2 * MIB + 1, false)] {
        let mut socket = scene.me.socket("/api/v1/agents/assistant/attach").await.unwrap();
        let command = padded(&json!({ "command": ["echo", "taken"] }).to_string(), size, ' ');
        // It may be closed before all has been sent.
        _ = socket.send(Message::text(command)).await;
        let heard = socket.take_while(|it| std::future::ready(it.is_ok())).map(|it| it.unwrap().into_data());
        let heard = timeout(PATIENCE, heard.collect::<Vec<_>>()).await.unwrap().concat();
        assert_eq!(String::from_utf8_lossy(&heard).contains("taken"), is_taken, "{size} bytes");
    }
}

async fn pages(scene: &Scene) {
    let ada = scene.member().await;
    ada.new_conversation().await;
    scene.rows_of("conversations", &ada).grow_to(201, &[NEW_ID]).await;
    for (query, items) in [("", 50), ("?limit=200", 200), ("?limit=201", 200)] {
        let page = get(&ada, &format!("conversations{query}")).await;
        assert!(length(&page["items"]) == items && page["next_cursor"].is_string(), "{query}");
    }
}

async fn mcp_requests(scene: &Scene) {
    let ada = scene.member().await;
    let listing = || crate::mcp::post(&ada, "tools/list", json!({}));
    let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" }).to_string();
    up_to(2 * MIB, 413, "2 MiB", async |size| Answer::to(listing().body(padded(&body, size, ' '))).await)
        .await;
    up_to(KIB, 400, "1024 bytes", async |size| Answer::to(listing().header("mcp-name", letters(size))).await)
        .await;

    let endless = |number: usize| {
        let command = format!("touch running{number}; until test -e over; do sleep 1; done");
        let call = json!({ "name": "shell", "arguments": { "command": command } });
        let call = json!({ "jsonrpc": "2.0", "id": format!("call{number}"), "method": "tools/call", "params": call });
        tokio::spawn(Answer::to(listing().body(call.to_string())))
    };
    let calls: Vec<_> = (0..32).map(endless).collect();
    eventually("all run", async || (ada.sh("ls | grep -c running || true").await == "32").then_some(()))
        .await;
    refused(Answer::to(listing()).await, 429, "32 open MCP requests");
    ada.sh("touch over").await;
    for call in calls {
        call.await.unwrap().ok();
    }

    Form::new(&ada, "POST mcp-clients", json!({ "agent": "assistant" })).characters("label", 100).await;
    let add = async |_| ask(&ada, "POST mcp-clients", json!({ "agent": "assistant" })).await;
    scene.rows_of("mcp_clients", &ada).hold(200, &[NEW_ID], add).await;
}

async fn oauth(scene: &Scene) {
    let (nobody, ada) = (scene.stack.nobody(), scene.member().await);
    let register = async |back: &str, size: usize| {
        let about = json!({ "redirect_uris": [format!("http://127.0.0.1:1/{back}")] }).to_string();
        send(&nobody, "POST /oauth/register", padded(&about, size, ' ')).await
    };
    assert_eq!([register("", 16 * KIB).await.status, register("", 16 * KIB + 1).await.status], [201, 400]);
    // A client's id holds what it has registered.
    let longest = register(&letters(1400), 4 * KIB).await.ok();
    assert!((1900..=2 * KIB).contains(&text(&longest["client_id"]).len()));
    assert_eq!(register(&letters(1550), 4 * KIB).await.status, 400);

    let app = crate::mcp::oauth::App::register(&ada).await;
    let query = |size| json!({ "query": padded(&format!("{}&more=", app.query(&[])), size, 'a') });
    Form::new(&ada, "POST consents/lookup", json!({})).up_to(8 * KIB, 413, "8 KiB", query).await;

    let mut codes = Vec::new();
    for _ in 0..17 {
        codes.push(app.agreed().await(&[]));
    }
    assert_eq!(app.exchange(codes[0].clone()).await, Err("invalid_grant".into()));
    let mut issued = vec![app.exchange(codes[1].clone()).await.unwrap()];
    for _ in 0..16 {
        issued.push(app.refresh(issued.last().unwrap(), &[]).await.unwrap());
    }
    let status = async |tokens: &Value| {
        crate::mcp::status(&Client::new(ada.url(), tokens["access_token"].as_str())).await
    };
    assert_eq!([status(&issued[0]).await, status(&issued[1]).await], [401, 200]);
    let (tokens, hour) =
        (scene.rows("mcp_tokens", "expires_at IS NOT NULL"), std::time::Duration::from_hours(1));
    let newest = tokens.made_for(hour, "expires_at", app.refresh(&issued[16], &[])).await.unwrap();
    tokens.age("expires_at", hour).await;
    assert_eq!(status(&newest).await, 401);
}

async fn input_of_the_command_line(scene: &Scene) {
    // The server takes no secret of that size, so its refusal shows that the command has read it.
    for (size, words) in [(MIB, "4 to 8192"), (MIB + 1, "1 MiB")] {
        let line = "secret set TOKEN --host a.test";
        run_with_input(scene.me.command(), line, letters(size).as_bytes()).await.fails_with(words);
    }
    let download = async |depth: usize| {
        scene.me.sh(&format!("mkdir -p deep{depth}{}", "/d".repeat(depth))).await;
        let line = format!("cp -r box:deep{depth} {}/copy{depth}", scene.stack.scratch().display());
        crate::cli::run(scene.me.command(), &line).await
    };
    download(128).await.ok();
    download(129).await.fails_with("`tar`");
}

async fn files_of_a_certificate(scene: &Scene) {
    let folder = scene.stack.scratch();
    crate::exposure::issue_certificate(folder);
    let chain = std::fs::read_to_string(folder.join("chain.pem")).unwrap();
    // What comes before a certificate is passed over.
    std::fs::write(folder.join("chain.pem"), "\n".repeat(MIB) + &chain).unwrap();
    let plan = Stack::plan().args(["--public-url", "https://agents.test"]);
    let plan = plan
        .env("ROWHOUSE_TLS_CERTIFICATE", folder.join("chain.pem"))
        .env("ROWHOUSE_TLS_KEY", folder.join("key.pem"));
    crate::cli::run(plan.up_command(), "--ssh-listen off").await.fails_with("chain.pem");
    std::fs::write(folder.join("chain.pem"), "\n".repeat(MIB - KIB) + &chain).unwrap();
    plan.start().await;
}
