//! What an admin's lists cost with 1,000 members and with 10,000, through the API, on both databases.

use std::time::Instant;

use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Postgres, Stack};
use serde_json::json;
use sqlx::{AnyConnection, Connection, Executor};

use crate::report::{Target, on, percentile, target};

const FEW: usize = 1000;
const MANY: usize = 10_000;
const SAMPLES: usize = 40;
const PAGE: usize = 50;

/// How a call's work grows with the members.
#[derive(PartialEq)]
enum Work {
    /// It reads a stretch of an index.
    Page,
    /// It counts or searches them all.
    Pass,
}

/// What is asked for, and how many items that must give.
fn lists(members: usize) -> [(&'static str, Work, String, usize); 12] {
    let near_the_end = name(members - 2 * PAGE);
    [
        ("the first page", Work::Page, "members".into(), PAGE),
        ("a page near the end", Work::Page, format!("members?cursor={near_the_end}"), PAGE),
        ("a page of the whole org", Work::Page, format!("members?all=true&cursor={near_the_end}"), PAGE),
        ("a small team beside them", Work::Page, "members?in_team=small".into(), 2),
        ("the first page of boxes", Work::Page, "boxes?all=true".into(), PAGE),
        (
            "a page of boxes near the end",
            Work::Page,
            format!("boxes?all=true&cursor={near_the_end}/assistant"),
            PAGE,
        ),
        ("the audit log", Work::Page, "audit".into(), PAGE),
        ("a search for one name", Work::Pass, format!("members?q={}", name(members - 1)), 1),
        ("the suspended", Work::Pass, "members?status=suspended".into(), 1),
        ("the teams, with their sizes", Work::Pass, "teams".into(), 2),
        ("the orgs, with their sizes", Work::Pass, "orgs".into(), 1),
        ("the overview", Work::Pass, "overview".into(), 0),
    ]
}

fn name(number: usize) -> String {
    format!("person{number:05}")
}

pub(crate) async fn measure() -> Vec<Target> {
    let mut targets = measure_on("SQLite", Stack::plan().sqlite().start().await).await;
    let database = Postgres::start().await;
    targets.extend(measure_on("PostgreSQL", Stack::plan().database(&database.url()).start().await).await);
    targets
}

async fn measure_on(database: &str, stack: Stack) -> Vec<Target> {
    let operator = stack.operator();
    operator.post("/api/v1/teams", json!({ "name": "small" })).await.ok();
    operator.post("/api/v1/members?in_team=small", json!({ "name": "solo" })).await.ok();
    let first_import = import(&operator, 0).await;
    operator.put(&format!("/api/v1/members/{}/suspension", name(0)), json!({})).await.ok();
    add_boxes(&stack).await;
    let (few, few_export) = (medians(&operator, FEW).await, export(&operator, FEW).await);
    let mut last_import = first_import;
    for first in (FEW..MANY).step_by(FEW) {
        last_import = import(&operator, first).await;
    }
    add_boxes(&stack).await;
    let (many, many_export) = (medians(&operator, MANY).await, export(&operator, MANY).await);

    println!("\n| {database}, median ms | {FEW} members | {MANY} members |");
    let mut pages = [0.0; 2];
    for (((what, work, ..), few), many) in lists(MANY).into_iter().zip(few).zip(&many) {
        println!("| {what} | {few:.1} | {many:.1} |");
        if work == Work::Page {
            pages = [pages[0] + few, pages[1] + many];
        }
    }
    println!("| importing the last {FEW}, once | {first_import:.0} | {last_import:.0} |");
    println!("| exporting all, once | {few_export:.0} | {many_export:.0} |\n");
    let slowest = many.into_iter().fold(0.0, f64::max);
    let targets = vec![
        target("ten times the members slow a page by", pages[1] / pages[0], |it| it < 1.5, "under 1.5"),
        target("the slowest list takes, in ms", slowest, |it| it < 100.0, "under 100"),
    ];
    on(database, targets)
}

async fn import(admin: &Client, first: usize) -> f64 {
    let file = (first..first + FEW).fold("name".to_owned(), |file, number| file + "\n" + &name(number));
    time_ms(async {
        drop(Answer::to(admin.request(Method::POST, "/api/v1/members.csv").body(file)).await.ok())
    })
    .await
}

/// Gives each member a stopped box, as a row: starting 10,000 would take far longer than all the rest.
async fn add_boxes(stack: &Stack) {
    sqlx::any::install_default_drivers();
    let file = format!("sqlite://{}", stack.data().join("edge/rowhouse.db").display());
    let mut database =
        AnyConnection::connect(stack.postgres().unwrap_or(&file)).await.expect("the database opens");
    let sql = "INSERT INTO boxes (id, org_id, team_id, agent_id, holder, member, purpose)
               SELECT REPLACE(m.id, 'mem_', 'box_'), m.org_id, a.team_id, a.id, m.id, m.name, 'home'
               FROM members m JOIN memberships ms ON ms.member_id = m.id JOIN agents a ON a.team_id = ms.team_id
               WHERE m.name LIKE 'person%' ON CONFLICT DO NOTHING";
    database.execute(sql).await.expect("the boxes are added");
    // It would do so by itself while so many boxes came into use.
    if stack.postgres().is_some() {
        database.execute("ANALYZE boxes").await.expect("they are counted");
    }
    database.close().await.expect("the database closes");
}

async fn export(admin: &Client, members: usize) -> f64 {
    time_ms(async {
        let file = admin.get("/api/v1/members.csv").await.ok();
        assert_eq!(file.as_str().map(|file| file.matches("\nperson").count()), Some(members));
    })
    .await
}

async fn medians(admin: &Client, members: usize) -> Vec<f64> {
    let mut medians = Vec::new();
    for (what, _, path, items) in lists(members) {
        let mut samples = Vec::new();
        for _ in 0..SAMPLES {
            let list = async {
                let page = admin.get(&format!("/api/v1/{path}")).await.ok();
                assert_eq!(page["items"].as_array().map_or(0, Vec::len), items, "{what}");
            };
            samples.push(time_ms(list).await);
        }
        medians.push(percentile(&samples, 50));
    }
    medians
}

async fn time_ms(work: impl Future<Output = ()>) -> f64 {
    let began = Instant::now();
    work.await;
    began.elapsed().as_secs_f64() * 1000.0
}
