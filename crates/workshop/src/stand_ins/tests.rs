use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn stand_in(text: &str) -> StandIn {
    toml::from_str(&text.replace("; ", "\n")).unwrap()
}

fn call(method: Option<&str>, to: &str, sent: &str) -> StandInCall {
    let (to, method, sent) = (to.to_owned(), method.map(str::to_owned), sent.to_owned());
    StandInCall { to, method, sent, secrets: Vec::new(), fate: CallFate::Unmatched }
}

#[test]
fn the_first_that_matches_and_is_not_used_up_answers() {
    let all = [
        "tool = 'crm/find'; arguments = { filter = { open = true }, page = 2 }",
        "tool = 'crm/find'; error = true; times = 1",
        "tool = 'crm/find'",
        "url = 'https://a.test/repos/*/issues?state=open'",
        "url = 'https://a.test/notes'; method = 'post'",
        "url = 'https://a.test/me'; secret = 'KEY'",
    ]
    .map(stand_in);
    StandIn::check_all(&all).unwrap();
    for (method, to, sent, chosen) in [
        (None, "crm/find", r#"{"page": 2.0, "filter": {"open": true, "by": "me"}}"#, Some(0)),
        (None, "crm/find", r#"{"page": 2}"#, Some(1)),
        (None, "crm/drop", "{}", None),
        (Some("GET"), "https://A.test.:443/repos/x/issues?page=1&state=%6Fpen", "", Some(3)),
        (Some("GET"), "https://a.test/repos/x/issues", "", None),
        (Some("GET"), "https://a.test/repos/x/y/issues?state=open", "", None),
        (Some("POST"), "https://a.test/notes", "", Some(4)),
        (Some("POST"), "http://a.test/notes", "", None),
        (Some("GET"), "https://a.test/notes", "", None),
        (Some("GET"), "https://a.test/me", "", None),
    ] {
        assert_eq!(StandIn::choose(&all, &call(method, to, sent), |_| 0), chosen, "{method:?} {to} {sent}");
    }
    assert_eq!(StandIn::choose(&all, &call(None, "crm/find", "{}"), |_| 1), Some(2));
    let signed = StandInCall { secrets: vec!["KEY".into()], ..call(Some("GET"), "https://a.test/me", "") };
    assert_eq!(StandIn::choose(&all, &signed, |_| 0), Some(5));
    assert!(signed.is_to("get https://a.test/*") && signed.is_to("https://a.test/me"));
    assert!(!signed.is_to("POST https://a.test/me") && !signed.is_to("crm/find"));
}

#[test]
fn a_reply_is_text_or_json_with_dates_as_text() {
    assert_eq!(stand_in("reply = '\"a\"'").reply_text(), "\"a\"");
    assert_eq!(stand_in("reply = [{ at = 2026-10-26 }]").reply_text(), r#"[{"at":"2026-10-26"}]"#);
}

#[test]
fn one_that_could_never_answer_is_refused_with_its_number() {
    for (text, why) in [
        ("reply = 'a'", "either"),
        ("tool = 'a/b'; url = 'https://a.test'", "either"),
        ("tool = 'crm'", "names no tool"),
        ("tool = 'a/b'; status = 500", "is for a tool"),
        ("tool = 'a/b'; arguments = 1", "no table"),
        ("tool = 'a/b'; times = 0", "0 times"),
        ("url = 'a.test/x'", "cannot be read"),
        ("url = 'https://a.test'; error = true", "is for a URL"),
        ("url = 'https://a.test'; status = 101", "outside 200"),
        ("url = 'https://a.test'; headers = { Content-Length = '1' }", "header"),
        ("url = 'https://a.test'; headers = { a = \"b\\r\\nc: d\" }", "header"),
    ] {
        let cause = StandIn::check_all(&[stand_in("tool = 'a/b'"), stand_in(text)]).unwrap_err().cause;
        assert!(cause.starts_with("Stand-in 2 ") && cause.contains(why), "{text}: {cause}");
    }
    assert!(StandIn::check_all(&vec![stand_in("tool = 'a/b'"); STAND_INS + 1]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_url_matches_itself_with_more_query_and_no_other_host(
        path in "(/[a-c%.é]{0,3}){0,3}",
        query in "[a-c=&%+]{0,8}",
    ) {
        let url = format!("https://a.test{path}?{query}");
        let (longer, elsewhere) = (format!("{url}&more=1"), url.replace("a.test", "a.test.b.test"));
        prop_assert!(url_matches(&url, &longer));
        prop_assert!(!url_matches(&longer, &url));
        prop_assert!(!url_matches(&url, &elsewhere));
    }
}
