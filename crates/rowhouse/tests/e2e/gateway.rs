//! The model gateway as a program in a box meets it, and providers as the operator sets them up.

use std::path::Path;

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, eventually, needs_program};
use serde_json::{Value, json};

const LINK: &str = "http://127.0.0.1:3128";
const OPENAI: &str = "/gateway/v1/chat/completions";
const ANTHROPIC: &str = "/gateway/v1/messages";
const KEY: &str = ScriptedModel::KEY;

/// Runs curl in the member's box, and gives the response with its headers.
pub(crate) async fn curl(member: &Client, arguments: &[&str]) -> String {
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
pub(crate) fn assert_answer(response: &str, status: u16, words: &str) {
    assert!(response.starts_with(&format!("HTTP/1.1 {status}")) && response.contains(words), "{response}");
}

/// Waits until so many calls are recorded, and gives their input, output and whether any was estimated.
pub(crate) async fn usage(member: &Client, calls: u64) -> (u64, u64, bool) {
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
    assert!(!stack.log().contains(KEY) && !stack.stored().contains(KEY));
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
        ("/gateway/v1/files", plain.clone(), 404, "no such route"),
        ("/v1/chat/completions", plain.clone(), 404, "no such route"),
    ];
    for (path, body, status, words) in refused {
        assert_answer(&post(&member, path, &body).await, status, words);
    }
    let response = curl(&member, &["--noproxy", "*", &format!("{LINK}{OPENAI}")]).await;
    assert_answer(&response, 404, "no such route");
    assert_eq!(model.requests().len(), 1);
    assert_eq!(usage(&member, 1).await, (ScriptedModel::INPUT_TOKENS, ScriptedModel::OUTPUT_TOKENS, false));
}

#[tokio::test]
async fn provider_tools_and_remote_inputs_pass_only_as_far_as_a_policy_allows() {
    if !needs_program("curl") {
        return;
    }
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::Anthropic).await;
    let (operator, member) = (stack.operator(), stack.add_member("bob").await);
    let set = async |subject: &str, effect: &str| {
        let policy = json!({"scope": "team", "kind": "gateway", "subject": subject, "effect": effect});
        operator.post("/api/v1/policies", policy).await.ok();
    };
    let send = async |more: &Value| post(&member, ANTHROPIC, &request(more.clone())).await;
    let search = json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]});
    let image = |url: &str| json!({"messages": [{"role": "user", "content": [{"type": "image", "source": {"type": "url", "url": url}}]}]});
    let cat = image("https://pictures.test/cat.png");

    assert_answer(&send(&search).await, 403, "has the provider run `web_search_20250305`");
    set("provider_tools", "allow").await;
    assert_answer(&send(&cat).await, 403, "has the provider fetch `https://pictures.test/cat.png`");
    assert!(model.requests().is_empty());
    assert_answer(&send(&search).await, 200, "Hello");
    assert_eq!(model.last_request().body["tools"], search["tools"]);

    // What a person approves is the URL that they were shown.
    set("remote_inputs", "ask").await;
    assert_answer(&send(&cat).await, 403, "approv");
    let approval = &member.get("/api/v1/approvals").await.ok()["items"][0];
    assert!(approval["arguments"].as_str().unwrap().contains("https://pictures.test/cat.png"));
    let decision = format!("/api/v1/approvals/{}/decision", approval["id"].as_str().unwrap());
    member.post(&decision, json!({"decision": "once"})).await.ok();
    assert_answer(&send(&image("https://pictures.test/dog.png")).await, 403, "dog.png");
    assert_answer(&send(&cat).await, 200, "");

    set("remote_inputs", "allow").await;
    let unknown = [
        json!({"tools": [{"type": "teleport_20990101", "name": "teleport"}]}),
        json!({"mcp_servers": [{"type": "url", "url": "https://tools.test/mcp"}]}),
        json!({"container": "another member's"}),
        image(&model.url(Wire::OpenAi)),
    ];
    for more in &unknown {
        assert_answer(&send(more).await, 403, "The gateway does not forward");
    }
    assert_eq!(model.requests().len(), 2);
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
async fn only_the_operator_s_providers_reach_a_private_address() {
    let model = ScriptedModel::start().await;
    let url = model.url(Wire::OpenAi);
    let stack = Stack::plan().env("OPENAI_API_KEY", KEY).env("OPENAI_BASE_URL", &url).start().await;
    let (operator, owner) = (stack.operator(), stack.add_member_as("olga", "owner").await);
    let change = async |who: &Client, change| who.patch("/api/v1/providers/p", change).await;
    let assert_refused = async || {
        let (calls, turn) = (model.requests().len(), owner.chat("Hello").await);
        assert!(turn.end()["cause"].as_str().unwrap().contains("not public"), "{turn:?}");
        assert_eq!(model.requests().len(), calls);
    };

    let provider =
        json!({"name": "p", "api": "openai", "url": url, "key": KEY, "models": [ScriptedModel::NAME]});
    assert_eq!(owner.post("/api/v1/providers", provider).await.ok()["may_be_private"], false);
    assert_refused().await;
    assert!(change(&owner, json!({"check": true})).await.problem(422).contains("Only the operator"));
    change(&owner, json!({"found_key": "OPENAI_API_KEY"})).await.problem(403);

    change(&operator, json!({"found_key": "OPENAI_API_KEY"})).await.ok();
    change(&owner, json!({"models": [ScriptedModel::NAME, "another"]})).await.ok();
    assert_eq!(owner.chat("say: Reached.").await.answer(), "Reached.");

    // An owner cannot aim the operator's provider elsewhere and keep its reach.
    change(&owner, json!({"url": format!("{url}/other"), "key": ""})).await.ok();
    assert_refused().await;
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
