use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use rowhouse_contract::egress::{Line, Rules, Verdict};
use rowhouse_contract::proto::{Egress, Grant};

use super::*;

fn read(text: &str) -> Result<Rights, String> {
    let rights: Rights = toml::from_str(text).map_err(|error| error.to_string())?;
    rights.check().map_err(|fault| fault.to_string()).map(|()| rights)
}

#[test]
fn a_send_is_one_request_and_allows_its_host() {
    let rights = read(
        r#"hosts = ["get, post API.a.test/x"]
           secrets = ["T"]
           sends = [{ method = "POST", host = "b.test", path = "/hook", secret = "T" }]"#,
    )
    .unwrap();
    let destinations: Vec<_> = rights.destinations().map(String::from).collect();
    assert_eq!(destinations, ["GET POST api.a.test/x", "POST b.test:443/hook"]);
    assert_eq!(read(&toml::to_string(&rights).unwrap()).unwrap(), rights);
    for (method, host, path, secret, is_it) in [
        ("POST", "b.test:443", "/hook?x=1", "T", true),
        ("PUT", "b.test:443", "/hook", "T", false),
        ("POST", "b.test:80", "/hook", "T", false),
        ("POST", "b.test:443", "/hook/../keys", "T", false),
        ("POST", "b.test:443", "/hook", "U", false),
    ] {
        assert_eq!(
            rights.has_send(method, &Target::parse(host, None).unwrap(), path, secret),
            is_it,
            "{path}"
        );
    }
}

#[test]
fn what_cannot_be_granted_is_refused_with_why() {
    let send = |host, secret| {
        format!(
            "secrets = ['T']\nsends = [{{ method = 'POST', host = '{host}', path = '/', secret = '{secret}' }}]"
        )
    };
    let many: Vec<_> = (0..=ENTRIES).map(|n| format!("S{n}")).collect();
    for (text, why) in [
        ("hosts = ['https://a.test']", "scheme"),
        ("hosts = ['FETCH a.test']", "method"),
        ("hosts = ['a.test/\u{202e}x']", "ASCII"),
        ("hosts = ['a.test', 'A.test']", "repeats"),
        ("tools = ['memory']", "one of shell"),
        ("connectors = ['tracker']", "CONNECTOR/TOOL"),
        ("connectors = ['tracker/*']", "CONNECTOR/TOOL"),
        ("models = ['big\u{200b}']", "model's name"),
        ("budget = { usd = nan }", "budget"),
        ("everything = true", "unknown field"),
        (&send("*.a.test", "T"), "exactly"),
        (&send("a.test", "U"), "not in its `secrets`"),
        (&format!("secrets = {many:?}"), "more than 64"),
    ] {
        assert!(read(text).unwrap_err().contains(why), "{text}");
    }
    Rights::of_agent_alone().check().unwrap();
}

fn right() -> impl Strategy<Value = HostRight> {
    let hosts = select(&["*", "*.test", "*.a.test", "a.test", "x.a.test", "xa.test"][..]);
    let paths = select(&["", "/", "/a", "/a/b", "/*/b", "/a*", "/A", "/a%2Fb"][..]);
    (subsequence(&["GET", "HEAD", "POST"][..], 0..3), hosts, select(&["", ":443"][..]), paths).prop_map(
        |(methods, host, port, path)| format!("{} {host}{port}{path}", methods.join(" ")).parse().unwrap(),
    )
}

/// Which of a fixed list of requests the broker would let through.
fn allowed(right: &HostRight) -> Vec<bool> {
    let egress = Egress { rules: vec![right.rule()], ..Egress::default() };
    let rules = Rules::of(&Grant { egress: Some(egress), ..Grant::default() }).unwrap();
    let paths = ["/", "/a", "/a/b", "/ab", "/A/b", "/c/b", "/a%2Fb", "/a/../c"];
    let lines =
        ["GET", "HEAD", "POST"].into_iter().flat_map(|it| paths.map(|path| Some(Line::new(it, path))));
    let lines: Vec<_> = lines.chain([None]).collect();
    let mut allowed = Vec::new();
    for target in ["a.test:443", "a.test:22", "x.a.test:443", "xa.test:443", "b.org:443"] {
        let target = Target::parse(target, None).unwrap();
        allowed
            .extend(lines.iter().map(|it| matches!(rules.decide(&target, it.as_ref()), Verdict::Allow(_))));
    }
    allowed
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_right_allows_all_that_one_does_which_it_covers(wide in right(), narrow in right()) {
        prop_assert!(wide.covers(&wide));
        prop_assert_eq!(&wide.to_string().parse::<HostRight>().unwrap(), &wide);
        if wide.covers(&narrow) {
            prop_assert!(allowed(&wide).into_iter().zip(allowed(&narrow)).all(|(wide, narrow)| wide || !narrow));
        }
    }
}
