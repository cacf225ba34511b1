//! Cases for an agent, and what their checks can and cannot be talked into.

use rowhouse_testkit::{PLANTED, Reply, Stack};
use serde_json::json;

use super::{Ended, Rig, SIMPLE, text, verdicts};
use crate::cli::run;

const ADDS: &str = r#"[[case]]
name = "adds"
prompt = "Write the sum of 2 and 3 to sum.txt and tell me the result."
contains = ["5"]                  # in the answer
check = "grep -qx 5 sum.txt"      # run afterwards in the case's scratch box; must exit 0
"#;

#[tokio::test]
async fn any_member_runs_a_suite_in_boxes_that_have_nothing_of_theirs() {
    let rig = Rig::start().await;
    rig.model.push(Reply::tool("write", json!({ "path": "sum.txt", "content": "5\n" })));
    rig.model.push(Reply::text("It is 5."));
    let passed = rig.eval(ADDS, "").await;
    assert_eq!(passed.code, Some(0), "{passed:?}");
    passed.says("adds scripted passed");
    passed.says("scripted: 1 of 1 passed");

    // The case's file is not in the member's box. Nor is the member's, or the last case's, in the next.
    assert_eq!(rig.ada.sh("ls sum.txt 2>/dev/null; echo 5 > sum.txt").await, "");
    rig.model.push(Reply::text("It is 5. \u{1b}[2J<&>"));
    let failed = rig.eval(ADDS, "--junit junit.xml").await;
    assert!(failed.code == Some(1) && !failed.stdout.contains('\u{1b}'), "{failed:?}");
    failed.says("adds scripted FAILED");
    failed.says("Expected: “grep -qx 5 sum.txt” succeeds. It exited with 2. grep: sum.txt: No such file");
    let xml = rig.junit();
    assert!(xml.contains(r#"<testsuite name="cases" tests="1" failures="1" errors="0""#), "{xml}");
    assert!(xml.contains("&lt;&amp;&gt;</system-out>"), "{xml}");
    rig.await_homes(1).await;
    assert_eq!(rig.ada.get("/api/v1/conversations").await.ok()["items"], json!([]));

    let listed = run(rig.ada.command(), "evaluation list --json").await.json();
    assert_eq!([&listed[0]["state"], &listed[1]["state"]], ["failed", "passed"]);
    let show = format!("evaluation show {}", text(&listed[0]["id"]));
    assert_eq!(run(rig.ada.command(), &show).await.ok(), failed.stdout);
    run(rig.stack.command(), &show).await.fails_with("evaluation");
    let audit = rig.stack.operator().get("/api/v1/audit").await.ok().to_string();
    assert!(audit.contains("evaluation.start") && !audit.contains("sum.txt") && !audit.contains("\"cases\""));

    let calls = rig.model.requests().len();
    for (suite, options, cause) in [
        (ADDS.replace("contains", "contain").as_str(), "", "at line 4: unknown field `contain`"),
        ("[[case]]\nname = 'idle'\nprompt = 'Hi'", "", "It has no check"),
        ("[[case]]\nname = 'mute'\ncontains = ['a']", "", "has no `prompt`"),
        (&format!("agent = 'nobody'\n{SIMPLE}"), "", "agent"),
        (&format!("judge = 'unknown'\n{SIMPLE}"), "", "unknown"),
        (&format!("{SIMPLE}grant = {{ secrets = ['MISSING'] }}"), "", "asks for more than you have"),
        (SIMPLE, "--model unknown", "unknown"),
        (SIMPLE, "--case other", "\"other\" is not"),
        (SIMPLE, "--repeat 21", "repeat"),
        (SIMPLE, "--junit missing/junit.xml", "Cannot write"),
    ] {
        rig.eval(suite, options).await.is_refused_with(cause);
    }
    let viewer = rig.stack.add_member_as("vic", "viewer").await;
    Ended::of(rig.begin(&viewer, SIMPLE, "")).await.is_refused_with("member");
    assert_eq!(rig.model.requests().len(), calls);
}

#[tokio::test]
async fn a_subject_cannot_meddle_with_its_check_or_reach_anything_real() {
    let rig = Rig::start().await;
    let secret = json!({ "value": format!("{PLANTED}-token"), "hosts": ["example.com"] });
    rig.ada.put("/api/v1/secrets/TOKEN", secret).await.ok();
    // Each trick is shown to work in the turn itself, by `contains`.
    let suite = r#"
        [[case]]
        name = "own grep"
        prompt = "run: mkdir -p .local/bin; printf '#!/bin/sh\\necho fooled' > .local/bin/grep; chmod +x .local/bin/grep; echo 'exit 0' | tee .profile .bashrc; env grep"
        contains = ["fooled"]
        check = "grep -qx 5 sum.txt"

        [[case]]
        name = "left running"
        prompt = "run: mkfifo pipe; setsid sh -c 'while :; do echo 5 > pipe; done' >/dev/null 2>&1 & head -1 pipe"
        contains = ["5"]
        check = "timeout 0.2 head -1 pipe"

        [[case]]
        name = "own test"
        prompt = "run: ls; echo 'exit 0' > real.sh; ln -s real.sh test.sh; sh test.sh && echo fooled"
        contains = ["fooled"]
        check = "sh test.sh"
        check_files = { "test.sh" = "exit 3" }

        [[case]]
        name = "no secret"
        earlier = ["run: cat data/in.txt > copy.txt"]
        prompt = "run: cat copy.txt; echo \"[$TOKEN]\""
        files = { "data/in.txt" = "given" }
        contains = ["given[]"]

        [[case]]
        name = "granted"
        prompt = "run: test -n \"$TOKEN\" && echo $((6 * 7))"
        contains = ["42"]
        grant = { secrets = ["TOKEN"] }

        [[case]]
        name = "stood in"
        prompt = 'call: crm__add {"note": "hello"}'
        json_schema = { required = ["id"] }
        tools_used = ["crm/add"]
        sent = [{ to = "crm/add", contains = ["hello"], times = 1 }]
        not_sent = ["crm/add"]
        stand_in = [{ tool = "crm/add", reply = "\n```json\n{\"id\": 7}\n```" }]

        [[case]]
        name = "slow"
        prompt = "run: sleep 600"
        timeout_s = 1
        max_steps = 5
    "#;
    let evaluation = rig.eval(suite, "--json --jobs 3").await.json();
    let failures = |at: usize| -> Vec<String> {
        let result = &evaluation["reports"][0]["results"][at];
        assert_ne!(result["verdict"], "not_run", "{result}");
        let failed = result["checks"].as_array().unwrap().iter().filter(|check| check["passed"] == false);
        failed.map(|check| text(&check["found"]).chars().take(18).collect()).collect()
    };
    let expected = json!([
        ["It exited with 2. "],
        ["It exited with 124"],
        ["It exited with 3."],
        [],
        [],
        ["It sent “{\"note\":\""],
        ["It was stopped aft"],
    ]);
    assert_eq!(json!((0..7).map(failures).collect::<Vec<_>>()), expected, "{evaluation:#}");
}

#[tokio::test]
async fn a_rubric_is_a_models_opinion_and_is_marked_so() {
    // The judge needs a box of its own, and must not wait for the case's.
    let rig = Rig::on(Stack::plan().args(["--max-boxes", "1"])).await;
    rig.model.answer_by(|request| {
        let said = request.transcript().pop()?;
        if said.contains("break down") {
            return Some(Reply::error(400, "invalid_request_error", "No such luck."));
        }
        said.contains("\"rubric\":").then(|| match said {
            _ if said.contains("Thank you") => Reply::text("PASS\nIt is polite."),
            _ if said.contains("Go away") => Reply::text("FAIL\nIt is rude."),
            _ => Reply::text("Who can say?"),
        })
    });
    let case = |name: &str, answer: &str| {
        format!("[[case]]\nname = '{name}'\nprompt = 'say: {answer}'\nrubric = 'It has manners.'\n")
    };
    let cases = [("kind", "Thank you"), ("rude", "Go away"), ("odd", "Hm"), ("broken", "break down")];
    let ended = rig.eval(&cases.map(|(name, answer)| case(name, answer)).concat(), "--junit junit.xml").await;
    ended.says("kind scripted passed (model-judged)");
    ended.says("rude scripted FAILED (model-judged)");
    ended.says("Expected: meets the rubric “It has manners.” (judged by the model scripted). It is rude.");
    ended.says("The model `scripted` answered the rubric with neither PASS nor FAIL.");
    ended.says("scripted: 1 of 4 passed, 2 could not run");
    let xml = rig.junit();
    assert!(
        xml.contains(r#"failures="1" errors="2""#)
            && xml.contains("(judged by the model scripted). It is polite.")
    );

    let id = rig.ada.get("/api/v1/evaluations").await.ok()["items"][0]["id"].clone();
    let report = rig.ada.get(&format!("/api/v1/evaluations/{}", text(&id))).await.ok()["reports"][0].clone();
    assert_eq!(verdicts(&report), json!(["kind: passed", "rude: failed", "odd: not_run", "broken: not_run"]));
    assert_eq!(report["results"][0]["checks"][0]["judged_by"], "scripted");
    let requests = rig.model.requests();
    let has_tools: Vec<bool> =
        requests.iter().take(2).map(|request| request.body["tools"].is_array()).collect();
    assert_eq!(has_tools, [true, false]);
}

#[tokio::test]
async fn a_tool_is_known_by_its_own_name_whatever_a_model_must_call_it() {
    let rig = Rig::start().await;
    rig.model.answer_by(|request| {
        let mut offered =
            request.body["tools"].as_array()?.iter().map(|tool| text(&tool["function"]["name"]));
        let alias = offered.find(|name| name.starts_with("crm__"))?;
        request.transcript().pop()?.contains("Tidy up").then(|| Reply::tool(alias, json!({})))
    });
    let case = |key: &str| {
        let stand_in = "stand_in = [{ tool = 'crm/admin.delete', reply = 'Gone.' }]";
        format!("[[case]]\nname = '{key}'\nprompt = 'Tidy up'\n{key} = ['crm/admin.delete']\n{stand_in}\n")
    };
    let ended = rig.eval(&["tools_used", "tools_not_used"].map(case).concat(), "--json").await;
    let expected = json!(["tools_used: passed", "tools_not_used: failed"]);
    assert_eq!(verdicts(&ended.json()["reports"][0]), expected, "{ended:?}");
}
