//! What a model is shown: its context, what it recalls, and what another harness makes of a turn.

use rowhouse_testkit::Reply;

use super::*;

#[tokio::test]
async fn a_context_keeps_to_its_bounds() {
    in_turn!(Scene::set().await;
        many_messages, summaries, parked_files, found_tools, indexing, reading_history, past_turns,
        calls_of_another_harness, sub_agents_at_once,
    );
}

/// A new conversation that has so many short messages, in turns.
async fn conversation_of(scene: &Scene, member: &Client, messages: usize) -> String {
    let id = member.chat("say: Hi.").await.conversation;
    let asked = scene.rows("events", &format!("conversation_id = '{id}' AND kind = 'user'"));
    asked.grow_to(messages - 1, &["seq = 3 + n"]).await;
    scene.rows("conversations", &format!("id = '{id}'")).set(&format!("last_seq = {}", messages + 1)).await;
    id
}

async fn many_messages(scene: &Scene) {
    let ada = scene.member().await;
    for (messages, compactions) in [(1000, 0), (1001, 1)] {
        let id = conversation_of(scene, &ada, messages - 1).await;
        assert_eq!(
            ada.chat_in(&id, "say: Last.").await.of_type("compaction").len(),
            compactions,
            "{messages}"
        );
    }
}

async fn summaries(scene: &Scene) {
    let ada = scene.member().await;
    let id = conversation_of(scene, &ada, 10).await;
    for _ in 0..3 {
        scene.model.push(Reply::tool("memory", json!({ "action": "search" })));
    }
    scene.model.push(Reply::text(letters(64 * KIB)));
    let receipt = ask(&ada, &format!("POST conversations/{id}/compact"), json!({})).await.ok();
    let turn = ada.finish(&id, &receipt).await;
    assert!(scene.model.last_request().body["tools"].as_array().is_none_or(Vec::is_empty));
    // A token is taken for a few bytes.
    let summary = text(&turn.of_type("compaction")[0]["summary"]).len();
    assert!((2 * 4000..=5 * 4000).contains(&summary), "{summary}");
}

async fn parked_files(scene: &Scene) {
    let ada = scene.member().await;
    let park = async || ada.chat("run: seq 99999").await.of_type("tool_result")[0]["output"].to_string();
    let folder = park()
        .await
        .split_whitespace()
        .find(|word| word.contains('/'))
        .unwrap()
        .rsplit_once('/')
        .unwrap()
        .0
        .to_owned();
    ada.sh(&format!("cd {folder}; seq 499 | xargs touch -d yesterday")).await;
    park().await;
    assert_eq!(
        ada.sh(&format!("find {folder} -type f | wc -l; find {folder} -type f -size +0 | wc -l")).await,
        "500\n2"
    );
}

