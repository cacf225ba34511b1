//! A shared screen, with a real TigerVNC, a hostile viewer and a hostile box.

use std::time::Instant;

use futures::SinkExt;
use rowhouse_rfb::{
    Area, ClientMessage, Encoding, PixelFormat, Rectangle, ServerEvent, ServerStream, VERSION,
};
use rowhouse_testkit::{eventually, needs_program};

use super::*;
use crate::screen::needs_desktop;
use crate::tools::Agent;

const SCREEN: &str = "/api/v1/agents/assistant/screen";

/// Both coordinates of a pixel that the pointer, which is drawn into the picture, is never over.
const SPOT: u16 = 500;

/// Buttons, which the terminal reports as 0 and 2.
const LEFT: u8 = 1;
const RIGHT: u8 = 4;

const COPIED: &str = "copied-in-the-box";

/// A red terminal that reports clicks, and keeps in `typed` all that it gets. For each line that it is sent, it then
/// puts [`COPIED`] on the clipboard.
const TERMINAL: &str = r#"exec xterm -maximized -bg '#ff0000' -xrm '*disallowedWindowOps:' -e sh -c '
    stty -echo -icanon; printf "\033[?1000;1006h"
    tee typed | while read -r line; do printf "\033]52;c;%s\007" $(printf copied-in-the-box | base64); done'"#;

struct Viewer {
    socket: Socket,
    joined: Instant,
    server: ServerStream,
    /// Every byte, as it came.
    heard: Vec<u8>,
    /// The colour at [`SPOT`].
    spot: Option<[u8; 3]>,
}

impl Viewer {
    /// Asks to have the screen to itself, and then says `more`.
    async fn join(link: &Link, stranger: &Client, more: &[u8]) -> Self {
        let socket = link.socket(stranger, "screen").await;
        let mut viewer = Self {
            socket,
            joined: Instant::now(),
            server: ServerStream::default(),
            heard: Vec::new(),
            spot: None,
        };
        viewer.say(&[&VERSION[..], &[1, 0][..], more].concat()).await;
        viewer
    }

    async fn say(&mut self, bytes: &[u8]) {
        self.socket.send(Message::binary(bytes.to_vec())).await.unwrap();
    }

    /// Asks for a picture, and gives its pixels.
    async fn look(&mut self) -> Vec<u8> {
        let area = Area { x: 7, y: 7, width: 7, height: 7 };
        self.say(&written([ClientMessage::UpdateRequest { incremental: true, area }])).await;
        let (mut pixels, mut spot_at) = (Vec::new(), None);
        loop {
            match self.server.event().unwrap() {
                Some(ServerEvent::Rectangle(Rectangle::Raw(Area { x, y, width, height })))
                    if (x..x + width).contains(&SPOT) && (y..y + height).contains(&SPOT) =>
                {
                    spot_at = Some(
                        pixels.len()
                            + 4 * (usize::from(SPOT - y) * usize::from(width) + usize::from(SPOT - x)),
                    );
                }
                Some(ServerEvent::Data(data)) => pixels.extend_from_slice(data),
                Some(ServerEvent::Updated) => break,
                Some(ServerEvent::Dropped | ServerEvent::ClipboardWanted) => {
                    panic!("more than pictures came")
                }
                Some(_) => {}
                None => self.receive().await.unwrap(),
            }
        }
        self.spot = spot_at.map(|at| [pixels[at], pixels[at + 1], pixels[at + 2]]).or(self.spot);
        pixels
    }

    async fn await_colour(&mut self, colour: [u8; 3]) {
        while self.spot != Some(colour) {
            self.look().await;
        }
    }

    /// Fails with the code of the problem that ends the stream.
    async fn receive(&mut self) -> Result<(), String> {
        // Pings would renew a timeout for each message.
        assert!(self.joined.elapsed() < 2 * PATIENCE, "gave up waiting, with {:?} shown", self.spot);
        match self.socket.next().await.unwrap().unwrap() {
            Message::Binary(bytes) => {
                self.server.push(&bytes);
                self.heard.extend_from_slice(&bytes);
            }
            Message::Text(text) => {
                let end: Value = serde_json::from_str(&text).unwrap();
                return Err(end["problem"]["code"].as_str().unwrap().to_owned());
            }
            _ => {}
        }
        Ok(())
    }

    async fn ending(&mut self) -> String {
        loop {
            if let Err(code) = self.receive().await {
                return code;
            }
        }
    }

    fn has_heard(&self, text: &str) -> bool {
        memchr::memmem::find(&self.heard, text.as_bytes()).is_some()
    }
}

fn written(messages: impl IntoIterator<Item = ClientMessage>) -> Vec<u8> {
    let mut bytes = Vec::new();
    messages.into_iter().for_each(|message| message.write(&mut bytes));
    bytes
}

/// Clicks on the terminal, and types a line.
fn click_and_type(button: u8, line: &str) -> Vec<u8> {
    let click = [0, button, 0].map(|buttons| ClientMessage::Pointer { buttons, x: 200, y: 200 });
    let keys = line.bytes().map(u32::from).chain([0xff0d]);
    written(
        click
            .into_iter()
            .chain(keys.flat_map(|key| [true, false].map(|down| ClientMessage::Key { down, key }))),
    )
}

