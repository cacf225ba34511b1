//! What searching and opening conversations cost as they grow, through the API, on both databases.
//!
//! The words of the messages follow Zipf's law, as those of a language do.

use std::time::Instant;

use futures::StreamExt;
use rowhouse_testkit::{Client, Postgres, ScriptedModel, Stack, Wire};
use serde_json::{Value, json};

use crate::report::{Target, on, percentile, target};

const FEW: usize = 10_000;
const MANY: usize = 100_000;
const SHORT: usize = 50;
const LONG: usize = 5000;

const MESSAGES_AT_ONCE: usize = 500;
const WORDS_A_MESSAGE: usize = 30;
const VOCABULARY: f64 = 50_000.0;

/// It is in this many of each member's messages, however many they have.
const RARE_WORD: &str = "zanzibar";
const RARE_MESSAGES: usize = 10;

/// A word's number is its rank. The commonest is in most messages.
const QUERIES: [(&str, &str); 4] = [
    ("a rare word", RARE_WORD),
    ("a word's start", "zanz"),
    ("two words", "w10 w50"),
    ("the commonest word", "w1"),
];

const SAMPLES: usize = 40;

pub(crate) async fn measure() -> Vec<Target> {
    let mut targets = measure_on("SQLite", Stack::plan().sqlite().start().await).await;
    let database = Postgres::start().await;
    targets.extend(measure_on("PostgreSQL", Stack::plan().database(&database.url()).start().await).await);
    targets
}

async fn measure_on(database: &str, stack: Stack) -> Vec<Target> {
    let model = ScriptedModel::start().await;
    stack.add_model(&model, Wire::OpenAi).await;
    // So that nothing is compacted on the way.
    stack.change_model(json!({ "context_tokens": 2_000_000 })).await;
    let (few, many) = (stack.add_member("few").await, stack.add_member("many").await);
    let mut words = Words(1);
    fill(&few, FEW, &mut words).await;
    let alone = searches(&few).await;
    let began = Instant::now();
    fill(&many, MANY, &mut words).await;
    println!(
        "\n{database} stored and indexed {:.0} messages a second.",
        MANY as f64 / began.elapsed().as_secs_f64()
    );
    let (beside, large) = (searches(&few).await, searches(&many).await);

    println!(
        "\n| search for, median ms | {FEW} messages | the same beside another's {MANY} | {MANY} messages |"
    );
    for (index, (name, _)) in QUERIES.iter().enumerate() {
        println!("| {name} | {:.1} | {:.1} | {:.1} |", alone[index], beside[index], large[index]);
    }
    let short = opening(&few, &conversation_of(&few, SHORT, &mut words).await).await;
    let long = opening(&few, &conversation_of(&few, LONG, &mut words).await).await;
    println!("\n| opening, median ms | {SHORT} events | {LONG} events |\n| | {short:.1} | {long:.1} |\n");

    let sum = |times: &[f64]| times.iter().sum::<f64>();
    let targets = vec![
        target("another's messages slow a search by", sum(&beside) / sum(&alone), |it| it < 1.5, "under 1.5"),
        target(
            "ten times the messages slow a rare word by",
            large[0] / beside[0],
            |it| it < 1.5,
            "under 1.5",
        ),
        target("and the commonest by", large[3] / beside[3], |it| it < 10.0, "under 10"),
        target("a hundred times the events slow opening by", long / short, |it| it < 1.5, "under 1.5"),
    ];
    on(database, targets)
}

/// Seeded, so that each run has the same texts.
struct Words(u64);

impl Words {
    fn message(&mut self) -> String {
        let word = |_| {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            format!("w{} ", VOCABULARY.powf((self.0 >> 32) as f64 / f64::from(u32::MAX)) as u32)
        };
        (0..WORDS_A_MESSAGE).map(word).collect()
    }
}

async fn fill(member: &Client, messages: usize, words: &mut Words) {
    let conversations = messages / MESSAGES_AT_ONCE;
    for number in 0..conversations {
        let mut texts: Vec<String> = (2..MESSAGES_AT_ONCE).map(|_| words.message()).collect();
        if number % (conversations / RARE_MESSAGES) == 0 {
            texts[0].push_str(RARE_WORD);
        }
        import(member, texts).await;
    }
}

/// A conversation of these texts, and then of one real turn. Returns its id.
async fn import(member: &Client, texts: Vec<String>) -> String {
    let roles = ["user", "assistant"].into_iter().cycle();
    let message = |(content, role)| json!({ "role": role, "content": content });
    let messages: Vec<Value> =
        texts.into_iter().chain(["say: Yes.".to_owned()]).zip(roles).map(message).collect();
    let answer =
        member.post("/v1/chat/completions", json!({ "model": "assistant", "messages": messages })).await;
    let id = answer.headers.get("x-rowhouse-conversation").and_then(|id| id.to_str().ok()).map(str::to_owned);
    answer.ok();
    id.expect("the answer names its conversation")
}

/// Of that many events or a few more. A turn has three, and an import takes only so many.
async fn conversation_of(member: &Client, events: usize, words: &mut Words) -> String {
    let turns = events.div_ceil(3);
    let imported = turns.min(1000) - 1;
    let id = import(member, (0..2 * imported).map(|_| words.message()).collect()).await;
    let path = format!("/api/v1/conversations/{id}");
    let after = member.get(&path).await.ok()["last_seq"].take();
    let mut socket = member.socket(&format!("{path}/socket?after={after}")).await.expect("a socket");
    for _ in imported + 1..turns {
        member.send(&id, &words.message()).await;
        while let Some(Ok(frame)) = socket.next().await
            && !frame.to_text().is_ok_and(|frame| frame.contains("turn_ended"))
        {}
    }
    id
}

async fn searches(member: &Client) -> Vec<f64> {
    let mut medians = Vec::new();
    for (_, query) in QUERIES {
        let path = format!("/api/v1/conversations/search?q={query}&limit={RARE_MESSAGES}");
        let search = async || {
            assert_eq!(member.get(&path).await.ok()["items"].as_array().map(Vec::len), Some(RARE_MESSAGES))
        };
        medians.push(median_ms(search).await);
    }
    medians
}

/// As the web app does it: the conversation, its newest events, and a socket for what follows them.
async fn opening(member: &Client, id: &str) -> f64 {
    let path = format!("/api/v1/conversations/{id}");
    median_ms(async || {
        member.get(&path).await.ok();
        let page = member.get(&format!("{path}/events?order=newest&limit={SHORT}")).await.ok();
        let socket = member.socket(&format!("{path}/socket?after={}", page["items"][0]["seq"])).await;
        socket.expect("a socket").close(None).await.expect("it closes");
    })
    .await
}

async fn median_ms(work: impl AsyncFn()) -> f64 {
    let mut samples = Vec::new();
    for _ in 0..SAMPLES {
        let began = Instant::now();
        work().await;
        samples.push(began.elapsed().as_secs_f64() * 1000.0);
    }
    percentile(&samples, 50)
}
