//! The messages here are written byte by byte from the RFC, and not by this crate's own writers.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

const FORMAT: [u8; 16] = [32, 24, 0, 1, 0, 255, 0, 255, 0, 255, 0, 8, 16, 0, 0, 0];
const SIDE: u8 = 8;

/// CopyRect, ZRLE, Raw and DesktopSize.
const ALL_ENCODINGS: [u8; 20] = [2, 0, 0, 4, 0, 0, 0, 1, 0, 0, 0, 16, 0, 0, 0, 0, 255, 255, 255, 33];

fn request(incremental: u8, side: u8) -> [u8; 10] {
    [3, incremental, 0, 0, 0, 0, 0, side, 0, side]
}

fn counted(head: &[u8], text: &[u8], sign: i32) -> Vec<u8> {
    [head, &(text.len() as i32 * sign).to_be_bytes(), text].concat()
}

fn servers_handshake(name: &[u8]) -> Vec<u8> {
    counted(&[&VERSION[..], &[1, 1, 0, 0, 0, 0, 0, SIDE, 0, SIDE], &FORMAT].concat(), name, 1)
}

fn viewers_handshake(shared: u8) -> Vec<u8> {
    [&VERSION[..], &[1, shared]].concat()
}

/// All that the server is told before the first picture.
fn opening(encodings: &[u8]) -> Vec<u8> {
    [&viewers_handshake(1)[..], &[0; 4], &FORMAT, encodings, &request(0, SIDE)].concat()
}

/// A filter, and all that has come out of it.
struct Bench {
    filter: ViewOnly,
    passed: Passed,
    /// The sizes of the pieces in which bytes arrive, over and over.
    cuts: Vec<usize>,
}

impl Bench {
    fn new(cuts: Vec<usize>) -> Self {
        let (filter, passed) = ViewOnly::start();
        Self { filter, passed, cuts }
    }

    /// With both handshakes over, and the first picture asked for.
    fn watching(cuts: Vec<usize>) -> Self {
        let mut bench = Self::new(cuts);
        bench.viewer(&[&viewers_handshake(1)[..], &ALL_ENCODINGS, &request(0, SIDE)].concat()).unwrap();
        bench.server(&servers_handshake(b"Intel(r) AMT KVM")).unwrap();
        bench.request();
        let expected = Passed { to_server: opening(&ALL_ENCODINGS), to_viewer: servers_handshake(NAME) };
        assert_eq!(std::mem::take(&mut bench.passed), expected);
        bench
    }

    fn viewer(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.feed(bytes, ViewOnly::viewer_said)
    }

    fn server(&mut self, bytes: &[u8]) -> Result<(), Error> {
        self.feed(bytes, ViewOnly::server_said)
    }

    fn request(&mut self) {
        let passed = self.filter.request();
        self.keep(passed);
    }

    fn feed(
        &mut self,
        mut bytes: &[u8],
        said: fn(&mut ViewOnly, &[u8]) -> Result<Passed, Error>,
    ) -> Result<(), Error> {
        let mut cuts = self.cuts.clone().into_iter().cycle();
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at(cuts.next().unwrap_or(usize::MAX).min(bytes.len()));
            let passed = said(&mut self.filter, piece)?;
            self.keep(passed);
            bytes = rest;
        }
        Ok(())
    }

    fn keep(&mut self, passed: Passed) {
        self.passed.to_server.extend(passed.to_server);
        self.passed.to_viewer.extend(passed.to_viewer);
    }
}

fn cuts() -> impl Strategy<Value = Vec<usize>> {
    vec(1..40_usize, 0..5)
}

/// Mostly small, so that it often looks like a message.
fn noise(length: impl Into<proptest::collection::SizeRange>) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![3 => Just(0), 3 => 0..7_u8, 1 => any::<u8>()], length)
}

fn after(head: &'static [u8], length: usize) -> impl Strategy<Value = Vec<u8>> {
    noise(length).prop_map(move |rest| [head, &rest].concat())
}

fn clipboard(kind: u8) -> impl Strategy<Value = Vec<u8>> {
    (noise(0..60), prop_oneof![Just(1), Just(-1)])
        .prop_map(move |(text, sign)| counted(&[kind, 0, 0, 0], &text, sign))
}

