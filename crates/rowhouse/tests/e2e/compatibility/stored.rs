//! What a release has stored opens, whole, in this version.

use std::fs;

use rowhouse_testkit::{Postgres, Stack, World};
use serde_json::json;

use super::answers::still_holds;
use super::releases;
use super::sample::Sample;
use crate::cli::run;

async fn is_whole(sample: &Sample, stack: &Stack) {
    let notes = &sample.notes;
    assert!(notes.answers.len() > 50 && notes.outputs.len() > 3 && notes.sealed_secrets > 5);
    for (question, then) in &notes.answers {
        let now = sample.ask(stack, question).await;
        assert!(still_holds(then, &now), "{question} gave {then:#}, and now gives {now:#}");
    }
    for (line, output) in &notes.outputs {
        assert_eq!(run(sample.person(stack, "ada").command(), line).await.ok(), output, "{line}");
    }
    stack.nobody().post("/api/v1/login", notes.login.clone()).await.ok();
    run(stack.command(), "audit verify").await.ok();

    // A rotation opens all that is sealed.
    let rotation = stack.operator().post("/api/v1/key-rotations", json!({})).await.ok();
    assert_eq!(rotation["unreadable"], 0);
    assert!(rotation["resealed"].as_u64().unwrap() >= notes.sealed_secrets, "{rotation}");
}

async fn peoples_files_are_read(sample: &Sample, stack: &Stack) {
    let with_files = |name: &str| {
        let mut command = sample.person(stack, name).command();
        command.current_dir(sample.path("files"));
        command
    };
    run(with_files("owner"), "config diff config").await.ok();
    run(with_files("ada"), "workflow check workflow.toml").await.ok();
    run(with_files("ada"), "suite save suite.toml").await.ok();

    let login = sample.path("files/rowhouse/login.toml");
    let mut saved: toml::Table = fs::read_to_string(&login).unwrap().parse().unwrap();
    saved["url"] = stack.url().into();
    fs::write(login, saved.to_string()).unwrap();
    let mut command = stack.as_planned().bare_command();
    command.env("XDG_CONFIG_HOME", sample.path("files"));
    assert!(run(command, "whoami").await.ok().contains("ada"));
}

#[tokio::test]
async fn the_data_folder_and_the_files_of_every_release_open() {
    let Some(world) = World::enter() else { return };
    for release in releases() {
        let sample = Sample::unpack(&release);
        let stack = sample.as_folder(&world).start().await;
        peoples_files_are_read(&sample, &stack).await;
        is_whole(&sample, &stack).await;

        let metrics = run(stack.command(), "metrics").await;
        let gone: Vec<_> = sample.notes.metrics.iter().filter(|line| !metrics.ok().contains(*line)).collect();
        assert!(gone.is_empty() && sample.notes.metrics.len() > 10, "{gone:#?}");
    }
}

#[tokio::test]
async fn the_postgres_database_of_every_release_opens() {
    let Some(world) = World::enter().filter(|_| Postgres::is_installed()) else { return };
    for release in releases() {
        let (sample, server) = (Sample::unpack(&release), Postgres::start().await);
        is_whole(&sample, &sample.on_postgres(&world, &server).start().await).await;
    }
}

#[tokio::test]
async fn the_backup_of_every_release_is_restored() {
    let Some(world) = World::enter() else { return };
    for release in releases() {
        let sample = Sample::unpack(&release);
        is_whole(&sample, &sample.as_backup(&world).await.start().await).await;
    }
}
