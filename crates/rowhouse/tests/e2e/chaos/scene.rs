//! An installation with members at work, on a disk and in a network of its own.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::time::Duration;

use axum::Router;
use futures::future::join_all;
use reqwest::Method;
use rowhouse_testkit::{
    Answer, Client, PATIENCE, PLANTED, Postgres, Site, Stack, Wire, World, eventually, needs_program,
};
use serde_json::json;

use super::dice::Dice;
use super::disk::Disk;
use super::errands::{AGENT, SITE_ANSWER};
use super::leftovers::Leftovers;
use super::member::{Habit, Member, Shift};
use super::outcome::Outcome;
use super::provider::Provider;
use super::relay::Relay;

pub(super) const MINUTE: Duration = Duration::from_mins(1);

/// Nothing else is in its network, so it has the same address after a restart.
pub(super) const ADDRESS: &str = "127.0.0.1:7420";

const MEMBERS: [(&str, Habit); 4] = [
    ("ada", Habit::NeverStopsTheBox),
    ("bob", Habit::Ordinary),
    ("cy", Habit::Ordinary),
    ("dee", Habit::UsesAnotherHarness),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Database {
    Sqlite,
    Postgres,
}

/// What faults are done to.
pub(super) struct Machine {
    pub(super) stack: Stack,
    pub(super) postgres: Option<(Postgres, Relay)>,
    pub(super) provider: Provider,
    pub(super) disk: Disk,
}

pub(super) struct Crew {
    pub(super) members: Vec<Member>,
    shift: Shift,
}

pub(super) struct Scene {
    pub(super) machine: Machine,
    pub(super) crew: Crew,
    pub(super) leftovers: Leftovers,
    site: Site,
    _world: World,
}

impl Scene {
    /// `None` if this machine cannot.
    pub(super) async fn set(database: Database, pace: Duration) -> Option<Self> {
        let has_database = database == Database::Sqlite || Postgres::is_installed();
        let world =
            (has_database && needs_program("curl") && needs_program("python3")).then(World::enter)??;
        let site = world.site("site.example", Router::new().fallback(async || SITE_ANSWER));
        let disk = Disk::new();
        let mut leftovers = Leftovers::before_start(&disk);

        let plan =
            Stack::plan().sqlite().data(disk.data()).movable_clock().args(["--disk-reserve-mib", "16"]);
        let mut plan = plan.env("ROWHOUSE_LISTEN", ADDRESS).env("SSL_CERT_FILE", world.authority_file());
        let mut postgres = None;
        if database == Database::Postgres {
            let server = Postgres::start().await;
            let relay = Relay::to(&server);
            plan = plan.database(&relay.url);
            postgres = Some((server, relay));
        }
        let up = disk.inside(&plan.up_command());
        let (stack, provider) = (plan.start_with(up).await, Provider::start().await);
        leftovers.note_idle(&disk);

        stack.add_model(&provider.model, Wire::OpenAi).await;
        let puppet = json!({ "name": "puppet", "harness": "custom", "harness_command": ["./puppet"] });
        stack.operator().post("/api/v1/agents", puppet).await.ok();
        let address = site.address.to_string();
        let settled = MEMBERS.map(async |(name, habit)| {
            let client = stack.add_member(name).await;
            settle_in(&client, habit, &address).await;
            Member::new(name, habit, client)
        });
        let members = join_all(settled).await;
        let shift = Shift { pace, site: address, era: Cell::new(0), is_over: Cell::new(false) };
        let machine = Machine { stack, postgres, provider, disk };
        let crew = Crew { members, shift };
        crew.renew_schedules().await;
        Some(Self { machine, crew, leftovers, site, _world: world })
    }

    /// The members work for as long as `meanwhile` takes, and until each has done all kinds of work.
    pub(super) async fn work<T>(
        &mut self,
        dice: &mut Dice,
        meanwhile: impl AsyncFnOnce(&mut Machine, &Crew) -> T,
    ) -> T {
        let Self { machine, crew, .. } = self;
        let work = join_all(crew.members.iter().map(|member| member.work(&crew.shift, dice.fork())));
        let result = Cell::new(None);
        let conduct = async {
            crew.await_service().await;
            result.set(Some(meanwhile(machine, crew).await));
            crew.await_service().await;
            let has_done_all = async || crew.totals().values().all(|&count| count > 0).then_some(());
            eventually("each kind of work has been acknowledged", has_done_all).await;
            crew.shift.is_over.set(true);
            tokio::time::sleep(PATIENCE).await;
        };
        tokio::select! {
            _ = work => result.take().unwrap(),
            () = conduct => panic!("a member's last piece of work hangs: {:#?}", crew.doings()),
        }
    }

    pub(super) async fn outcomes(&self) -> Vec<Outcome> {
        self.finish_schedules().await;
        let operator = self.machine.stack.operator();
        join_all(self.crew.members.iter().map(|member| Outcome::read(member, &operator, &self.site))).await
    }
}

impl Crew {
    /// Waits until every member has completed a turn that begins from now on.
    pub(super) async fn await_service(&self) {
        let era = self.shift.era.get() + 1;
        self.shift.era.set(era);
        let served = async {
            while self.members.iter().any(|member| member.note().served_in < era) {
                tokio::time::sleep(Duration::from_millis(15)).await;
            }
        };
        let served = tokio::time::timeout(PATIENCE, served).await;
        assert!(served.is_ok(), "not all are served again: {:#?}\n{:#?}", self.doings(), self.troubles());
    }

    fn doings(&self) -> Vec<String> {
        let doing = |member: &Member| {
            let ledger = member.note();
            format!("{}, last served in era {}, is {}", member.name, ledger.served_in, ledger.doing)
        };
        self.members.iter().map(doing).collect()
    }

    pub(super) fn troubles(&self) -> BTreeMap<String, usize> {
        sum(self.members.iter().flat_map(|member| member.note().troubles.clone()))
    }

    pub(super) fn totals(&self) -> BTreeMap<&'static str, usize> {
        sum(self.members.iter().flat_map(|member| member.note().totals()))
    }
}

fn sum<K: Ord>(counts: impl Iterator<Item = (K, usize)>) -> BTreeMap<K, usize> {
    let mut sums = BTreeMap::new();
    counts.for_each(|(what, count)| *sums.entry(what).or_default() += count);
    sums
}

async fn settle_in(member: &Client, habit: Habit, site: &str) {
    let open = json!({ "scope": "member", "mode": "open", "approver": null, "locked": false });
    member.put("/api/v1/egress/settings", open).await.ok();
    member.put("/api/v1/secrets/TOKEN", json!({ "value": PLANTED, "hosts": [site] })).await.ok();
    member.post(&format!("{AGENT}/exec"), json!({ "command": ["mkdir", "effects", "uploads"] })).await.ok();
    if habit == Habit::UsesAnotherHarness {
        let upload = member.request(Method::PUT, "/api/v1/agents/puppet/file?path=puppet&mode=755");
        Answer::to(upload.body(include_str!("../harnesses/puppet.py"))).await.ok();
    }
}
