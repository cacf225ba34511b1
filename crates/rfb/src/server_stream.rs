//! Reads what a server says.

use crate::input::{Fields, Input, Stop};
use crate::messages::NO_SECURITY;
use crate::{Area, Encoding, Error, PixelFormat, Rectangle, Size, VERSION};

/// Asks to share the screen. The other value would have the server drop everyone else.
const SHARED: u8 = 1;

/// After its type, the whole of the extended clipboard's request for text.
const CLIPBOARD_REQUEST: [u8; 11] = [0, 0, 0, 0xff, 0xff, 0xff, 0xfc, 2, 0, 0, 1];

/// What zlib and the heads of tiles can add to a rectangle, beyond a byte for each pixel.
const ZRLE_SLACK: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum ServerEvent<'a> {
    /// The handshake goes on once the server is sent these bytes.
    Answer(&'static [u8]),
    /// The handshake is over.
    Ready(Size),
    /// So many rectangles follow.
    Update { rectangles: u16 },
    /// It lies within the screen.
    Rectangle(Rectangle),
    /// The next of the [`Rectangle::data_length`] bytes of the last rectangle.
    Data(&'a [u8]),
    /// The last rectangle of the update is whole.
    Updated,
    /// A program pastes, and the server asks for the text that a client has offered it.
    ClipboardWanted,
    /// A bell, a colour map or the clipboard. What it holds is dropped unread.
    Dropped,
}

#[derive(Clone, Copy, Debug, Default)]
enum Expecting {
    #[default]
    Version,
    SecurityTypes,
    SecurityResult,
    Init,
    Message,
    /// So many more rectangles, after so many bytes of the last.
    Update {
        rectangles: u16,
        data: usize,
    },
}

/// A client's side of a connection. After each `push`, take events until there is none.
#[derive(Debug, Default)]
pub struct ServerStream {
    input: Input,
    expecting: Expecting,
    size: Size,
}

impl ServerStream {
    pub fn push(&mut self, bytes: &[u8]) {
        self.input.push(bytes);
    }

    /// The size of the screen as of the last event.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The next event, or none until more has arrived.
    pub fn event(&mut self) -> Result<Option<ServerEvent<'_>>, Error> {
        let (expecting, size) = (self.expecting, self.size);
        if let Expecting::Update { rectangles, data: data @ 1.. } = expecting {
            let piece = self.input.take(data);
            self.expecting = Expecting::Update { rectangles, data: data - piece.len() };
            return Ok((!piece.is_empty()).then_some(ServerEvent::Data(piece)));
        }
        let Some(step) = self.input.parse(|fields| step(expecting, size, fields))? else { return Ok(None) };
        self.input.discard(step.unwanted);
        self.expecting = step.then;
        if let ServerEvent::Ready(size) | ServerEvent::Rectangle(Rectangle::Resize(size)) = step.event {
            self.size = size;
        }
        Ok(Some(step.event))
    }
}

struct Step {
    event: ServerEvent<'static>,
    /// How many bytes after it are dropped.
    unwanted: usize,
    then: Expecting,
}

fn step(expecting: Expecting, size: Size, fields: &mut Fields) -> Result<Step, Stop> {
    let step = |event, then| Step { event, unwanted: 0, then };
    Ok(match expecting {
        Expecting::Version => {
            if fields.array()? != *VERSION {
                return Err(Error::Version.into());
            }
            step(ServerEvent::Answer(VERSION), Expecting::SecurityTypes)
        }
        Expecting::SecurityTypes => {
            let count = fields.u8()?;
            if !fields.bytes(count.into())?.contains(&NO_SECURITY) {
                return Err(Error::Security.into());
            }
            step(ServerEvent::Answer(&[NO_SECURITY]), Expecting::SecurityResult)
        }
        Expecting::SecurityResult => {
            if fields.u32()? != 0 {
                return Err(Error::Security.into());
            }
            step(ServerEvent::Answer(&[SHARED]), Expecting::Init)
        }
        Expecting::Init => {
            let size = Size::checked(fields.u16()?, fields.u16()?)?;
            PixelFormat::read(fields)?;
            let name = fields.u32()? as usize;
            Step { event: ServerEvent::Ready(size), unwanted: name, then: Expecting::Message }
        }
        Expecting::Message => message(fields)?,
        Expecting::Update { rectangles: 0, .. } => step(ServerEvent::Updated, Expecting::Message),
        Expecting::Update { rectangles, .. } => {
            let rectangle = rectangle(size, fields)?;
            let then = Expecting::Update { rectangles: rectangles - 1, data: rectangle.data_length() };
            step(ServerEvent::Rectangle(rectangle), then)
        }
    })
}

fn message(fields: &mut Fields) -> Result<Step, Stop> {
    let unwanted = match fields.u8()? {
        0 => {
            fields.bytes(1)?;
            let rectangles = fields.u16()?;
            let then = Expecting::Update { rectangles, data: 0 };
            return Ok(Step { event: ServerEvent::Update { rectangles }, unwanted: 0, then });
        }
        // A colour map.
        1 => {
            fields.bytes(3)?;
            usize::from(fields.u16()?) * 6
        }
        // The bell.
        2 => 0,
        3 if fields.skip(&CLIPBOARD_REQUEST)? => {
            return Ok(Step { event: ServerEvent::ClipboardWanted, unwanted: 0, then: Expecting::Message });
        }
        3 => fields.clipboard_length()?,
        other => return Err(Error::Message(other).into()),
    };
    Ok(Step { event: ServerEvent::Dropped, unwanted, then: Expecting::Message })
}

fn rectangle(size: Size, fields: &mut Fields) -> Result<Rectangle, Stop> {
    let area = Area::read(fields)?;
    let number = fields.i32()?;
    let inside = |area| size.contains(area).then_some(area).ok_or(Error::OutsideScreen);
    Ok(match Encoding::numbered(number).ok_or(Error::Encoding(number))? {
        Encoding::Raw => Rectangle::Raw(inside(area)?),
        Encoding::CopyRect => {
            let from = inside(Area { x: fields.u16()?, y: fields.u16()?, ..area })?;
            Rectangle::Copy { to: inside(area)?, from: (from.x, from.y) }
        }
        Encoding::Zrle => {
            let (area, length) = (inside(area)?, fields.u32()?);
            // A viewer keeps all of it before it draws any.
            if length as usize > area.raw_length() / 4 * 5 + ZRLE_SLACK {
                return Err(Error::TooLong.into());
            }
            Rectangle::Zrle { area, length }
        }
        Encoding::DesktopSize => Rectangle::Resize(Size::checked(area.width, area.height)?),
    })
}
