//! A box on Kubernetes beside a bare pod.
//!
//! The box is the chart's, behind its network policy. Each round samples every row.

use std::time::Instant;

use rowhouse_testkit::{Cluster, images};

use crate::report::{Target, percentile, target};

const ROUNDS: usize = 15;

const ROWS: [&str; 4] = [
    "exec over HTTP, stopped box",
    "kubectl run, wait and exec … true",
    "exec over HTTP, running box",
    "kubectl exec … true",
];

pub(crate) async fn measure() -> Vec<Target> {
    let cluster = Cluster::start().await;
    let member = cluster.add_member("bench").await;
    let exec = async || assert_eq!(member.exec(&["true"]).await.exit_code, 0);
    // No policy or security level covers this namespace.
    let kubectl = |line: &str| _ = cluster.kubectl(&Vec::from_iter(format!("-n default {line}").split(' ')));
    let bare_exec = async || kubectl("exec bare -- true");
    let bare_start = async || {
        kubectl(&format!(
            "run bare --image {} --image-pull-policy Never -- sleep 999",
            images::busybox().name()
        ));
        kubectl("wait --for condition=Ready pod/bare");
        bare_exec().await;
    };

    // The first start also makes the home.
    exec().await;
    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        member.stop_box().await;
        rounds.push([timed(exec).await, timed(bare_start).await, timed(exec).await, timed(bare_exec).await]);
        kubectl("delete pod bare --now");
    }

    println!("{:<50}{:>8}{:>8}", "milliseconds", "median", "p90");
    let [stopped, bare, ..] = std::array::from_fn::<_, { ROWS.len() }, _>(|row| {
        let samples: Vec<f64> = rounds.iter().map(|round| round[row]).collect();
        let (median, p90) = (percentile(&samples, 50), percentile(&samples, 90));
        println!("{:<50}{median:>8.1}{p90:>8.1}", ROWS[row]);
        median
    });
    // The kubelet looks at containers once a second, and a box has two of them and a probe.
    vec![target("a stopped box, times a bare pod", stopped / bare, |times| times <= 3.0, "at most 3")]
}

async fn timed(work: impl AsyncFn()) -> f64 {
    let start = Instant::now();
    work().await;
    start.elapsed().as_secs_f64() * 1000.0
}
