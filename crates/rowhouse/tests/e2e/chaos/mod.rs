//! Members keep at work while processes are killed, the disk fills, the database drops and the model stalls. The
//! same work without faults is the soak. `docs/reliability.md` says what must hold.

mod dice;
mod disk;
mod errands;
mod faults;
mod forgeries;
mod ledger;
mod leftovers;
mod lost_answers;
mod member;
mod outcome;
mod provider;
mod relay;
mod scene;
mod schedules;
mod soak;
mod verdict;

use std::str::FromStr;
use std::time::{Duration, Instant};

use self::dice::Dice;
use self::faults::Fault;
use self::scene::{Database, Scene};
use crate::cli::run;

/// The longest pause between two things that a member does.
const BRISK: Duration = Duration::from_millis(100);
const GENTLE: Duration = Duration::from_secs(2);

#[tokio::test]
async fn on_sqlite_no_kind_of_fault_loses_doubles_or_leaves_anything() {
    chaos(Database::Sqlite, 1, Fault::all(Database::Sqlite).len()).await;
}

#[tokio::test]
async fn on_postgresql_no_kind_of_fault_loses_doubles_or_leaves_anything() {
    chaos(Database::Postgres, 2, Fault::all(Database::Postgres).len()).await;
}

#[tokio::test]
#[ignore = "`cargo xtask chaos` runs it"]
async fn long_run() {
    chaos(asked_database(), asked("SEED"), asked("FAULTS")).await;
}

#[tokio::test]
#[ignore = "`cargo xtask soak` runs it"]
async fn long_soak() {
    let Some(mut scene) = Scene::set(asked_database(), GENTLE).await else { return };
    let time = Duration::from_mins(asked("MINUTES"));
    let growth = scene.work(&mut Dice(0), async |machine, _| soak::watch(&machine.disk, time).await).await;
    let troubles = scene.crew.troubles();
    conclude(&mut scene).await;
    assert!(troubles.is_empty(), "there was no fault to excuse these: {troubles:#?}");
    assert!(growth.is_empty(), "not flat: {growth:#?}");
}

async fn chaos(database: Database, seed: u64, faults: usize) {
    eprintln!("{faults} faults on {database:?}, by the seed {seed}");
    let Some(mut scene) = Scene::set(database, BRISK).await else { return };
    let mut dice = Dice(seed);
    let (rounds, mut timing) = (faults::deal(&mut dice, database, faults), dice.fork());
    scene
        .work(&mut dice, async |machine, crew| {
            let began = Instant::now();
            for (round, number) in rounds.iter().zip(1_usize..) {
                eprintln!("{:4} s, round {number} of {}: {round:?}", began.elapsed().as_secs(), rounds.len());
                machine.suffer(round, crew, timing.fork()).await;
                if number.is_multiple_of(schedules::ROUNDS) {
                    crew.renew_schedules().await;
                }
            }
        })
        .await;
    conclude(&mut scene).await;
}

async fn conclude(scene: &mut Scene) {
    eprintln!("acknowledged: {:#?}\nmet with: {:#?}", scene.crew.totals(), scene.crew.troubles());
    let outcomes = scene.outcomes().await;
    let ledgers: Vec<_> = scene.crew.members.iter().map(|member| member.ledger.take()).collect();
    let members: Vec<_> = ledgers.iter().zip(&outcomes).collect();
    let flaws: Vec<_> =
        members.iter().flat_map(|(ledger, outcome)| verdict::flaws(ledger, outcome)).collect();
    assert!(flaws.is_empty(), "{flaws:#?}");
    forgeries::assert_each_is_found(&members);

    run(scene.machine.stack.operator().command(), "audit verify").await.ok();
    let log = scene.machine.stack.log();
    assert!(!log.contains("panicked"), "a process has panicked");
    scene.assert_nothing_is_left().await;
}

fn asked_database() -> Database {
    if asked::<String>("DATABASE") == "postgres" { Database::Postgres } else { Database::Sqlite }
}

fn asked<T: FromStr>(name: &str) -> T {
    let value = std::env::var(format!("ROWHOUSE_TEST_{name}")).ok().and_then(|value| value.parse().ok());
    value.unwrap_or_else(|| panic!("`cargo xtask` sets ROWHOUSE_TEST_{name}"))
}
