//! What 10,000 waiting schedules cost, and how 1,000 that are due at once drain beside a person at work, on both
//! databases.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rowhouse_testkit::{Client, Plan, Postgres, Reply, ScriptedModel, Stack, Wire, eventually, processes};
use serde_json::{Value, json};

use crate::report::{Target, on, percentile, target};

const WAITING: usize = 10_000;
const DUE: usize = 1000;
const MAX_BOXES: usize = 16;

/// As long as the longest nap of a loop that waits for the clock.
const IDLE: Duration = Duration::from_secs(30);
const QUIET_TURNS: usize = 20;
const DRAIN_WAIT: Duration = Duration::from_mins(20);

const PROMPT: &str = "Is there any news?";

pub(crate) async fn measure() -> Vec<Target> {
    println!("\nSQLite");
    let mut targets = on("SQLite", both(Stack::plan().sqlite(), Stack::plan().sqlite()).await);
    println!("\nPostgreSQL");
    let databases = [Postgres::start().await, Postgres::start().await];
    let [first, second] = databases.each_ref().map(|database| Stack::plan().database(&database.url()));
    targets.extend(on("PostgreSQL", both(first, second).await));
    targets
}

async fn both(first: Plan, second: Plan) -> Vec<Target> {
    [wait(first).await].into_iter().chain(drain(second).await).collect()
}

/// On the system's own clock, as a movable one is polled.
async fn wait(plan: Plan) -> Target {
    let stack = plan.start().await;
    let without = idle_cost(&stack).await;
    add_schedules(&stack, WAITING, 50, &json!({ "every_minutes": 24 * 60 })).await;
    let with = idle_cost(&stack).await;
    println!(
        "the idle edge's processor time, in ms a second: {without:.1} with none, {with:.1} with {WAITING}"
    );
    target("waiting schedules add, in ms a second", with - without, |it| it < 1.0, "under 1")
}

async fn idle_cost(stack: &Stack) -> f64 {
    let edge = stack.service("edge").expect("the edge runs");
    let used_ms = || processes::cpu_time(edge).expect("the edge runs on").as_secs_f64() * 1000.0;
    let before = used_ms();
    tokio::time::sleep(IDLE).await;
    (used_ms() - before) / IDLE.as_secs_f64()
}

async fn drain(plan: Plan) -> [Target; 2] {
    let stack = plan.movable_clock().args(["--max-boxes", &MAX_BOXES.to_string()]).start().await;
    let (model, answered) = (ScriptedModel::start().await, Arc::new(AtomicUsize::new(0)));
    stack.add_model(&model, Wire::OpenAi).await;
    let counter = answered.clone();
    model.answer_by(move |request| {
        request.transcript().last()?.ends_with(PROMPT).then_some(())?;
        counter.fetch_add(1, Ordering::Relaxed);
        Some(Reply::text("There is some."))
    });
    stack.clock().set("2030-01-01T08:00:00Z");
    let members = add_schedules(&stack, DUE, 5, &json!({ "cron": "0 9 * * *" })).await;
    let person = stack.add_member("person").await;
    let (mut quiet, mut busy, mut most_boxes) = (Vec::new(), Vec::new(), 0);
    for _ in 0..QUIET_TURNS {
        quiet.push(cold_turn_ms(&person).await);
    }

    stack.clock().set("2030-01-01T09:00:00Z");
    let began = Instant::now();
    while answered.load(Ordering::Relaxed) < DUE {
        assert!(began.elapsed() < DRAIN_WAIT, "the runs have not all reached the model");
        busy.push(cold_turn_ms(&person).await);
        most_boxes = most_boxes.max(running_boxes(&stack));
    }
    for member in &members {
        eventually("every run is delivered", async || {
            let page = member.get("/api/v1/schedules").await.ok();
            page["items"].as_array()?.iter().all(|it| it["last_run"]["state"] == "delivered").then_some(())
        })
        .await;
    }
    assert_eq!(answered.load(Ordering::Relaxed), DUE, "no run is repeated");

    println!("{DUE} runs of {} members drain in {:.0} s", members.len(), began.elapsed().as_secs_f64());
    for (when, samples) in [("before", &quiet), ("meanwhile", &busy)] {
        let [median, slow] = [50, 95].map(|percent| percentile(samples, percent));
        println!(
            "a person's turn from a stopped box, {when}: median {median:.0} ms, p95 {slow:.0} ms, of {}",
            samples.len()
        );
    }
    let slowest = busy.into_iter().fold(0.0, f64::max);
    [
        target(
            "the most boxes at once",
            most_boxes as f64,
            |it| (2.0..=MAX_BOXES as f64).contains(&it),
            "2 to 16",
        ),
        target("a person's slowest turn takes, in ms", slowest, |it| it < 2000.0, "under 2000"),
    ]
}

async fn add_schedules(stack: &Stack, count: usize, each: usize, when: &Value) -> Vec<Client> {
    let mut members = Vec::new();
    for number in 0..count / each {
        let member = stack.add_member(&format!("member{number}")).await;
        for number in 0..each {
            let schedule = json!({ "name": format!("s{number}"), "prompt": PROMPT, "when": when });
            member.post("/api/v1/schedules", schedule).await.ok();
        }
        members.push(member);
    }
    members
}

/// It must find a place for its box, and fails the benchmark if it is refused one.
async fn cold_turn_ms(person: &Client) -> f64 {
    person.stop_box().await;
    let began = Instant::now();
    assert_eq!(person.chat("say: hello").await.answer(), "hello");
    began.elapsed().as_secs_f64() * 1000.0
}

/// Counted from outside: a box's first process is number 1 in a namespace of its own.
fn running_boxes(stack: &Stack) -> usize {
    let is_first = |pid: &u32| processes::status(*pid, "NSpid").is_some_and(|ids| ids.ends_with("\t1"));
    let orchestrator = stack.service("orchestrator").expect("the orchestrator runs");
    processes::descendants(orchestrator).into_iter().filter(is_first).count()
}