/// Every kind of message that a viewer may send without being cut off.
fn viewers_message() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        after(&[3], 9),
        after(&[4], 7),
        after(&[5], 5),
        clipboard(6),
        after(&[2, 0, 0, 3], 12),
        noise(3).prop_map(|padding| [&[0][..], &padding, &FORMAT[..13], &padding].concat()),
        after(&[150], 9),
        after(&[248, 0, 0, 0, 0, 0, 0, 0, 5], 5),
        prop_oneof![after(&[250], 3), after(&[255, 0], 10)],
        after(&[251, 0, 1, 0, 1, 0, 2, 0], 32),
    ]
}

fn rectangle() -> impl Strategy<Value = Vec<u8>> {
    (0..5_u8, 0..5_u8, 0..5_u8, 0..5_u8, noise(64), 0..4).prop_map(|(x, y, width, height, data, kind)| {
        let head = |encoding| [0, x, 0, y, 0, width, 0, height, 0, 0, 0, encoding];
        let data = &data[..usize::from(width * height * 4)];
        match kind {
            0 => [&head(0)[..], data].concat(),
            1 => [&head(1)[..], &[0, y, 0, x]].concat(),
            2 => counted(&head(16), data, 1),
            _ => vec![0, 0, 0, 0, 0, SIDE + x, 0, SIDE + y, 255, 255, 255, 33],
        }
    })
}

/// Every kind of message that a server may send without being cut off.
fn servers_message() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        vec(rectangle(), 0..4).prop_map(|all| [vec![0, 0, 0, all.len() as u8], all.concat()].concat()),
        after(&[1, 0, 0, 0, 0, 2], 12),
        Just(vec![2]),
        clipboard(3),
    ]
}

/// The messages, with a few bytes overwritten.
fn damaged(message: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    (vec(message, 1..8), vec((any::<usize>(), noise(1)), 1..4)).prop_map(|(messages, damage)| {
        let mut bytes = messages.concat();
        for (at, byte) in damage {
            let at = at % bytes.len();
            bytes[at] = byte[0];
        }
        bytes
    })
}

/// Reads as a viewer does, and says whether all that it meets is an update. The last may be cut short.
fn is_only_pictures(mut bytes: &[u8]) -> bool {
    let mut take = |count: usize| bytes.split_off(..count);
    let number = |bytes: &[u8]| bytes.iter().fold(0, |sum, byte| sum << 8 | usize::from(*byte));
    let mut read = || -> Option<()> {
        while take(1)? == [0] {
            for _ in 0..number(&take(3)?[1..]) {
                let head = take(12)?;
                let length = match number(&head[8..]) as i32 {
                    0 => number(&head[4..6]) * number(&head[6..8]) * 4,
                    1 => 4,
                    16 => number(take(4)?),
                    -223 => 0,
                    _ => return Some(()),
                };
                take(length)?;
            }
        }
        Some(())
    };
    read().is_none()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn of_a_viewers_messages_only_its_wish_for_a_picture_passes(messages in vec(viewers_message(), 0..12), cuts in cuts()) {
        let (mut bench, mut expected) = (Bench::watching(cuts), Passed::default());
        for message in messages {
            prop_assert_eq!(bench.viewer(&message), Ok(()));
            bench.request();
            expected.to_server.extend((message[0] == 3).then(|| request(1, SIDE)).into_iter().flatten());
        }
        prop_assert_eq!(bench.passed, expected);
    }

    #[test]
    fn whatever_a_viewer_sends_the_server_hears_the_same(
        shared: u8, first in damaged(viewers_message()), later in damaged(viewers_message()), cuts in cuts(),
    ) {
        let mut bench = Bench::new(cuts);
        bench.server(&servers_handshake(b"")).unwrap();
        bench.viewer(&[&viewers_handshake(shared)[..], &request(1, 1)].concat()).unwrap();
        for bytes in [first, later] {
            let _ = bench.viewer(&bytes);
            bench.request();
        }
        let is_ours = |choice: u8| {
            let (all, _) = ALL_ENCODINGS[4..].as_chunks::<4>();
            let chosen: Vec<_> = (0..4).filter(|bit| choice >> bit & 1 == 1).map(|bit| all[bit]).collect();
            let encodings = [&[2, 0, 0, chosen.len() as u8][..], chosen.as_flattened()].concat();
            [opening(&encodings), request(1, SIDE).to_vec()].concat().starts_with(&bench.passed.to_server)
        };
        prop_assert!((0..16).any(is_ours), "{:?}", bench.passed.to_server);
    }

    #[test]
    fn of_a_servers_messages_the_updates_pass_whole_and_nothing_else(messages in vec(servers_message(), 0..12), cuts in cuts()) {
        let mut bench = Bench::watching(cuts);
        prop_assert_eq!(bench.server(&messages.concat()), Ok(()));
        let updates: Vec<_> = messages.iter().filter(|message| message[0] == 0).cloned().collect();
        prop_assert_eq!(is_only_pictures(&messages.concat()), updates.len() == messages.len());
        prop_assert_eq!(bench.passed, Passed { to_server: Vec::new(), to_viewer: updates.concat() });
    }

    #[test]
    fn whatever_a_server_sends_a_viewer_reads_only_pictures(bytes in damaged(servers_message()), cuts in cuts()) {
        let (mut whole, mut cut) = (Bench::watching(Vec::new()), Bench::watching(cuts));
        prop_assert_eq!(whole.server(&bytes), cut.server(&bytes));
        prop_assert!(is_only_pictures(&whole.passed.to_viewer) && is_only_pictures(&cut.passed.to_viewer));
        prop_assert!(cut.passed.to_server.is_empty());
    }
}

