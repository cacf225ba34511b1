//! A run has its workflow's grant, and nothing else of its member's.

use rowhouse_testkit::{PLANTED, Reply, eventually};
use serde_json::json;

use super::{Run, Scene, WORKFLOWS, inbox, of_steps, text};
use crate::ledger::items;

/// Tries each way out, and says how each went.
const PROBE: &str = r#"
status() { curl -s -o /dev/null -w '%{http_code} ' "$@"; }
status http://tracker.test/note/granted
status -d x http://tracker.test/note/granted
status http://tracker.test/note/beside
status http://other.test/
printf '%s ' "${TOKEN:+secret}" "$(cat diary 2>/dev/null)"
curl -s -d '{"name": "tracker__close", "arguments": {}}' http://127.0.0.1:3128/connectors/call >/dev/null
"#;

#[tokio::test]
async fn a_run_that_steps_outside_its_grant_is_refused_though_its_member_could_go_there() {
    let Some(scene) = Scene::set().await else { return };
    let (ada, other) = (&scene.ada, scene.world.site("other.test", axum::Router::new().fallback("Hello")));
    crate::guardian::exempt_all(ada).await;
    for host in ["tracker.test", "other.test"] {
        ada.post("/api/v1/egress/rules", json!({ "effect": "allow", "host": host })).await.ok();
    }
    ada.put("/api/v1/secrets/TOKEN", json!({ "value": PLANTED, "hosts": ["api.test"] })).await.ok();
    assert_eq!(ada.sh(&format!("echo mine > diary\n{PROBE}")).await.trim(), "200 200 200 200 secret mine");
    let sent = || (scene.notes().len(), other.requests().len(), scene.tracker.script().ran.len());
    assert_eq!(sent(), (3, 1, 1));

    let definition = format!(
        "name = 'narrow'\n\
         [[step]]\nname = 'probe'\nscript = '''{PROBE}'''\n\
         [[step]]\nname = 'ask'\nprompt = 'Go.'\n\
         [[step]]\nname = 'leave'\nscript = 'curl -fsS http://other.test/'\n\
         [[step]]\nname = 'after'\nconnector = 'tracker/echo'\n\
         [grant]\nhosts = ['GET tracker.test/note/granted']\nconnectors = ['tracker/echo']"
    );
    scene.model.push(
        Reply::tool("tracker__close", json!({})).and_tool("shell", json!({ "command": "echo $((6*7))" })),
    );
    let run = Run::of(ada, &definition).await;
    let ended = run.is(ada, "failed: done done failed pending").await;
    assert_eq!(text(&of_steps(&ended, "output")[0]).trim(), "200 403 403 403");
    assert_eq!(sent(), (4, 1, 1));
    let events = ada.events(text(&of_steps(&ended, "conversation")[1])).await;
    let results: Vec<_> =
        events.iter().filter(|it| it["type"] == "tool_result").map(|it| &it["is_error"]).collect();
    assert_eq!(results, [true, true], "{events:#?}");
    assert!(items(ada, "approvals").await.is_empty());
    let told = inbox(ada).await;
    assert!(
        told[0].starts_with("failure: narrow failed: Step `leave`") && told[0].contains("403"),
        "{told:?}"
    );

    // What can be seen beforehand is refused beforehand.
    let outside = definition.replace("connector = 'tracker/echo'", "connector = 'tracker/close'");
    let refusal = ada.post(WORKFLOWS, json!({ "text": outside })).await;
    assert!(refusal.body.to_string().contains("outside the workflow's grant"), "{}", refusal.body);
    let greedy = json!({ "text": format!("{definition}\nsecrets = ['BOBS']") });
    assert!(
        text(&ada.post("/api/v1/workflow-checks", greedy.clone()).await.ok()["beyond"][0]).contains("BOBS")
    );
    assert!(ada.post(WORKFLOWS, greedy).await.problem(403).contains("more than you have"));
}

#[tokio::test]
async fn a_policy_holds_for_a_step_and_a_suspended_members_run_goes_no_further() {
    let Some(scene) = Scene::set().await else { return };
    let (ada, operator) = (&scene.ada, scene.stack.operator());
    let policy = async |effect: &str| {
        let policy = json!({ "kind": "connector", "subject": "tracker/close", "effect": effect });
        ada.post("/api/v1/policies", policy).await.ok()
    };
    let definition = "name = 'close'\n\
                      [[step]]\nname = 'first'\napproval = 'Close it?'\n\
                      [[step]]\nname = 'close'\nconnector = 'tracker/close'\nretries = 2\n\
                      [grant]\nconnectors = ['tracker/close']";

    // Nobody attends, and the run waits all the same.
    let asking = policy("ask").await;
    let run = Run::of(ada, definition).await;
    run.is(ada, "waiting: waiting pending").await;
    run.decide(ada, true).await;
    let card = eventually("the call is held", async || {
        items(ada, "approvals").await.pop().filter(|card| card["waiting"] == true)
    })
    .await;
    let decision = format!("/api/v1/approvals/{}/decision", text(&card["id"]));
    ada.post(&decision, json!({ "decision": "once" })).await.ok();
    run.is(ada, "succeeded: done done").await;

    // A right that is lost during a run is lost to the run, and a refusal is not retried.
    let run = Run::start(ada, "close", json!({})).await;
    run.is(ada, "waiting: waiting pending").await;
    ada.delete(&format!("/api/v1/policies/{}", text(&asking["id"]))).await.ok();
    let denying = policy("deny").await;
    run.decide(ada, true).await;
    assert_eq!(of_steps(&run.is(ada, "failed: done refused").await, "tries"), json!([1, 1]));
    ada.delete(&format!("/api/v1/policies/{}", text(&denying["id"]))).await.ok();

    scene.held.send_replace("/mcp");
    let both = definition.replace("approval = 'Close it?'", "connector = 'tracker/echo'");
    let run = Run::of(ada, &both.replace("['tracker/close']", "['tracker/close', 'tracker/echo']")).await;
    run.is(ada, "running: running pending").await;
    operator.put("/api/v1/members/ada/suspension", json!({})).await.ok();
    scene.held.send_replace("");
    let ends = || scene.stack.log().matches("a workflow's run ended").count();
    eventually("this third run has ended", async || (ends() == 3).then_some(())).await;
    let closed = scene.tracker.script().ran.iter().filter(|call| call["name"] == "close").count();
    assert_eq!(closed, 1);
}
