//! Telegram: a bot for each org, through which members talk to their agents and handle their inboxes.
//!
//! An update comes by `polling` or by the webhook, and `intake` stores it. `handling` then does what it asks, as
//! the member whose account sent it. `replies` follows the turn that a message starts. All that must arrive goes
//! out through the outbox, as `parcels`. Each step begins from a row, so a restart loses none.

mod api;
mod asides;
mod bots;
mod buttons;
mod cards;
mod commands;
mod enclosures;
mod error;
#[cfg(feature = "fuzz")]
pub mod fuzz;
mod handling;
mod holding;
mod intake;
mod links;
mod markdown;
mod parcels;
mod polling;
mod replies;
mod styled;
mod update;

use std::sync::Arc;

use tokio::sync::Semaphore;

pub use self::bots::{
    NewTelegramBot, TelegramBot, TelegramClaim, TelegramIntake, TelegramLink, TelegramSettings, VoiceModel,
};
pub use self::error::TelegramError;
pub use self::links::{TelegramCode, TelegramConfirmation};
use crate::Control;

/// The files on their way from or to Telegram at once. Each is in memory, here and in the broker.
const TRANSFERS: usize = 4;

pub(crate) struct Telegram {
    transfers: Semaphore,
    asides: asides::Allowances,
}

impl Default for Telegram {
    fn default() -> Self {
        Self { transfers: Semaphore::new(TRANSFERS), asides: Default::default() }
    }
}

impl Control {
    pub(crate) async fn tend_telegram(self: Arc<Self>) {
        let jobs = || {
            let control = self.clone();
            async move {
                tokio::join!(control.poll_bots(), control.handle_updates(), control.pass_on_replies());
            }
        };
        self.edges.do_alone("telegram", jobs).await;
    }
}
