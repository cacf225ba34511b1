//! OpenAI's Responses API, used without its storage: each request holds the whole history.
//!
//! Replay data is `{"reasoning": […], "phase": …}`: a reply's reasoning items without their ids, which would
//! name stored ones, and the phase of its message.

mod request;
mod stream;

pub(crate) use request::body;
pub(crate) use stream::Assembler;
