//! The remote framebuffer protocol (RFC 6143), without I/O.
//!
//! [`ServerStream`] reads what a server says and [`ClientStream`] what a client says, each from the first byte of
//! the handshake, in pieces of any size. [`ViewOnly`] stands between the two. Both peers are taken to be hostile.
#![forbid(unsafe_code)]

mod client_stream;
mod error;
mod input;
mod messages;
mod server_stream;
mod view_only;

pub use client_stream::{ClientEvent, ClientStream};
pub use error::Error;
pub use messages::{Area, ClientMessage, Encoding, MAX_SIDE, PixelFormat, Rectangle, Size, VERSION};
pub use server_stream::{ServerEvent, ServerStream};
pub use view_only::{Passed, ViewOnly};
