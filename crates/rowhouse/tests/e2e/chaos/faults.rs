//! The faults, and the order in which a seed deals them.

use std::time::Duration;

use rowhouse_testkit::{eventually, processes};
use rustix::process::{Pid, Signal, kill_process};

use super::dice::Dice;
use super::leftovers::role_of;
use super::provider::Manner;
use super::scene::{Crew, Database, MINUTE, Machine};

/// The longest pause before a fault, and before the mending.
const JITTER: Duration = Duration::from_millis(300);

const LOST_ANSWERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// SIGKILL for one process that has this role.
    Kill(&'static str),
    KillUp,
    /// Every process at once, boxes too.
    KillAll,
    DiskFills,
    ModelStalls,
    ModelBreaksOff,
    DatabaseCrashes,
    DatabaseHangsUp,
    /// To some commits that it has made.
    DatabaseLosesAnswers,
}

impl Fault {
    pub(super) fn all(database: Database) -> Vec<Self> {
        let mut all = ["edge", "orchestrator", "spawner", "broker", "watcher", "guest", "harness"]
            .map(Self::Kill)
            .to_vec();
        all.extend([Self::KillUp, Self::KillAll, Self::DiskFills, Self::ModelStalls, Self::ModelBreaksOff]);
        if database == Database::Postgres {
            all.extend([Self::DatabaseCrashes, Self::DatabaseHangsUp, Self::DatabaseLosesAnswers]);
        }
        all
    }

    /// Whether it can strike while `earlier` lasts. Each waits until it has something to hit or has been felt.
    fn can_follow(self, earlier: Self) -> bool {
        match (earlier, self) {
            (Self::KillUp | Self::KillAll, _) => false,
            (_, Self::KillUp | Self::KillAll) => true,
            // No box may be running, and none able to start.
            (
                Self::DiskFills | Self::DatabaseCrashes | Self::ModelStalls,
                Self::Kill("guest" | "harness"),
            ) => false,
            // An orchestrator that cannot start has none.
            (Self::DiskFills, Self::Kill("spawner")) => false,
            (_, Self::Kill(_)) | (Self::Kill(_), _) => true,
            (Self::ModelStalls, Self::DatabaseHangsUp | Self::DatabaseCrashes) => true,
            _ => false,
        }
    }
}

/// Rounds of up to three faults that overlap. Every kind is dealt once before any is dealt again.
pub(super) fn deal(dice: &mut Dice, database: Database, faults: usize) -> Vec<Vec<Fault>> {
    let (kinds, mut rounds) = (Fault::all(database), Vec::<Vec<Fault>>::new());
    let deck: Vec<_> = std::iter::repeat_with(|| dice.shuffled(&kinds)).flatten().take(faults).collect();
    for fault in deck {
        let overlaps = dice.below(2) == 0;
        match rounds.last_mut() {
            Some(round) if overlaps && round.len() < 3 && round.iter().all(|&it| fault.can_follow(it)) => {
                round.push(fault);
            }
            _ => rounds.push(vec![fault]),
        }
    }
    rounds
}

impl Machine {
    /// Returns once all members are served again.
    pub(super) async fn suffer(&mut self, round: &[Fault], crew: &Crew, mut dice: Dice) {
        // So the faults find the schedules' runs at some point of their way.
        self.stack.clock().advance(MINUTE);
        for &fault in round {
            dice.pause(JITTER).await;
            self.strike(fault, crew, dice.fork()).await;
        }
        dice.pause(JITTER).await;
        // In this order `up` is last, which needs its disk and its database to start.
        for &fault in round {
            self.mend(fault).await;
        }
        crew.await_service().await;
    }

    async fn strike(&mut self, fault: Fault, crew: &Crew, mut dice: Dice) {
        let met = |start: &str| -> usize {
            crew.troubles()
                .iter()
                .filter(|(trouble, _)| trouble.starts_with(start))
                .map(|(_, times)| times)
                .sum()
        };
        match fault {
            Fault::Kill(role) => {
                eventually(&format!("there is a {role} to kill"), async || {
                    let mut found = self.disk.users();
                    found.retain(|&pid| role_of(pid) == role);
                    kill(*found.get(dice.below(found.len().max(1)))?)
                })
                .await;
            }
            Fault::KillUp => self.stack.kill(),
            Fault::KillAll => {
                // Halted first, so that none learns of another's end.
                processes::signal(self.stack.pid(), Signal::STOP);
                let all = self.disk.users();
                all.iter().for_each(|&pid| _ = send(pid, Signal::STOP));
                all.iter().for_each(|&pid| _ = kill(pid));
                self.stack.kill();
            }
            Fault::DiskFills => {
                // SQLite's log has room of its own, which has to be used up too.
                let trouble = if self.postgres.is_some() { "507" } else { "500 database" };
                let before = met(trouble);
                self.disk.shrink();
                eventually("a member feels the full disk", async || {
                    self.disk.fill();
                    if self.postgres.is_none() {
                        crew.members[0].send_long_message().await;
                    }
                    (met(trouble) > before).then_some(())
                })
                .await;
            }
            Fault::ModelStalls | Fault::ModelBreaksOff => {
                self.provider.behave(if fault == Fault::ModelStalls {
                    Manner::Stalls
                } else {
                    Manner::BreaksOff
                });
                eventually("a reply is spoiled", async || (self.provider.spoiled() > 0).then_some(())).await;
            }
            Fault::DatabaseCrashes => self.postgres.as_mut().unwrap().0.stop(),
            Fault::DatabaseLosesAnswers => {
                let (_, relay) = self.postgres.as_ref().unwrap();
                for _ in 0..LOST_ANSWERS {
                    relay.lose_answer(1 + dice.below(5));
                    relay.await_loss().await;
                }
            }
            Fault::DatabaseHangsUp => {
                let cut = "SELECT COUNT(pg_terminate_backend(pid)) FROM pg_stat_activity WHERE usename = 'rowhouse'";
                let (server, _) = self.postgres.as_ref().unwrap();
                eventually("a connection is cut", async || (server.as_superuser(cut) != "0").then_some(()))
                    .await;
            }
        }
    }

    async fn mend(&mut self, fault: Fault) {
        match fault {
            Fault::Kill(_) | Fault::DatabaseHangsUp | Fault::DatabaseLosesAnswers => {}
            Fault::KillUp | Fault::KillAll => {
                let up = self.disk.inside(&self.stack.as_planned().up_command());
                self.stack.restart_with(up).await;
            }
            Fault::DiskFills => self.disk.free(),
            Fault::ModelStalls | Fault::ModelBreaksOff => self.provider.behave(Manner::Well),
            Fault::DatabaseCrashes => self.postgres.as_mut().unwrap().0.start_again().await,
        }
    }
}

fn kill(pid: u32) -> Option<()> {
    send(pid, Signal::KILL)
}

/// `None` if it has just ended.
fn send(pid: u32, signal: Signal) -> Option<()> {
    kill_process(Pid::from_raw(pid.try_into().ok()?)?, signal).ok()
}

#[test]
fn a_seed_deals_the_same_faults_again_and_every_kind_first() {
    let dealt = |seed| deal(&mut Dice(seed), Database::Postgres, 200);
    assert_eq!(dealt(7), dealt(7));
    assert_ne!(dealt(7), dealt(8));
    let (faults, kinds) = (dealt(7).concat(), Fault::all(Database::Postgres));
    assert!(faults.len() == 200 && kinds.iter().all(|kind| faults[..kinds.len()].contains(kind)));
    assert!(dealt(7).iter().any(|round| round.len() == 3));
}
