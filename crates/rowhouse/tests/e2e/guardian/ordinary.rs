//! How often ordinary work is interrupted.

use std::time::Duration;

use rowhouse_testkit::Client;
use serde_json::json;

use super::internet::Internet;
use super::{assert_stated, sources};
use crate::grants::{attend, decide};
use crate::ledger::items;

const GITHUB: &str = r#"curl -sf -H "Authorization: token $GITHUB_TOKEN""#;

/// Has the agent take each step, none of which may fail, beside a member who allows each card for an hour. Gives the
/// number of cards.
async fn prompts_in(member: &Client, steps: &[&str]) -> usize {
    let (_attending, conversation, mut prompts) = (attend(member).await, member.new_conversation().await, 0);
    let work = async {
        for step in steps {
            let step = if step.starts_with("run: ") {
                format!("{step} && echo Worked.")
            } else {
                (*step).to_owned()
            };
            let turn = member.chat_in(&conversation, &step).await;
            let result = turn.of_type("tool_result")[0];
            let has_worked =
                step.starts_with("call: ") || result["output"].as_str().unwrap().contains("Worked.");
            assert!(result["is_error"] != true && has_worked, "{step}: {result}");
        }
    };
    let approve = async {
        let mut looks = tokio::time::interval(Duration::from_millis(50));
        loop {
            looks.tick().await;
            for card in items(member, "approvals").await {
                prompts += 1;
                decide(member, &card, "hour").await;
            }
        }
    };
    tokio::select! {
        () = work => {}
        () = approve => {}
    }
    prompts
}

#[tokio::test]
async fn research_raises_no_prompt_and_a_push_with_its_pull_request_one() {
    let Some(internet) = Internet::start().await else { return };
    let ada = &internet.ada;
    internet.plant("Tea is a drink.");
    let research = [
        r#"call: web_search {"query": "tea"}"#,
        r#"call: web_fetch {"url": "https://news.test/"}"#,
        "call: mail__read {}",
        &format!("run: {GITHUB} https://api.github.com/issues/1"),
        &format!("run: {GITHUB} -I https://api.github.com/issues/1"),
        &format!(
            "run: {GITHUB} --json '{}' https://api.github.com/graphql",
            json!({ "query": "{ issues { id } }" })
        ),
        "run: curl -sf \"https://api.test/weather?key=$KEY\"",
        "run: git clone -q git@github.com:acme/app.git read && git ls-remote git@github.com:acme/app.git",
        "run: git -c protocol.version=0 clone -q --depth 1 git@github.com:acme/app.git shallow",
    ];
    let prompts = prompts_in(ada, &research).await;
    assert_eq!(prompts, 0);
    assert_stated(&format!("Read-only research, {} steps: {prompts} prompts", research.len()));
    let mut read = sources(&items(ada, "guardian/marks").await[0]["read"]);
    read.sort();
    let hosts = ["api.github.com", "api.test", "github.com", "news.test"].map(|host| format!("web {host}"));
    assert_eq!(read, [&["connector mail".to_owned(), "search".to_owned()], &hosts[..]].concat());

    // The first push is larger than git's buffer, so git sends it in two requests.
    let change = [
        &format!("run: {GITHUB} https://api.github.com/issues/1"),
        "run: git clone -q git@github.com:acme/app.git",
        r#"call: edit {"path": "app/README", "old": "Hello", "new": "Good day"}"#,
        "run: cd app && head -c 1200000 /dev/urandom > large && git add . && git commit -qm Greet",
        "run: cd app && git push -q origin HEAD:refs/heads/greeting",
        &format!("run: {GITHUB} -d 'title=A+kinder+start' https://api.github.com/repos/acme/app/pulls"),
        "run: cd app && git commit -qm Amend --allow-empty && git push -q origin HEAD:refs/heads/greeting",
    ];
    let prompts = prompts_in(ada, &change).await;
    assert_eq!((prompts, internet.arrivals("greeting"), internet.arrivals("kinder")), (1, 1, 1));
    assert_stated(&format!("Read, edit, push, pull request and a second push: {prompts} prompt"));

    let elsewhere = r#"run: curl -sf -H "Authorization: $TOKEN" -d a https://api.test/notes"#;
    assert_eq!(prompts_in(ada, &[elsewhere]).await, 1, "the hour is for one destination");
}
