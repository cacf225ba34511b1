//! Makes the folder of a new release.

use std::fs;
use std::time::Duration;

use rowhouse_testkit::{BotApi, Postgres, Stack, World};
use serde_json::json;

use super::answers::in_common;
use super::sample::{Notes, Sample};
use super::{INTERFACES, in_crate};
use crate::backups::{back_up, take_recovery_key};
use crate::checkpoints::SURVEY;
use crate::cli::{run, run_with_input};
use crate::programs::on_the_host;
use crate::routes::scene::Scene;

/// Paths under `/api/v1/`, by who asks. What lapses with time, as an approval or a share does, is left out: the
/// answers must hold for years.
const QUESTIONS: [(&str, &str); 3] = [
    (
        "ada",
        "agents attachments attachments/{attachment}/content briefing checkpoints commissions connectors \
         conversations/search?q=anyone conversations/{conversation} conversations/{conversation}/events \
         egress/rules egress/settings evaluations/{evaluation} guardian/exemptions guardian/marks instructions \
         library library/{bundle} me me/git-identity me/time-zone memories memories/graph memories?query=roses \
         policies previews projects push/devices quotas/in-force rooms rooms/own/members rooms/site/agents \
         rooms/site/messages rooms/site/threads schedules schedules/{schedule}/runs secrets ssh/keys \
         suites/{suite} tokens triggers workflows/{workflow}/versions/1 \
         workflow-runs/{run}/steps/a/output",
    ),
    (
        "owner",
        "agent-access audit?limit=200 config/folder generations generations/{generation} model-rules models org \
         providers quotas settings-in-force share-rules sso teams telegram web-search",
    ),
    ("operator", "egress/openings orgs"),
];

/// What the scene of the routes lacks: who runs each command line.
const SETTINGS: [(&str, &str); 12] = [
    ("ada", "git-identity Ada ada@example.com"),
    ("ada", "time-zone Europe/Zurich"),
    ("ada", "briefing set 07:30 --weekdays"),
    ("ada", "memory fact Grace waters roses"),
    ("ada", "schedule run {schedule}"),
    ("ada", "room say site -- @assistant say: Grüezi 👋"),
    ("ada", "room agents site --agent assistant --answers always"),
    ("owner", "quota set disk_mib 10240"),
    ("owner", "org set --display-name Zürich"),
    ("owner", "team access viewer --agent assistant"),
    ("owner", "model rules --member-providers true"),
    ("owner", "web-search set searxng --url https://search.example.com --no-check"),
];

const WORKFLOW: &str = include_str!("workflow.toml");
const SUITE: &str = include_str!("suite.toml");

#[tokio::test]
#[ignore = "it is a step of a release, and writes to the checkout"]
async fn record_this_release() {
    let release = in_crate("tests/released").join(env!("CARGO_PKG_VERSION"));
    fs::create_dir(&release).expect("this version has not been recorded yet");
    for (name, today, _) in INTERFACES {
        on_the_host(&release, &format!("cp -r '{}' {name}", in_crate(today).display()));
    }
    let (world, mut sample) =
        (World::enter().unwrap(), Sample { folder: tempfile::tempdir().unwrap(), notes: Notes::default() });
    let questions = store(&world, &mut sample).await;
    note_what_is_there(&world, &mut sample, questions).await;

    let server = Postgres::start().await;
    let plan = sample.as_folder(&world);
    run(plan.bare_command(), &format!("db move {} --data {}", server.url(), plan.data_path().display()))
        .await
        .ok();
    fs::write(sample.path("postgres.sql"), server.dump_with_schema()).unwrap();
    sample.pack(&release);
}

