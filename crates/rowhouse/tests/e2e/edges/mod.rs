//! Two edges on one PostgreSQL, with real boxes.

mod schedules;
mod shared;
mod takeover;
mod telegram;
mod turns;
mod workflows;

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Child;

use rowhouse_contract::sockets::RunFolder;
use rowhouse_contract::wire::Address;
use rowhouse_testkit::{Client, Plan, Postgres, ScriptedModel, Stack, Wire, eventually, processes};
use rustix::process::Signal;
use serde_json::Value;

/// An `up`, whose edge is the first, and a `serve edge` that shares its orchestrator and its broker. The broker
/// calls only the first, so the second is the one that can die without taking the model away.
pub(crate) struct Pair {
    second: Second,
    pub(crate) first: Stack,
    database: Postgres,
    pub(crate) model: ScriptedModel,
}

struct Second {
    child: Child,
    pub(crate) data: PathBuf,
    url: String,
}

impl Pair {
    pub(crate) async fn start() -> Option<Self> {
        Self::start_as(Stack::plan()).await
    }

    async fn start_as(plan: Plan) -> Option<Self> {
        Postgres::is_installed().then_some(())?;
        let (database, model) = (Postgres::start().await, ScriptedModel::start().await);
        let first = plan.database(&database.url()).start().await;
        first.add_model(&model, Wire::OpenAi).await;
        Some(Self { second: Second::start(&first, &database).await, first, database, model })
    }

    /// A new member, as a client of the first edge and of the second.
    pub(crate) async fn member(&self, name: &str) -> [Client; 2] {
        let member = self.first.add_member(name).await;
        let at_second = self.second.client(&member);
        [member, at_second]
    }

    /// Where a broker calls each edge.
    pub(crate) fn ways_for_brokers(&self) -> [Address; 2] {
        [self.first.data(), &self.second.data]
            .map(|data| Address::Socket(RunFolder::new(data.join("run")).control_socket()))
    }

    pub(crate) fn rows(&self, sql: &str) -> Vec<String> {
        self.database.sql(sql).lines().map(str::to_owned).collect()
    }
}

impl Second {
    async fn start(first: &Stack, database: &Postgres) -> Self {
        let data = first.scratch().join("second");
        for folder in ["edge", "run"] {
            fs::create_dir_all(data.join(folder)).unwrap();
        }
        for shared in
            ["run/orchestrator", "run/broker", "run/in", "edge/box-signing.key", "edge/clock-offset"]
        {
            if !data.join(shared).is_symlink() {
                symlink(first.data().join(shared), data.join(shared)).unwrap();
            }
        }
        _ = fs::remove_file(data.join("run/operator.json"));
        let log = File::create(data.join("log")).unwrap();
        let mut command = first.as_planned().bare_command();
        command.args(["serve", "edge", "--listen", "127.0.0.1:0", "--data"]).arg(&data);
        command.env(rowhouse_testkit::MOVABLE_CLOCK, "true");
        command.env("ROWHOUSE_DATABASE", database.url()).stdout(log.try_clone().unwrap()).stderr(log);
        let mut second = Self { child: command.spawn().unwrap(), data, url: String::new() };

        eventually("the second edge greets", async || {
            second.log().contains("Rowhouse is running").then_some(())
        })
        .await;
        let access: Value =
            serde_json::from_slice(&fs::read(second.data.join("run/operator.json")).unwrap()).unwrap();
        second.url = access["url"].as_str().unwrap().to_owned();
        second
    }

    fn client(&self, member: &Client) -> Client {
        Client::new(&self.url, Some(member.token()))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.data.join("log")).unwrap_or_default()
    }

    fn signal(&self, signal: Signal) {
        processes::signal(self.child.id(), signal);
    }
}

impl Drop for Second {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("The log of the second edge:\n{}", self.log());
        }
    }
}

fn path_of(conversation: &str) -> String {
    format!("/api/v1/conversations/{conversation}")
}
