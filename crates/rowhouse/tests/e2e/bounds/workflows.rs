//! Workflows, and their runs.

use super::*;
use crate::workflows::Run;

const ASKING: &str = "[[step]]\nname = 'ask'\napproval = 'Go on?'\n";
const ENDLESS: &str = "[[step]]\nname = 'work'\nscript = 'sleep 999'\n";
pub(super) const STEP: &str = "[[step]]\nname = 'work'\nscript = 'true'\n";

#[tokio::test]
async fn workflows_keep_to_their_bounds() {
    in_turn!(Scene::on(rowhouse_testkit::Stack::plan().movable_clock()).await;
        definitions, grants_of_a_workflow, values_of_a_run, open_runs, runs_at_work, skipped_runs, versions,
        starts_by_agents,
    );
}

fn workflow(rest: &str) -> Value {
    json!({ "text": format!("name = 'flow'\n{rest}") })
}

async fn definitions(scene: &Scene) {
    let ada = scene.member().await;
    let form = Form::new(&ada, "POST workflows", json!({}));
    let whole = |size| json!({ "text": padded(&format!("name = 'flow'\n{STEP}"), size, '#') });
    form.up_to(64 * KIB, 422, "64 KiB", whole).await;
    for (bound, start, each, end) in [
        (32, "", "[[step]]\nname = 's#'\nscript = 'true'\n", ""),
        (32, STEP, "[inputs.i#]\n", ""),
        (32, &format!("{STEP}[step.env]\n"), "V# = 'a'\n", ""),
        (16, &format!("{STEP}when = {{ all = ["), "{ value = 'run.payload', equals = '#' },", "] }"),
    ] {
        let text = |count| workflow(&format!("{start}{}{end}", numbered(each, count).concat()));
        form.up_to(bound, 422, &bound.to_string(), text).await;
    }
    for (bound, start) in [
        (5, format!("{STEP}retries = ")),
        (3600, format!("{STEP}timeout_s = ")),
        (7 * 86_400, format!("{ASKING}timeout_s = ")),
    ] {
        form.up_to(bound, 422, &format!("to {bound}"), |number| workflow(&format!("{start}{number}"))).await;
    }
    form.up_to(48, 422, "48", |size| workflow(&STEP.replace("work", &letters(size)))).await;
    form.up_to(500, 422, "500 characters", |count| {
        workflow(&format!("description = '{}'\n{STEP}", "é".repeat(count)))
    })
    .await;
    let add = async |number| {
        ask(&ada, "POST workflows", json!({ "text": format!("name = 'w{number}'\n{STEP}") })).await
    };
    for number in 0..49 {
        add(number).await.ok();
    }
    refused(add(49).await, 409, "no more than 50");
}

async fn grants_of_a_workflow(scene: &Scene) {
    let form = Form::new(&scene.me, "POST workflow-checks", json!({}));
    let granted = |grant: String| workflow(&format!("{STEP}[grant]\n{grant}"));
    ask(&scene.me, "PUT egress/settings", json!({ "mode": "open" })).await.ok();
    form.up_to(64, 422, "64 entries", |count| granted(format!("hosts = {:?}", numbered("h#.test", count))))
        .await;
    form.up_to(1_000_000, 422, "budget", |usd| granted(format!("budget = {{ usd = {usd} }}"))).await;
    form.up_to(1_000_000_000_000, 422, "budget", |tokens| {
        granted(format!("budget = {{ tokens = {tokens} }}"))
    })
    .await;

    let connector = json!({ "name": "crm", "url": "https://crm.test/mcp", "auth": "none" });
    ask(&scene.me, "POST connectors", connector).await.ok();
    form.up_to(200, 422, "granted", |size| {
        granted(format!("connectors = ['{}']", padded("crm/", size, 'a')))
    })
    .await;
}

