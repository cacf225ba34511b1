//! What model servers send, through the gateway, the harness and the log, and what is sent back to them.

use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Turn, Wire, eventually};
use serde_json::{Value, json};

const DONE: &str = "data: [DONE]\n\n";

async fn start(wire: Wire) -> (Stack, ScriptedModel, Client) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    stack.add_model(&model, wire).await;
    let member = stack.operator();
    (stack, model, member)
}

fn data(event: Value) -> String {
    format!("data: {event}\n\n")
}

fn delta(delta: Value) -> String {
    data(json!({"choices": [{ "delta": delta }]}))
}

fn call(fragment: Value) -> String {
    delta(json!({ "tool_calls": [fragment] }))
}

fn finish(reason: &str) -> String {
    data(json!({"choices": [{"delta": {}, "finish_reason": reason}]}))
}

fn shell(command: &str) -> Value {
    json!({ "command": command })
}

pub(crate) fn notices(turn: &Turn) -> Vec<&str> {
    turn.of_type("notice").iter().map(|notice| notice["text"].as_str().unwrap()).collect()
}

/// The cause of a turn that must have failed, with a remedy.
#[track_caller]
pub(crate) fn failure(turn: &Turn) -> &str {
    assert_eq!(turn.end()["outcome"], "failed", "{:#?}", turn.events);
    assert_ne!(turn.end()["remedy"].as_str().unwrap(), "");
    turn.end()["cause"].as_str().unwrap()
}

#[tokio::test]
async fn tool_calls_run_however_a_server_writes_them() {
    let (_stack, model, member) = start(Wire::OpenAi).await;
    let (start, rest) =
        (json!({"name": "shell", "arguments": "{\"command\":"}), json!({"arguments": "\"echo 取\"}"}));
    let whole = json!({"name": "shell", "arguments": shell("echo 取")});
    let streams = [
        vec![call(json!({"id": "a", "function": start})), call(json!({ "function": rest })), finish("stop")],
        vec![
            call(json!({"index": 0, "id": "a", "function": start})),
            call(json!({"index": 0, "id": "", "function": rest})),
            finish(""),
        ],
        vec![call(json!({"index": 0, "function": whole})), finish("tool_calls")],
    ];
    let conversation = member.new_conversation().await;
    for events in streams {
        let noisy = format!(": hello\n\ndata:\n\n{}{DONE}", events.concat()).replace('\n', "\r\n");
        model.push(Reply::raw_stream(noisy.as_bytes().chunks(1)));
        assert_eq!(member.chat_in(&conversation, "Go.").await.answer().trim(), "The tool said: 取");
    }
    let sent = model.last_request().body;
    let arguments =
        &sent["messages"].as_array().unwrap().iter().rev().nth(1).unwrap()["tool_calls"][0]["function"];
    assert_eq!(arguments["arguments"], shell("echo 取").to_string(), "an object is sent back as a string");

    let calls = [Value::Null, json!(""), json!("{\"command\": \"touch ran")].into_iter().enumerate();
    let calls =
        calls.map(|(at, text)| call(json!({"index": at, "function": {"name": "shell", "arguments": text}})));
    model.push(Reply::raw_stream(calls.chain([finish("tool_calls")])));
    let turn = member.chat("Go.").await;
    let stored = &turn.of_type("assistant")[0]["tool_calls"];
    assert_eq!([&stored[0]["arguments"], &stored[1]["arguments"]], ["{}", "{}"]);
    assert!(turn.answer().contains("not a JSON object, so the tool did not run"), "{}", turn.answer());
    assert_eq!(member.sh("ls").await, "");
}

