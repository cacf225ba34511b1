//! Suites, their evaluations, and the scratch boxes in which those run.

use super::*;

const CASE: &str = "[[case]]\nname = 'one'\nprompt = 'say: Hi'\n";
const CHECKED: &str = "[[case]]\nname = 'c#'\nprompt = 'say: Hi'\ncontains = ['Hi']\n";

#[tokio::test]
async fn evaluations_keep_to_their_bounds() {
    in_turn!(Scene::set().await;
        suites, cases, what_a_result_keeps, calls_on_trial, sizes_of_evaluations, scratch_boxes,
    );
}

fn case(keys: &str) -> Value {
    json!({ "text": format!("{CASE}{keys}") })
}

/// Gives the result of its first case.
pub(super) async fn evaluate(member: &Client, suite: Value) -> Value {
    let begun = ask(member, "POST evaluations", suite).await.ok();
    let path = format!("evaluations/{}", text(&begun["id"]));
    let mut ended = until(member, &path, |it| it["reports"][0]["results"][0].is_object()).await;
    ended["reports"][0]["results"][0].take()
}

async fn suites(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "PUT suites/trial", json!({}));
    form.up_to(256 * KIB, 422, "256 KiB", |size| json!({ "text": padded(CHECKED, size, '#') })).await;
    form.up_to(50, 422, "50 cases", |count| json!({ "text": numbered(CHECKED, count).concat() })).await;
    let matching = format!("{CHECKED}matches = ['a', 'b']\n");
    let patterns =
        |count| numbered(&matching, 32).concat() + &format!("not_matches = {:?}", vec!["c"; count - 64]);
    form.up_to(64, 422, "64 patterns", |count| json!({ "text": patterns(count) })).await;
    let add = async |number| ask(&ada, &format!("PUT suites/new{number}"), json!({ "text": CHECKED })).await;
    scene.rows_of("suites", &ada).hold(100, &[NEW_ID, NEW_NAME], add).await;
}

