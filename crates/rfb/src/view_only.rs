//! Lets a viewer see a screen, and do nothing else.
//!
//! The filter is a server to the viewer and a client to the server, and writes every message itself. So the server
//! hears the same from every viewer, but for which of three encodings it can draw and when it wants the next picture.
//! The viewer hears the size of the screen and its rectangles.

use crate::{
    ClientEvent, ClientMessage, ClientStream, Encoding, Error, PixelFormat, ServerEvent, ServerStream, Size,
    VERSION,
};

/// What the viewer is told that the screen is called. The server's own name for it is text from a box, and there are
/// names by which noVNC reads pixels in another size.
const NAME: &[u8; 6] = b"Screen";

/// What is to be sent on.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Passed {
    pub to_server: Vec<u8>,
    pub to_viewer: Vec<u8>,
}

/// How far the viewer has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Greeting,
    /// It waits to be told of the screen.
    Waiting,
    /// It has been told, and may choose encodings.
    Choosing,
    /// The server has been asked for a picture.
    Watching,
}

/// One viewer's connection to one server. After an error nothing more passes either way.
#[derive(Debug)]
pub struct ViewOnly {
    server: ServerStream,
    viewer: ClientStream,
    server_is_ready: bool,
    stage: Stage,
    encodings: Vec<Encoding>,
    /// The viewer has asked for a picture since the server last was.
    wanted: bool,
    /// The size of the screen when the server was last asked for all of it.
    drawn: Option<Size>,
    failure: Option<Error>,
}

impl ViewOnly {
    /// The filter, and its greeting.
    pub fn start() -> (Self, Passed) {
        let filter = Self {
            server: ServerStream::default(),
            viewer: ClientStream::default(),
            server_is_ready: false,
            stage: Stage::Greeting,
            encodings: vec![Encoding::Raw],
            wanted: false,
            drawn: None,
            failure: None,
        };
        (filter, Passed { to_server: Vec::new(), to_viewer: VERSION.to_vec() })
    }

    /// Takes bytes from the viewer. Nothing goes to the server for them until [`Self::request`] is called.
    pub fn viewer_said(&mut self, bytes: &[u8]) -> Result<Passed, Error> {
        self.unless_failed(|filter, passed| {
            filter.viewer.push(bytes);
            while let Some(event) = filter.viewer.event()? {
                match event {
                    ClientEvent::Answer(answer) => passed.to_viewer.extend(answer),
                    ClientEvent::Ready => {
                        filter.stage = Stage::Waiting;
                        filter.introduce(passed);
                    }
                    ClientEvent::Message(message) => filter.note(message)?,
                    ClientEvent::Dropped => {}
                }
            }
            Ok(())
        })
    }

    /// Takes bytes from the server.
    pub fn server_said(&mut self, bytes: &[u8]) -> Result<Passed, Error> {
        self.unless_failed(|filter, passed| {
            filter.server.push(bytes);
            while let Some(event) = filter.server.event()? {
                match event {
                    ServerEvent::Answer(answer) => passed.to_server.extend(answer),
                    ServerEvent::Ready(_) => {
                        filter.server_is_ready = true;
                        filter.introduce(passed);
                    }
                    // The viewer could still be in its handshake, and take it for something else.
                    ServerEvent::Update { .. } if filter.stage != Stage::Watching => {
                        return Err(Error::OutOfTurn);
                    }
                    ServerEvent::Update { rectangles } => {
                        passed.to_viewer.extend([0, 0]);
                        passed.to_viewer.extend(rectangles.to_be_bytes());
                    }
                    ServerEvent::Rectangle(rectangle)
                        if !filter.encodings.contains(&rectangle.encoding()) =>
                    {
                        return Err(Error::Encoding(rectangle.encoding() as i32));
                    }
                    ServerEvent::Rectangle(rectangle) => rectangle.write(&mut passed.to_viewer),
                    ServerEvent::Data(data) => passed.to_viewer.extend_from_slice(data),
                    ServerEvent::Updated | ServerEvent::ClipboardWanted | ServerEvent::Dropped => {}
                }
            }
            Ok(())
        })
    }

    /// Whether [`Self::request`] has anything to say.
    pub fn wants_picture(&self) -> bool {
        self.wanted && self.failure.is_none() && matches!(self.stage, Stage::Choosing | Stage::Watching)
    }

    /// One request to the server for all that the viewer has made since the last, so the caller sets their rate. It
    /// is for the whole screen, and after the first of each size only for what has changed.
    pub fn request(&mut self) -> Passed {
        let mut passed = Passed::default();
        if !self.wants_picture() {
            return passed;
        }
        if self.stage == Stage::Choosing {
            ClientMessage::SetPixelFormat(PixelFormat::RGBX).write(&mut passed.to_server);
            ClientMessage::SetEncodings(self.encodings.clone()).write(&mut passed.to_server);
        }
        let size = self.server.size();
        let incremental = self.drawn.replace(size) == Some(size);
        ClientMessage::UpdateRequest { incremental, area: size.area() }.write(&mut passed.to_server);
        (self.stage, self.wanted) = (Stage::Watching, false);
        passed
    }

    fn note(&mut self, message: ClientMessage) -> Result<(), Error> {
        match message {
            ClientMessage::SetPixelFormat(format) if format != PixelFormat::RGBX => {
                return Err(Error::PixelFormat);
            }
            ClientMessage::SetEncodings(named) if self.stage != Stage::Watching => {
                // Every client must take raw pixels, whether it says so or not.
                let usable = |encoding: &Encoding| *encoding == Encoding::Raw || named.contains(encoding);
                self.encodings = Encoding::ALL.into_iter().filter(usable).collect();
            }
            ClientMessage::UpdateRequest { .. } => self.wanted = true,
            ClientMessage::SetPixelFormat(_)
            | ClientMessage::SetEncodings(_)
            | ClientMessage::Key { .. }
            | ClientMessage::Pointer { .. } => {}
        }
        Ok(())
    }

    /// Tells the viewer of the screen, once both handshakes have come that far.
    fn introduce(&mut self, passed: &mut Passed) {
        if !self.server_is_ready || self.stage != Stage::Waiting {
            return;
        }
        let (size, out) = (self.server.size(), &mut passed.to_viewer);
        out.extend([size.width, size.height].into_iter().flat_map(u16::to_be_bytes));
        PixelFormat::RGBX.write(out);
        out.extend((NAME.len() as u32).to_be_bytes());
        out.extend(NAME);
        self.stage = Stage::Choosing;
    }

    fn unless_failed(
        &mut self,
        read: impl FnOnce(&mut Self, &mut Passed) -> Result<(), Error>,
    ) -> Result<Passed, Error> {
        let mut passed = Passed::default();
        if self.failure.is_none() {
            self.failure = read(self, &mut passed).err();
        }
        self.failure.map_or(Ok(passed), Err)
    }
}

#[cfg(test)]
mod tests;
