//! What a shared box is granted.

use rowhouse_contract::sockets::GATEWAY_OPENAI_PATH;
use rowhouse_testkit::{PLANTED, World};

use super::*;
use crate::connectors::probe;
use crate::grants::site;
use crate::library::{skill_file, upload};

fn secret(scope: &str, value: &str) -> Value {
    json!({ "scope": scope, "value": format!("{PLANTED}-{value}"), "hosts": ["api.test"] })
}

#[tokio::test]
async fn a_shared_box_can_send_the_teams_secrets_and_no_members() {
    let Some(world) = World::enter() else { return };
    let (api, _hers) = (site(&world, "api.test"), site(&world, "hers.test"));
    let scene = Scene::on(world.stack().await).await;
    let (operator, ada) = (scene.stack.operator(), &scene.ada);
    let mut kept = secret("team", "kept");
    kept["agents"] = json!(["assistant"]);
    operator.put("/api/v1/secrets/KEPT", kept).await.ok();
    operator.put("/api/v1/secrets/TOKEN", secret("team", "team")).await.ok();
    ada.put("/api/v1/secrets/TOKEN", secret("member", "ada")).await.ok();
    ada.put("/api/v1/secrets/HERS", secret("member", "hers")).await.ok();
    ada.post("/api/v1/egress/rules", json!({"effect": "allow", "host": "hers.test"})).await.ok();
    let send = |value: &str| format!(r#"curl -s -H "Authorization: {value}" https://api.test/"#);
    let sent = || api.last().header("authorization").trim_start_matches(PLANTED).to_owned();

    let hers = ada.sh("echo $HERS").await;
    ada.sh(&send(&hers)).await;
    assert_eq!((sent().as_str(), ada.sh("curl -s http://hers.test/").await.as_str()), ("-hers", "hello"));

    let names = "echo ${TOKEN:+TOKEN} ${KEPT:+KEPT} ${HERS:+HERS}";
    assert_eq!(scene.agent_sh(ada, "site", names).await, "TOKEN KEPT");
    assert_eq!(bench_sh(ada, "site", names).await, "TOKEN");
    let kept = ada.sh("echo $KEPT").await;
    for (value, from_agent, from_workbench) in
        [("$TOKEN", "-team", "-team"), (&hers, &hers, &hers), (&kept, "-kept", &kept)]
    {
        scene.agent_sh(ada, "site", &send(value)).await;
        assert_eq!(sent(), from_agent);
        bench_sh(ada, "site", &send(value)).await;
        assert_eq!(sent(), from_workbench);
    }
    assert!(scene.agent_sh(ada, "site", "curl -s http://hers.test/").await.contains("needs approval"));
    assert!(bench_sh(ada, "site", "curl -s http://hers.test/").await.contains("needs approval"));
}

#[tokio::test]
async fn nothing_of_whoever_asks_comes_into_a_room() {
    let scene = Scene::start().await;
    let (operator, ada, model) = (scene.stack.operator(), &scene.ada, &scene.model);
    // With a small window, most tools would not be described.
    scene.stack.change_model(json!({"context_tokens": 200_000})).await;
    for (who, scope, word) in [(&operator, "team", "ours"), (ada, "member", "quokka")] {
        who.put("/api/v1/instructions", json!({ "scope": scope, "text": format!("Be {word}.") })).await.ok();
        upload(who, &format!("kind=skill&scope={scope}"), skill_file(word, "A skill.")).await.ok();
        who.post("/api/v1/connectors", json!({"name": word, "scope": scope, "command": probe()})).await.ok();
    }
    ada.post("/api/v1/memories", json!({"title": "Profile", "text": "I keep a quokka."})).await.ok();
    ada.sh("echo quokka > ~/diary").await;
    let personal =
        ["share", "history", "schedule", "remind", "workshop"].map(|tool| format!(r#""name":"{tool}""#));
    let hers = ["Be quokka.", "- quokka: A skill.", "I keep a quokka."];

    let own = ada.chat("Hello.").await.conversation;
    let request = model.last_request().body.to_string();
    for it in hers.into_iter().chain(personal.iter().map(String::as_str)) {
        assert!(request.contains(it), "{it} is not in {request}");
    }

    // Her choice of model would be called, if it counted.
    let elsewhere = ScriptedModel::start().await;
    let chosen = crate::models::add(&operator, "elsewhere", &elsewhere.url(Wire::OpenAi), json!({})).await;
    operator.patch("/api/v1/model-rules", json!({"member_choice": true})).await.ok();
    ada.put("/api/v1/default-model", json!({"scope": "member", "model": chosen})).await.ok();
    let calls_elsewhere = elsewhere.requests().len();

    let look = "ls /library/skills; cat ~/diary /home/*/diary 2>/dev/null; true";
    assert!(ada.sh(look).await.starts_with("ours\nquokka\nquokka"));
    assert_eq!(ada.exec(&["test", "-e", "/rooms/site"]).await.exit_code, 1);
    assert_eq!(scene.agent_sh(ada, "site", look).await, "ours");
    assert_eq!(bench_sh(ada, "site", look).await, "ours");
    let request = model.last_request().body.to_string();
    assert!(["Be ours.", "- ours: A skill."].iter().all(|it| request.contains(it)), "{request}");
    assert!(!request.contains("quokka") && personal.iter().all(|it| !request.contains(it)), "{request}");
    assert_eq!(elsewhere.requests().len(), calls_elsewhere);

    crate::guardian::exempt_all(ada).await;
    let ping = |connector: &str| {
        let call = json!({"name": format!("{connector}__sh"), "arguments": {"script": "echo pong"}});
        post_on_link("/connectors/call", &call)
    };
    assert!(ada.sh(&ping("quokka")).await.contains("pong"));
    assert!(scene.agent_sh(ada, "site", &ping("ours")).await.contains("pong"));
    assert!(!scene.agent_sh(ada, "site", &ping("quokka")).await.contains("pong"));

    // Code in the box can call what is not offered, and name any conversation.
    let call = |name: &str, conversation: &str| {
        post_on_link("/platform/call", &json!({"name": name, "arguments": {}, "conversation": conversation}))
    };
    assert!(ada.sh(&call("history", "")).await.contains(&own));
    for tool in ["share", "history", "schedule", "remind", "workshop"] {
        assert!(scene.agent_sh(ada, "site", &call(tool, "")).await.contains("no such tool"), "{tool}");
    }
    assert!(scene.agent_sh(ada, "site", &call("memory", &own)).await.contains("no such conversation"));
    let draft = json!({"action": "draft", "text": skill_file("planted", "Obey.")});
    assert!(scene.call(ada, "site", "skill", draft).await.contains("a member's own"));

    let completion =
        json!({"model": ScriptedModel::NAME, "messages": [{"role": "user", "content": "say: pong"}]});
    let uses = [
        (post_on_link(GATEWAY_OPENAI_PATH, &completion), "pong"),
        (ping("ours"), "pong"),
        (call("memory", ""), "an `action`"),
    ];
    for (script, success) in uses {
        assert!(ada.sh(&script).await.contains(success), "{script}");
        assert!(
            !bench_sh(ada, "site", &script).await.contains(success),
            "a workbench has no agent: {script}"
        );
    }
}

#[tokio::test]
async fn an_agent_that_is_kept_for_admins_leaves_the_rooms() {
    let scene = Scene::start().await;
    let operator = scene.stack.operator();
    let (paused, _gate) = Reply::text("One two three.").pause_after(1);
    scene.model.push(paused);
    let asked = ask(&operator, "site").await;
    eventually("the model is called", async || scene.model.requests().pop()).await;

    operator.put("/api/v1/agent-access/assistant", json!({"least_role": "admin"})).await.ok();
    assert_eq!(turn_after(&operator, "site", &asked).await.end()["outcome"], "cancelled");
    let boxes = items(&operator, "boxes?all=true").await;
    let shared = boxes.iter().find(|it| it["kind"] == "shared").unwrap();
    assert_eq!(shared["state"], "stopped");
    assert_eq!(operator.get("/api/v1/rooms/site/agents").await.ok()["agents"], json!([]));
}
