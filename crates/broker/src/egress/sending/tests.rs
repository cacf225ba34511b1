use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use http::Request;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::reply::BrokeOff;

const FETCH: &str = "content-type: application/x-git-upload-pack-request";
const PUSH: &str = "content-type: application/x-git-receive-pack-request";
const LFS: &str = "content-type: application/vnd.git-lfs+json; charset=utf-8";
const JSON: &str = "content-type: application/json";

/// `line` is `METHOD PATH`.
fn judged(line: &str, headers: &[&str], body: &[u8]) -> Option<Sending> {
    let (method, path) = line.split_once(' ').unwrap();
    let headers = headers.iter().map(|header| header.split_once(": ").unwrap());
    let request = headers.fold(Request::builder().method(method), |to, (name, value)| to.header(name, value));
    let start = Start { bytes: Bytes::copy_from_slice(body), is_whole: true };
    of(&request.body(()).unwrap().into_parts().0, path, false, &start)
}

#[test]
fn what_programs_send_to_read_is_a_read() {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(b"0011command=fetch0014agent=git/2.47.3").unwrap();
    let packed = packer.finish().unwrap();
    let reads: [(&str, &[&str], &[u8]); 9] = [
        ("POST /-/npm/v1/security/advisories/bulk", &[JSON], b"{}"),
        ("GET /repos/a/b/issues?state=open&q=method", &[], b""),
        ("GET /a/b.git/info/refs?service=git-receive-pack", &[], b""),
        ("POST /a/b.git/git-upload-pack", &[FETCH], b"0014command=ls-refs\n0000"),
        ("POST /my%20b.git/git-upload-pack", &[FETCH], b"0032want 0123\n0000"),
        ("POST /a/b.git/git-upload-pack", &[FETCH, "content-encoding: gzip"], &packed),
        ("POST /a/b.git/git-receive-pack", &[PUSH], b"0000"),
        ("POST /a/b.git/info/lfs/objects/batch", &[LFS], br#"{"operation":"download","objects":[]}"#),
        ("POST /graphql", &[JSON], br#"{"query":"query Issues { viewer { login } }","variables":{}}"#),
    ];
    for (line, headers, body) in reads {
        assert_eq!(judged(line, headers, body), None, "{line}");
    }
}

#[test]
fn a_write_in_the_clothes_of_a_read_is_a_write() {
    let writes: [(&str, &[&str], &[u8]); 17] = [
        ("DELETE /a", &[], b""),
        ("get /a", &[], b""),
        ("GET /a", &[], b"x"),
        ("GET /a?x=1;%5FMethod=POST", &[], b""),
        ("GET /a", &["x_http_method_override: POST"], b""),
        ("POST /gists?/git-upload-pack", &[FETCH], b"0032want 0123"),
        ("POST /gists;/git-upload-pack", &[FETCH], b"0032want 0123"),
        ("POST /a.git/git-upload-pack", &[FETCH], br#"{"content":"x"}"#),
        ("POST /a.git/git-upload-pack", &[FETCH, JSON], b"0032want 0123"),
        ("POST /a.git/git-receive-pack", &[PUSH], b"0000PACK"),
        ("POST /a.git/info/lfs/objects/batch", &[LFS], br#"{"operation":"upload","objects":[]}"#),
        ("POST /graphql", &[JSON], br#"{"query":"query A { a } \u006dutation B { b }"}"#),
        ("POST /graphql", &[JSON], br#"{"query":"mutation { b }","query":"{ a }"}"#),
        ("POST /graphql", &[JSON], br#"{"query":"{ a }","id":"a stored mutation"}"#),
        ("POST /graphql", &[JSON], br#"["{ a }", null, null]"#),
        ("POST /graphql", &["content-type: application/json; charset=utf-7"], br#"{"query":"{ a }"}"#),
        ("POST /files/graphql", &[JSON], br#"{"query":"{ a }"}"#),
    ];
    for (line, headers, body) in writes {
        assert!(judged(line, headers, body).is_some(), "{line} {}", body.escape_ascii());
    }
}

#[test]
fn a_person_is_shown_the_text_that_a_body_starts_with() {
    let shown = |body: &[u8]| judged("POST /", &[], body).map(|it| (it.body, it.is_whole)).unwrap();
    assert_eq!(shown(b"a=1"), ("a=1".to_owned(), true));
    assert_eq!(shown(b"refs/heads/main\xffPACK"), ("refs/heads/main".to_owned(), false));
    assert_eq!(shown("取".repeat(SHOWN_BYTES).as_bytes()), ("取".repeat(SHOWN_BYTES / 3), false));
}

#[tokio::test]
async fn a_body_of_no_stated_length_that_stalls_is_judged_by_what_has_come() {
    let frames = stream::iter([Ok::<_, BrokeOff>(Frame::data(Bytes::from("so far")))]);
    let stalling = futures::StreamExt::chain(frames, stream::pending());
    let (start, _) = peek(StreamBody::new(stalling).boxed_unsync()).await;
    assert!(start.bytes == "so far" && !start.is_whole);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn a_body_is_whole_after_a_peek(sizes in prop::collection::vec(0..40_000_usize, 0..5)) {
        let pieces: Vec<Bytes> = (0..).zip(sizes).map(|(byte, size): (u8, _)| vec![byte; size].into()).collect();
        let sent = pieces.concat();
        let frames = pieces.into_iter().map(|piece| Ok::<_, BrokeOff>(Frame::data(piece)));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let (start, body) = runtime.block_on(peek(StreamBody::new(stream::iter(frames)).boxed_unsync()));
        prop_assert!(sent.starts_with(&start.bytes) && start.is_whole == (sent.len() <= START_BYTES));
        prop_assert!(runtime.block_on(BodyExt::collect(body)).unwrap().to_bytes() == sent);
    }
}
