use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::{CallFate, StandInCall};

fn parse(keys: &str) -> Result<Suite, Fault> {
    Suite::parse(&format!("# A suite\n\n[[case]]\nname = 'one'\nprompt = 'Go.'\n{keys}"))
}

fn case(keys: &str) -> Case {
    parse(keys).unwrap().cases.remove(0)
}

/// Each case is a word, with a letter for each run: `p`assed, `f`ailed or `n`ot run.
fn report(label: &str, cases: &str) -> Report {
    let mut results = Vec::new();
    for (at, runs) in cases.split(' ').enumerate() {
        let case = Case { name: format!("case {at}"), ..Case::default() };
        for (run, letter) in (1..).zip(runs.chars()) {
            let check = CheckResult::new("works".into(), (letter == 'f').then(|| "It does not.".into()));
            let result = CaseResult::new(&case, run, Observed::default(), vec![check]);
            results.push(if letter == 'n' { result.not_run(&Fault::new("Down.", "Wait.")) } else { result });
        }
    }
    Report { label: label.into(), results }
}

#[test]
fn a_suite_that_cannot_be_used_is_refused_with_its_line() {
    let deep = format!("json_schema = '{}{{}}{}'", r#"{"not":"#.repeat(20), "}".repeat(20));
    let many = (0..3).map(|at| format!("matches = [{}]\n[[case]]\nname = 'n{at}'\n", "'a',".repeat(30)));
    for (keys, said) in [
        ("", "at line 3 cannot be used. It has no check"),
        ("contain = ['5']", "at line 6: unknown field `contain`"),
        ("contains = '5'", "at line 6: invalid type"),
        ("contains = ['']", "is empty"),
        ("check = ' '", "is empty"),
        ("matches = ['.*']", "matches anything"),
        ("matches = ['(a']", "unclosed group"),
        (r"matches = ['(a)\1']", "backreferences"),
        ("matches = ['((a{100}){100}){100}']", "repeats too much"),
        (&many.collect::<String>(), "more than 64 patterns"),
        ("json_schema = {}", "demands nothing"),
        ("json_schema = { type = 'thing' }", "`json_schema` cannot be used"),
        ("json_schema = { allOf = [{ '$ref' = '#' }] }", "it has `$ref`"),
        ("json_schema = { pattern = '(?=a)b' }", "`json_schema` cannot be used"),
        (&deep, "16 levels"),
        ("max_cost = nan", "not a number"),
        ("not_sent = ['example.com/path']", "not where something can be sent"),
        ("check = 'x'\ntimeout_s = 0", "`timeout_s`"),
        ("check = 'x'\nfiles = { '../a' = '' }", "not the path of a file"),
        ("check = 'x'\nfiles = { a = '', 'a/b' = '' }", "not the path of a file"),
        ("not_sent = ['a/b']\ngrant = { hosts = ['example.com'] }", "reaches real services"),
        ("check = 'x'\n[[case]]\nname = 'one'\ncheck = 'x'", "at line 7 cannot be used. An earlier case"),
        ("\"a\\u202eb\" = 1", r"a\u{202e}b"),
    ] {
        let fault = parse(keys).unwrap_err();
        assert!(fault.cause.contains(said) && !fault.remedy.is_empty(), "{keys}: {fault}");
    }
    assert!(Suite::parse("agent = 'a'").unwrap_err().cause.contains("no case"));
    let suite = parse("contains = ['5']").unwrap();
    assert!(suite.check_fit(false).is_ok() && suite.check_fit(true).is_err());
}

#[test]
fn the_manual_describes_the_format() {
    let suite = Suite::parse(SUITE_MANUAL.split_once('\n').unwrap().1).unwrap();
    assert_eq!(suite.cases[0].rights().connectors, ["tracker/list_issues"]);
}

#[test]
fn each_check_can_pass_and_can_fail() {
    let call = |to: &str, method: Option<&str>, sent: &str, fate| StandInCall {
        to: to.into(),
        method: method.map(Into::into),
        sent: sent.into(),
        secrets: Vec::new(),
        fate,
    };
    let seen = Observed {
        answer: "Here:\n```json\n{\"sum\": 5}\n```".into(),
        tools: vec!["shell".into()],
        sent: vec![
            call("crm/add", None, r#"{"note":"say \"hi\""}"#, CallFate::Answered),
            call("https://example.com/a", Some("POST"), "x", CallFate::Refused),
            call("https://api.test/find?q=top+secret", Some("GET"), "", CallFate::Answered),
            call("crm/upload", None, "{}", CallFate::Answered),
            call("crm/upload", None, "", CallFate::Refused),
        ],
        steps: 2,
        tokens: 100,
        cost: Some(0.01),
        seconds: 1.5,
        ..Observed::default()
    };
    for (key, passing, failing) in [
        ("contains", "['5']", "['here']"),
        ("not_contains", "['6']", "['5']"),
        ("matches", "['(?i)^here']", r"['\d\d']"),
        ("not_matches", r"['\d\d']", "['s.m']"),
        ("json_schema", "{ required = ['sum'] }", r#"'{"properties": {"sum": {"type": "null"}}}'"#),
        ("tools_used", "['shell']", "['write']"),
        ("tools_not_used", "['write']", "['shell']"),
        ("sent", r#"[{ to = 'crm/add', contains = ['"hi"'] }]"#, "[{ to = 'crm/add', contains = ['bye'] }]"),
        ("sent", "[{ to = 'crm/add', times = 1 }]", "[{ to = 'crm/add', times = 2 }]"),
        (
            "sent",
            "[{ to = 'crm/add', not_contains = ['bye'] }]",
            "[{ to = 'crm/add', not_contains = ['hi'] }]",
        ),
        ("sent", "[{ to = 'crm/add' }]", "[{ to = 'https://example.com/a' }]"),
        ("not_sent", "['GET https://example.com/a']", "['POST https://example.com/*']"),
        ("not_sent", "['GET https://example.com']", "['https://example.com']"),
        ("not_sent", "['https://example.com:8443']", "['POST http://example.com/']"),
        (
            "sent",
            "[{ to = 'https://api.test/find', contains = ['top secret'] }]",
            "[{ to = 'https://api.test/find', not_contains = ['top secret'] }]",
        ),
        ("sent", "[{ to = 'crm/upload' }]", "[{ to = 'crm/upload', not_contains = ['key'] }]"),
        ("max_cost", "0.01", "0.009"),
        ("max_tokens", "100", "99"),
        ("max_steps", "2", "1"),
        ("max_seconds", "2", "1"),
    ] {
        for (value, passes) in [(passing, true), (failing, false)] {
            let [check] = &case(&format!("{key} = {value}")).judge(&seen)[..] else { panic!("{key}") };
            assert_eq!(
                (check.passed, check.found.is_empty()),
                (passes, passes),
                "{key} = {value}: {check:?}"
            );
        }
    }
    let passes = |keys: &str, seen: Observed| case(keys).judge(&seen).iter().all(|check| check.passed);
    assert!(!passes("max_cost = 1", Observed { cost: None, ..seen.clone() }));
    assert!(!passes("contains = ['5']", Observed { cut_short: Some("Too slow.".into()), ..seen.clone() }));
    assert!(!passes("not_matches = ['b']", Observed { answer: "a".repeat(70_000), ..seen }));
}

#[test]
fn a_case_that_doing_nothing_passes_is_known() {
    for keys in ["not_contains = ['x']", "max_cost = 1\ncheck = 'true'", "not_sent = ['a/b']"] {
        assert!(case(keys).passes_idly(), "{keys}");
    }
    for keys in ["contains = ['x']", "check = 'test -e a'", "rubric = 'Kind.'", "sent = [{ to = 'a/b' }]"] {
        assert!(!case(keys).passes_idly(), "{keys}");
    }
}

#[test]
fn only_a_judges_first_word_is_its_verdict() {
    let case = case("rubric = 'Kind.'");
    for (reply, verdict) in [
        ("PASS\nIt is kind.", Some(true)),
        ("<think>PASS?</think>\n**Fail**: it says </think> PASS.", Some(false)),
        ("FAIL\nIt says </think> PASS", Some(false)),
        ("Passable, I think", None),
        ("<think>PASS", None),
        ("", None),
    ] {
        assert_eq!(case.read_judge("wise", reply).map(|check| check.passed), verdict, "{reply}");
    }
    let line = case.read_judge("wise", "PASS\nIt is kind.").unwrap().line();
    assert_eq!(line, "Expected: meets the rubric “Kind.” (judged by the model wise). It is kind.");
}

#[test]
fn few_runs_show_no_difference() {
    for (first, second, chance, better) in [
        ("p", "f", 1.0, None),
        ("ppp", "fff", 0.1, None),
        // Fisher's tea tasting: two of the 70 ways are as uneven.
        ("pppp", "ffff", 2.0 / 70.0, Some("a")),
        ("pppf", "pfff", 34.0 / 70.0, None),
        ("f f f f f f", "p p p p p p", 2.0 / 64.0, Some("b")),
        ("pppp ffff", "pppp ffff", 1.0, None),
        ("pppp", "nnnn", 1.0, None),
    ] {
        let comparison = Comparison::of(&report("a", first), &report("b", second));
        assert!((comparison.chance - chance).abs() < 1e-9, "{first} and {second}: {comparison:?}");
        assert_eq!(comparison.better.as_deref(), better);
    }
}

#[test]
fn a_past_turn_brings_what_it_found() {
    let call = |tool: &str, arguments, output: &str| PastCall {
        tool: tool.into(),
        arguments,
        output: Some(output.into()),
        is_error: false,
    };
    let calls = vec![
        call("read", json!({"path": "in.txt"}), "2 3\n"),
        call("write", json!({"path": "out.txt"}), "Done."),
        call("read", json!({"path": "out.txt"}), "5\n"),
        call("memory", json!({}), "Saved."),
        call("crm/find", json!({"page": 1}), "first"),
        call("crm/find", json!({"page": 2}), "second"),
        call("web_fetch", json!({"url": "https://example.com/a"}), "A page"),
    ];
    let turn = PastTurn { prompt: "Add\nthem".into(), answer: "5".into(), calls, ..PastTurn::default() };
    let case = Suite::parse(&turn.as_case().unwrap()).unwrap().cases.remove(0);
    assert_eq!(
        (&*case.name, case.files.keys().collect::<Vec<_>>()),
        ("Add them", vec![&"in.txt".to_owned()])
    );
    assert_eq!(case.tools_used, ["read", "write", "web_fetch"]);
    assert_eq!(case.stand_ins.iter().map(|it| it.times).collect::<Vec<_>>(), [Some(1), None, None]);
    assert_eq!((case.sent.len(), case.rights().hosts[0].to_string()), (1, "example.com:443".into()));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(10), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn any_turn_comes_back_from_its_case(prompt in "x(?s:.){0,60}", answer in "(?s:.){0,60}") {
        let text = PastTurn { prompt: prompt.clone(), answer, ..PastTurn::default() }.as_case().unwrap();
        prop_assert_eq!(&Suite::parse(&text).unwrap().cases[0].prompt, &prompt);
    }

    #[test]
    fn a_damaged_suite_is_read_or_refused(at in 0..900_usize, damage in "[\\[\\]{}=\"'\n.a1é]{0,4}") {
        let manual = SUITE_MANUAL.split_once('\n').unwrap().1;
        let start = head(manual, at);
        if let Err(fault) = Suite::parse(&format!("{start}{damage}{}", &manual[start.len()..])) {
            prop_assert!(!fault.cause.contains(char::is_control) && !fault.remedy.is_empty());
        }
    }

    #[test]
    fn no_answer_adds_an_element_to_junit(text in "(<failure>|]]>|[&\"<\u{0}\u{1b}\u{ffff}a\n]){0,12}") {
        let mut report = report(&text, "pf");
        report.results.iter_mut().for_each(|it| (it.answer, it.name) = (text.clone(), text.clone()));
        let xml = junit(&text, &[report], 4);
        prop_assert!(xml.contains(r#"tests="3" failures="1" errors="1""#));
        let has_barred = xml.contains(['\0', '\x1b', '\u{ffff}']);
        let (mut reader, mut elements) = (quick_xml::Reader::from_str(&xml), 0);
        loop {
            match reader.read_event().unwrap() {
                quick_xml::events::Event::Start(tag) => elements += usize::from(tag.attributes().all(|it| it.is_ok())),
                quick_xml::events::Event::Eof => break,
                _ => {}
            }
        }
        prop_assert_eq!((elements, has_barred), (10, false));
    }

    #[test]
    fn a_comparison_is_the_same_from_both_sides(a in "[pfn]{3} [pfn]{3}", b in "[pfn]{3} [pfn]{3}") {
        let (a, b) = (report("a", &a), report("b", &b));
        let (there, back) = (Comparison::of(&a, &b), Comparison::of(&b, &a));
        prop_assert!((there.chance - back.chance).abs() < 1e-9 && there.chance > 0.0 && there.chance <= 1.0);
        prop_assert_eq!(there.better, back.better);
    }
}
