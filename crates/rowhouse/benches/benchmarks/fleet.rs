//! An installation with 1,000 running boxes and 10,000 members, beside one with 10 of each.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use reqwest::Method;
use rowhouse_testkit::{Answer, Client, Stack, processes};
use serde_json::json;

use crate::memory;
use crate::report::{Target, target};
use crate::rows::{Row, medians, rounds};

const FEW: usize = 10;
const BOXES: usize = 1000;
const MEMBERS_PER_BOX: usize = 10;
const MEMBERS_IN_A_FILE: usize = 1000;
const STARTS_AT_ONCE: usize = 4;

/// Every chore that depends on the number of boxes falls due at least once in this time.
const IDLE: Duration = Duration::from_secs(60);

/// For what follows a change to be over, such as the first measurement of each home.
const SETTLING: Duration = Duration::from_secs(15);

pub(crate) async fn measure() -> Vec<Target> {
    let boxes = crate::number_of_boxes(BOXES);
    let members = boxes * MEMBERS_PER_BOX;
    let (small, few) = installation(FEW, FEW).await;
    let began = Instant::now();
    let (mut large, many) = installation(boxes, members).await;
    println!("{members} members join and {boxes} boxes start in {:.1} s", began.elapsed().as_secs_f64());

    let (plain, plain_idle) = (exec_ratio(&few, &many).await, idle_percent(&large, boxes).await);
    memory::show_heading();
    memory::show("all processes", &large.processes());

    println!("\nwith a disk quota");
    for stack in [&small, &large] {
        let quota = json!({ "name": "disk_mib", "scope": "org", "amount": 1024 });
        stack.operator().put("/api/v1/quotas", quota).await.ok();
    }
    let (limited_idle, limited) = (idle_percent(&large, boxes).await, exec_ratio(&few, &many).await);

    assert_eq!(large.operator().get("/api/v1/overview").await.ok()["running_boxes"], boxes);
    let (all, began) = (large.processes(), Instant::now());
    assert!(large.stop().success() && !all.into_iter().any(processes::is_alive));
    println!("`up` stops them all in {:.1} s", began.elapsed().as_secs_f64());
    vec![
        target(
            &format!("`exec` among {boxes} boxes, times that among {FEW}"),
            plain,
            |it| it <= 2.0,
            "at most 2",
        ),
        target("the same with a disk quota", limited, |it| it <= 2.0, "at most 2"),
        target(
            &format!("{boxes} idle boxes and the services, % of a core"),
            plain_idle,
            |it| it < 2.0,
            "under 2",
        ),
        target("the same with a disk quota", limited_idle, |it| it < 2.0, "under 2"),
    ]
}

/// With it come the members whose boxes run.
async fn installation(boxes: usize, members: usize) -> (Stack, Vec<Client>) {
    let stack = Stack::plan().args(["--max-boxes", &boxes.to_string()]).start().await;
    let operator = stack.operator();
    let names: Vec<String> = (0..members).map(|number| format!("member{number}")).collect();
    for some in names.chunks(MEMBERS_IN_A_FILE) {
        let file = format!("name\n{}", some.join("\n"));
        Answer::to(operator.request(Method::POST, "/api/v1/members.csv").body(file)).await.ok();
    }
    // One pool of connections for all, or each member would keep one of the edge's.
    let start = async |name: &String| {
        let token = operator.post("/api/v1/tokens", json!({ "member": name })).await.ok();
        let member = operator.with_token(token["token"].as_str().expect("a token"));
        exec(&member).await;
        member
    };
    let working = stream::iter(&names[..boxes]).map(start).buffered(STARTS_AT_ONCE).collect().await;
    (stack, working)
}

async fn exec(member: &Client) {
    assert_eq!(member.exec(&["true"]).await.exit_code, 0);
}

/// Each call goes to another box, so among many it finds nothing of that box in any cache.
async fn exec_ratio(few: &[Client], many: &[Client]) -> f64 {
    let mut rows = ["exec, in each of few boxes in turn", "exec, in each of many in turn"].map(Row::new);
    let mut turns = [few, many].map(|members| members.iter().cycle().step_by(7));
    for _ in 0..rounds() {
        for (row, turns) in rows.iter_mut().zip(&mut turns) {
            row.sample(async || (), async || exec(turns.next().expect("they never end")).await).await;
        }
    }
    let [few, many] = medians(rows);
    many / few
}

/// Of `up`, the services and every box together.
async fn idle_percent(stack: &Stack, boxes: usize) -> f64 {
    tokio::time::sleep(SETTLING).await;
    let all = stack.processes();
    assert_eq!(all.len(), 6 + boxes);
    let used = || all.iter().map(|&pid| processes::cpu_time(pid).expect("it runs on")).collect::<Vec<_>>();
    let before = used();
    tokio::time::sleep(IDLE).await;
    let percent =
        |(after, before): (Duration, Duration)| 100.0 * after.saturating_sub(before).div_duration_f64(IDLE);
    let mut by_name = std::collections::BTreeMap::<String, f64>::new();
    for (&pid, share) in all.iter().zip(used().into_iter().zip(before).map(percent)) {
        *by_name.entry(processes::arguments(pid).swap_remove(1)).or_default() += share;
    }
    println!("idle, in % of a core: {by_name:.2?}");
    by_name.values().sum()
}
