//! A VNC client for one call of a tool. With it a screenshot, a click or a key needs no further program.

use std::io::{self, ErrorKind, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::ZlibEncoder;
use rowhouse_contract::limits::CHUNK_BYTES;
use rowhouse_rfb::{Area, ClientMessage, Encoding, PixelFormat, Rectangle, ServerEvent, ServerStream, Size};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::time::{Instant, sleep, timeout};

use super::keys::Chord;
use super::picture::Picture;

/// For anything that the server owes us.
const ANSWER_WAIT: Duration = Duration::from_secs(30);

/// For a window to fetch what was pasted into it.
const PASTE_WAIT: Duration = Duration::from_secs(10);

/// The screen is at rest when nothing has changed for so long. One that never rests is given the second.
const QUIET: Duration = Duration::from_millis(300);
const RESTLESS: Duration = Duration::from_secs(2);

/// Programs take input that comes all at once for something else, such as a drag for a click.
const BEAT: Duration = Duration::from_millis(20);
const DRAG_STEPS: i32 = 10;

/// The extension that lets the clipboard hold UTF-8, and its flags for no text, text on offer and text enclosed.
const EXTENDED_CLIPBOARD: u32 = 0xc0a1_e5ce;
const NOTHING_OFFERED: u32 = 1 << 27;
const TEXT_OFFERED: u32 = NOTHING_OFFERED | 1;
const TEXT_ENCLOSED: u32 = 1 << 28 | 1;

#[derive(Clone, Copy)]
pub(crate) struct Point {
    pub(crate) x: u16,
    pub(crate) y: u16,
}

/// Each is its bit in a pointer message. A notch of the wheel is a click too.
#[derive(Clone, Copy)]
pub(crate) enum Button {
    Left = 1,
    Middle = 2,
    Right = 4,
    WheelUp = 8,
    WheelDown = 16,
    WheelLeft = 32,
    WheelRight = 64,
}

/// The server lets go of every key and button that is still held when this is dropped.
pub(crate) struct Client {
    socket: UnixStream,
    server: ServerStream,
    picture: Picture,
}

impl Client {
    pub(super) async fn greet(socket: UnixStream) -> io::Result<Self> {
        let mut client = Self { socket, server: ServerStream::default(), picture: Picture::default() };
        timeout(ANSWER_WAIT, client.until(|event| matches!(event, ServerEvent::Ready(_)))).await??;
        client.send([ClientMessage::SetPixelFormat(PixelFormat::RGBX)]).await?;
        let encodings = [Encoding::Raw as u32, EXTENDED_CLIPBOARD].map(u32::to_be_bytes);
        client.socket.write_all(&[[2, 0, 0, 2], encodings[0], encodings[1]].concat()).await?;
        Ok(client)
    }

    pub(crate) fn size(&self) -> Size {
        self.picture.size()
    }

    pub(crate) fn into_picture(self) -> Picture {
        self.picture
    }

    pub(crate) async fn refresh(&mut self) -> io::Result<()> {
        self.fetch(self.size().area()).await
    }

    /// Returns once something has changed since the last update.
    pub(crate) async fn change(&mut self) -> io::Result<()> {
        self.send([ClientMessage::UpdateRequest { incremental: true, area: self.size().area() }]).await?;
        self.until(|event| *event == ServerEvent::Updated).await
    }

    /// Gives programs time to answer the input, and then brings the picture up to date.
    pub(crate) async fn settle(&mut self) -> io::Result<()> {
        let deadline = Instant::now() + RESTLESS;
        while Instant::now() < deadline
            && let Ok(change) = timeout(QUIET, self.change()).await
        {
            change?;
        }
        self.refresh().await
    }

    pub(crate) async fn point(&mut self, at: Point) -> io::Result<()> {
        self.pointer(at, 0).await
    }

    /// With the keys of `holding` down.
    pub(crate) async fn click(
        &mut self,
        at: Point,
        button: Button,
        times: u8,
        holding: &Chord,
    ) -> io::Result<()> {
        self.point(at).await?;
        self.send(holding.down()).await?;
        for _ in 0..times {
            self.pointer(at, button as u8).await?;
            self.point(at).await?;
        }
        self.send(holding.up()).await
    }

    pub(crate) async fn drag(&mut self, from: Point, to: Point) -> io::Result<()> {
        self.point(from).await?;
        for step in 0..=DRAG_STEPS {
            let along = |from: u16, to: u16| {
                (i32::from(from) + (i32::from(to) - i32::from(from)) * step / DRAG_STEPS) as u16
            };
            self.pointer(Point { x: along(from.x, to.x), y: along(from.y, to.y) }, Button::Left as u8)
                .await?;
        }
        self.point(to).await
    }

    /// Returns once the server has taken them all, so that a long text does not overrun its queue.
    pub(crate) async fn press(&mut self, chords: &[Chord]) -> io::Result<()> {
        let messages: Vec<_> = chords.iter().flat_map(|chord| chord.down().chain(chord.up())).collect();
        self.send(messages).await?;
        self.catch_up().await
    }

    /// Whether a window took it.
    pub(crate) async fn paste(&mut self, text: &str) -> io::Result<bool> {
        self.clipboard(TEXT_OFFERED, &[]).await?;
        let chord = Chord::paste();
        self.send(chord.down().chain(chord.up())).await?;
        match timeout(PASTE_WAIT, self.until(|event| *event == ServerEvent::ClipboardWanted)).await {
            Ok(wanted) => wanted?,
            Err(_) => return Ok(false),
        }
        let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&[&(text.len() as u32 + 1).to_be_bytes(), text.as_bytes(), &[0]].concat())?;
        self.clipboard(TEXT_ENCLOSED, &packed.finish()?).await?;
        // Or a key that follows could overtake the text.
        self.settle().await.map(|()| true)
    }

    /// Both CLIPBOARD and PRIMARY. Only their owner can give them up, so this takes them first.
    pub(super) async fn empty_clipboard(&mut self) -> io::Result<()> {
        self.clipboard(TEXT_OFFERED, &[]).await?;
        self.clipboard(NOTHING_OFFERED, &[]).await?;
        self.catch_up().await
    }

    /// Returns once the server has acted on all that was sent.
    async fn catch_up(&mut self) -> io::Result<()> {
        self.fetch(Area { x: 0, y: 0, width: 1, height: 1 }).await
    }

    async fn clipboard(&mut self, flags: u32, body: &[u8]) -> io::Result<()> {
        let length = -(body.len() as i32 + 4);
        let head = [[6, 0, 0, 0], length.to_be_bytes(), flags.to_be_bytes()];
        self.socket.write_all(&[head.as_flattened(), body].concat()).await
    }

    async fn pointer(&mut self, Point { x, y }: Point, buttons: u8) -> io::Result<()> {
        self.send([ClientMessage::Pointer { buttons, x, y }]).await?;
        sleep(BEAT).await;
        Ok(())
    }

    async fn fetch(&mut self, area: Area) -> io::Result<()> {
        self.send([ClientMessage::UpdateRequest { incremental: false, area }]).await?;
        timeout(ANSWER_WAIT, self.until(|event| *event == ServerEvent::Updated)).await?
    }

    async fn send(&mut self, messages: impl IntoIterator<Item = ClientMessage>) -> io::Result<()> {
        let mut bytes = Vec::new();
        messages.into_iter().for_each(|message| message.write(&mut bytes));
        timeout(ANSWER_WAIT, self.socket.write_all(&bytes)).await?
    }

    /// Reads up to an event that `is_awaited`. After the handshake it is safe to cancel.
    async fn until(&mut self, is_awaited: fn(&ServerEvent) -> bool) -> io::Result<()> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let Some(event) = self.server.event().map_err(io::Error::other)? else {
                match self.socket.read(&mut chunk).await? {
                    0 => return Err(ErrorKind::UnexpectedEof.into()),
                    length => self.server.push(&chunk[..length]),
                }
                continue;
            };
            match event {
                ServerEvent::Answer(bytes) => self.socket.write_all(bytes).await?,
                ServerEvent::Ready(size) => self.picture = Picture::new(size),
                ServerEvent::Rectangle(Rectangle::Raw(area)) => self.picture.begin(area),
                ServerEvent::Rectangle(_) => return Err(io::Error::other("an encoding was not asked for")),
                ServerEvent::Data(data) => self.picture.paint(data),
                _ => {}
            }
            if is_awaited(&event) {
                return Ok(());
            }
        }
    }
}