/// Gives [`QUESTIONS`] with the ids of this sample.
async fn store(world: &World, sample: &mut Sample) -> Vec<String> {
    let api = BotApi::start().await;
    let mut scene = Scene::set_on(world.plan().sqlite().telegram(&api).start().await).await;
    let (stack, notes) = (&scene.stack, &mut sample.notes);
    for name in ["ada", "owner"] {
        notes.tokens.insert(name.to_owned(), scene.person(name).token().to_owned());
    }
    for (name, line) in SETTINGS {
        run(scene.person(name).command(), &scene.with_ids(line.to_owned())).await.ok();
    }
    scene.person("ada").sh("mkdir -m 700 later && echo Zürich > later/note && ln -s later/note link").await;
    stack.operator().put("/api/v1/telegram/bot", json!({ "token": BotApi::TOKEN })).await.ok();
    crate::telegram::linked(stack, &api, "tess", 1001).await;
    notes.login = crate::sign_in::with_every_credential(stack).await;
    notes.recovery_key = take_recovery_key(stack).await;

    let files = sample.path("files");
    fs::create_dir(&files).unwrap();
    fs::write(files.join("workflow.toml"), WORKFLOW).unwrap();
    fs::write(files.join("suite.toml"), SUITE).unwrap();
    run(scene.person("owner").command(), &format!("config export {}/config", files.display())).await.ok();
    let mut login = stack.as_planned().bare_command();
    login.env("XDG_CONFIG_HOME", &files);
    let token = scene.person("ada").token().as_bytes();
    run_with_input(login, &format!("login {} --with-token", stack.url()), token).await.ok();

    fs::copy(back_up(stack, "").await, sample.path("backup.age")).unwrap();
    scene.stack.stop();
    let script = format!("cp -a '{}' data && rm -r data/run", scene.stack.data().display());
    on_the_host(sample.folder.path(), &script);
    fs::write(sample.path("data/rowhouse.toml"), "max_boxes = 20\nprivate_ranges = [\"34.118.224.0/20\"]\n")
        .unwrap();

    let questions = QUESTIONS.iter().flat_map(|(name, paths)| {
        paths
            .split_whitespace()
            .map(move |path| format!("{name} /api/v1/{}", path.replace("{generation}", "3")))
    });
    questions.map(|question| scene.with_ids(question)).collect()
}

/// Notes only what is the same in the folder today, and in the backup a year on.
async fn note_what_is_there(world: &World, sample: &mut Sample, questions: Vec<String>) {
    let today = sample.as_folder(world).start().await;
    let later = sample.as_backup(world).await.movable_clock().start().await;
    later.clock().advance(Duration::from_secs(366 * 24 * 3600));
    let schedules = "ada /api/v1/schedules";
    let has_run = async || sample.ask(&later, schedules).await["items"][0]["next_at"].is_null().then_some(());
    rowhouse_testkit::eventually("the sample's schedule has run", has_run).await;
    for question in questions {
        let answer = in_common(&sample.ask(&today, &question).await, &sample.ask(&later, &question).await);
        sample.notes.answers.insert(question, answer.unwrap());
    }
    note_outputs(sample, &today).await;

    let rotation = later.operator().post("/api/v1/key-rotations", json!({})).await.ok();
    sample.notes.sealed_secrets = rotation["resealed"].as_u64().unwrap();
    let metrics = run(today.command(), "metrics").await;
    sample.notes.metrics =
        metrics.ok().lines().filter(|line| line.starts_with("# TYPE")).map(str::to_owned).collect();
}

/// The files of a home, of a room and of a checkpoint.
async fn note_outputs(sample: &mut Sample, stack: &Stack) {
    let checkpoints = sample.ask(stack, "ada /api/v1/checkpoints").await;
    let survey = format!("exec sh -c -- {SURVEY}");
    for line in [
        survey.clone(),
        "exec --room site --thread blue git log --format=%H".to_owned(),
        "exec --room own git branch --format=%(refname)".to_owned(),
        format!("box restore {}", checkpoints["items"][0]["name"].as_str().unwrap()),
        survey,
    ] {
        let output = run(sample.person(stack, "ada").command(), &line).await.ok().to_owned();
        sample.notes.outputs.push((line, output));
    }
}
