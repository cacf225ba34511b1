//! Each side of the filter that makes a screen view-only, with a well-behaved peer on the other.

use rowhouse_rfb::{
    ClientEvent, ClientMessage, ClientStream, Encoding, Error, Passed, ServerEvent, ServerStream, Size,
    VERSION, ViewOnly,
};

const SCREEN: Size = Size { width: 8, height: 8 };

/// With one security type, and up to the name of the screen.
const HANDSHAKE_BYTES: usize = 42;

/// The server hears no key, no pointer and no clipboard.
pub(crate) fn viewer(pieces: &[&[u8]]) -> Result<Passed, Error> {
    let (mut filter, mut all) = ViewOnly::start();
    let size = [SCREEN.width, SCREEN.height].map(u16::to_be_bytes).concat();
    let handshake = [&VERSION[..], &[1, 1], &[0; 4], &size, &[0; 20]].concat();
    add(&mut all, filter.server_said(&handshake).expect("a good handshake"));
    for piece in pieces {
        add(&mut all, filter.viewer_said(piece)?);
    }
    add(&mut all, filter.request());

    let mut heard = ClientStream::default();
    heard.push(&all.to_server);
    while let Some(event) = heard.event().expect("the filter writes only whole messages") {
        let is_input = matches!(
            event,
            ClientEvent::Dropped
                | ClientEvent::Message(ClientMessage::Key { .. } | ClientMessage::Pointer { .. })
        );
        assert!(!is_input, "{event:?}");
    }
    Ok(all)
}

/// The viewer hears of rectangles within the screen, and nothing else.
pub(crate) fn server(pieces: &[&[u8]]) -> Result<Passed, Error> {
    let (mut filter, mut all) = ViewOnly::start();
    let mut greeting = [&VERSION[..], &[1, 1]].concat();
    ClientMessage::SetEncodings(Encoding::ALL.into()).write(&mut greeting);
    ClientMessage::UpdateRequest { incremental: false, area: SCREEN.area() }.write(&mut greeting);
    add(&mut all, filter.viewer_said(&greeting).expect("a good greeting"));
    // The request falls just after the handshake, which the input has in its first bytes or not at all.
    let mut until_request = HANDSHAKE_BYTES;
    for piece in pieces {
        let (early, late) = piece.split_at(until_request.min(piece.len()));
        until_request -= early.len();
        add(&mut all, filter.server_said(early)?);
        if until_request == 0 && !early.is_empty() {
            add(&mut all, filter.request());
        }
        add(&mut all, filter.server_said(late)?);
    }

    let mut seen = ServerStream::default();
    seen.push(&all.to_viewer);
    while let Some(event) = seen.event().expect("the filter passes only what is well formed") {
        assert!(!matches!(event, ServerEvent::Dropped | ServerEvent::ClipboardWanted), "{event:?}");
    }
    Ok(all)
}

fn add(all: &mut Passed, more: Passed) {
    all.to_server.extend(more.to_server);
    all.to_viewer.extend(more.to_viewer);
}