#[tokio::test]
async fn reasoning_goes_back_to_its_own_model_until_that_refuses_it() {
    let (stack, model, member) = start(Wire::OpenAi).await;
    let signed = json!({"google": {"thought_signature": "SIGNED"}});
    let function = json!({"name": "shell", "arguments": shell("true")});
    let thinking = delta(json!({"reasoning_content": "THOUGHT"}));
    model.push(Reply::raw_stream([
        thinking,
        call(json!({"function": function, "extra_content": signed})),
        DONE.into(),
    ]));
    let turn = member.chat("Go.").await;
    assert_eq!(turn.of_type("assistant")[0]["reasoning"], "THOUGHT");
    let replayed = || ["THOUGHT", "SIGNED"].map(|word| model.last_request().body.to_string().contains(word));
    member.chat_in(&turn.conversation, "From the log.").await;
    assert_eq!(replayed(), [true, true]);

    let refusal = || Reply::error(400, "invalid_request_error", "Corrupted thought signature.");
    model.push(refusal());
    let stripped = member.chat_in(&turn.conversation, "say: fine").await;
    assert_eq!((stripped.answer(), notices(&stripped).len(), replayed()), ("fine", 1, [false, false]));
    (0..2).for_each(|_| model.push(refusal()));
    assert!(failure(&member.chat_in(&turn.conversation, "Again.").await).contains("Corrupted"));

    // The same name at another provider is another model.
    stack.add_model(&model, Wire::Anthropic).await;
    let models = member.get("/api/v1/models").await.ok();
    let other = models["items"].as_array().unwrap().iter().find(|model| model["default"] == false).unwrap();
    stack.set_agent(json!({"model": other["id"]})).await;
    let block = json!({"type": "thinking", "thinking": "Hm.", "signature": "SEALED"});
    let blocks = [block.clone(), json!({"type": "text", "text": "Yes."})].into_iter().enumerate();
    let events =
        blocks.map(|(at, block)| json!({"type": "content_block_start", "index": at, "content_block": block}));
    model.push(Reply::raw_stream(events.chain([json!({"type": "message_stop"})]).map(data)));
    assert_eq!(member.chat_in(&turn.conversation, "You?").await.answer(), "Yes.");
    assert_eq!((model.last_request().wire, replayed()), (Wire::Anthropic, [false, false]));
    member.chat_in(&turn.conversation, "More.").await;
    let sent = model.last_request().body;
    assert_eq!(sent["messages"].as_array().unwrap().iter().rev().nth(1).unwrap()["content"][0], block);
}

#[tokio::test]
async fn a_response_that_holds_no_reply_is_never_an_answer() {
    let (_stack, model, member) = start(Wire::OpenAi).await;
    let half = delta(json!({"content": "Half"}));
    let cases = [
        (Reply::raw_stream([&half, &data(json!({"error": {"message": "It broke."}})), DONE]), "It broke."),
        (Reply::raw_stream([&data(json!({"choices": null})), DONE]), "not in the form of its API"),
        (Reply::raw_stream([DONE]), "held no reply"),
        (Reply::status(200, json!({"error": "No such luck."})), "No such luck."),
        (Reply::error(404, "not_found_error", "model: scripted"), "does not know the model `scripted`"),
        (
            Reply::error(401, "authentication_error", "Incorrect key sk-scrip"),
            "refused the key (status 401).",
        ),
    ];
    for (reply, cause) in cases {
        model.push(reply);
        let turn = member.chat("Go.").await;
        assert!(failure(&turn).contains(cause) && !failure(&turn).contains("sk-"), "{}", failure(&turn));
        assert!(turn.of_type("assistant").iter().all(|reply| reply["partial"] == true));
    }

    model.push(Reply::raw_stream([&half]));
    let retried = member.chat("say: Whole").await;
    assert_eq!((retried.answer(), retried.of_type("assistant").len()), ("Whole", 1));
    assert!(notices(&retried)[0].contains("broke off"));

    model.push(Reply::raw_stream([half, finish("length")]));
    let limited = member.chat("Go.").await;
    assert!(limited.answer() == "Half" && notices(&limited)[0].contains("token limit"));
}