async fn found_tools(scene: &Scene) {
    let tools = numbered("brew#", 30)
        .iter()
        .map(|name| json!({ "name": name, "description": "Makes tea." }))
        .collect();
    let _server = super::connectors::connect(&scene.me, "pot", tools).await;
    scene.me.chat(r#"call: find_tools {"query": "tea"}"#).await.answer();
    assert_eq!(
        scene.model.last_request().body["tools"].to_string().matches(r#""name":"pot__brew"#).count(),
        5
    );
}

async fn indexing(scene: &Scene) {
    let ada = scene.member().await;
    let words: Vec<_> = (10_000..20_000).map(|number| format!("w{number}")).collect();
    scene.model.push(Reply::text("Read."));
    ada.chat(&words.join(" ")).await;
    for (word, is_found) in [(&words[9000], true), (&words[9500], false)] {
        let found = get(&ada, &format!("conversations/search?q={word}")).await;
        assert_eq!(length(&found["items"]), usize::from(is_found), "{word}");
    }
}

async fn reading_history(scene: &Scene) {
    let ada = scene.member().await;
    let read = async |id: &str, from: usize| {
        tool(&ada, "history", json!({ "conversation": id, "from": from })).await.unwrap()
    };
    let long = ada.chat(&format!("long: {}", 32 * KIB + 1)).await.conversation;
    for (from, shown) in [(1, 2 * KIB), (2, 32 * KIB)] {
        says(read(&long, from).await, &format!(": {}… (cut)", letters(shown)));
    }
    says(read(&conversation_of(scene, &ada, 200).await, 1).await, "from=201");
    let id = ada.new_conversation().await;
    for _ in 0..4 {
        ada.chat_in(&id, &format!("long: {}", 2 * KIB)).await;
    }
    assert_eq!(read(&id, 1).await.matches(&letters(2 * KIB)).count(), 3);
}

async fn past_turns(scene: &Scene) {
    let ada = scene.member().await;
    let id = ada.new_conversation().await;
    for message in numbered("say: Earlier #.", 5) {
        ada.chat_in(&id, &message).await;
    }
    let case_of = async |message: &str| {
        ada.chat_in(&id, message).await;
        let suite: toml::Table =
            text(&get(&ada, &format!("conversations/{id}/case")).await["text"]).parse().unwrap();
        json!(suite)["case"][0].take()
    };
    let drafted = async |sizes: &[usize]| {
        for (name, size) in sizes.iter().enumerate() {
            send(
                &ada,
                &format!("PUT agents/assistant/file?path=f{name}"),
                "tea\n".repeat(size / 4) + &letters(size % 4),
            )
            .await
            .ok();
            // In replies of their own, as the results of one share their room in the order in which they come.
            scene.model.push(Reply::tool("read", json!({ "path": format!("f{name}"), "limit": 99999 })));
        }
        case_of("Read them.").await
    };
    let files = |case: Value| case["files"].as_object().map_or(0, |files| files.len());
    let case = drafted(&[4; 13]).await;
    assert_eq!(case["earlier"], json!(numbered("say: Earlier #.", 5)[1..]));
    assert_eq!(files(case), 12);
    assert_eq!(files(drafted(&[32 * KIB + 1]).await), 0);
    assert_eq!(files(drafted(&[32 * KIB, 32 * KIB, 1]).await), 2);
    // Each result is cut, and a part of a file must not pass for it.
    assert_eq!(files(case_of(r#"calls: 8 read {"path": "f0", "limit": 99999}"#).await), 0);
}

async fn calls_of_another_harness(scene: &Scene) {
    let ada = scene.member().await;
    ask(&scene.me, "POST agents", json!({ "name": "puppet", "harness_command": ["python3", "puppet"] }))
        .await
        .ok();
    // The puppet is the harness, and this one has a step more.
    let puppet = include_str!("../harnesses/puppet.py").replace(
        "    def hang(self):",
        "    def start_long(self, call, size):\n        self.start(call, 'x' * size)\n\n    def hang(self):",
    );
    send(&ada, "PUT agents/puppet/file?path=puppet", puppet).await.ok();
    let play = async |steps: Vec<Value>| {
        let conversation = ask(&ada, "POST conversations", json!({ "agent": "puppet" })).await.ok();
        ada.chat_in(text(&conversation["id"]), &json!(steps).to_string()).await
    };

    let around = r#"{"command":""}"#.len();
    for (size, is_logged) in [(256 * KIB, true), (256 * KIB + 1, false)] {
        let turn = play(vec![json!(["start_long", "a", size - around]), json!(["end", "a", "Done."])]).await;
        assert_eq!(turn.of_type("assistant")[0]["tool_calls"].to_string().contains("xxx"), is_logged);
    }

    let warn = |title: &String| json!(["update", "notice", { "severity": "warning", "title": title }]);
    let turn = play(numbered("Warning #", 101).iter().map(warn).collect()).await;
    assert_eq!(json!(turn.of_type("notice")).to_string().matches("Warning").count(), 100);

    for (behind, has_its_result) in [(32, true), (33, false)] {
        let others = numbered("c#", behind).into_iter().map(|call| json!(["start", call, "true"]));
        let steps = [json!(["start", "slow", "true"])]
            .into_iter()
            .chain(others)
            .chain([json!(["end", "slow", "Done."])]);
        let turn = play(steps.collect()).await;
        assert_eq!(turn.of_type("tool_result")[0]["output"] == "Done.", has_its_result, "{behind}");
    }
}

async fn sub_agents_at_once(scene: &Scene) {
    let ada = scene.member().await;
    let (id, gates) = (ada.new_conversation().await, (0..5).map(|_| Reply::text("Done now.").pause_after(1)));
    let (replies, gates): (Vec<_>, Vec<_>) = gates.unzip();
    replies.into_iter().for_each(|reply| scene.model.push(reply));
    let before = scene.model.requests().len();
    let receipt = ada.send(&id, r#"calls: 5 subagent {"task": "Work."}"#).await;
    scene.until_called(before + 1 + 4).await;
    // Calls from one box reach the model in their order, so a fifth would be there before this one.
    super::link::in_box(&ada, "complete('long: 1')").await;
    assert_eq!(scene.model.requests().len(), before + 1 + 4 + 1);
    drop(gates);
    assert_eq!(ada.finish(&id, &receipt).await.of_type("tool_result").len(), 5);
}