async fn values_of_a_run(scene: &Scene) {
    let ada = scene.member().await;
    let print =
        |size: usize| format!("script = 'head -c {size} /dev/zero | tr \"\\\\0\" a'\noptional = true");
    let twice = "{{ steps.s0.output }}{{ steps.s2.output }}";
    let steps = [
        print(128 * KIB),
        print(128 * KIB + 1),
        print(112 * KIB),
        format!("script = 'wc -c'\nstdin = '{twice}'"),
        format!("script = 'wc -c'\nstdin = '{twice}.'\noptional = true"),
        print(64 * KIB - 1),
        "script = 'true'\nenv = { V = '{{ steps.s5.output }}' }".into(),
        "script = 'true'\nenv = { V = '{{ steps.s5.output }}..' }\noptional = true".into(),
        "script = 'yes | head -c 9000 >&2'".into(),
    ];
    let steps: String = (0..)
        .zip(steps)
        .map(|(at, step): (usize, _)| format!("[[step]]\nname = 's{at}'\n{step}\n"))
        .collect();
    let run = Run::of(&ada, &format!("name = 'values'\n{steps}")).await;
    let ended = run.is(&ada, "succeeded: done failed done done failed done done failed done").await;
    let steps = &ended["steps"];
    for (step, words) in [(1, "128 KiB"), (4, "240 KiB"), (7, "64 KiB")] {
        says(&steps[step]["cause"], words);
    }
    assert_eq!(text(&steps[3]["output"]).trim(), (240 * KIB).to_string());
    assert_eq!([text(&steps[0]["output"]).len(), text(&steps[8]["log"]).len()], [16 * KIB, 8 * KIB]);
    assert!(text(&steps[3]["input"]).len() <= 16 * KIB);
    says(get(&ada, &format!("workflow-runs/{}/steps/s0/output", run.id)).await, &letters(128 * KIB));

    ask(&ada, "POST workflows", workflow(&format!("[inputs.a]\n{STEP}"))).await.ok();
    // It counts as JSON.
    let inputs = |size| json!({ "inputs": { "a": letters(size - 2) } });
    Form::new(&ada, "POST workflows/flow/runs", json!({})).up_to(64 * KIB, 422, "64 KiB", inputs).await;
}

async fn open_runs(scene: &Scene) {
    let ada = scene.member().await;
    let run = Run::of(&ada, &format!("name = 'flow'\n{ASKING}")).await;
    run.is(&ada, "waiting: waiting").await;
    let runs = scene.rows_of("workflow_runs", &ada);
    let asked_for = runs.number("MAX(wake_at - started_at)").await;
    assert!((86_400_000..86_460_000).contains(&asked_for), "{asked_for} ms");
    let line = format!("GET workflow-runs/{}/stream", run.id);
    wire::at_once(&ada, 16, &line, "", "16 open streams of runs").await;
    let start = async |_| ask(&ada, "POST workflows/flow/runs", json!({})).await;
    runs.hold_or(50, 429, "50 runs", &[NEW_ID, "wake_at = wake_at + 86400000"], start).await;
}

async fn runs_at_work(scene: &Scene) {
    let (ada, bob) = (scene.member().await, scene.member().await);
    let mut runs = Vec::new();
    for name in numbered("w#", 3) {
        runs.push(Run::of(&ada, &format!("name = '{name}'\n{ENDLESS}")).await);
    }
    // Runs start in the order in which they were queued, so her last has been passed over once his is done.
    Run::of(&bob, &format!("name = 'later'\n{STEP}")).await.is(&bob, "succeeded: done").await;
    for (run, state) in runs.iter().zip(["running: running", "running: running", "queued: pending"]) {
        run.is(&ada, state).await;
    }
}

async fn skipped_runs(scene: &Scene) {
    let ada = scene.member().await;
    ask(&ada, "POST workflows", workflow(&format!("[schedule]\nevery_minutes = 1\n{ASKING}"))).await.ok();
    for _ in 0..1 + 11 {
        let next = get(&ada, "schedules/flow").await["next_at"].take();
        scene.stack.clock().set(text(&next));
        until(&ada, "schedules/flow", |schedule| schedule["next_at"] != next).await;
    }
    assert_eq!(
        get(&ada, "workflows/flow/runs").await.to_string().matches(r#""state":"skipped""#).count(),
        10
    );
}

async fn versions(scene: &Scene) {
    let ada = scene.member().await;
    for number in 1..=51 {
        ask(&ada, "POST workflows", workflow(&format!("description = 'Version {number}.'\n{STEP}")))
            .await
            .ok();
    }
    let kept = get(&ada, "workflows/flow/versions?limit=200").await["items"].take();
    assert_eq!((length(&kept), &kept[49]["number"]), (50, &json!(2)), "{}", kept[49]);
}

async fn starts_by_agents(scene: &Scene) {
    let ada = scene.member().await;
    // A try counts, though there is nothing to run.
    let start =
        async || tool(&ada, "workshop", json!({ "action": "run", "name": "none" })).await.unwrap_err();
    for _ in 0..30 {
        says(start().await, "no such workflow");
    }
    says(start().await, "30");

    let build = async || tool(&ada, "workshop", json!({ "action": "build", "text": "say: Which?" })).await;
    for _ in 0..5 {
        build().await.unwrap();
    }
    says(build().await.unwrap_err(), "commissions from agents in an hour");
    assert_eq!(length(&get(&ada, "commissions").await["items"]), 5);
}
