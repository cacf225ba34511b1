//! Bounds that one end of a contract keeps and the other enforces. `docs/limits.md` lists them all.

use std::time::Duration;

/// One connection from a box, from start to end, however slowly either end goes.
pub const CONNECTION_TIME: Duration = Duration::from_hours(24);

/// How long a person has a box's screen before it goes back to the agent.
pub const TAKEOVER_TIME: Duration = Duration::from_hours(1);

/// One gRPC message from or to a guest.
pub const GUEST_MESSAGE_BYTES: usize = 8 << 20;

/// One request of an MCP client. It fits in a message to a guest, with room for what the edge adds.
pub const MCP_REQUEST_BYTES: usize = 2 << 20;

/// One piece of a program's input or output, of a file, or of a delta.
pub const CHUNK_BYTES: usize = 64 << 10;

/// One model reply: its text, reasoning, tool calls and replay data together.
pub const REPLY_BYTES: usize = 2 << 20;

/// The tool calls in one model reply.
pub const TOOL_CALLS_PER_REPLY: usize = 64;

/// The output of one tool call, as stored and as shown to the model.
pub const TOOL_OUTPUT_BYTES: usize = 48 << 10;

/// The live output of one tool call. What a tool prints beyond it shows only in its result.
pub const TOOL_DELTA_BYTES: usize = 256 << 10;

/// The body of a request, or the arguments of a tool call, of a box on trial.
pub const STAND_IN_SENT_BYTES: usize = 128 << 10;

/// Each text of a compaction: its summary, the request and the to-do list.
pub const SUMMARY_BYTES: usize = 32 << 10;

/// The history sent with a turn. The oldest turns are left out to fit.
pub const HISTORY_BYTES: usize = 8 << 20;

/// A picture that a model is shown. In base64 it is 5 MB, the most that Anthropic takes.
pub const PICTURE_BYTES: usize = 3_750_000;

/// The pictures and PDFs in one request to a model, together and in number. Older ones are only named.
pub const SHOWN_BYTES: usize = 6 << 20;
pub const SHOWN_FILES: usize = 20;

/// A file from or to Telegram, which is the most that it lets a bot download, and a gRPC message that carries one.
pub const BOT_FILE_BYTES: usize = 20 << 20;
pub const BOT_MESSAGE_BYTES: usize = BOT_FILE_BYTES + (1 << 20);
