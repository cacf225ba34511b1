//! What 1,000 rooms add, and what the first turn in a new room costs beside a turn in an old one.

use std::time::{Duration, Instant};

use reqwest::Method;
use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, processes, read_until};
use serde_json::json;

use crate::report::{Target, percentile, target};

const ROOMS: usize = 1000;
const TURNS: usize = 40;

/// For a finished command's process to be gone.
const REST: Duration = Duration::from_secs(2);

pub(crate) async fn measure() -> Vec<Target> {
    let (stack, model) = (Stack::plan().sqlite().start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    let ada = stack.add_member("ada").await;
    add_room_ms(&ada, "room-0").await;
    turn_ms(&ada, &model, "room-0", "first").await;
    let before = at_rest(&stack).await;

    let mut making = Vec::new();
    for number in 1..=ROOMS {
        making.push(add_room_ms(&ada, &format!("room-{number}")).await);
    }
    let after = at_rest(&stack).await;

    // Each old room has had one turn, so that neither side carries a longer history than it must.
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for number in 1..=TURNS {
        turn_ms(&ada, &model, &format!("room-{number}"), "first").await;
    }
    for number in 1..=TURNS {
        old.push(turn_ms(&ada, &model, &format!("room-{number}"), "second").await);
        let slug = format!("new-{number}");
        add_room_ms(&ada, &slug).await;
        new.push(turn_ms(&ada, &model, &slug, "first").await);
    }

    for (what, samples) in [
        ("making one of the first 100 rooms", &making[..100]),
        ("making one of the last 100", &making[ROOMS - 100..]),
        ("a turn in an old room", &old[..]),
        ("the first turn in a new room", &new[..]),
    ] {
        let [median, slow] = [50, 95].map(|percent| percentile(samples, percent));
        println!("{what}: median {median:.0} ms, p95 {slow:.0} ms, of {}", samples.len());
    }
    println!("processes: {} with one room, {} with {ROOMS} more", before.len(), after.len());
    let started = after.iter().filter(|pid| !before.contains(pid)).count();
    let ratio = percentile(&new, 50) / percentile(&old, 50);
    vec![
        target("processes that 1,000 rooms add or restart", started as f64, |it| it < 1.0, "none"),
        target("a first turn, as a multiple of a later one", ratio, |it| it < 1.25, "under 1.25"),
    ]
}

/// Every process of the installation, those in boxes too.
async fn at_rest(stack: &Stack) -> Vec<u32> {
    tokio::time::sleep(REST).await;
    processes::descendants(stack.pid())
}

async fn add_room_ms(maker: &Client, slug: &str) -> f64 {
    let began = Instant::now();
    maker.post("/api/v1/rooms", json!({ "slug": slug })).await.ok();
    began.elapsed().as_secs_f64() * 1000.0
}

/// From the message until the answer is in the chat. The turn runs one command, in the room's folder.
async fn turn_ms(asker: &Client, model: &ScriptedModel, room: &str, which: &str) -> f64 {
    let answer = format!("The {which} answer.");
    model.push(Reply::tool("shell", json!({ "command": "pwd" })));
    model.push(Reply::text(answer.as_str()));
    let stream = asker.request(Method::GET, &format!("/api/v1/rooms/{room}/stream")).send();
    let mut stream = stream.await.expect("the edge answers");

    let began = Instant::now();
    asker
        .post(&format!("/api/v1/rooms/{room}/messages"), json!({ "text": "@assistant Where are you?" }))
        .await
        .ok();
    read_until(&mut stream, &answer).await;
    let took = began.elapsed();

    let told = model.last_request().transcript().pop().expect("the model was told what the command printed");
    assert!(told.contains(&format!("/rooms/{room}")), "{told}");
    took.as_secs_f64() * 1000.0
}
