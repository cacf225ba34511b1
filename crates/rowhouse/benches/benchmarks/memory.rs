//! The memory of an idle installation, and what each further box adds.

use std::time::Duration;

use rowhouse_testkit::processes::{self, Memory};
use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire};
use serde_json::json;

use crate::report::{Target, target};

const BOXES: usize = 50;

/// Long enough for the threads that served the last request to have ended.
const IDLE: Duration = Duration::from_secs(15);

/// Each figure is taken after real use: a password has been hashed, and each box has run a turn with a tool call.
pub(crate) async fn measure() -> Vec<Target> {
    let most = crate::number_of_boxes(BOXES);
    let (stack, model) = (Stack::start().await, ScriptedModel::start().await);
    let joining = json!({ "token": stack.link().rsplit('#').next(), "password": "correct horse" });
    stack.nobody().post("/api/v1/invites/accept", joining).await.ok();
    stack.add_model(&model, Wire::OpenAi).await;
    let work =
        async |member: &Client| assert!(member.chat("run: echo $((6 * 7))").await.answer().contains("42"));
    let idle = async |boxes: usize| {
        tokio::time::sleep(IDLE).await;
        let all = stack.processes();
        // `up`, the four services, and the process that forks guests.
        assert_eq!(all.len(), 6 + boxes);
        show(&format!("all processes, with {boxes} idle"), &all)
    };

    show_heading();
    let operator = stack.operator();
    work(&operator).await;
    operator.stop_box().await;
    let none = idle(0).await;
    for pid in stack.processes() {
        show(&format!("  {}", processes::arguments(pid)[1]), &[pid]);
    }
    work(&operator).await;
    let one = idle(1).await;
    for number in 1..most {
        work(&stack.add_member(&format!("member{number}")).await).await;
    }
    let further = (idle(most).await - one) / (most - 1) as f64;
    vec![
        target("each further idle box, MiB PSS", further, |mib| mib <= 2.5, "at most 2.5"),
        target("the idle stack, MiB PSS", none, |mib| mib <= 45.0, "at most 45"),
    ]
}

pub(crate) fn show_heading() {
    println!("{:<50}{:>8}{:>12}{:>8}", "MiB PSS", "all", "anonymous", "files");
}

/// Prints a row with the sums of the processes, and gives its first figure.
pub(crate) fn show(name: &str, pids: &[u32]) -> f64 {
    let each: Vec<Memory> =
        pids.iter().map(|&pid| processes::memory(pid).expect("root may read it")).collect();
    let mib = |part: fn(&Memory) -> u64| each.iter().map(part).sum::<u64>() as f64 / 1024.0;
    let (all, anonymous) = (mib(|it| it.all_kib), mib(|it| it.anonymous_kib));
    println!("{name:<50}{all:>8.1}{anonymous:>12.1}{:>8.1}", all - anonymous);
    all
}