#[test]
fn what_cannot_be_measured_or_does_not_fit_ends_the_connection_both_ways() {
    let update = |rectangle: &[u8]| [&[0, 0, 0, 1], rectangle].concat();
    let from_server = [
        (vec![4], Error::Message(4)),
        (update(&[0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 7]), Error::Encoding(7)),
        (update(&[0, 1, 0, 0, 0, SIDE, 0, 1, 0, 0, 0, 0]), Error::OutsideScreen),
        (update(&[255, 255, 0, 0, 0, 2, 0, 1, 0, 0, 0, 0]), Error::OutsideScreen),
        (update(&[0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, SIDE, 0, 0]), Error::OutsideScreen),
        (update(&[0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 16, 0, 1, 0, 0]), Error::TooLong),
        (update(&[0, 0, 0, 0, 16, 1, 0, 1, 255, 255, 255, 33]), Error::ScreenSize),
    ];
    let from_viewer = [
        (vec![7], Error::Message(7)),
        (vec![255, 1], Error::Message(255)),
        (vec![2, 0, 1, 1], Error::TooLong),
        ([&[0, 0, 0, 0, 8][..], &FORMAT[1..]].concat(), Error::PixelFormat),
    ];
    let cases = from_server.map(|case| (true, case)).into_iter().chain(from_viewer.map(|case| (false, case)));
    for (is_servers, (bytes, error)) in cases {
        let mut bench = Bench::watching(Vec::new());
        bench.viewer(&request(1, SIDE)).unwrap();
        assert_eq!(if is_servers { bench.server(&bytes) } else { bench.viewer(&bytes) }, Err(error));
        assert_eq!([bench.server(&[0; 4]), bench.viewer(&request(1, SIDE))], [Err(error); 2]);
        bench.request();
        assert_eq!(bench.passed, Passed::default());
    }
}

#[test]
fn a_handshake_that_goes_another_way_is_refused() {
    let fresh = || Bench::new(Vec::new());
    assert_eq!(fresh().viewer(b"RFB 003.003\n"), Err(Error::Version));
    assert_eq!(fresh().viewer(b"RFB 003.008\n\x02"), Err(Error::Security));
    assert_eq!(fresh().server(b"RFB 003.008\n\x01\x02"), Err(Error::Security));
    assert_eq!(fresh().server(b"RFB 003.008\n\x01\x01\0\0\0\x01"), Err(Error::Security));
    assert_eq!(fresh().server(&[servers_handshake(b""), vec![0; 4]].concat()), Err(Error::OutOfTurn));
}

#[test]
fn a_viewer_gets_no_encoding_that_it_did_not_name() {
    let mut bench = Bench::new(Vec::new());
    bench.server(&servers_handshake(b"")).unwrap();
    bench.viewer(&[&viewers_handshake(0)[..], &request(1, 1)].concat()).unwrap();
    bench.request();
    assert_eq!(bench.passed.to_server, opening(&[2, 0, 0, 1, 0, 0, 0, 0]));
    assert_eq!(
        bench.server(&[0, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0]),
        Err(Error::Encoding(1))
    );
}

#[test]
fn many_wishes_make_one_request_and_a_new_size_is_asked_for_whole() {
    let mut bench = Bench::watching(Vec::new());
    bench.server(&[0, 0, 0, 1, 0, 0, 0, 0, 0, 9, 0, 9, 255, 255, 255, 33]).unwrap();
    for _ in 0..2 {
        bench.viewer(&request(0, 1).repeat(50)).unwrap();
        bench.request();
        bench.request();
    }
    assert_eq!(bench.passed.to_server, [request(0, 9), request(1, 9)].concat());
}
