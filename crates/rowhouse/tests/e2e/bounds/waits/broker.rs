//! Boxes that stall on their link, and servers that keep the broker waiting.

use axum::Router;
use axum::body::Body;
use axum::routing::any;
use futures::{StreamExt, stream};
use tokio::join;

use super::*;
use crate::bounds::wire::{serve, silent_server};

async fn never() -> &'static str {
    std::future::pending().await
}

/// A body that begins and never ends.
fn begun() -> Body {
    Body::from_stream(stream::iter([Ok::<_, std::io::Error>("Tea")]).chain(stream::pending()))
}

/// Adds a provider that has the model `name`, and the agent `name` that uses it.
async fn add_provider(scene: &Scene, name: &str, origin: &str) {
    let provider = json!({
        "name": name, "api": "openai", "url": format!("{origin}/v1"), "key": "unused", "models": [name],
        "check": false, "concurrency": 1,
    });
    ask(&scene.me, "POST providers", provider).await.ok();
    let models = get(&scene.me, "models").await["items"].take();
    let model = models.as_array().unwrap().iter().find(|model| model["name"] == name).unwrap();
    ask(&scene.me, "POST agents", json!({ "name": name, "model": model["id"] })).await.ok();
}

/// A call of that agent's model, from its box.
async fn call_model(member: &Client, agent: &str) -> String {
    let program = format!("{}\nprint(complete(model='{agent}'))", include_str!("../link.py"));
    let command = json!({ "command": ["python3", "-c", program], "timeout_s": 3600 });
    ask_patiently(member, &format!("POST agents/{agent}/exec"), command).await
}

pub(super) async fn stalled_requests_of_a_box(scene: &Scene) {
    let ada = scene.member().await;
    ada.sh("true").await;
    // Only a request that is passed on leaves its connection open.
    scene.world().site("idle.test", Router::new().fallback(async || "Tea."));
    let after = async |sent: &str| {
        run_patiently(
            &ada,
            &format!("link = connect()\nlink.sendall({sent}.encode())\nprint('closed', rest_of(link))"),
        )
        .await
    };
    let without_body = |path: &str| format!("head('POST', '{path}', 'content-length: 9\\r\\n')");
    let [of_a_tool, of_a_model] = ["/platform/call", "/gateway/v1/chat/completions"].map(without_body);
    join!(
        says_after(10, "closed", after("'GET / HTTP/1.1'")),
        says_after(10, "closed", after("'\\x05'")),
        says_after(10, "closed HTTP/1.1 200", after("'GET http://idle.test/ HTTP/1.1\\r\\n\\r\\n'")),
        says_after(10, "too slow", after(&of_a_tool)),
        says_after(30, "408", after(&of_a_model)),
    );
}

pub(super) async fn stalled_sites(scene: &Scene) {
    let (world, ada) = (scene.world(), scene.member().await);
    world.site("slow.test", Router::new().route("/body", any(async || begun())).fallback(async || "Tea."));
    let _mute = world.listen(world.public_address("mute.test"), 443);
    // With a secret for them, the broker stands in for these hosts.
    ask(&ada, "PUT secrets/TOKEN", json!({ "value": "some value", "hosts": ["slow.test", "mute.test"] }))
        .await
        .ok();
    // The start of the box is no part of these waits.
    ada.sh("python3 -c 'import ssl'").await;
    let tunnel = |host: &str, then: &str| {
        format!(
            "import ssl\nlink = connect()\nlink.sendall(b'CONNECT {host}:443 HTTP/1.1\\r\\n\\r\\n')\nlink.recv(999)\n\
             link = ssl.create_default_context().wrap_socket(link, server_hostname='{host}')\n\
             link.sendall(b'GET / HTTP/1.1\\r\\nhost: {host}\\r\\n{then}\\r\\n')\nprint(rest_of(link))"
        )
    };
    let [idle, mute] = [tunnel("slow.test", ""), tunnel("mute.test", "connection: close\\r\\n")];
    join!(
        says_after(90, "Tea.", run_patiently(&ada, &idle)),
        says_after(15, "504", run_patiently(&ada, &mute)),
        says_after(
            60,
            "isError\\\":true",
            tool_patiently(&ada, "web_fetch", json!({ "url": "http://slow.test/body" }))
        ),
    );
}

pub(super) async fn a_page_that_never_comes(scene: &Scene) {
    scene.world().site("never.test", Router::new().fallback(never));
    let (ada, page) = (scene.member().await, json!({ "url": "http://never.test/" }));
    says_after(15 * 60, "isError\\\":true", tool_patiently(&ada, "web_fetch", page)).await;
}

