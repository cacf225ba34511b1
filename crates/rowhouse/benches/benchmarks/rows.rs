//! Timing short calls side by side. Each round samples every row, so a change in the machine's load falls on all
//! alike.

use std::time::{Duration, Instant};

use crate::report::percentile;

const ROUNDS: usize = 12;
const IN_A_ROW: usize = 10;

/// Before each row's turn, so that none pays for what the kernel still tears down after the last.
const PAUSE: Duration = Duration::from_millis(150);

/// `$BENCH_ROUNDS` asks for more, or for a quick look.
pub(crate) fn rounds() -> usize {
    std::env::var("BENCH_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().expect("$BENCH_ROUNDS is a number"))
}

/// The times of one command. On a machine that has gone idle, each process on the way must first be woken,
/// so the first call of a round is kept apart from those that follow it.
pub(crate) struct Row {
    name: &'static str,
    after_a_pause: Vec<f64>,
    in_a_row: Vec<f64>,
}

impl Row {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, after_a_pause: Vec::new(), in_a_row: Vec::new() }
    }

    /// One round. Only `work` is timed.
    pub(crate) async fn sample(&mut self, mut prepare: impl AsyncFnMut(), mut work: impl AsyncFnMut()) {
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

/// Prints the rows, and gives the medians of their calls in a row, in milliseconds.
pub(crate) fn medians<const N: usize>(rows: [Row; N]) -> [f64; N] {
    println!("{:<50}{:>8}{:>8}{:>16}", "milliseconds", "median", "p90", "after a pause");
    rows.map(|Row { name, after_a_pause, in_a_row }| {
        let (median, p90) = (percentile(&in_a_row, 50), percentile(&in_a_row, 90));
        println!("{name:<50}{median:>8.2}{p90:>8.2}{:>16.2}", percentile(&after_a_pause, 50));
        median
    })
}
