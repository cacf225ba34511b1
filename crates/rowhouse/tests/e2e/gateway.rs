//! The model gateway as a program in a box meets it, and providers as the operator sets them up.

use std::path::Path;

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, eventually, needs_program};
use serde_json::{Value, json};

const LINK: &str = "http://127.0.0.1:3128";
const OPENAI: &str = "/gateway/v1/chat/completions";
const ANTHROPIC: &str = "/gateway/v1/messages";
const KEY: &str = ScriptedModel::KEY;

/// Runs curl in the member's box, and gives the response with its headers.
async fn curl(member: &Client, arguments: &[&str]) -> String {
    member.exec(&[&["curl", "--silent", "--include"], arguments].concat()).await.stdout
}

async fn post(member: &Client, path: &str, body: &str) -> String {
    let own_headers = ["-H", "authorization: Bearer own", "-H", "x-own: 1"];
    curl(member, &[&own_headers[..], &["--noproxy", "*", "-d", body, &format!("{LINK}{path}")]].concat())
        .await
}

fn request(more: Value) -> String {
    let messages = json!([{"role": "user", "content": "say: Hello"}]);
    let mut body = json!({"model": ScriptedModel::NAME, "max_tokens": 9, "messages": messages});
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body.to_string()
}

#[track_caller]
fn assert_answer(response: &str, status: u16, words: &str) {
    assert!(response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(words), "{response}");
}

/// Waits until so many calls are recorded, and gives their input, output and whether any was estimated.
async fn usage(member: &Client, calls: u64) -> (u64, u64, bool) {
    eventually("the usage is recorded", async || {
        let usage = member.get("/api/v1/usage").await.ok();
        let days = usage["items"].as_array().unwrap();
        let sum = |field: &str| days.iter().map(|day| day[field].as_u64().unwrap()).sum::<u64>();
        let estimated = days.iter().any(|day| day["estimated"] == true);
        (sum("calls") == calls).then(|| (sum("input_tokens"), sum("output_tokens"), estimated))
    })
    .await
}

/// Looks through the log, the database and the box's home.
fn assert_key_is_nowhere(stack: &Stack) {
    fn search(path: &Path) {
        let kind = path.symlink_metadata().unwrap();
        if kind.is_dir() {
            path.read_dir().unwrap().for_each(|entry| search(&entry.unwrap().path()));
        } else if kind.is_file() {
            assert!(!String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(KEY), "{path:?}");
        }
    }
    search(stack.data());
    assert!(!stack.log().contains(KEY));
}

#[tokio::test]
async fn a_box_reaches_its_own_model_and_nothing_else() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    stack.add_model(&model, Wire::Anthropic).await;
    let (member, plain) = (stack.add_member("bob").await, request(json!({})));

    assert_answer(&post(&member, OPENAI, &plain).await, 200, "Hello");
    let headers = model.last_request().headers;
    assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
    assert!(!headers.contains_key("x-own") && !headers["user-agent"].to_str().unwrap().contains("curl"));

    let provider = format!("{}/models", model.url(Wire::OpenAi));
    let image = json!({"type": "image_url", "image_url": { "url": provider }});
    let refused = [
        (OPENAI, request(json!({"model": "costly"})), 403, "may not use the model `costly`"),
        (ANTHROPIC, plain.clone(), 403, "may not use the model `scripted` on this API"),
        (
            OPENAI,
            plain.replace(r#""model":"scripted""#, r#""model":"scripted","model":"costly""#),
            403,
            "`costly`",
        ),
        (OPENAI, request(json!({"models": ["costly"]})), 403, "the field `models`"),
        (OPENAI, request(json!({"tools": [{"type": "web_search"}]})), 403, "`web_search`"),
        (OPENAI, request(json!({"messages": [{"role": "user", "content": [image]}]})), 403, "`data:` URL"),
        (OPENAI, "{".to_owned(), 400, "malformed"),
        ("/gateway/v1/files", plain.clone(), 403, "no internet access"),
        ("/v1/chat/completions", plain.clone(), 403, "no internet access"),
    ];
    for (path, body, status, words) in refused {
        assert_answer(&post(&member, path, &body).await, status, words);
    }
    let (own_route, through_the_link) = (format!("{LINK}{OPENAI}"), ["--noproxy", "", "--proxy", LINK]);
    for arguments in [&[&*provider][..], &["--proxytunnel", &provider], &["-d", &plain, &own_route]] {
        let response = curl(&member, &[&through_the_link, arguments].concat()).await;
        assert_answer(&response, 403, "Boxes have no internet access");
    }
    assert_answer(&curl(&member, &["--noproxy", "*", &own_route]).await, 403, "no internet access");
    assert_eq!(model.requests().len(), 1);
    assert_eq!(usage(&member, 1).await, (ScriptedModel::INPUT_TOKENS, ScriptedModel::OUTPUT_TOKENS, false));
}

