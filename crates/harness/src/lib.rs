//! The agent loop that runs in a box.
//!
//! It keeps nothing between turns and holds no key: the edge sends it the history, and the model is
//! reached through the gateway on the box's link. `turn.rs` is the loop, and `dialogue.rs` fits
//! each of its requests into the model's window.
#![forbid(unsafe_code)]

pub mod acp;
mod calls;
mod compaction;
mod context;
mod dialogue;
mod errand;
mod gateway;
mod inbox;
mod model;
mod outbox;
mod subagent;
#[cfg(test)]
mod tests;
mod toolbox;
mod tools;
mod turn;

pub use errand::run_errand;
pub use rowhouse_llm::ToolSpec;
pub use tools::{LiveOutput, Offer, ToolOutput, Tools};
pub use turn::run_turn;
