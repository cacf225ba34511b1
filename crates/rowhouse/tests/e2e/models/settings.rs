//! What is known of a model, by its server's word or a person's, and what follows from it.

use rowhouse_testkit::{Reply, ScriptedModel, ServerKind, Stack, Wire, eventually};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{PROVIDERS, add, model_of, path};
use crate::model_streams::notices;

#[tokio::test]
async fn the_window_is_the_one_that_the_server_really_gives() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let (operator, url) = (stack.operator(), model.url(Wire::OpenAi));
    let facts = |model: Value| json!([model["context_tokens"], model["tool_less"], model["takes_pictures"]]);
    for (name, server, told) in [
        ("hosted", ServerKind::Hosted(200_000), json!([200_000, false, true])),
        ("ollama", ServerKind::Ollama(4096), json!([4096, true, false])),
        ("llama", ServerKind::LlamaCpp(8192), json!([8192, false, true])),
        ("silent", ServerKind::Silent, json!([null, false, true])),
    ] {
        model.pose_as(server);
        add(&operator, name, &url, json!({"check": true})).await;
        assert_eq!(facts(model_of(&operator, name).await), told, "{name}");
    }
}

#[tokio::test]
async fn reasoning_effort_is_said_in_each_wire_s_words_until_it_is_taken() {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let member = stack.operator();
    let budget = json!({"thinking": {"type": "enabled", "budget_tokens": 8192}});
    let adaptive = json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": "medium"}});
    let summarised = json!({"reasoning": {"effort": "medium", "summary": "auto"}});
    let plain = json!({"reasoning": {"effort": "medium"}});
    let chat = json!({"reasoning_effort": "medium"});
    for (api, wire, objection, forms) in [
        (
            "anthropic",
            Wire::Anthropic,
            "adaptive thinking is not supported on this model",
            [adaptive, budget],
        ),
        (
            "responses",
            Wire::Responses,
            "You must be verified to generate reasoning summaries.",
            [summarised, plain],
        ),
        ("openai", Wire::OpenAi, "Unknown parameter: reasoning_effort", [chat, json!({})]),
    ] {
        let id = add(&member, api, &model.url(wire), json!({ "api": api })).await;
        member.patch(&path(&id), json!({"reasoning_effort": "medium"})).await.ok();
        stack.set_agent(json!({ "model": id })).await;
        let before = model.requests().len();
        model.push(Reply::error(400, "invalid_request_error", objection));
        let turn = member.chat("say: Thought").await;
        let is_dropped = notices(&turn).iter().any(|notice| notice.contains("effort"));
        assert_eq!((turn.answer(), is_dropped), ("Thought", wire == Wire::OpenAi));

        let said = model.requests().split_off(before).into_iter().map(|mut request| {
            let fields = ["thinking", "output_config", "reasoning", "reasoning_effort"];
            request.body.as_object_mut().unwrap().retain(|name, _| fields.contains(&name.as_str()));
            request.body
        });
        assert_eq!(said.collect::<Vec<_>>(), forms);
    }
}

#[tokio::test]
async fn a_slow_check_undoes_no_change_that_was_made_meanwhile() {
    let (stack, old, new) =
        (Stack::start().await, ScriptedModel::start().await, ScriptedModel::start().await);
    let (operator, provider) = (stack.operator(), format!("{PROVIDERS}/local"));
    add(&operator, "local", &old.url(Wire::OpenAi), json!({})).await;
    let (reply, gate) = Reply::text("Still loading.").pause_after(1);
    old.push(reply);

    let change = async {
        eventually("the check has begun", async || old.requests().pop()).await;
        let (url, models) = (new.url(Wire::OpenAi), [ScriptedModel::NAME, "another"]);
        let change = json!({"url": url, "key": ScriptedModel::KEY, "concurrency": 2, "models": models});
        let changed = operator.patch(&provider, change).await.ok();
        gate.open();
        changed
    };
    let (checked, changed) = tokio::join!(operator.patch(&provider, json!({"check": true})), change);
    assert_eq!(checked.ok(), changed);
}

#[tokio::test]
async fn a_member_has_only_so_many_checks_running() {
    let (stack, silent) = (Stack::start().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (operator, url) = (stack.operator(), format!("http://{}/v1", silent.local_addr().unwrap()));
    let check = || Box::pin(operator.post("/api/v1/provider-checks", json!({"api": "openai", "url": url})));
    let (first, ..) = futures::future::select_all((0..9).map(|_| check())).await;
    assert!(first.problem(429).contains("8 running checks"));
}
