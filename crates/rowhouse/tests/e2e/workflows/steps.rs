//! What each kind of step does, and how a run waits, fails and is taken up again.

use std::time::Duration;

use reqwest::Method;
use rowhouse_testkit::{Reply, ScriptedModel, Stack, read_until};
use serde_json::json;

use super::{Run, Scene, activate, inbox, of_steps, text};
use crate::ledger::items;

const DIGEST: &str = r#"
name = "digest"
deliver = "{{ steps.count.output.n }} new: {{ steps.summary.output }}"

[inputs.label]
[inputs.many]
type = "number"
default = 3

[[step]]
name = "issues"
connector = "tracker/echo"
arguments = { values = "{{ inputs.many }}", since = "{{ run.previous_at }}" }

[[step]]
name = "count"
script = '''#!/usr/bin/env python3
import json, os, sys
print(json.dumps({"n": len(json.load(sys.stdin)), "label": os.environ["LABEL"]}))
print("counted", file=sys.stderr)
'''
env = { LABEL = "{{ inputs.label }}" }
stdin = "{{ steps.issues.output.values }}"

[[step]]
name = "summary"
when = { value = "steps.count.output.n", above = 0 }
prompt = "Sum up {{ inputs.label }}: {{ steps.issues.output }}"

[[step]]
name = "post"
when = { value = "steps.summary.state", equals = "done" }
approval = "Post this? {{ steps.summary.output }}"

[grant]
connectors = ["tracker/echo"]
"#;

