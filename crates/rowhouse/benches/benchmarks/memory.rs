//! The memory of an idle installation, and what each further box adds.

use std::time::Duration;

use rowhouse_testkit::{Client, ScriptedModel, Stack, Wire, processes};
use serde_json::json;

use crate::report::{Target, target};

const BOXES: usize = 50;

/// Long enough for the threads that served the last request to have ended.
const IDLE: Duration = Duration::from_secs(15);

pub(crate) async fn measure() -> Vec<Target> {
    let (idle_stack, further_box) = idle_and_further().await;
    vec![
        target("each further idle box, MiB PSS", further_box, |mib| mib <= 2.5, "at most 2.5"),
        target("the idle stack, MiB PSS", idle_stack, |mib| mib <= 45.0, "at most 45"),
    ]
}

/// The idle stack, and what each box after the first adds, in MiB. Both are taken after real use: a password
/// has been hashed, and each box has run a turn with a tool call.
async fn idle_and_further() -> (f64, f64) {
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
