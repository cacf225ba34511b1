//! What is measured, who may read it, and how it leaves.

mod access;
mod counts;
mod logs;
mod measuring;
mod receivers;

use std::process::Command;

use rowhouse_testkit::{Plan, ScriptedModel, Stack, Wire, eventually};

async fn start(plan: Plan) -> (Stack, ScriptedModel) {
    let (stack, model) = (plan.start().await, ScriptedModel::start().await);
    stack.add_model(&model, Wire::OpenAi).await;
    (stack, model)
}

/// What a scrape gave.
pub(crate) struct Metrics(pub(crate) String);

impl Metrics {
    /// Runs `rowhouse metrics` until the series has that value.
    async fn once(rowhouse: impl Fn() -> Command, series: &str, value: f64) -> Self {
        eventually(&format!("{series} is {value}"), async || {
            let output = tokio::process::Command::from(rowhouse()).arg("metrics").output().await.unwrap();
            Some(Self(String::from_utf8(output.stdout).unwrap())).filter(|it| it.sum(series) == Some(value))
        })
        .await
    }

    /// `series` is a name without `rowhouse_`, and then any of its labels as `NAME=VALUE`, with spaces between.
    pub(crate) fn sum(&self, series: &str) -> Option<f64> {
        let mut words = series.split(' ');
        let name = format!("rowhouse_{}", words.next()?);
        let labels: Vec<_> = words.map(|label| format!("{}\"", label.replacen('=', "=\"", 1))).collect();
        let lines = self.0.lines().filter(|line| line.split(['{', ' ']).next() == Some(&name));
        let lines = lines.filter(|line| labels.iter().all(|label| line.contains(label)));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).reduce(|sum, it| sum + it)
    }

    #[track_caller]
    fn assert(&self, expected: &[(&str, f64)]) {
        for (series, value) in expected {
            assert_eq!(self.sum(series), Some(*value), "{series} in\n{}", self.0);
        }
    }
}
