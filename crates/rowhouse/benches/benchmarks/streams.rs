//! 200 members' turns that stream at once, each from a box of its own to a client of its own.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures::future::join_all;
use reqwest::Method;
use rowhouse_testkit::{Client, Reply, ScriptedModel, Stack, Wire, processes};
use serde_json::Value;
use tokio::sync::Barrier;

use crate::report::{Target, percentile, target};

const TURNS: usize = 200;

/// 25 a second, for 12 seconds.
const TOKENS: usize = 300;
const GAP: Duration = Duration::from_millis(40);

const LONGEST: Duration = Duration::from_mins(5);

/// What one client saw.
struct Heard {
    text: String,
    /// When each token was there in whole.
    arrivals: Vec<Instant>,
    has_completed: bool,
}

pub(crate) async fn measure() -> Vec<Target> {
    let count = crate::number_of_boxes(TURNS);
    let stack = Stack::plan().args(["--max-boxes", &count.to_string()]).start().await;
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    let (mut members, mut replies) = (Vec::new(), HashMap::new());
    for number in 0..count {
        let (reply, gate) = Reply::text(words(number)).pause_after(1);
        let (reply, written) = reply.paced(GAP);
        replies.insert(prompt(number), reply);
        members.push((stack.add_member(&format!("member{number}")).await, gate, written));
    }
    model.answer_by(move |request| {
        let asked = request.transcript().pop()?;
        replies.remove(&asked[asked.find("Count for")?..])
    });

    // No reply goes past its first token until all have got that far, so all stream for the whole time.
    let (all_begun, began) = (&Barrier::new(count), Instant::now());
    let cpu_time = || stack.processes().into_iter().filter_map(processes::cpu_time).sum::<Duration>();
    let before = cpu_time();
    let turns = members.iter().enumerate().map(async |(number, (member, gate, _))| {
        let once_begun = async {
            all_begun.wait().await;
            tokio::time::sleep(GAP.mul_f64(number as f64 / count as f64)).await;
            gate.open();
        };
        listen(member, &prompt(number), once_begun).await
    });
    let heard = tokio::time::timeout(LONGEST, join_all(turns)).await.expect("every turn ends");
    let (took, used) = (began.elapsed().as_secs_f64(), (cpu_time() - before).as_secs_f64());

    let millis = |time: Duration| time.as_secs_f64() * 1000.0;
    let (mut firsts, mut delays) = (Vec::new(), Vec::new());
    for (heard, (.., written)) in heard.iter().zip(&members) {
        firsts.extend(heard.arrivals.first().map(|&first| millis(first - began)));
        let written = written.borrow();
        delays
            .extend(heard.arrivals.iter().zip(&*written).skip(1).map(|(&read, &wrote)| millis(read - wrote)));
    }
    println!("{:<50}{:>8}{:>8}{:>8}", "milliseconds", "median", "p99", "most");
    for (name, samples) in
        [("a stopped box to its first token", &firsts), ("a token, model to client", &delays)]
    {
        let (median, most) = (percentile(samples, 50), samples.iter().copied().fold(0.0, f64::max));
        println!("{name:<50}{median:>8.1}{:>8.1}{most:>8.1}", percentile(samples, 99));
    }
    println!("{} tokens in {took:.1} s take {used:.1} s of processor time, with the starts", count * TOKENS);

    let failed = heard.iter().filter(|heard| !heard.has_completed).count();
    let garbled = heard.iter().enumerate().filter(|(number, heard)| heard.text != words(*number)).count();
    vec![
        target(&format!("of {count} turns at once, those that fail"), failed as f64, |it| it == 0.0, "none"),
        target("those with a token missing or out of order", garbled as f64, |it| it == 0.0, "none"),
        target("a token's delay, p99 in ms", percentile(&delays, 99), |_| true, "reported"),
    ]
}

fn prompt(turn: usize) -> String {
    format!("Count for turn {turn}.")
}

fn words(turn: usize) -> String {
    (0..TOKENS).map(|token| format!("{turn}.{token} ")).collect()
}

/// Takes one turn and follows it by SSE. `once_begun` is awaited at the first token, or at the end if none comes.
async fn listen(member: &Client, prompt: &str, once_begun: impl Future<Output = ()>) -> Heard {
    let conversation = member.new_conversation().await;
    let stream = member.request(Method::GET, &format!("/api/v1/conversations/{conversation}/stream"));
    let mut stream = stream.send().await.expect("the edge answers");
    member.send(&conversation, prompt).await;

    let mut heard = Heard { text: String::new(), arrivals: Vec::new(), has_completed: false };
    let (mut unread, mut once_begun) = (Vec::new(), Some(once_begun));
    loop {
        unread.extend(stream.chunk().await.expect("it can be read").expect("the stream stays open"));
        let now = Instant::now();
        while let Some(end) = memchr::memchr(b'\n', &unread) {
            let line: Vec<u8> = unread.drain(..=end).collect();
            let Some(data) = line.strip_prefix(b"data:") else { continue };
            let frame: Value = serde_json::from_slice(data).expect("a frame is JSON");
            let has_ended = frame["type"] == "turn_ended";
            if frame["type"] == "delta" {
                let text = frame["text"].as_str().expect("a delta has text");
                heard.text += text;
                heard.arrivals.extend(text.matches(' ').map(|_| now));
            }
            if let Some(waiting) = once_begun.take_if(|_| has_ended || !heard.text.is_empty()) {
                waiting.await;
            }
            if has_ended {
                return Heard { has_completed: frame["outcome"] == "completed", ..heard };
            }
        }
    }
}
