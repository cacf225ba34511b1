//! Makes the folder of a new release.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rowhouse_testkit::{BotApi, Postgres, World};
use serde_json::json;

use super::answers::in_common;
use super::sample::{Notes, Sample};
use super::{INTERFACES, in_crate};
use crate::backups::{back_up, take_recovery_key};
use crate::checkpoints::SURVEY;
use crate::cli::{run, run_with_input};
use crate::programs::on_the_host;
use crate::routes::scene::Scene;

/// `recording.toml`.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Script {
    outputs: Vec<String>,
    commands: BTreeMap<String, Vec<String>>,
    questions: BTreeMap<String, String>,
}

fn beside_this(file: &str) -> PathBuf {
    in_crate("tests/e2e/compatibility").join(file)
}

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
    let script: Script = toml::from_str(&fs::read_to_string(beside_this("recording.toml")).unwrap()).unwrap();
    let questions = store(&world, &script, &mut sample).await;
    note_what_is_there(&world, &script, &mut sample, questions).await;

    let server = Postgres::start().await;
    let plan = sample.as_folder(&world);
    run(plan.bare_command(), &format!("db move {} --data {}", server.url(), plan.data_path().display()))
        .await
        .ok();
    fs::write(sample.path("postgres.sql"), server.dump_with_schema()).unwrap();
    sample.pack(&release);
}

/// Gives the questions with the ids of this sample.
async fn store(world: &World, script: &Script, sample: &mut Sample) -> Vec<String> {
    let api = BotApi::start().await;
    let mut scene = Scene::set_on(world.plan().sqlite().telegram(&api).start().await).await;
    let (stack, notes) = (&scene.stack, &mut sample.notes);
    for name in ["ada", "owner"] {
        notes.tokens.insert(name.to_owned(), scene.person(name).token().to_owned());
    }
    for (name, lines) in &script.commands {
        for line in lines {
            run(scene.person(name).command(), &scene.with_ids(line.clone())).await.ok();
        }
    }
    scene.person("ada").sh("mkdir -m 700 later && echo Zürich > later/note && ln -s later/note link").await;
    stack.operator().put("/api/v1/telegram/bot", json!({ "token": BotApi::TOKEN })).await.ok();
    crate::telegram::linked(stack, &api, "tess", 1001).await;
    notes.login = crate::sign_in::with_every_credential(stack).await;
    notes.recovery_key = take_recovery_key(stack).await;

    let files = sample.path("files");
    fs::create_dir(&files).unwrap();
    for name in ["workflow.toml", "suite.toml"] {
        fs::copy(beside_this(name), files.join(name)).unwrap();
    }
    run(scene.person("owner").command(), &format!("config export {}/config", files.display())).await.ok();
    let mut login = stack.as_planned().bare_command();
    login.env("XDG_CONFIG_HOME", &files);
    let token = scene.person("ada").token().as_bytes();
    run_with_input(login, &format!("login {} --with-token", stack.url()), token).await.ok();

    fs::copy(back_up(stack, "").await, sample.path("backup.age")).unwrap();
    scene.stack.stop();
    let copy = format!("cp -a '{}' data && rm -r data/run", scene.stack.data().display());
    on_the_host(sample.folder.path(), &copy);
    fs::write(sample.path("data/rowhouse.toml"), "max_boxes = 20\nprivate_ranges = [\"34.118.224.0/20\"]\n")
        .unwrap();

    let questions = (script.questions.iter())
        .flat_map(|(name, paths)| paths.split_whitespace().map(move |path| format!("{name} /api/v1/{path}")));
    questions.map(|question| scene.with_ids(question)).collect()
}

/// Notes only what is the same in the folder today, and in the backup a year on.
async fn note_what_is_there(world: &World, script: &Script, sample: &mut Sample, questions: Vec<String>) {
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
    for line in script.outputs.iter().map(|line| line.replace("{survey}", SURVEY)) {
        let output = run(sample.person(&today, "ada").command(), &line).await.ok().to_owned();
        sample.notes.outputs.push((line, output));
    }

    let rotation = later.operator().post("/api/v1/key-rotations", json!({})).await.ok();
    sample.notes.sealed_secrets = rotation["resealed"].as_u64().unwrap();
    let metrics = run(today.command(), "metrics").await;
    sample.notes.metrics =
        metrics.ok().lines().filter(|line| line.starts_with("# TYPE")).map(str::to_owned).collect();
}
