//! Starting, waking and using boxes, beside Docker and bubblewrap. No box is started ahead of time.

use std::process::{Command, Stdio};

use rowhouse_testkit::{Client, Stack, images};

use crate::report::{Target, target};
use crate::rows::{Row, medians, rounds};

pub(crate) async fn measure() -> Vec<Target> {
    let image = images::busybox().load();
    run(&mut words(&format!("docker run --detach --name running --network none {image} sleep 9999")));

    let stack = Stack::start().await;
    let member = stack.add_member("bench").await;
    let exec = async || assert_eq!(member.exec(&["true"]).await.exit_code, 0);
    let on_docker = Stack::plan().docker().start().await;
    let other = on_docker.add_member("bench").await;
    let exec_on_docker = async || assert_eq!(other.exec(&["true"]).await.exit_code, 0);
    let hibernate = async |member: &Client| assert_eq!(member.hibernate_box().await["state"], "hibernated");
    let docker_run = format!("docker run --rm --network none {image} true");
    let bwrap = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true";
    let mut rows = [
        "exec over HTTP, stopped box",
        "docker run --rm --network none … true",
        "exec over HTTP, running box",
        "docker exec … true",
        "exec over HTTP, stopped Docker box",
        "exec over HTTP, hibernated box",
        "exec over HTTP, hibernated Docker box",
        "exec over HTTP, running Docker box",
        "rowhouse exec -- true, running box",
        "bwrap --unshare-all … true",
    ]
    .map(Row::new);
    for _ in 0..rounds() {
        rows[0].sample(async || member.stop_box().await, exec).await;
        rows[1].sample(async || (), async || run(&mut words(&docker_run))).await;
        rows[2].sample(async || (), exec).await;
        rows[3].sample(async || (), async || run(&mut words("docker exec running true"))).await;
        rows[4].sample(async || other.stop_box().await, exec_on_docker).await;
        rows[5].sample(async || hibernate(&member).await, exec).await;
        rows[6].sample(async || hibernate(&other).await, exec_on_docker).await;
        rows[7].sample(async || (), exec_on_docker).await;
        rows[8].sample(async || (), async || run(member.command().args(["exec", "--", "true"]))).await;
        rows[9].sample(async || (), async || run(&mut words(bwrap))).await;
    }

    let [stopped, docker_run, running, docker_exec, container, hibernated, paused, on_docker, _, bwrap] =
        medians(rows);
    vec![
        target("a stopped box, times `bwrap --unshare-all`", stopped / bwrap, |it| it <= 1.5, "at most 1.5"),
        target(
            "a stopped box, times faster than `docker run`",
            docker_run / stopped,
            |it| it >= 30.0,
            "at least 30",
        ),
        target(
            "a running box, times faster than `docker exec`",
            docker_exec / running,
            |it| it >= 60.0,
            "at least 60",
        ),
        target(
            "a stopped Docker box, times `docker run`",
            container / docker_run,
            |it| it <= 1.3,
            "at most 1.3",
        ),
        target("a hibernated box, times a running one", hibernated / running, |it| it <= 2.0, "at most 2"),
        target("the same on Docker", paused / on_docker, |it| it <= 2.0, "at most 2"),
    ]
}

fn words(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words);
    command
}

fn run(command: &mut Command) {
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed");
}
