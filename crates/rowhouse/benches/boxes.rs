//! Rowhouse beside Docker and bubblewrap, in one run. `cargo xtask bench` provides the engine.
//!
//! Each round samples every row, so a change in the machine's load falls on all alike.

mod report;

use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, images, processes};
use serde_json::json;

use self::report::{percentile, target};

const ROUNDS: usize = 12;
const IN_A_ROW: usize = 10;
const BOXES: usize = 50;

/// Before each row's turn, so that none pays for what the kernel still tears down after the last.
const PAUSE: Duration = Duration::from_millis(150);

/// Long enough for the threads that served the last request to have ended.
const IDLE: Duration = Duration::from_secs(15);

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let [stopped, docker_run, running, docker_exec, container, hibernated] = times().await;
    let (idle_stack, further_box) = memory().await;

    println!();
    let met = [
        target(
            "a stopped box, times faster than `docker run`",
            docker_run / stopped,
            |times| times >= 15.0,
            "at least 15",
        ),
        target(
            "a running box, times faster than `docker exec`",
            docker_exec / running,
            |times| times >= 30.0,
            "at least 30",
        ),
        target(
            "a stopped Docker box, times `docker run`",
            container / docker_run,
            |times| times <= 1.3,
            "at most 1.3",
        ),
        target(
            "a hibernated box, times a running one",
            hibernated / running,
            |times| times <= 2.0,
            "at most 2",
        ),
        target("each further idle box, MiB PSS", further_box, |mib| mib <= 5.0, "at most 5"),
        target("the idle stack, MiB PSS", idle_stack, |mib| mib <= 60.0, "at most 60"),
    ];
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// The medians that the targets are about, in milliseconds.
async fn times() -> [f64; 6] {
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
    let mut rows: [Row; 10] = Default::default();
    for _ in 0..ROUNDS {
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

    println!("{:<50}{:>8}{:>8}{:>16}", "milliseconds", "median", "p90", "after a pause");
    let mut names = [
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
    .into_iter();
    let [stopped, docker_run, running, docker_exec, container, hibernated, ..] =
        rows.map(|Row { after_a_pause, in_a_row }| {
            let (median, p90) = (percentile(&in_a_row, 50), percentile(&in_a_row, 90));
            let name = names.next().unwrap_or_default();
            println!("{name:<50}{median:>8.1}{p90:>8.1}{:>16.1}", percentile(&after_a_pause, 50));
            median
        });
    [stopped, docker_run, running, docker_exec, container, hibernated]
}

/// The times of one command. On a machine that has gone idle, each process on the way must first be woken,
/// so the first call of a round is kept apart from those that follow it.
#[derive(Default)]
struct Row {
    after_a_pause: Vec<f64>,
    in_a_row: Vec<f64>,
}

impl Row {
    async fn sample(&mut self, prepare: impl AsyncFn(), work: impl AsyncFn()) {
        for call in 0..=IN_A_ROW {
            prepare().await;
            if call == 0 {
                tokio::time::sleep(PAUSE).await;
            }
            let start = Instant::now();
            work().await;
            let samples = if call == 0 { &mut self.after_a_pause } else { &mut self.in_a_row };
            samples.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
}

/// The idle stack, and what each box after the first adds, in MiB. Both are taken after real use: a password
/// has been hashed, and each box has run a turn with a tool call.
async fn memory() -> (f64, f64) {
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let token = stack.link().rsplit('#').next();
    stack
        .nobody()
        .post("/api/v1/invites/accept", json!({ "token": token, "password": "correct horse" }))
        .await
        .ok();
    stack.add_model(&model, Wire::OpenAi).await;
    let work =
        async |member: &Client| assert!(member.chat("run: echo $((6 * 7))").await.answer().contains("42"));
    let idle = async |boxes: usize| {
        tokio::time::sleep(IDLE).await;
        let all = [vec![stack.pid()], processes::descendants(stack.pid())].concat();
        // `up`, the four services, and the process that forks guests.
        assert_eq!(all.len(), 6 + boxes);
        let mib = all.iter().map(|&pid| processes::pss_kib(pid).expect("root may read it")).sum::<u64>()
            as f64
            / 1024.0;
        println!("{:<50}{mib:>8.1}", format!("all processes, with {boxes} idle"));
        mib
    };

    println!("\nMiB PSS");
    let operator = stack.operator();
    work(&operator).await;
    operator.stop_box().await;
    let none = idle(0).await;
    work(&operator).await;
    let one = idle(1).await;
    for number in 1..BOXES {
        work(&stack.add_member(&format!("member{number}")).await).await;
    }
    (none, (idle(BOXES).await - one) / (BOXES - 1) as f64)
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
