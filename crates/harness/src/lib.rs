//! The agent loop that runs in a box.
//!
//! It keeps nothing between turns and holds no key: the edge sends it the history, and the model is
//! reached through the gateway on the box's link. `turn.rs` is the whole loop.
#![forbid(unsafe_code)]

pub mod acp;
mod calls;
mod errand;
mod gateway;
mod inbox;
mod model;
mod outbox;
#[cfg(test)]
mod tests;
mod tools;
mod turn;

pub use errand::run_errand;
pub use rowhouse_llm::ToolSpec;
pub use tools::{LiveOutput, Offer, ToolOutput, Tools};
pub use turn::run_turn;
