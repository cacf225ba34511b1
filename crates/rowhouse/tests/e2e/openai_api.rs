//! OpenAI's chat API, with an agent as the model.

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Reply, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

const CONVERSATION: &str = "x-rowhouse-conversation";

async fn complete(client: &Client, conversation: Option<&str>, body: Value) -> Answer {
    let request = client.request(Method::POST, "/v1/chat/completions").json(&body);
    Answer::to(conversation.into_iter().fold(request, |request, id| request.header(CONVERSATION, id))).await
}

fn asking(text: &str, stream: bool) -> Value {
    json!({ "model": "assistant", "stream": stream, "messages": [{ "role": "user", "content": text }] })
}

fn chunks(answer: Answer) -> Vec<Value> {
    assert_eq!(answer.headers["content-type"], "text/event-stream");
    let body = answer.ok();
    let lines = body.as_str().unwrap().strip_suffix("data: [DONE]\n\n").unwrap().lines();
    lines
        .filter_map(|line| line.strip_prefix("data: "))
        .map(|data| serde_json::from_str(data).unwrap())
        .collect()
}

/// A reply with text and a call, and then the answer.
fn push_two_steps(model: &ScriptedModel) {
    model.push(Reply::text("Let me look.").and_tool("shell", json!({ "command": "echo unseen" })));
    model.push(Reply::text("It is done."));
}

#[tokio::test]
async fn the_text_and_usage_of_all_steps_come_whole_or_streamed() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::Anthropic).await;
    let client = stack.operator();
    assert_eq!(client.get("/v1/models").await.ok()["data"][0]["id"], "assistant");
    let (input, output) = (2 * ScriptedModel::INPUT_TOKENS, 2 * ScriptedModel::OUTPUT_TOKENS);
    let usage =
        json!({ "prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output });
    let text = "Let me look.\n\nIt is done.";

    push_two_steps(&model);
    let whole = complete(&client, None, asking("go", false)).await.ok();
    let choice =
        json!({ "index": 0, "message": { "role": "assistant", "content": text }, "finish_reason": "stop" });
    assert_eq!(
        (&whole["object"], &whole["choices"], &whole["usage"]),
        (&json!("chat.completion"), &json!([choice]), &usage)
    );

    push_two_steps(&model);
    let mut request = asking("go", true);
    request["stream_options"] = json!({ "include_usage": true });
    let streamed = complete(&client, None, request).await;
    assert!(streamed.headers.contains_key(CONVERSATION));
    let chunks = chunks(streamed);
    let pieces: Vec<&str> =
        chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["content"].as_str()).collect();
    assert_eq!(pieces.concat(), text);
    let [first, .., finish, last] = &chunks[..] else { panic!("{chunks:?}") };
    assert_eq!(first["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(finish["choices"][0]["finish_reason"], "stop");
    assert_eq!((&last["choices"], &last["usage"]), (&json!([]), &usage));
}

#[tokio::test]
async fn sent_history_starts_a_conversation_and_the_header_continues_it() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    stack.set_agent(json!({ "persona": "Be kind.", "tools": ["shell"] })).await;
    let client = stack.operator();
    let messages = json!([
        { "role": "developer", "content": "Be brief." },
        { "role": "user", "content": [{ "type": "text", "text": "one" }] },
        { "role": "assistant", "content": "uno" },
        { "role": "user", "content": "two" },
    ]);
    let tools = json!([{ "type": "function", "function": { "name": "theirs" } }]);
    let first = complete(
        &client,
        None,
        json!({ "model": "assistant", "messages": messages, "tools": tools, "temperature": 0 }),
    )
    .await;
    let conversation = first.headers[CONVERSATION].to_str().unwrap();

    // A client may send its whole history again. The conversation has its own.
    let mut again = messages.as_array().unwrap()[1..].to_vec();
    again.extend([
        json!({ "role": "assistant", "content": "altered" }),
        json!({ "role": "user", "content": "three" }),
    ]);
    let second =
        complete(&client, Some(conversation), json!({ "model": "assistant", "messages": again })).await;
    assert_eq!(second.headers[CONVERSATION], conversation);

    let request = model.last_request();
    assert_eq!(
        request.transcript(),
        ["user: one", "assistant: uno", "user: two", "assistant: You said: two", "user: three"]
    );
    assert_eq!(request.body["messages"][0]["content"], "Be kind.\n\nBe brief.");
    assert!(!model.requests()[0].body["tools"].to_string().contains("theirs"));
    assert_eq!(
        client.events(conversation).await.iter().filter(|event| event["type"] == "turn_ended").count(),
        3
    );
}

#[tokio::test]
async fn every_error_has_openai_s_shape() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let client = stack.operator();
    let no_model = complete(&client, None, asking("hi", false)).await;
    stack.add_model(&model, Wire::OpenAi).await;
    let with = |messages| complete(&client, None, json!({ "model": "assistant", "messages": messages }));
    let image =
        json!([{ "role": "user", "content": [{ "type": "image_url", "image_url": { "url": "data:," } }] }]);
    let refusals = [
        (no_model, 409, "no_model"),
        (stack.nobody().get("/v1/models").await, 401, "not_signed_in"),
        (client.get("/v1/embeddings").await, 404, "no_route"),
        (client.get("/v1/chat/completions").await, 405, "wrong_method"),
        (complete(&client, None, json!({ "model": "gpt", "messages": [] })).await, 404, "model_not_found"),
        (complete(&client, None, json!({ "model": "assistant" })).await, 400, "malformed"),
        (complete(&client, Some("conv_1"), asking("hi", true)).await, 404, "not_found"),
        (with(json!([])).await, 400, "invalid"),
        (with(image).await, 400, "invalid"),
    ];
    for (answer, status, code) in refusals {
        assert_eq!((answer.status, &answer.body["error"]["code"]), (status, &json!(code)));
        assert!(
            answer.body["error"]["message"].is_string()
                && answer.headers["content-type"] == "application/json"
        );
    }
    assert_eq!(client.get("/api/v1/conversations").await.ok()["items"], json!([]));

    model.push(Reply::error(400, "invalid_request_error", "The model says no."));
    let failed = complete(&client, None, asking("hi", false)).await;
    assert_eq!((failed.status, failed.headers["x-should-retry"].as_bytes()), (502, &b"false"[..]));
    assert!(failed.headers.contains_key(CONVERSATION));
    model.push(Reply::error(400, "invalid_request_error", "The model says no."));
    assert_eq!(chunks(complete(&client, None, asking("hi", true)).await).last(), Some(&failed.body));
    assert!(failed.body["error"]["message"].as_str().unwrap().contains("The model says no."));
}