#[tokio::test]
async fn a_busy_provider_is_tried_again_in_plain_view_and_not_for_ever() {
    let (_stack, model, member) = start(Wire::Anthropic).await;
    let limited = || Reply::error(429, "rate_limit_error", "Slow down.").header("retry-after", "0");
    model.push(Reply::error(529, "overloaded_error", "Overloaded"));
    model.push(limited());
    let ceiling = "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens";
    model.push(Reply::error(400, "invalid_request_error", ceiling));
    let turn = member.chat("say: At last").await;
    assert_eq!(turn.answer(), "At last");
    let [first, second] = notices(&turn)[..] else { panic!("{:#?}", turn.events) };
    assert!(first.contains("overloaded") && first.ends_with("in 0.5 s (1 of 5)."), "{first}");
    assert!(second.contains("Slow down.") && second.ends_with("in 0 s (2 of 5)."), "{second}");
    assert_eq!(model.last_request().body["max_tokens"], 8192);

    (0..7).for_each(|_| model.push(limited()));
    let before = model.requests().len();
    assert!(failure(&member.chat("Go.").await).contains("limiting the rate"));
    assert_eq!(model.requests().len() - before, 6);
}

#[tokio::test]
async fn the_loop_works_over_openai() {
    the_loop_works(Wire::OpenAi).await;
}

#[tokio::test]
async fn the_loop_works_over_anthropic() {
    the_loop_works(Wire::Anthropic).await;
}

#[tokio::test]
async fn the_loop_works_over_responses() {
    the_loop_works(Wire::Responses).await;
}

async fn the_loop_works(wire: Wire) {
    let (stack, model, member) = start(wire).await;
    calls_run_together(&model, &member).await;
    a_steer_follows_the_reply_that_missed_it(&model, &member).await;
    a_cancelled_call_is_paired_in_the_next_turn(&model, &member).await;

    stack.set_agent(json!({"step_limit": 2, "tools": ["shell"]})).await;
    model.push(Reply::tool("write", json!({"path": "unoffered", "content": ""})));
    model.push(Reply::tool("shell", shell("test ! -e unoffered")));
    let turn = member.chat("Go.").await;
    let errors: Vec<_> = turn.of_type("tool_result").iter().map(|result| &result["is_error"]).collect();
    assert_eq!(errors, [true, false]);
    assert_eq!(turn.end()["outcome"], "step_limit");
    assert_eq!(model.last_request().body["tools"].as_array().unwrap().len(), 1);
}

async fn calls_run_together(model: &ScriptedModel, member: &Client) {
    // Neither end of a pipe opens without the other.
    member.sh("mkfifo pipe").await;
    let reply = Reply::text("Both.").and_tool("shell", shell("cat pipe"));
    model.push(reply.and_tool("shell", shell("echo through > pipe; echo sent")));
    member.chat("Go.").await.answer();
    let expected =
        ["user: Go.", "assistant: Both.", "call: shell", "call: shell", "result: through", "result: sent"];
    assert_eq!(model.last_request().transcript(), expected);
}

async fn a_steer_follows_the_reply_that_missed_it(model: &ScriptedModel, member: &Client) {
    let (reply, gate) = Reply::text("On it.").pause_after(1);
    model.push(reply);
    let (conversation, before) = (member.new_conversation().await, model.requests().len());
    let receipt = member.send(&conversation, "Go.").await;
    eventually("the model is asked", async || (model.requests().len() > before).then_some(())).await;
    assert_eq!(member.send(&conversation, "say: Turned.").await["steered"], true);
    gate.open();
    assert_eq!(member.finish(&conversation, &receipt).await.answer(), "Turned.");

    member.chat_in(&conversation, "Next.").await;
    let expected =
        ["user: Go.", "assistant: On it.", "user: say: Turned.", "assistant: Turned.", "user: Next."];
    assert_eq!(model.last_request().transcript(), expected);
}

async fn a_cancelled_call_is_paired_in_the_next_turn(model: &ScriptedModel, member: &Client) {
    let conversation = member.new_conversation().await;
    let receipt = member.send(&conversation, "run: touch started; sleep 999").await;
    member.sh("until test -e started; do sleep 0.01; done").await;
    member.post(&format!("/api/v1/conversations/{conversation}/cancel"), json!({})).await.ok();
    assert_eq!(member.finish(&conversation, &receipt).await.end()["outcome"], "cancelled");

    assert_eq!(member.chat_in(&conversation, "say: Fine.").await.answer(), "Fine.");
    let transcript = model.last_request().transcript();
    let kinds: Vec<_> = transcript.iter().map(|line| line.split_once(':').unwrap().0).collect();
    assert_eq!(kinds, ["user", "call", "result", "user"]);
}
