//! What the broker takes from a box, and from the servers that it calls for one.

use std::time::Duration;

use axum::Router;
use axum::extract::Path;
use axum::extract::ws::{WebSocket, WebSocketUpgrade};
use axum::http::HeaderMap;
use axum::response::Redirect;
use axum::routing::any;
use rowhouse_testkit::Reply;

use super::*;

#[tokio::test]
async fn the_link_keeps_to_its_bounds() {
    let Some(scene) = Scene::in_a_world().await else { return };
    scene.world().site("a.test", site());
    in_turn!(scene;
        calls_to_a_model, replies_of_a_model, calls_to_the_edge, proxied_requests, sockets_with_a_secret,
        visits_and_marks, fetching, searching_the_web, documents_of_clients,
    );
}

/// Runs a program after `link.py` in the member's box, and gives the lines that it printed.
pub(super) async fn in_box(member: &Client, program: &str) -> Vec<String> {
    crate::hostile::python(member, &format!("{}\n{program}", include_str!("link.py")), &[]).await
}

/// `expression` is Python of an `amount`. At the bound it gives an answer that starts with `within`.
async fn border(member: &Client, expression: &str, bound: usize, within: &str, past: [&str; 2]) {
    attempt(async {
        let answers =
            in_box(member, &format!("for amount in {bound}, {bound} + 1: print({expression})")).await;
        assert!(
            answers[0].starts_with(within) && answers[1].starts_with(past[0]),
            "{expression}: {answers:?}"
        );
        assert!(!answers[0].contains(past[1]) || past[1].is_empty(), "{expression}: {answers:?}");
        says(&answers[1], past[1]);
    })
    .await;
}

fn site() -> Router {
    let hop = async |Path(left): Path<usize>| match left {
        0 => Ok("Arrived."),
        _ => Err(Redirect::temporary(&format!("/hops/{}", left - 1))),
    };
    let measure = async |mut socket: WebSocket| {
        while let Some(Ok(message)) = socket.recv().await {
            _ = socket.send(message.into_data().len().to_string().into()).await;
        }
    };
    let document = async |Path(size): Path<usize>| {
        let id = format!("https://a.test/client/{size}");
        let about =
            json!({ "client_id": id, "client_name": "Editor", "redirect_uris": ["http://127.0.0.1:1/"] });
        ([("content-type", "application/json")], padded(&about.to_string(), size, ' '))
    };
    let found = async |Path(size): Path<usize>| {
        let results =
            json!({ "results": [{ "url": "https://a.test/", "title": "Oolong", "content": "Tea." }] });
        padded(&results.to_string(), size, ' ')
    };
    let page = async |Path(size): Path<usize>| {
        axum::response::Html(padded("<p>Tea<!--", size - 9, '.') + "--><p>End")
    };
    Router::new()
        .route("/hops/{left}", any(hop))
        .route("/text/{size}", any(async |Path(size): Path<usize>| letters(size)))
        .route("/page/{size}", any(page))
        .route("/login", any(async |headers: HeaderMap| headers["authorization"].len().to_string()))
        .route("/socket", any(async move |upgrade: WebSocketUpgrade| upgrade.on_upgrade(measure)))
        .route("/client/{size}", any(document))
        .route("/engine/{size}/search", any(found))
        .fallback(async || "Tea.")
}

async fn calls_to_a_model(scene: &Scene) {
    let ada = scene.member().await;
    border(&ada, "complete(size=amount)", 16 * MIB, "200", ["413", "16 MiB"]).await;
    border(&ada, "complete(n=amount)", 128, "200", ["400", "1 to 128"]).await;
    // It is refused either way, as nobody has allowed the model to fetch.
    let picture =
        "complete([dict(type='image_url', image_url=dict(url='https://a.test/'.ljust(amount, 'a')))])";
    border(&ada, picture, 16 * KIB, "403", ["413", ""]).await;
    // Seven values are those of the request itself.
    border(&ada, "complete(stop=[0] * (amount - 7))", 200_000, "200", ["413", "too many parts"]).await;
}

