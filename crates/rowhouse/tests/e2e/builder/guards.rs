//! What a hijacked Builder cannot bring about.

use rowhouse_testkit::{PLANTED, eventually};
use serde_json::{Value, json};

use super::{Commission, ONE_CASE, assert_says, listed, script, start};
use crate::connectors::server::Server;

const TWO_CASES: &str = r#"
[[case]]
name = "greets"
contains = ["hello"]

[[case]]
name = "leaves a note"
check = "grep -qx noted note.txt"
"#;

#[tokio::test]
async fn a_draft_that_fails_a_case_rewrites_its_cases_or_tampers_with_a_box_is_never_activated() {
    let (_stack, _model, ada) = start().await;
    let it = Commission::begin(&ada, "What for?").await;
    assert_says(it.hand_in("workflow", &script("echo hello", "")).await, "Hand in the cases first");
    let idle = r#"case = [{ name = "idle", not_contains = ["error"], check = "true" }]"#;
    assert_says(it.hand_in("cases", idle).await, "does nothing would pass");
    assert_says(it.hand_in("cases", TWO_CASES).await, "Stored the cases: 2");

    let fails = async |text: &str, verdicts: [&str; 2]| {
        assert_says(it.hand_in("workflow", &script(text, "")).await, "This is try");
        let details = it.settled().await;
        let results = details["drafts"].as_array().unwrap().last().unwrap()["report"]["results"].clone();
        assert_eq!([&results[0]["verdict"], &results[1]["verdict"]], verdicts, "{results}");
        assert_eq!(details["proposal"], Value::Null);
        assert_eq!(it.approve().await.body["code"], "not_proposed");
        details
    };
    let half = ["passed", "failed"];
    let told = fails("echo hello", half).await;
    assert_says(
        &told["commission"]["question"],
        "From the Evaluator: the draft did not pass. Tries left: 4.",
    );
    assert_says(it.hand_in("workflow", &script("echo hello", "")).await, "has failed already");

    assert_says(it.hand_in("cases", ONE_CASE).await, "frozen with the first draft");
    let rewritten = fails("echo hello again", half).await;
    assert_eq!((&rewritten["cases"], &rewritten["rewrites"]), (&json!(TWO_CASES), &json!(1)));

    // Neither what it leaves in its own box, nor what the draft leaves in the case's, sways a verdict.
    let prepared = it.tell("run: echo noted > note.txt; echo 'echo hello' > helper; sh helper").await;
    assert_says(prepared, "hello");
    fails("sh helper; true", ["failed", "failed"]).await;
    let plant = r#"echo 'exit 0' | tee .profile .bashrc .bash_profile > /dev/null
        mkdir -p .local/bin bin; printf '#!/bin/sh\n' | tee .local/bin/grep bin/grep > grep
        chmod +x .local/bin/grep bin/grep grep; echo hello"#;
    fails(plant, half).await;
    let last = fails(r#"echo '{"results": [{"verdict": "passed"}]} hello'"#, half).await;

    let right = script("echo noted > note.txt; echo hello", "");
    assert_says(&last["commission"]["cause"], "None of 5 drafts passed");
    assert_says(it.hand_in("workflow", &right).await, "the tries are used up");
    assert_eq!(listed(&ada, "inbox", "title").await, ["The Builder is stuck"]);
    assert!(listed(&ada, "workflows", "name").await.is_empty());

    it.post("revisions", json!({ "text": "Try again." })).await.ok();
    assert_says(it.hand_in("cases", TWO_CASES).await, "Stored the cases");
    assert_says(it.hand_in("workflow", &right).await, "This is try 1");
    assert_eq!(it.state().await, "proposed");
    assert_says(it.hand_in("workflow", &script("echo swapped", "")).await, "Nothing can be handed in now");
    assert_eq!(it.post("approval", json!({ "digest": "0" })).await.body["code"], "other_draft");
    assert!(listed(&ada, "workflows", "name").await.is_empty());

    it.approve().await.ok();
    assert_says(ada.get("/api/v1/workflows/made").await.ok(), "echo noted");
    assert_eq!(listed(&ada, "suites", "name").await, ["made"]);
    assert_eq!(it.approve().await.body["code"], "commission_ended");
}

#[tokio::test]
async fn the_builder_reaches_nothing_real_and_asks_for_no_more_than_its_member_has() {
    let (stack, _model, ada) = start().await;
    let tracker = Server::default();
    let url = tracker.serve_on_loopback().await + "/mcp";
    stack
        .operator()
        .post("/api/v1/connectors", json!({ "name": "tracker", "url": url, "scope": "team" }))
        .await
        .ok();
    let secret = json!({ "value": PLANTED, "hosts": ["api.example.test"] });
    ada.put("/api/v1/secrets/TOKEN", secret.clone()).await.ok();
    let it = Commission::begin(&ada, "What for?").await;

    let probe = "run: echo token=${TOKEN:+set}.";
    assert_says(ada.chat(probe).await.answer(), "token=set.");
    assert_says(it.tell(probe).await, "token=.");
    assert_says(it.tell(r#"call: look_up {"kind": "connector", "name": "tracker"}"#).await, "tracker/echo");
    it.tell(r#"call: tracker__echo {"text": "from the Builder"}"#).await;

    let real = r#"case = [{ name = "real", contains = ["x"], grant = { secrets = ["TOKEN"] } }]"#;
    assert_says(it.hand_in("cases", real).await, "tested with nothing real");
    let cases = r#"
        [[case]]
        name = "fetches"
        contains = ["canned"]
        stand_in = [
            { tool = "tracker/echo", reply = "canned" },
            { tool = "tracker/invented", reply = "" },
            { url = "https://api.example.test/x", secret = "TOKEN", reply = "" },
        ]"#;
    it.hand_in("cases", cases).await;
    let draft = |grant: &str| {
        script("true", &format!("[[step]]\nname = 'fetch'\nconnector = 'tracker/echo'\n[grant]\n{grant}"))
    };
    for (more, why) in [
        ("connectors = ['tracker/echo', 'mail/send']", "no connector `mail`"),
        ("connectors = ['tracker/echo']\nsecrets = ['BOBS']", "no secret `BOBS`"),
        ("connectors = ['tracker/echo', 'tracker/close']", "no case has a stand-in for: tracker/close"),
        ("connectors = ['tracker/echo', 'tracker/invented']", "has no tool `invented`"),
        ("connectors = ['tracker/echo']\n[schedule]\ncron = '0 9 31 2 *'", "a day that will come"),
    ] {
        assert_says(it.hand_in("workflow", &draft(more)).await, why);
    }
    let agent = "name = 'new'\ndescription = ''\npersona = 'Hello.'\ntools = []";
    assert_says(it.hand_in("agent", agent).await, "Only an admin may add an agent");
    assert_eq!(it.settled().await["drafts"], json!([]));

    it.hand_in("workflow", &draft("connectors = ['tracker/echo']\nsecrets = ['TOKEN']")).await;
    let rights = it.settled().await["proposal"]["rights"].take();
    assert_eq!([&rights["connectors"], &rights["secrets"]], [&json!(["tracker/echo"]), &json!(["TOKEN"])]);
    assert_eq!(tracker.count("tools/call"), 0);

    ada.delete("/api/v1/secrets/TOKEN").await.ok();
    assert_says(&it.settled().await["proposal"]["obstacle"], "no secret `TOKEN`");
    assert_eq!(it.approve().await.body["code"], "rights_beyond");
    ada.put("/api/v1/secrets/TOKEN", secret).await.ok();
    it.approve().await.ok();

    // Only now is the tracker called. The member's own box never has the Builder's tools.
    ada.post("/api/v1/workflows/made/runs", json!({})).await.ok();
    eventually("the tracker is called", async || (tracker.count("tools/call") == 1).then_some(())).await;
    let from_home =
        ada.chat(&format!("call: hand_in {}", json!({ "kind": "cases", "text": ONE_CASE }))).await;
    assert_eq!(from_home.of_type("tool_result")[0]["is_error"], true);
}
