//! Why a stream cannot be read any further.

use crate::MAX_SIDE;

/// After any of these it is unknown where the next message starts, so the connection must end. None quotes a text
/// of the peer's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the other side does not speak RFB 3.8")]
    Version,
    #[error("the other side does not take a connection without a password")]
    Security,
    #[error("message type {0} is not supported")]
    Message(u8),
    #[error("encoding {0} was not agreed on")]
    Encoding(i32),
    #[error("only pixels of 32 bits, in the order red, green, blue, are supported")]
    PixelFormat,
    #[error("a screen must have 1 to {MAX_SIDE} pixels each way")]
    ScreenSize,
    #[error("a rectangle lies outside the screen")]
    OutsideScreen,
    #[error("a message is longer than it may be")]
    TooLong,
    #[error("a message came before its turn")]
    OutOfTurn,
}