pub(super) async fn silent_providers(scene: &Scene) {
    let ((_provider, address), ada) = (silent_server(), scene.member().await);
    let check = json!({ "api": "openai", "url": format!("http://{address}/v1"), "key": "unused" });
    add_provider(scene, "silent", &format!("http://{address}")).await;
    let refusing = Router::new().fallback(async || (axum::http::StatusCode::BAD_REQUEST, begun()));
    add_provider(scene, "halting", &serve(refusing).await).await;
    join!(
        says_after(50, "within 50 s", ask_patiently(&scene.me, "POST provider-checks", check)),
        says_after(50, "", ask_patiently(&scene.me, "POST models/silent/inspection", json!({}))),
        says_after(15, "400", call_model(&ada, "halting")),
    );
}

pub(super) async fn a_provider_that_falls_silent(scene: &Scene) {
    let (ada, bob) = (scene.member().await, scene.member().await);
    let called = std::sync::Arc::new(tokio::sync::Notify::new());
    let told = called.clone();
    let silent = Router::new().route(
        "/v1/chat/completions",
        any(async move || {
            told.notify_one();
            never().await
        }),
    );
    add_provider(scene, "silent", &serve(silent).await).await;
    let behind = async {
        called.notified().await;
        says_after(15 * 60, "529", call_model(&bob, "silent")).await;
    };
    join!(says_after(20 * 60, "\"stdout\":\"5", call_model(&ada, "silent")), behind);
}

pub(super) async fn silent_connectors(scene: &Scene) {
    let ada = scene.member().await;
    ask(&ada, "POST connectors", json!({ "name": "mute", "command": ["sleep", "999"] })).await.ok();
    let (_server, address) = silent_server();
    let signed = json!({ "name": "signed", "url": format!("http://{address}/mcp"), "auth": "oauth" });
    ask(&scene.me, "POST connectors", signed).await.ok();
    join!(
        says_after(90, "90", patiently(request(&ada, "GET connectors/mute/tools"))),
        says_after(20, "`mute`", chat_patiently(&ada, "assistant", "Hi.")),
        says_after(30, "30", ask_patiently(&scene.me, "POST connectors/signed/authorization", json!({}))),
    );
}

pub(super) async fn many_local_connectors(scene: &Scene) {
    ask(&scene.me, "POST agents", json!({ "name": "crowded" })).await.ok();
    let (ada, names) = (scene.member().await, numbered("crowd#", 33));
    for (number, name) in names.iter().enumerate() {
        // A scope has room for no more than run at once.
        let (maker, scope) = if number == 0 { (&scene.me, "team") } else { (&*ada, "member") };
        let connector =
            json!({ "name": name, "scope": scope, "command": ["sleep", "999"], "agents": ["crowded"] });
        ask(maker, "POST connectors", connector).await.ok();
    }
    let list = |name| patiently(request(&ada, &format!("GET connectors/{name}/tools?agent=crowded")));
    let all = futures::future::join_all(names.iter().map(list)).await.concat();
    assert_eq!(all.matches("32 running local connectors").count(), 1, "{all}");
}

pub(super) async fn an_endless_call(scene: &Scene) {
    let server = crate::bounds::connectors::connect(&scene.me, "crm", Vec::new()).await;
    says_after(10 * 60, "10 minutes", tool_patiently(&scene.me, "crm__echo", json!({ "hang": true }))).await;
    eventually("it is told to stop", async || (server.count("notifications/cancelled") == 1).then_some(()))
        .await;
}

pub(super) async fn silent_services(scene: &Scene) {
    scene.world().site("never.test", Router::new().fallback(never));
    let (ada, origin) = (scene.member().await, "https://never.test");
    ask(&scene.me, "PUT web-search", json!({ "kind": "searxng", "url": origin, "check": false })).await.ok();
    let app = crate::mcp::oauth::App::register(&ada).await;
    let query = json!({ "query": app.query(&[("client_id", "https://never.test/client")]) });
    let push = async {
        let device = crate::push::subscribe(&ada, origin).await;
        ask_patiently(&ada, &format!("POST push/devices/{device}/test"), json!({})).await
    };
    join!(
        says_after(30, "isError\\\":true", tool_patiently(&ada, "web_search", json!({ "query": "tea" }))),
        says_after(
            10,
            "remedy",
            ask_patiently(&scene.me, "PUT sso", json!({ "issuer": origin, "client_id": "us" }))
        ),
        says_after(10, "remedy", ask_patiently(&ada, "POST consents/lookup", query)),
        says_after(10, "remedy", push),
    );
}

pub(super) async fn a_full_budget(scene: &Scene) {
    let ada = scene.member().await;
    ask(
        &scene.me,
        "PUT budgets",
        json!({ "scope": "member", "member": ada.name, "period": "day", "unit": "tokens", "limit": 1000 }),
    )
    .await
    .ok();
    ada.send(&ada.new_conversation().await, HOLD).await;
    let running = scene.rows("reservations", &format!("holder = '{}'", ada.id));
    eventually("the first call has the room", async || (running.count().await == 1).then_some(())).await;
    says_after(120, "429", run_patiently(&ada, "print(complete())")).await;
}
