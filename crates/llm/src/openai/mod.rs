//! OpenAI's chat completions, as OpenAI and the many servers that imitate it speak them.
//!
//! Replay data is `{"message": {…}, "calls": […]}`: fields to put back on the assistant's message, and the
//! `extra_content` of each of its calls.

mod request;
mod stream;

pub(crate) use request::body;
pub(crate) use stream::Assembler;