async fn cases(scene: &Scene) {
    let form = Form::new(&scene.me, "PUT suites/trial", json!({}));
    for (bound, start, each, end) in [
        (32, "contains = [", "'#',", "]"),
        (32, "check = 'true'\n[case.files]\n", "f# = ''\n", ""),
        (32, "check = 'true'\n[case.check_files]\n", "f# = ''\n", ""),
        (8, "check = 'true'\nearlier = [", "'#',", "]"),
        (64, "check = 'true'\n", "[[case.stand_in]]\nurl = 'https://a.test/#'\nreply = ''\n", ""),
    ] {
        let keys = |count| case(&format!("{start}{}{end}", numbered(each, count).concat()));
        form.up_to(bound, 422, &bound.to_string(), keys).await;
    }
    for key in ["check", "rubric"] {
        form.up_to(32 * KIB, 422, "32 KiB", |size| case(&format!("{key} = '{}'", letters(size)))).await;
    }
    form.up_to(
        100,
        422,
        "100 characters",
        |count| json!({ "text": CHECKED.replace("c#", &"é".repeat(count)) }),
    )
    .await;
    let prompt = |size| json!({ "text": CHECKED.replace("say: Hi", &letters(size)) });
    form.up_to(32 * KIB, 422, "32 KiB", prompt).await;
    form.up_to(3600, 422, "1 to 3600", |seconds| case(&format!("check = 'true'\ntimeout_s = {seconds}")))
        .await;
    form.up_to(1000, 422, "1000", |size| case(&format!("matches = ['{}']", letters(size)))).await;

    let schema = |json: String| case(&format!("json_schema = '{json}'"));
    form.up_to(8 * KIB, 422, "8 KiB", |size| schema(padded(r#"{"const":""#, size - 2, 'a') + r#""}"#)).await;
    let nested = |levels: usize| schema(format!("{}true{}", r#"{"not":"#.repeat(levels), "}".repeat(levels)));
    form.up_to(16, 422, "16 levels", nested).await;
}

async fn what_a_result_keeps(scene: &Scene) {
    let ada = scene.member().await;
    for (size, verdict) in [(64 * KIB, "passed"), (64 * KIB + 1, "failed")] {
        let suite = format!("[[case]]\nname = 'long'\nprompt = 'long: {size}'\nmatches = ['a$']");
        let result = evaluate(&ada, json!({ "text": suite })).await;
        assert_eq!((text(&result["verdict"]), text(&result["answer"]).len()), (verdict, 4 * KIB));
    }

    let suite =
        format!("[[case]]\nname = 'a'\nprompt = '{}'\nrubric = 'Kind.'", padded("long: 17000 ", 17_000, 'b'));
    evaluate(&ada, json!({ "text": suite })).await;
    let judged = scene.model.last_request().transcript().pop().unwrap();
    let judged: Value = serde_json::from_str(judged.trim_start_matches("user: ")).unwrap();
    assert_eq!(["task", "answer"].map(|part| text(&judged[part]).len()), [16 * KIB; 2]);

    let suite = "[[case]]\nname = 'a'\nprompt = 'run: true'\nmax_steps = 9";
    let calls = |reply: rowhouse_testkit::Reply, name: &String| reply.and_tool(name, json!({}));
    scene.model.push(numbered("tool#", 17).iter().fold(rowhouse_testkit::Reply::text(""), calls));
    assert_eq!(length(&evaluate(&ada, json!({ "text": suite })).await["tools"]), 16);

    let kept = scene.rows_of("evaluations", &ada);
    kept.grow_to(50, &[NEW_ID]).await;
    evaluate(&ada, json!({ "text": CHECKED })).await;
    assert_eq!(kept.count().await, 50);
}

async fn calls_on_trial(scene: &Scene) {
    let ada = scene.member().await;
    let trial = async |script: &str, expected: &str| {
        let suite = format!(
            "[[case]]\nname = 'a'\nprompt = '''run: {script}'''\ncontains = ['{expected}']\n\
             [[case.stand_in]]\nurl = 'http://a.test/*'\nreply = ''\n\
             [[case.stand_in]]\nmethod = 'POST'\nurl = 'http://a.test/a'\nreply = ''"
        );
        evaluate(&ada, json!({ "text": suite })).await
    };
    let post = |size: usize| {
        format!("yes | head -c {size} | curl -so /dev/null -w %{{http_code}}, --data-binary @- a.test/a")
    };
    let sizes = trial(&format!("{}; {}", post(128 * KIB), post(128 * KIB + 1)), "200,403,").await;
    says(&sizes["answer"], "200,403,");
    says(&sizes["answer"], "at most 128 KiB");
    assert_eq!(text(&sizes["sent"][0]["sent"]).len(), 500);

    for (calls, passes, listed) in [(256, true, 16), (257, false, 0)] {
        let script = format!("curl -so /dev/null -w '%{{http_code}}\\n' 'a.test/[1-{calls}]' | grep -cx 200");
        let result = trial(&script, "256").await;
        says(&result["answer"], "256");
        assert_eq!((text(&result["verdict"]) == "passed", length(&result["sent"])), (passes, listed));
    }
}

async fn sizes_of_evaluations(scene: &Scene) {
    let (ada, held) = (scene.member().await, CHECKED.replace("say: Hi", HOLD));
    let form = Form::new(&ada, "POST evaluations", json!({ "text": held }));
    form.range("repeat", 1, 20).await;
    form.characters("name", 100).await;
    form.range("jobs", 1, 4).await;
    form.up_to(2, 422, "two", |count| json!({ "variants": vec![json!({}); count] })).await;
    form.up_to(40, 422, "400 runs", |count| json!({ "repeat": 10, "text": numbered(&held, count).concat() }))
        .await;

    let running = get(&ada, "operations?state=running").await["items"][0].take();
    let line = format!("GET operations/{}/events", text(&running["id"]));
    wire::at_once(&ada, 64, &line, "", "64 open streams of operations").await;
    let start = async |_| ask(&ada, "POST evaluations", json!({ "text": held })).await;
    let operations = scene.rows("operations", &format!("box_id = '{}'", text(&running["box_id"])));
    operations.hold_or(16, 429, "16 running operations", &[NEW_ID, "claim = claim || n"], start).await;
}

async fn scratch_boxes(scene: &Scene) {
    let ada = scene.member().await;
    ask(&ada, "POST evaluations", json!({ "text": CHECKED.replace("say: Hi", HOLD) })).await.ok();
    let hers = format!("SELECT id FROM boxes WHERE holder = '{}' AND purpose = 'scratch'", ada.id);
    let boxes = scene.rows("boxes", &format!("id IN ({hers})"));
    eventually("it has its box", async || (boxes.count().await == 1).then_some(())).await;
    boxes.grow_to(127, &[NEW_ID, "scratch_id = scratch_id || n"]).await;
    assert_eq!(evaluate(&ada, json!({ "text": CHECKED })).await["verdict"], "passed");
    eventually("that box is gone", async || (boxes.count().await == 127).then_some(())).await;
    let last = ["id = substr(id, 1, length(id) - 8) || '20000000'", "scratch_id = scratch_id || 'x'"];
    boxes.grow_to(128, &last).await;
    refused(ask(&ada, "POST evaluations", json!({ "text": CHECKED })).await, 429, "128 scratch boxes");
}