#[tokio::test]
async fn an_echoed_key_is_scrubbed_and_every_call_is_counted() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let member = stack.operator();

    model.push(Reply::text(format!("It is {KEY}.")));
    let turn = member.chat("What is the key?").await;
    assert_eq!(turn.answer(), "It is [key removed].");
    model.push(Reply::error(400, "invalid_request_error", &format!("Bad key {KEY}")));
    let turn = member.chat("And now?").await;
    assert!(turn.end()["cause"].as_str().unwrap().contains("Bad key [key removed]"));
    assert_eq!(usage(&member, 1).await, (ScriptedModel::INPUT_TOKENS, ScriptedModel::OUTPUT_TOKENS, false));

    model.push(Reply::raw_stream(format!("data: {KEY}\n\n").as_bytes().chunks(5)).header("x-echo", KEY));
    let response = post(&member, OPENAI, &request(json!({"stream": true}))).await;
    assert!(response.ends_with("data: [key removed]\n\n") && !response.contains(KEY), "{response}");
    let (input, _, estimated) = usage(&member, 2).await;
    assert!(estimated && input > ScriptedModel::INPUT_TOKENS);
    assert_key_is_nowhere(&stack);
}

#[tokio::test]
async fn a_provider_check_names_what_is_wrong() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let operator = stack.operator();
    // Bound and not listening, so that it refuses connections and no other test can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let nowhere = format!("http://{}", closed.local_addr().unwrap());

    for (api, wire) in [("openai", Wire::OpenAi), ("anthropic", Wire::Anthropic)] {
        let (url, name) = (model.url(wire), Some(ScriptedModel::NAME));
        let check = async |url: &str, key: &str, model: Option<&str>| {
            operator
                .post("/api/v1/provider-checks", json!({"api": api, "url": url, "key": key, "model": model}))
                .await
        };
        for name in [None, name] {
            assert_eq!(
                check(&url, &format!(" {KEY}\n"), name).await.ok()["models"],
                json!([ScriptedModel::NAME])
            );
            let wrong_key = check(&url, "sk-wrong-0123456789", name).await.problem(422);
            assert!(wrong_key.contains("refused the key") && !wrong_key.contains("sk-wrong"), "{wrong_key}");
            assert!(check(&url, "", name).await.problem(422).contains("needs a key"));
            assert!(check(&nowhere, KEY, name).await.problem(422).contains("cannot be reached"));
        }
        assert!(
            check(&url, KEY, Some("other")).await.problem(422).contains("does not know the model `other`")
        );
        assert!(check(&format!("{url}/v1"), KEY, name).await.problem(422).contains("`/v1`"));
        assert!(check(&format!("{url}?key=1"), KEY, None).await.problem(422).contains("query"));
        let ran_out = "Could not finish the message because max_tokens or model output limit was reached.";
        model.push(Reply::error(400, "invalid_request_error", ran_out));
        check(&url, KEY, name).await.ok();
    }

    let provider = json!({"name": "down", "api": "openai", "url": nowhere, "key": KEY, "models": ["m"]});
    operator.post("/api/v1/providers", provider).await.ok();
    let turn = operator.chat("Hello").await;
    let cause = turn.end()["cause"].as_str().unwrap();
    assert!(cause.starts_with(&format!("The provider at {nowhere} cannot be reached")), "{cause}");
    assert_key_is_nowhere(&stack);
}

#[tokio::test]
async fn a_found_key_works_only_at_the_address_that_it_was_found_with() {
    let (model, elsewhere) = (ScriptedModel::start().await, ScriptedModel::start().await);
    let (variable, url) = ("ANTHROPIC_API_KEY", model.url(Wire::Anthropic));
    let stack = Stack::plan().env(variable, KEY).env("ANTHROPIC_BASE_URL", &url).start().await;
    let operator = stack.operator();
    let found = operator.get("/api/v1/found-keys").await.ok();
    assert_eq!(found["items"], json!([{"variable": variable, "api": "anthropic", "url": url}]));

    let provider = |url: &str| {
        let models = [ScriptedModel::NAME];
        json!({"name": "found", "api": "anthropic", "url": url, "found_key": variable, "models": models, "check": true})
    };
    let moved = operator.post("/api/v1/providers", provider(&elsewhere.url(Wire::Anthropic))).await;
    assert!(moved.problem(422).contains("only with its own API") && elsewhere.requests().is_empty());

    operator.post("/api/v1/providers", provider(&url)).await.ok();
    assert_eq!(operator.chat("say: Found.").await.answer(), "Found.");
    assert_eq!(model.last_request().headers["x-api-key"], KEY);
    assert_key_is_nowhere(&stack);
}