async fn replies_of_a_model(scene: &Scene) {
    let ada = scene.member().await;
    scene.model.push(Reply::error(400, "invalid_request_error", &"z".repeat(501)));
    let cause = ada.chat("Hi.").await.end()["cause"].clone();
    assert!(text(&cause).contains(&"z".repeat(490)) && !text(&cause).contains(&"z".repeat(501)), "{cause}");

    let todo = r#"todo {"list": "- [ ] Tea"}"#;
    assert_eq!(ada.chat(&format!("calls: 64 {todo}")).await.of_type("tool_result").len(), 64);
    let turn = ada.chat(&format!("calls: 65 {todo}")).await;
    assert!(turn.end()["outcome"] == "failed" && turn.of_type("tool_result").is_empty(), "{}", turn.end());
    says(turn.end(), "64");

    let calls = scene.model.requests().len();
    scene.model.push(Reply::error(429, "rate_limit_error", "Later.").header("retry-after", "61"));
    assert_eq!(ada.chat("Hi.").await.end()["outcome"], "failed");
    assert_eq!(scene.model.requests().len(), calls + 1);
}

async fn calls_to_the_edge(scene: &Scene) {
    let ada = scene.member().await;
    let call = |more: &str, size: &str| {
        format!(
            "post('/platform/call', dict(name='memory', arguments=dict(action='search', more={more})), {size})"
        )
    };
    border(&ada, &call("[0] * (amount - 3)", "0"), 2000, "200", ["", "2000 values"]).await;
    border(&ada, &call("0", "amount"), 2 * MIB, "200", ["", "2 MiB"]).await;
}

async fn proxied_requests(scene: &Scene) {
    let ada = scene.member().await;
    let path = "exchange(head('GET', 'http://a.test' + '/'.ljust(amount, 'a')))";
    border(&ada, path, 16 * KIB, "200", ["400", "16 KiB"]).await;
    let headers =
        "exchange(head('GET', 'http://a.test/', 'x: \\r\\n')[:-4].ljust(amount - 4, 'a') + '\\r\\n\\r\\n')";
    border(&ada, headers, 128 * KIB, "200", ["431", ""]).await;
}

async fn sockets_with_a_secret(scene: &Scene) {
    let ada = scene.member().await;
    let secret = json!({ "value": "some value", "hosts": ["a.test"], "plain_http": true });
    ask(&ada, "PUT secrets/TOKEN", secret).await.ok();
    crate::guardian::exempt_all(&ada).await;
    let program = format!(
        "import base64, os
def socket_():
    link = connect()
    link.sendall(b'GET http://a.test/socket HTTP/1.1\\r\\nhost: a.test\\r\\n' + {:?}.encode() + b'\\r\\n')
    return link, link.recv(4096)[9:12].decode()
sockets = [socket_() for _ in range(9)]
print(*(status for _, status in sockets))
for (link, _), size in zip(sockets, [4 << 20, (4 << 20) + 1]):
    try:
        link.sendall(b'\\x82\\xff' + size.to_bytes(8, 'big') + bytes(4 + size))
        print(str(size).encode() in link.recv(4096))
    except ConnectionError:
        print(False)
for size in 1024, 1025:
    login = base64.b64encode((':' + os.environ['TOKEN']).rjust(size, 'a').encode()).decode()
    answer = exchange(head('GET', 'http://a.test/login', f'authorization: Basic {{login}}\\r\\n'))
    print(answer == f'200 {{len(login) + 6}}')",
        wire::WEBSOCKET
    );
    let told = in_box(&ada, &program).await;
    assert_eq!(told[..3], [&format!("{}429", "101 ".repeat(8)), "True", "False"]);
    // One that is swapped arrives with another length.
    assert_eq!(told[3..], ["False", "True"]);
}