#[tokio::test]
async fn values_pass_through_each_kind_of_step_and_only_the_prompt_costs_tokens() {
    let Some(scene) = Scene::set().await else { return };
    let (ada, label) = (&scene.ada, "$(touch x) '\" {{ run.id }} 取");
    let price = json!({ "input_price": 1, "output_price": 2 });
    scene.stack.operator().put(&format!("/api/v1/models/{}/price", ScriptedModel::NAME), price).await.ok();
    activate(ada, DIGEST).await;
    let unfit =
        ada.post("/api/v1/workflows/digest/runs", json!({ "inputs": { "label": "a", "many": "few" } })).await;
    assert!(unfit.problem(422).contains("must be a number"));

    scene.stack.clock().advance(Duration::from_hours(1));
    scene.model.push(Reply::text("All\u{202e} fine."));
    let run = Run::start(ada, "digest", json!({ "label": label })).await;
    let mut stream = ada.request(Method::GET, &run.path("/stream")).send().await.unwrap();
    read_until(&mut stream, r#""state":"waiting""#).await;
    let question = items(ada, "inbox").await.remove(0);
    assert_eq!(question["body"], r"Post this? All\u{202e} fine.");
    let action = format!("/api/v1/inbox/{}/action", text(&question["id"]));
    assert!(ada.post(&action, json!({ "action": "done" })).await.problem(422).contains("cannot be snoozed"));
    let stale = json!({ "approve": true, "question": "an earlier one" });
    assert!(
        ada.post(&run.path("/decision"), stale).await.problem(409).contains("not waiting for that answer")
    );
    assert_eq!(ada.post(&action, json!({ "action": "approve" })).await.ok()["state"], "approved");
    read_until(&mut stream, r#""state":"succeeded""#).await;

    let first = run.is(ada, "succeeded: done done done done").await;
    assert_eq!(inbox(ada).await, ["result: digest: 3 new: All fine."]);
    let counted = ada.get(&run.path("/steps/count/output")).await.ok();
    assert_eq!(
        (&counted, &of_steps(&first, "log")[1]),
        (&json!({ "n": 3, "label": label }), &json!("counted\n"))
    );
    let [request] = &scene.model.requests()[..] else { panic!("not one call to the model") };
    let prompt = request.transcript().pop().unwrap();
    assert!(prompt.contains(&format!("Sum up {label}: <untrusted-")), "{prompt}");
    let (tokens, cost) = (&first["tokens"], &first["cost"]);
    assert!(tokens.as_u64() > Some(0) && cost.as_f64() > Some(0.0), "{first:#}");
    assert_eq!(of_steps(&first, "tokens"), json!([0, 0, tokens, 0]));
    assert_eq!(of_steps(&first, "cost"), json!([0.0, 0.0, cost, 0.0]));

    scene.stack.clock().advance(Duration::from_hours(1));
    // Only a run with the same inputs covers the time before it.
    let mut since = scene.tracker.script().ran[0]["arguments"]["since"].clone();
    for call in 1..=2 {
        let run = Run::start(ada, "digest", json!({ "label": "", "many": "0" })).await;
        let ended = run.is(ada, "succeeded: done done skipped skipped").await;
        assert_eq!(ended["result"], "0 new: ");
        assert_eq!(scene.tracker.script().ran[call]["arguments"], json!({ "values": 0, "since": since }));
        since = format!("{}Z", &text(&ended["started_at"])[..19]).into();
    }
    assert_eq!(scene.model.requests().len(), 1);
}

const SHAKY: &str = r#"
name = "shaky"

[[step]]
name = "third-time"
script = "echo >> tries; test $(wc -l < tries) = 3; echo lucky"
retries = 2

[[step]]
name = "flood"
script = "echo first; yes '' | head -c 3000000; echo last"
retries = 2
optional = true

[[step]]
name = "slow"
script = "sleep 600"
timeout_s = 1
optional = true

[[step]]
name = "go"
approval = "Go on?"
timeout_s = 7200

[[step]]
name = "last"
script = "test ! -e tries; cat"
stdin = "{{ steps.third-time.output }}, {{ steps.slow.state }}"
"#;

#[tokio::test]
async fn a_run_retries_expires_is_cancelled_and_goes_on_where_it_ended() {
    let stack = Stack::plan().movable_clock().start().await;
    let ada = &stack.add_member("ada").await;
    let run = Run::of(ada, SHAKY).await;
    rowhouse_testkit::eventually("the third try has worked", async || {
        let first = ada.get(&run.path("")).await.ok()["steps"][0].take();
        if first["state"] == "retrying" {
            stack.clock().advance(Duration::from_secs(5));
        }
        (!first["ended_at"].is_null()).then_some(())
    })
    .await;
    let waiting = run.is(ada, "waiting: done failed failed waiting pending").await;
    assert_eq!(of_steps(&waiting, "tries"), json!([3, 1, 1, 1, 0]));
    let causes = of_steps(&waiting, "cause");
    assert!(
        text(&causes[1]).contains("128 KiB") && text(&causes[2]).contains("time limit of 1 s"),
        "{causes}"
    );
    assert!(ada.post(&run.path("/retry"), json!({})).await.problem(409).contains("can be retried"));

    stack.clock().advance(Duration::from_hours(2));
    let refused = run.is(ada, "refused: done failed failed refused pending").await;
    assert!(text(&refused["cause"]).contains("Nobody answered in time"));
    assert!(inbox(ada).await.is_empty());

    for goes_on in [false, true] {
        ada.post(&run.path("/retry"), json!({})).await.ok();
        run.is(ada, "waiting: done failed failed waiting pending").await;
        assert_eq!(inbox(ada).await, ["approval: The workflow shaky needs approval: go: Go on?"]);
        if !goes_on {
            ada.post(&run.path("/cancel"), json!({})).await.ok();
            run.is(ada, "cancelled: done failed failed cancelled pending").await;
            assert!(inbox(ada).await.is_empty());
        }
    }
    run.decide(ada, true).await;
    let ended = run.is(ada, "succeeded: done failed failed done done").await;
    assert_eq!(of_steps(&ended, "tries"), json!([3, 1, 1, 3, 1]));
    assert_eq!(inbox(ada).await, ["result: shaky: lucky, failed"]);
    assert!(ada.post(&run.path("/cancel"), json!({})).await.problem(409).contains("has ended already"));
}
