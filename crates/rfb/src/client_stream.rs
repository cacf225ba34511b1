//! Reads what a client says.

use crate::input::{Fields, Input, Stop};
use crate::messages::NO_SECURITY;
use crate::{Area, ClientMessage, Encoding, Error, PixelFormat, VERSION};

/// Real clients name a few dozen.
const MAX_ENCODINGS: u16 = 256;

#[derive(Debug, PartialEq, Eq)]
pub enum ClientEvent {
    /// The handshake goes on once the client is sent these bytes.
    Answer(&'static [u8]),
    /// The client waits to be told of the screen. Whether it wants that to itself is not asked.
    Ready,
    /// Of the encodings that it names, only the known ones are kept.
    Message(ClientMessage),
    /// The clipboard, a resize, or a message of another common extension. What it holds is dropped unread.
    Dropped,
}

#[derive(Clone, Copy, Debug, Default)]
enum Expecting {
    #[default]
    Version,
    SecurityType,
    Init,
    Message,
}

/// A server's side of a connection, once it has sent [`VERSION`]. After each `push`, take events until there is none.
#[derive(Debug, Default)]
pub struct ClientStream {
    input: Input,
    expecting: Expecting,
}

impl ClientStream {
    pub fn push(&mut self, bytes: &[u8]) {
        self.input.push(bytes);
    }

    /// The next event, or none until more has arrived.
    pub fn event(&mut self) -> Result<Option<ClientEvent>, Error> {
        let expecting = self.expecting;
        let step = self.input.parse(|fields| match expecting {
            Expecting::Version if fields.array()? != *VERSION => Err(Error::Version.into()),
            Expecting::Version => Ok((ClientEvent::Answer(&[1, NO_SECURITY]), 0, Expecting::SecurityType)),
            Expecting::SecurityType if fields.u8()? != NO_SECURITY => Err(Error::Security.into()),
            Expecting::SecurityType => Ok((ClientEvent::Answer(&[0; 4]), 0, Expecting::Init)),
            Expecting::Init => fields.u8().map(|_shared| (ClientEvent::Ready, 0, Expecting::Message)),
            Expecting::Message => {
                message(fields).map(|(event, unwanted)| (event, unwanted, Expecting::Message))
            }
        })?;
        Ok(step.map(|(event, unwanted, then)| {
            self.input.discard(unwanted);
            self.expecting = then;
            event
        }))
    }
}

/// A message, and how many bytes after it are dropped.
fn message(fields: &mut Fields) -> Result<(ClientEvent, usize), Stop> {
    let message = match fields.u8()? {
        0 => {
            fields.bytes(3)?;
            ClientMessage::SetPixelFormat(PixelFormat::read(fields)?)
        }
        2 => {
            fields.bytes(1)?;
            let count = fields.u16()?;
            if count > MAX_ENCODINGS {
                return Err(Error::TooLong.into());
            }
            let (numbers, _) = fields.bytes(usize::from(count) * 4)?.as_chunks();
            let numbers = numbers.iter().copied().map(i32::from_be_bytes);
            ClientMessage::SetEncodings(numbers.filter_map(Encoding::numbered).collect())
        }
        3 => ClientMessage::UpdateRequest { incremental: fields.u8()? != 0, area: Area::read(fields)? },
        4 => {
            let [down, _, _] = fields.array()?;
            ClientMessage::Key { down: down != 0, key: fields.u32()? }
        }
        5 => ClientMessage::Pointer { buttons: fields.u8()?, x: fields.u16()?, y: fields.u16()? },
        other => return Ok((ClientEvent::Dropped, unwanted(other, fields)?)),
    };
    Ok((ClientEvent::Message(message), 0))
}

/// How much is left of a message of this type that nobody here has a use for.
fn unwanted(kind: u8, fields: &mut Fields) -> Result<usize, Stop> {
    Ok(match kind {
        6 => fields.clipboard_length()?,
        // EnableContinuousUpdates.
        150 => 9,
        // ClientFence.
        248 => {
            fields.bytes(7)?;
            fields.u8()?.into()
        }
        // xvp, which shuts a machine down.
        250 => 3,
        // SetDesktopSize, with a layout for each monitor.
        251 => {
            let [.., monitors, _] = fields.array::<7>()?;
            usize::from(monitors) * 16
        }
        // Of QEMU's messages, the key with its scan code.
        255 if fields.u8()? == 0 => 10,
        other => return Err(Error::Message(other).into()),
    })
}
