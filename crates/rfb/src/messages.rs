//! What the two sides say to each other, and how it is written.

use crate::Error;
use crate::input::{Fields, Stop};

/// The first thing that each side says.
pub const VERSION: &[u8; 12] = b"RFB 003.008\n";

/// The most pixels that a screen has each way. Whoever draws it sets aside four bytes for each.
pub const MAX_SIDE: u16 = 4096;

/// The security type that asks for nothing. Who may connect is decided before the first byte.
pub(crate) const NO_SECURITY: u8 = 1;

/// The size of a screen, in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub width: u16,
    pub height: u16,
}

impl Size {
    pub fn area(self) -> Area {
        Area { x: 0, y: 0, width: self.width, height: self.height }
    }

    pub fn contains(self, area: Area) -> bool {
        let fits = |start: u16, length, side| start.checked_add(length).is_some_and(|end| end <= side);
        fits(area.x, area.width, self.width) && fits(area.y, area.height, self.height)
    }

    pub(crate) fn checked(width: u16, height: u16) -> Result<Self, Error> {
        let allowed = [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side));
        allowed.then_some(Self { width, height }).ok_or(Error::ScreenSize)
    }
}

/// A part of a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Area {
    pub x: u16,
    pub y: u16,
    pub width: u16,
    pub height: u16,
}

impl Area {
    /// How many bytes its pixels take in the raw encoding.
    pub fn raw_length(self) -> usize {
        usize::from(self.width) * usize::from(self.height) * PixelFormat::BYTES
    }

    pub(crate) fn read(fields: &mut Fields) -> Result<Self, Stop> {
        Ok(Self { x: fields.u16()?, y: fields.u16()?, width: fields.u16()?, height: fields.u16()? })
    }

    fn write(self, out: &mut Vec<u8>) {
        out.extend([self.x, self.y, self.width, self.height].into_iter().flat_map(u16::to_be_bytes));
    }
}

/// How a pixel is laid out: the fields of the RFC's section 7.4, without their padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PixelFormat([u8; 13]);

impl PixelFormat {
    /// A byte each of red, green, blue and nothing, as a canvas has them. [`crate::ServerStream`] knows no other, so a
    /// client sets it before it asks for an update.
    pub const RGBX: Self = Self([32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16]);

    /// The size of one such pixel.
    pub const BYTES: usize = 4;

    pub(crate) fn read(fields: &mut Fields) -> Result<Self, Stop> {
        let [format @ .., _, _, _] = fields.array::<16>()?;
        Ok(Self(format))
    }

    pub(crate) fn write(self, out: &mut Vec<u8>) {
        out.extend(self.0);
        out.extend([0; 3]);
    }
}

/// The encodings whose length can be told from a rectangle's head, so that no two readers can differ on where the next
/// message starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Raw = 0,
    CopyRect = 1,
    Zrle = 16,
    DesktopSize = -223,
}

impl Encoding {
    /// The best first.
    pub const ALL: [Self; 4] = [Self::CopyRect, Self::Zrle, Self::Raw, Self::DesktopSize];

    pub(crate) fn numbered(number: i32) -> Option<Self> {
        Self::ALL.into_iter().find(|encoding| *encoding as i32 == number)
    }
}

/// The head of one change to the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rectangle {
    /// Its pixels follow, row by row.
    Raw(Area),
    /// It takes the pixels of an area of its size whose corner is at `from`.
    Copy { to: Area, from: (u16, u16) },
    /// So many bytes of the connection's zlib stream follow.
    Zrle { area: Area, length: u32 },
    /// The screen has another size from here on.
    Resize(Size),
}

impl Rectangle {
    pub fn encoding(self) -> Encoding {
        match self {
            Self::Raw(_) => Encoding::Raw,
            Self::Copy { .. } => Encoding::CopyRect,
            Self::Zrle { .. } => Encoding::Zrle,
            Self::Resize(_) => Encoding::DesktopSize,
        }
    }

    /// How many bytes follow the head.
    pub fn data_length(self) -> usize {
        match self {
            Self::Raw(area) => area.raw_length(),
            Self::Zrle { length, .. } => length as usize,
            Self::Copy { .. } | Self::Resize(_) => 0,
        }
    }

    pub fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Raw(area) | Self::Copy { to: area, .. } | Self::Zrle { area, .. } => area.write(out),
            Self::Resize(size) => size.area().write(out),
        }
        out.extend((self.encoding() as i32).to_be_bytes());
        match self {
            Self::Copy { from: (x, y), .. } => out.extend([x, y].into_iter().flat_map(u16::to_be_bytes)),
            Self::Zrle { length, .. } => out.extend(length.to_be_bytes()),
            Self::Raw(_) | Self::Resize(_) => {}
        }
    }
}

/// What a client says after the handshake.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientMessage {
    SetPixelFormat(PixelFormat),
    SetEncodings(Vec<Encoding>),
    /// An incremental one is answered once something has changed, and with that alone.
    UpdateRequest {
        incremental: bool,
        area: Area,
    },
    /// `key` is a keysym of X11.
    Key {
        down: bool,
        key: u32,
    },
    /// `buttons` has a bit for each that is held: left, middle, right, then the wheel up, down, left and right.
    Pointer {
        buttons: u8,
        x: u16,
        y: u16,
    },
}

impl ClientMessage {
    pub fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::SetPixelFormat(format) => {
                out.extend([0; 4]);
                format.write(out);
            }
            Self::SetEncodings(encodings) => {
                let count = u16::try_from(encodings.len()).unwrap_or(u16::MAX);
                out.extend([2, 0]);
                out.extend(count.to_be_bytes());
                out.extend(
                    encodings.iter().take(count.into()).flat_map(|encoding| (*encoding as i32).to_be_bytes()),
                );
            }
            Self::UpdateRequest { incremental, area } => {
                out.extend([3, u8::from(*incremental)]);
                area.write(out);
            }
            Self::Key { down, key } => {
                out.extend([4, u8::from(*down), 0, 0]);
                out.extend(key.to_be_bytes());
            }
            Self::Pointer { buttons, x, y } => {
                out.extend([5, *buttons]);
                out.extend([*x, *y].into_iter().flat_map(u16::to_be_bytes));
            }
        }
    }
}