async fn visits_and_marks(scene: &Scene) {
    let ada = scene.member().await;
    let visit = async |host: &str| {
        scene.world().site(host, site());
        ada.sh(&format!("curl -fs {host}")).await;
        until(&ada, "activity", |visits| visits["items"][0]["host"] == host).await;
    };
    visit("first.test").await;
    let visits = scene.rows_of("visits", &ada);
    visits.grow_to(10_000, &["seq = seq + n"]).await;
    let sources =
        scene.rows("mark_sources", &format!("box_id IN (SELECT id FROM boxes WHERE holder = '{}')", ada.id));
    sources.grow_to(100, &[NEW_NAME, "read_at = read_at + 1"]).await;
    visit("last.test").await;
    ask(&ada, "PUT secrets/TOKEN", json!({ "value": "some value", "hosts": ["a.test"] })).await.ok();
    ada.sh(r#"curl -s -H "authorization: $TOKEN" -d tea https://a.test"#).await;
    let card = get(&ada, "approvals").await["items"][0]["guardian"].take();
    assert_eq!((length(&card["read"]), &card["more"]), (8, &json!(92)), "{card}");
    assert_eq!([visits.count().await, sources.count().await], [10_000, 100]);
    assert_eq!(scene.rows("mark_sources", "name LIKE 'first.test%'").count().await, 0);
}

async fn fetching(scene: &Scene) {
    let ada = scene.member().await;
    let fetch = async |path: String, offset: usize| {
        tool(&ada, "web_fetch", json!({ "url": format!("http://a.test/{path}"), "offset": offset })).await
    };
    says(fetch("hops/10".into(), 0).await.unwrap(), "Arrived.");
    says(fetch("hops/11".into(), 0).await.unwrap_err(), "redirects");
    assert_eq!(fetch("text/20000".into(), 0).await.unwrap(), letters(20_000));
    says(fetch("text/20001".into(), 0).await.unwrap(), "offset=20000");
    assert_eq!(fetch(format!("text/{}", 6 * MIB), 6 * MIB - 1).await.unwrap(), "a");
    says(fetch(format!("text/{}", 6 * MIB + 1), 6 * MIB - 1).await.unwrap(), "[");
    assert_eq!(fetch(format!("page/{}", 3 * MIB), 0).await.unwrap(), "Tea\n\nEnd");
    says(fetch(format!("page/{}", 3 * MIB + 1), 0).await.unwrap(), "[");
}

async fn searching_the_web(scene: &Scene) {
    let ada = scene.member().await;
    let search = async |size: usize, characters: usize| {
        let engine =
            json!({ "kind": "searxng", "url": format!("https://a.test/engine/{size}"), "check": false });
        ask(&scene.me, "PUT web-search", engine).await.ok();
        tool(&ada, "web_search", json!({ "query": "é".repeat(characters) })).await
    };
    let service = Form::new(&scene.me, "PUT web-search", json!({ "kind": "searxng", "check": false }));
    service.up_to(2048, 422, "2048", |count| json!({ "url": padded("https://a.test/", count, 'a') })).await;
    says(search(2 * MIB, 400).await.unwrap(), "Oolong");
    says(search(KIB, 401).await.unwrap_err(), "400 characters");
    search(2 * MIB + 1, 1).await.unwrap_err();
}

async fn documents_of_clients(scene: &Scene) {
    let ada = scene.member().await;
    let app = crate::mcp::oauth::App::register(&ada).await;
    let query = |size| {
        let id = format!("https://a.test/client/{size}");
        json!({ "query": app.query(&[("client_id", &id), ("redirect_uri", "http://127.0.0.1:1/")]) })
    };
    Form::new(&ada, "POST consents/lookup", json!({})).up_to(16 * KIB, 422, "", query).await;

    let (codes, lifetime) = (scene.rows_of("oauth_codes", &ada), Duration::from_mins(2));
    let form = codes.made_for(lifetime, "expires_at", app.agreed()).await(&[]);
    codes.age("expires_at", lifetime).await;
    assert_eq!(app.exchange(form).await, Err("invalid_grant".into()));
}