/// A click, keys, a clipboard, a new size, a key by its scan code, and an order to shut down.
fn all_input() -> Vec<u8> {
    let resize =
        [&[251, 0, 0, 99, 0, 99, 1, 0][..], &[0, 0, 0, 1, 0, 0, 0, 0, 0, 99, 0, 99, 0, 0, 0, 0]].concat();
    let (clipboard, scan_code) = (b"\x06\0\0\0\0\0\0\x04evil", [255, 0, 0, 1, 0, 0, 0, b'x', 0, 0, 0, 45]);
    [&click_and_type(RIGHT, "evil")[..], clipboard, &resize, &scan_code, &[250, 0, 1, 2]].concat()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

async fn in_the_box(member: &Client, arguments: &[&str]) -> String {
    let exec = member.exec(&[&["python3", "-c", include_str!("vnc.py")], arguments].concat()).await;
    assert_eq!(exec.exit_code, 0, "{exec:?}");
    exec.stdout.trim().to_owned()
}

async fn await_file(member: &Client, name: &str) {
    eventually(name, async || (member.exec(&["test", "-e", name]).await.exit_code == 0).then_some(())).await;
}

#[tokio::test]
async fn a_viewers_input_changes_nothing_the_clipboard_never_arrives_and_revoking_cuts_the_stream() {
    if !needs_desktop() || !needs_program("python3") {
        return;
    }
    let agent = Agent::start().await;
    let (member, stranger) = (&agent.member, agent.stack.nobody());
    allow_anyone(&agent.stack).await;
    let link = Link::make(member, json!({ "screen": "assistant", "anyone": true })).await;
    assert_eq!(Viewer::join(&link, &stranger, &[]).await.ending().await, "screen_off");
    assert_eq!(member.get("/api/v1/boxes").await.ok()["items"], json!([]), "a viewer starts no box");
    member.sh("true").await;
    assert_eq!(Viewer::join(&link, &stranger, &[]).await.ending().await, "screen_off", "nor a desktop");
    link.get(&stranger, "events").await.problem(404);

    agent.call("screen", json!({ "action": "run", "text": TERMINAL })).await.unwrap();
    await_file(member, "typed").await;
    let mut bystander = Viewer::join(&link, &stranger, &[]).await;
    bystander.await_colour([255, 0, 0]).await;

    // Its picture was asked for after its input, and so comes once that has been dealt with.
    let mut hostile = Viewer::join(&link, &stranger, &all_input()).await;
    assert_eq!(hostile.look().await.len(), 1280 * 800 * 4);

    // With no filter between, the same messages reach the terminal, and the clipboard reaches whoever sent them.
    in_the_box(member, &["client", &hex(&click_and_type(LEFT, "direct")), COPIED]).await;
    let typed = eventually("the line and the click are there", async || {
        Some(member.sh("cat typed").await)
            .filter(|typed| typed.contains("direct") && typed.contains("\x1b[<0;"))
    })
    .await;
    assert!(!typed.contains(['v', 'x']) && !typed.contains("\x1b[<2;"), "{typed:?}");

    // A later picture has come, so the clipboard would have.
    agent.call("screen", json!({ "action": "run", "text": "xterm -maximized -bg '#0000ff'" })).await.unwrap();
    for viewer in [&mut hostile, &mut bystander] {
        viewer.await_colour([0, 0, 255]).await;
        assert!(viewer.has_heard("Screen") && !viewer.has_heard(COPIED));
    }

    hostile.say(&[99]).await;
    assert_eq!(hostile.ending().await, "screen_unreadable");
    link.revoke(member).await.ok();
    assert_eq!(bystander.ending().await, "share_ended");
    hear(&mut bystander.socket, None).await;
    eventually("the box has no viewer", async || {
        (member.get(SCREEN).await.ok()["viewers"] == 0).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_box_that_plays_the_server_hears_nothing_of_a_viewers_and_can_send_only_pictures() {
    if !needs_desktop() || !needs_program("python3") {
        return;
    }
    let stack = Stack::start().await;
    let (member, stranger) = (stack.operator(), stack.nobody());
    allow_anyone(&stack).await;
    member.put(SCREEN, json!({})).await.ok();
    let link = Link::make(&member, json!({ "screen": "assistant", "anyone": true })).await;

    let arguments = ["impostor", COPIED];
    let viewing = async {
        await_file(&member, "impostor-listens").await;
        let mut viewer = Viewer::join(&link, &stranger, &all_input()).await;
        assert_eq!(viewer.look().await, [1, 2, 3, 0]);
        let area = Area { x: 1, y: 2, width: 3, height: 4 };
        viewer
            .say(
                &[all_input(), written([ClientMessage::UpdateRequest { incremental: false, area }])].concat(),
            )
            .await;
        assert_eq!(viewer.ending().await, "screen_unreadable");
        assert!(viewer.has_heard("Screen") && !viewer.has_heard(COPIED));
    };
    let ((), heard) = tokio::join!(viewing, in_the_box(&member, &arguments));

    let area = Area { x: 0, y: 0, width: 1, height: 1 };
    let requests = written([
        ClientMessage::SetPixelFormat(PixelFormat::RGBX),
        ClientMessage::SetEncodings(vec![Encoding::Raw]),
        ClientMessage::UpdateRequest { incremental: false, area },
        ClientMessage::UpdateRequest { incremental: true, area },
    ]);
    assert_eq!(heard, hex(&[&VERSION[..], &[1, 1][..], &requests].concat()));
}
